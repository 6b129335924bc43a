"""The job table as SQLite: one table, `jobs`, with times as ISO 8601 text."""

import functools
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from pipeline.support.errors import HpccostError
from pipeline.support.progress import Progress
from pipeline.tables import Sheet, StoredBatch, iso_text, match_columns
from pipeline.tables.files import TableFile
from pipeline.tables.typed import typed_cells

MAGIC = b"SQLite format 3\x00"
EXTENSIONS = (".db", ".sqlite", ".sqlite3")
FORMAT_VERSION = 1  # kept in PRAGMA user_version
APPLICATION_ID = int.from_bytes(b"hpcc")

_BATCH_ROWS = 4096  # rows are Python objects on the way
_LOCK_WAIT_SECONDS = 300


@contextmanager
def connect(path: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Transactions are explicit. Readers too may write, to roll back what a killed writer left."""
    address = f"{path.resolve().as_uri()}?mode={'rwc' if create else 'rw'}"
    try:
        with closing(
            sqlite3.connect(
                address, _LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
            )
        ) as connection:
            version = pragma(connection, "user_version")
            if pragma(connection, "application_id") == APPLICATION_ID and version > FORMAT_VERSION:
                raise HpccostError(
                    f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
                    "Upgrade hpccost."
                )
            yield connection
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise HpccostError(f"Cannot use the SQLite table {path}: {error}.") from error


def pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])


def table_names(connection: sqlite3.Connection) -> set[str]:
    return {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def create_table(connection: sqlite3.Connection, schema: pa.Schema) -> None:
    def sql_type(kind: pa.DataType) -> str:
        if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
            return "INTEGER"
        return "REAL" if pa.types.is_floating(kind) else "TEXT"

    columns = ", ".join(f'"{field.name}" {sql_type(field.type)}' for field in schema)
    connection.execute(f"CREATE TABLE jobs ({columns})")
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def insert(connection: sqlite3.Connection, table: str, batch: pa.Table, schema: pa.Schema) -> None:
    for piece in batch.select(schema.names).cast(schema).to_batches(_BATCH_ROWS):
        # Binding None is what Python's driver is slowest at, so empty columns are left out.
        filled = {
            name: (iso_text(column) if pa.types.is_timestamp(column.type) else column).to_pylist()
            for name, column in zip(schema.names, piece.columns, strict=True)
            if column.null_count < len(column)
        }
        if filled:
            names, marks = ", ".join(f'"{name}"' for name in filled), ", ".join("?" * len(filled))
            statement = f"INSERT INTO {table} ({names}) VALUES ({marks})"
            connection.executemany(statement, zip(*filled.values(), strict=True))


def write(path: Path, batches: Iterable[pa.Table], schema: pa.Schema) -> None:
    path.write_bytes(b"")
    with connect(path) as connection:
        connection.execute("PRAGMA journal_mode = OFF")  # a staged file is thrown away on failure
        connection.execute("BEGIN")
        create_table(connection, schema)
        for batch in batches:
            insert(connection, "jobs", batch, schema)
        connection.execute("COMMIT")


def read(file: TableFile, schema: pa.Schema, required: Collection[str], progress: Progress) -> Sheet:
    path = file.path
    if not file.in_place:
        raise HpccostError(f"{path} is a packed SQLite database. Unpack it.")
    with connect(path) as connection:
        if "jobs" not in table_names(connection):
            raise HpccostError(f"{path} is a SQLite database with no table called jobs.")
        header = [column[1] for column in connection.execute("PRAGMA table_info(jobs)")]
    positions = match_columns(str(path), header, schema.names, required)
    quoted = ", ".join('"{}"'.format(header[at].replace('"', '""')) for at in positions.values())

    def load(rows: list[Any]) -> StoredBatch:
        row_ids, *columns = zip(*rows, strict=True)
        named = dict(zip(positions, columns, strict=True))
        return typed_cells(named, len(rows), lambda row: f"rowid {row_ids[row]}")

    def blocks() -> Iterator[Callable[[], StoredBatch]]:
        with connect(path) as connection:
            (last,) = connection.execute("SELECT max(rowid) FROM jobs").fetchone()
            cursor = connection.execute(f"SELECT rowid, {quoted} FROM jobs ORDER BY rowid")
            while rows := cursor.fetchmany(_BATCH_ROWS):
                yield functools.partial(load, rows)
                progress(f"Reading {path.name}", rows[-1][0], last)

    return Sheet(str(path), schema, tuple(positions), blocks)
