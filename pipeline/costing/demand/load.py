"""Intervals added up by clock hour."""

import numpy as np

from pipeline.costing.demand.jobs import Jobs
from pipeline.costing.demand.period import HOUR, Period
from pipeline.support.arrays import Array, batches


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
            np.abs(row * (row > 1e-8), out=row)  # smaller values are rounding noise
        return sums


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
