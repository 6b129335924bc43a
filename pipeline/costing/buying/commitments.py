"""The cheapest mix of commitments. The bill is convex in them, so cutting planes over a small LP find it.

The result is within 0.01% of the full programme's. What-if figures are sized on a sample of about 2,000
hours and costed on all of them, which is good to about 0.1%.
"""

import itertools
import math

import highspy
import numpy as np

from pipeline.aws.savings_plans import COMPUTE, NO_COMMITMENTS, PlanUsage, apply_plans
from pipeline.settings.model import Commitments
from pipeline.support.arrays import Array, ratio
from pipeline.support.parallel import stop_if_unwanted

# How far above the minimum the bill may be, as a share of it.
_EXACT_GAP = 1e-5
_ROUGH_GAP = 5e-4
_ROUGH_HOURS = 2000
_MAX_CUTS = 1000


def best_commitments(usage: PlanUsage, near: Commitments | None = None) -> Commitments:
    """The commitments with the lowest bill.

    With `near`, the search starts there and samples the hours, which is quicker and good to about 0.1%.
    """
    if near is None:
        return _minimise(usage.merged(0.002), NO_COMMITMENTS, _EXACT_GAP)
    usage = usage.merged(0.02)
    # A stride that shares no factor with a week visits every hour of every weekday alike.
    least = math.ceil(len(usage.hour_shares) / _ROUGH_HOURS)
    stride = next(n for n in itertools.count(least) if math.gcd(n, 7 * 24) == 1)
    found = _minimise(usage.hours(slice(None, None, stride)), near, _ROUGH_GAP)
    return min((found, near, NO_COMMITMENTS), key=lambda choice: apply_plans(usage, choice).cost)


def _minimise(usage: PlanUsage, start: Commitments, gap: float) -> Commitments:
    uncommitted = float(usage.on_demand.sum())
    if not uncommitted:
        return NO_COMMITMENTS
    # A Compute plan only lowers what a family's plan is worth, so one that is no use alone is never bought.
    _, slopes = _bill_and_slopes(usage, NO_COMMITMENTS, list(usage.instance_order))
    families = [
        name
        for name, slope in zip(usage.instance_order, slopes[1:], strict=True)
        if slope < 0 and name not in usage.barred
    ]
    groups = [([] if COMPUTE in usage.barred else usage.compute_order, usage.compute_ratio)]
    groups += [(usage.instance_order[name], usage.instance_ratio) for name in families]
    # The variables are shares of each plan's busiest hour, and the bill a share of the uncommitted one.
    most = np.array(
        [(ratios[rows] @ usage.on_demand[rows] / usage.hour_shares).max() for rows, ratios in groups]
    )

    def commitments(point: Array) -> Commitments:
        compute, *instance = (np.where(point < 1e-7, 0, point) * most).tolist()
        return Commitments(compute, {name: c for name, c in zip(families, instance, strict=True) if c})

    master = _Master(len(groups))
    point = best = ratio(
        np.array([start.compute, *(start.instance.get(name, 0) for name in families)]), most
    ).clip(0, 1)
    best_bill, bound = np.inf, 0.0
    for _ in range(_MAX_CUTS):
        stop_if_unwanted()
        bill, slopes = _bill_and_slopes(usage, commitments(point), families)
        if bill / uncommitted < best_bill:
            best, best_bill = point, bill / uncommitted
        last_bound = bound
        corner, bound = master.add_cut(point, bill / uncommitted, slopes * most / uncommitted)
        if best_bill - bound <= gap * best_bill:
            break
        # Stepping only part of the way from the best point stops the search from swinging between corners.
        point = corner if bound <= last_bound + 1e-12 and bound > 0 else 0.7 * best + 0.3 * corner
    # The corner is exact where usage is flat, and has none of the tiny amounts that partial steps leave.
    tidied = np.where(corner < 1e-7, 0, best)
    choices = [commitments(corner), commitments(tidied), commitments(best)]
    return min(choices, key=lambda choice: apply_plans(usage, choice).cost)


def _bill_and_slopes(usage: PlanUsage, commitments: Commitments, families: list[str]) -> tuple[float, Array]:
    """The bill, and its change per dollar an hour of the Compute plan and of each family's plan."""
    coverage = apply_plans(usage, commitments)
    worth = np.array([coverage.worth[plan] for plan in (COMPUTE, *families)])
    return coverage.cost, usage.hour_shares.sum() - worth


class _Master:
    """Minimises the highest of the planes that lie under the bill."""

    def __init__(self, plans: int) -> None:
        self._lp = highspy.Highs()
        for option, value in (("output_flag", False), ("presolve", "off"), ("threads", 1)):
            self._lp.setOptionValue(option, value)
        self._lp.addVars(plans + 1, np.zeros(plans + 1), np.append(np.ones(plans), highspy.kHighsInf))
        self._lp.changeColCost(plans, 1)
        self._columns = np.arange(plans + 1, dtype=np.int32)

    def add_cut(self, point: Array, bill: float, slopes: Array) -> tuple[Array, float]:
        """Require `height >= bill + slopes . (x - point)`; return the lowest point left, and its height."""
        self._lp.addRow(
            bill - slopes @ point, highspy.kHighsInf, len(self._columns), self._columns, np.append(-slopes, 1)
        )
        self._lp.run()
        *corner, height = self._lp.getSolution().col_value
        return np.clip(corner, 0, 1), float(height)
