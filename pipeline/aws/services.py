"""How AWS charges for what is not an instance."""

from dataclasses import dataclass

from instance_types.names import quota_group
from pipeline.settings.model import Tiers

HOURS_PER_MONTH = 730
PCS_MAX_NODES = {"small": 32, "medium": 512, "large": 2048}
# Support is charged on the lines that are paid to AWS. A negotiated discount covers them all but Spot.
PAID_TO_AWS = ("instances", "spot", "root_volumes", "fsx_lustre", "s3", "egress", "head_node", "pcs")
DISCOUNTED = tuple(key for key in PAID_TO_AWS if key != "spot")
_MIN_FSX_GIB = 1200


@dataclass(frozen=True)
class SupportPlan:
    label: str
    minimum_per_month: float
    tiers: Tiers  # (from dollars a month, fraction)


# List prices of October 2026.
SUPPORT_PLANS = {
    "basic": SupportPlan("Basic", 0, ((0, 0),)),
    "business_plus": SupportPlan(
        "Business Support+", 29, ((0, 0.09), (1e4, 0.07), (8e4, 0.05), (25e4, 0.03))
    ),
    "enterprise": SupportPlan("Enterprise", 5000, ((0, 0.10), (15e4, 0.07), (5e5, 0.05), (1e6, 0.03))),
}


def tiered(amount: float, tiers: Tiers) -> float:
    """Each part of `amount` at the rate of its own tier."""
    ends = [*(start for start, _ in tiers[1:]), amount]
    return sum(
        max(min(amount, end) - start, 0) * rate for (start, rate), end in zip(tiers, ends, strict=True)
    )


def support_per_month(charges_per_month: float, plan: SupportPlan) -> float:
    return max(plan.minimum_per_month, tiered(charges_per_month, plan.tiers))


def fsx_sold_gib(gib: float) -> float:
    return max(gib, _MIN_FSX_GIB) if gib else 0


def has_dearer_pcs_fee(instance_type: str) -> bool:
    return quota_group(instance_type) in ("P", "Trn")
