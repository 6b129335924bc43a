"""Jobs, hours and cost added up by queue, project, type, size and so on."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from instance_types.names import family
from pipeline.analyses.report.job_costs import job_cost
from pipeline.costing.demand.jobs import Jobs
from pipeline.costing.demand.period import HOUR
from pipeline.costing.placement.fleet import Charges
from pipeline.costing.placement.shared_fleet import SharedFleet
from pipeline.costing.scenario import Scenario
from pipeline.support.arrays import Array, batches, ratio

_MEASURES = ("jobs", "unpriced_jobs", "core_hours", "run_hours", "wait_hours", "on_demand_cost", "cost")
_HOST_BANDS = ("unknown", "1", "2", "3-4", "5-8", "9-16", "17-64", "65-256", "over 256")
_HOST_EDGES = (0, 1, 2, 4, 8, 16, 64, 256)


@dataclass(frozen=True)
class Totals:
    """A column for each of `_MEASURES`, and a row for each kind, offer, or pair of bands."""

    by_kind: pd.DataFrame
    by_offer: pd.DataFrame
    by_bands: pd.DataFrame
    gpu_hours: float
    unrequested_gpu_cost: float
    outside_period_cost: float


def add_up(scenario: Scenario) -> Totals:
    matching, options = scenario.matching, scenario.config.report
    jobs, offers = matching.jobs, matching.offers
    memory_edges, minute_edges = (
        sorted(set(options.memory_bands_gib)),
        sorted(set(options.runtime_bands_minutes)),
    )
    sizes = (len(jobs.kinds), len(offers.price), (len(memory_edges) + 1) * (len(minute_edges) + 1))
    sums = [np.zeros((len(_MEASURES), size)) for size in sizes]
    shape_band = np.searchsorted(memory_edges, matching.needs.shapes.mem_mib / 1024) * (len(minute_edges) + 1)
    gpu_hours = unrequested = outside = 0.0
    for rows in batches(len(jobs)):
        plain, charged = scenario.priced_without_spot.usage.charges(rows), scenario.usage.charges(rows)
        plain_price = offers.price.take(plain.offer) / HOUR
        cost = job_cost(scenario, charged)
        run_hours = scenario.period.seconds_between(*jobs.interval(rows)) / HOUR
        values: tuple[Array | float, ...] = (
            1.0, (charged.offer == offers.unpriced).astype(float), matching.jobs.core_hours(scenario.period, rows),
            run_hours, jobs.wait_seconds[rows] / HOUR, plain.inside_seconds * plain_price, cost,
        )  # fmt: skip
        shape = matching.needs.shape[rows]
        band = shape_band.take(shape) + np.searchsorted(minute_edges, jobs.run_seconds[rows] / 60)
        for table, group in zip(sums, (jobs.kind[rows], charged.offer, band), strict=True):
            index = group.astype(np.intp)
            for column, value in zip(table, values, strict=True):
                np.add.at(column, index, value)
        gpus = matching.needs.shapes.gpus.take(shape)
        gpu_hours += (gpus * run_hours).sum()
        unrequested += (cost * _spare_gpu_share(scenario, charged, gpus, run_hours)).sum()
        outside += (plain.outside_seconds * plain_price).sum()
    by_kind, by_offer, by_bands = (pd.DataFrame(table.T, columns=list(_MEASURES)) for table in sums)
    memory, runtime = _band_names(memory_edges, "GiB"), _band_names(minute_edges, "min")
    by_bands["memory"] = pd.Categorical(np.repeat(memory, len(runtime)), memory, ordered=True)
    by_bands["runtime"] = pd.Categorical(np.tile(runtime, len(memory)), runtime, ordered=True)
    return Totals(
        by_kind, by_offer, by_bands, float(gpu_hours), max(round(unrequested, 9), 0.0), float(outside)
    )


def _spare_gpu_share(scenario: Scenario, charged: Charges, gpus: Array, run_hours: Array) -> Array:
    """The share of each job's cost that buys GPUs which nobody asked for."""
    offers = scenario.offers
    each = offers.by_offer(offers.gpus).take(charged.offer)
    asked, bought = gpus, each * charged.count
    if isinstance(scenario.fleet, SharedFleet):
        # A job pays for part of an instance's time, booting and idling included. Only the sum is meaningful.
        spent, running = scenario.fleet.shares.spent, np.zeros(len(offers.price))
        in_use = spent["busy"] + spent["stranded"]
        running[scenario.fleet.routes.offers] = ratio(in_use, in_use + spent["booting"] + spent["idle"])
        asked, bought = (
            gpus * run_hours / offers.offer_speed.take(charged.offer),
            each * charged.inside_seconds * running.take(charged.offer) / HOUR,
        )
    return ratio(bought - asked, bought)


