"""Savings Plans applied hour by hour in AWS's order: EC2 Instance plans, then Compute, deepest discount first."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pipeline.settings.model import Commitments, SavingsPlans
from pipeline.support.arrays import Array, ratio

COMPUTE = "Compute"  # the plan for any family, where plans are named by theirs
NO_COMMITMENTS = Commitments(0.0, {})
UPFRONT_SHARE = {"all_upfront": 1, "partial_upfront": 0.5, "no_upfront": 0}


@dataclass(frozen=True)
class PlanUsage:
    """Usage that plans may cover: a row per instance type, a column per hour."""

    families: tuple[str, ...]  # of each row
    on_demand: Array  # dollars at on-demand prices
    instance_ratio: Array  # EC2 Instance plan rate over on-demand rate; NaN where that plan is not sold
    compute_ratio: Array
    hour_shares: Array  # how much of each hour's commitment is owed
    held: Commitments = NO_COMMITMENTS  # already bought; every other commitment comes on top
    barred: frozenset[str] = frozenset()  # plans of which no more may be bought

    @cached_property
    def instance_order(self) -> dict[str, list[int]]:
        """The rows that each family's plan covers, in turn."""
        order: dict[str, list[int]] = {}
        for row in _deepest_first(self.instance_ratio):
            order.setdefault(self.families[row], []).append(row)
        return order

    @cached_property
    def compute_order(self) -> list[int]:
        return _deepest_first(self.compute_ratio)

    def hours(self, which: slice | Array) -> PlanUsage:
        return replace(
            self, on_demand=self.on_demand[:, which].copy(), hour_shares=self.hour_shares[which].copy()
        )

    def without(self, plans: Collection[str]) -> PlanUsage:
        return replace(self, barred=frozenset(plans))

    def merged(self, tolerance: float) -> PlanUsage:
        """Join a family's rows whose ratios are within `tolerance`, as rounding of published rates leaves them.

        Ratios are averaged by dollars, so the bill moves by far less than the tolerance.
        """
        dollars = self.on_demand.sum(axis=1)
        ratios = np.nan_to_num(np.column_stack([self.instance_ratio, self.compute_ratio]), nan=-1)
        groups: dict[str, list[list[int]]] = {}
        for row in np.argsort(-dollars, kind="stable")[: np.count_nonzero(dollars > 0)]:
            family = groups.setdefault(self.families[row], [])
            near = (rows for rows in family if np.abs(ratios[rows[0]] - ratios[row]).max() <= tolerance)
            if (rows := next(near, None)) is None:
                family.append([row])
            else:
                rows.append(row)
        members = [rows for family in groups.values() for rows in family]
        return PlanUsage(
            tuple(self.families[rows[0]] for rows in members),
            np.array([self.on_demand[rows].sum(axis=0) for rows in members]).reshape(
                -1, len(self.hour_shares)
            ),
            np.array([self.instance_ratio[rows] @ dollars[rows] / dollars[rows].sum() for rows in members]),
            np.array([self.compute_ratio[rows] @ dollars[rows] / dollars[rows].sum() for rows in members]),
            self.hour_shares,
            self.held,
            self.barred,
        )


def _deepest_first(ratios: Array) -> list[int]:
    # AWS breaks ties by the lower rate, which changes what is covered but never what it costs.
    return [int(row) for row in np.argsort(ratios, kind="stable") if not np.isnan(ratios[row])]


@dataclass(frozen=True)
class Coverage:
    """What commitments leave to pay. Arrays are by row and hour."""

    after_instance: Array  # on-demand dollars that the EC2 Instance plans did not cover
    left: Array  # ...and that the Compute plan did not cover either
    owed: Array  # the commitments, by hour

    @property
    def cost(self) -> float:
        return float(self.left.sum() + self.owed.sum())


def apply_plans(usage: PlanUsage, commitments: Commitments) -> Coverage:
    left, commitments = usage.on_demand.copy(), usage.held + commitments if usage.held.total else commitments
    for family, rows in usage.instance_order.items():
        _spend(commitments.instance.get(family, 0) * usage.hour_shares, left, rows, usage.instance_ratio)
    after_instance = left.copy()
    _spend(commitments.compute * usage.hour_shares, left, usage.compute_order, usage.compute_ratio)
    return Coverage(after_instance, left, commitments.total * usage.hour_shares)


def _spend(budget: Array, left: Array, rows: list[int], ratios: Array) -> None:
    if not budget.any():
        return
    for row in rows:
        covered = np.minimum(left[row], budget / ratios[row])
        left[row] -= covered
        budget = np.maximum(budget - covered * ratios[row], 0)


def commitment_used(usage: PlanUsage, coverage: Coverage) -> Array:
    """Dollars of commitment that each row took, over all hours."""
    total, after_instance, left = (
        a.sum(axis=1) for a in (usage.on_demand, coverage.after_instance, coverage.left)
    )
    by_instance = (total - after_instance) * np.nan_to_num(usage.instance_ratio)
    return np.asarray(by_instance + (after_instance - left) * np.nan_to_num(usage.compute_ratio))


def utilization(usage: PlanUsage, coverage: Coverage) -> float | None:
    owed = coverage.owed.sum()
    return float(commitment_used(usage, coverage).sum() / owed) if owed else None


def cost_by_row(usage: PlanUsage, coverage: Coverage) -> Array:
    """The bill shared out: each row pays its own rates, and the unused commitment by the use it made of it."""
    used = commitment_used(usage, coverage)
    return np.asarray(coverage.left.sum(axis=1) + coverage.owed.sum() * ratio(used, used.sum()))


def obligations(commitments: Commitments, plans: SavingsPlans) -> list[tuple[float, int, float]]:
    """For EC2 Instance plans and the Compute plan: what they cost a year, for how many years, and the share upfront."""
    amounts = {"instance": sum(commitments.instance.values()), "compute": commitments.compute}
    terms = {kind: plans.terms(kind) for kind in amounts}
    return [(amounts[kind] * 8760, years, UPFRONT_SHARE[payment]) for kind, (years, payment) in terms.items()]
