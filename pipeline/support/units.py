"""Units of size. Schedulers mean powers of 1024 by K, M, G, T and P, whether or not a B follows."""

PREFIXES = "KMGTP"
KIB, MIB, GIB = 2**10, 2**20, 2**30


def unit_bytes(unit: str, base: int = 1024) -> int:
    """For `G`, `gb` and the like. No unit at all is bytes."""
    return int(base ** (PREFIXES.index(unit[0].upper()) + 1)) if unit else 1


def unit_gib(unit: str) -> float:
    return unit_bytes(unit) / GIB
