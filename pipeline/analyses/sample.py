"""A sample of a large log, on which what-ifs are quicker to replay."""

from dataclasses import dataclass

import numpy as np

from pipeline.costing.placement.shared_fleet import OverloadError
from pipeline.costing.scenario import Scenario

# The least that a sample holds. Smaller ones share instances worse, and their caps move in coarser steps.
RANGE_JOBS = 500_000
SAVING_JOBS = 2_000_000  # a saving is a small difference of two bills


@dataclass(frozen=True)
class Sample:
    scenario: Scenario  # each of its jobs stands for several, so its money is that of the whole log
    whole: Scenario

    def scaled(self, change: float) -> float:
        """What a change in the sample's bill comes to in the whole log's."""
        return change * (self.whole.priced.cost / self.scenario.priced.cost)


def sample_of(whole: Scenario, least_jobs: int) -> Sample:
    """Every job, if the log is small or runs against stated limits that would not shrink with it."""
    jobs, stated = whole.jobs, whole.config.placement
    every = len(jobs) // least_jobs
    if every < 2 or stated.has_caps or stated.owned_groups or whole.tokens.features or not whole.priced.cost:
        return Sample(whole, whole)
    # In order of instance type and then of work, so that the few large jobs are taken in proportion.
    core_seconds = jobs.count("num_cores").astype(np.float32)[jobs.kind] * jobs.run_seconds
    offer = whole.matching.fit.offer.astype(np.uint64)[whole.needs.shape]
    size = np.log1p(core_seconds, dtype=np.float32) * 1000
    keys = offer << 48 | size.astype(np.uint64) << 32 | np.arange(len(jobs), dtype=np.uint64)
    keys.sort()
    taken = np.zeros(len(jobs), bool)
    taken[keys[every // 2 :: every].astype(np.uint32)] = True
    scenario = whole.vary(jobs=jobs.where(taken), weight=every, billed_period=whole.period)
    try:
        return Sample(scenario if scenario.priced.cost else whole, whole)
    except OverloadError:  # its caps follow its own load, and may just fail to keep up
        return Sample(whole, whole)
