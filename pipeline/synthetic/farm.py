"""A synthetic chip-design farm, with a tape-out peak. Its jobs wait for licence tokens and for nothing else."""

import heapq
import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pipeline.support.arrays import Array
from pipeline.synthetic.kinds import Kind
from pipeline.synthetic.workload import draw_runs, job_table, with_columns

PEAK_DAYS = (245, 287)  # six weeks of the 365
PEAK_LOAD = 3  # times the usual
_SPARE_TOKENS = 1.25  # the tokens of a feature, as a multiple of its mean demand in the peak
_DAY = 86_400
_BATCH_JOBS = 50_000

_WORK = (
    ({"vcs": 1}, Kind(
        queue="regress", share=0.86, cores_per_host=(1, 2), mib_per_core=(4096, 8192, 2048),
        median_minutes=20, spread=1.0, max_minutes=720, array_sizes=(20, 10, 50), office_hours=0.6,
    )),
    ({"vcs": 1, "verdi": 1}, Kind(
        queue="debug", share=0.04, cores_per_host=(1, 2), mib_per_core=(8192, 16384),
        median_minutes=60, spread=0.8, max_minutes=480,
    )),
    ({"innovus": 1}, Kind(
        queue="pnr", share=0.03, cores_per_host=(16, 8, 32), mib_per_core=(8192, 16384),
        median_minutes=480, spread=0.8, max_minutes=4320,
    )),
    ({"primetime": 1}, Kind(
        queue="signoff", share=0.05, cores_per_host=(8, 4, 16), mib_per_core=(16384, 8192),
        median_minutes=120, spread=0.8, max_minutes=1440,
    )),
    ({"calibre": 4}, Kind(
        queue="signoff", share=0.02, cores_per_host=(32, 16), mib_per_core=(8192, 4096),
        median_minutes=180, spread=0.8, max_minutes=1440,
    )),
)  # fmt: skip


def generate_farm(jobs: int, *, seed: int = 0) -> Iterator[pa.Table]:
    """Batches of the job table: exactly `jobs` runs, submitted over a year, in the order in which they finish."""
    rng = np.random.default_rng(seed)
    first, last = PEAK_DAYS
    load = {(0, 365): 365, PEAK_DAYS: (PEAK_LOAD - 1) * (last - first)}  # the peak comes on top of the year
    draws = [(work, days) for work in range(len(_WORK)) for days in load]
    weights = np.array([_WORK[work][1].share * load[days] for work, days in draws])
    runs = pa.concat_tables(
        draw_runs(rng, _WORK[work][1], work, count, begin * _DAY, end * _DAY).append_column(
            "work", [np.full(count, work)]
        )
        for (work, (begin, end)), count in zip(
            draws, rng.multinomial(jobs, weights / weights.sum()), strict=True
        )
        if count
    ).sort_by("submit")
    work, submit = runs["work"].to_numpy(), runs["submit"].to_numpy()
    seconds = runs["finish"].to_numpy() - runs["start"].to_numpy()
    start = _token_starts(work, submit, seconds)
    texts = pa.array(",".join(f"{name}={count}" for name, count in tokens.items()) for tokens, _ in _WORK)
    runs = with_columns(
        runs, eligible=submit, start=start, finish=start + seconds, task=pa.nulls(jobs, pa.int64())
    )
    runs = runs.append_column("number", [np.arange(jobs) + 1]).append_column("licenses", texts.take(work))
    runs = runs.sort_by("finish").combine_chunks()
    return (job_table(runs.slice(offset, _BATCH_JOBS)) for offset in range(0, jobs, _BATCH_JOBS))


def _token_starts(work: Array, submit: Array, seconds: Array) -> Array:
    """First come, first served. A pool is a heap of the times at which its tokens come free."""
    first, last = (day * _DAY for day in PEAK_DAYS)
    in_peak = (submit >= first) & (submit < last)
    running = np.bincount(work, seconds * in_peak, len(_WORK)) / (last - first)
    pools: dict[str, list[int]] = {}
    for (tokens, _), mean_jobs in zip(_WORK, running, strict=True):
        for name, count in tokens.items():
            pools.setdefault(name, []).extend([0] * count * max(1, math.ceil(_SPARE_TOKENS * mean_jobs)))
    needs = [[pools[name] for name, count in tokens.items() for _ in range(count)] for tokens, _ in _WORK]
    starts = []
    for kind, submitted, length in zip(work.tolist(), submit.tolist(), seconds.tolist(), strict=True):
        starts.append(start := max(submitted, *map(heapq.heappop, needs[kind])))
        for pool in needs[kind]:
            heapq.heappush(pool, start + length)
    return np.array(starts)
