"""What could make a report's figures mislead. No sentence names a user, queue, project or cluster."""

from collections.abc import Iterable, Iterator

import numpy as np

from pipeline.analyses.report.cluster import can_replay_aside
from pipeline.analyses.report.sensitivity import Outcome
from pipeline.analyses.results import Cluster, JobCounts
from pipeline.costing.buying.commitments import NO_COMMITMENTS
from pipeline.costing.demand.coverage import MINOR_CLUSTER_SHARE
from pipeline.costing.demand.period import HOUR, HOURS_PER_YEAR, MIN_SETTLED_HOURS, Period
from pipeline.costing.finance.bill import owned_cores
from pipeline.costing.placement.offers import any_of
from pipeline.costing.scenario import Study, core_hours
from pipeline.jobs import parse_settings
from pipeline.jobs.ledger import Ledger
from pipeline.support.arrays import batches, ratio

_PCS_NODES = {"small": 32, "medium": 512, "large": 2048}


def cautions(study: Study, counts: JobCounts, ledger: Ledger | None) -> Iterator[str]:
    if counts.unpriced:
        gpus = (
            f", {counts.unpriced_gpu_hour_share:.1%} of GPU-hours" if counts.unpriced_gpu_hour_share else ""
        )
        yield (
            f"Unpriced, and in no total: {counts.unpriced:,} of {counts.total:,} jobs "
            f"({counts.unpriced_core_hour_share:.1%} of core-hours{gpus})."
        )
    yield from about_the_log(study, ledger)
    if (
        study.period.provisional
        and study.period.representative
        and (study.headline.commitments or NO_COMMITMENTS).total
    ):
        yield (
            f"Commitments are provisional: they rest on {study.period.hours / 24:.3g} days. "
            f"Check them on {MIN_SETTLED_HOURS // 24} days or more before you buy."
        )
    yield from about_the_config(study)


def about_what_ifs(
    study: Study,
    cluster: Cluster | None,
    cases: Iterable[Outcome],
    yearly_without_hpc: float | None,
) -> Iterator[str]:
    """What the replay and the range found."""
    bought, placement = (study.headline.commitments or NO_COMMITMENTS).instance, study.config.placement
    if on_hpc := sum(held for name, held in bought.items() if name.startswith("hpc")):
        outcome = (
            f"the bill rises to {_dollars(yearly_without_hpc)}" if yearly_without_hpc else "it is still owed"
        )
        yield (
            f"{_dollars(on_hpc * HOURS_PER_YEAR)} a year is committed to hpc families. A plan reserves no capacity: "
            f"if AWS has none once you have bought, {outcome}. Ask AWS first."
        )
    if missing := [f"{factor.lower()} ({change})" for factor, change, cost in cases if cost is None]:
        yield f"The range leaves out these cases, in which the work would not fit: {'; '.join(missing)}."
    if cluster is None:
        if placement.mode == "per_job" and not can_replay_aside(study):
            yield "These jobs span too many instances for a quick look at sharing. Set placement.mode: shared."
    elif (queued_hours := cluster.replayed_wait_hours - placement.boot_seconds / HOUR) >= 0.05:
        extra = "" if placement.arrival == "eligible" else " longer than it did on your cluster"
        yield f"This cost depends on queueing: the average job waits {queued_hours:,.1f} hours{extra}."


def _dollars(amount: float) -> str:
    return f"${float(f'{amount:.3g}'):,.0f}"


def about_the_log(study: Study, ledger: Ledger | None) -> Iterator[str]:
    yield from _about_the_period(study)
    if ledger and ledger.invalid:
        yield f"Invalid, and in no total: {ledger.invalid:,} of the logs' records."
    if ledger and (files := len(ledger.unread_files)):
        yield f"Not read in full, and in no total: jobs in {files:,} of the files."
    jobs = study.selection.everything
    yield from parse_settings.not_applied(study.config, ledger, from_simulator=jobs.from_simulator)
    if jobs.repeated_rows:
        yield f"Counted once: {jobs.repeated_rows:,} of the table's rows repeat a run that another row has."
    if ledger and ledger.jobs not in (len(jobs), len(jobs) + jobs.repeated_rows):
        yield (
            f"The ledger counts {ledger.jobs:,} jobs but the table holds {len(jobs):,}, "
            "so the table was changed after it was parsed."
        )


