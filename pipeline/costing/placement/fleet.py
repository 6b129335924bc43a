"""The instances that a placement runs. All that follows placement sees only this."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pipeline.costing.demand.jobs import Jobs
from pipeline.costing.demand.period import HOUR, Period
from pipeline.support.arrays import Array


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


class Fleet(Protocol):
    def used_offers(self) -> Array:
        """Every offer that a lease may have, in order."""

    def leases(self) -> Iterator[Leases]:
        """In batches."""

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


class HourlySum:
    """Adds up weighted intervals by row and clock hour, or by `parts` of one, with a difference array."""

    def __init__(self, rows: int, period: Period, parts: int = 1) -> None:
        self._period, self._parts = period, parts
        self._steps = np.zeros((rows, len(period.grid) * parts + 2))

    def add(self, row: Array | int, weight: Array, start: Array, end: Array) -> None:
        period, flat = self._period, self._steps.reshape(-1)
        first_cell = row * np.int64(self._steps.shape[1])
        for moment, sign in ((start, 1.0), (end, -1.0)):
            hours = (moment.clip(period.start, period.end) - period.grid[0]) / (HOUR / self._parts)
            whole = hours.astype(np.int64)
            step = sign * weight
            late = step * (hours - whole)
            whole += first_cell
            np.add.at(flat, whole, step - late)
            np.add.at(flat[1:], whole, late)

    def totals(self) -> Array:
        """The mean weight by row and kept hour, or part of one."""
        kept = (self._period.kept[:, None] * self._parts + np.arange(self._parts)).ravel()
        sums = np.empty((len(self._steps), len(kept)))
        for steps, row in zip(self._steps, sums, strict=True):  # a row at a time stays in cache
            steps.cumsum().take(kept, out=row, mode="clip")
            np.abs(row * (row > 1e-8), out=row)  # less is what rounding leaves after intervals have ended
        return sums
