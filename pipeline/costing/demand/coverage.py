"""Which stretch of time a cluster's log holds work for.

A day is quiet when the jobs that finish in it hold at most 2% of a usual day's core-hours, and either as
little runs or at most a fifth as many jobs finish.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.costing.demand.jobs import Jobs
from pipeline.costing.demand.period import DAY_HOURS, HOUR, SILENT_SHARE, Span, widen
from pipeline.support.arrays import Array, batches

MINOR_CLUSTER_SHARE = 0.01  # of core-hours
MIN_GAP_HOURS = 7 * DAY_HOURS
_MIN_JOBS = 20  # fewer have no usual day to measure a quiet one against
_STRAY_SHARE = 0.02  # of core-hours: the most that leaving out quiet stretches may cost
_MIN_DAILY_FINISHES = 10  # below this, a day on which nothing finishes is no sign of anything
_FEW_FINISHES_SHARE = 0.2


@dataclass(frozen=True)
class Coverage:
    """One cluster's log, in seconds since the epoch."""

    start: float  # the first finish that is no stray
    end: float
    quiet: tuple[Span, ...] = ()  # edges before `start` and after `end`, and long gaps between them
    dense: bool = False  # enough jobs finish for `start` to be where the log begins


def cluster_coverages(jobs: Jobs, at_least: Span) -> tuple[list[Coverage], int]:
    """Each cluster's coverage, and how many clusters were too small to count.

    A few jobs on a test cluster would otherwise cut a year's log down to their own days. `at_least` is a
    span that every log is known to reach across, or (inf, -inf).
    """
    codes, names = jobs.labels("cluster")
    work, cores = np.zeros(len(names)), jobs.count("num_cores").astype(float)
    for rows in batches(len(jobs)):
        np.add.at(work, codes.take(jobs.kind[rows]), cores.take(jobs.kind[rows]) * jobs.run_seconds[rows])
    major = np.flatnonzero(work >= min(MINOR_CLUSTER_SHARE * work.sum(), work.max()))
    members = (jobs if len(names) == 1 else jobs.where((codes == code)[jobs.kind]) for code in major)
    return [_coverage(each, at_least) for each in members], len(names) - len(major)


def _coverage(jobs: Jobs, at_least: Span) -> Coverage:
    first, last = min(int(jobs.finish.min()), at_least[0]), max(int(jobs.finish.max()), at_least[1])
    start, end = widen(first, last)
    if len(jobs) < _MIN_JOBS or end - start < DAY_HOURS * HOUR:
        return Coverage(start, end)
    busy, finished, finishes = _by_hour(jobs, start, round((end - start) / HOUR))
    quiet = [
        (start + low * HOUR, start + high * HOUR) for low, high in _quiet_hours(busy, finished, finishes)
    ]
    return Coverage(
        next((high for low, high in quiet if low == start), start),
        next((low for low, high in quiet if high == end), end),
        tuple(quiet),
        dense=True,
    )


def _by_hour(jobs: Jobs, start: float, hours: int) -> Array:
    """Core-hours that ran in each hour, core-hours of the jobs that finished in it, and their count."""
    steps, finished, finishes = np.zeros((3, hours + 2))
    for rows in batches(len(jobs)):
        cores = jobs.count("num_cores").take(jobs.kind[rows]).astype(float)
        for moment, change in zip(jobs.interval(rows), (cores, -cores), strict=True):
            late, whole = np.modf(((moment - start) / HOUR).clip(0, hours))
            np.add.at(steps, whole.astype(int), change * (1 - late))
            np.add.at(steps[1:], whole.astype(int), change * late)
        hour = (np.ceil((jobs.finish[rows] - start) / HOUR) - 1).clip(0, hours - 1).astype(int)
        np.add.at(finished, hour, cores * jobs.run_seconds[rows] / HOUR)
        np.add.at(finishes, hour, 1.0)
    return np.array([steps.cumsum().clip(0), finished, finishes])[:, :hours]


def _quiet_hours(busy: Array, finished: Array, finishes: Array) -> list[tuple[int, int]]:
    """The edges of a day or more, and the gaps of a week or more, that hold next to none of the work."""
    day_busy, day_finished, day_finishes = (
        np.convolve(level, np.ones(DAY_HOURS), "valid") for level in (busy, finished, finishes)
    )
    if not day_busy.any() or not day_finished.any():
        return []
    # Weighted by work, so that no number of near-empty days can become the usual one.
    usual_busy = np.quantile(day_busy, 0.5, weights=day_busy, method="inverted_cdf")
    usual_finishes = np.quantile(day_finishes, 0.5, weights=day_finished, method="inverted_cdf")
    quiet_day = day_busy <= SILENT_SHARE * usual_busy
    if usual_finishes >= _MIN_DAILY_FINISHES:  # long jobs run on through days whose records are missing
        quiet_day |= day_finishes <= _FEW_FINISHES_SHARE * usual_finishes
    quiet_day &= day_finished <= SILENT_SHARE * usual_busy
    quiet = np.convolve(quiet_day, np.ones(DAY_HOURS)) > 0
    hours, allowance = len(quiet), _STRAY_SHARE * finished.sum()

    def long_or_edge() -> list[tuple[int, int]]:
        return [(a, b) for a, b in _runs(quiet) if b - a >= MIN_GAP_HOURS or a == 0 or b == hours]

    # A few heavy strays beyond a gap make their own hours busy, and are still strays.
    gaps = np.zeros(hours, bool)
    for low, high in _runs(quiet):
        gaps[low:high] = high - low >= MIN_GAP_HOURS
    islands = [(a, b) for a, b in _runs(~gaps) if finished[a:b].sum() <= allowance]
    if sum(finished[a:b].sum() for a, b in islands) <= allowance:
        for low, high in islands:
            quiet[low:high] = True
    stretches = [(a, b) for a, b in long_or_edge() if finished[a:b].sum() <= allowance]
    between = [(a, b) for a, b in stretches if a > 0 and b < hours]
    # Where work comes in bursts, such as once a month, the gaps belong in the yearly figure.
    worked_hours = hours - sum(b - a for a, b in stretches)
    if len(between) >= 3 and sum(b - a for a, b in between) > worked_hours:
        return [stretch for stretch in stretches if stretch not in between]
    return stretches


def _runs(flags: Array) -> list[tuple[int, int]]:
    """Where each run of true values starts and ends."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))
