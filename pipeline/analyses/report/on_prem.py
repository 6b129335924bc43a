"""The site's own cluster against the cloud, and the mixes between."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pipeline.analyses.report.series import busy_within_hours
from pipeline.analyses.report.unpriced import Tally
from pipeline.analyses.results import Bill, Hybrid, OnPremCost
from pipeline.costing.buying.usage import Priced, buy
from pipeline.costing.demand.period import HOUR, HOURS_PER_YEAR
from pipeline.costing.finance.bill import owned_cores
from pipeline.costing.finance.owning import HARDWARE, yearly_cost, yearly_cost_per_core, yearly_lines
from pipeline.costing.scenario import Study
from pipeline.settings.model import OnPrem
from pipeline.support.arrays import Array, batches, ratio

_MINUTES = 60  # an hour's mean would hide peaks that owned cores cannot take


def compare_with_own(study: Study, bill: Bill, tally: Tally) -> OnPremCost | None:
    if (own := study.config.on_prem) is None:
        return None
    lines, annual = yearly_lines(own), yearly_cost(own)
    sunk = lines[HARDWARE] or 0
    measured = _measured_utilization(study, own)
    utilization = measured if own.utilization is None else own.utilization
    available_core_hours = own.cores * HOURS_PER_YEAR
    used_core_hours = available_core_hours * utilization
    priced_core_hours = tally.core_hours * (1 - tally.counts.unpriced_core_hour_share)
    incomplete = tally.counts.incomplete
    billed = bill.cost
    if study.selection.narrowed or incomplete:  # part of the work bears only its share of staff and storage
        fixed = study.bill(Priced(study.headline.usage.scaled(0), None)).cost
        billed -= fixed * (1 - float(ratio(priced_core_hours, measured * own.cores * study.period.hours)))
    cloud_rate = billed / priced_core_hours if priced_core_hours else None
    busy_cores = busy_within_hours(study.matching.jobs, study.period, "num_cores", _MINUTES)
    # With a filter or much unpriced, the bill is for part of the work and the cluster's cost for all of it.
    cloud_yearly = None if study.selection.narrowed or incomplete else bill.yearly
    all_cloud = not owned_cores(study.config)
    return OnPremCost(
        lines=lines,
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
        caveats=tuple(_caveats(study, own, measured, busy_cores.max(), incomplete)),
        hybrid=_hybrid(study, own, bill.yearly, busy_cores)
        if bill.yearly and annual and all_cloud and not incomplete
        else None,
    )


def _measured_utilization(study: Study, own: OnPrem) -> float:
    """From every job in the log, whatever the filters: they all use the cluster."""
    jobs, period = study.selection.everything, study.period
    cores = jobs.count("num_cores")
    core_seconds = sum(
        float((cores[jobs.kind[rows]] * period.seconds_between(*jobs.interval(rows))).sum())
        for rows in batches(len(jobs))
    )
    return core_seconds / HOUR / (own.cores * period.hours)


def _caveats(
    study: Study, own: OnPrem, measured: float, peak_cores: float, incomplete: bool
) -> Iterator[str]:
    cloud = study.config.cloud
    sides = {
        "Storage": (own.includes_storage, cloud.fsx_lustre.gib is not None or cloud.s3.gib is not None),
        "Staff": (own.staff_per_year is not None, cloud.staff_per_year is not None),
        "Software": (own.software_per_year is not None, cloud.software_per_year is not None),
    }
    for item, (at_home, in_cloud) in sides.items():
        if at_home and not in_cloud:
            yield f"{item} is counted on premises but not in the cloud bill, which favours the cloud."
        elif in_cloud and not at_home:
            yield f"{item} is counted in the cloud bill but not on premises, which favours staying."
    if not own.purchase_price:
        yield "The on-premises cost counts no hardware: set on_prem.purchase_price."
    if study.selection.narrowed:
        yield (
            "A queue or project filter leaves part of the work out of the cloud bill, but on_prem is the whole "
            "cluster. Compare the costs per core-hour, not the totals."
        )
    if incomplete:
        yield "Too much of the work is unpriced to compare the totals. Compare the costs per core-hour."
    advice = "Check that it counts what the scheduler calls a CPU, on every cluster in the log."
    if measured > 1:
        yield f"The log holds {measured:.0%} of the core-hours that on_prem.cores can give. {advice}"
    elif peak_cores > own.cores * 1.05:
        yield f"The log's jobs held {peak_cores:,.0f} cores at once, which is more than on_prem.cores. {advice}"
    if own.utilization is not None and study.period.representative and abs(own.utilization - measured) > 0.1:
        yield (
            f"on_prem.utilization is {own.utilization:.0%}, but the log's jobs fill {measured:.0%} of the cores, "
            "so the two yearly totals are not for the same work."
        )
    if own.utilization is None and not study.period.representative:
        yield "Utilisation is measured over less than a week. Set on_prem.utilization, or give a longer log."


def _hybrid(study: Study, own: OnPrem, all_cloud_yearly: float, busy_cores: Array) -> Hybrid:
    """Each minute, owned cores take their share of every kind of job, and commitments are sized for the rest."""
    plans, hourly = study.config.savings_plans, busy_cores.sum(axis=1)
    plans = plans if plans.commitments == "none" else replace(plans, commitments="optimal")
    # Cores: burst share and cloud bill. Commitments that the config fixes are sized again at every point alike.
    points = {0: (1.0, all_cloud_yearly)} if plans == study.config.savings_plans else {}

    def add(sizes: Array) -> None:
        for cores in set(np.ceil(sizes - 1e-6).astype(int).tolist()) - set(points):
            burst = (busy_cores - cores - 1e-6).clip(0).sum(axis=1)
            share = float(ratio(burst.sum(), hourly.sum()))
            # The cloud can be busy while the site was idle, with slower cores or earlier arrivals.
            usage = study.headline.usage.scaled(np.where(hourly > 0, ratio(burst, hourly), share))
            priced = buy(usage, plans, study.headline.commitments)
            yearly = study.bill(priced).yearly if burst.any() else 0
            points[cores] = share, yearly or 0.0

    def total(cores: int) -> float:
        return cores * yearly_cost_per_core(own) + points[cores][1]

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
