"""A few pools for the jobs that the main pools cannot hold, in place of a pool for each one's own type."""

from dataclasses import fields

import numpy as np

from pipeline.costing.demand.shapes import Shapes
from pipeline.costing.placement.fit import shares
from pipeline.costing.placement.matching import Matching
from pipeline.costing.placement.routing import cheapest_pools, own_offers, share_costs
from pipeline.support.arrays import distinct_rows

MAX_POOLS = 30  # in all. ParallelCluster takes 50, and each is a queue that someone must look after
_WORTHWHILE = 0.002  # a pool must save this share of what all jobs cost on instances of their own


def fallback_offers(matching: Matching, main: dict[int, int], linger_seconds: float) -> tuple[int, ...]:
    """Start from each job's own type, and drop the pool that is missed least until every one is worth having."""
    offers, fit, own = matching.offers, matching.fit, own_offers(matching)
    count = np.repeat(fit.count, 2)
    seconds = matching.seconds_by_route(linger_seconds + 1)
    dollars = seconds * count * offers.work_price[own]
    missed = np.flatnonzero((dollars > 0) & (cheapest_pools(matching, main, whole=False) == offers.unpriced))
    if not len(missed):
        return ()
    # Jobs with the same own type move together, so the largest of each of their needs stands for them.
    group, examples = distinct_rows(
        [own[missed], count[missed], missed % 2, matching.needs.shapes.rule[missed // 2]]
    )
    example, shapes = missed[examples], matching.needs.shapes[missed // 2]
    largest = np.zeros((len(fields(Shapes)), len(examples)), np.int64)
    for row, field in zip(largest, fields(Shapes), strict=True):
        np.maximum.at(row, group, getattr(shapes, field.name).astype(np.int64))
    needs = Shapes(
        *(row.astype(getattr(shapes, f.name).dtype) for row, f in zip(largest, fields(Shapes), strict=True))
    )
    pools = np.unique(own[example])
    instances = np.ceil(shares(needs, offers, pools % len(offers), count[example] > 1))
    hours = np.bincount(group, seconds[missed])
    cost = share_costs(matching, pools, instances, example % 2 == 1) * hours
    cost[np.searchsorted(pools, own[example]), np.arange(len(example))] = np.bincount(group, dollars[missed])
    while len(pools) > 1:
        best, second = np.sort(cost, axis=0)[:2]
        loss = np.bincount(cost.argmin(axis=0), np.minimum(second - best, 1e300), len(pools))
        crowded = len(pools) + len(main) > MAX_POOLS
        if loss.min() > (1e299 if crowded else _WORTHWHILE * dollars.sum()):
            break
        pools, cost = np.delete(pools, loss.argmin()), np.delete(cost, loss.argmin(), axis=0)
    return tuple(pools.tolist())
