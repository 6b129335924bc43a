"""Batches from sources that have types of their own: Parquet, SQLite, JSON and DataFrames."""

from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.tables.characters import plain_cells
from pipeline.tables.sheet import StoredBatch

BATCH_ROWS = 65_536


def typed_cells(columns: Mapping[str, Any], count: int, place: Callable[[int], str]) -> StoredBatch:
    """Each column is an Arrow array, a Series or a sequence of Python values."""
    return StoredBatch({name: _array(values) for name, values in columns.items()}, count, place)


def _array(values: Any) -> pa.Array:
    """Numbers, timestamps and booleans stay as they are. Anything else is read by its text."""
    try:
        array = values if isinstance(values, pa.Array) else _from_python(values)
        if isinstance(array, pa.ChunkedArray):
            array = array.combine_chunks()
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        if pa.types.is_duration(array.type):
            return array.cast(pa.duration("s"), safe=False).cast(pa.int64())
        if pa.types.is_primitive(array.type) or pa.types.is_null(array.type):
            return array
        text = array.cast(pa.string())
    except pa.ArrowException, OverflowError, ValueError, TypeError:  # mixed, nested or oversized values
        items = values.to_pylist() if isinstance(values, pa.Array) else values
        text = pa.array([_text(item) for item in items], pa.string())
    empty = pc.equal(text, "")
    return plain_cells(pc.if_else(empty, None, text) if empty.true_count else text)


def _from_python(values: Any) -> pa.Array:
    if getattr(values, "dtype", None) == "O":  # Arrow would give mixed zones, or none, the first one's
        values = [_text(item) for item in values]
    return pa.array(values, from_pandas=True)


def _text(item: object) -> str | None:
    missing = item is None or (not isinstance(item, str) and str(item) in ("nan", "NaT", "<NA>"))
    return None if missing else str(item).encode(errors="replace").decode()
