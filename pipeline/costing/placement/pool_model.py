"""Picking pools for a workload without replaying it: a rough model of packing, and a greedy search over it."""

from collections.abc import Iterator, Sequence

import numpy as np

from pipeline.costing.demand.period import Period
from pipeline.costing.placement.fit import contenders, shares
from pipeline.costing.placement.matching import Matching
from pipeline.costing.placement.routing import own_offers, share_costs
from pipeline.settings.model import Placement
from pipeline.support.arrays import Array, batches, distinct_rows

MAX_POOLS = 12
_CLASSES = 200  # the dearest groups of like shapes stand for the workload
_MOMENTS = 400  # at which running jobs are counted
_CANDIDATES = 60
_WORTHWHILE = 0.002  # a pool must save this share of the estimate


class PoolModel:
    """Estimates the mean hourly cost of a set of pools from how many jobs of each class run at once."""

    def __init__(self, matching: Matching, placement: Placement, period: Period) -> None:
        offers, fit = matching.offers, matching.fit
        routes, self._running = _classes(matching, placement, period)
        shape, on_spot = routes // 2, routes % 2 == 1
        own = own_offers(matching)[routes]
        self._alone = offers.work_price[own] * fit.count[shape] * self._running.mean(axis=1)

        on_sale = np.concatenate(
            [contenders(offers, offers.on_demand), contenders(offers, offers.spot) + len(offers)]
        )
        share = shares(matching.needs.shapes[shape], offers, on_sale % len(offers), fit.may_split[shape])
        cost = share_costs(matching, on_sale, share, on_spot)
        # A candidate could save much if packed perfectly, or is the type that a dear class takes alone.
        could_save = (
            np.maximum(1 - cost / (offers.work_price[own] * fit.count[shape] * 1.25), 0) @ self._alone
        )
        could_save += (on_sale[:, None] == own) @ self._alone
        best = np.argsort(-could_save, kind="stable")[: min(_CANDIDATES, np.count_nonzero(could_save))]
        self.candidates: list[int] = on_sale[best].tolist()
        self._cost = dict(zip(self.candidates, cost[best], strict=True))
        self._share = dict(zip(self.candidates, share[best], strict=True))
        self._price = offers.work_price
        self._exclusive = placement.multi_node == "exclusive"
        self._known: dict[tuple[int, bytes], float] = {}

    def estimate(self, pools: Sequence[int]) -> float:
        cost = np.array([*(self._cost[pool] for pool in pools), np.full(len(self._alone), 1e300)])
        home = cost.argmin(axis=0)
        shared = sum(self._pool_cost(pool, home == index) for index, pool in enumerate(pools))
        return shared + float(self._alone[home == len(pools)].sum())

    def _pool_cost(self, pool: int, members: Array) -> float:
        key = (pool, members.tobytes())
        if key not in self._known:
            share, running = self._share[pool][members], self._running[members]
            whole = np.ceil(share) - 1
            part = np.where(self._exclusive & (whole > 0), 1, share - whole)
            # Like jobs leave a gap when they do not divide an instance, and unlike ones fill about half of it.
            # The tasks of a multi-node job leave none.
            packed = np.where(whole > 0, part, (part + 1 / np.floor(1 / part + 1e-9)) / 2)
            load, jobs = packed @ running, running.sum(axis=0)
            parts = np.minimum(np.maximum(load + 0.3 + 0.3 * np.sqrt(load), 1), jobs)
            self._known[key] = float(self._price[pool] * (whole @ running + parts).mean())
        return self._known[key]

    def neighbours(self, pools: Sequence[int]) -> Iterator[tuple[int, ...]]:
        """The sets that are one pool more, less or different."""
        fewer = [tuple(other for other in pools if other != pool) for pool in pools]
        yield from fewer
        for kept in ([tuple(pools)] if len(pools) < MAX_POOLS else []) + fewer:
            yield from ((*kept, pool) for pool in self.candidates if pool not in pools)

    def best(self, most: int = MAX_POOLS) -> tuple[int, ...]:
        pools: tuple[int, ...] = ()
        while True:
            options = (option for option in self.neighbours(pools) if len(option) <= most)
            step = min(options, key=self._penalised, default=pools)
            if self._penalised(step) >= self._penalised(pools):
                return pools
            pools = step

    def _penalised(self, pools: Sequence[int]) -> float:
        return self.estimate(pools) * (1 + _WORTHWHILE * len(pools))


def _classes(matching: Matching, placement: Placement, period: Period) -> tuple[Array, Array]:
    """A route that stands for each class, and the class's running jobs at evenly spread moments."""
    jobs, shapes, route = matching.jobs, matching.needs.shapes, matching.route
    cores = np.where(shapes.cores <= 128, shapes.cores, 128 + np.log(shapes.cores) * 20).astype(int)
    memory = (np.log1p(shapes.mem_mib) * 8).astype(int)
    group, _ = distinct_rows(
        [cores, memory, shapes.gpus, shapes.gpu_class, shapes.several_hosts, shapes.rule]
    )
    route_class = (2 * group[:, None] + np.arange(2)).reshape(-1)
    linger_seconds = placement.boot_seconds + placement.effective_idle_seconds / 2 + 1
    seconds = matching.seconds_by_route(linger_seconds)
    dollars = seconds * np.repeat(matching.offers.work_price[matching.fit.offer] * matching.fit.count, 2)
    class_dollars = np.bincount(route_class, dollars)
    chosen = np.argsort(-class_dollars, kind="stable")[: min(_CLASSES, np.count_nonzero(class_dollars))]
    example = np.zeros(len(class_dollars), int)
    by_dollars = np.argsort(dollars, kind="stable")
    example[route_class[by_dollars]] = by_dollars
    row = np.full(len(class_dollars), len(chosen))
    row[chosen] = np.arange(len(chosen))

    first, last = (
        max(float(jobs.start.min()), period.start),
        min(jobs.finish.max() + linger_seconds, period.end),
    )
    step_seconds = (last - first) / _MOMENTS
    steps = np.zeros((len(chosen) + 1) * (_MOMENTS + 1))
    for rows in batches(len(jobs)):
        start = jobs.arrival(placement.arrival, rows).astype(float)
        end = start + jobs.run_seconds[rows]
        cell = row[route_class[route[rows]]] * (_MOMENTS + 1)
        for moment, change in ((start, 1.0), (end + linger_seconds, -1.0)):
            np.add.at(
                steps, cell + np.ceil((moment - first) / step_seconds).clip(0, _MOMENTS).astype(int), change
            )
    return example[chosen], steps.reshape(-1, _MOMENTS + 1).cumsum(axis=1)[:-1, :-1]
