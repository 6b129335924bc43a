"""The search for the cheapest plan: placement mode, pools, idle time, commitments, and what is opted into."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any

import numpy as np
import pandas as pd

from instance_types import Catalog
from pipeline.analyses.lower_bound import lower_bound
from pipeline.analyses.report.assembly import build_report
from pipeline.analyses.report.cluster import replay_work
from pipeline.analyses.report.peaks import pools_to_set_up
from pipeline.analyses.results import Plan
from pipeline.costing.buying.commitments import NO_COMMITMENTS
from pipeline.costing.buying.usage import Priced, price_headline
from pipeline.costing.demand.selection import Selection
from pipeline.costing.placement.matching import Matching, match
from pipeline.costing.placement.offers import allowed_offers
from pipeline.costing.placement.pool_model import PoolModel
from pipeline.costing.placement.shared_fleet import arrival_seconds, job_routes, listed_pools
from pipeline.costing.scenario import Study, study
from pipeline.jobs.ledger import Ledger
from pipeline.settings import Config, override
from pipeline.settings.model import Commitments, Placement, Pool
from pipeline.support.arrays import threads
from pipeline.support.errors import HpccostError
from pipeline.support.progress import Progress

# ParallelCluster counts idle time in minutes.
IDLE_SECONDS = (60, 180, 600, 1800)
# The effort is a count of replays, not a time, so that the same input always gives the same plan.
_REPLAY_STEPS = 30_000_000
_REPLAYS = (8, 120)
_BATCH = 4
_PATIENCE = 4  # batches without a gain
_REPLACED = "The config fixes commitments, but the plan sizes its own, as if you held none yet."
_GAIN = 0.0005  # a change must save this share


@dataclass(frozen=True)
class _Trial:
    matching: Matching
    cost: float  # of instances
    bill: float  # decides between trials, since volumes and fees are paid by the instance

    def beats(self, other: "_Trial") -> bool:
        return self.bill < other.bill - _GAIN * other.cost


class _Search:
    def __init__(
        self, selection: Selection, start: Study, prices: Callable[[Config], Catalog], progress: Progress
    ) -> None:
        self._selection, self._start, self._prices, self._progress = selection, start, prices, progress
        self._replays = int(np.clip(_REPLAY_STEPS // max(replay_work(start), 1), *_REPLAYS))
        self.tried = 0

    def rematch(self, config: Config, changes: dict[str, Any]) -> Matching | None:
        """Under other settings; None if they leave a job unpriced, which would pass for a saving."""
        config, base = override(config, changes), self._start.matching
        matching = match(base.jobs, allowed_offers(self._prices(config), config), config, base.needs)
        return None if ((matching.fit.count == 0) & (base.fit.count > 0)).any() else matching

    def trial(self, matching: Matching, priced: Priced) -> _Trial:
        return _Trial(matching, priced.cost, self._start.bill(priced).cost)

    def cheapest(self, matchings: Iterable[Matching], held: _Trial | None = None) -> _Trial:
        """The cheapest of these, or `held` if none is worth the change."""

        def price(matching: Matching) -> _Trial:
            # A copy is priced, so that the per-job arrays that it caches are not kept.
            return self.trial(
                matching, price_headline(replace(matching), self._selection.period, NO_COMMITMENTS)[1]
            )

        with threads() as pool:
            for trial in pool.map(price, matchings):
                self.tried += 1
                self._progress("Trying plans", self.tried, None)
                if held is None or trial.beats(held):
                    held = trial
        assert held is not None
        return held

    def first_shared(self, matching: Matching) -> _Trial:
        """With the config's pools, or the model's."""
        matching = _placed(matching, mode="shared")
        if matching.config.placement.pools == "auto":
            matching = _with_pools(matching, _model(matching).best())
        return self.cheapest([matching])

    def tune(self, best: _Trial) -> _Trial:
        best = self._tune_idle(best)
        if _has_caps(best.matching.config):
            return best
        model, seen = _model(best.matching), set()
        pools, misses, last = _pools_of(best.matching), 0, self.tried + self._replays
        while misses < _PATIENCE and self.tried < last:
            # The model is rough, so it only says which neighbours are worth a replay first.
            seen.add(frozenset(pools))
            known = [pool for pool in pools if pool in model.candidates]
            ranked = sorted([tuple(known), *model.neighbours(known)], key=model.estimate)
            batch = list(islice((option for option in ranked if frozenset(option) not in seen), _BATCH))
            seen.update(map(frozenset, batch))
            found = self.cheapest([_with_pools(best.matching, option) for option in batch], best)
            misses = misses + 1 if found is best else 0
            best, pools = found, _pools_of(found.matching)
        return self._tune_idle(best)

    def alternative(
        self, config: Config, changes: dict[str, Any], per_job: Placement | None
    ) -> _Trial | None:
        """The best plan under other settings, if they can run the workload."""
        try:
            matching = self.rematch(
                config, changes if _has_caps(config) else changes | {"placement.pools": "auto"}
            )
            if matching is None:
                return None
            shared = self.tune(self.first_shared(matching))
        except HpccostError:  # a capped pool's type is not sold there
            return None
        alone = [replace(matching, config=replace(matching.config, placement=per_job))] if per_job else []
        return self.cheapest(alone, shared)

    def _tune_idle(self, best: _Trial) -> _Trial:
        others = (s for s in IDLE_SECONDS if s != best.matching.config.placement.effective_idle_seconds)
        return self.cheapest([_placed(best.matching, idle_seconds=seconds) for seconds in others], best)


def _model(matching: Matching) -> PoolModel:
    return PoolModel(matching, job_routes(matching, use_spot=True))


def _placed(matching: Matching, **changes: Any) -> Matching:
    config = matching.config
    return replace(matching, config=replace(config, placement=replace(config.placement, **changes)))


def _with_pools(matching: Matching, pools: Iterable[int]) -> Matching:
    offers = matching.offers
    return _placed(
        matching, pools=tuple(Pool(offers.offer_names[p], bool(offers.is_spot(p)), None) for p in pools)
    )


def _pools_of(matching: Matching) -> list[int]:
    return list(listed_pools(matching, use_spot=True) or ())


def _has_caps(config: Config) -> bool:
    pools = config.placement.pools
    return not isinstance(pools, str) and any(pool.max_instances for pool in pools)


def _opt_ins(config: Config) -> Iterator[tuple[str, dict[str, Any]]]:
    options = config.optimize
    if added := sorted(set(options.arch) - set(config.instances.arch)):
        yield f"Allow {' and '.join(added)}", {"instances.arch": [*config.instances.arch, *added]}
    yield from ((f"Move to {region}", {"region": region}) for region in options.regions)
    yield from ((f"{years}-year plans", {"savings_plans.term_years": years}) for years in options.term_years)
    yield from (
        (f"Spot for limits up to {m:g} minutes", {"spot.max_minutes": m}) for m in options.spot_max_minutes
    )


def find_plan(
    selection: Selection,
    ledger: Ledger | None,
    prices: Callable[[Config], Catalog],
    config: Config,
    progress: Progress,
) -> Plan:
    replaced = isinstance(config.savings_plans.commitments, Commitments)
    if config.savings_plans.commitments != "none":
        config = override(config, {"savings_plans.commitments": "optimal"})
    # Caps and owned nodes are facts about the site, and only a replay can respect them.
    must_share = _has_caps(config) or config.placement.owned is not None
    idle_seconds = config.placement.idle_seconds if config.placement.mode == "per_job" else None
    plain = replace(
        config.placement, mode="per_job", idle_seconds=idle_seconds, pools="auto", arrival="start"
    )
    start = study(selection, prices(config), replace(config, placement=plain))
    search = _Search(selection, start, prices, progress)
    steps = [
        ("On demand, an instance per job", start.ways["on_demand"].cost),
        ("Spot for the runs that allow it", start.ways["spot"].cost),
        ("Savings Plans", start.headline.cost),
    ]
    best = search.trial(start.matching, start.headline)
    first = search.first_shared(replace(start.matching, config=config))
    tuned = search.tune(first)
    if must_share or tuned.bill < best.bill:
        sharing = "Share instances between jobs"
        if config.placement.owned:
            sharing = "Fill your own nodes first (their cost is not here), and share instances"
        if first.cost < best.cost and tuned is not first:
            steps += [(sharing, first.cost), ("Tune pools and idle time", tuned.cost)]
        else:
            steps.append((sharing, tuned.cost))
        best = tuned

    for label, changes in _opt_ins(config):
        found = search.alternative(best.matching.config, changes, None if must_share else plain)
        if found and found.beats(best):
            best = found
            steps.append((label, best.cost))

    chosen = best.matching.config
    final = study(selection, prices(chosen), chosen)
    if final.headline.commitments is not None:
        chosen = replace(
            chosen, savings_plans=replace(chosen.savings_plans, commitments=final.headline.commitments)
        )
        final = study(selection, prices(chosen), chosen)
    cost = final.headline.cost
    if (start.fleet.priced() & ~final.fleet.priced()).any():
        steps[3:] = [("Share instances, and leave out the jobs that exceed a cap", cost)]
    bound = None if must_share else _bound(search, start, final, config)
    report = build_report(final, ledger, progress)
    return Plan(
        config=chosen,
        report=replace(report, warnings=(_REPLACED,) * replaced + report.warnings),
        steps=_step_table([*steps[:-1], (steps[-1][0], cost)], final),
        lower_bound=bound,
        lower_bound_yearly=None if bound is None else final.period.yearly(bound),
        gap_share=cost / bound - 1 if bound else None,
        plans_tried=search.tried + 1,
        pools=pools_to_set_up(final),
    )


def _bound(search: _Search, start: Study, final: Study, config: Config) -> float:
    """The least over every region, term, architecture and arrival time that the search could have chosen."""
    options = config.optimize
    widest = {"spot.max_minutes": max((config.spot.max_minutes, *options.spot_max_minutes))}
    plans = final.period.representative and config.savings_plans.commitments != "none"
    bounds = []
    for region, years, arch in product(
        {config.region, *options.regions},
        {config.savings_plans.term_years, *options.term_years},
        {config.instances.arch, tuple(sorted({*config.instances.arch, *options.arch}))},
    ):
        changes = {"region": region, "savings_plans.term_years": years, "instances.arch": arch, **widest}
        if matching := search.rematch(config, changes):
            priced = start.matching.fit.count > 0
            for arrival in {config.placement.arrival, "start"}:
                times = arrival_seconds(_placed(matching, arrival=arrival))
                bounds.append(lower_bound(matching, times, final.headline.usage, priced, plans=plans))
    return min(bounds)


def _step_table(steps: list[tuple[str, float]], final: Study) -> pd.DataFrame:
    rows = [(*steps[0], 0.0)]
    for label, cost in steps[1:]:
        if abs(rows[-1][1] - cost) > 1e-9 * cost:  # a step that changes nothing is no step
            rows.append((label, cost, rows[-1][1] - cost))
    yearly = final.period.yearly
    return pd.DataFrame(
        [(label, cost, yearly(cost), saving, yearly(saving)) for label, cost, saving in rows],
        columns=["step", "cost", "yearly", "saving", "saving_yearly"],
    )
