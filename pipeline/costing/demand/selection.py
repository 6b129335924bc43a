"""Which jobs a config asks about, and over which period."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipeline.costing.demand.coverage import Coverage, cluster_coverages
from pipeline.costing.demand.jobs import Jobs
from pipeline.costing.demand.load import with_silences
from pipeline.costing.demand.period import MIN_REPRESENTATIVE_HOURS, Period, Span, widen
from pipeline.jobs.ledger import Ledger
from pipeline.jobs.site_facts import assume_gpus, clusters_with_gpus
from pipeline.settings.model import Site, Workload
from pipeline.settings.window import epoch_seconds, utc_text
from pipeline.support.arrays import Array, batches
from pipeline.support.errors import HpccostError

_QUIET_SHARE = 0.5
_LEAD_IN_SHARE = 0.1  # of a short log's coverage


@dataclass(frozen=True)
class Selection:
    jobs: Jobs
    site_jobs: Jobs  # in the window, whatever the filters
    period: Period
    is_peak: bool  # whether the log is much quieter outside the window
    work_share: float  # of the period's core-hours, that the filters keep
    narrowed: bool  # whether a queue or project filter dropped any job
    coverages: list[Coverage]  # of the clusters that set the period
    minor_clusters: int  # too small to set it


def with_site_facts(jobs: Jobs, ledger: Ledger | None, site: Site, default_mem_gib: float) -> Jobs:
    """Apply the config's GPUs and default memory, in place of those that the table was parsed with."""
    if ledger and default_mem_gib:
        jobs = replace(jobs, mem_gib=jobs.mem_gib * np.asarray(jobs.kinds["has_request"])[jobs.kind])
    return replace(jobs, kinds=assume_gpus(jobs.kinds, site, clusters_with_gpus(jobs.kinds)))


def select(
    table: Jobs,
    ledger: Ledger | None,
    filters: Workload,
    asked: tuple[int | None, int | None],
    excluded: Sequence[Span],
) -> Selection:
    start, end = window = _window(ledger, *asked)
    in_window = (table.start < end) & ((table.finish > start) | (table.start >= start))
    if not in_window.any():
        raise HpccostError(
            f"No job ran in the window. The table's jobs ran from {utc_text(int(table.start.min()))} to "
            f"{utc_text(int(table.finish.max()))}; change --starttime and --endtime."
        )
    wanted = np.ones(len(table.kinds), bool)
    for column, patterns in (("queue", filters.queues), ("project", filters.projects)):
        if patterns:
            wanted &= kinds_matching(table, column, patterns)
            if not (wanted[table.kind] & in_window).any():
                names = ", ".join(map(repr, sorted(table.labels(column)[1])[:20]))
                raise HpccostError(f"No job passes the {column}s filter. The table's {column}s: {names}.")
    chosen = wanted[table.kind]
    reached = (
        start if ledger and ledger.covers_starttime else math.inf,
        end if ledger and ledger.covers_endtime else -math.inf,
    )
    coverages, minor_clusters = cluster_coverages(table, reached)
    period, whole = (
        _choose_period(coverages, span, excluded, int(table.start.min()))
        for span in (window, (-math.inf, math.inf))
    )
    if ledger and ledger.log_hours:  # what stage one cut off is known only for all queues together
        is_peak = _quiet_outside(
            table, period, Period(-math.inf, math.inf), ledger.log_hours, ledger.outside_core_hours
        )
    else:
        is_peak = whole.representative and _quiet_outside(table.where(chosen), period, whole, whole.hours)
    jobs = table.where(chosen & in_window)
    return Selection(
        jobs,
        jobs if wanted.all() else table.where(in_window),
        # Silences are judged on the whole log: a quiet week in one queue is no outage.
        with_silences(period.around(period.start, period.end), table) if period.representative else period,
        is_peak=is_peak,
        work_share=1 if wanted.all() else _work_share(table, chosen, period),
        narrowed=bool((in_window & ~chosen).any()),
        coverages=coverages,
        minor_clusters=minor_clusters,
    )


def _work_share(table: Jobs, chosen: Array, period: Period) -> float:
    hours = np.concatenate([table.core_hours(period, rows) for rows in batches(len(table))])
    return float(hours[chosen].sum() / hours.sum()) if hours.any() else 1


def _quiet_outside(
    jobs: Jobs, period: Period, whole: Period, whole_hours: float, cut_core_hours: float = 0
) -> bool:
    """Whether the window is a peak: the rest of the log is at least a week long, and under half as busy."""
    other_hours = whole_hours - period.hours
    if not period.representative or other_hours < MIN_REPRESENTATIVE_HOURS:
        return False
    inside, total = (
        sum(jobs.core_hours(span, rows).sum() for rows in batches(len(jobs))) for span in (period, whole)
    )
    return bool((cut_core_hours + total - inside) / other_hours < _QUIET_SHARE * inside / period.hours)


def kinds_matching(jobs: Jobs, column: str, patterns: Sequence[str], *, whole: bool = False) -> Array:
    """Ordered regular expressions: the first to match decides, and a leading `-` excludes."""
    match = re.fullmatch if whole else re.match
    only_exclusions = bool(patterns) and all(pattern.startswith("-") for pattern in patterns)

    def passes(name: str) -> bool:
        verdicts = (not text.startswith("-") for text in patterns if match(text.removeprefix("-"), name))
        return next(verdicts, only_exclusions)

    codes, names = jobs.labels(column)
    return np.asarray(np.array([passes(name) for name in names])[codes])


def _window(ledger: Ledger | None, start: int | None, end: int | None) -> Span:
    """Where this stage's window and stage one's overlap."""
    low, high = -math.inf if start is None else start, math.inf if end is None else end
    if ledger and ledger.starttime:
        low = max(low, epoch_seconds(ledger.starttime, "UTC", "The ledger's starttime"))
    if ledger and ledger.endtime:
        high = min(high, epoch_seconds(ledger.endtime, "UTC", "The ledger's endtime"))
    if low >= high:
        raise HpccostError(
            "The window lies outside the one that the table was parsed with. Parse the logs again."
        )
    return low, high


def _choose_period(
    coverages: list[Coverage], window: Span, excluded: Sequence[Span], first_start: int
) -> Period:
    """The span that all clusters cover, within a window whose ends may be infinite."""
    start = max(window[0], *(each.start for each in coverages))
    end = min(window[1], *(each.end for each in coverages))
    gaps = [(low, high) for each in coverages for low, high in each.quiet if start < high and low < end]
    holes = (*(widen(*span) for span in excluded), *gaps)
    covered = Period(start, end, holes, representative=True)
    if covered.hours >= MIN_REPRESENTATIVE_HOURS:
        return covered
    # A short log is priced whole. Only stray jobs, and earlier days that just its long jobs reach, are left out.
    low, high = window
    if start < end and all(each.dense for each in coverages):
        if start - first_start > _LEAD_IN_SHARE * (end - start):
            low = max(low, min(each.start for each in coverages))
        if any(span[0] == each.end for each in coverages for span in each.quiet):
            high = min(high, max(each.end for each in coverages))
    return Period(low, high, holes)