def _about_the_period(study: Study) -> Iterator[str]:
    selection, asked = study.selection, study.config.workload
    firsts, lasts = [each.start for each in selection.coverages], [each.end for each in selection.coverages]
    if quiet := tuple(span for each in selection.coverages for span in each.quiet):
        days = (Period(-np.inf, np.inf).hours - Period(-np.inf, np.inf, quiet).hours) / 24
        yield (
            f"The period leaves out {days:,.0f} days that hold almost none of the work: the log's quiet edges, "
            "and any gap of a week or more."
        )
    if not study.period.representative:
        shared = f" that its {len(firsts)} clusters share" if len(firsts) > 1 else ""
        cut = (
            " within the window" if np.isfinite([selection.period.start, selection.period.end]).any() else ""
        )
        cut += " outside the excluded ranges" if asked.exclude else ""
        yield (
            f"From its first finish to its last, the log covers under seven days{shared}{cut}: too little for a "
            "yearly figure or to size commitments."
        )
    elif (share := ratio(min(lasts) - max(firsts), max(lasts) - min(firsts))) < 0.8:
        yield f"The clusters' logs overlap for {share:.0%} of their time, and the period is only that overlap."
    if selection.minor_clusters:
        yield (
            f"Clusters with under {MINOR_CLUSTER_SHARE:.0%} of the work ({selection.minor_clusters} here) are priced "
            "but do not set the period. If one's log is much shorter than the rest, its cost is understated."
        )
    if (unfinished := _unfinished_share(study)) >= 0.02:
        yield (
            "The log holds only finished jobs, so any still running at its end are missing. If as much was "
            f"running then as at its start, that is {unfinished:.0%} of the core-hours; the bill is affected less. "
            "A longer log, or an --endtime one time limit before its end, avoids that."
        )


def _unfinished_share(study: Study) -> float:
    """If the cluster is steady, the period's end lacks the work that the log has as far before its start."""
    matching, period, jobs = study.matching, study.period, study.selection.everything
    if not period.representative or "RUNNING" in jobs.labels("state")[1]:
        return 0
    logged_after_seconds = max(float(jobs.finish.max()) - period.end, 0)
    before, inside = (
        sum(core_hours(matching, span, rows).sum() for rows in batches(len(matching.jobs)))
        for span in (Period(0, period.start - logged_after_seconds), period)
    )
    return float(ratio(before, before + inside))


def about_the_config(study: Study) -> Iterator[str]:
    """Settings that do not do what their author meant."""
    if study.config.savings_plans.commitments != "none":
        yield from _about_commitments(study)
    yield from _about_settings(study)
    if study.config.placement.mode == "shared" and study.config.placement.arrival == "eligible":
        yield from _about_arrivals(study)


def _about_arrivals(study: Study) -> Iterator[str]:
    jobs, period = study.matching.jobs, study.period
    logged = moved = 0.0
    for rows in batches(len(jobs) if period.representative else 0):
        (start, end), wait = jobs.interval(rows), jobs.wait_seconds[rows]
        logged += core_hours(study.matching, period, rows).sum()
        moved += (
            jobs.count("num_cores")[jobs.kind[rows]] @ period.seconds_between(start - wait, end - wait) / HOUR
        )
    if moved < 0.98 * logged:
        yield (
            f"Arriving when eligible moves {1 - moved / logged:.0%} of the work to before the period, and the log "
            "lacks the jobs that would take its place. That is no saving: end the period earlier with --endtime."
        )


def _about_commitments(study: Study) -> Iterator[str]:
    plans = study.headline.usage.plans
    no_rates = np.isnan(plans.instance_ratio) & np.isnan(plans.compute_ratio)
    dollars = plans.on_demand.sum(axis=1)
    if dollars[no_rates].sum() > 0.05 * dollars.sum():
        yield "Some types in use have no Savings Plan rate for this term in the prices, so they stay on demand."
    bought = (study.headline.commitments or NO_COMMITMENTS).instance
    if unused := sorted(name for name, held in bought.items() if held and name not in plans.families):
        yield f"No job runs on demand on {', '.join(unused)}, so the commitment to it is paid for nothing."


def _about_settings(study: Study) -> Iterator[str]:
    config, placement = study.config, study.config.placement
    names = study.catalog.table["instance_type"].to_pylist()
    for key, patterns in (
        ("instances.speed", config.instances.speed),
        ("instances.deny", [pattern for pattern in config.instances.deny if pattern != "*.metal*"]),
    ):
        if idle := [pattern for pattern in patterns if not any(map(any_of((pattern,)).match, names))]:
            yield f"{key}: {', '.join(idle)} matches no type in {config.region}, so it changes nothing."
    if config.spot.queues and not study.matching.in_spot_queue.any():
        yield "spot.queues matches the whole name of no queue, so it changes nothing."
    if owned_cores(config) and config.on_prem is None:
        yield "The bill is only for the work that bursts. Add on_prem to count the cost of the owned nodes."
    if placement.mode == "per_job" and (
        placement.owned or placement.pools != "auto" or placement.arrival != "start"
    ):
        yield "Pools, owned nodes and arrival times count only with placement.mode: shared."
    busiest = (study.headline.usage.instance_hours.sum(axis=0) / study.period.hour_shares).max()
    if (size := config.cloud.pcs.controller) and busiest > _PCS_NODES[size]:
        yield f"A {size} PCS controller runs at most {_PCS_NODES[size]:,} instances; this work needs {busiest:,.0f}."
