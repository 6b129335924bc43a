"""Which pool launches for each shape, and how the shape is cut into whole instances and one part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.costing.demand.shapes import MIB_PER_GIB, Shapes
from pipeline.costing.placement.fit import fill, shares
from pipeline.costing.placement.matching import Matching
from pipeline.settings.model import Placement
from pipeline.support.arrays import Array, batches

CORES, MEM, GPUS, POOL, WHOLE = range(5)
OWNED, HOME = range(2)
MAX_POOL_INSTANCES = 1 << 20  # the cap of a pool that has none


@dataclass(frozen=True)
class Routes:
    """Route `2 * shape + 1` is for jobs that may use Spot, `2 * shape` for the rest."""

    offers: Array  # by pool: the listed pools, then per-job types for shapes that they miss, then owned nodes
    caps: Array
    demands: Array  # as `replay` takes them; HOME's pool is -1 for a route that cannot run
    lenders: Array


def share_costs(matching: Matching, offers: Array, share: Array, may_use_spot: Array | bool) -> Array:
    """By offer and shape: dollars per hour of site run time, if the rest of the instance is put to use."""
    barred = matching.offers.is_spot(offers)[:, None] & ~(may_use_spot & (share <= 1))
    return np.where(barred, np.inf, share * matching.offers.work_price[offers, None])


def plan_routes(
    matching: Matching, placement: Placement, listed: Sequence[int], caps: Sequence[int]
) -> Routes:
    """Each route's home is the listed pool where its share costs least, or else its own per-job type."""
    offers, shapes, fit = matching.offers, matching.needs.shapes, matching.fit
    pools, limits = np.array(listed, int), np.array(caps, float)
    home = np.column_stack([fit.offer, fit.spot_offer])
    lenders = np.zeros(len(shapes), np.int64)
    for rows in batches(len(shapes) if len(pools) else 0, 4096):
        share = shares(shapes[rows], offers, pools % len(offers), fit.may_split[rows])
        share[share > limits[:, None]] = np.inf
        for spot in (0, 1):
            cost = share_costs(matching, pools, share, bool(spot))
            home[rows, spot] = np.where(
                np.isfinite(cost.min(axis=0)), pools[cost.argmin(axis=0)], home[rows, spot]
            )
        # Spot pools lend nothing, since only some jobs may be interrupted.
        holds = (share <= 1) & ~offers.is_spot(pools)[:, None]
        lenders[rows] = (holds << np.arange(len(pools))[:, None]).sum(axis=0)
    home = home.reshape(-1)
    extra = np.setdiff1d(home, [*listed, offers.unpriced])
    pool_offers = np.concatenate([pools, extra, [offers.owned]]).astype(np.int16)
    owned = placement.owned
    pool_caps = np.concatenate(
        [limits, np.full(len(extra), MAX_POOL_INSTANCES), [owned.nodes if owned else 0]]
    )
    pool_of = np.full(len(offers.price), -1)
    pool_of[pool_offers] = np.arange(len(pool_offers))

    sizes = pool_sizes(matching, placement, pool_offers)
    routed = shapes[np.repeat(np.arange(len(shapes)), 2)]
    exclusive = placement.multi_node == "exclusive"
    demands = np.empty((len(routed), 2, WHOLE + 1), np.int32)
    demands[:, HOME] = _cut(routed, pool_of[home], sizes, pool_caps, exclusive)
    demands[:, OWNED] = _cut(routed, np.full(len(routed), len(pool_offers) - 1), sizes, pool_caps, exclusive)
    # A job that ran on one host stays on one of the site's own nodes.
    demands[(demands[:, OWNED, WHOLE] > 0) & ~routed.several_hosts, OWNED, POOL] = -1
    homeless = demands[:, HOME, POOL] < 0  # what EC2 cannot run waits for the site's own nodes, if they can
    demands[homeless, HOME] = demands[homeless, OWNED]
    lenders = np.where(demands[:, HOME, WHOLE] > 0, 0, np.repeat(lenders, 2))
    return Routes(
        pool_offers, pool_caps, demands, lenders & ~(1 << demands[:, HOME, POOL].clip(0, 62).astype(np.int64))
    )


def pool_sizes(matching: Matching, placement: Placement, pool_offers: Array) -> Array:
    """CORES, MEM and GPUS of one instance of each pool. The last pool is the owned nodes."""
    offers, owned = matching.offers, placement.owned
    sizes = np.column_stack([offers.by_offer(a, 1) for a in (offers.cores, offers.usable_mib, offers.gpus)])
    if owned:
        sizes[offers.owned] = owned.cores, max(1, int(owned.memory_gib * MIB_PER_GIB)), owned.gpus
    return np.asarray(sizes[pool_offers])


def _cut(shapes: Shapes, pool: Array, sizes: Array, caps: Array, exclusive: bool) -> Array:
    """A multi-node job fills whole instances; what is left keeps the job's mix of cores, memory and GPUs."""
    size = sizes[pool]
    share = fill(shapes, size[:, CORES], size[:, MEM], size[:, GPUS])
    fits = (pool >= 0) & (share <= caps[pool]) & (share <= shapes.cores)
    whole = np.where(fits, np.ceil(share) - 1, 0)
    totals = np.column_stack([shapes.cores, shapes.mem_mib, shapes.gpus])
    part = np.minimum(np.ceil(totals * (1 - whole / share)[:, None] - 1e-6), size)
    part[:, CORES] = part[:, CORES].clip(1)
    if exclusive:
        part[whole > 0] = size[whole > 0]
    return np.column_stack([part, np.where(fits, pool, -1), whole])
