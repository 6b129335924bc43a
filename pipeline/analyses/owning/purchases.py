"""What an option takes from AWS, as tables."""

from collections.abc import Sequence

import pandas as pd

from pipeline.analyses.report.cluster import describe_cluster
from pipeline.costing.demand.period import HOURS_PER_YEAR
from pipeline.costing.finance.cash import PlanBought
from pipeline.costing.placement.offers import OWNED
from pipeline.costing.scenario import Scenario
from pipeline.settings import Config


def rented_pools(scenario: Scenario) -> pd.DataFrame:
    cluster = describe_cluster(scenario)
    assert cluster  # every option shares its nodes
    pools = cluster.pools[cluster.pools["instance_type"] != OWNED]
    yearly = pools["cost"] * HOURS_PER_YEAR / scenario.period.hours
    return pools[["instance_type", "spot", "max_instances", "peak_instances"]].assign(yearly=yearly)


def plans_table(bought: Sequence[PlanBought], config: Config) -> pd.DataFrame:
    rows, paid_share = [], (1 - config.prices.discount) * (1 + config.finance.tax)
    for plan in bought:
        for family, per_hour in (*plan.amount.instance.items(), (None, plan.amount.compute)):
            if yearly := per_hour * HOURS_PER_YEAR * paid_share:
                total = yearly * plan.years
                rows.append(
                    (plan.year + 1, family, per_hour, plan.years, yearly, total, total * plan.upfront_share)
                )
    return pd.DataFrame(
        rows, columns=["year", "family", "per_hour", "term_years", "yearly", "total", "upfront"]
    )
