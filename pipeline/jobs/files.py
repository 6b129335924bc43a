"""The job table in files and DataFrames. Every reader ends in the same checks."""

import functools
import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pyarrow as pa
lazy import pandas as pd

from pipeline.jobs import column_map
from pipeline.jobs.checks import KNOWN, checked_batches
from pipeline.jobs.columns import REQUIRED
from pipeline.jobs.ledger import LEDGER_SUFFIX, SIDECAR_SUFFIX, ledger_path
from pipeline.jobs.stores import database, json_lines, parquet
from pipeline.settings import Config
from pipeline.support import streams
from pipeline.support.errors import HpccostError
from pipeline.support.progress import Progress, silent
from pipeline.tables import MissingColumnsError, Sheet, StoredBatch, match_columns, read_csv, write_csv
from pipeline.tables.files import table_files
from pipeline.tables.sheet import NoTableError
from pipeline.tables.typed import BATCH_ROWS, typed_cells

_WRITERS = {
    ".parquet": parquet.write,
    ".pq": parquet.write,
    **dict.fromkeys(database.EXTENSIONS, database.write),
    **dict.fromkeys((".jsonl", ".ndjson"), json_lines.write),
}
# CSV under these names would mislead.
_NOT_WRITTEN = (".xlsx", ".xls", ".json", ".zip", ".zst", ".7z", ".lz4", ".lzma", ".tar", ".tgz")
_LOG_HINT = "If it holds a scheduler's logs, give it to `hpccost estimate` or `hpccost parse`."


def write_table(path: Path, batches: Iterable[pa.Table], schema: pa.Schema) -> None:
    """Write in the form that the extension names, or as CSV. The caller stages `path`."""
    plain = streams.unpacked_name(path)
    extension = plain.suffix.lower()
    write = _WRITERS.get(extension, write_csv)
    if extension in _NOT_WRITTEN:
        raise HpccostError(f"A job table is not written as {extension}. Use .csv, .parquet, .db or .jsonl.")
    if plain != path and write in (parquet.write, database.write):
        raise HpccostError(f"Only .csv and .jsonl tables are compressed. Leave out {path.suffix}.")
    write(path, batches, schema)


def read_table(path: Path, config: Config, progress: Progress = silent) -> Iterator[pa.Table]:
    """Checked batches with `SCHEMA`. The form is recognised from the content."""
    if path.is_dir():
        raise HpccostError(f"{path} is a folder, not a job table. {_LOG_HINT}")
    others: list[NoTableError] = []  # an archive may hold a README beside its tables
    found = False
    for file in table_files(path):
        if file.path != path and file.path.name.endswith((LEDGER_SUFFIX, SIDECAR_SUFFIX)):
            continue
        try:
            sheet = opener(file.head)(file, KNOWN, REQUIRED, progress)
        except NoTableError as error:
            others.append(error)
            continue
        except MissingColumnsError as error:
            raise _refusal(error) from error
        found = True
        if ledger_path(path).exists():  # we wrote it, and some schedulers number their jobs 41.0
            sheet.verbatim = ("job_id",)
        yield from checked_batches(sheet, config)
    if not found:
        raise _refusal(others[0] if others else NoTableError(f"{path} holds no file."))
    for other in others:
        logging.getLogger("hpccost").warning("Passed over: %s", other)


def _refusal(error: MissingColumnsError) -> HpccostError:
    advice = f" {column_map.advice(error.titles)}" if len(error.titles) > 2 else ""
    return HpccostError(f"{error} {_LOG_HINT}{advice}")


def from_frame(frame: pd.DataFrame, config: Config) -> Iterator[pa.Table]:
    """As `read_table`, for a table in memory."""
    source = "The job table"
    labels = frame.index
    if "job_id" in labels.names and "job_id" not in frame.columns:
        frame = frame.reset_index()
    positions = match_columns(source, list(frame.columns), KNOWN.names, REQUIRED)

    def load(start: int) -> StoredBatch:
        rows = frame.iloc[start : start + BATCH_ROWS]
        columns = {name: rows.iloc[:, position] for name, position in positions.items()}
        return typed_cells(columns, len(rows), lambda row: f"row {labels[start + row]}")

    loads = [functools.partial(load, start) for start in range(0, len(frame), BATCH_ROWS)]
    sheet = Sheet(source, KNOWN, tuple(positions), lambda: loads)
    if pd.api.types.is_string_dtype(frame.iloc[:, positions["job_id"]]):
        sheet.verbatim = ("job_id",)
    return checked_batches(sheet, config)


def to_frame(batches: Iterable[pa.Table], schema: pa.Schema) -> pd.DataFrame:
    """Whole numbers and booleans get pandas' nullable types, so an empty cell does not make them floats."""
    nullable = {pa.int32(): pd.Int32Dtype(), pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    tables = [batch.select(schema.names).cast(schema) for batch in batches]
    return pa.concat_tables(tables or [schema.empty_table()]).to_pandas(types_mapper=nullable.get)


def opener(head: bytes) -> Callable[..., Sheet]:
    """The `read` of the form that a file's first bytes show."""
    if head.startswith(database.MAGIC):
        return database.read
    if head.startswith(parquet.MAGIC):
        return parquet.read
    return json_lines.read if json_lines.OPENING.match(head) else read_csv
