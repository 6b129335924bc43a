"""The instances that a placement runs. All that follows placement sees only this."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pipeline.costing.demand.jobs import Jobs
from pipeline.costing.demand.period import Period
from pipeline.costing.placement.offers import Offers
from pipeline.support.arrays import Array, batches, ratio


@dataclass(frozen=True)
class Leases:
    """Each entry is `count` instances of one offer, billed from `start` to `end`."""

    offer: Array
    count: Array
    start: Array
    end: Array


@dataclass(frozen=True)
class Charges:
    """By job: its offer, how many instances it is on, and the instance time that it pays for."""

    offer: Array
    count: Array
    inside_seconds: Array  # within the period
    outside_seconds: Array


@dataclass(frozen=True)
class Runs:
    """By job: its offer, how many instances it fills, and when and for how long it runs, restarts aside."""

    offer: Array
    share: Array  # 0 for a job that is unpriced
    start: Array
    seconds: Array


class Fleet(Protocol):
    def used_offers(self) -> Array:
        """Every offer that a lease may have, in order."""

    def leases(self) -> Iterator[Leases]:
        """In batches."""

    def runs(self, rows: slice) -> Runs: ...

    def charges(self, rows: slice) -> Charges:
        """Over all jobs, these add up to the leases."""

    def priced(self) -> Array:
        """By job: whether it runs anywhere."""


def close_period(period: Period, jobs: Jobs, *fleets: Fleet | None) -> Period:
    """A short log's period runs from the first launch to the last stop."""
    spans = [(float(jobs.start.min()), float(jobs.finish.max()))]
    spans += [
        (batch.start[used].min(), batch.end[used].max())
        for fleet in filter(None, fleets)
        for batch in fleet.leases()
        if (used := batch.count > 0).any()
    ]
    return period.around(min(first for first, _ in spans), max(last for _, last in spans))


def rented_share(jobs: Jobs, fleet: Fleet, offers: Offers, period: Period) -> float:
    hours = np.zeros(len(offers.price))
    for rows in batches(len(jobs)):
        hours += np.bincount(fleet.runs(rows).offer, jobs.core_hours(period, rows), len(hours))
    rented = hours[: offers.unpriced].sum()
    return float(ratio(rented, rented + hours[offers.owned]))
