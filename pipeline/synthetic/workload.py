"""Draw the synthetic workload, one stretch of time after another."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.jobs.columns import SCHEMA
from pipeline.support.arrays import Array
from pipeline.synthetic.kinds import KINDS, Kind
from pipeline.synthetic.text import fill

START_EPOCH_SECONDS = 1_736_121_600  # Monday 2025-01-06, midnight UTC
CLUSTER = "synthetic"

_DAY = 86_400
_BATCH_JOBS = 50_000
_FIRST_JOB_NUMBER = 100_000
_LIMIT_MINUTES = np.array([10, 15, 30, 60, 120, 240, 480, 720, 1440, 2880, 4320, 10080])
_MAX_WAIT_SECONDS = 2 * _DAY
# From submit to finish: a hold, then two attempts that each wait and run.
_MAX_STAY_SECONDS = _DAY + 2 * (_MAX_WAIT_SECONDS + 60 * int(_LIMIT_MINUTES[-1]))
_USERS = np.arange(120)
_PROJECTS = 36
_USER_NAMES = pa.array(f"user{user + 1:03d}" for user in _USERS)
_PROJECT_NAMES = pa.array(f"project{user % _PROJECTS + 1:02d}" for user in _USERS)
_STATES = ("COMPLETED", "FAILED", "CANCELLED", "OUT_OF_MEMORY", "TIMEOUT", "REQUEUED")
_COMPLETED, _FAILED, _CANCELLED, _OUT_OF_MEMORY, _TIMEOUT, _REQUEUED = range(len(_STATES))
_EXIT_STATUS = np.array([0, 1, 143, 137, 143, 143])  # by state; above 128 is a signal


def generate(jobs: int, *, days: float = 365, seed: int = 0) -> Iterator[pa.Table]:
    """Batches of the job table: exactly `jobs` runs, in the order in which they finish within `days`.

    The cluster grows with the job rate: 10,000 jobs a month keep about 2,000 cores busy.
    """
    period = round(days * _DAY)
    count = -(-jobs // _BATCH_JOBS)
    ends = [period * (index + 1) // count for index in range(count)]

    def submitted(index: int) -> pa.Table:
        first, last = jobs * index // count, jobs * (index + 1) // count
        rng = np.random.default_rng([seed, index])
        return _stretch(rng, last - first, period * index // count, ends[index], _FIRST_JOB_NUMBER + first)

    # A real log opens on a busy cluster and omits what is still running when it closes. So runs that
    # would finish after the period are moved to its opening.
    in_flight = [
        _moved_back(submitted(index).filter(pc.field("finish") >= period), period)
        for index in range(count)
        if ends[index] + _MAX_STAY_SECONDS >= period
    ]
    for index, end in enumerate(ends):
        fresh = submitted(index).filter(pc.field("finish") < period)
        runs = pa.concat_tables([*in_flight, with_columns(fresh, number=pc.add(fresh["number"], jobs))])
        in_flight = [runs.filter(pc.field("finish") >= end)]
        finished = runs.filter(pc.field("finish") < end)
        if len(finished):
            yield job_table(finished.sort_by("finish").combine_chunks())


def with_columns(runs: pa.Table, **changed: Any) -> pa.Table:
    return pa.table({name: changed.get(name, runs[name]) for name in runs.column_names})


def _moved_back(runs: pa.Table, period: int) -> pa.Table:
    shift = runs["finish"].to_numpy() // period * period
    times = ("submit", "eligible", "start", "finish")
    return with_columns(runs, **{name: runs[name].to_numpy() - shift for name in times})


def _stretch(rng: np.random.Generator, count: int, begin: int, end: int, first_number: int) -> pa.Table:
    """`count` runs submitted between two moments, numbered in the order of submission."""
    counts = rng.multinomial(count, [kind.share for kind in KINDS])
    runs = pa.concat_tables(
        draw_runs(rng, KINDS[team], team, runs, begin, end) for team, runs in enumerate(counts) if runs
    )
    runs = runs.sort_by("submit")  # stable, so the runs of one submission stay together
    return runs.append_column("number", [first_number + np.cumsum(runs["opens"].to_numpy()) - 1])


def _pick(rng: np.random.Generator, choices: Sequence[Any] | Array, count: int) -> Array:
    """Choices by Zipf's law: the nth is drawn 1/n as often as the first."""
    weights = 1 / np.arange(1, len(choices) + 1)
    return np.asarray(rng.choice(np.asarray(choices), count, p=weights / weights.sum()))


