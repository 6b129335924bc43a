"""What could make a report's figures mislead."""

from collections.abc import Iterator, Sequence

import numpy as np

from instance_types.provenance import is_over_a_year_old
from pipeline.analyses.report.sensitivity import Outcome
from pipeline.analyses.results import JobCounts
from pipeline.aws.savings_plans import NO_COMMITMENTS
from pipeline.aws.services import PCS_MAX_NODES
from pipeline.costing.buying.advice import Advice
from pipeline.costing.demand.coverage import MINOR_CLUSTER_SHARE
from pipeline.costing.demand.period import DAY_HOURS, HOURS_PER_YEAR, MIN_SETTLED_HOURS, Period
from pipeline.costing.findings import Finding, found
from pipeline.costing.placement.offers import any_of, barred_patterns
from pipeline.costing.scenario import Scenario
from pipeline.jobs import parse_settings
from pipeline.support.arrays import batches, ratio


def cautions(scenario: Scenario, counts: JobCounts) -> Iterator[Finding]:
    if counts.unpriced:
        gpu_share, share = counts.unpriced_gpu_hour_share, counts.unpriced_core_hour_share
        code = "unpriced_gpu_jobs" if gpu_share else "unpriced_jobs"
        yield found(code, jobs=counts.unpriced, total=counts.total, share=share, gpu_share=gpu_share)
    if is_over_a_year_old(scenario.catalog.as_of):
        yield found("old_prices", as_of=scenario.catalog.as_of)
    if not scenario.config.site.cpu and not scenario.config.instances.speed and counts.priced:
        yield found("unknown_speed")
    yield from about_the_log(scenario)
    yield from about_the_config(scenario)


def about_what_ifs(scenario: Scenario, outcomes: Sequence[Outcome]) -> Iterator[Finding]:
    """What the range found."""
    bought = (scenario.priced.commitments or NO_COMMITMENTS).instance
    if on_hpc := sum(held for name, held in bought.items() if name.startswith("hpc")):
        late = next((each.cost_once_bought for each in outcomes if each.case.factor == "hpc"), None)
        yearly = late and scenario.period.yearly(late)
        outcome = found("hpc_commitment.bill", yearly=yearly) if yearly else found("hpc_commitment.owed")
        yield found("hpc_commitment", yearly=float(on_hpc * HOURS_PER_YEAR), outcome=outcome)
    if missing := [each.case for each in outcomes if each.cost is None]:
        cases = [found("cases_left_out.case", factor=case.name, change=case.change) for case in missing]
        yield found("cases_left_out", cases=cases)
    if lifted := [each.case for each in outcomes if each.caps_lifted]:
        cases = [found("cases_left_out.case", factor=case.name, change=case.change) for case in lifted]
        yield found("caps_lifted", cases=cases)


def about_the_log(scenario: Scenario) -> Iterator[Finding]:
    ledger, jobs = scenario.ledger, scenario.table
    yield from _about_the_period(scenario)
    if ledger and ledger.invalid:
        yield found("invalid_records", records=ledger.invalid)
    if ledger and ledger.unread_files:
        yield found("unread_files", files=len(ledger.unread_files))
    yield from about_parsing(scenario)
    if jobs.emptied_values:
        yield found("emptied_values", cells=jobs.emptied_values)
    if jobs.repeated_rows:
        yield found("repeated_rows", rows=jobs.repeated_rows)
    if ledger and ledger.jobs not in (len(jobs), len(jobs) + jobs.repeated_rows):
        yield found("changed_table", logged=ledger.jobs, held=len(jobs))


def about_parsing(scenario: Scenario) -> Iterator[Finding]:
    from_simulator = scenario.table.from_simulator
    if keys := parse_settings.not_applied(scenario.config, scenario.ledger, from_simulator=from_simulator):
        yield found("parse_settings", keys=keys)


def _about_the_period(scenario: Scenario) -> Iterator[Finding]:
    selection, coverages = scenario.selection, scenario.selection.coverages
    starts, ends = [each.start for each in coverages], [each.end for each in coverages]
    if quiet := tuple(span for each in coverages for span in each.quiet):
        hours = Period(-np.inf, np.inf).hours - Period(-np.inf, np.inf, quiet).hours
        yield found("quiet_days", days=hours / DAY_HOURS)
    if not selection.period.representative:
        asked = scenario.config.workload
        limits = {
            "clusters": len(starts) > 1,
            "window": asked.starttime or asked.endtime,
            "excluded": asked.exclude,
        }
        within = [found(f"short_log.{name}", clusters=len(starts)) for name, holds in limits.items() if holds]
        yield found("short_log", within=within)
    elif (share := float(ratio(min(ends) - max(starts), max(ends) - min(starts)))) < 0.8:
        yield found("little_overlap", share=share)
    if selection.minor_clusters:
        yield found("minor_clusters", share=MINOR_CLUSTER_SHARE, clusters=selection.minor_clusters)
    if (unfinished := _unfinished_share(scenario)) >= 0.02:
        yield found("unfinished_jobs", share=unfinished)


