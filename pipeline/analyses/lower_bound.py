"""A cost that no placement and no commitments can go below.

It rests on three facts, each true of any plan:

1. Weigh cores, memory and GPUs in any fixed way: the jobs on an instance never add up to more than it. So
   a job costs at least its weighted share of the cheapest type that can hold it.
2. A commitment is owed every hour. Charge all of it to the busiest share `q` of the hours: there, an
   instance-hour costs at least the smaller of its price and its plan rate over `q`, and elsewhere nothing.
3. A job is certainly running from one boot after it arrives until its run time, on the fastest type, is up.

Every choice of weights and of `q` gives a bound; the best on a grid is returned.
"""

from itertools import product

import numpy as np

from pipeline.costing.buying.usage import Usage
from pipeline.costing.demand.period import HOUR
from pipeline.costing.demand.shapes import MIB_PER_GIB, Shapes
from pipeline.costing.placement.fit import shares
from pipeline.costing.placement.matching import Matching
from pipeline.support.arrays import Array, batches, distinct_rows

_CORES_PER_GIB = (0, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1, 1e3)
_CORES_PER_GPU = (0, 16, 1e6)


def lower_bound(
    matching: Matching,
    arrival: Array,
    boot_seconds: float,
    usage: Usage,
    priced_shapes: Array,
    *,
    plans: bool,
) -> float:
    """For the shapes in `priced_shapes`. `usage` only guides the choice of busy hours."""
    offers, period, jobs = matching.offers, usage.period, matching.jobs
    group, shapes, may_split = _lighter_shapes(matching)
    types = np.arange(len(offers))
    holds = np.isfinite(shares(shapes, offers, types, may_split))
    plan_rate = np.fmin(offers.instance_rate, offers.compute_rate) if plans else np.full(len(offers), np.nan)

    hourly = usage.plans.on_demand.sum(axis=0) + usage.spot_hourly
    busiest = np.argsort(-hourly / period.hour_shares, kind="stable")
    # With one type, the best `q` is its plan rate over its price.
    ratios = np.fmin(usage.plans.instance_ratio, usage.plans.compute_ratio)
    main_ratios = ratios[np.argsort(-usage.plans.on_demand.sum(axis=1))[:3]] if plans else np.zeros(0)
    edges = np.append(period.grid, period.grid[-1] + HOUR).clip(period.start, period.end)
    best = 0.0
    for wanted in {1.0, *([0.5, 0.75] if plans else []), *main_ratios[main_ratios < 1].round(3).tolist()}:
        chosen = busiest[: max(1, round(wanted * len(busiest)))]
        busy_seconds = np.zeros(len(edges))
        busy_seconds[period.kept[chosen] + 1] = period.hour_shares[chosen] * HOUR
        clock = busy_seconds.cumsum()
        hours = np.zeros((2, len(shapes)))  # of jobs that may not, and may, use Spot
        for rows in batches(len(jobs)):
            shape, first = matching.needs.shape[rows], arrival[rows].astype(float)
            begun = np.interp(first + boot_seconds, edges, clock)
            ended = np.interp(first + jobs.run_seconds[rows] / max(offers.speed), edges, clock)
            cell = (matching.may_use_spot[rows].astype(int), group[shape])
            np.add.at(hours, cell, (ended - begun).clip(0) * priced_shapes[shape] / HOUR)
        price = np.fmin(offers.on_demand, plan_rate * period.hours * HOUR / clock[-1])
        prices = np.nan_to_num([price, np.fmin(price, offers.spot)], nan=np.inf)
        # GPU jobs and the rest never share an instance, so each may have its own weights.
        totals = [
            _cost(shapes, matching, holds, prices, hours, *w) for w in product(_CORES_PER_GIB, _CORES_PER_GPU)
        ]
        best = max(best, float(np.max(totals, axis=0).sum()))
    return best


def _lighter_shapes(matching: Matching) -> tuple[Array, Shapes, Array]:
    """Group shapes that differ by a little memory, and let the smallest stand for each group."""
    shapes, may_split = matching.needs.shapes, matching.fit.may_split
    memory = (np.log1p(shapes.mem_mib) * 20).astype(int)
    group, _ = distinct_rows(
        [shapes.cores, memory, shapes.gpus, shapes.gpu_class, shapes.names_gpu, may_split]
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
