"""The cheapest mix of commitments. The bill is convex in them, so cutting planes over a small LP find it."""

import highspy
import numpy as np

from pipeline.costing.arrays import Array
from pipeline.costing.savings_plans import PlanUsage, apply_plans
from pipeline.settings.model import Commitments

NO_COMMITMENTS = Commitments(0.0, {})
EXACT = 2e-6  # how far above the minimum the bill may be, as a share of it
ROUGH = 2e-4  # for what-if figures, which are shown to three digits

_MAX_CUTS = 1000
_DUST = 1e-9  # dollars


def best_commitments(usage: PlanUsage, tolerance: float = EXACT) -> Commitments:
    usage = usage.merged(0.002 if tolerance == EXACT else 0.02)
    uncommitted = float(usage.on_demand.sum())
    if not uncommitted:
        return NO_COMMITMENTS
    # A Compute plan only lowers what a family's plan is worth, so one that is no use alone is never bought.
    _, slopes = _bill_and_slopes(usage, NO_COMMITMENTS, list(usage.instance_order))
    families = [name for name, slope in zip(usage.instance_order, slopes[1:], strict=True) if slope < 0]
    groups = [(usage.compute_order, usage.compute_ratio)]
    groups += [(usage.instance_order[name], usage.instance_ratio) for name in families]
    # The variables are shares of each plan's busiest hour, and the bill a share of the uncommitted one.
    most = np.array(
        [(ratios[rows] @ usage.on_demand[rows] / usage.hour_shares).max() for rows, ratios in groups]
    )

    def commitments(point: Array) -> Commitments:
        compute, *instance = (np.where(point < 1e-7, 0, point) * most).tolist()
        return Commitments(compute, {name: c for name, c in zip(families, instance, strict=True) if c})

    master = _Master(len(groups))
    point = best = np.zeros(len(groups))
    best_bill, bound = np.inf, 0.0
    for _ in range(_MAX_CUTS):
        bill, slopes = _bill_and_slopes(usage, commitments(point), families)
        if bill / uncommitted < best_bill:
            best, best_bill = point, bill / uncommitted
        last_bound = bound
        corner, bound = master.add_cut(point, bill / uncommitted, slopes * most / uncommitted)
        if best_bill - bound <= tolerance * best_bill:
            break
        # Stepping only part of the way from the best point stops the search from swinging between corners.
        point = corner if bound <= last_bound + 1e-12 and bound > 0 else 0.7 * best + 0.3 * corner
    # The corner is exact where usage is flat, and free of the crumbs that part-steps leave.
    tidied = np.where(corner < 1e-7, 0, best)
    choices = [commitments(corner), commitments(tidied), commitments(best)]
    return min(choices, key=lambda choice: apply_plans(usage, choice).cost)


def _bill_and_slopes(usage: PlanUsage, commitments: Commitments, families: list[str]) -> tuple[float, Array]:
    """The bill, and its change per dollar an hour of the Compute plan and of each family's plan."""
    coverage = apply_plans(usage, commitments)
    # One more dollar of a plan goes to the first row that it left uncovered.
    compute_worth = np.zeros(len(usage.hour_shares))
    for row in reversed(usage.compute_order):
        np.putmask(compute_worth, coverage.left[row] > _DUST, 1 / usage.compute_ratio[row])
    worths = [compute_worth]
    for name in families:
        worth = np.zeros(len(usage.hour_shares))
        for row in reversed(usage.instance_order[name]):
            # Covering that row saves its on-demand price, or frees Compute commitment, whichever paid for it.
            saved = np.fmin(1, compute_worth * usage.compute_ratio[row])
            np.putmask(worth, coverage.after_instance[row] > _DUST, saved / usage.instance_ratio[row])
        worths.append(worth)
    return coverage.cost, np.array([((1 - worth) * usage.hour_shares).sum() for worth in worths])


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
