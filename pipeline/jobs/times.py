"""Wall-clock times to UTC."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.jobs.columns import LATEST_EPOCH_SECONDS, TIME

_DAY = np.timedelta64(1, "D")


def local_to_utc(naive: pa.Array, timezone: str, *, later: bool = False) -> pa.Array:
    """Times read off a clock in `timezone`, as instants. Nulls stay null.

    A time that the autumn change repeats is its first occurrence, or with `later` its second.
    A time that the spring change skips is read as if the clock had not yet been moved.
    """

    def instants(clock: pd.DatetimeIndex) -> pa.Array:
        # Arrow's own kernel needs the system's zone files; pandas can use the tzdata package.
        return pa.array(clock.tz_localize(timezone, ambiguous=not later, nonexistent="NaT"), TIME)

    seconds = naive.cast(pa.int64())
    corrupt = pc.or_(pc.less(seconds, 0), pc.greater(seconds, LATEST_EPOCH_SECONDS))
    clock = pd.DatetimeIndex(pc.if_else(corrupt, None, naive).to_numpy(zero_copy_only=False))
    times = instants(clock)
    if times.null_count > naive.null_count:
        times = pc.coalesce(times, pc.add(instants(clock - _DAY), pa.scalar(86_400, pa.duration("s"))))
    return pc.coalesce(times, naive.cast(TIME))  # callers refuse the corrupt ones
