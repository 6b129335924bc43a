"""The job table as Parquet."""

import functools
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
lazy from pyarrow.parquet import ParquetFile, ParquetWriter

from pipeline.support.errors import HpccostError
from pipeline.support.progress import Progress
from pipeline.tables import Sheet, StoredBatch, match_columns
from pipeline.tables.files import TableFile
from pipeline.tables.typed import BATCH_ROWS, typed_cells

MAGIC = b"PAR1"


def write(path: Path, batches: Iterable[pa.Table], schema: pa.Schema) -> None:
    with path.open("wb") as file, ParquetWriter(file, schema, write_page_checksum=True) as writer:
        waiting = schema.empty_table()  # thousands of small logs must not become as many row groups
        for batch in batches:
            waiting = pa.concat_tables([waiting, batch.select(schema.names).cast(schema)])
            if len(waiting) >= BATCH_ROWS or waiting.column(0).num_chunks > 200:
                writer.write_table(waiting)
                waiting = schema.empty_table()
        writer.write_table(waiting)


def read(table: TableFile, schema: pa.Schema, required: Collection[str], progress: Progress) -> Sheet:
    path = table.path
    with _opened(table) as file:
        header = file.schema_arrow.names
    titles = {
        name: header[at] for name, at in match_columns(str(path), header, schema.names, required).items()
    }

    def load(batch: pa.RecordBatch, start: int) -> StoredBatch:
        columns = {name: batch[title] for name, title in titles.items()}
        return typed_cells(columns, len(batch), lambda row: f"row {start + row + 1}")

    def blocks() -> Iterator[Callable[[], StoredBatch]]:
        with _opened(table) as file:
            done = 0
            for batch in file.iter_batches(BATCH_ROWS, columns=list(titles.values())):
                yield functools.partial(load, batch, done)
                done += len(batch)
                progress(f"Reading {path.name}", done, file.metadata.num_rows)

    return Sheet(str(path), schema, tuple(titles), blocks)


@contextmanager
def _opened(table: TableFile) -> Iterator[Any]:
    """Parquet is read from its end, so a packed one is held in memory."""
    path = table.path
    try:
        with pa.OSFile(str(path)) if table.in_place else pa.BufferReader(b"".join(table.blocks())) as file:
            yield ParquetFile(file, pre_buffer=False, page_checksum_verification=True)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise HpccostError(f"{path} is a damaged Parquet file ({error}). Copy or write it again.") from error
