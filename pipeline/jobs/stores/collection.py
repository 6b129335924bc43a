"""A SQLite job table that grows: each run once, with the times covered and the ledger kept beside it."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pyarrow as pa

from pipeline.jobs.columns import SCHEMA
from pipeline.jobs.ledger import FileLedger, Ledger
from pipeline.jobs.stores import database
from pipeline.settings.window import utc_text
from pipeline.support.errors import HpccostError

_JOB = "job_id, ifnull(cluster, ''), ifnull(submit_time, '')"  # ids wrap, so the submit time is part of it
_RUN = f"{_JOB}, start_time"
_UNFINISHED = "ifnull(state, '') IN ('RUNNING', 'SUSPENDED')"


def _larger(name: str) -> str:
    return f"max(coalesce({name}, excluded.{name}), coalesce(excluded.{name}, {name}))"


# sacct reports usage only for the steps inside the window asked for, so a later sighting may show less.
_MERGED = {name: f'excluded."{name}"' for name in SCHEMA.names} | {
    "used_mem_gb": _larger("used_mem_gb"),
    "cpu_seconds": _larger("cpu_seconds"),
    "max_mem_gb": f"coalesce(excluded.requested_mem_gb, {_larger('max_mem_gb')})",
}


@dataclass
class _History:
    nodelist: str | None
    spans: list[list[int]] = field(default_factory=list)  # the epoch seconds collected: sorted and apart
    records: int = 0
    skipped: dict[str, int] = field(default_factory=dict)


class Store:
    """Valid inside one transaction of `updating`."""

    def __init__(self, connection: sqlite3.Connection, history: _History) -> None:
        self._connection = connection
        self._history = history

    @property
    def spans(self) -> list[list[int]]:
        return self._history.spans

    def cover(self, start: int, end: int) -> None:
        merged: list[list[int]] = []
        for low, high in sorted([*self.spans, [start, end]]):
            if merged and low <= merged[-1][1]:
                merged[-1][1] = max(merged[-1][1], high)
            else:
                merged.append([low, high])
        self._history.spans = merged

    def add(self, batches: Iterable[pa.Table], start: str, end: str) -> list[tuple[str, str, str]]:
        """Store runs seen from `start` to `end`.

        Returns the id, start and finish of each newly finished run that reaches outside that window.
        """
        execute = self._connection.execute
        names = ", ".join(f'"{name}"' for name in SCHEMA.names)
        execute(f"CREATE TEMP TABLE incoming AS SELECT {names} FROM jobs LIMIT 0")
        for batch in batches:
            database.insert(self._connection, "incoming", batch, SCHEMA)
        # Read without the row before its resize, a run seems to begin with its job. The shorter row is right.
        for longer, shorter in (("incoming", "jobs"), ("jobs", "incoming")):
            execute(
                f"DELETE FROM {longer} WHERE rowid IN (SELECT {longer}.rowid FROM incoming CROSS JOIN jobs "
                "ON jobs.job_id = incoming.job_id AND jobs.cluster IS incoming.cluster "
                f"AND jobs.finish_time = incoming.finish_time WHERE {longer}.start_time < {shorter}.start_time "
                f"AND {shorter}.submit_time = {shorter}.start_time AND {shorter}.run_seconds > 0)"
            )
        # A running job's start can still move either way, as when its nodes boot, so its row is matched
        # without the start. Only an earlier attempt, which ended before that start, leaves the row alone.
        same_job = (
            "jobs.job_id = incoming.job_id AND jobs.cluster IS incoming.cluster "
            "AND jobs.submit_time IS incoming.submit_time"
        )
        execute(
            f"DELETE FROM jobs WHERE {_UNFINISHED} AND rowid IN (SELECT jobs.rowid FROM incoming "
            f"CROSS JOIN jobs ON {same_job} WHERE jobs.start_time != incoming.start_time "
            "AND jobs.start_time < incoming.finish_time)"
        )
        partly_seen = execute(
            f"SELECT job_id, start_time, finish_time FROM incoming WHERE NOT {_UNFINISHED} "
            "AND (start_time <= ? OR finish_time >= ?) AND NOT EXISTS (SELECT 1 FROM jobs "
            f"WHERE {same_job} AND jobs.start_time = incoming.start_time AND NOT {_UNFINISHED} "
            "AND jobs.finish_time = incoming.finish_time) ORDER BY start_time",
            (start, end),
        ).fetchall()
        changes = ", ".join(f'"{name}" = {value}' for name, value in _MERGED.items())
        execute(
            f"INSERT INTO jobs ({names}) SELECT * FROM incoming WHERE true ON CONFLICT ({_RUN}) "
            f"DO UPDATE SET {changes}"
        )
        execute("DROP TABLE incoming")
        return partly_seen

    def withdraw(self, jobs: Iterable[tuple[str, str]]) -> None:
        """Drop the running rows of jobs, given by id and submit time, that turned out never to have run."""
        self._connection.executemany(
            f"DELETE FROM jobs WHERE job_id = ? AND submit_time = ? AND {_UNFINISHED}", jobs
        )

    def account(self, ledger: Ledger, invalid: Iterable[tuple[bytes, bytes]]) -> None:
        """Count one reading. `invalid` is its sidecar, as (heading, record) pairs."""
        self._history.records += ledger.records
        skipped = Counter(self._history.skipped) + Counter(ledger.skipped)
        self._history.skipped = {reason: count for reason, count in skipped.items() if reason != "duplicate"}
        self._connection.executemany("INSERT OR IGNORE INTO invalid_records VALUES (?, ?)", invalid)

    def invalid_records(self) -> list[tuple[bytes, bytes]]:
        return self._connection.execute(
            "SELECT heading, record FROM invalid_records ORDER BY rowid"
        ).fetchall()

    def running_before(self, end: str) -> list[tuple[str, str, str]]:
        """The id and start of each run that was last seen running before `end`, with `end` as its finish."""
        return self._connection.execute(
            f"SELECT job_id, start_time, ?1 FROM jobs WHERE {_UNFINISHED} AND finish_time < ?1 ORDER BY start_time",
            (end,),
        ).fetchall()

    def running(self) -> int:
        return self._count(f"jobs WHERE {_UNFINISHED}")

    def only_user(self) -> str | None:
        """The owner of every job, if there is just one."""
        users = self._connection.execute("SELECT DISTINCT user FROM jobs LIMIT 2").fetchall()
        return users[0][0] if len(users) == 1 else None

    def ledger(self, sidecar: str) -> Ledger:
        """Every record read so far. A run or an invalid record that was read again is a duplicate."""
        records, jobs, invalid = self._history.records, self._count("jobs"), self._count("invalid_records")
        again = records - jobs - invalid - sum(self._history.skipped.values())
        skipped = self._history.skipped | ({"duplicate": again} if again else {})
        source = FileLedger(
            "sacct", "slurm", records, jobs, invalid, skipped, sidecar=sidecar if invalid else None
        )
        start, end = (utc_text(self.spans[0][0]), utc_text(self.spans[-1][1])) if self.spans else (None, None)
        return Ledger(records, jobs, invalid, skipped, (source,), starttime=start, endtime=end)

    def _count(self, rows: str) -> int:
        return int(self._connection.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])


@contextmanager
def updating(path: Path, nodelist: str | None) -> Iterator[Store]:
    """One transaction, which other collectors wait for. An error or a kill leaves the table as it was."""
    with database.connect(path, create=True) as connection:
        connection.execute("PRAGMA cache_spill = OFF")  # readers are held up only by the commit
        connection.execute("BEGIN IMMEDIATE")
        history = _history(connection, path, nodelist)
        yield Store(connection, history)
        connection.execute(
            "REPLACE INTO collection (rowid, history) VALUES (1, ?)", [json.dumps(asdict(history))]
        )
        connection.execute("COMMIT")


def _history(connection: sqlite3.Connection, path: Path, nodelist: str | None) -> _History:
    tables = database.table_names(connection)
    if not tables:
        database.create_table(connection, SCHEMA)
        connection.execute(f"CREATE UNIQUE INDEX runs ON jobs ({_RUN})")
        connection.execute("CREATE TABLE collection (history TEXT)")
        connection.execute("CREATE TABLE invalid_records (heading BLOB, record BLOB UNIQUE)")
        return _History(nodelist)
    if "collection" not in tables:
        raise HpccostError(
            f"{path} was not made by `hpccost collect`, so adding to it could store a run twice. "
            "Name a new file with -o, and reach back with --starttime."
        )
    _add_columns(connection)
    history = _History(**json.loads(connection.execute("SELECT history FROM collection").fetchone()[0]))
    if history.nodelist == nodelist:
        return history
    if connection.execute("SELECT 1 FROM jobs").fetchone():
        earlier = f"with --nodelist {history.nodelist}" if history.nodelist else "without --nodelist"
        raise HpccostError(f"{path} was collected {earlier}. Do the same now, or name a new file with -o.")
    connection.execute("DELETE FROM invalid_records")
    return _History(nodelist)  # nothing matched the earlier list, which may have been mistyped


def _add_columns(connection: sqlite3.Connection) -> None:
    """Add the columns that the first release did not store."""
    stored = {column[1] for column in connection.execute("PRAGMA table_info(jobs)")}
    if "licenses" not in stored:
        connection.execute("ALTER TABLE jobs ADD COLUMN licenses TEXT")
    if "suspended_seconds" not in stored:
        rest = "strftime('%s', finish_time) - strftime('%s', start_time) - run_seconds"
        connection.execute("ALTER TABLE jobs ADD COLUMN suspended_seconds INTEGER")
        connection.execute(f"UPDATE jobs SET suspended_seconds = {rest} WHERE {rest} > 0")
