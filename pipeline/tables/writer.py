"""The one CSV writer."""

import functools
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pipeline.support import streams
from pipeline.support.arrays import Array
from pipeline.support.clock import DAY_SECONDS
from pipeline.tables.batching import holds, in_order
from pipeline.tables.formulas import escape

_BATCH_ROWS = 32_768
_LAST_SECOND = 253_402_300_799  # of the year 9999, since ISO 8601 has four digits for it
_NEEDS_QUOTES = b',;\t"\r\n'  # spreadsheets may split at any of the three separators


def write_csv(path: Path, batches: Iterable[pa.Table], schema: pa.Schema) -> None:
    """Write the columns that `schema` names, in its order. Batches may hold them as dictionaries."""
    pieces = (piece for batch in batches for piece in batch.select(schema.names).to_batches(_BATCH_ROWS))
    with streams.create(path) as file:
        file.write(_lines(pa.record_batch({name: [name] for name in schema.names})))
        file.writelines(in_order(_lines, pieces))


def iso_text(times: pa.Array) -> pa.Array:
    """Timestamps as 2026-03-01T08:00:00Z.

    Looking up the day and the clock is far quicker than spelling each time. The table of days runs from
    the first time to the last, which is short for the years that jobs may have.
    """
    known = times.cast(pa.timestamp("s"), safe=False).cast(pa.int64())
    seconds = known.fill_null(pc.min(known).as_py() or 0).to_numpy().clip(max=_LAST_SECOND)
    day = seconds // DAY_SECONDS
    days = np.arange(day.min(), day.max() + 1) if len(day) else day
    text = np.empty((len(day), 2), "V10")
    text[:, 0] = days.astype("M8[D]").astype("S10").view("V10").take(day - days[:1])
    text[:, 1] = _clock_texts().take(seconds - day * DAY_SECONDS)
    offsets = np.arange(len(text) + 1, dtype=np.int32) * 20
    valid = np.packbits(np.asarray(known.is_valid()), bitorder="little")
    return pa.Array.from_buffers(pa.string(), len(text), list(map(pa.py_buffer, (valid, offsets, text))))


@functools.cache
def _clock_texts() -> Array:
    """From T00:00:00Z to T23:59:59Z."""
    minutes = np.array([b"T%02d:%02d:" % divmod(minute, 60) for minute in range(24 * 60)])
    seconds = np.array([b"%02dZ" % second for second in range(60)])
    return np.asarray(np.strings.add(minutes[:, None], seconds)).ravel().view("V10")


def _lines(batch: pa.RecordBatch) -> pa.Buffer:
    columns = [_as_written(column) for column in batch.columns]
    # Arrow quotes all text or none. Quotes would make a job table a tenth larger, and slower to read.
    quoted = any(column.type == pa.string() and holds(column, _NEEDS_QUOTES) for column in columns)
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="needed" if quoted else "none")
    lines = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.record_batch(columns, batch.schema.names), lines, options)
    return lines.getvalue()


def _as_written(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _as_written(column.dictionary_decode())
    if pa.types.is_timestamp(kind):
        return iso_text(column)
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_nan(column), None, column)
    return column if pa.types.is_primitive(kind) else escape(column.cast(pa.string()))
