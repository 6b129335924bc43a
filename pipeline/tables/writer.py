"""The one CSV writer."""

import functools
import itertools
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.support import streams
from pipeline.tables.batching import holds, in_order, text_bytes
from pipeline.tables.formulas import escape

_BATCH_ROWS = 32_768
_DAY = 86_400
_NEEDS_QUOTES = ',;\t"\r\n'  # spreadsheets may split at any of the three separators
_STAMP = np.dtype([("day", "S11"), ("clock", "S9")])


def write_csv(path: Path, batches: Iterable[pa.Table], schema: pa.Schema) -> None:
    """Write the columns that `schema` names, in its order. Batches may hold them as dictionaries."""
    pieces = (piece for batch in batches for piece in batch.select(schema.names).to_batches(_BATCH_ROWS))
    with streams.create(path) as file:
        file.write(",".join(_as_text(pa.array(schema.names, pa.string())).to_pylist()).encode() + b"\n")
        for lines in in_order(_lines, pieces):
            file.write(lines.data)


def iso_text(times: pa.Array) -> pa.Array:
    """Timestamps as 2026-03-01T08:00:00Z. Two table look-ups are twenty times quicker than strftime."""
    valid = times.is_valid()
    seconds = times.cast(pa.timestamp("s", "UTC"), safe=False).cast(pa.int64())
    day, clock = np.divmod(np.asarray(seconds.fill_null(pc.min(seconds).as_py() or 0)), _DAY)
    first, last = (day.min(), day.max()) if len(day) else (0, 0)
    days = np.char.add(np.arange(first, last + 1).astype("M8[D]").astype("S10"), b"T")
    stamps = np.empty(len(times), _STAMP)
    stamps["day"], stamps["clock"] = days.take(day - first), _clock_texts().take(clock)
    offsets = np.arange(len(times) + 1, dtype=np.int32) * _STAMP.itemsize
    buffers = [valid.buffers()[1], pa.py_buffer(offsets), pa.py_buffer(stamps.view(np.uint8))]
    return pa.Array.from_buffers(pa.string(), len(times), buffers)


@functools.cache
def _clock_texts() -> NDArray[np.bytes_]:
    minutes = np.array([b"%02d:%02d:" % divmod(minute, 60) for minute in range(1440)])
    return np.char.add(minutes[:, None], np.array([b"%02dZ" % second for second in range(60)])).ravel()


def _lines(batch: pa.RecordBatch) -> NDArray[np.uint8]:
    def join(*parts: pa.Array | str) -> pa.Array:
        return pc.binary_join_element_wise(*parts, null_handling="replace")

    # Each argument of the join costs the same, so a run of empty columns is passed as one.
    cells: list[pa.Array] = []
    for empty, run in itertools.groupby(batch.columns, lambda column: column.null_count == len(column)):
        columns = list(run)
        cells += [pa.repeat("," * (len(columns) - 1), len(batch))] if empty else map(_as_text, columns)
    return text_bytes(join(*cells[:-1], join(cells[-1], "\n", ""), ","))


def _floats_as_text(column: pa.Array) -> pa.Array:
    if len(column) > 256 and len(column[:256].unique()) < 64:  # such as memory requests: format each once
        return _as_text(column.dictionary_encode())
    not_numbers = pc.is_nan(column)
    return (pc.if_else(not_numbers, None, column) if not_numbers.true_count else column).cast(pa.string())


def _as_text(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        few = len(column.dictionary) < len(column)
        return (
            _as_text(column.dictionary).take(column.indices) if few else _as_text(column.dictionary_decode())
        )
    if pa.types.is_timestamp(kind):
        return iso_text(column)
    if pa.types.is_floating(kind):
        return _floats_as_text(column)
    if pa.types.is_integer(kind):
        return column.cast(pa.string())
    text = escape(column.cast(pa.string()))
    if not holds(text, _NEEDS_QUOTES.encode()):
        return text
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, f"[{_NEEDS_QUOTES}]"), quoted, text)
