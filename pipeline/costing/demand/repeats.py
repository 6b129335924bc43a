"""Each run once. Stage one removes copies, but a table that was joined by hand may have them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.costing.demand.jobs import Jobs, load_jobs
from pipeline.jobs import simulator_table
from pipeline.jobs.checks import EMPTIED
from pipeline.support.arrays import Array, batches, distinct_rows

_UNFINISHED = ("RUNNING", "SUSPENDED")
_COMPARED_ROWS = 1_000_000  # at a time, to bound memory


def load_distinct_runs(tables: Iterable[pa.Table]) -> Jobs:
    """As `load_jobs`, without the rows that repeat another."""
    # hpc-cost-simulator gives the tasks of an LSF array one id, so only their CPU time tells them apart.
    cpu_parts: list[Array] = []
    emptied: list[int] = []

    def noting_cpu() -> Iterator[pa.Table]:
        for table in tables:
            facts = table.schema.metadata or {}
            emptied.append(int(facts.get(EMPTIED, 0)))
            if simulator_table.MARK.items() <= facts.items():
                cpu_parts.append(np.asarray(table["cpu_seconds"].fill_null(0)))
            yield table

    jobs = load_jobs(noting_cpu())
    measures = [jobs.mem_gib, np.concatenate(cpu_parts)] if cpu_parts else [jobs.mem_gib]
    state, names = jobs.labels("state")
    unfinished = np.isin([name.upper() for name in names], _UNFINISHED)[state][jobs.kind]
    suspect = _share_their_times(jobs) | _among(jobs.start, jobs.start[unfinished])
    keep = np.ones(len(jobs), bool)
    parts = int(suspect.sum()) // _COMPARED_ROWS | 1
    part_of = (jobs.start % parts).astype(np.uint16)  # copies share their start, and so their part
    for part in range(parts):
        chosen = suspect & (part_of == part)
        if chosen.any():
            keep[chosen] = _to_keep(jobs.where(chosen), unfinished[chosen], [m[chosen] for m in measures])
    return replace(
        jobs.where(keep),
        repeated_rows=len(keep) - int(keep.sum()),
        emptied_values=sum(emptied),
        from_simulator=bool(cpu_parts),
    )


def _share_their_times(jobs: Jobs) -> Array:
    def times(rows: slice) -> Array:
        return np.asarray(jobs.start[rows].astype(np.uint64) << 32 | jobs.finish[rows])

    ordered = np.empty(len(jobs), np.uint64)
    for rows in batches(len(jobs)):
        ordered[rows] = times(rows)
    ordered.sort()
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    shared = np.zeros(len(jobs), bool)
    for rows in batches(len(jobs) if len(repeated) else 0):
        shared[rows] = repeated.take(repeated.searchsorted(own := times(rows)), mode="clip") == own
    return shared


def _among(values: Array, chosen: Array) -> Array:
    return np.asarray(pc.is_in(values, pa.array(chosen)))


def _to_keep(jobs: Jobs, unfinished: Array, measures: list[Array]) -> Array:
    """The first of identical rows. An unfinished row gives way to a finished one, or else to a later one."""
    run, examples = distinct_rows([_codes(jobs.job_id), jobs.labels("cluster")[0][jobs.kind], jobs.start])
    seen_until = np.where(unfinished, jobs.finish, np.inf)
    latest = np.zeros(len(examples))
    np.maximum.at(latest, run, seen_until)
    size, _ = distinct_rows([jobs.count(name) for name in ("num_cores", "num_gpus", "num_hosts")])
    same, _ = distinct_rows([run, jobs.finish, unfinished, size[jobs.kind], *map(_codes, measures)])
    first = np.zeros(len(jobs), bool)
    first[np.unique(same, return_index=True)[1]] = True
    return np.asarray(first & (seen_until == latest[run]))


def _codes(values: Array | pa.ChunkedArray) -> Array:
    return np.asarray(pc.index_in(values, pc.unique(values)))
