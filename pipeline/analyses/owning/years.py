"""The cluster that each option needs in each year, as demand grows and today's nodes wear out."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pipeline.analyses.design import is_large, recommend
from pipeline.analyses.owning.mixes import Mixes, cheapest_count, resized, todays_nodes
from pipeline.costing.finance.cash import NewClusterCosts
from pipeline.costing.finance.lines import yearly_total
from pipeline.costing.placement.routing import owned_speed
from pipeline.costing.placement.shared_fleet import OverloadError
from pipeline.costing.scenario import Scenario
from pipeline.settings.model.compute import OwnedNodes
from pipeline.support.arrays import Array

_MAX_COPIED_JOBS = 200_000


@dataclass(frozen=True)
class Year:
    """One option's cluster in one year."""

    scenario: Scenario  # with that year's usage
    new_nodes: Array  # by kind
    keeps_todays: bool


class Level:
    """The options at one level of demand. Growth copies every job; what is left over scales the result."""

    def __init__(
        self, cloud: Scenario, today: tuple[OwnedNodes, ...], costs: NewClusterCosts, scale: Array
    ) -> None:
        self.cloud, self.today, self._costs, self.mixes = cloud, today, costs, Mixes(cloud)
        shape = ("cores", "memory_gib", "gpus", "gpu_model", "cpu", "price")
        self._kinds = [OwnedNodes(0, **{key: getattr(node, key) for key in shape}) for node in costs.kinds]
        speeds = [owned_speed(node.cpu, cloud.jobs.site_score) * node.cores for node in costs.kinds]
        self._order = np.argsort(
            costs.yearly_per_node / speeds, kind="stable"
        )  # jobs try the best value first
        self._stated = np.array([-1 if node.count is None else node.count for node in costs.kinds]) / scale

    def _groups(self, counts: Array) -> list[OwnedNodes]:
        return [*self.today, *resized([self._kinds[kind] for kind in self._order], counts[self._order])]

    @cached_property
    def own_counts(self) -> Array:
        counts, free = (
            self._stated.clip(0).round().astype(int),
            [k for k in self._order if self._stated[k] < 0],
        )
        fixed = [group for group in self._groups(counts) if group.nodes]
        counts[free] = self.mixes.fewest(fixed, [self._kinds[kind] for kind in free]) if free else []
        return np.asarray(counts)

    @cached_property
    def own(self) -> Scenario:
        return self.mixes.alone(self._groups(self.own_counts))

    def hybrid(self, counts: Array) -> Scenario:
        return self.mixes.bursting(self._groups(counts)) if self.today or counts.any() else self.cloud

    def best_shares(self) -> Array:
        """By kind: how much of what `own` needs is worth owning when the rest can be rented."""
        counts = self.own_counts.copy()

        def yearly(kind: int, count: int) -> float:
            trial = np.where(np.arange(len(counts)) == kind, count, counts)
            mix = self.mixes.bursting(self._groups(trial))
            try:
                if (self.own.fleet.priced() & ~mix.fleet.priced()).any():
                    return np.inf
            except OverloadError:
                return np.inf
            rented = yearly_total(line for line in mix.lines if line.owner == "cloud")
            return rented + float(trial @ self._costs.yearly_per_node)

        for kind in np.argsort(-counts * self._costs.yearly_per_node).tolist():
            if counts[kind] and self._stated[kind] < 0:
                costs = cheapest_count(
                    partial(yearly, kind), int(counts[kind]), 3 if is_large(self.cloud) else 5
                )
                counts[kind] = min(sorted(costs), key=costs.__getitem__)
        return np.asarray(counts / self.own_counts.clip(1))


