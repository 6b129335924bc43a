"""Timestamps as logs print them, and local times across daylight-saving changes."""

import re

import numpy as np
import pyarrow as pa

from pipeline.jobs.columns import LATEST_EPOCH_SECONDS
from pipeline.jobs.times import local_to_utc
from pipeline.logs.records import Note
from pipeline.logs.scan import kernels
from pipeline.logs.scan.text import Array, Text, positive

_MONTH_STARTS = np.arange("1970-01", "2101-02", dtype="M8[M]").astype("M8[s]").astype(np.int64)


def zone_note(timezone: str) -> Note:
    return Note("site.timezone", f"Times that carry no zone were read as {timezone}.")


def read_times(text: Text) -> tuple[Array, Array]:
    """Seconds since 1970 from epoch seconds or year-first times, and a mask of those that carry no zone."""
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
    return seconds, local


def _offset_seconds(suffix: str) -> tuple[float]:
    """What follows the seconds: NaN if it names no zone."""
    if not (found := re.fullmatch(r"(?:\.\d+)? ?(?:(Z|UTC)|([+-])(\d\d):?(\d\d))?", suffix, re.IGNORECASE)):
        return (np.inf,)
    if found[2]:
        return (int(f"{found[2]}1") * (int(found[3]) * 3600 + int(found[4]) * 60),)
    return (0 if found[1] else np.nan,)


def to_utc(seconds: Array, local: Array, timezone: str) -> tuple[Array, Array]:
    """The earlier and the later reading. They differ only in the hour that the autumn change repeats."""
    local = local & (seconds < LATEST_EPOCH_SECONDS)
    if timezone == "UTC" or not local.any():
        return seconds, seconds
    clock = pa.array(seconds[local].astype(np.int64), pa.timestamp("s"))
    earlier, later = seconds.copy(), seconds.copy()
    earlier[local] = local_to_utc(clock, timezone).cast(pa.int64()).to_numpy()
    later[local] = local_to_utc(clock, timezone, later=True).cast(pa.int64()).to_numpy()
    return earlier, later


def settle(start: tuple[Array, Array], finish: tuple[Array, Array], span: Array) -> tuple[Array, Array]:
    """Of the readings from `to_utc`, the pair that best fits a logged `span`; failing that, the earliest."""
    if start[0] is start[1] and finish[0] is finish[1]:
        return start[0], finish[0]
    starts, finishes = np.stack([start[0], start[0], start[1], start[1]]), np.stack([*finish, *finish])
    misfit = np.where(np.isnan(span), finishes < starts, np.abs(finishes - starts - span))
    best, rows = np.nan_to_num(misfit).argmin(axis=0), np.arange(len(span))
    return starts[best, rows], finishes[best, rows]
