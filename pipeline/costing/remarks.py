"""What a reader must be told beside the figures: what was assumed, and what could mislead."""

from collections.abc import Iterator

import numpy as np

from pipeline.costing.arrays import batches, ratio
from pipeline.costing.cluster import can_replay_aside
from pipeline.costing.period import MIN_SETTLED_HOURS, Period
from pipeline.costing.result import JobCounts
from pipeline.costing.study import Study, core_hours
from pipeline.jobs.ledger import Assumption, Ledger
from pipeline.jobs.site_facts import gpu_assumption
from pipeline.settings.model import Commitments


def assumptions(study: Study, ledger: Ledger | None) -> Iterator[Assumption]:
    matching, config = study.matching, study.config
    jobs, shapes = matching.jobs, matching.needs.shapes
    per_kind = np.bincount(jobs.kind, minlength=len(jobs.kinds))
    default_gib = config.workload.default_max_mem_gb
    # The ledger's entry is out of date where stage two decides afresh.
    afresh = {"site.gpus", "workload.default_max_mem_gb"} if default_gib else {"site.gpus"}
    parsed = [entry for entry in (ledger.assumptions if ledger else ()) if entry.setting not in afresh]
    yield from parsed
    no_request = ~np.asarray(jobs.kinds["has_request"])
    counted = [
        gpu_assumption(int(per_kind[np.asarray(jobs.kinds["gpus_assumed"].is_valid())].sum()), config.site),
        Assumption(
            "instances.default_gpu",
            f"GPU jobs that name no known model get the {config.instances.default_gpu} class or better.",
            int(((shapes.gpus > 0) & ~shapes.names_gpu)[matching.needs.shape].sum()),
        ),
        Assumption(
            "site.cores_per_host",
            "Where the log gives no host count, a job ran on several hosts if it has more cores than "
            + (
                "the log's hosts." if jobs.count("cores_per_host").any() else f"{config.site.cores_per_host}."
            ),
            int(per_kind[jobs.count("num_hosts") == 0].sum()),
        ),
        Assumption(
            "workload.default_max_mem_gb",
            "Jobs with no memory request are sized by their measured peak, if there is one"
            + (f", and get at least {default_gib:g} GiB per host." if default_gib else "."),
            int(per_kind[no_request].sum()),
        ),
        Assumption(
            "spot.judge_by",
            "Some runs go to Spot because they turned out short, which is known only afterwards: a best case.",
            int(
                (
                    matching.may_use_spot & matching.judged_by_run_time & ~matching.in_spot_queue[jobs.kind]
                ).sum()
            ),
        ),
        Assumption(
            "spot.interruptions_per_hour",
            f"A Spot run is interrupted {config.spot.interruptions_per_hour:g} times an hour and starts again. "
            "AWS publishes no such rate.",
            int(matching.may_use_spot.sum()),
        ),
    ]
    yield from (entry for entry in counted if entry.jobs and entry.setting not in {e.setting for e in parsed})
    unit = "physical core" if config.site.cpu_unit == "core" else "thread (a vCPU)"
    yield Assumption("site.cpu_unit", f"One scheduler CPU is one {unit}.", 0)
    speeds = "as the config states by family" if config.instances.speed else "exactly as fast as the site's"
    yield Assumption("instances.speed", f"Cloud cores run {speeds}.", 0)
    placement = config.placement
    how = "Jobs share instances" if placement.mode == "shared" else "Each job has instances of its own"
    billed = (
        f"billed for {placement.boot_seconds:g} s of boot and {placement.effective_idle_seconds:g} s idle"
    )
    yield Assumption("placement.mode", f"{how}, {billed}.", 0)


def warnings(study: Study, counts: JobCounts, ledger: Ledger | None) -> Iterator[str]:
    period, config = study.period, study.config
    if counts.unpriced:
        yield (
            f"{counts.unpriced:,} of {counts.total:,} jobs ({counts.unpriced_core_hour_share:.1%} of core-hours) "
            "fit no allowed instance and are in no total."
        )
    if not period.representative:
        shared = (
            f" that its {study.selection.clusters} clusters share" if study.selection.clusters > 1 else ""
        )
        yield f"The log covers under seven days{shared}: too little for a yearly figure or to size commitments."
    elif period.provisional and config.savings_plans.commitments != "none":
        yield (
            f"Commitments are provisional: they rest on {period.hours / 24:.0f} days. "
            f"Check them on {MIN_SETTLED_HOURS // 24} days or more before you buy."
        )
    if (share := _unfinished_share(study)) >= 0.02:
        yield (
            "The log holds only finished jobs, so those still running at its end are missing. Going by the jobs "
            f"that were running at its start, the figures are about {share:.0%} too low. "
            "A longer log, or an --endtime one time limit before its end, avoids that."
        )
    if ledger and ledger.invalid:
        yield f"{ledger.invalid:,} records of the logs were invalid and are in no total."
    if ledger and ledger.jobs != len(study.selection.everything):
        yield (
            f"The ledger counts {ledger.jobs:,} jobs but the table holds {len(study.selection.everything):,}, "
            "so the table was changed after it was parsed."
        )
    plans = study.headline.usage.plans
    no_rates = np.isnan(plans.instance_ratio) & np.isnan(plans.compute_ratio)
    if (
        config.savings_plans.commitments != "none"
        and plans.on_demand[no_rates].sum() > 0.05 * plans.on_demand.sum()
    ):
        yield "Some types in use have no Savings Plan rate for this term in the prices, so they stay on demand."
    if isinstance(held := config.savings_plans.commitments, Commitments) and (
        idle := sorted(
            name for name, dollars in held.instance.items() if dollars and name not in plans.families
        )
    ):
        yield f"No job runs on demand on {', '.join(idle)}, so the commitment to it is paid for nothing."
    if config.placement.mode == "per_job":
        if config.placement.owned or config.placement.pools != "auto" or config.placement.arrival != "start":
            yield "Pools, owned nodes and arrival times count only with placement.mode: shared."
        if not can_replay_aside(study):
            yield "These jobs span too many instances for a quick look at sharing. Set placement.mode: shared."


def _unfinished_share(study: Study) -> float:
    """The work done before the period by jobs that reach into it, over the work in it. The end lacks as much."""
    matching, period, jobs = study.matching, study.period, study.selection.everything
    if not period.representative or jobs.finish.max() > period.end or "RUNNING" in jobs.labels("state")[1]:
        return 0
    before, inside = (
        sum(core_hours(matching, span, rows).sum() for rows in batches(len(matching.jobs)))
        for span in (Period(0, period.start), period)
    )
    return float(ratio(before, inside))
