"""The report's long tables: by hour and by instance type."""

import numpy as np
import pandas as pd

from instance_types.names import family
from pipeline.analyses.ways import ways
from pipeline.costing.demand.jobs import Jobs
from pipeline.costing.demand.period import HOUR, Period
from pipeline.costing.placement.fleet import HourlySum
from pipeline.costing.scenario import Scenario
from pipeline.support.arrays import Array, batches


def busy_by_hour(jobs: Jobs, period: Period, column: str) -> Array:
    """The mean of busy cores, or GPUs, in each hour."""
    return np.asarray(busy_within_hours(jobs, period, column, 1)[:, 0] / period.hour_shares)


def busy_within_hours(jobs: Jobs, period: Period, column: str, parts: int) -> Array:
    """A row for each hour, with the mean in each of its parts."""
    count, hours = jobs.count(column), HourlySum(1, period, parts)
    for rows in batches(len(jobs) if count.any() else 0):
        hours.add(0, count.take(jobs.kind[rows]), *jobs.interval(rows))
    return hours.totals().reshape(-1, parts)


def hourly(scenario: Scenario) -> pd.DataFrame:
    period, headline, jobs = scenario.period, scenario.priced, scenario.jobs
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
            **{f"{way}_cost": priced.hourly_cost for way, priced in ways(scenario).items()},
            "spot_part": headline.usage.spot_hourly,
            "commitment_part": headline.coverage.owed,
            "on_demand_part": headline.coverage.left.sum(axis=0),
            "usage_at_plan_rates": (plans.on_demand * plan_ratio[:, None]).sum(axis=0),
        }
    )


def rates(scenario: Scenario) -> pd.DataFrame:
    offers, hours = scenario.offers, scenario.usage.hours_by_offer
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


def period_with_silences(scenario: Scenario) -> Period:
    """Judged on the whole log: a quiet week in one queue is no outage."""
    period, jobs = scenario.period, scenario.all_jobs
    if not period.representative:
        return period
    edges = np.append(period.grid, period.grid[-1] + HOUR)
    finishes, _ = np.histogram(jobs.finish, len(period.grid), (edges[0], edges[-1]))
    return period.with_silences(busy_by_hour(jobs, period, "num_cores"), finishes[period.kept])
