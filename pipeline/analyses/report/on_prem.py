"""The site's own cluster against the cloud, and the mixes between."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pipeline.analyses.report.unpriced import Tally
from pipeline.analyses.results import Hybrid, OnPremCost
from pipeline.costing.demand.load import busy_within_hours
from pipeline.costing.demand.period import HOURS_PER_YEAR
from pipeline.costing.finance.owning import owning_lines, yearly_cost
from pipeline.costing.findings import Finding, Say, found
from pipeline.costing.scenario import Scenario
from pipeline.settings.model import OnPrem
from pipeline.support.arrays import Array, batches, ratio

_MINUTES = 60  # an hour's mean would hide peaks that owned cores cannot take


def compare_with_own(scenario: Scenario, tally: Tally, say: Say) -> OnPremCost | None:
    if (own := scenario.config.on_prem) is None:
        return None
    lines, annual = {line.key: line.yearly for line in owning_lines(own)}, yearly_cost(own)
    sunk = lines["hardware"] or 0
    measured = _measured_utilization(scenario, own)
    utilization = measured if own.utilization is None else own.utilization
    available_core_hours = own.cores * HOURS_PER_YEAR
    used_core_hours = available_core_hours * utilization
    priced_core_hours = tally.core_hours * (1 - tally.counts.unpriced_core_hour_share)
    incomplete = tally.counts.incomplete
    billed = scenario.cost
    if (
        scenario.selection.narrowed or incomplete
    ):  # part of the work bears only its share of staff and storage
        fixed = scenario.vary({"savings_plans.commitments": "none"}, usage=0).cost
        billed -= fixed * (1 - float(ratio(priced_core_hours, measured * own.cores * scenario.period.hours)))
    cloud_rate = billed / priced_core_hours if priced_core_hours else None
    busy_cores = busy_within_hours(scenario.jobs, scenario.period, "num_cores", _MINUTES)
    # With a filter or much unpriced, the bill is for part of the work and the cluster's cost for all of it.
    cloud_yearly = None if scenario.selection.narrowed or incomplete else scenario.yearly
    all_cloud = not scenario.config.placement.owned_cores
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
        break_even_utilization=annual / available_core_hours / cloud_rate
        if cloud_rate and all_cloud
        else None,
        cloud_minus_on_prem_yearly=None if cloud_yearly is None else cloud_yearly - annual,
        cloud_minus_avoidable_yearly=None if cloud_yearly is None else cloud_yearly - (annual - sunk),
        caveats=tuple(map(say, _caveats(scenario, own, measured, busy_cores.max(), incomplete))),
        hybrid=_hybrid(scenario, own, scenario.yearly, busy_cores)
        if scenario.yearly and annual and all_cloud and not incomplete
        else None,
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
    cloud = scenario.config.cloud
    sides = {
        "storage": (own.includes_storage, cloud.fsx_lustre.gib is not None or cloud.s3.gib is not None),
        "staff": (own.staff_per_year is not None, cloud.staff_per_year is not None),
        "software": (own.software_per_year is not None, cloud.software_per_year is not None),
    }
    for item, (at_home, in_cloud) in sides.items():
        if at_home != in_cloud:
            yield found("only_on_premises" if at_home else "only_in_cloud", item=found(f"item.{item}"))
    if not own.purchase_price:
        yield found("no_hardware")
    if scenario.selection.narrowed:
        yield found("filtered_totals")
    if incomplete:
        yield found("unpriced_totals")
    if measured > 1:
        yield found("overfull", share=measured)
    elif peak_cores > own.cores * 1.05:
        yield found("over_peak", cores=peak_cores)
    if (
        own.utilization is not None
        and scenario.period.representative
        and abs(own.utilization - measured) > 0.1
    ):
        yield found("other_utilization", stated=own.utilization, measured=measured)
    if own.utilization is None and not scenario.period.representative:
        yield found("short_utilization")


def _hybrid(scenario: Scenario, own: OnPrem, all_cloud_yearly: float, busy_cores: Array) -> Hybrid:
    """Each minute, owned cores take their share of every kind of job, and commitments are sized for the rest."""
    plans, hourly = scenario.config.savings_plans, busy_cores.sum(axis=1)
    plans = plans if plans.commitments == "none" else replace(plans, commitments="optimal")
    # Cores: burst share and cloud bill. Commitments that the config fixes are sized again at every point alike.
    points = {0: (1.0, all_cloud_yearly)} if plans == scenario.config.savings_plans else {}

    def add(sizes: Array) -> None:
        for cores in set(np.ceil(sizes - 1e-6).astype(int).tolist()) - set(points):
            burst = (busy_cores - cores - 1e-6).clip(0).sum(axis=1)
            share = float(ratio(burst.sum(), hourly.sum()))
            # The cloud can be busy while the site was idle, with slower cores or earlier arrivals.
            usage = np.where(hourly > 0, ratio(burst, hourly), share)
            mix = scenario.vary({"savings_plans": plans}, usage=usage, near=scenario.priced.advice)
            yearly = mix.yearly if burst.any() else 0
            points[cores] = share, yearly or 0.0

    def total(cores: int) -> float:
        return cores * yearly_cost(own) / own.cores + points[cores][1]

    add(np.append(np.linspace(0, busy_cores.max(), 8), np.quantile(hourly / _MINUTES, [0.05, 0.3, 0.6, 0.9])))
    add(np.array([max(busy_cores.max() - 1, 0)]))  # the cloud's fixed costs end in one step, at the peak
    for _ in range(4):  # close in on the minimum
        sizes = sorted(points)
        at = sizes.index(min(sizes, key=total))
        add((np.array([sizes[max(at - 1, 0)], sizes[min(at + 1, len(sizes) - 1)]]) + sizes[at]) / 2)
    rows = [(n, points[n][0], total(n) - points[n][1], points[n][1], total(n)) for n in sorted(points)]
    columns = ["owned_cores", "burst_share", "owned_yearly", "cloud_yearly", "total_yearly"]
    best = min(sorted(points), key=total)
    return Hybrid(pd.DataFrame(rows, columns=columns), best, total(best), points[best][0])
