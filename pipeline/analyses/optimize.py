"""The search for the cheapest plan: placement mode, pools, idle time, commitments, and what is opted into."""

from collections.abc import Iterable, Iterator
from itertools import islice, product
from typing import Any

import numpy as np
import pandas as pd

from pipeline.analyses.lower_bound import lower_bound
from pipeline.analyses.report.assembly import build_report
from pipeline.analyses.report.cluster import replay_work
from pipeline.analyses.report.peaks import pools_to_set_up
from pipeline.analyses.results import Plan
from pipeline.analyses.ways import ways
from pipeline.costing.buying.commitments import NO_COMMITMENTS
from pipeline.costing.findings import Finding, Say, found
from pipeline.costing.placement.pool_model import PoolModel
from pipeline.costing.placement.shared_fleet import arrival_seconds, job_routes, listed_pools
from pipeline.costing.scenario import Scenario
from pipeline.settings import Config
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
_GAIN = 0.0005  # a change must save this share


def _beats(trial: Scenario, other: Scenario) -> bool:
    """The whole bill decides, since volumes and fees are paid by the instance."""
    return trial.cost < other.cost - _GAIN * other.priced.cost


class _Search:
    def __init__(self, start: Scenario, progress: Progress) -> None:
        self._start, self._progress = start, progress
        self._replays = int(np.clip(_REPLAY_STEPS // max(replay_work(start), 1), *_REPLAYS))
        self.tried = 0

    def prices_as_much(self, other: Scenario) -> bool:
        """Leaving a job unpriced would pass for a saving."""
        return not ((other.matching.fit.count == 0) & (self._start.matching.fit.count > 0)).any()

    def cheapest(self, trials: Iterable[Scenario], held: Scenario | None = None) -> Scenario:
        """The cheapest of these, or `held` if none is worth the change."""

        def price(trial: Scenario) -> tuple[Scenario, float]:
            rough = trial.vary(near=NO_COMMITMENTS, billed_period=self._start.period)
            return rough, rough.cost

        with threads() as pool:
            for trial, _ in pool.map(price, trials):
                self.tried += 1
                self._progress("Trying plans", self.tried, None)
                if held is None or _beats(trial, held):
                    held = trial
        assert held is not None
        return held

    def first_shared(self, scenario: Scenario) -> Scenario:
        """With the config's pools, or the model's."""
        shared = scenario.vary({"placement.mode": "shared"})
        auto = shared.config.placement.pools == "auto"
        return self.cheapest([_with_pools(shared, _model(shared).best()) if auto else shared])

    def tune(self, best: Scenario) -> Scenario:
        best = self._tune_idle(best)
        if _has_caps(best.config):
            return best
        model, seen = _model(best), set()
        misses, last = 0, self.tried + self._replays
        while misses < _PATIENCE and self.tried < last:
            pools = list(listed_pools(best.matching, best.config.placement) or ())
            # The model is rough, so it only says which neighbours are worth a replay first.
            seen.add(frozenset(pools))
            known = [pool for pool in pools if pool in model.candidates]
            ranked = sorted([tuple(known), *model.neighbours(known)], key=model.estimate)
            batch = list(islice((option for option in ranked if frozenset(option) not in seen), _BATCH))
            seen.update(map(frozenset, batch))
            better = self.cheapest([_with_pools(best, option) for option in batch], best)
            misses, best = misses + 1 if better is best else 0, better
        return self._tune_idle(best)

    def alternative(
        self, best: Scenario, changes: dict[str, Any], per_job: Placement | None
    ) -> Scenario | None:
        """The best plan under other settings, if they can run the workload."""
        other = best.vary(changes if _has_caps(best.config) else changes | {"placement.pools": "auto"})
        try:
            if not self.prices_as_much(other):
                return None
            shared = self.tune(self.first_shared(other))
        except HpccostError:  # a capped pool's type is not sold there
            return None
        return self.cheapest([other.vary({"placement": per_job})] if per_job else [], shared)

    def _tune_idle(self, best: Scenario) -> Scenario:
        others = (s for s in IDLE_SECONDS if s != best.config.placement.effective_idle_seconds)
        return self.cheapest([best.vary({"placement.idle_seconds": seconds}) for seconds in others], best)


def _model(scenario: Scenario) -> PoolModel:
    return PoolModel(scenario.matching, scenario.config.placement, job_routes(scenario.matching))


def _with_pools(scenario: Scenario, pools: Iterable[int]) -> Scenario:
    offers = scenario.offers
    listed = tuple(Pool(instance_type=offers.offer_names[p], spot=bool(offers.is_spot(p))) for p in pools)
    return scenario.vary({"placement.pools": listed})


def _has_caps(config: Config) -> bool:
    pools = config.placement.pools
    return not isinstance(pools, str) and any(pool.max_instances for pool in pools)


def _opt_ins(config: Config) -> Iterator[tuple[Finding, dict[str, Any]]]:
    options = config.optimize
    if added := sorted(set(options.arch) - set(config.instances.arch)):
        yield found("step.arch", arch=added), {"instances.arch": [*config.instances.arch, *added]}
    for region in options.regions:
        yield found("step.region", region=region), {"region": region}
    for years in options.term_years:
        yield found("step.term", years=years), {"savings_plans.term_years": years}
    for minutes in options.spot_max_minutes:
        yield found("step.spot_limit", minutes=minutes), {"spot.max_minutes": minutes}


def find_plan(given: Scenario, say: Say, progress: Progress) -> Plan:
    held, placement = given.config.savings_plans.commitments, given.config.placement
    # Caps and owned nodes are facts about the site, and only a replay can respect them.
    must_share = _has_caps(given.config) or placement.owned is not None
    idle_seconds = placement.idle_seconds if placement.mode == "per_job" else None
    alone = {"mode": "per_job", "idle_seconds": idle_seconds, "pools": "auto", "arrival": "start"}
    best = start = given.vary(
        {"placement": alone, "savings_plans.commitments": "none" if held == "none" else "optimal"}
    )
    search, by_way = _Search(start, progress), ways(start)
    steps = [(found(f"step.{way}"), by_way[way].cost) for way in ("on_demand", "spot")]
    steps.append((found("step.savings_plans"), start.priced.cost))
    first = search.first_shared(start.vary({"placement": placement}))
    tuned = search.tune(first)
    if must_share or tuned.cost < best.cost:
        sharing = found("step.owned" if placement.owned else "step.share")
        if first.priced.cost < best.priced.cost and tuned is not first:
            steps += [(sharing, first.priced.cost), (found("step.tune"), tuned.priced.cost)]
        else:
            steps.append((sharing, tuned.priced.cost))
        best = tuned
    for step, changes in _opt_ins(given.config):
        other = search.alternative(best, changes, None if must_share else start.config.placement)
        if other and _beats(other, best):
            best = other
            steps.append((step, best.priced.cost))

    final = best.vary(near=None, billed_period=None)
    if final.priced.commitments is not None:
        final = final.vary({"savings_plans.commitments": final.priced.commitments})
    cost = final.priced.cost
    if (start.fleet.priced() & ~final.fleet.priced()).any():
        steps[3:] = [(found("step.over_cap"), cost)]
    bound = None if must_share else _bound(search, start, final, placement.arrival)
    replaced = (found("commitments_replaced"),) if isinstance(held, Commitments) else ()
    return Plan(
        config=final.config,
        report=build_report(final, say, progress, replaced),
        steps=_step_table([(say(step), each) for step, each in (*steps[:-1], (steps[-1][0], cost))], final),
        lower_bound=bound,
        lower_bound_yearly=None if bound is None else final.period.yearly(bound),
        gap_share=cost / bound - 1 if bound else None,
        plans_tried=search.tried + 1,
        pools=pools_to_set_up(final),
    )


def _bound(search: _Search, start: Scenario, final: Scenario, arrival: str) -> float:
    """The least over every region, term, architecture and arrival time that the search could have chosen."""
    config, options = start.config, start.config.optimize
    widest = {"spot.max_minutes": max((config.spot.max_minutes, *options.spot_max_minutes))}
    plans = final.period.representative and config.savings_plans.commitments != "none"
    bounds, priced = [], start.matching.fit.count > 0
    for region, years, arch, when in product(
        {config.region, *options.regions},
        {config.savings_plans.term_years, *options.term_years},
        {config.instances.arch, tuple(sorted({*config.instances.arch, *options.arch}))},
        {arrival, "start"},
    ):
        changes = {"region": region, "savings_plans.term_years": years, "instances.arch": arch}
        other = start.vary({**changes, **widest, "placement.arrival": when})
        if search.prices_as_much(other):
            times, boot_seconds = (
                arrival_seconds(other.matching, other.config.placement),
                config.placement.boot_seconds,
            )
            bounds.append(lower_bound(other.matching, times, boot_seconds, final.usage, priced, plans=plans))
    return min(bounds)


def _step_table(steps: list[tuple[str, float]], final: Scenario) -> pd.DataFrame:
    rows = [(*steps[0], 0.0)]
    for label, cost in steps[1:]:
        if abs(rows[-1][1] - cost) > 1e-9 * cost:  # a step that changes nothing is no step
            rows.append((label, cost, rows[-1][1] - cost))
    yearly = final.period.yearly
    return pd.DataFrame(
        [(label, cost, yearly(cost), saving, yearly(saving)) for label, cost, saving in rows],
        columns=["step", "cost", "yearly", "saving", "saving_yearly"],
    )
