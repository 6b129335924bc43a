"""Placement `per_job`: every run has instances of its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipeline.costing.demand.period import Period
from pipeline.costing.placement.fleet import Charges, Leases, Runs
from pipeline.costing.placement.matching import Matching
from pipeline.costing.placement.replay.billing import MIN_BILLED_SECONDS, interrupted_seconds
from pipeline.settings.model import Placement
from pipeline.support.arrays import Array, batches
from pipeline.support.jit import kernel, step


class _Terms(NamedTuple):
    """By shape, as in `Fit`; then by offer."""

    offer: Array
    spot_offer: Array
    instances: Array
    price: Array
    speed: Array
    interruptions_per_hour: float
    overhead_seconds: float  # booting and idling


class _Held(NamedTuple):
    """By job."""

    offer: Array
    instances: Array
    run_seconds: Array
    billed_seconds: Array


@step
def _billed_seconds(terms: _Terms, run_seconds: float, interruptions_per_hour: float) -> float:
    seconds = interrupted_seconds(run_seconds, interruptions_per_hour) + terms.overhead_seconds
    return float(max(seconds, MIN_BILLED_SECONDS))


@kernel
def _hold(terms: _Terms, shapes: Array, work_seconds: Array, may_use_spot: Array, held: _Held) -> None:
    """A job goes to Spot if it may and, with its restarts, costs no more there."""
    for job, shape in enumerate(shapes):
        offer, spot = terms.offer[shape], terms.spot_offer[shape]
        seconds = _billed_seconds(terms, work_seconds[job] / terms.speed[offer], 0.0)
        if may_use_spot[job]:
            on_spot = _billed_seconds(
                terms, work_seconds[job] / terms.speed[spot], terms.interruptions_per_hour
            )
            if terms.price[spot] * on_spot <= terms.price[offer] * seconds:
                offer, seconds = spot, on_spot
        held.offer[job], held.instances[job] = offer, terms.instances[shape]
        held.run_seconds[job], held.billed_seconds[job] = work_seconds[job] / terms.speed[offer], seconds


@dataclass(frozen=True)
class PerJobFleet:
    """Nothing is stored per job: a batch is worked out from its shapes when it is asked for."""

    matching: Matching
    placement: Placement
    period: Period

    def used_offers(self) -> Array:
        fit = self.matching.fit
        return np.unique(np.concatenate([fit.offer, fit.spot_offer]))

    def leases(self) -> Iterator[Leases]:
        return map(self._leases, batches(len(self.matching.jobs)))

    def runs(self, rows: slice) -> Runs:
        held, start = self._held(rows), self._launched(rows) + self.placement.boot_seconds
        return Runs(held.offer, held.instances, start, held.run_seconds)

    def charges(self, rows: slice) -> Charges:
        leases = self._leases(rows)
        inside = self.period.seconds_between(leases.start, leases.end)
        outside = leases.end - leases.start - inside
        return Charges(leases.offer, leases.count, inside * leases.count, outside * leases.count)

    def priced(self) -> Array:
        return np.asarray((self.matching.fit.count > 0)[self.matching.needs.shape])

    def _leases(self, rows: slice) -> Leases:
        held, start = self._held(rows), self._launched(rows)
        return Leases(held.offer, held.instances, start, start + held.billed_seconds)

    def _launched(self, rows: slice) -> Array:
        return self.matching.jobs.arrival(self.placement.arrival, rows).astype(float)

    def _held(self, rows: slice) -> _Held:
        matching, fit, offers = self.matching, self.matching.fit, self.matching.offers
        overhead = float(self.placement.boot_seconds + self.placement.effective_idle_seconds)
        per_hour = float(matching.spot.interruptions_per_hour)
        terms = _Terms(
            fit.offer, fit.spot_offer, fit.count, offers.price, offers.offer_speed, per_hour, overhead
        )
        shapes = matching.needs.shape[rows]
        offer, count, run, billed = (
            np.empty(len(shapes), kind) for kind in (np.intp, np.int32, float, float)
        )
        held = _Held(offer, count, run, billed)
        _hold(terms, shapes, matching.jobs.work_seconds(rows), matching.may_use_spot[rows], held)
        return held
