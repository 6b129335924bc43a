"""Array helpers that keep per-job work in batches, so that temporaries stay small and in cache."""

import mmap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from pipeline.support.parallel import stop_if_unwanted

Array = NDArray[Any]

BATCH_ROWS = 1 << 16


def batches(rows: int, size: int = BATCH_ROWS) -> Iterator[slice]:
    """Every long pass over the jobs goes through here, so this is where a thread learns of Ctrl-C."""
    for first in range(0, rows, size):
        stop_if_unwanted()
        yield slice(first, min(first + size, rows))


def sparse_zeros(count: int, dtype: Any) -> Array:
    """For an array of which little is written. Only that part takes memory, which `np.zeros` does not promise."""
    size = max(int(count) * np.dtype(dtype).itemsize, 1)
    return np.frombuffer(mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE), dtype, int(count))


def distinct_rows(columns: Sequence[Array]) -> tuple[Array, Array]:
    """Number the distinct rows of non-negative integer columns: each row's number, and a row with each."""

    key, room = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        values = int(column.max(initial=0)) + 1
        if room * values >= 2**63:
            key, seen = pd.factorize(key)
            room = len(seen)
        key, room = key * values + column, room * values
    codes, seen = pd.factorize(key)
    examples = np.empty(len(seen), np.int64)
    examples[codes] = np.arange(len(codes))
    return codes.astype(np.int32), examples


def ratio(part: Any, whole: Any) -> Array:
    """`part / whole`, and 0 where the whole is."""
    return np.asarray(np.divide(part, whole, out=np.zeros(np.broadcast(part, whole).shape), where=whole != 0))
