"""Wall-clock times to UTC, across daylight-saving changes. Times are seconds since 1970, NaN where unknown."""

from typing import NamedTuple

import numpy as np
lazy import pandas as pd

from pipeline.support.arrays import Array

DAY_SECONDS = 86_400
CLOCK_CHANGE_SECONDS = 3600
SPREADSHEET_SLACK_SECONDS = 60  # a spreadsheet shows, and so saves, times to the minute
# By how much a table's run time may exceed its finish minus its start.
RUN_SLACK_SECONDS = CLOCK_CHANGE_SECONDS + SPREADSHEET_SLACK_SECONDS
_LAST_SECOND = 2**32  # a later time is corrupt; it is left as it is for the caller to refuse


class Clock(NamedTuple):
    """A column of times as they were written."""

    seconds: Array
    local: Array  # a mask of those that carry no zone


def to_utc(clock: Clock, timezone: str, *, later: bool = False) -> Array:
    """A time that the autumn change repeats is its first occurrence, or with `later` its second.

    A time that the spring change skips is read as if the clock had not yet been moved.
    """
    if timezone == "UTC":
        return clock.seconds

    def instants(seconds: Array) -> Array:
        # Arrow's own kernel needs the system's zone files; pandas can use the tzdata package.
        shown = pd.DatetimeIndex(seconds.astype(np.int64).astype("M8[s]"))
        zoned = shown.tz_localize(timezone, ambiguous=not later, nonexistent="NaT")
        return np.where(zoned.isna(), np.nan, zoned.asi8)

    rows = np.flatnonzero(clock.local & (clock.seconds >= 0) & (clock.seconds < _LAST_SECOND))
    utc = clock.seconds.copy()
    utc[rows] = instants(clock.seconds[rows])
    skipped = rows[np.isnan(utc[rows])]
    utc[skipped] = instants(clock.seconds[skipped] - DAY_SECONDS) + DAY_SECONDS
    return utc


def run_to_utc(
    submit: Array, start: Clock, finish: Clock, span_seconds: Array, timezone: str
) -> tuple[Array, Array]:
    """A run's start and finish. `submit` is in UTC already.

    In the hour that autumn repeats, they are the readings that best fit the logged span, which is immune to
    clock changes; failing that, the earliest that are in order.
    """
    if timezone == "UTC":
        return start.seconds, finish.seconds
    starts = np.stack([to_utc(start, timezone, later=later) for later in (False, True)])
    finishes = np.stack([to_utc(finish, timezone, later=later) for later in (False, True)])
    spans = (finishes[None] - starts[:, None]).reshape(4, -1)
    misfit = np.where(np.isnan(span_seconds), spans < 0, np.abs(spans - span_seconds))
    late_start, late_finish = np.divmod(np.nan_to_num(misfit).argmin(axis=0), 2)
    # A start that reads earlier than its submit time came in the second pass.
    second_pass = (np.choose(late_start, starts) < submit) & (starts[1] > starts[0]) & (late_start == 0)
    return np.choose(late_start | second_pass, starts), np.choose(late_finish | second_pass, finishes)
