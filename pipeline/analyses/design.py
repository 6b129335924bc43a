"""Choosing what `placement.pools: auto` leaves open: pools, idle time, caps and priority. Every choice is replayed."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from pipeline.analyses.licenses import check_tokens
from pipeline.costing.buying.advice import Advice
from pipeline.costing.demand.period import HOUR
from pipeline.costing.placement.layout import Layout, as_pools
from pipeline.costing.placement.pool_model import MAX_POOLS, PoolModel
from pipeline.costing.placement.routing import listed_caps
from pipeline.costing.placement.shared_fleet import OverloadError
from pipeline.costing.placement.waits import WaitFigures
from pipeline.costing.scenario import Scenario
from pipeline.settings.model import Placement
from pipeline.support.arrays import count_codes
from pipeline.support.parallel import threads
from pipeline.support.progress import Progress, silent

IDLE_SECONDS = (60, 180, 600, 1800)  # ParallelCluster counts idle time in minutes
MAX_CAP_LEVEL = 3
_MAX_SIZE_DELAY_HOURS = 24
_POOL_GAIN = 0.0005  # of the instance bill: what a change of pools must save
_BATCH = 4
_MOST_BLOCKS = 50
_CAP_TOLERANCE = 0.01  # of the caps: closer than this to too few, the search stops
_CAP_ROUNDS = 4  # each narrows the cap to a third of its range


@dataclass(frozen=True)
class Effort:
    """How hard to search. It counts replays, not seconds, so the same input always gives the same cluster."""

    pool_trials: int
    rivals: int  # sets of fewer pools that are capped too, since large pools gain most from caps
    delay_factors: tuple[float, ...]  # of the allowed 95th percentile; the first that is cheapest wins
    cap_gain: float  # of the instance bill: what caps must save to be worth the waits
    exact: bool  # whether trials of caps size their commitments in full, as a curve that is shown must


def replay_steps(scenario: Scenario) -> int:
    """Roughly. A job takes a step for each of its instances, until they come in blocks."""
    steps = np.minimum(scenario.matching.fit.count, _MOST_BLOCKS).astype(np.int64)
    return max(int(steps @ count_codes(scenario.needs.shape, len(steps))), 1)


def is_large(scenario: Scenario) -> bool:
    return replay_steps(scenario) > 200_000


def size_delay_hours(p95_hours: float, factor: float = 2) -> float:
    """How far to put small jobs first. The longer the allowed waits, the more a large job can yield."""
    return min(float(np.ceil(p95_hours * factor)), _MAX_SIZE_DELAY_HOURS)


def quick_effort(scenario: Scenario) -> Effort:
    if is_large(scenario):
        return Effort(0, 0, (2,), 0.005, exact=False)
    return Effort(8, 1, (0, 2), 0.005, exact=False)


def full_effort(scenario: Scenario) -> Effort:
    replays = int(np.clip(20_000_000 // replay_steps(scenario), 4, 120))
    return Effort(replays, 3 if replays > 60 else 0, (0, 0.5, 2) if replays > 60 else (2,), 0, exact=True)


@dataclass(frozen=True)
class CapTrial:
    layout: Layout
    placement: Placement
    waits: WaitFigures
    meets: bool
    cost: float  # the whole bill; infinite where a quick search had no need of it
    replayed: Scenario | None = None  # kept for the cheapest so far, since a replay is large


def recommend(scenario: Scenario, progress: Progress = silent) -> Scenario:
    """The scenario on the cluster that we would set up for it."""
    placement, fresh = scenario.config.placement, scenario.vary(layout=Layout())
    if placement.mode == "per_job" or placement.pools != "auto":
        return check_tokens(fresh)
    search, effort = Search(progress), quick_effort(fresh)
    return check_tokens(search.best_capped([search.choose_pools(fresh, effort)], effort)[0])


def beats(trial: Scenario, other: Scenario) -> bool:
    """Whether the trial saves enough to be worth the change.

    The whole bill decides, since volumes and fees are paid by the instance.
    """
    return trial.cost < other.cost - _POOL_GAIN * other.priced.cost


class Search:
    def __init__(self, progress: Progress) -> None:
        self._progress, self.tried = progress, 0

    def cheapest(self, held: Scenario, trials: Iterable[Scenario]) -> Scenario:
        """The cheapest of the trials that `beats` the scenario in hand, or else `held` itself."""

        def price(trial: Scenario) -> Scenario | None:
            try:
                return trial if trial.cost >= 0 else None
            except OverloadError:
                return None

        with threads() as pool:
            for trial in pool.map(price, trials):
                self._count()
                held = trial if trial and beats(trial, held) else held
        return held

    def choose_pools(self, start: Scenario, effort: Effort) -> Scenario:
        """Choose pools and idle time. The result has no caps, and its commitments are sized roughly."""
        best = _laid_out(start.vary(near=Advice(), billed_period=None), cap_level=None, size_delay_hours=0)
        best = best.vary(billed_period=best.period)
        self._count()
        if not best.priced.cost:
            return best
        others = [_laid_out(best, pools=None, use_spot=False)] if best.usage.spot_hourly.any() else []
        if effort.pool_trials and not best.config.placement.owned_groups:
            others.append(_laid_out(best, pools=()))  # every job on its per-job type
        best = self.choose_idle(self.cheapest(best, others), effort)
        model, seen, misses = None, set[frozenset[int]](), 0
        for _ in range(effort.pool_trials // _BATCH):
            model = model or PoolModel(best.matching, best.placement, best.selection.period)
            # The model is rough, so it only says which neighbours are worth a replay first.
            pools = listed_caps(best.matching, best.placement.main_pools)
            seen.add(frozenset(pools))
            known = [pool for pool in pools if pool in model.candidates]
            ranked = sorted([tuple(known), *model.neighbours(known)], key=model.estimate)
            batch = list(islice((option for option in ranked if frozenset(option) not in seen), _BATCH))
            seen.update(map(frozenset, batch))
            better = self.cheapest(
                best, [_laid_out(best, pools=as_pools(best.offers, each)) for each in batch]
            )
            misses, best = misses + 1 if better is best else 0, better
            if misses == 4:
                break
        return _laid_out(best, pools=best.placement.main_pools)

    def choose_idle(self, best: Scenario, effort: Effort) -> Scenario:
        if best.config.placement.idle_seconds is not None or not effort.pool_trials:
            return best
        pools = best.placement.main_pools
        others = (seconds for seconds in IDLE_SECONDS if seconds != best.shifts.layout.idle_seconds)
        return self.cheapest(best, [_laid_out(best, pools=pools, idle_seconds=seconds) for seconds in others])

    def best_capped(
        self, finalists: list[Scenario], effort: Effort
    ) -> tuple[Scenario, list[CapTrial], Scenario]:
        """Cap each set of pools, and a few rivals with fewer pools.

        Returns the cheapest, its trials, and the same pools without caps.
        """
        first = finalists[-1]
        if effort.rivals and _may_queue(first):
            model = PoolModel(first.matching, first.placement, first.selection.period)
            sets = dict.fromkeys(model.best(most) for most in (1, 2, 4, MAX_POOLS))
            rivals = [_laid_out(first, pools=as_pools(first.offers, each)) for each in sets if each]
            others = [rival for rival in rivals if rival.placement != first.placement]
            finalists = finalists + sorted(others, key=lambda rival: rival.cost)[: effort.rivals]
        distinct = {each.placement: each for each in finalists}.values()
        return min(
            ((*self.choose_caps(each, effort), each) for each in distinct), key=lambda entry: entry[0].cost
        )

    def choose_caps(self, rough: Scenario, effort: Effort) -> tuple[Scenario, list[CapTrial]]:
        """The cheapest caps that meet the waits, priced in full.

        Also returns the trials that used the same priority rule.
        """
        uncapped, given = rough.vary(near=None) if effort.exact else rough, rough.config.placement
        trials = [
            CapTrial(uncapped.shifts.layout, uncapped.placement, uncapped.waits.planned, True, uncapped.cost)
        ]
        if _may_queue(rough):
            _, p95_hours = rough.waits.allowed_hours(given)
            delays = [size_delay_hours(p95_hours, factor) for factor in effort.delay_factors]
            for delay_hours in dict.fromkeys(
                delays if given.size_delay_hours is None else [given.size_delay_hours]
            ):
                self._narrow(uncapped, delay_hours, effort, trials)
        best = _cheapest_met(trials)
        if best.cost > trials[0].cost - effort.cap_gain * uncapped.priced.cost:
            best = trials[0]
        # The plainer rule, if it does as well. A quick search has no time for that.
        if best.layout.size_delay_hours and effort.exact and 0 not in effort.delay_factors:
            plain = self._try_caps(uncapped, best.layout._replace(size_delay_hours=0), effort, trials)
            if plain and plain.meets and plain.cost <= best.cost:
                trials.append(best := plain)
        chosen = (best.replayed or uncapped).vary(layout=best.layout, near=None)
        # The caps may have been for plans that are not advised.
        if chosen.priced.barred and not beats(chosen, plain_cluster := uncapped.vary(near=None)):
            chosen, best = plain_cluster, trials[0]
        delay_hours = best.layout.size_delay_hours
        shown = [
            replace(trial, replayed=None)
            for trial in trials
            if trial is trials[0] or trial.layout.size_delay_hours == delay_hours
        ]
        return chosen.vary(billed_period=None), shown

    def _narrow(self, uncapped: Scenario, delay_hours: float, effort: Effort, trials: list[CapTrial]) -> None:
        """Search for the lowest caps that meet the waits, adding to `trials`.

        Steps are finest at low caps, where the bill changes most.
        """
        low, high = 0.0, float(np.sqrt(MAX_CAP_LEVEL))

        def at(root: float) -> Layout:
            return uncapped.shifts.layout._replace(cap_level=root**2, size_delay_hours=delay_hours)

        for _ in range(_CAP_ROUNDS):
            fewest, enough = (_instances(uncapped.vary(layout=at(root)).placement) for root in (low, high))
            if enough - fewest < _CAP_TOLERANCE * fewest and high < np.sqrt(MAX_CAP_LEVEL):
                break
            lower, upper = low + (high - low) / 3, high - (high - low) / 3
            layouts = map(at, (lower, upper))
            with threads() as pool:
                pair = list(pool.map(partial(self._try_caps, uncapped, effort=effort, known=trials), layouts))
            for trial in filter(None, pair):
                if all(trial.placement != known.placement for known in trials):
                    trials.append(trial)
            leader = _cheapest_met(trials)
            trials[1:] = (each if each is leader else replace(each, replayed=None) for each in trials[1:])
            self.tried += len(pair)
            self._progress("Choosing the cluster", self.tried, None)
            meets = [bool(trial and trial.meets) for trial in pair]
            low, high = (low, lower) if meets[0] else (lower, upper) if meets[1] else (upper, high)

    def _try_caps(
        self, uncapped: Scenario, layout: Layout, effort: Effort, known: list[CapTrial]
    ) -> CapTrial | None:
        capped = uncapped.vary(layout=layout)
        if same := next((trial for trial in known if trial.placement == capped.placement), None):
            return same
        try:
            meets = capped.waits.meet(capped.placement, uncapped.waits.planned)
        except OverloadError:
            return None
        cost = capped.cost if meets or effort.exact else np.inf
        return CapTrial(layout, capped.placement, capped.waits.planned, meets, cost, capped)

    def _count(self) -> None:
        self.tried += 1
        self._progress("Choosing the cluster", self.tried, None)


def _cheapest_met(trials: list[CapTrial]) -> CapTrial:
    return min((trial for trial in trials if trial.meets), key=lambda trial: trial.cost)


def _instances(placement: Placement) -> float:
    """The sum of the caps. None at all counts as endless."""
    return sum(pool.max_instances or 0 for pool in placement.listed_pools) or np.inf


def _may_queue(uncapped: Scenario) -> bool:
    """Whether caps are worth trying: waits must be allowed, and commitments possible.

    Without commitments a cap saves too little.
    """
    given = uncapped.config.placement
    already_spent = (given.arrival, given.max_wait) == ("start", "logged")
    allowed = uncapped.waits.allowed_hours(given)[0] > given.boot_seconds / HOUR and not already_spent
    selection, plans = uncapped.selection, uncapped.config.savings_plans.commitments
    return allowed and plans != "none" and selection.period.representative and not selection.is_peak


def _laid_out(scenario: Scenario, **changes: object) -> Scenario:
    return scenario.vary(layout=scenario.shifts.layout._replace(**changes))  # type: ignore[arg-type]
