"""Placement `per_job`: every run has instances of its own."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.costing.demand.period import Period
from pipeline.costing.placement.fleet import MIN_BILLED_SECONDS, Charges, Leases, interrupted_seconds
from pipeline.costing.placement.matching import Matching
from pipeline.support.arrays import Array, batches


def billed_seconds(matching: Matching, offer: Array, run_seconds: Array, *, spot: bool) -> Array:
    placement = matching.config.placement
    running = run_seconds / matching.offers.offer_speed.take(offer)
    if spot:
        running = interrupted_seconds(running, matching.config.spot.interruptions_per_hour)
    overhead = placement.boot_seconds + placement.effective_idle_seconds
    return np.asarray(np.maximum(running + overhead, MIN_BILLED_SECONDS))


@dataclass(frozen=True)
class PerJobFleet:
    """Nothing is stored per job: a batch is worked out from its shapes when it is asked for."""

    matching: Matching
    period: Period
    use_spot: bool

    def used_offers(self) -> Array:
        fit = self.matching.fit
        return np.unique(np.concatenate([fit.offer, fit.spot_offer]) if self.use_spot else fit.offer)

    def leases(self) -> Iterator[Leases]:
        return map(self._leases, batches(len(self.matching.jobs)))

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
        shape, run_seconds = matching.needs.shape[rows], matching.jobs.run_seconds[rows]
        offer = matching.fit.offer.take(shape)
        seconds = billed_seconds(matching, offer, run_seconds, spot=False)
        if self.use_spot:
            short = np.flatnonzero(matching.may_use_spot[rows])
            spot_offer = matching.fit.spot_offer.take(shape[short])
            spot_seconds = billed_seconds(matching, spot_offer, run_seconds[short], spot=True)
            cheaper = price[spot_offer] * spot_seconds <= price[offer[short]] * seconds[short]
            offer[short[cheaper]], seconds[short[cheaper]] = spot_offer[cheaper], spot_seconds[cheaper]
        start = matching.jobs.start[rows].astype(float)
        return Leases(offer, matching.fit.count.take(shape), start, start + seconds)
