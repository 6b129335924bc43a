"""The one CSV writer."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pipeline.support import streams
from pipeline.tables.batching import holds, in_order
from pipeline.tables.formulas import escape

_BATCH_ROWS = 32_768
_NEEDS_QUOTES = b',;\t"\r\n'  # spreadsheets may split at any of the three separators


def write_csv(path: Path, batches: Iterable[pa.Table], schema: pa.Schema) -> None:
    """Write the columns that `schema` names, in its order. Batches may hold them as dictionaries."""
    pieces = (piece for batch in batches for piece in batch.select(schema.names).to_batches(_BATCH_ROWS))
    with streams.create(path) as file:
        file.write(_lines(pa.record_batch({name: [name] for name in schema.names})))
        file.writelines(in_order(_lines, pieces))


def iso_text(times: pa.Array) -> pa.Array:
    """Timestamps as 2026-03-01T08:00:00Z. Mending Arrow's own spelling is far quicker than strftime."""
    text = times.cast(pa.timestamp("s"), safe=False).cast(pa.string())  # 2026-03-01 08:00:00
    return pc.binary_replace_slice(pc.binary_replace_slice(text, 10, 11, "T"), 19, 19, "Z")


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
