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
from pipeline.support.parallel import costly_property


@dataclass(frozen=True)
class PerJobFleet:
    """Only the offer is stored for each job. The rest of a batch is worked out when it is asked for."""

    matching: Matching
    placement: Placement
    period: Period

    def used_offers(self) -> Array:
        fit = self.matching.fit
        return np.unique(np.concatenate([fit.offer, fit.spot_offer]))

    def leases(self) -> Iterator[Leases]:
        return map(self._leases, batches(len(self.matching.jobs)))

    def runs(self, rows: slice) -> Runs:
        offer, start = self._offer[rows], self._launched(rows) + self.placement.boot_seconds
        return Runs(
            offer, self._count(rows), start, self._run_seconds(offer, self.matching.jobs.work_seconds(rows))
        )

    def charges(self, rows: slice) -> Charges:
        held = self._leases(rows)
        inside = self.period.seconds_between(held.start, held.end)
        return Charges(
            held.offer, held.count, inside * held.count, (held.end - held.start - inside) * held.count
        )

    def priced(self) -> Array:
        return np.asarray((self.matching.fit.count > 0)[self.matching.needs.shape])

    @costly_property
    def _offer(self) -> Array:
        """By job: on Spot where it may be and, with its restarts, costs no more."""
        matching, price = self.matching, self.matching.offers.price
        chosen = np.empty(len(matching.jobs), np.int16)
        for rows in batches(len(chosen)):
            shape, offer = matching.needs.shape[rows], chosen[rows]
            offer[:] = matching.fit.offer.take(shape)
            short = np.flatnonzero(matching.may_use_spot[rows])
            options = offer[short], matching.fit.spot_offer.take(shape[short])
            work_seconds = matching.jobs.work_seconds(rows)[short]
            plain, spot = (price[each] * self._billed_seconds(each, work_seconds) for each in options)
            offer[short] = np.where(spot <= plain, options[1], options[0])
        return chosen

    def _leases(self, rows: slice) -> Leases:
        offer, start = self._offer[rows], self._launched(rows)
        seconds = self._billed_seconds(offer, self.matching.jobs.work_seconds(rows))
        return Leases(offer, self._count(rows), start, start + seconds)

    def _count(self, rows: slice) -> Array:
        return np.asarray(self.matching.fit.count.take(self.matching.needs.shape[rows]))

    def _launched(self, rows: slice) -> Array:
        return self.matching.jobs.arrival(self.placement.arrival, rows).astype(float)

    def _run_seconds(self, offer: Array, work_seconds: Array) -> Array:
        return np.asarray(work_seconds / self.matching.offers.offer_speed.take(offer))

    def _billed_seconds(self, offer: Array, work_seconds: Array) -> Array:
        seconds, on_spot = (
            self._run_seconds(offer, work_seconds),
            np.flatnonzero(self.matching.offers.is_spot(offer)),
        )
        seconds[on_spot] = interrupted_seconds(seconds[on_spot], self.matching.spot.interruptions_per_hour)
        seconds += self.placement.boot_seconds + self.placement.effective_idle_seconds
        return seconds.clip(MIN_BILLED_SECONDS, out=seconds)