def _band_names(edges: Sequence[float], unit: str) -> list[str]:
    """Each band includes its upper edge."""

    def text(edge: float) -> str:
        larger = (("d", 1440), ("h", 60)) if unit == "min" else (("TiB", 1024),)
        name, size = next((pair for pair in larger if edge % pair[1] == 0), (unit, 1))
        return f"{edge / size:.10g} {name}"

    between = [f"{text(low)} to {text(high)}" for low, high in pairwise(edges)]
    return [f"up to {text(edges[0])}", *between, f"over {text(edges[-1])}"]


def by_label(by_kind: pd.DataFrame, jobs: Jobs, column: str) -> pd.DataFrame:
    codes, names = jobs.labels(column)
    return by_kind.groupby(pd.Categorical.from_codes(codes, names), observed=True).sum()


def breakdowns(scenario: Scenario, totals: Totals) -> dict[str, pd.DataFrame]:
    jobs, names = scenario.jobs, scenario.offers.offer_names
    labels = ["queue", "project", "cluster", *(["user"] if scenario.config.report.by_user else []), "state"]
    dearest_first = {label: by_label(totals.by_kind, jobs, label) for label in labels}
    hardware = np.where(scenario.offers.by_offer(scenario.offers.gpus) > 0, "GPU instances", "CPU instances")
    rented = scenario.offers.unpriced
    dearest_first["hardware"] = totals.by_offer.groupby(np.array([*hardware[:rented], *names[rented:]])).sum()
    dearest_first["family"] = totals.by_offer.groupby(np.array([family(name) for name in names])).sum()
    dearest_first["instance_type"] = totals.by_offer.groupby(np.array(names)).sum()
    host_band = pd.Categorical.from_codes(np.searchsorted(_HOST_EDGES, jobs.count("num_hosts")), _HOST_BANDS)
    in_order = {"hosts": totals.by_kind.groupby(host_band, observed=True).sum()}
    in_order |= {
        band: totals.by_bands.groupby(band, observed=True)[list(_MEASURES)].sum()
        for band in ("memory", "runtime")
    }
    tables = {
        key: sums.sort_values("cost", ascending=False, kind="stable") for key, sums in dearest_first.items()
    }
    return {key: presentable(named(sums[sums["jobs"] > 0])) for key, sums in (tables | in_order).items()}


def named(sums: pd.DataFrame) -> pd.DataFrame:
    columns = {name: sums[name].to_numpy(int if name == "jobs" else None) for name in sums}
    return pd.DataFrame({"name": sums.index.astype(str), **columns})


def presentable(sums: pd.DataFrame) -> pd.DataFrame:
    """Built in one go, since pandas takes a millisecond for each change to a frame."""
    columns = {name: sums[name].array for name in sums}
    jobs, unpriced_jobs, wait_hours, cost = (
        np.asarray(columns[name]) for name in ("jobs", "unpriced_jobs", "wait_hours", "cost")
    )
    columns |= {
        "jobs": jobs.astype(int),
        "unpriced_jobs": unpriced_jobs.astype(int),
        "wait_hours": ratio(wait_hours, jobs),
        "cost_share": ratio(cost, cost.sum()),
    }
    return pd.DataFrame(
        {f"mean_{name}" if name == "wait_hours" else name: each for name, each in columns.items()}
    )
