"""The report's long tables: by hour and by instance type."""

import numpy as np
import pandas as pd

from instance_types.names import family
from pipeline.analyses.ways import ways
from pipeline.costing.demand.load import busy_by_hour
from pipeline.costing.scenario import Scenario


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
            "on_demand_part": headline.coverage.left,
            "usage_at_plan_rates": (plans.on_demand * plan_ratio[:, None]).sum(axis=0),
        }
    )


def monthly(scenario: Scenario) -> pd.DataFrame:
    period, priced = scenario.period, scenario.priced
    by_hour = {"hours": period.hour_shares, "instance_hours": priced.usage.instance_hours.sum(axis=0)}
    table = pd.DataFrame(by_hour | {"cost": priced.hourly_cost}).groupby(period.months.astype(str)).sum()
    return table.reset_index(names="month")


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
