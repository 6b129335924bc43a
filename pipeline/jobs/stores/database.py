"""The job table as SQLite: one table, `jobs`, with times as ISO 8601 text."""

import functools
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from queue import SimpleQueue

import pyarrow as pa
lazy from adbc_driver_sqlite import StatementOptions, dbapi

from pipeline.support.errors import HpccostError
from pipeline.support.progress import Progress
from pipeline.tables import Sheet, StoredBatch, iso_text, match_columns
from pipeline.tables.batching import in_order, thread_count
from pipeline.tables.files import TableFile
from pipeline.tables.typed import BATCH_ROWS, typed_cells

MAGIC = b"SQLite format 3\x00"
EXTENSIONS = (".db", ".sqlite", ".sqlite3")
FORMAT_VERSION = 1  # kept in PRAGMA user_version
APPLICATION_ID = int.from_bytes(b"hpcc")

_INSERT_ROWS = 4096  # rows are Python objects on the way
_SAMPLED_ROWS = 1024  # to learn which columns hold text, so that few pages are asked for twice
_LOCK_WAIT_SECONDS = 300


@contextmanager
def connect(path: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Transactions are explicit. Readers too may write, to roll back what a killed writer left."""
    address = f"{path.resolve().as_uri()}?mode={'rwc' if create else 'rw'}"
    try:
        with closing(
            sqlite3.connect(
                address, timeout=_LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
            )
        ) as connection:
            version = _pragma(connection, "user_version")
            if _pragma(connection, "application_id") == APPLICATION_ID and version > FORMAT_VERSION:
                raise HpccostError(
                    f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
                    "Upgrade hpccost."
                )
            yield connection
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise _unusable(path, error) from error


def _unusable(path: Path, error: Exception) -> HpccostError:
    return HpccostError(f"Cannot use the SQLite table {path}: {error}.")


def _pragma(connection: sqlite3.Connection, name: str) -> int:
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
    for piece in batch.select(schema.names).cast(schema).to_batches(_INSERT_ROWS):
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

    def load(rows: pa.Table) -> StoredBatch:
        row_ids, *columns = (column.combine_chunks() for column in rows.columns)
        named = dict(zip(positions, columns, strict=True))
        return typed_cells(named, len(rows), lambda row: f"rowid {row_ids[row]}")

    def blocks() -> Iterator[Callable[[], StoredBatch]]:
        for rows, last_row_id in _pages(path, [header[at] for at in positions.values()]):
            yield functools.partial(load, rows)
            progress(f"Reading {path.name}", rows[0][-1].as_py(), last_row_id)

    return Sheet(str(path), schema, tuple(positions), blocks)


def _pages(path: Path, titles: Sequence[str]) -> Iterator[tuple[pa.Table, int]]:
    """Row ids and these columns, a batch at a time; and the table's last row id."""
    columns = ["_rowid_", *('"{}"'.format(title.replace('"', '""')) for title in titles)]
    try:
        with ExitStack() as stack:
            readers = _Readers(path, stack)
            first, last = (readers.number(f"SELECT {end}(_rowid_) FROM jobs") for end in ("min", "max"))
            if first is None or last is None:
                return
            _, columns = _page(readers, columns, first, min(_SAMPLED_ROWS, BATCH_ROWS))
            starts = _page_starts(readers, first)
            for rows, _ in in_order(lambda start: _page(readers, columns, start, BATCH_ROWS), starts):
                yield rows, last
    except (dbapi.Error, pa.ArrowException, OSError) as error:
        raise _unusable(path, error) from error


class _Readers:
    """Connections that all see the table as it stood at one moment. Each reads on one core."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._free: SimpleQueue[dbapi.Cursor] = SimpleQueue()
        for _ in range(1 + thread_count()):
            connection = stack.enter_context(dbapi.connect(f"{path.resolve().as_uri()}?mode=rw"))
            cursor = stack.enter_context(connection.cursor())
            cursor.adbc_statement.set_options(**{StatementOptions.BATCH_ROWS.value: BATCH_ROWS})
            cursor.execute(f"PRAGMA busy_timeout = {_LOCK_WAIT_SECONDS * 1000}")
            cursor.execute("SELECT count(*) FROM sqlite_master").fetchall()  # its transaction begins
            self._free.put(cursor)
            # The first transaction keeps writers out, except with a write-ahead log.
            if cursor.execute("PRAGMA journal_mode").fetchall() == [("wal",)]:
                break

    def fetch(self, query: str) -> pa.Table:
        cursor = self._free.get()
        try:
            return cursor.execute(query).fetch_arrow_table()
        finally:
            self._free.put(cursor)

    def number(self, query: str) -> int | None:
        return next(iter(self.fetch(query)[0].to_pylist()), None)


def _rows_from(first: int) -> str:
    return f"FROM jobs WHERE _rowid_ >= {first} ORDER BY _rowid_"


def _page_starts(readers: _Readers, first: int | None) -> Iterator[int]:
    while first is not None:
        yield first
        first = readers.number(f"SELECT _rowid_ {_rows_from(first)} LIMIT 1 OFFSET {BATCH_ROWS}")


def _page(readers: _Readers, columns: list[str], first: int, count: int) -> tuple[pa.Table, list[str]]:
    """Rows from the id `first` on, and the columns as they had to be asked for.

    SQLite types each value and Arrow each column, so every page is a query whose types are found afresh.
    """
    rows = readers.fetch(f"SELECT {', '.join(columns)} {_rows_from(first)} LIMIT {count}")
    if (cast := list(map(_keeping_digits, columns, rows.schema.types, strict=True))) != columns:
        return _page(readers, cast, first, count)
    rows.validate(full=True)  # SQLite does not check that its text is UTF-8
    return rows, columns


def _keeping_digits(column: str, kind: pa.DataType) -> str:
    """Where numbers stand among text, the driver would round them to seven digits. SQLite keeps them whole."""
    is_text = kind in (pa.string(), pa.binary())
    return f"CAST({column} AS TEXT)" if is_text and not column.startswith("CAST") else column
