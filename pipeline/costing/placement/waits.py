"""How long jobs wait, from becoming eligible to starting, in the log and in a plan."""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.costing.demand.jobs import Jobs
from pipeline.costing.demand.period import HOUR
from pipeline.costing.placement.fleet import Fleet
from pipeline.settings.model import Placement
from pipeline.support.arrays import Array, batches


@dataclass(frozen=True)
class WaitFigures:
    mean_hours: float
    median_hours: float
    p95_hours: float
    longest_hours: float


@dataclass(frozen=True)
class Waits:
    """Of the priced jobs. Planned waits include the time that an instance takes to boot."""

    logged: WaitFigures
    planned: WaitFigures

    def allowed_hours(self, placement: Placement) -> tuple[float, float]:
        """The longest mean and 95th percentile that `max_wait` allows, boot time aside."""
        if placement.max_wait == "logged":
            return self.logged.mean_hours, self.logged.p95_hours
        return (np.inf if placement.max_wait else 0), placement.max_wait

    def meet(self, placement: Placement, floor: WaitFigures | None = None) -> bool:
        """Whether the planned waits meet `max_wait`.

        `floor` is the wait for tokens and booting when nodes are plentiful, and is always allowed.
        """
        boot_hours = placement.boot_seconds / HOUR
        # Under `start` the logged wait is already spent, so only what the plan adds can be judged.
        if placement.arrival == "start" and placement.max_wait == "logged":
            return self.planned.mean_hours <= self.logged.mean_hours + boot_hours + 1e-6
        least = (floor.mean_hours, floor.p95_hours) if floor else (0, 0)
        allowed = zip(self.allowed_hours(placement), least, strict=True)
        mean_hours, p95_hours = (max(*hours, boot_hours) + 1e-6 for hours in allowed)
        return self.planned.mean_hours <= mean_hours and self.planned.p95_hours <= p95_hours

    def too_long(self, placement: Placement) -> bool:
        """Worth a caution: they miss `max_wait` by more than a boot."""
        mean, p95 = (hours + placement.boot_seconds / HOUR for hours in self.allowed_hours(placement))
        return not self.meet(placement, replace(self.planned, mean_hours=mean, p95_hours=p95))


def wait_figures(seconds: Array) -> WaitFigures:
    """It reorders `seconds`, to save a copy."""
    if not len(seconds):
        return WaitFigures(0, 0, 0, 0)
    mean = float(seconds.mean(dtype=float)) / HOUR
    return WaitFigures(mean, *(np.quantile(seconds, [0.5, 0.95, 1], overwrite_input=True) / HOUR).tolist())


def planned_wait_seconds(jobs: Jobs, fleet: Fleet) -> Array:
    """By job, the unpriced too."""
    seconds = np.empty(len(jobs), np.float32)
    for rows in batches(len(jobs)):
        seconds[rows] = fleet.runs(rows).start - jobs.arrival("eligible", rows)
    return seconds


def measure_waits(jobs: Jobs, fleet: Fleet) -> Waits:
    priced, planned = fleet.priced(), planned_wait_seconds(jobs, fleet)
    planned_figures = wait_figures(planned if priced.all() else planned[priced])
    del planned
    return Waits(wait_figures(jobs.wait_seconds[priced]), planned_figures)
