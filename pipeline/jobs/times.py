"""Wall-clock times to UTC."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.jobs.columns import LATEST_EPOCH_SECONDS, TIME

_DAY = 86_400
_EPOCH = datetime(1970, 1, 1)


def local_to_utc(naive: pa.Array, timezone: str, *, later: bool = False) -> pa.Array:
    """Times read off a clock in `timezone`, as instants. Nulls stay null.

    A time that the autumn change repeats is its first occurrence, or with `later` its second.
    A time that the spring change skips is read as if the clock had not yet been moved.
    """
    if timezone == "UTC":
        return naive.cast(TIME)
    # Arrow's own kernel needs the system's zone files; zoneinfo falls back on the tzdata package.
    zone = ZoneInfo(timezone)
    seconds = np.asarray(naive.cast(pa.int64()).fill_null(0))
    clock = seconds.clip(0, LATEST_EPOCH_SECONDS)  # callers refuse times outside this span
    days = np.flatnonzero(np.bincount(clock // _DAY))
    at_start, at_end = np.zeros((2, LATEST_EPOCH_SECONDS // _DAY + 1), np.int64)
    at_start[days] = _offsets(days * _DAY, zone, later)
    at_end[days] = _offsets((days + 1) * _DAY - 1, zone, later)
    offsets = at_start[clock // _DAY]
    changing = offsets != at_end[clock // _DAY]
    minutes, position = np.unique(clock[changing] // 60, return_inverse=True)
    offsets[changing] = _offsets(minutes * 60, zone, later)[position]
    return pa.array(seconds - offsets, TIME, mask=np.asarray(naive.is_null()))


def _offsets(clock_seconds: NDArray[np.int64], zone: ZoneInfo, later: bool) -> NDArray[np.int64]:
    def offset(seconds: int) -> float:
        moment = _EPOCH + timedelta(seconds=seconds)
        folds = (moment, moment.replace(fold=1)) if later else (moment,)
        return min(zone.utcoffset(each) or timedelta() for each in folds).total_seconds()

    return np.array([offset(seconds) for seconds in clock_seconds.tolist()], np.int64)
