"""Jobs matched to instance types: what both placement modes start from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pipeline.costing.demand.jobs import Jobs
from pipeline.costing.demand.selection import kinds_matching
from pipeline.costing.demand.shapes import Needs
from pipeline.costing.placement.fit import Fit
from pipeline.costing.placement.offers import Offers
from pipeline.settings.model import Spot
from pipeline.support.arrays import Array, batches, count_codes

# Past this many interruptions a run, restarts double its time, which is more than Spot saves.
MAX_EXPECTED_INTERRUPTIONS = 1.25


@dataclass(frozen=True)
class Matching:
    jobs: Jobs
    needs: Needs
    offers: Offers
    fit: Fit
    spot: Spot
    in_spot_queue: Array  # by kind
    judged_by_run_time: Array  # by job, like the next
    may_use_spot: Array  # short enough or in a Spot queue, and one Spot instance holds it

    @cached_property
    def uses_spot(self) -> bool:
        return bool(self.may_use_spot.any())

    @cached_property
    def route(self) -> Array:
        """By job, in shared mode: twice its shape, and one more if it goes to Spot where it can."""
        jobs, route = self.jobs, self.needs.shape * np.int32(2)
        for rows in batches(len(jobs)):
            seconds = np.where(
                self.judged_by_run_time[rows], jobs.run_seconds[rows], jobs.limit_seconds[rows]
            )
            interruptions = seconds / 3600 * self.spot.interruptions_per_hour
            route[rows] += self.may_use_spot[rows] & (interruptions <= MAX_EXPECTED_INTERRUPTIONS)
        return route

    def seconds_by_route(self, added_seconds: float) -> Array:
        """The run time of each route's jobs, with this much added to every run."""
        seconds = np.zeros(2 * len(self.needs.shapes))
        for rows in batches(len(self.jobs)):
            np.add.at(seconds, self.route[rows], self.jobs.run_seconds[rows] + float(added_seconds))
        return seconds

    @cached_property
    def jobs_by_route(self) -> Array:
        return count_codes(self.route, 2 * len(self.needs.shapes))

    def without_spot(self) -> Matching:
        return replace(self, may_use_spot=np.zeros_like(self.may_use_spot))


def match(jobs: Jobs, needs: Needs, offers: Offers, fit: Fit, spot: Spot, mode: str) -> Matching:
    """Slurm cannot know that a job without a time limit will be short, so only `per_job` goes by its run time."""
    in_queue, max_seconds = kinds_matching(jobs, "queue", spot.queues, whole=True), spot.max_minutes * 60
    by_run_time = (jobs.limit_seconds == 0) | (spot.judge_by == "run_time")
    short = (np.where(by_run_time, jobs.run_seconds, jobs.limit_seconds) <= max_seconds) & (max_seconds > 0)
    short &= (jobs.limit_seconds > 0) | (mode == "per_job" or spot.judge_by == "run_time")
    fits = (fit.spot_offer != offers.unpriced)[needs.shape]
    return Matching(
        jobs, needs, offers, fit, spot, in_queue, by_run_time, (short | in_queue[jobs.kind]) & fits
    )
