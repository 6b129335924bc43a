"""Placement `shared`: the workload replayed on an autoscaling cluster."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.costing.demand.period import Period
from pipeline.costing.placement.fleet import Charges, Leases
from pipeline.costing.placement.matching import Matching
from pipeline.costing.placement.pool_model import PoolModel
from pipeline.costing.placement.replay import records
from pipeline.costing.placement.replay.billing import interrupted_seconds
from pipeline.costing.placement.replay.loop import Replay, replay
from pipeline.costing.placement.replay.sharing import Shares, share_out
from pipeline.costing.placement.routing import (
    HOME,
    MAX_POOL_INSTANCES,
    POOL,
    WHOLE,
    Routes,
    plan_routes,
    pool_sizes,
)
from pipeline.settings.model import Placement
from pipeline.support.arrays import Array, batches
from pipeline.support.errors import HpccostError

MAX_BACKLOG_SHARE = 0.02


@dataclass(frozen=True)
class SharedFleet:
    matching: Matching
    routes: Routes
    work: records.Work
    pools: Array
    idle_seconds: float
    period: Period
    result: Replay

    @cached_property
    def shares(self) -> Shares:
        return share_out(self.work, self.pools, self.idle_seconds, self.period.clock[0])

    def used_offers(self) -> Array:
        return np.sort(self.routes.offers)

    def leases(self) -> Iterator[Leases]:
        for rows in batches(len(self.result.leases)):
            some = self.result.leases[rows]
            yield Leases(self.routes.offers[some["pool"]], some["count"], some["start"], some["end"])

    def charges(self, rows: slice) -> Charges:
        placed, paid = self.result.placed, self.shares.paid[rows]
        offer = np.append(self.routes.offers, self.matching.offers.unpriced)[placed.pool[rows]]
        return Charges(offer, placed.nodes[rows], paid["inside"].clip(0), paid["outside"].clip(0))

    def priced(self) -> Array:
        return self.result.placed.pool >= 0


def job_routes(matching: Matching) -> Array:
    route = matching.needs.shape * np.int32(2)
    for rows in batches(len(route)):
        route[rows] += _worth_spot(matching, rows)
    return route


def _worth_spot(matching: Matching, rows: slice) -> Array:
    """Whether jobs may use Spot and, if they run to their limit, would save by it despite restarts."""
    offers, fit, jobs = matching.offers, matching.fit, matching.jobs
    worth = matching.may_use_spot[rows].copy()
    shape = matching.needs.shape[rows][worth]
    expected = np.where(matching.judged_by_run_time[rows], jobs.run_seconds[rows], jobs.limit_seconds[rows])[
        worth
    ]
    spot, rate = fit.spot_offer[shape], matching.spot.interruptions_per_hour
    on_spot = offers.price[spot] * interrupted_seconds((expected + 1.0) / offers.offer_speed[spot], rate)
    worth[worth] = on_spot <= offers.work_price[fit.offer[shape]] * (expected + 1.0)
    return np.asarray(worth)


def arrival_seconds(matching: Matching, placement: Placement) -> Array:
    jobs = matching.jobs
    return jobs.start - jobs.wait_seconds if placement.arrival == "eligible" else jobs.start


def listed_pools(matching: Matching, placement: Placement) -> dict[int, int] | None:
    """The config's pools as offer: cap."""
    offers, pools = matching.offers, placement.pools
    if pools == "auto":
        return None
    caps: dict[int, int] = {}
    for pool in pools:
        name = pool.instance_type.lower()
        on_sale = offers.spot if pool.spot else offers.on_demand
        if name not in offers.names or np.isnan(on_sale[offers.names.index(name)]):
            raise HpccostError(
                f"placement.pools: {name} is not sold {'on Spot' if pool.spot else 'on demand'} in "
                f"{offers.region}, or the instances section rules it out."
            )
        offer = offers.names.index(name) + len(offers) * pool.spot
        caps[offer] = min(caps.get(offer, 0) + (pool.max_instances or MAX_POOL_INSTANCES), MAX_POOL_INSTANCES)
    return caps


