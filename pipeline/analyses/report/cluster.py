"""What a replay says about the cluster: where its money goes, its pools, and the wait."""

import numpy as np
import pandas as pd

from pipeline.analyses.design import is_large, recommend
from pipeline.analyses.results import Cluster, PerJob
from pipeline.costing.demand.period import HOUR
from pipeline.costing.placement.layout import Layout
from pipeline.costing.placement.routing import MAX_POOL_INSTANCES
from pipeline.costing.placement.shared_fleet import SharedFleet
from pipeline.costing.scenario import Scenario
from pipeline.support.arrays import batches, ratio

_PARTS = ("busy", "stranded", "booting", "idle")


def alone(scenario: Scenario) -> Scenario:
    """Every job on instances of its own. ParallelCluster keeps an idle one for a minute at least."""
    placement = scenario.config.placement
    idle_seconds = max(placement.effective_idle_seconds, 60) if placement.mode == "per_job" else 60
    changes = {
        "mode": "per_job",
        "idle_seconds": idle_seconds,
        "pools": "auto",
        "owned": None,
        "more_owned": (),
    }
    # It must not gain on the shared cluster by knowing which jobs will be short.
    return scenario.vary({"placement": changes}, layout=Layout(), spot_mode=scenario.spot_mode)


def per_job_baseline(scenario: Scenario) -> PerJob | None:
    """With commitments that suit it. There is none for owned nodes, which only a replay can use."""
    if scenario.placement.mode == "per_job" or scenario.placement.owned_groups or not scenario.priced.cost:
        return None
    sized = "none" if scenario.config.savings_plans.commitments == "none" else "optimal"
    each = alone(scenario).vary({"savings_plans.commitments": sized}, billed_period=scenario.period)
    return PerJob(each.priced.cost, scenario.period.yearly(each.priced.cost), each.cost, each.yearly)


def describe_cluster(scenario: Scenario) -> Cluster | None:
    period = scenario.period
    if scenario.config.placement.mode == "per_job":
        if not scenario.priced.cost:
            return None
        plain = {"mode": "shared", "pools": "auto", "owned": None, "more_owned": ()}
        shared = scenario.vary({"placement": plain})
        # On a large log the search would take many times as long as the report that was asked for.
        shared = shared.vary(with_shares=True) if is_large(scenario) else recommend(shared)
        scenario = shared.vary(billed_period=period)
    matching, fleet, priced = scenario.matching, scenario.fleet, scenario.priced
    assert isinstance(fleet, SharedFleet)
    offers, result, pool_offers = matching.offers, fleet.result, fleet.routes.offers
    placement, price = scenario.placement, priced.effective_price[fleet.routes.offers]

    pool_jobs = np.zeros(len(pool_offers) + 1, int)
    hours = owned_hours = logged_wait = replayed_wait = 0.0
    for rows in batches(len(matching.jobs)):
        placed, batch_hours = result.placed.pool[rows], matching.jobs.core_hours(priced.usage.period, rows)
        pool_jobs += np.bincount(placed + 1, minlength=len(pool_jobs))
        hours, owned_hours = (
            hours + batch_hours.sum(),
            owned_hours + batch_hours[np.append(fleet.routes.pools["owned"], False)[placed]].sum(),
        )
        logged_wait += matching.jobs.wait_seconds[rows][placed >= 0].sum(dtype=float) / HOUR
        replayed_wait += result.placed.wait_seconds[rows].sum(dtype=float) / HOUR
    jobs_run = max(pool_jobs[1:].sum(), 1)

    caps, spent = fleet.routes.pools["cap"], fleet.shares.spent
    pool_cost = priced.usage.hours_by_offer[pool_offers] * price
    pools = pd.DataFrame(
        {
            "instance_type": [offers.offer_names[offer] for offer in pool_offers],
            "spot": offers.is_spot(pool_offers),
            "max_instances": pd.Series(caps, dtype="Int64").mask(caps == MAX_POOL_INSTANCES),
            "peak_instances": result.peak_nodes,
            "launches": result.launches,
            "jobs": pool_jobs[1:],
            "cost": pool_cost,
        }
    )
    return Cluster(
        cost=priced.cost,
        yearly=period.yearly(priced.cost),
        bill_cost=scenario.cost,
        bill_yearly=scenario.yearly,
        parts={
            part: float(pool_cost @ ratio(spent[part], sum(spent[each] for each in _PARTS)))
            for part in _PARTS
        },
        pools=pools[pools["jobs"] > 0].sort_values("cost", ascending=False, kind="stable", ignore_index=True),
        idle_seconds=placement.effective_idle_seconds,
        size_delay_hours=placement.size_delay_hours or 0,
        owned_core_hour_share=float(ratio(owned_hours, hours)),
        logged_wait_hours=float(logged_wait / jobs_run),
        replayed_wait_hours=float(replayed_wait / jobs_run),
        wait_removed_hours=float(logged_wait - replayed_wait) if placement.arrival == "eligible" else None,
    )
