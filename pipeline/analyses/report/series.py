"""The report's long tables: by job, by hour and by instance type."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from instance_types.names import family
from pipeline.analyses.results import JobCosts
from pipeline.costing.demand.jobs import Workload
from pipeline.costing.demand.period import HOUR, Period
from pipeline.costing.placement.fit import unpriced_reasons
from pipeline.costing.placement.fleet import HourlySum
from pipeline.costing.scenario import Study, core_hours
from pipeline.support.arrays import Array, batches

_NAME = pa.dictionary(pa.int32(), pa.string())
_JOB_COSTS = pa.schema(
    [
        ("job_id", pa.string()),
        ("instance_type", _NAME),  # this and the next three are without Spot
        ("num_instances", pa.int32()),
        ("on_demand_cost", pa.float64()),
        ("outside_period_cost", pa.float64()),
        ("spot_instance_type", _NAME),  # where the run goes to Spot
        ("spot_cost", pa.float64()),  # with Spot and no commitments
        ("cost", pa.float64()),  # its share of the headline's instance bill
        ("core_hours", pa.float64()),
        ("start_time", pa.timestamp("s", tz="UTC")),
        ("queue", _NAME),
        ("project", _NAME),
        ("cluster", _NAME),
        ("unpriced_reason", _NAME),
    ]
)


def job_costs(study: Study) -> JobCosts:
    matching, offers, jobs = study.matching, study.matching.offers, study.matching.jobs

    def tables() -> Iterator[pa.Table]:
        type_names = pa.array([*offers.names, *offers.offer_names[-2:]])
        type_of = np.append(offers.by_offer(np.arange(len(offers)))[:-2], len(offers) + np.arange(2)).astype(
            np.int32
        )
        labels = [
            jobs.kinds[name].combine_chunks().dictionary_encode() for name in ("queue", "project", "cluster")
        ]
        reason_of, reasons = unpriced_reasons(matching.needs.shapes, offers, matching.fit)
        for rows in batches(len(jobs)):
            plain, charged = study.plain_fleet.charges(rows), study.fleet.charges(rows)
            # A cap can leave a job unpriced with Spot alone, or without it alone.
            no_plain, unpriced = plain.offer == offers.unpriced, charged.offer == offers.unpriced
            plain_price = offers.price.take(plain.offer) / HOUR
            columns = [
                jobs.job_id[rows],
                _coded(type_of.take(plain.offer), type_names, no_plain),
                pa.array(plain.count.astype(np.int32), mask=no_plain),
                pa.array(plain.inside_seconds * plain_price, mask=no_plain),
                pa.array(plain.outside_seconds * plain_price, mask=no_plain),
                _coded(type_of.take(charged.offer), type_names, ~offers.is_spot(charged.offer)),
                pa.array(charged.inside_seconds * offers.price.take(charged.offer) / HOUR, mask=unpriced),
                pa.array(study.job_cost(charged), mask=unpriced),
                core_hours(matching, study.period, rows),
                jobs.start[rows].astype(np.int64),
                *(label.take(jobs.kind[rows]) for label in labels),
                _coded(reason_of.take(matching.needs.shape[rows]), pa.array(reasons), ~unpriced),
            ]
            yield pa.table(columns, schema=_JOB_COSTS)

    return JobCosts(_JOB_COSTS, tables)


def _coded(codes: Array, names: pa.Array, empty: Array) -> pa.Array:
    return pa.DictionaryArray.from_arrays(codes, names, mask=empty)


def busy_by_hour(jobs: Workload, period: Period, column: str) -> Array:
    """The mean of busy cores, or GPUs, in each hour."""
    return np.asarray(busy_within_hours(jobs, period, column, 1)[:, 0] / period.hour_shares)


def busy_within_hours(jobs: Workload, period: Period, column: str, parts: int) -> Array:
    """A row for each hour, with the mean in each of its parts."""
    count, hours = jobs.count(column), HourlySum(1, period, parts)
    for rows in batches(len(jobs) if count.any() else 0):
        hours.add(0, count.take(jobs.kind[rows]), *jobs.interval(rows))
    return hours.totals().reshape(-1, parts)


def hourly(study: Study) -> pd.DataFrame:
    period, headline, jobs = study.period, study.headline, study.matching.jobs
    plans = headline.usage.plans
    plan_ratio = np.nan_to_num(plans.compute_ratio, nan=1)
    bought = headline.commitments.instance if headline.commitments else {}
    on_instance_plan = np.array([name in bought for name in plans.families], bool) & ~np.isnan(
        plans.instance_ratio
    )
    plan_ratio[on_instance_plan] = plans.instance_ratio[on_instance_plan]
    return pd.DataFrame(
        {
            "hour": pd.to_datetime(period.grid[period.kept].astype(np.int64), unit="s", utc=True),
            "cores": busy_by_hour(jobs, period, "num_cores"),
            "gpus": busy_by_hour(jobs, period, "num_gpus"),
            "instances": headline.usage.instance_hours.sum(axis=0) / period.hour_shares,
            **{f"{way}_cost": priced.hourly_cost for way, priced in study.ways.items()},
            "spot_part": headline.usage.spot_hourly,
            "commitment_part": headline.coverage.owed,
            "on_demand_part": headline.coverage.left.sum(axis=0),
            "usage_at_plan_rates": (plans.on_demand * plan_ratio[:, None]).sum(axis=0),
        }
    )


def rates(study: Study) -> pd.DataFrame:
    offers, hours = study.matching.offers, study.headline.usage.hours_by_offer
    names = pd.Series(offers.names)
    table = pd.DataFrame(
        {
            "instance_type": names,
            "family": names.map(family),
            "cores": offers.cores.astype(int),
            "memory_gib": offers.memory_gib,
            "gpus": offers.gpus.astype(int),
            "on_demand": offers.on_demand,
            "spot": offers.spot,
            "instance_plan": offers.instance_rate,
            "compute_plan": offers.compute_rate,
            "instance_hours": hours[: len(offers)],
            "spot_instance_hours": hours[len(offers) : offers.unpriced],
        }
    )
    used = table[(table["instance_hours"] > 0) | (table["spot_instance_hours"] > 0)]
    return used.sort_values(["family", "cores"], kind="stable", ignore_index=True)


def period_with_silences(study: Study) -> Period:
    """Judged on the whole log: a quiet week in one queue is no outage."""
    period, jobs = study.period, study.selection.everything
    if not period.representative:
        return period
    edges = np.append(period.grid, period.grid[-1] + HOUR)
    finishes, _ = np.histogram(jobs.finish, len(period.grid), (edges[0], edges[-1]))
    return period.with_silences(busy_by_hour(jobs, period, "num_cores"), finishes[period.kept])
