"""Which pool each shape goes to, and what it asks of that pool's nodes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pipeline.costing.demand.pace import processor_score
from pipeline.costing.demand.shapes import MIB_PER_GIB, Shapes, known_class
from pipeline.costing.placement.fit import fill, shares
from pipeline.costing.placement.matching import Matching
from pipeline.costing.placement.replay.records import DEMAND, NONE, POOL
from pipeline.settings.model import Placement, Pool
from pipeline.support.arrays import Array, batches
from pipeline.support.errors import HpccostError

MAX_POOL_INSTANCES = 1 << 20  # the cap of a pool that has none


@dataclass(frozen=True)
class Routes:
    """Route `2 * shape + 1` is for jobs that may use Spot, `2 * shape` for the rest."""

    # By pool: the owned nodes, the config's pools, then per-job types for shapes that those miss.
    offers: Array
    listed: Array  # by pool: whether it is a main one. The rest take only jobs that no main pool can hold
    pools: Array  # as the replay takes them
    demands: Array  # by route: on each group of owned nodes, then in its rented pool
    home_option: Array  # the demand in whose pool it queues

    @property
    def home(self) -> Array:
        """By route: its demand in the pool where it queues. The pool is NONE for one that cannot run."""
        return np.asarray(self.demands[np.arange(len(self.demands)), self.home_option])


def share_costs(matching: Matching, offers: Array, share: Array, may_use_spot: Array | bool) -> Array:
    """By offer and shape: dollars per hour of site run time, if the rest of the instance is put to use."""
    barred = matching.offers.is_spot(offers)[:, None] & ~(may_use_spot & (share <= 1))
    return np.where(barred, np.inf, share * matching.offers.work_price[offers, None])


def own_offers(matching: Matching) -> Array:
    """By route: the offer that it would take with instances to itself."""
    fit, price = matching.fit, matching.offers.work_price
    cheaper = (fit.spot_offer != matching.offers.unpriced) & (price[fit.spot_offer] <= price[fit.offer])
    return np.column_stack([fit.offer, np.where(cheaper, fit.spot_offer, fit.offer)]).reshape(-1)


def listed_caps(matching: Matching, pools: Iterable[Pool]) -> dict[int, int]:
    """The cap of each listed pool, by offer."""
    offers, caps = matching.offers, dict[int, int]()
    for pool in pools:
        offer = offers.offer(pool.instance_type, spot=pool.spot)
        if offer is None:
            raise HpccostError(
                f"placement.pools: {pool.instance_type.lower()} is not sold {'on Spot' if pool.spot else 'on demand'} "
                f"in {offers.region}, or the instances section rules it out."
            )
        cap = MAX_POOL_INSTANCES if pool.max_instances is None else pool.max_instances
        caps[offer] = min(caps.get(offer, 0) + cap, MAX_POOL_INSTANCES)
    return caps


def plan_routes(matching: Matching, placement: Placement, in_use: Array) -> Routes:
    """A route takes the main pool where its share costs least, or else the cheapest fallback, or else its own type."""
    offers, groups = matching.offers, placement.owned_groups
    caps, main = listed_caps(matching, placement.listed_pools), listed_caps(matching, placement.main_pools)
    rented = np.full(len(in_use), offers.unpriced)
    if placement.bursts:
        fallbacks = {offer: cap for offer, cap in caps.items() if offer not in main}
        rented = own_offers(matching)
        for tier in (
            cheapest_pools(matching, fallbacks, whole=True),
            cheapest_pools(matching, main, whole=False),
        ):
            rented = np.where(tier == offers.unpriced, rented, tier)
    extra = np.setdiff1d(rented[in_use], [*caps, offers.unpriced])
    pool_offers = np.array([*[offers.owned] * len(groups), *caps, *extra], np.int16)
    pools = np.zeros(len(pool_offers), POOL)
    for name, by_type in (("cores", offers.cores), ("mem", offers.usable_mib), ("gpus", offers.gpus)):
        pools[name] = offers.by_offer(by_type)[pool_offers]
    pools["cap"] = [*(group.nodes for group in groups), *caps.values(), *[MAX_POOL_INSTANCES] * len(extra)]
    pools["speed"], pools["owned"] = offers.offer_speed[pool_offers], pool_offers == offers.owned
    pools["boot_seconds"] = np.where(pools["owned"], 0, placement.boot_seconds)
    pools["interruptions_per_hour"] = np.where(
        offers.is_spot(pool_offers), matching.spot.interruptions_per_hour, 0
    )

    routed = matching.needs.shapes[np.arange(len(in_use)) // 2]
    demands, exclusive = np.zeros((len(routed), len(groups) + 1), DEMAND), placement.multi_node == "exclusive"
    served = np.zeros(len(routed), bool)  # by owned nodes without GPUs
    for number in sorted(range(len(groups)), key=lambda number: groups[number].gpus > 0):
        group = groups[number]
        pools[["cores", "mem", "gpus"]][number] = (
            group.cores,
            max(1, group.memory_gib * MIB_PER_GIB),
            group.gpus,
        )
        pools["speed"][number] = owned_speed(group.cpu, matching.jobs.site_score)
        demands[:, number] = _demands(routed, np.full(len(routed), number), pools, exclusive)
        # A job that ran on one host stays on one of the site's own nodes.
        unfit = (demands["nodes"][:, number] > 1) & ~routed.several_hosts
        if group.gpus:  # other jobs would keep GPU jobs from them
            unfit |= served
        if group.gpu_model:
            unfit |= (
                (routed.gpus > 0)
                & (routed.gpu_class > known_class("gpu_model", group.gpu_model))
                & routed.names_gpu
            )
        demands["pool"][unfit, number] = NONE
        served |= (demands["pool"][:, number] != NONE) & (not group.gpus)
    pool_of = np.full(len(offers.price), NONE)
    pool_of[pool_offers[len(groups) :]] = np.arange(len(groups), len(pools))
    demands[:, -1] = _demands(routed, pool_of[rented], pools, exclusive)
    # What is not rented waits for the first of the site's own nodes that can hold it.
    usable = demands["pool"] != NONE
    home_option = np.where(usable[:, -1], len(groups), usable.argmax(axis=1))
    return Routes(pool_offers, np.isin(pool_offers, list(main)), pools, demands, home_option)


def owned_speed(cpu: str | None, site_score: float | None) -> float:
    """An owned node's speed against the site's processor. It is 1 unless both processors are known."""
    score = cpu and processor_score("cpu", cpu)
    return score / site_score if score and site_score else 1


def cheapest_pools(matching: Matching, caps: dict[int, int], *, whole: bool) -> Array:
    """For each route, the pool where it costs least, paying for its share of an instance or for `whole` ones.

    It is `Offers.unpriced` where no pool can hold it.
    """
    offers, shapes = matching.offers, matching.needs.shapes
    pools, limits = np.array(list(caps), int), np.array(list(caps.values()), float)
    home = np.full((len(shapes), 2), offers.unpriced)
    for rows in batches(len(shapes) if caps else 0, 4096):
        share = shares(shapes[rows], offers, pools % len(offers), matching.fit.may_split[rows])
        share[share > limits[:, None]] = np.inf
        for spot in (False, True):
            cost, column = (
                share_costs(matching, pools, np.ceil(share) if whole else share, spot),
                home[rows, int(spot)],
            )
            column[:] = np.where(np.isfinite(cost.min(axis=0)), pools[cost.argmin(axis=0)], column)
    return home.reshape(-1)


def _demands(shapes: Shapes, pool: Array, pools: Array, exclusive: bool) -> Array:
    """A job that fits one node is one unit. A larger one is a task per core, which may go wherever there is room.

    It takes whole nodes instead if it fills them exactly, has GPUs or must not share.
    """
    demands = np.zeros(len(shapes), DEMAND)
    demands["pool"] = NONE
    if not len(pools):
        return demands
    node = {name: pools[name][pool] for name in ("cores", "mem", "gpus", "cap")}
    share = fill(shapes, node["cores"], node["mem"], node["gpus"])
    holds = (pool != NONE) & (share <= shapes.cores)
    share = np.where(holds, share, 1)
    task_mib = np.ceil(shapes.mem_mib / shapes.cores)
    kinds = [share <= 1, exclusive | (shapes.gpus > 0) | (share == np.ceil(share))]
    demands["units"] = np.select(kinds, [1, np.ceil(share)], shapes.cores)
    demands["cores"] = np.select(kinds, [shapes.cores, node["cores"]], 1)
    demands["mem"] = np.select(kinds, [shapes.mem_mib, node["mem"]], task_mib).clip(0, 2**31 - 1)
    demands["gpus"] = np.select(kinds, [shapes.gpus, node["gpus"]], 0)
    tasks_per_node = np.minimum(node["cores"], node["mem"] // task_mib.clip(1)).clip(1)
    demands["nodes"] = np.select(kinds, [1, np.ceil(share)], np.ceil(shapes.cores / tasks_per_node))
    demands["share"] = np.select(kinds, [share, np.ceil(share)], share)
    demands["pool"] = np.where(holds & (demands["nodes"] <= node["cap"]), pool, NONE)
    return demands
