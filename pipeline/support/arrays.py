"""Array helpers that keep per-job work in batches, so that temporaries stay small and in cache."""

import mmap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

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


def count_codes(codes: Array, size: int) -> Array:
    """How often each code below `size` occurs. `np.bincount` would first copy them all to 64 bits."""
    counts = np.zeros(size, np.int64)
    for rows in batches(len(codes), max(size, BATCH_ROWS)):
        counts += np.bincount(codes[rows], minlength=size)
    return counts


def distinct_rows(columns: Sequence[Array]) -> tuple[Array, Array]:
    """Number the distinct rows of non-negative integer columns: each row's number, and a row with each."""
    key, room = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        values = int(column.max(initial=0)) + 1
        if room * values >= 2**63:
            key[:], room = _numbered(key)
        key *= values
        key += column
        room *= values
    codes, count = _numbered(key)
    examples = np.empty(count, np.int64)
    for rows in batches(len(codes)):
        examples[codes[rows]] = np.arange(rows.start, rows.stop)
    return codes, examples


def _numbered(values: Array) -> tuple[Array, int]:
    """In the order in which they first appear; and how many differ."""
    encoded = pa.array(values).dictionary_encode()
    return encoded.indices.to_numpy(), len(encoded.dictionary)


def ratio(part: Any, whole: Any) -> Array:
    """`part / whole`, and 0 where the whole is."""
    return np.asarray(np.divide(part, whole, out=np.zeros(np.broadcast(part, whole).shape), where=whole != 0))
