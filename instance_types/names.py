"""What an instance type's name says."""

import re

STANDARD = "Standard (A, C, D, H, I, M, R, T, Z)"
_QUOTA_GROUPS = {
    "hpc": "HPC", "inf": "Inf", "trn": "Trn", "dl": "DL", "g": "G and VT", "gr": "G and VT", "vt": "G and VT",
    "p": "P", "x": "X", "f": "F", "u": "High Memory",
}  # fmt: skip
_ACCELERATED = {"Inf", "Trn", "DL", "G and VT", "P", "F"}


def family(instance_type: str) -> str:
    """`c7a` for `c7a.xlarge`: what an EC2 Instance Savings Plan covers."""
    return instance_type.partition(".")[0]


def quota_group(instance_type: str) -> str:
    """The vCPU quota that the type counts against."""
    letters = re.match(r"[a-z]+(?=[\d-])", instance_type)
    return _QUOTA_GROUPS.get(letters[0], STANDARD) if letters else STANDARD


def is_accelerated(instance_type: str) -> bool:
    """True also for types with a part of a GPU, an FPGA or an inference chip."""
    return quota_group(instance_type) in _ACCELERATED


def is_graviton(instance_type: str) -> bool:
    return bool(re.match(r"[a-z]+\d+g|a1\.", instance_type))
