"""Jobs matched to instance types under one config: what both placement modes start from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.costing.demand.jobs import Workload
from pipeline.costing.demand.selection import kinds_matching
from pipeline.costing.demand.shapes import Needs, find_needs
from pipeline.costing.placement.fit import Fit, fit_shapes
from pipeline.costing.placement.offers import Offers
from pipeline.settings import Config
from pipeline.support.arrays import Array


@dataclass(frozen=True)
class Matching:
    config: Config
    jobs: Workload
    offers: Offers
    needs: Needs
    fit: Fit

    @cached_property
    def in_spot_queue(self) -> Array:
        """By kind."""
        return kinds_matching(self.jobs, "queue", self.config.spot.queues, whole=True)

    @cached_property
    def judged_by_run_time(self) -> Array:
        return np.asarray((self.jobs.limit_seconds == 0) | (self.config.spot.judge_by == "run_time"))

    @cached_property
    def may_use_spot(self) -> Array:
        """By job: short enough or in a Spot queue, and one Spot instance holds it."""
        jobs, max_seconds = self.jobs, self.config.spot.max_minutes * 60
        judged_seconds = np.where(self.judged_by_run_time, jobs.run_seconds, jobs.limit_seconds)
        short = (judged_seconds <= max_seconds) & (max_seconds > 0)
        fits = self.fit.spot_offer != self.offers.unpriced
        return np.asarray((short | self.in_spot_queue[jobs.kind]) & fits[self.needs.shape])


def match(jobs: Workload, offers: Offers, config: Config, needs: Needs | None = None) -> Matching:
    needs = needs or find_needs(jobs, config)
    return Matching(config, jobs, offers, needs, fit_shapes(needs.shapes, offers))
