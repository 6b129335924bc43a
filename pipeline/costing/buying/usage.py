"""From a fleet to its instance bill."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from instance_types.names import family
from pipeline.aws.savings_plans import NO_COMMITMENTS, Coverage, PlanUsage, apply_plans
from pipeline.costing.buying.advice import Advice, advise
from pipeline.costing.buying.commitments import best_commitments
from pipeline.costing.buying.same_work import SameWork
from pipeline.costing.demand.jobs import Jobs
from pipeline.costing.demand.period import HOUR, Period
from pipeline.costing.placement.fleet import Charges, Fleet
from pipeline.costing.placement.offers import Offers
from pipeline.settings.model import Commitments
from pipeline.support.arrays import Array, batches, ratio
from pipeline.support.parallel import costly_property


@dataclass(frozen=True)
class Usage:
    """Instance-hours by offer in use and hour of the period."""

    offers: Offers
    work: SameWork
    used: Array
    instance_hours: Array

    @property
    def period(self) -> Period:
        return self.work.period

    @costly_property
    def _charge_factor(self) -> Array:
        """For each offer, the factor that makes its jobs' charges add up to its instance-hours."""
        if not self.work.moves_work:
            return np.ones(len(self.offers.price))
        seconds = np.zeros(len(self.offers.price))
        for rows in batches(len(self.work.jobs)):
            charged = self.work.charges(rows)
            seconds += np.bincount(charged.offer, charged.inside_seconds, len(seconds))
        return ratio(self.hours_by_offer * HOUR, seconds)

    def charges(self, rows: slice) -> Charges:
        charged = self.work.charges(rows)
        return replace(
            charged, inside_seconds=charged.inside_seconds * self._charge_factor.take(charged.offer)
        )

    @cached_property
    def _on_spot(self) -> Array:
        return self.offers.is_spot(self.used)

    @cached_property
    def types(self) -> Array:
        """The types that are used on demand. They are the rows of `plans`."""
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

    def scaled(self, factor: float | Array) -> Usage:
        return self if np.all(factor == 1) else replace(self, instance_hours=self.instance_hours * factor)


@dataclass(frozen=True)
class Priced:
    """Usage and the commitments bought for it."""

    usage: Usage
    commitments: Commitments | None
    barred: Mapping[str, str] = field(default_factory=dict)  # as in `Advice`
    held: Commitments = NO_COMMITMENTS  # already bought. `commitments` come on top

    @cached_property
    def plans(self) -> PlanUsage:
        return replace(self.usage.plans, held=self.held)

    @property
    def advice(self) -> Advice:
        return Advice(self.commitments or NO_COMMITMENTS, self.barred)

    @cached_property
    def coverage(self) -> Coverage:
        return apply_plans(self.plans, self.commitments or NO_COMMITMENTS)

    @property
    def spot_cost(self) -> float:
        return float(self.usage.spot_hourly.sum())

    @cached_property
    def cost(self) -> float:
        return self.coverage.cost + self.spot_cost

    @cached_property
    def hourly_cost(self) -> Array:
        return np.asarray(self.coverage.left + self.coverage.owed + self.usage.spot_hourly)

    @cached_property
    def effective_price(self) -> Array:
        """Each offer's price per instance-hour, with the commitments shared out.

        Times the usage, it sums to `cost`.
        """
        usage = self.usage
        hours = usage.hours_by_offer
        cost = hours * np.nan_to_num(usage.offers.price)
        cost[usage.types] = self.coverage.cost_by_row
        # A commitment that no usage touches has no type to fall on, so all bear it.
        return ratio(cost, hours) * ratio(self.cost, cost.sum())


def measure(jobs: Jobs, fleet: Fleet, offers: Offers, period: Period, boot_seconds: float) -> Usage:
    work, used = SameWork(jobs, fleet, period, boot_seconds, len(offers.price)), fleet.used_offers()
    used = used[used < offers.unpriced]
    hours = work.instance_hours(used)
    busy = hours.any(axis=1)
    return Usage(offers, work, used[busy], hours if busy.all() else hours[busy])


def buy(
    usage: Usage, commitments: Commitments | str, held: Commitments, is_peak: bool, near: Advice | None
) -> Priced:
    """Price the usage with the config's commitments.

    None is sized on a short period, or on the peak of a longer log.
    """
    bare = Priced(usage, NO_COMMITMENTS, held=held)
    if isinstance(commitments, Commitments):
        return replace(bare, commitments=commitments)
    if not usage.period.representative:
        return replace(bare, commitments=None)
    if commitments == "cheapest":
        return replace(bare, commitments=best_commitments(bare.plans, near.commitments if near else None))
    if commitments == "none" or is_peak:
        return bare
    advice = near.again(bare.plans) if near else advise(bare.plans, usage.period)
    return replace(bare, commitments=advice.commitments, barred=advice.barred)
