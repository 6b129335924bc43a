"""Placement `shared`: the workload replayed on an autoscaling cluster."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.costing.demand.period import HOUR, Period
from pipeline.costing.demand.tokens import Tokens
from pipeline.costing.placement.fleet import Charges, Leases, Runs
from pipeline.costing.placement.matching import Matching
from pipeline.costing.placement.replay.loop import Replay, Setup, replay
from pipeline.costing.placement.replay.records import NONE, Work
from pipeline.costing.placement.replay.sharing import Shares, replay_and_share
from pipeline.costing.placement.routing import Routes, plan_routes
from pipeline.settings.model import Placement
from pipeline.support.arrays import Array, batches
from pipeline.support.errors import HpccostError
from pipeline.support.parallel import anywhere, costly_property

_SLACK = 0.02


class OverloadError(HpccostError):
    """A pool has more work than it could do if it never stood still."""


@dataclass(frozen=True)
class SharedFleet:
    matching: Matching
    period: Period
    routes: Routes
    setup: Setup
    result: Replay
    known_shares: Shares | None

    @costly_property
    def shares(self) -> Shares:
        """Few replays are asked what each job costs, so the rest do not work that out."""
        return self.known_shares or replay_and_share(self.setup, self.period.clock[0])[1]

    @cached_property
    def _share_of_demand(self) -> Array:
        return self.setup.work.demands["share"].ravel()

    def used_offers(self) -> Array:
        return np.unique(self.routes.offers)

    def leases(self) -> Iterator[Leases]:
        for rows in batches(len(self.result.leases)):
            some = self.result.leases[rows]
            yield Leases(self.routes.offers[some["pool"]], some["count"], some["start"], some["end"])

    def runs(self, rows: slice) -> Runs:
        pool, work = self.result.placed.pool[rows].astype(np.intp), self.setup.work
        options = work.demands.shape[1]
        demand = work.route[rows] * np.intp(options) + pool.clip(0, options - 1)
        share = self._share_of_demand.take(demand) * (pool != NONE)
        speed = np.append(self.routes.pools["speed"], 1).take(pool)
        start = work.arrival[rows] + self.result.placed.wait_seconds[rows].astype(float)
        return Runs(self._offer(rows), share, start, work.run_seconds[rows] / speed)

    def charges(self, rows: slice) -> Charges:
        shares = self.shares
        inside, outside = shares.inside[rows].clip(0), shares.outside[rows].clip(0)
        return Charges(self._offer(rows), shares.nodes[rows], inside, outside)

    def priced(self) -> Array:
        return np.asarray(self.result.placed.pool != NONE)

    def _offer(self, rows: slice) -> Array:
        return np.append(self.routes.offers, self.matching.offers.unpriced).take(
            self.result.placed.pool[rows]
        )


def replay_fleet(
    matching: Matching,
    placement: Placement,
    period: Period,
    tokens: Tokens,
    token_limits: tuple[int, ...],
    with_shares: bool = False,
) -> SharedFleet:
    jobs, route, route_jobs = matching.jobs, matching.route, matching.jobs_by_route
    routes = plan_routes(matching, placement, route_jobs > 0)
    pools, demands, home = routes.pools.copy(), routes.demands, routes.home["pool"].copy()

    def by_pool(per_demand: Array | int) -> Array:
        return np.bincount(
            demands["pool"].ravel() + 1, (route_jobs[:, None] * per_demand).ravel(), len(pools) + 1
        )[1:]

    # A pool never runs more nodes than its jobs ask for in all, which keeps its tree small.
    asked = by_pool(demands["nodes"])
    pools["may_fill"], pools["cap"] = pools["cap"] < asked, np.minimum(pools["cap"], asked)
    pools["jobs"] = by_pool(np.ones(demands.shape, int))
    arrival, order = jobs.arrivals(placement.arrival)
    work = Work(
        order=order if (home[route_jobs > 0] != NONE).all() else order[(home != NONE)[route[order]]],
        arrival=arrival,
        route=route,
        run_seconds=jobs.work_seconds(),
        limit_seconds=jobs.limit_seconds,
        token_set=tokens.set_of_job(jobs),
        cores=np.repeat(matching.needs.shapes.cores, 2).astype(np.int32),
        demands=demands,
        home=home,
        home_option=routes.home_option,
        tokens=tokens.by_set,
    )
    delay_seconds, idle_seconds = (placement.size_delay_hours or 0) * HOUR, placement.effective_idle_seconds
    burst_seconds = 60 * placement.burst_after_minutes if placement.owned_groups else 0
    setup = Setup(work, pools, idle_seconds, delay_seconds, burst_seconds, np.array(token_limits, np.int64))
    result, shares = (
        anywhere(replay_and_share, setup, period.clock[0]) if with_shares else (anywhere(replay, setup), None)
    )
    fleet = SharedFleet(matching, period, routes, setup, result, shares)
    if period.representative and (fleet.result.peak_nodes == routes.pools["cap"]).any():
        _check_load(fleet)
    return fleet


def _check_load(fleet: SharedFleet) -> None:
    """Refuse a pool whose queue only grows. Its bill would be for a cluster that cannot run this work."""
    jobs, period, pools = fleet.matching.jobs, fleet.period, fleet.routes.pools
    held, begun = np.zeros((2, len(pools) + 1))
    for rows in batches(len(jobs)):
        runs, pool = fleet.runs(rows), fleet.result.placed.pool[rows] + 1
        work = runs.share * runs.seconds * jobs.share_inside(period, rows)
        held += np.bincount(pool, work, len(held))
        begun += np.bincount(pool, work * (runs.start < period.end + HOUR), len(held))
    # Unlike jobs can share a node beyond the sum of their shares, so there must be a backlog too.
    load = held[1:] / (pools["cap"].clip(1) * period.hours * HOUR)
    if (overloaded := (load > 1 + _SLACK) & (begun < held * (1 - _SLACK))[1:]).any():
        worst = int(np.argmax(load * overloaded))
        name = fleet.matching.offers.offer_names[fleet.routes.offers[worst]]
        limit, setting = f"The cap on {name}", "its max_instances in placement.pools"
        if pools["owned"][worst]:
            limit, setting = "The owned nodes", "placement.owned.nodes"
        raise OverloadError(
            f"{limit} cannot keep up: there is {load[worst] - 1:.0%} more work than that many can do, so the "
            f"queue would never empty. Raise {setting}."
        )
