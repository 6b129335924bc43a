"""From a fleet to its instance bill."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from instance_types.names import family
from pipeline.aws.savings_plans import Coverage, PlanUsage, apply_plans, cost_by_row
from pipeline.costing.buying.commitments import NO_COMMITMENTS, best_commitments
from pipeline.costing.demand.period import Period
from pipeline.costing.placement.fleet import Fleet, HourlySum
from pipeline.costing.placement.offers import Offers
from pipeline.settings.model import Commitments
from pipeline.support.arrays import Array, ratio


@dataclass(frozen=True)
class Usage:
    """Instance-hours by offer in use and hour of the period."""

    offers: Offers
    period: Period
    used: Array
    instance_hours: Array

    @cached_property
    def _on_spot(self) -> Array:
        return self.offers.is_spot(self.used)

    @cached_property
    def types(self) -> Array:
        """Those used on demand: the rows of `plans`."""
        return np.asarray(self.used[~self._on_spot])

    @cached_property
    def plans(self) -> PlanUsage:
        offers, price = self.offers, self.offers.on_demand[self.types]
        return PlanUsage(
            tuple(family(offers.names[row]) for row in self.types),
            self.instance_hours[: len(self.types)] * price[:, None],
            offers.instance_rate[self.types] / price,
            offers.compute_rate[self.types] / price,
            self.period.hour_shares,
        )

    @cached_property
    def spot_hourly(self) -> Array:
        spot = slice(len(self.types), None)
        return np.asarray((self.instance_hours[spot] * self.offers.price[self.used[spot], None]).sum(axis=0))

    @cached_property
    def hours_by_offer(self) -> Array:
        return np.bincount(self.used, self.instance_hours.sum(axis=1), len(self.offers.price))

    def scaled(self, factor: float | Array) -> "Usage":
        return self if np.all(factor == 1) else replace(self, instance_hours=self.instance_hours * factor)


@dataclass(frozen=True)
class Priced:
    """Usage and the commitments bought for it."""

    usage: Usage
    commitments: Commitments | None

    @cached_property
    def coverage(self) -> Coverage:
        return apply_plans(self.usage.plans, self.commitments or NO_COMMITMENTS)

    @property
    def spot_cost(self) -> float:
        return float(self.usage.spot_hourly.sum())

    @cached_property
    def cost(self) -> float:
        return self.coverage.cost + self.spot_cost

    @cached_property
    def hourly_cost(self) -> Array:
        return np.asarray(self.coverage.left.sum(axis=0) + self.coverage.owed + self.usage.spot_hourly)

    @cached_property
    def effective_price(self) -> Array:
        """By offer: dollars per instance-hour with the commitments shared out. Over the usage, it gives `cost`."""
        usage = self.usage
        hours = usage.hours_by_offer
        cost = hours * np.nan_to_num(usage.offers.price)
        cost[usage.types] = cost_by_row(usage.plans, self.coverage)
        # A commitment that no usage touches has no type to fall on, so all bear it.
        return ratio(cost, hours) * ratio(self.cost, cost.sum())


def measure(fleet: Fleet, offers: Offers, period: Period) -> Usage:
    used = fleet.used_offers()
    used = used[used < offers.unpriced]
    row = np.full(len(offers.price), len(used))  # a spare last row takes what is not billed
    row[used] = np.arange(len(used))
    hours = HourlySum(len(used) + 1, period)
    for batch in fleet.leases():
        hours.add(row.take(batch.offer), batch.count, batch.start, batch.end)
    totals = hours.totals()[:-1]
    busy = totals.any(axis=1)
    return Usage(offers, period, used[busy], totals if busy.all() else totals[busy])


def buy(usage: Usage, commitments: Commitments | str, near: Commitments | None) -> Priced:
    """With the config's commitments; a short period cannot size any. `near` makes it a rough what-if."""
    if isinstance(commitments, Commitments):
        return Priced(usage, commitments)
    if not usage.period.representative:
        return Priced(usage, None)
    return Priced(usage, best_commitments(usage.plans, near) if commitments == "optimal" else NO_COMMITMENTS)