def _unfinished_share(scenario: Scenario) -> float:
    """Estimate the work missing at the period's end.

    A steady cluster lacks there about what the log shows before the period's start.
    """
    jobs, period, table = scenario.jobs, scenario.period, scenario.table
    if not period.representative or "RUNNING" in table.labels("state")[1]:
        return 0
    logged_after_seconds = max(float(table.finish.max()) - period.end, 0)
    before, inside = (
        sum(jobs.core_hours(span, rows).sum() for rows in batches(len(jobs)))
        for span in (Period(0, period.start - logged_after_seconds), period)
    )
    return float(ratio(before, before + inside))


def about_the_config(scenario: Scenario) -> Iterator[Finding]:
    """Settings that do not do what their author meant."""
    placement = scenario.config.placement
    if scenario.config.savings_plans.commitments != "none":
        yield from _about_commitments(scenario)
    yield from _about_settings(scenario)
    if placement.arrival == "start" and scenario.jobs.wait_seconds.any():
        yield found("hindsight")
    if scenario.waits.too_long(placement):
        logged, planned = scenario.waits.logged, scenario.waits.planned
        hours = {"mean": planned.mean_hours, "p95": planned.p95_hours}
        yield found("long_waits", logged_mean=logged.mean_hours, logged_p95=logged.p95_hours, **hours)


def about_advice(scenario: Scenario) -> Iterator[Finding]:
    """Why cheaper commitments are not recommended."""
    if scenario.config.savings_plans.commitments != "optimal" or not scenario.period.representative:
        return
    if scenario.selection.is_peak:
        yield found("withheld.peak")
    elif barred := scenario.priced.barred:
        priced, advised = scenario.priced, scenario.priced.advice.commitments
        unbarred = scenario.vary(near=Advice(advised)).priced
        if not advised.total or unbarred.cost < 0.995 * priced.cost:  # else too small a matter to mention
            for reason in sorted(set(barred.values())):
                yield found(
                    f"withheld.{reason}", plans=sorted(plan for plan in barred if barred[plan] == reason)
                )


def _about_commitments(scenario: Scenario) -> Iterator[Finding]:
    plans, period, bought = (
        scenario.usage.plans,
        scenario.period,
        scenario.priced.commitments or NO_COMMITMENTS,
    )
    if period.provisional and period.representative and bought.total:
        yield found("provisional", days=period.hours / DAY_HOURS, settled_days=MIN_SETTLED_HOURS // DAY_HOURS)
    yield from about_advice(scenario)
    dollars = plans.on_demand.sum(axis=1)
    if dollars[np.isnan(plans.instance_ratio) & np.isnan(plans.compute_ratio)].sum() > 0.05 * dollars.sum():
        yield found("no_plan_rates")
    if unused := sorted(
        name for name, held in bought.instance.items() if held and name not in plans.families
    ):
        yield found("unused_commitment", families=unused)


def _about_settings(scenario: Scenario) -> Iterator[Finding]:
    config, placement = scenario.config, scenario.config.placement
    names = scenario.catalog.table["instance_type"].to_pylist()
    for key, patterns in (
        ("instances.speed", config.instances.speed),
        ("instances.deny", [pattern for pattern in config.instances.deny if pattern != "*.metal*"]),
    ):
        if idle := [pattern for pattern in patterns if not any(map(any_of((pattern,)).match, names))]:
            yield found("idle_pattern", key=key, patterns=idle, region=config.region)
    if barred := barred_patterns(config.instances.speed, scenario.catalog, scenario.offers):
        yield found("barred_speed", patterns=barred)
    if config.spot.queues and not scenario.matching.in_spot_queue.any():
        yield found("idle_spot_queues")
    if placement.owned_cores and config.on_prem is None:
        yield found("owned_nodes_free")
    if placement.mode == "per_job" and (placement.owned or placement.more_owned or placement.pools != "auto"):
        yield found("needs_shared_mode")
    if placement.mode == "per_job" and scenario.tokens.features:
        yield found("tokens_need_shared_mode")
    if unknown := set(map(str.lower, config.licenses)) - set(map(str.lower, scenario.tokens.features)):
        yield found("idle_licenses", count=len(unknown))
    if idle_rules := sorted(
        set(range(1, len(placement.rules) + 1)) - set(scenario.needs.shapes.rule.tolist())
    ):
        yield found("idle_rules", numbers=idle_rules)
    if any(line.key == "owned_extras" for line in scenario.lines):
        yield found("owned_extras")
    if scenario.selection.narrowed and any(line.amount for line in scenario.lines if line.kind == "fixed"):
        yield found("filtered_share", share=scenario.selection.work_share)
    busiest = (scenario.usage.instance_hours.sum(axis=0) / scenario.period.hour_shares).max()
    if (size := config.cloud.pcs.controller) and busiest > PCS_MAX_NODES[size]:
        yield found("small_controller", size=size, most=PCS_MAX_NODES[size], needed=float(busiest))
