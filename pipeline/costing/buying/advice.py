"""Which of the cheapest commitments are worth recommending."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pipeline.aws.savings_plans import COMPUTE, NO_COMMITMENTS, PlanUsage, apply_plans
from pipeline.costing.buying.commitments import best_commitments
from pipeline.costing.demand.period import Period
from pipeline.settings.model import Commitments

MIN_SAVING_SHARE = 0.02  # of what a plan obliges
# A plan that loses this much of itself fails the back-test even if the rest make up for it.
_BAD_LOSS_SHARE = 0.25


@dataclass(frozen=True)
class Advice:
    commitments: Commitments = NO_COMMITMENTS
    barred: Mapping[str, str] = field(default_factory=dict)  # by family, or COMPUTE: "backtest" or "small"

    def again(self, usage: PlanUsage) -> Advice:
        """A quick resizing for similar usage. It starts from these commitments and bars the same plans."""
        return Advice(best_commitments(usage.without(self.barred), self.commitments), self.barred)


def advise(usage: PlanUsage, period: Period) -> Advice:
    """Bar each plan that loses money in the back-test or saves too little, and size the rest again."""
    barred: dict[str, str] = {}
    while True:
        first, second = map(usage.without(barred).hours, period.backtest_hours)
        early = best_commitments(first, NO_COMMITMENTS)
        passes = apply_plans(second, early).cost <= apply_plans(second, NO_COMMITMENTS).cost
        failing = _saving_under(-_BAD_LOSS_SHARE if passes else 0, early, second)
        barred |= dict.fromkeys(failing, "backtest")
        if failing:
            continue
        sized = best_commitments(usage.without(barred))
        if not (small := _saving_under(MIN_SAVING_SHARE, sized, usage)):
            return Advice(sized, barred)
        barred |= dict.fromkeys(small, "small")


def _saving_under(share: float, commitments: Commitments, usage: PlanUsage) -> list[str]:
    """The plans whose own saving, beside the others, is under this share of what they oblige."""
    usage, amounts = usage.merged(0.002), {COMPUTE: commitments.compute, **commitments.instance}
    cost, hours = apply_plans(usage, commitments).cost, float(usage.hour_shares.sum())

    def saving(plan: str) -> float:
        others = amounts | {plan: 0.0}
        return apply_plans(usage, Commitments(others.pop(COMPUTE), others)).cost - cost

    return [plan for plan, amount in amounts.items() if amount and saving(plan) < share * amount * hours]
