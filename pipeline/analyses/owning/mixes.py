"""The same work on owned nodes, with or without bursting. Every mix is a scenario like any other."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pipeline.analyses.design import size_delay_hours
from pipeline.costing.buying.advice import Advice
from pipeline.costing.demand.load import HourlySum
from pipeline.costing.demand.tokens import most_at_once
from pipeline.costing.placement.layout import Layout
from pipeline.costing.placement.shared_fleet import OverloadError, SharedFleet
from pipeline.costing.placement.waits import WaitFigures
from pipeline.costing.scenario import Scenario
from pipeline.jobs.site_facts import host_counts
from pipeline.settings.model import OnPrem
from pipeline.settings.model.compute import OwnedNodes
from pipeline.support.arrays import Array, batches
from pipeline.support.parallel import threads

Groups = Sequence[OwnedNodes]
_AMPLE_NODES = 1_000_000
_AMPLE_GIB = 1e6
_PATIENCE = (16, 4)  # multiples of the allowed wait to try before bursting; few jobs wait that long
_SIZING_STEPS = 6


def todays_nodes(scenario: Scenario, own: OnPrem) -> tuple[OwnedNodes, ...]:
    """`placement.owned`, or else nodes like those that the log ran on, with the memory that its jobs need."""
    if stated := scenario.config.placement.owned_groups:
        return stated
    jobs = scenario.all_jobs
    hosts, gpus = host_counts(jobs.kinds, scenario.config.site), jobs.count("num_gpus")
    size = int(min(np.ceil(jobs.count("num_cores") / hosts).max(), own.cores, 100_000))
    gpus_per_node, gpu_nodes = int(min(np.ceil(gpus / hosts).max(), 1024)), 0
    if gpus_per_node:
        peak = most_at_once(*jobs.interval(slice(None)), gpus[jobs.kind])
        gpu_nodes = min(math.ceil(peak / gpus_per_node), own.cores // size)
    node = OwnedNodes(0, size, _AMPLE_GIB, price=own.purchase_price * size / own.cores)
    cpu_nodes = min(own.cores // size - gpu_nodes, _AMPLE_NODES)
    groups = replace(node, nodes=cpu_nodes), replace(node, nodes=gpu_nodes, gpus=gpus_per_node)
    return tuple(group for group in groups if group.nodes)


def resized(groups: Groups, counts: Sequence[float] | Array) -> tuple[OwnedNodes, ...]:
    return tuple(replace(group, nodes=round(count)) for group, count in zip(groups, counts, strict=True))


class Mixes:
    """Mixes of owned and rented nodes for one all-cloud scenario.

    Each runs the same jobs and must meet the same `placement.max_wait`.
    """

    def __init__(self, cloud: Scenario) -> None:
        given = cloud.config.placement
        held = cloud.config.savings_plans.commitments
        shared = {
            "mode": "shared",
            "pools": "auto",
            "owned": None,
            "more_owned": (),
            "burst_after_minutes": 0,
        }
        layout = Layout(cloud.shifts.layout.pools, cloud.shifts.layout.use_spot)
        sized = {
            "placement": shared,
            "savings_plans.commitments": held if isinstance(held, str) else "optimal",
        }
        self.uncapped = cloud.vary(sized, layout=layout, near=Advice(), billed_period=cloud.period)
        self._floor: WaitFigures = self.uncapped.waits.planned
        mean_hours, p95_hours = self.uncapped.waits.allowed_hours(given)
        if (given.arrival, given.max_wait) == ("start", "logged"):
            mean_hours = p95_hours = 0
        # No job waits longer than this and a boot, so it always meets the waits.
        self._safe_minutes = max(60 * min(mean_hours, p95_hours) - given.boot_seconds / 60, 0)
        stated = given.size_delay_hours
        self._delay_hours = size_delay_hours(p95_hours) if stated is None else stated

    def _with(self, groups: Groups, **placement: object) -> Scenario:
        changes = {"more_owned": tuple(groups), "size_delay_hours": self._delay_hours, **placement}
        return self.uncapped.vary({"placement": changes})

    def meets(self, scenario: Scenario) -> bool:
        try:
            return scenario.waits.meet(scenario.placement, self._floor)
        except OverloadError:
            return False

    def alone(self, groups: Groups) -> Scenario:
        return self._with(groups, pools=())

    def bursting(self, groups: Groups) -> Scenario:
        """Jobs wait for the owned nodes as long as the waits allow, or as long as the config says."""
        if stated := self.uncapped.config.placement.burst_after_minutes:
            return self._with(groups, burst_after_minutes=stated)
        for times in _PATIENCE if self._safe_minutes else ():
            if self.meets(
                patient := self._with(groups, burst_after_minutes=min(times * self._safe_minutes, 1e6))
            ):
                return patient
        return self._with(groups, burst_after_minutes=self._safe_minutes)

    def fewest(self, fixed: Groups, kinds: Groups) -> Array:
        """How many of each kind meet the waits without bursting, beside the fixed nodes.

        Every kind gets the same share of the way from its mean use to its peak, and then as few as will do.
        """
        ample = self.alone([*fixed, *resized(kinds, [_AMPLE_NODES] * len(kinds))])
        assert isinstance(ample.fleet, SharedFleet)
        low, high = (counts[len(fixed) :] for counts in _use(ample, ample.fleet))

        def enough(counts: Array) -> bool:
            trial = self.alone([*fixed, *resized(kinds, counts)])
            return self.meets(trial) and bool((trial.fleet.priced() == ample.fleet.priced()).all())

        if enough(low):
            return low
        for _ in range(_SIZING_STEPS):
            if (high - low).max(initial=0) > 1:
                middle = (low + high + 1) // 2
                low, high = (low, middle) if enough(middle) else (middle, high)
        for kind in range(len(kinds)):
            while high[kind] - low[kind] > max(1, high[kind] // 200):
                middle = np.where(np.arange(len(kinds)) == kind, (low + high) // 2, high)
                if enough(middle):
                    high = middle
                else:
                    low[kind] = middle[kind]
        return high


def _use(scenario: Scenario, fleet: SharedFleet) -> tuple[Array, Array]:
    """By group of owned nodes: the least that could do the work, and the most that were ever in use."""
    groups = len(scenario.placement.owned_groups)
    hours = HourlySum(groups + 1, scenario.period)
    for rows in batches(len(scenario.jobs)):
        runs = fleet.runs(rows)
        hours.add(fleet.result.placed.pool[rows] + 1, runs.share, runs.start, runs.start + runs.seconds)
    peak = fleet.result.peak_nodes[:groups]
    return np.minimum(np.ceil(hours.finish()[1:].mean(axis=1) - 1e-3).astype(int), peak), peak.copy()


def cheapest_count(cost: Callable[[int], float], most: int, halvings: int) -> dict[int, float]:
    """The cost at counts from 0 to `most`, ever closer around the cheapest."""
    costs: dict[int, float] = {}
    step, wanted = most / 4, {round(most * quarter / 4) for quarter in range(5)}
    for _ in range(halvings + 1):
        fresh = sorted(wanted - set(costs))
        with threads() as pool:
            costs |= zip(fresh, pool.map(cost, fresh), strict=True)
        best, step = min(sorted(costs), key=costs.__getitem__), max(step / 2, 1)
        wanted = {min(max(round(best + side * step), 0), most) for side in (-1, 1)}
    return costs
