"""The ordinary workload and awkward variations on it. Each takes a job count and gives batches."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.jobs.columns import SCHEMA
from pipeline.synthetic import generate, generate_farm

JobGenerator = Callable[..., Iterator[pa.Table]]


def _numbered(jobs: int, batch_jobs: int = 10_000, **options: Any) -> Iterator[tuple[pa.Table, Any]]:
    """Batches small enough for the longest records, each with its rows' positions in the whole."""
    done = 0
    for batch in generate(jobs, **options):
        for offset in range(0, len(batch), batch_jobs):
            part = batch.slice(offset, batch_jobs)
            yield part, np.arange(done, done := done + len(part))


def _with(batch: pa.Table, **changed: Any) -> pa.Table:
    return pa.table({name: changed.get(name, batch[name]) for name in SCHEMA.names}).cast(SCHEMA)


def ordinary(jobs: int, **options: Any) -> Iterator[pa.Table]:
    return (batch for batch, _ in _numbered(jobs, **options))


def ten_years(jobs: int) -> Iterator[pa.Table]:
    return generate(jobs, days=3650)


def crowded(jobs: int) -> Iterator[pa.Table]:
    """A million jobs in five days keep over 10,000 shared instances running."""
    return generate(jobs, days=5)


def campaigns(jobs: int) -> Iterator[pa.Table]:
    """A year in which each quarter's jobs are all submitted on its first day."""
    for batch in generate(jobs, days=365):
        submitted = pc.floor_temporal(batch["submit_time"], unit="quarter")
        yield _with(batch, submit_time=submitted, eligible_time=submitted)


def farm(jobs: int) -> Iterator[pa.Table]:
    return generate_farm(jobs)


def farm_without_licenses(jobs: int) -> Iterator[pa.Table]:
    return (_with(batch, licenses=pa.nulls(len(batch))) for batch in farm(jobs))


def plain_ids(jobs: int, **options: Any) -> Iterator[pa.Table]:
    """For forms that know no arrays, or show only a job's last attempt."""
    return (_with(batch, job_id=position + 1) for batch, position in _numbered(jobs, **options))


def distinct_shapes(jobs: int) -> Iterator[pa.Table]:
    """No two jobs have the same cores and memory."""
    for batch, position in _numbered(jobs):
        size, cores = np.divmod(position * 15_485_863 % jobs, 64)  # a prime, so a shuffle
        mem_gb = (1024 + size * max(1, 16_000_000 // jobs)) / 1024
        yield _with(
            batch,
            num_cores=cores + 1,
            num_hosts=np.ones_like(cores),
            max_mem_gb=mem_gb,
            requested_mem_gb=mem_gb,
            used_mem_gb=mem_gb / 2,
        )


def wide_jobs(jobs: int, hosts: int = 4096) -> Iterator[pa.Table]:
    """Every job runs on that many hosts."""
    totals = ("num_cores", "num_gpus", "max_mem_gb", "requested_mem_gb", "used_mem_gb", "cpu_seconds")
    for batch, position in _numbered(jobs, batch_jobs=200):
        wide = {name: pc.multiply(pc.divide(batch[name], batch["num_hosts"]), hosts) for name in totals}
        for name in ("max_mem_gb", "requested_mem_gb", "used_mem_gb"):  # within the job table's limit
            wide[name] = pc.min_element_wise(wide[name], 256.0 * hosts, skip_nulls=False)
        wide["cpu_seconds"] = pc.round(wide["cpu_seconds"])
        yield _with(batch, num_hosts=np.full_like(position, hosts), **wide)


def on_2000_hosts(jobs: int) -> Iterator[pa.Table]:
    return wide_jobs(jobs, 2000)


def on_one_host(jobs: int) -> Iterator[pa.Table]:
    return wide_jobs(jobs, 1)
