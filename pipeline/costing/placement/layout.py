"""The choices that `placement.pools: auto` leaves open, and the placement that they come to."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pipeline.costing.demand.load import HourlySum
from pipeline.costing.demand.period import Period
from pipeline.costing.placement.fallbacks import fallback_offers
from pipeline.costing.placement.fleet import close_period
from pipeline.costing.placement.matching import Matching
from pipeline.costing.placement.offers import Offers
from pipeline.costing.placement.pool_model import PoolModel
from pipeline.costing.placement.routing import listed_caps
from pipeline.costing.placement.shared_fleet import SharedFleet
from pipeline.settings.model import Placement, Pool
from pipeline.support.arrays import batches

_CAPPED_SHARE = 0.05  # of the cost: a cap on a smaller pool would add waits and save next to nothing


class Layout(NamedTuple):
    """A choice of cluster.

    Caps are kept as a level above mean use, so they follow the load when a what-if changes it.
    """

    pools: tuple[Pool, ...] | None = None  # the main ones; None leaves them to a rough model
    use_spot: bool = True
    idle_seconds: float = 60
    cap_level: float | None = None  # standard deviations above a pool's mean hourly use; None is no cap
    size_delay_hours: float = 0


def as_pools(offers: Offers, chosen: tuple[int, ...], *, fallback: bool = False) -> tuple[Pool, ...]:
    return tuple(
        Pool(instance_type=offers.offer_names[each], spot=bool(offers.is_spot(each)), fallback=fallback)
        for each in chosen
    )


def with_pools(
    matching: Matching, given: Placement, pools: tuple[Pool, ...] | None, idle_seconds: float, period: Period
) -> Placement:
    """The placement with its pools filled in, but no caps.

    Pools that the config no longer offers are picked again.
    """
    given = replace(given, idle_seconds=idle_seconds if given.idle_seconds is None else given.idle_seconds)
    if pools is None or any(
        matching.offers.offer(pool.instance_type, spot=pool.spot) is None for pool in pools
    ):
        pools = as_pools(matching.offers, PoolModel(matching, given, period).best())
    linger_seconds = given.boot_seconds + given.effective_idle_seconds
    others = fallback_offers(matching, listed_caps(matching, pools), linger_seconds)
    pools += as_pools(matching.offers, others, fallback=True)
    return replace(given, pools=pools, size_delay_hours=given.size_delay_hours or 0)


def with_caps(uncapped: Placement, fleet: SharedFleet, level: float, size_delay_hours: float) -> Placement:
    """`fleet` is the replay of `uncapped`. No cap is below what the pool's widest job needs."""
    routes, offers = fleet.routes, fleet.matching.offers
    hours = HourlySum(len(routes.offers), close_period(fleet.period, fleet.matching.jobs, fleet))
    for rows in batches(len(fleet.result.leases)):
        leases = fleet.result.leases[rows]
        hours.add(leases["pool"], leases["count"], leases["start"], leases["end"])
    use = hours.finish()
    cost = use.sum(axis=1) * offers.price[routes.offers]
    widest, home = (
        np.ones(len(use) + 1, int),
        routes.home[fleet.matching.jobs_by_route > 0],
    )
    np.maximum.at(widest, home["pool"], home["nodes"])
    caps = np.maximum(np.ceil(use.mean(axis=1) + level * use.std(axis=1)), widest[:-1])
    binds = (cost >= _CAPPED_SHARE * cost.sum()) & (caps < fleet.result.peak_nodes)
    cap_of = dict(zip(routes.offers[binds].tolist(), caps[binds].astype(int).tolist(), strict=True))
    pools = tuple(
        replace(pool, max_instances=cap_of.get(offers.offer(pool.instance_type, spot=pool.spot)))
        for pool in uncapped.listed_pools
    )
    return (
        uncapped
        if pools == uncapped.pools
        else replace(uncapped, pools=pools, size_delay_hours=size_delay_hours)
    )
