"""The rates of storage and data transfer, which differ by region as instance prices do."""

from collections.abc import Collection

Tiers = tuple[tuple[float, float], ...]  # (from this quantity a month, dollars a unit)
Rates = dict[tuple[str, str], Tiers]  # by region and service

FALLBACK_REGION = "us-east-1"
# Its list prices of 2026.
FALLBACK_RATES: dict[str, Tiers] = {
    "gp3": ((0, 0.08),),  # per GB-month, like the next two
    "fsx_lustre": ((0, 0.14),),  # scratch
    "s3": ((0, 0.023), (51200, 0.022), (512000, 0.021)),
    "egress": ((0, 0.09), (10240, 0.085), (51200, 0.07), (153600, 0.05)),  # per GB
    "nat_gateway_hour": ((0, 0.045),),
    "nat_gateway_gb": ((0, 0.045),),
}


def is_ladder(tiers: Collection[tuple[float, float]]) -> bool:
    """Whether the tiers start from zero, and each has one price."""
    return min(tiers)[0] == 0 and len(dict(tiers)) == len(tiers)
