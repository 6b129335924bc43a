"""Savings Plans applied hour by hour in AWS's order: EC2 Instance plans, then Compute, deepest discount first."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pipeline.aws.covering import TURN, cover, empty_block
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

    @cached_property
    def turns(self) -> tuple[Array, Array]:
        """Of the EC2 Instance plans, numbered from 1, and of the Compute plan."""
        instance = [
            (plan, row, self.instance_ratio[row], self.compute_ratio[row])
            for plan, rows in enumerate(self.instance_order.values(), 1)
            for row in rows
        ]
        compute = [(0, row, self.compute_ratio[row], self.compute_ratio[row]) for row in self.compute_order]
        return np.array(instance, TURN), np.array(compute, TURN)

    def hours(self, which: slice | Array) -> PlanUsage:
        hours = np.arange(len(self.hour_shares))[which]
        return replace(
            self, on_demand=self.on_demand.take(hours, axis=1), hour_shares=self.hour_shares[hours]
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
        on_demand = np.zeros((len(members), len(self.hour_shares)))
        for total, rows in zip(on_demand, members, strict=True):
            for row in rows:
                total += self.on_demand[row]
        return PlanUsage(
            tuple(self.families[rows[0]] for rows in members),
            on_demand,
            np.array([self.instance_ratio[rows] @ dollars[rows] / dollars[rows].sum() for rows in members]),
            np.array([self.compute_ratio[rows] @ dollars[rows] / dollars[rows].sum() for rows in members]),
            self.hour_shares,
            self.held,
            self.barred,
        )


def _deepest_first(ratios: Array) -> list[int]:
    # AWS breaks ties by the lower rate, which changes what is covered but never what it costs.
    return list(np.argsort(ratios, kind="stable")[: np.count_nonzero(~np.isnan(ratios))].tolist())


@dataclass(frozen=True)
class Coverage:
    """What commitments leave to pay."""

    left: Array  # by hour: the on-demand dollars that no plan covers
    owed: Array  # by hour: the commitments
    left_by_row: Array
    used_by_row: Array  # dollars of commitment
    worth: dict[str, float]  # by family, and COMPUTE: what one more dollar an hour of that plan would save

    @property
    def cost(self) -> float:
        return float(self.left.sum() + self.owed.sum())

    @property
    def utilization(self) -> float | None:
        owed = self.owed.sum()
        return float(self.used_by_row.sum() / owed) if owed else None

    @property
    def cost_by_row(self) -> Array:
        """Each row pays its own rates, and the unused commitment by the use that it made of it."""
        used = self.used_by_row
        return np.asarray(self.left_by_row + self.owed.sum() * ratio(used, used.sum()))


def apply_plans(usage: PlanUsage, commitments: Commitments) -> Coverage:
    whole, families = usage.held + commitments if usage.held.total else commitments, usage.instance_order
    amounts = np.array([whole.compute, *(whole.instance.get(family, 0) for family in families)], float)
    block, left = empty_block(len(amounts), len(usage.families)), np.zeros(len(usage.hour_shares))
    cover(usage.on_demand, usage.hour_shares, amounts, *usage.turns, block, left)
    return Coverage(
        left=left,
        owed=whole.total * usage.hour_shares,
        left_by_row=block.left_sum.sum(axis=1),
        used_by_row=block.spent_sum.sum(axis=1),
        worth=dict(zip((COMPUTE, *families), block.worth_sum.sum(axis=1).tolist(), strict=True)),
    )


def obligations(commitments: Commitments, plans: SavingsPlans) -> list[tuple[float, int, float]]:
    """For EC2 Instance plans and the Compute plan: what they cost a year, for how many years, and the share upfront."""
    amounts = {"instance": sum(commitments.instance.values()), "compute": commitments.compute}
    terms = {kind: plans.terms(kind) for kind in amounts}
    return [(amounts[kind] * 8760, years, UPFRONT_SHARE[payment]) for kind, (years, payment) in terms.items()]
