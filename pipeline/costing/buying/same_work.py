"""Billing every plan for the work that the log shows in the period, wherever the plan moves it.

Jobs that arrive before their logged start, queue, or run at another speed cross the period's edges. The log
lacks the jobs that would take their place, so clipping at the edges would show a saving that is not there.

Where a pool lacks some of the work, the instance time beyond one edge comes round at the other. Where it
has too much, its usage is scaled down.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.costing.demand.jobs import Jobs
from pipeline.costing.demand.load import HourlySum
from pipeline.costing.demand.period import HOUR, Period
from pipeline.costing.placement.fleet import Charges, Fleet, Runs
from pipeline.support.arrays import Array, batches, ratio

_NEGLIGIBLE = 1e-9  # of an offer's work


@dataclass(frozen=True)
class SameWork:
    jobs: Jobs
    fleet: Fleet
    period: Period
    boot_seconds: float
    offers: int  # how many there are

    def _shares_inside(self, runs: Runs, rows: slice) -> tuple[Array, Array]:
        """The share of each run that lies in the period, as logged and as planned.

        Booting delays a run, but moves no lease.
        """
        start = np.maximum(runs.start - self.boot_seconds, self.jobs.arrival("eligible", rows))
        planned = self.period.share_inside(start, runs.seconds)
        return np.where(runs.seconds > 0, self.jobs.share_inside(self.period, rows), planned), planned

    @cached_property
    def _work(self) -> Array:
        """By offer, in instance-seconds: in the period as logged, in it as planned, and in all."""
        sums = np.zeros((3, self.offers))
        for rows in batches(len(self.jobs)):
            runs = self.fleet.runs(rows)
            work = runs.share * runs.seconds
            for row, share in zip(sums, (*self._shares_inside(runs, rows), 1), strict=True):
                row += np.bincount(runs.offer, work * share, self.offers)
        return sums

    @property
    def moves_work(self) -> bool:
        logged, planned, whole = self._work
        return bool((np.abs(logged - planned) > _NEGLIGIBLE * whole).any())

    def instance_hours(self, used: Array) -> Array:
        """Instance-hours by offer in `used` and by hour.

        Where the period lacks work, time beyond one edge wraps round to the other.
        """
        period, row = (
            self.period,
            np.full(self.offers, len(used)),
        )  # a spare last row takes what is not billed
        row[used] = np.arange(len(used))
        inside, wrapped, leased = HourlySum(len(used) + 1, period), [], np.zeros(len(used) + 1)
        for batch in self.fleet.leases():
            of_lease = row.take(batch.offer)
            inside.add(of_lease, batch.count, batch.start, batch.end)
            leased += np.bincount(of_lease, batch.count * (batch.end - batch.start), len(leased)) / HOUR
            for crosses, turn in ((batch.start < period.start, 1), (batch.end > period.end, -1)):
                shift = turn * (period.end - period.start)
                times = batch.start[crosses] + shift, batch.end[crosses] + shift
                wrapped.append((of_lease[crosses], batch.count[crosses], *times))
        hours = inside.finish()[:-1]
        if not self.moves_work:
            return hours
        logged, planned, whole = self._work[:, used]
        hours *= np.where(logged < planned, ratio(logged, planned), 1)[:, None]
        # Missing work brings its share of booting, idling and unused room.
        missing = (logged - planned).clip(0) * ratio(leased[:-1], whole)
        beyond = HourlySum(len(used) + 1, period)
        for leases in wrapped:
            beyond.add(*leases)
        for use, shape, lacking in zip(hours, beyond.finish()[:-1], missing, strict=True):
            come_round = min(lacking, shape.sum())
            use += shape * ratio(come_round, shape.sum())
            like = use if use.any() else period.hour_shares
            use += like * ((lacking - come_round) / like.sum())
        return hours

    def charges(self, rows: slice) -> Charges:
        """With each job's time inside the period following its logged run. `Usage.charges` makes them add up."""
        charged = self.fleet.charges(rows)
        if not self.moves_work:
            return charged
        logged, planned = self._shares_inside(self.fleet.runs(rows), rows)
        inside, outside = charged.inside_seconds, charged.outside_seconds
        moved = np.where(
            logged < planned,
            inside * (ratio(logged, planned) - 1),
            outside * ratio(logged - planned, 1 - planned),
        )
        return Charges(charged.offer, charged.count, inside + moved, outside - moved)
