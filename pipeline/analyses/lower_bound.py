"""A cost that no placement and no commitments can go below.

It rests on three facts, each true of any plan, however long its jobs queue:

1. Every plan is billed for the work that the log shows in the period.
2. No instance-hour costs less than the lowest of its type's on-demand price, its plan rates and, for a job that
   may use it, its Spot price.
3. Weigh cores, memory and GPUs in any fixed way: the jobs on an instance never add up to more than it. So a job
   costs at least its weighted share of the cheapest type that can hold it.

Every choice of weights gives a bound; the best on a grid is returned.
"""

from itertools import product

import numpy as np

from pipeline.costing.demand.period import HOUR, Period
from pipeline.costing.demand.shapes import MIB_PER_GIB, Shapes
from pipeline.costing.placement.fit import shares
from pipeline.costing.placement.matching import Matching
from pipeline.support.arrays import Array, batches, distinct_rows

_CORES_PER_GIB = (0, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1, 1e3)
_CORES_PER_GPU = (0, 16, 1e6)


def lower_bound(matching: Matching, period: Period, priced: Array, *, plans: bool) -> float:
    """For the jobs in `priced`."""
    offers, jobs = matching.offers, matching.jobs
    group, shapes, may_split = _lighter_shapes(matching)
    holds = np.isfinite(shares(shapes, offers, np.arange(len(offers)), may_split))
    hours = np.zeros((2, len(shapes)))  # of jobs that may not, and may, use Spot
    for rows in batches(len(jobs)):
        cell = (matching.may_use_spot[rows].astype(int), group[matching.needs.shape[rows]])
        np.add.at(
            hours, cell, jobs.work_seconds(rows) * jobs.share_inside(period, rows) * priced[rows] / HOUR
        )
    rates = [offers.on_demand, offers.instance_rate, offers.compute_rate] if plans else [offers.on_demand]
    price = np.fmin.reduce(rates)
    prices = np.nan_to_num([price, np.fmin(price, offers.spot)] / offers.speed, nan=np.inf)
    # GPU jobs and the rest never share an instance, so each may have its own weights.
    totals = [
        _cost(shapes, matching, holds, prices, hours, *w) for w in product(_CORES_PER_GIB, _CORES_PER_GPU)
    ]
    return float(np.max(totals, axis=0).sum())


def _lighter_shapes(matching: Matching) -> tuple[Array, Shapes, Array]:
    """Group shapes that differ by a little memory, and let the smallest stand for each group."""
    shapes, may_split = matching.needs.shapes, matching.fit.may_split
    memory = (np.log1p(shapes.mem_mib) * 20).astype(int)
    group, _ = distinct_rows(
        [shapes.cores, memory, shapes.gpus, shapes.gpu_class, shapes.names_gpu, may_split, shapes.rule]
    )
    smallest = np.zeros(group.max() + 1, int)
    largest_first = np.argsort(shapes.mem_mib, kind="stable")[::-1]
    smallest[group[largest_first]] = largest_first
    return group, shapes[smallest], may_split[smallest]


def _cost(
    shapes: Shapes,
    matching: Matching,
    holds: Array,
    prices: Array,
    hours: Array,
    per_gib: float,
    per_gpu: float,
) -> Array:
    """The bound under one weighting, for jobs without and with GPUs."""
    offers = matching.offers
    size = offers.cores + per_gib * offers.usable_mib / MIB_PER_GIB + per_gpu * offers.gpus
    need = shapes.cores + per_gib * shapes.mem_mib / MIB_PER_GIB + per_gpu * shapes.gpus
    cheapest = np.array([np.where(holds, (price / size)[:, None], np.inf).min(axis=0) for price in prices])
    cost = (np.where(hours > 0, cheapest, 0) * hours).sum(axis=0) * need
    return np.bincount(shapes.gpus > 0, cost, 2)
