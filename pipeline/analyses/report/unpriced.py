"""How much of the work no instance can run, and why."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipeline.analyses.results import JobCounts
from pipeline.costing.findings import Say
from pipeline.costing.placement.fit import unpriced_reasons
from pipeline.costing.scenario import Scenario
from pipeline.support.arrays import batches, ratio


@dataclass(frozen=True)
class Tally:
    counts: JobCounts
    core_hours: float
    reasons: pd.DataFrame  # as `Report.unpriced`


def tally_jobs(scenario: Scenario, say: Say) -> Tally:
    matching, offers, shapes = scenario.matching, scenario.offers, scenario.matching.needs.shapes
    hours, missed_hours, missed_jobs = np.zeros((3, len(shapes)))
    on_spot = 0
    for rows in batches(len(matching.jobs)):
        shape, offer = matching.needs.shape[rows], scenario.fleet.runs(rows).offer
        batch_hours, missed = matching.jobs.core_hours(scenario.period, rows), offer == offers.unpriced
        np.add.at(hours, shape, batch_hours)
        np.add.at(missed_hours, shape[missed], batch_hours[missed])
        np.add.at(missed_jobs, shape[missed], 1.0)
        on_spot += int(offers.is_spot(offer).sum())
    gpus_per_core = shapes.gpus / shapes.cores
    counts = JobCounts(
        total=len(matching.jobs),
        priced=len(matching.jobs) - int(missed_jobs.sum()),
        unpriced=int(missed_jobs.sum()),
        filtered_out=len(scenario.all_jobs) - len(matching.jobs),
        on_spot=on_spot,
        unpriced_core_hour_share=float(ratio(missed_hours.sum(), hours.sum())),
        unpriced_gpu_hour_share=float(
            ratio((missed_hours * gpus_per_core).sum(), (hours * gpus_per_core).sum())
        ),
    )
    reason_of, reasons = unpriced_reasons(shapes, offers, matching.fit)
    table = pd.DataFrame(
        {
            "reason": list(map(say, reasons)),
            "jobs": np.bincount(reason_of, missed_jobs, len(reasons)).astype(int),
        }
    )
    table["core_hours"] = np.bincount(reason_of, missed_hours, len(reasons))
    table["core_hour_share"] = ratio(table["core_hours"].to_numpy(), hours.sum())
    table = table[table["jobs"] > 0].sort_values(
        "core_hours", ascending=False, kind="stable", ignore_index=True
    )
    return Tally(counts, float(hours.sum()), table)
