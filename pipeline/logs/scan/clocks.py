"""Timestamps as logs print them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.records import Note
from pipeline.logs.scan import kernels
from pipeline.logs.scan.text import Array, Text, first_known, positive
from pipeline.support.clock import Clock

_CALENDAR_FORMS = ("%a %b %d %H:%M:%S %Y", "%m/%d/%Y %H:%M:%S")
_MONTH_STARTS = np.arange("1970-01", "2101-02", dtype="M8[M]").astype("M8[s]").astype(np.int64)
NO_START_NOTE = Note(
    "",
    "The log has neither starts nor ends, so jobs were taken to start when submitted, and its waits are unknown.",
)


def missing_start(end: Array | None, span_seconds: Array, arrival: Array) -> tuple[Array, Array]:
    """Work out times for a log without starts, and perhaps without ends.

    Also returns the jobs that `NO_START_NOTE` applies to.
    """
    start = arrival if end is None else end - np.nan_to_num(span_seconds, posinf=0)
    return start, np.full(len(arrival), end is None)


def zone_note(timezone: str) -> Note:
    return Note("site.timezone", f"Times that carry no zone were read as {timezone}.")


def read_times(text: Text) -> Clock:
    """From epoch seconds or year-first times."""
    seconds = np.empty(len(text))
    kernels.timestamps(text.data, text.start, text.end, _MONTH_STARTS, seconds)
    dated = np.isfinite(seconds)
    local = dated & (text.lengths == kernels.TIMESTAMP_BYTES)
    if len(rows := np.flatnonzero(dated & ~local)):
        (offset,) = text.take(rows).slice(kernels.TIMESTAMP_BYTES).apply(_offset_seconds, float)
        local[rows] = np.isnan(offset)
        seconds[rows] += np.nan_to_num(-offset, neginf=np.inf)
    if len(rows := np.flatnonzero(~dated)):
        seconds[rows] = positive(text.take(rows).numbers())
        rows = rows[np.isinf(seconds[rows])]
        seconds[rows[text.take(rows).matches("^(none|unknown|n/a)$")]] = np.nan
    return Clock(seconds, local)


def _offset_seconds(suffix: str) -> tuple[float]:
    """What follows the seconds: NaN if it names no zone."""
    if not (found := re.fullmatch(r"(?:\.\d+)? ?(?:(Z|UTC)|([+-])(\d\d):?(\d\d))?", suffix, re.IGNORECASE)):
        return (np.inf,)
    if found[2]:
        seconds = int(found[3]) * 3600 + int(found[4]) * 60
        return (-seconds if found[2] == "-" else seconds,)
    return (0 if found[1] else np.nan,)


def read_calendar(text: Text) -> Clock:
    """As `read_times`, and also `Tue Mar  5 14:02:11 2024` and `03/05/2024 14:02:11.250`."""
    seconds = np.full(len(text), np.nan)
    for form in _CALENDAR_FORMS:
        rest = text.only(np.isnan(seconds)).partition(b".")[0].strings()
        clock = pc.strptime(rest, form, "s", error_is_null=True).cast(pa.int64())
        seconds = first_known(seconds, clock.to_numpy(zero_copy_only=False))
    other, local = read_times(text.only(np.isnan(seconds)))
    return Clock(first_known(seconds, other), local | ~np.isnan(seconds))
