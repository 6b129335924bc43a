"""Intervals added up by clock hour."""

import numpy as np

from pipeline.costing.demand.jobs import Jobs
from pipeline.costing.demand.period import HOUR, Period
from pipeline.support.arrays import Array, batches
from pipeline.support.jit import kernel

_NOISE = 1e-8  # smaller sums are rounding


@kernel
def _add_steps(
    steps: Array, row: Array, weight: Array, seconds: Array, sign: float, cell_seconds: float
) -> None:
    """A step within a cell counts there in part, and in full from the next."""
    for at in range(len(seconds)):
        cells, step = seconds[at] / cell_seconds, sign * weight[at]
        if not (0 <= row[at] < len(steps) and 0 <= cells < steps.shape[1] - 1):
            raise IndexError
        late = step * (cells - int(cells))
        steps[row[at], int(cells)] += step - late
        steps[row[at], int(cells) + 1] += late


@kernel
def _sum_steps(steps: Array, kept: Array, sums: Array) -> None:
    """`sums` may be the memory of `steps`, since each is written after its own cell has been read."""
    at = 0
    for row in range(len(steps)):
        level, cell = 0.0, 0
        for wanted in kept:
            while cell <= wanted:
                level, cell = level + steps[row, cell], cell + 1
            sums[at], at = level if level > _NOISE else 0.0, at + 1


class HourlySum:
    """Adds up weighted intervals by row and clock hour, or by `parts` of one, with a difference array."""

    def __init__(self, rows: int, period: Period, parts: int = 1) -> None:
        self._period, self._parts = period, parts
        self._steps = np.zeros((rows, len(period.grid) * parts + 2))

    def add(self, row: Array | int, weight: Array, start: Array, end: Array) -> None:
        period, rows, weights = self._period, np.full(len(start), row, np.int64), weight.astype(float)
        for moment, sign in ((start, 1.0), (end, -1.0)):
            seconds = moment.clip(period.start, period.end) - period.grid[0]
            _add_steps(self._steps, rows, weights, seconds, sign, HOUR / self._parts)

    def totals(self) -> Array:
        """The mean weight by row and kept hour, or part of one. Call it once: it reuses the steps' memory."""
        kept = (self._period.kept[:, None] * self._parts + np.arange(self._parts)).ravel()
        steps = self._steps
        del self._steps
        sums = steps.reshape(-1)[: len(steps) * len(kept)]
        _sum_steps(steps, kept, sums)
        return sums.reshape(len(steps), len(kept))


def busy_by_hour(jobs: Jobs, period: Period, column: str) -> Array:
    """The mean of busy cores, or GPUs, in each hour."""
    return np.asarray(busy_within_hours(jobs, period, column, 1)[:, 0] / period.hour_shares)


def busy_within_hours(jobs: Jobs, period: Period, column: str, parts: int) -> Array:
    """A row for each hour, with the mean in each of its parts."""
    count, hours = jobs.count(column), HourlySum(1, period, parts)
    for rows in batches(len(jobs) if count.any() else 0):
        hours.add(0, count.take(jobs.kind[rows]), *jobs.interval(rows))
    return hours.totals().reshape(-1, parts)


def with_silences(period: Period, jobs: Jobs) -> Period:
    if not period.representative:
        return period
    finishes, _ = np.histogram(jobs.finish, len(period.grid), (period.grid[0], period.grid[-1] + HOUR))
    return period.with_silences(busy_by_hour(jobs, period, "num_cores"), finishes[period.kept])
