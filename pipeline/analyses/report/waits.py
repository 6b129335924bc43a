"""Logged waits beside planned ones, by queue."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from pipeline.costing.placement.waits import planned_wait_seconds, wait_figures
from pipeline.costing.scenario import Scenario
from pipeline.support.arrays import Array, batches, count_codes


def waits_by_queue(scenario: Scenario) -> pd.DataFrame:
    """Of the priced jobs, the queue with most jobs first."""
    jobs, (codes, names) = scenario.jobs, scenario.jobs.labels("queue")
    # Narrow codes sort in linear time. Unpriced jobs go last, into a group that is left out.
    narrow = np.min_scalar_type(len(names))
    queue = np.where(scenario.fleet.priced(), codes.astype(narrow)[jobs.kind], narrow.type(len(names)))
    counts = count_codes(queue, len(names) + 1)

    def figures(side: str, waits: Array) -> pd.DataFrame:
        groups = _grouped(waits, queue, counts)[:-1]
        return pd.DataFrame(asdict(wait_figures(group)) for group in groups).add_prefix(f"{side}_")

    sides = (
        figures("logged", jobs.wait_seconds),
        figures("planned", planned_wait_seconds(jobs, scenario.fleet)),
    )
    table = pd.concat([pd.DataFrame({"name": names, "jobs": counts[:-1]}), *sides], axis=1)
    return table[table["jobs"] > 0].sort_values("jobs", ascending=False, kind="stable", ignore_index=True)


def _grouped(values: Array, codes: Array, counts: Array) -> list[Array]:
    """The values of each code. They are sorted by batch, since sorting all would take 20 bytes a job."""
    grouped, ends = np.empty_like(values), counts.cumsum() - counts
    for rows in batches(len(values)):
        order, added = np.argsort(codes[rows], kind="stable"), np.bincount(codes[rows], minlength=len(counts))
        ends += added
        grouped[np.repeat(ends - added.cumsum(), added) + np.arange(len(order))] = values[rows][order]
    return np.split(grouped, ends[:-1])
