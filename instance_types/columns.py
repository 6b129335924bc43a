"""The columns of a price file, in the order in which they are written."""

import re
from collections.abc import Collection, Mapping

import pyarrow as pa

PAYMENTS = ("no_upfront", "partial_upfront", "all_upfront")
INTERRUPTION_BANDS = ("<5%", "5-10%", "10-15%", "15-20%", ">20%")
ARCHITECTURES = ("x86_64", "arm64")

# Local and Wavelength Zones have longer names, such as us-west-2-lax-1.
REGION = re.compile(r"[a-z]{2,4}(-[a-z]+){1,2}-\d+")


def plan_column(plan: str, term_years: int, payment: str) -> str:
    """The column of a Savings Plan rate. `plan` is "instance" or "compute"."""
    return f"{plan}_sp_{term_years}y_{payment}"


PLAN_COLUMNS = tuple(
    plan_column(plan, years, payment)
    for plan in ("instance", "compute")
    for years in (1, 3)
    for payment in PAYMENTS
)
PRICE_COLUMNS = ("on_demand", "spot", *PLAN_COLUMNS)
REQUIRED_COLUMNS = ("region", "instance_type", "vcpus", "cores", "memory_gib", "gpus", "on_demand")

SCHEMA = pa.schema(
    [
        ("region", pa.string()),
        ("instance_type", pa.string()),
        ("vcpus", pa.int64()),
        ("cores", pa.int64()),
        ("memory_gib", pa.float64()),
        ("gpus", pa.float64()),  # g6f sells fractions of a GPU
        ("gpu_model", pa.string()),
        ("gpu_memory_gib", pa.float64()),  # of one GPU
        ("efa", pa.bool_()),
        ("arch", pa.string()),
        ("on_demand", pa.float64()),
        ("spot", pa.float64()),
        ("spot_interruption", pa.string()),
        *((name, pa.float64()) for name in PLAN_COLUMNS),
        ("as_of", pa.string()),
        ("source", pa.string()),
        ("derived", pa.string()),  # the row's prices that were worked out. The others are published
    ]
)


def derived_cell(row: Mapping[str, object], derived: Collection[str]) -> str | None:
    """The names of those `derived` columns that have a price, with spaces between them."""
    return " ".join(name for name in PRICE_COLUMNS if name in derived and row.get(name)) or None


def derived_columns(cell: object) -> list[str]:
    return re.findall(r"\w+", cell.lower()) if isinstance(cell, str) else []
