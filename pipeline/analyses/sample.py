"""A sample of a large log, on which what-ifs are quicker to replay."""

from dataclasses import dataclass

import numpy as np

from pipeline.costing.placement.shared_fleet import OverloadError
from pipeline.costing.scenario import Scenario
from pipeline.support.arrays import Array, batches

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
    scenario = whole.vary(jobs=jobs.where(_one_in(every, whole)), weight=every, billed_period=whole.period)
    try:
        return Sample(scenario if scenario.priced.cost else whole, whole)
    except OverloadError:  # its caps follow its own load, and may just fail to keep up
        return Sample(whole, whole)


def _one_in(every: int, whole: Scenario) -> Array:
    """By job: whether it is taken. In order of instance type and of work, the few large jobs come in proportion."""
    jobs, cores, offer = whole.jobs, whole.jobs.count("num_cores"), whole.matching.fit.offer.astype(np.uint64)
    keys = np.arange(len(jobs), dtype=np.uint64)  # with the type and the size in the bits above the row
    for rows in batches(len(jobs)):
        size = 1000 * np.log1p(cores[jobs.kind[rows]] * jobs.run_seconds[rows].astype(float))
        keys[rows] |= offer[whole.needs.shape[rows]] << 48 | size.astype(np.uint64) << 32
    keys.sort()
    taken = np.zeros(len(jobs), bool)
    taken[keys[every // 2 :: every].astype(np.uint32)] = True
    return taken
