"""Savings Plans that the site has already bought."""

import time

from pipeline.aws.savings_plans import NO_COMMITMENTS
from pipeline.costing.demand.period import HOUR, HOURS_PER_YEAR
from pipeline.settings.model import Commitments, SavingsPlans
from pipeline.settings.window import epoch_seconds


def held_plans(plans: SavingsPlans) -> list[tuple[Commitments, float]]:
    """Each plan that has not ended, and the years that it has left."""
    today, held = time.time() // (24 * HOUR) * 24 * HOUR, []
    for plan in plans.owned:
        years = float(plans.terms(plan.kind)[0])
        if plan.ends:
            years = (
                (epoch_seconds(plan.ends, "UTC", "savings_plans.owned.ends") - today) / HOUR / HOURS_PER_YEAR
            )
        by_family = {(plan.family or "").lower(): plan.per_hour}
        held.append(
            (Commitments(plan.per_hour, {}) if plan.kind == "compute" else Commitments(0, by_family), years)
        )
    return [(amount, years) for amount, years in held if years > 0]


def held_today(plans: SavingsPlans) -> Commitments:
    return sum((amount for amount, _ in held_plans(plans)), NO_COMMITMENTS)
