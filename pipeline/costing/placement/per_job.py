"""Placement `per_job`: every run has instances of its own."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.costing.demand.period import Period
from pipeline.costing.placement.fleet import Charges, Leases, Runs
from pipeline.costing.placement.matching import Matching
from pipeline.costing.placement.replay.billing import MIN_BILLED_SECONDS, interrupted_seconds
from pipeline.settings.model import Placement
from pipeline.support.arrays import Array, batches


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
        held, matching = self._leases(rows), self.matching
        seconds = matching.jobs.work_seconds(rows) / matching.offers.offer_speed.take(held.offer)
        return Runs(held.offer, held.count, held.start + self.placement.boot_seconds, seconds)

    def charges(self, rows: slice) -> Charges:
        held = self._leases(rows)
        inside = self.period.seconds_between(held.start, held.end)
        return Charges(
            held.offer, held.count, inside * held.count, (held.end - held.start - inside) * held.count
        )

    def priced(self) -> Array:
        return np.asarray((self.matching.fit.count > 0)[self.matching.needs.shape])

    def _leases(self, rows: slice) -> Leases:
        matching, price = self.matching, self.matching.offers.price
        shape, run_seconds = matching.needs.shape[rows], matching.jobs.work_seconds(rows)
        offer = matching.fit.offer.take(shape)
        seconds = self._billed_seconds(offer, run_seconds, 0)
        short = np.flatnonzero(matching.may_use_spot[rows])
        spot_offer = matching.fit.spot_offer.take(shape[short])
        spot_seconds = self._billed_seconds(
            spot_offer, run_seconds[short], matching.spot.interruptions_per_hour
        )
        cheaper = price[spot_offer] * spot_seconds <= price[offer[short]] * seconds[short]
        offer[short[cheaper]], seconds[short[cheaper]] = spot_offer[cheaper], spot_seconds[cheaper]
        start = matching.jobs.arrival(self.placement.arrival, rows).astype(float)
        return Leases(offer, matching.fit.count.take(shape), start, start + seconds)

    def _billed_seconds(self, offer: Array, run_seconds: Array, interruptions_per_hour: float) -> Array:
        running = run_seconds / self.matching.offers.offer_speed.take(offer)
        overhead = self.placement.boot_seconds + self.placement.effective_idle_seconds
        return np.asarray(interrupted_seconds(running, interruptions_per_hour) + overhead).clip(
            MIN_BILLED_SECONDS
        )