def replay_fleet(matching: Matching, placement: Placement, period: Period) -> SharedFleet:
    jobs, offers = matching.jobs, matching.offers
    route = job_routes(matching)
    caps = listed_pools(matching, placement)
    if caps is None:
        caps = dict.fromkeys(PoolModel(matching, placement, route).best(), MAX_POOL_INSTANCES)
    routes = plan_routes(matching, placement, list(caps), list(caps.values()))
    home, whole = routes.demands[:, HOME, POOL], routes.demands[:, HOME, WHOLE]

    route_jobs = np.bincount(route, minlength=len(home))

    # A pool never runs more instances than its jobs ask for in all, which keeps its tree small.
    asked = np.bincount(home[home >= 0], (route_jobs * (whole + 1))[home >= 0], len(routes.offers))
    is_owned = routes.offers == offers.owned
    sizes, pools = pool_sizes(matching, placement, routes.offers), np.zeros(len(routes.offers), records.POOL)
    pools["cores"], pools["mem"], pools["gpus"] = sizes.T
    pools["cap"] = np.where(is_owned, routes.caps, np.minimum(routes.caps, asked))
    pools["owned"], pools["boot_seconds"] = is_owned, np.where(is_owned, 0, placement.boot_seconds)
    pools["speed"] = offers.offer_speed[routes.offers]
    pools["interruptions_per_hour"] = offers.is_spot(routes.offers) * matching.spot.interruptions_per_hour
    arrival = arrival_seconds(matching, placement)
    # Sorting time and row as one number is several times quicker than a stable argsort.
    keys = (arrival.astype(np.uint64) << np.uint64(32)) | np.arange(len(jobs), dtype=np.uint32)
    keys.sort()
    order = keys.astype(np.uint32)
    del keys
    order = order[(home >= 0)[route[order]]]
    demands = routes.demands.view(records.DEMAND)[..., 0]
    work = records.Work(order, arrival, route, jobs.run_seconds, jobs.limit_seconds, demands, routes.lenders)
    result = replay(work, pools, placement.effective_idle_seconds)
    if min(caps.values(), default=MAX_POOL_INSTANCES) < MAX_POOL_INSTANCES:
        share = (routes.demands[:, HOME, :POOL] / sizes[home].clip(1)).max(axis=1) + whole
        dollars = (share * offers.work_price[routes.offers[home]])[route]
        _check_backlog(
            matching,
            placement,
            period,
            dollars,
            result,
            "The pools' caps",
            "max_instances in placement.pools",
        )
    if (only_owned := (home >= 0) & is_owned[home]).any():
        cores = (only_owned * np.repeat(matching.needs.shapes.cores, 2))[route]
        _check_backlog(matching, placement, period, cores, result, "The owned nodes", "placement.owned.nodes")
    return SharedFleet(matching, routes, work, pools, placement.effective_idle_seconds, period, result)


def _check_backlog(
    matching: Matching,
    placement: Placement,
    period: Period,
    weight: Array,
    result: Replay,
    limit: str,
    setting: str,
) -> None:
    """Work that queues past the end of the period leaves the bill, which would pass for a saving."""
    due = done = 0.0
    arrival = arrival_seconds(matching, placement)
    for rows in batches(len(arrival)):
        rate = weight[rows] * (result.placed.pool[rows] >= 0)
        start, run_seconds = arrival[rows].astype(float), matching.jobs.run_seconds[rows]
        late = start + (result.placed.wait_seconds[rows] - placement.boot_seconds).clip(0)
        due += (rate * period.seconds_between(start, start + run_seconds)).sum()
        done += (rate * period.seconds_between(late, late + run_seconds)).sum()
    if done < due * (1 - MAX_BACKLOG_SHARE):
        raise HpccostError(
            f"{limit} cannot keep up: {1 - done / due:.0%} of the work would still be queued at "
            f"the period's end, so no cost would be for this workload. Raise {setting}."
        )
