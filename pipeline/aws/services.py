"""How AWS charges for what is not an instance."""

import math
from dataclasses import dataclass

from instance_types import Catalog
from instance_types.names import quota_group
from instance_types.services import FALLBACK_RATES, FALLBACK_REGION, Tiers

HOURS_PER_MONTH = 730
PCS_MAX_NODES = {"small": 32, "medium": 512, "large": 2048}
# Support is charged on the lines that are paid to AWS. A negotiated discount covers them all but Spot.
PAID_TO_AWS = (
    "instances", "spot", "os_fee", "root_volumes", "fsx_lustre", "s3", "egress", "head_node", "nat_gateway", "pcs",
)  # fmt: skip
DISCOUNTED = tuple(key for key in PAID_TO_AWS if key != "spot")
TAXED = (*PAID_TO_AWS, "discount", "support")
_MIN_FSX_GIB = 1200
_FSX_STEP_GIB = 2400


@dataclass(frozen=True)
class Rate:
    tiers: Tiers
    borrowed_from: str | None = None  # the region whose rate stands in

    @property
    def price(self) -> float:
        """Of the first unit."""
        return self.tiers[0][1]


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
        max(min(amount, end) - start, 0) * price for (start, price), end in zip(tiers, ends, strict=True)
    )


def rate(catalog: Catalog, service: str, stated: Tiers | float | None = None) -> Rate:
    """The config's `stated` price, or else the region's, or else that of us-east-1."""
    if stated is not None:
        return Rate(stated if isinstance(stated, tuple) else ((0, stated),))
    region = catalog.table["region"][0].as_py()
    own = catalog.service_rates.get((region, service))
    tiers = tuple((start, price * catalog.per_dollar) for start, price in own or FALLBACK_RATES[service])
    return Rate(tiers, None if own or region == FALLBACK_REGION else FALLBACK_REGION)


def support_plan(name: str | None, per_dollar: float, share: float) -> SupportPlan | None:
    """In the site's currency, for work that bears this share of the minimum."""
    if name is None:
        return None
    plan = SUPPORT_PLANS[name]
    tiers = tuple((start * per_dollar, fraction) for start, fraction in plan.tiers)
    return SupportPlan(plan.label, plan.minimum_per_month * per_dollar * share, tiers)


def support_per_month(charges_per_month: float, plan: SupportPlan) -> float:
    return max(plan.minimum_per_month, tiered(charges_per_month, plan.tiers))


def fsx_sold_gib(gib: float) -> float:
    step = _MIN_FSX_GIB if gib <= _MIN_FSX_GIB else _FSX_STEP_GIB
    return math.ceil(gib / step) * step


def has_dearer_pcs_fee(instance_type: str) -> bool:
    return quota_group(instance_type) in ("P", "Trn")