class Years:
    def __init__(self, base: Scenario, today: tuple[OwnedNodes, ...], costs: NewClusterCosts) -> None:
        self._base, self._today, self._costs = base, today, costs
        self._with_gpus = (base.jobs.count("num_gpus") > 0)[base.jobs.kind]
        self._clouds: dict[tuple[int, ...], Scenario] = {}
        self._levels: dict[object, Level] = {}
        self.count, self.has_todays = base.config.finance.years, bool(today)

    def _level(self, year: int, keep: bool) -> tuple[Level, Array]:
        """The options at this year's demand.

        Also returns the growth that copying jobs did not cover, for work without and with GPUs.
        """
        config, jobs = self._base.config, self._base.jobs
        demand = (1 + np.array([config.finance.growth.cpu, config.finance.growth.gpu])) ** year
        copies = np.floor(demand + 1e-9).clip(1, max(_MAX_COPIED_JOBS // len(jobs), 1)).astype(int)
        scale, key = demand / copies, tuple(copies.tolist())
        if key not in self._clouds:
            rows = np.repeat(np.arange(len(jobs)), copies[self._with_gpus.astype(int)])
            grown = jobs if len(rows) == len(jobs) else jobs.take(rows)
            self._clouds[key] = recommend(self._base.vary(jobs=grown, token_copies=key[0]))
        alive = self._today if keep and config.on_prem and year + 0.5 <= config.on_prem.years_left else ()
        today = resized(alive, [group.nodes / scale[int(group.gpus > 0)] for group in alive])
        by_kind = self._by_kind(scale)
        stated = [
            round(node.count / each)
            for node, each in zip(self._costs.kinds, by_kind, strict=True)
            if node.count
        ]
        if (whole_key := (key, today, *stated)) not in self._levels:
            self._levels[whole_key] = Level(self._clouds[key], today, self._costs, by_kind)
        return self._levels[whole_key], scale

    def _all_levels(self, keep: bool) -> list[tuple[Level, Array]]:
        return [self._level(year, keep) for year in range(self.count)]

    def _by_kind(self, scale: Array) -> Array:
        return np.asarray(scale[[int(node.gpus > 0) for node in self._costs.kinds]])

    def _year(self, scenario: Scenario, counts: Array, scale: Array, keeps_todays: bool) -> Year:
        usage = scenario.usage
        by_offer = scale[usage.offers.by_offer(usage.offers.accelerated)[usage.used].astype(int)]
        nodes = np.ceil(counts * self._by_kind(scale) - 1e-6).astype(int)
        stated = [
            count if node.count is None else node.count
            for node, count in zip(self._costs.kinds, nodes, strict=True)
        ]
        bought = np.where(counts > 0, np.array(stated, int), 0)
        tokens = scenario.shifts.token_copies * float(scale[0])  # they grow as the work without GPUs does
        return Year(
            scenario.vary(usage=by_offer[:, None], token_cost=tokens, near=None), bought, keeps_todays
        )

    def cloud(self) -> list[Year]:
        none = np.zeros(len(self._costs.kinds), int)
        return [self._year(level.cloud, none, scale, False) for level, scale in self._all_levels(False)]

    def own(self, keep: bool) -> list[Year]:
        """With `keep`, today's nodes serve while they last."""
        levels = self._all_levels(keep)
        return [self._year(level.own, level.own_counts, scale, bool(level.today)) for level, scale in levels]

    def hybrid(self, keep: bool) -> list[Year]:
        """The share to own is chosen once, on the middle year of those that need new nodes."""
        levels = self._all_levels(keep)
        buying = [level for level, _ in levels if level.own_counts.any()] or [levels[0][0]]
        shares, mixes = buying[len(buying) // 2].best_shares(), {}
        for level, _ in levels:
            if level not in mixes:
                counts = np.rint(level.own_counts * shares).astype(int)
                mixes[level] = level.hybrid(counts), counts
        return [self._year(*mixes[level], scale, bool(level.today)) for level, scale in levels]


def plan_years(given: Scenario, costs: NewClusterCosts) -> Years:
    """Of the config without its owned nodes, which are today's, and with one staff for whatever is owned."""
    config, own = given.config, given.config.on_prem
    today = todays_nodes(given, own) if own and own.years_left else ()
    today = resized(today, np.ceil([group.nodes * given.selection.work_share - 1e-6 for group in today]))
    held = config.savings_plans.commitments
    changes: dict[str, object] = {
        "placement": {"mode": "shared", "owned": None, "more_owned": ()},
        "savings_plans.commitments": held if isinstance(held, str) else "optimal",
        "on_prem": replace(costs.today, staff_per_year=costs.staff_per_year),
    }
    if not config.placement.bursts:
        changes["placement.pools"] = "auto"
    return Years(given.vary(changes), today, costs)
