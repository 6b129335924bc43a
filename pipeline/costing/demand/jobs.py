"""The job table in memory, compact enough for tens of millions of jobs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.costing.demand.period import HOUR, Period
from pipeline.support.arrays import Array, batches, distinct_rows
from pipeline.support.errors import HpccostError

_COUNTS = ("num_cores", "num_gpus", "num_hosts", "cores_per_host", "gpus_assumed")
_LABELS = ("queue", "project", "user", "cluster", "state", "gpu_model", "partition", "features", "licenses")
_KIND_BATCH_ROWS = 150_000


@dataclass(frozen=True)
class Jobs:
    """What many jobs have in common is stored once, in `kinds`; the arrays have an entry per job."""

    kinds: pa.Table  # the counts and labels above, has_request and has_arrival
    job_id: pa.ChunkedArray
    kind: Array
    start: Array  # seconds since the epoch, as uint32
    finish: Array
    run_seconds: Array
    wait_seconds: Array  # from eligible, or else from submit
    limit_seconds: Array  # 0 where none is logged
    mem_gib: Array
    peak_gib: Array  # 0 where none is measured
    repeated_rows: int = 0  # rows of the table that were left out as copies of another
    emptied_values: int = 0  # bad ones, in columns that a job can be priced without
    from_simulator: bool = False  # whether hpc-cost-simulator wrote the table
    site_score: float | None = None  # of the site's processor; see `pace.py`
    _arrivals: dict[str, tuple[Array, Array]] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.kind)

    def where(self, keep: Array) -> Jobs:
        return self if keep.all() else self._with(keep, self.job_id.filter(keep))

    def count(self, column: str) -> Array:
        """A count of each kind, 0 where it is empty."""
        return np.asarray(self.kinds[column].fill_null(0))

    def labels(self, column: str) -> tuple[Array, list[str]]:
        """Each kind's index into the column's distinct names. An empty label is the name ""."""
        encoded = self.kinds[column].fill_null("").combine_chunks().dictionary_encode()
        return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()

    def interval(self, rows: slice) -> tuple[Array, Array]:
        """When jobs ran, as floats."""
        start = self.start[rows].astype(float)
        return start, start + self.run_seconds[rows]

    def work_seconds(self, rows: slice = slice(None)) -> Array:
        """Run times on the site's mean processor."""
        if "pace" not in self.kinds.column_names:
            return self.run_seconds[rows]
        return np.asarray(
            np.rint(self.run_seconds[rows] * np.asarray(self.kinds["pace"])[self.kind[rows]]).astype(
                np.uint32
            )
        )

    def take(self, rows: Array) -> Jobs:
        """These jobs, in this order; a job may be taken more than once."""
        return self._with(rows, self.job_id.take(rows))

    def _with(self, rows: Array, job_id: pa.ChunkedArray) -> Jobs:
        arrays: dict[str, Any] = {
            name: each[rows] for name, each in vars(self).items() if isinstance(each, np.ndarray)
        }
        return replace(self, job_id=job_id, **arrays)

    def arrival(self, when: str, rows: slice = slice(None)) -> Array:
        """When each job became eligible, or with `when` "start", its logged start."""
        return np.asarray(
            self.start[rows] - self.wait_seconds[rows] if when == "eligible" else self.start[rows]
        )

    def arrivals(self, when: str) -> tuple[Array, Array]:
        """Every job's arrival, and the jobs in that order. All replays of these jobs share them."""
        if when not in self._arrivals:
            # Sorting time and row as one number is several times quicker than a stable argsort.
            arrival, keys = self.arrival(when), np.arange(len(self), dtype=np.uint64)
            for rows in batches(len(self)):
                keys[rows] |= arrival[rows].astype(np.uint64) << 32
            keys.sort()
            self._arrivals[when] = arrival, keys.astype(np.uint32)
        return self._arrivals[when]

    def share_inside(self, period: Period, rows: slice) -> Array:
        """How much of each logged run lies in the period."""
        return period.share_inside(self.start[rows].astype(float), self.run_seconds[rows])

    def core_hours(self, period: Period, rows: slice) -> Array:
        """Of each job, within the period."""
        cores = self.count("num_cores").take(self.kind[rows])
        return np.asarray(cores * period.seconds_between(*self.interval(rows)) / HOUR)


class _Growing:
    """An array that grows in place. Joining parts at the end would take twice the memory."""

    def __init__(self) -> None:
        self._bytes = bytearray()

    def extend(self, values: Array) -> None:
        self._bytes += values.data
        self._dtype = values.dtype

    def array(self) -> Array:
        return np.frombuffer(self._bytes, self._dtype)


def load_jobs(tables: Iterable[pa.Table]) -> Jobs:
    """From batches of the job table."""
    ids: list[pa.Array] = []
    columns: dict[str, _Growing] = defaultdict(_Growing)
    kinds = None
    pending: list[pa.Table] = []
    for table in tables:
        # Left in Arrow's own pool, the ids would keep it from giving back the freed memory around them.
        ids += (pa.concat_arrays([chunk], pa.system_memory_pool()) for chunk in table["job_id"].chunks)
        for name, values in _per_job(table):
            columns[name].extend(values)
        described = table.select(_COUNTS + _LABELS)
        described = described.append_column("has_request", pc.is_valid(table["requested_mem_gb"]))
        pending.append(described.append_column("has_arrival", pc.is_valid(_ready_time(table))))
        # Waiting for as many rows as there are kinds keeps the work linear when nearly all jobs differ.
        if sum(map(len, pending)) >= max(_KIND_BATCH_ROWS, 0 if kinds is None else len(kinds)):
            kinds = _add_kinds(kinds, pending, columns["kind"])
    if pending:
        kinds = _add_kinds(kinds, pending, columns["kind"])
    if kinds is None or not len(kinds):
        raise HpccostError("There are no jobs to price: the job table is empty.")
    arrays: dict[str, Any] = {name: column.array() for name, column in columns.items()}
    return Jobs(kinds, pa.chunked_array(ids, pa.string()), **arrays)


def _ready_time(table: pa.Table) -> pa.ChunkedArray:
    return pc.coalesce(table["eligible_time"], table["submit_time"])


def _per_job(table: pa.Table) -> Iterator[tuple[str, Array]]:
    def seconds(column: pa.ChunkedArray) -> Array:
        return np.asarray(column.cast(pa.int64()).fill_null(0)).clip(0, 2**32 - 1).astype(np.uint32)

    yield "start", seconds(table["start_time"])
    yield "finish", seconds(table["finish_time"])
    yield "run_seconds", seconds(table["run_seconds"])
    yield "wait_seconds", seconds(pc.subtract(table["start_time"], _ready_time(table)))
    yield "limit_seconds", seconds(table["time_limit_seconds"])
    yield "mem_gib", np.asarray(table["max_mem_gb"]).astype(np.float32)
    yield "peak_gib", np.asarray(table["used_mem_gb"].fill_null(0)).astype(np.float32)


def _add_kinds(known: pa.Table | None, pending: list[pa.Table], numbers: _Growing) -> pa.Table:
    """Number the pending rows. Rows are numbered as they first appear, so known kinds keep theirs."""
    rows = pa.concat_tables(pending if known is None else [known, *pending]).combine_chunks()
    pending.clear()
    if not len(rows):
        return rows
    filled = (column.chunk(0) for column in rows.columns if column.null_count < len(rows))
    encoded = (column.dictionary_encode("encode").indices.to_numpy() for column in filled)
    codes, examples = distinct_rows(list(encoded))
    numbers.extend(codes[0 if known is None else len(known) :])
    return rows.take(examples)
