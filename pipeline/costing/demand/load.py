"""Intervals added up by clock hour."""

from typing import NamedTuple

import numpy as np

from pipeline.costing.demand.jobs import Jobs
from pipeline.costing.demand.period import HOUR, Period
from pipeline.support.arrays import Array, batches
from pipeline.support.jit import kernel, step

_NOISE = 1e-8  # smaller sums are rounding


class _Grid(NamedTuple):
    """In seconds since the epoch."""

    origin: float  # of the first cell
    start: float  # of the period
    end: float
    cell_seconds: float


@step
def _add_step(steps: Array, row: int, cells: float, change: float) -> None:
    """A step within a cell counts there in part, and in full from the next."""
    late = change * (cells - int(cells))
    steps[row, int(cells)] += change - late
    steps[row, int(cells) + 1] += late


@kernel
def _add_intervals(steps: Array, row: Array, weight: Array, times: tuple[Array, Array], grid: _Grid) -> None:
    for at in range(len(row)):
        start = (min(max(times[0][at], grid.start), grid.end) - grid.origin) / grid.cell_seconds
        end = (min(max(times[1][at], grid.start), grid.end) - grid.origin) / grid.cell_seconds
        if not (0 <= row[at] < len(steps) and start >= 0 and end >= 0):  # also if a time is NaN
            raise IndexError
        _add_step(steps, row[at], start, weight[at])
        _add_step(steps, row[at], end, -weight[at])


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
        period, rows = self._period, np.full(len(start), row, np.intp)
        grid = _Grid(float(period.grid[0]), float(period.start), float(period.end), HOUR / self._parts)
        times = np.ascontiguousarray(start, float), np.ascontiguousarray(end, float)
        _add_intervals(self._steps, rows, weight.astype(float), times, grid)

    def finish(self) -> Array:
        """The mean weight by row and kept hour, or part of one. It takes over the steps' memory."""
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
    return hours.finish().reshape(-1, parts)


def with_silences(period: Period, jobs: Jobs) -> Period:
    if not period.representative:
        return period
    finishes, _ = np.histogram(jobs.finish, len(period.grid), (period.grid[0], period.grid[-1] + HOUR))
    return period.with_silences(busy_by_hour(jobs, period, "num_cores"), finishes[period.kept])