@functools.lru_cache(maxsize=8)
def _arrivals(begin: int, end: int, office_hours: float) -> tuple[Array, Array]:
    """Half hours, and the work that has come by each: most on weekday afternoons, and swelling over the seasons."""
    edges = np.linspace(begin, end, (end - begin) // 1800 + 2)
    day = edges[1:] / _DAY
    office = (0.25 + np.cos(np.pi * (day - 14 / 24)) ** 6) * np.where(day % 7 < 5, 2.2, 0.9)
    season = 1 + 0.12 * np.sin(day / 7.3) + 0.08 * np.sin(day / 23)
    return edges, np.cumsum(np.r_[0, season * (office_hours * office + 1 - office_hours)])


def _submit_times(rng: np.random.Generator, count: int, begin: int, end: int, office_hours: float) -> Array:
    """Seconds into the period."""
    edges, arrived = _arrivals(begin, end, office_hours)
    # One submission per equal share of arrivals: a cluster's queue evens out its load.
    shares = (np.arange(count) + rng.random(count)) / count
    return np.asarray(np.interp(shares * arrived[-1], arrived, edges), np.int64)


def draw_runs(rng: np.random.Generator, kind: Kind, team: int, count: int, begin: int, end: int) -> pa.Table:
    """A submission is one run, an array of runs, or a run that is requeued and then runs again."""
    is_array = kind.array_sizes != (1,)
    sizes = _pick(rng, kind.array_sizes, count) if is_array else 1 + (rng.random(count) < 0.01)
    owner = np.repeat(np.arange(count), sizes)[:count]
    position = np.arange(count) - np.searchsorted(owner, owner)
    submissions = int(owner[-1]) + 1
    retry = (position > 0) & (not is_array)

    def pick(choices: Sequence[Any] | Array) -> Array:
        return np.asarray(_pick(rng, choices, submissions)[owner])

    def scatter(spread: float) -> Array:
        return rng.lognormal(0, spread, submissions)[owner]

    typical_minutes = kind.median_minutes * scatter(kind.spread)
    asked_minutes = np.minimum(typical_minutes * 2.2 * scatter(0.45), kind.max_minutes)
    limit = 60 * _LIMIT_MINUTES[np.searchsorted(_LIMIT_MINUTES, asked_minutes)]
    needed = 60 * np.minimum(typical_minutes, 0.8 * kind.max_minutes) * rng.lognormal(0, 0.2, count)
    state = rng.choice([_COMPLETED, _FAILED, _CANCELLED, _OUT_OF_MEMORY], count, p=[0.91, 0.06, 0.02, 0.01])
    state[np.flatnonzero(retry) - 1] = _REQUEUED
    seconds = np.where(state == _COMPLETED, needed, needed * rng.random(count) ** 2)
    state[(seconds >= limit) & (state != _REQUEUED)] = _TIMEOUT
    seconds = np.clip(seconds, 1, limit).astype(np.int64)

    submit = _submit_times(rng, submissions, begin, end, kind.office_hours)[owner]
    hold_seconds = rng.integers(1, _DAY // 4, submissions)
    held = np.where(rng.random(submissions) < 0.05, hold_seconds, 0)[owner]
    wait = 60 * kind.median_wait_minutes * scatter(1.3) * (1 + position / 20)
    wait = np.minimum(wait, _MAX_WAIT_SECONDS).astype(np.int64)
    eligible = np.where(retry, np.roll(submit + held + wait + seconds, 1), submit + held)

    hosts = pick(kind.hosts)
    cores = hosts * pick(kind.cores_per_host)
    requested_mib = cores * pick(kind.mib_per_core)
    used_share = np.minimum(0.33 * scatter(0.7) * rng.lognormal(0, 0.1, count), 0.93)
    used_share[state == _OUT_OF_MEMORY] = 1
    used_mib = np.ceil(np.where(requested_mib > 0, requested_mib, 2048 * cores) * used_share / cores) * cores
    user = pick(np.roll(_USERS, -17 * team)[:60])  # each team has its own busiest users
    return pa.table(
        {
            "opens": position == 0,
            "task": pa.array(position + 1, mask=np.full(count, not is_array)),
            "submit": submit,
            "eligible": eligible,
            "start": eligible + wait,
            "finish": eligible + wait + seconds,
            "num_cores": cores,
            "num_gpus": hosts * pick(kind.gpus_per_host),
            "num_hosts": hosts,
            "requested_mem_gb": pa.array(requested_mib / 1024, mask=requested_mib == 0),
            "used_mem_gb": used_mib / 1024,
            "cpu_seconds": np.ceil(cores * seconds * rng.beta(7, 1.5, count)),
            "queue": pa.repeat(kind.queue, count),
            "project": _PROJECT_NAMES.take(user),
            "user": _USER_NAMES.take(user),
            "state": pa.array(_STATES).take(state),
            "exit_status": _EXIT_STATUS[state],
            "gpu_model": pa.array(kind.gpu_models, pa.string()).take(pick(range(len(kind.gpu_models)))),
            "time_limit_seconds": limit,
        }
    )


def job_table(runs: pa.Table) -> pa.Table:
    columns = {
        **{name: runs[name] for name in runs.column_names},
        **{
            f"{name}_time": pc.add(runs[name], START_EPOCH_SECONDS)
            for name in ("submit", "eligible", "start", "finish")
        },
        "job_id": pc.coalesce(fill("{number}_{task}", runs), fill("{number}", runs)),
        "max_mem_gb": pc.coalesce(runs["requested_mem_gb"], runs["used_mem_gb"]),
        "run_seconds": pc.subtract(runs["finish"], runs["start"]),
        "cluster": pa.repeat(CLUSTER, len(runs)),
    }
    return pa.table({name: columns.get(name, pa.nulls(len(runs))) for name in SCHEMA.names}).cast(SCHEMA)
