"""The stretch of time that a log can vouch for, and its clock hours."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pipeline.support.arrays import Array
from pipeline.support.errors import HpccostError

HOUR = 3600
DAY_HOURS = 24
HOURS_PER_YEAR = 8760
MIN_REPRESENTATIVE_HOURS = 7 * 24
MIN_SETTLED_HOURS = 90 * 24
MAX_SPAN_YEARS = 30
SILENT_SHARE = 0.02  # of the usual level: below it an hour is near silence
_MAX_OUTAGE_SHARE = 0.25

Span = tuple[float, float]


def widen(start: float, end: float) -> Span:
    return math.floor(start / HOUR) * HOUR, math.ceil(end / HOUR) * HOUR


@dataclass(frozen=True)
class Period:
    """`[start, end)` less the excluded ranges, in seconds since the epoch."""

    start: float  # infinite, like `end`, until `around` has seen the usage of a short log
    end: float
    excluded: tuple[Span, ...] = ()
    representative: bool = False  # long enough for a yearly figure and for commitments
    silences: tuple[Span, ...] = ()  # a day or more with almost no jobs

    @cached_property
    def clock(self) -> tuple[Array, Array]:
        """Clock times, and the seconds of the period that lie before each."""
        start, end = max(self.start, 0), min(self.end, 2**40)
        edges = [start]
        for low, high in sorted(self.excluded):
            low, high = max(low, edges[-1]), min(high, end)
            if low < high:
                edges += [low, high]
        times = np.array([*edges, max(end, start)], float)
        lengths = np.diff(times)
        lengths[1::2] = 0
        return times, np.concatenate([[0], lengths.cumsum()])

    def seconds_between(self, start: Array, end: Array) -> Array:
        """How much of each interval lies in the period."""
        times, _ = self.clock
        if len(times) == 2:
            return np.asarray(end.clip(*times) - np.clip(start, *times))
        return np.asarray(np.interp(end, *self.clock) - np.interp(start, *self.clock))

    def share_inside(self, start: Array, seconds: Array) -> Array:
        """A run of no length counts as one of a second."""
        length = np.maximum(seconds, 1)
        return np.asarray(self.seconds_between(start, start + length) / length)

    @cached_property
    def hours(self) -> float:
        return float(self.clock[1][-1]) / HOUR

    @property
    def provisional(self) -> bool:
        """Whether commitments rest on under 90 days."""
        return self.hours < MIN_SETTLED_HOURS

    def yearly(self, cost: float) -> float | None:
        return cost * HOURS_PER_YEAR / self.hours if self.representative else None

    def share_of(self, yearly: float) -> float:
        """The part of a yearly amount that falls in the period."""
        return yearly * self.hours / HOURS_PER_YEAR

    @cached_property
    def grid(self) -> Array:
        """The start of every clock hour from `start` to `end`, excluded ones too."""
        return np.arange(*widen(self.start, self.end), HOUR, dtype=float)

    @cached_property
    def kept(self) -> Array:
        """Which hours of `grid` are in the period. Hourly arrays have one entry for each of them."""
        return np.flatnonzero(self.seconds_between(self.grid, self.grid + HOUR) > 0)

    @cached_property
    def hour_shares(self) -> Array:
        """How much of each kept hour is in the period: 1 unless a window cuts it."""
        starts = self.grid[self.kept]
        return self.seconds_between(starts, starts + HOUR) / HOUR

    @cached_property
    def months(self) -> Array:
        """The calendar month of each kept hour, in UTC."""
        return self.grid[self.kept].astype(np.int64).astype("datetime64[s]").astype("datetime64[M]")

    @cached_property
    def backtest_hours(self) -> tuple[Array, Array]:
        """The kept hours of each half of the period.

        Outages are left out, unless there are so many that they must be the site's pattern.
        """
        starts, hours = self.grid[self.kept], np.arange(len(self.kept))
        silent = Period(self.start, self.end, self.silences).seconds_between(starts, starts + HOUR) == 0
        tested = hours[~silent] if silent.mean() <= _MAX_OUTAGE_SHARE else hours
        return tested[tested < len(hours) // 2], tested[tested >= len(hours) // 2]

    def around(self, first: float, last: float) -> Period:
        """Close the open ends around usage from `first` to `last`."""
        low, high = widen(first, max(last, first + 1))
        start = self.start if math.isfinite(self.start) else min(low, self.end - 1)
        end = self.end if math.isfinite(self.end) else max(high, start + 1)
        if end - start > MAX_SPAN_YEARS * HOURS_PER_YEAR * HOUR:
            raise HpccostError(
                f"The period would span more than {MAX_SPAN_YEARS} years, which points to a corrupt date. "
                "Narrow it with --starttime and --endtime."
            )
        closed = replace(self, start=start, end=end) if (start, end) != (self.start, self.end) else self
        if closed.hours == 0:
            raise HpccostError("workload.exclude leaves nothing of the period.")
        return closed

    def with_silences(self, busy_cores: Array, finishes: Array) -> Period:
        """Find days on which almost nothing runs (an outage) or finishes (a missing file), by kept hour."""
        quiet = np.zeros(len(self.kept) + 1, int)
        # A quiet day says nothing where a usual one finishes only a few jobs.
        for level, least_usual in ((busy_cores, 0), (finishes, 24)):
            days = np.convolve(level, np.ones(24), "valid")
            if days.any() and (usual := np.median(days[days > 0])) >= least_usual:
                first = np.flatnonzero(days <= SILENT_SHARE * usual)
                np.add.at(quiet, first, 1)
                np.add.at(quiet, first + 24, -1)
        edges = np.flatnonzero(np.diff(quiet.cumsum() > 0, prepend=False)).reshape(-1, 2)
        hours = self.grid[self.kept]
        return replace(self, silences=tuple((float(hours[a]), float(hours[b - 1] + HOUR)) for a, b in edges))
