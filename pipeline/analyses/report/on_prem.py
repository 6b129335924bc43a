"""The site's own cluster against the cloud, and the mixes between."""

from collections.abc import Iterator

import numpy as np

from pipeline.analyses.owning.today import break_even_share, hybrid_curve
from pipeline.analyses.report.unpriced import Tally
from pipeline.analyses.results import OnPremCost
from pipeline.costing.demand.load import busy_within_hours
from pipeline.costing.demand.period import HOURS_PER_YEAR
from pipeline.costing.finance.lines import Line, yearly_total
from pipeline.costing.finance.owning import held_plan_lines, license_lines, one_sided, owning_lines
from pipeline.costing.findings import Finding, Say, found
from pipeline.costing.scenario import Scenario
from pipeline.settings.model import OnPrem
from pipeline.support.arrays import batches

_PEAK_SLACK = 1.05
_MINUTES = 60  # an hour's mean would hide peaks that owned cores cannot take


def staying_lines(scenario: Scenario) -> list[Line]:
    """Today's cluster, and the site's lines, which are in the cloud's bill too. A filter narrows neither."""
    config = scenario.config
    owned = owning_lines(config.on_prem, config.interest) if config.on_prem else ()
    licenses = license_lines(scenario.tokens, config.licenses, np.ones(len(scenario.tokens.features)), 1)
    return [*owned, *licenses, *held_plan_lines(config)]


def staying_cost(scenario: Scenario) -> float:
    return yearly_total(staying_lines(scenario))


def compare_with_own(scenario: Scenario, tally: Tally, say: Say) -> OnPremCost | None:
    if (own := scenario.config.on_prem) is None:
        return None
    lines, annual = {line.key: line.yearly for line in staying_lines(scenario)}, staying_cost(scenario)
    sunk = lines["hardware"] or 0
    measured = _measured_utilization(scenario, own)
    utilization = measured if own.utilization is None else own.utilization
    available_core_hours = own.cores * HOURS_PER_YEAR
    used_core_hours = available_core_hours * utilization
    priced_core_hours = tally.core_hours * (1 - tally.counts.unpriced_core_hour_share)
    incomplete = tally.counts.incomplete
    cloud_rate = scenario.cost / priced_core_hours if priced_core_hours and not incomplete else None
    peak_cores = busy_within_hours(scenario.jobs, scenario.period, "num_cores", _MINUTES).max()
    # With a filter or much unpriced, the bill is for part of the work and the cluster's cost for all of it.
    cloud_yearly = None if scenario.selection.narrowed or incomplete else scenario.yearly
    all_cloud = not scenario.config.placement.owned_cores
    even, hybrid = np.inf, None
    if cloud_rate and all_cloud and annual:
        owned = yearly_total(owning_lines(own, scenario.config.interest)) * scenario.selection.work_share
        site = yearly_total(
            line for line in (*scenario.lines, *held_plan_lines(scenario.config)) if line.owner == "site"
        )
        even = measured * break_even_share(scenario, owned + site)
        if cloud_yearly:
            hybrid = hybrid_curve(scenario, own, annual, holds_the_log=peak_cores <= own.cores * _PEAK_SLACK)
    findings = tuple(_caveats(scenario, own, measured, peak_cores, incomplete))
    return OnPremCost(
        lines={say(found(f"line.{key}")): yearly for key, yearly in lines.items()},
        annual_cost=annual,
        sunk_per_year=sunk,
        avoidable_per_year=annual - sunk,
        utilization=utilization,
        utilization_measured=own.utilization is None,
        used_core_hours_per_year=used_core_hours,
        cost_per_used_core_hour=annual / used_core_hours if used_core_hours else None,
        cloud_cost_per_core_hour=cloud_rate,
        break_even_utilization=even if np.isfinite(even) else None,
        cloud_minus_on_prem_yearly=None if cloud_yearly is None else cloud_yearly - annual,
        cloud_minus_avoidable_yearly=None if cloud_yearly is None else cloud_yearly - (annual - sunk),
        caveats=tuple(map(say, findings)),
        findings=findings,
        hybrid=hybrid,
    )


def _measured_utilization(scenario: Scenario, own: OnPrem) -> float:
    """From every job in the log, whatever the filters: they all use the cluster."""
    jobs, period = scenario.all_jobs, scenario.period
    return float(sum(jobs.core_hours(period, rows).sum() for rows in batches(len(jobs)))) / (
        own.cores * period.hours
    )


def _caveats(
    scenario: Scenario, own: OnPrem, measured: float, peak_cores: float, incomplete: bool
) -> Iterator[Finding]:
    yield from one_sided(
        scenario.config.cloud,
        storage=own.includes_storage,
        staff=own.staff_per_year is not None,
        software=own.software_per_year is not None,
    )
    if scenario.config.savings_plans.owned:
        yield found("plans_held_either_way")
    if not own.purchase_price:
        yield found("no_hardware")
    if scenario.selection.narrowed:
        yield found("filtered_totals")
    if incomplete:
        yield found("unpriced_totals")
    if measured > 1:
        yield found("overfull", share=measured)
    elif peak_cores > own.cores * _PEAK_SLACK:
        yield found("over_peak", cores=peak_cores)
    if (
        own.utilization is not None
        and scenario.period.representative
        and abs(own.utilization - measured) > 0.1
    ):
        yield found("other_utilization", stated=own.utilization, measured=measured)
    if own.utilization is None and not scenario.period.representative:
        yield found("short_utilization")
