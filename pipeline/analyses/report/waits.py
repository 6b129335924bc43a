"""Logged waits beside planned ones, by queue."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from pipeline.costing.placement.waits import planned_wait_seconds, wait_figures
from pipeline.costing.scenario import Scenario


def waits_by_queue(scenario: Scenario) -> pd.DataFrame:
    """Of the priced jobs, the queue with most jobs first."""
    jobs, (codes, names) = scenario.jobs, scenario.jobs.labels("queue")
    # Narrow codes sort in linear time. Unpriced jobs go last, into a group that is left out.
    narrow = np.min_scalar_type(len(names))
    queue = np.where(scenario.fleet.priced(), codes.astype(narrow)[jobs.kind], narrow.type(len(names)))
    order = np.argsort(queue, kind="stable").astype(np.uint32)
    groups = np.split(order, queue[order].searchsorted(np.arange(1, len(names) + 1, dtype=narrow)))[:-1]
    sides = {"logged": jobs.wait_seconds, "planned": planned_wait_seconds(jobs, scenario.fleet)}
    table = pd.DataFrame(
        {"name": name, "jobs": len(group)}
        | {
            f"{side}_{key}": v
            for side, waits in sides.items()
            for key, v in asdict(wait_figures(waits[group])).items()
        }
        for name, group in zip(names, groups, strict=True)
    )
    return table[table["jobs"] > 0].sort_values("jobs", ascending=False, kind="stable", ignore_index=True)
