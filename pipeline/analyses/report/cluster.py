"""What a replay says about the cluster: where its money goes, its pools, and the wait."""

import numpy as np
import pandas as pd

from pipeline.analyses.results import Cluster
from pipeline.costing.demand.period import HOUR
from pipeline.costing.placement.routing import MAX_POOL_INSTANCES
from pipeline.costing.placement.shared_fleet import SharedFleet
from pipeline.costing.scenario import Scenario
from pipeline.support.arrays import batches, ratio

_PARTS = ("busy", "stranded", "booting", "idle")


def replay_work(scenario: Scenario) -> int:
    """A replay takes a step for every instance of every job."""
    return int(scenario.matching.fit.count.astype(np.int64) @ np.bincount(scenario.matching.needs.shape))


def can_replay_aside(scenario: Scenario) -> bool:
    """A per-job report does not wait for the replay of a workload of very wide jobs."""
    return replay_work(scenario) <= 3 * len(scenario.jobs) + 2_000_000


def describe_cluster(scenario: Scenario) -> Cluster | None:
    period = scenario.period
    if scenario.config.placement.mode == "per_job":
        if not scenario.priced.cost or not can_replay_aside(scenario):
            return None
        plain = {"mode": "shared", "pools": "auto", "arrival": "start", "owned": None}
        scenario = scenario.vary({"placement": plain}, billed_period=period)
    matching, fleet, priced = scenario.matching, scenario.fleet, scenario.priced
    assert isinstance(fleet, SharedFleet)
    offers, result, pool_offers = matching.offers, fleet.result, fleet.routes.offers
    placement, price = scenario.config.placement, priced.effective_price[fleet.routes.offers]

    pool_jobs = np.zeros(len(pool_offers) + 1, int)
    hours = owned_hours = logged_wait = replayed_wait = 0.0
    for rows in batches(len(matching.jobs)):
        placed, batch_hours = result.placed.pool[rows], matching.jobs.core_hours(priced.usage.period, rows)
        pool_jobs += np.bincount(placed + 1, minlength=len(pool_jobs))
        hours, owned_hours = (
            hours + batch_hours.sum(),
            owned_hours + batch_hours[placed == len(pool_offers) - 1].sum(),
        )
        logged_wait += matching.jobs.wait_seconds[rows][placed >= 0].sum(dtype=float) / HOUR
        replayed_wait += result.placed.wait_seconds[rows].sum(dtype=float) / HOUR
    jobs_run = max(pool_jobs[1:].sum(), 1)

    pools = pd.DataFrame(
        {
            "instance_type": [offers.offer_names[offer] for offer in pool_offers],
            "spot": offers.is_spot(pool_offers),
            "max_instances": pd.Series(fleet.routes.caps, dtype="Int64").mask(
                fleet.routes.caps == MAX_POOL_INSTANCES
            ),
            "peak_instances": result.peak_nodes,
            "launches": np.bincount(result.leases["pool"], result.leases["count"], len(pool_offers)).astype(
                int
            ),
            "jobs": pool_jobs[1:],
            "cost": priced.usage.hours_by_offer[pool_offers] * price,
        }
    )
    return Cluster(
        cost=priced.cost,
        yearly=period.yearly(priced.cost),
        bill_cost=scenario.cost,
        bill_yearly=scenario.yearly,
        parts={part: float(price @ fleet.shares.spent[part]) / HOUR for part in _PARTS},
        pools=pools[pools["jobs"] > 0].sort_values("cost", ascending=False, kind="stable", ignore_index=True),
        idle_seconds=placement.effective_idle_seconds,
        owned_core_hour_share=float(ratio(owned_hours, hours)),
        logged_wait_hours=float(logged_wait / jobs_run),
        replayed_wait_hours=float(replayed_wait / jobs_run),
        wait_removed_hours=float(logged_wait - replayed_wait) if placement.arrival == "eligible" else None,
    )
