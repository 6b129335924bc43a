"""What would be saved if memory requests followed measured peaks."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pipeline.analyses.report.breakdowns import by_label, named
from pipeline.analyses.report.job_costs import job_cost
from pipeline.analyses.results import RightSizing
from pipeline.costing.scenario import Scenario
from pipeline.support.arrays import batches, ratio


def rightsize(scenario: Scenario) -> RightSizing | None:
    base, headroom = scenario.matching, scenario.config.report.rightsizing_headroom
    jobs = base.jobs
    measured = jobs.peak_gib > 0
    if not measured.any() or not scenario.priced.cost:
        return None
    enough_gib = jobs.peak_gib * np.float32(1 + headroom)
    # Unpriced jobs stay as they are: one that began to fit would show as a loss.
    shrinks = measured & (enough_gib < jobs.mem_gib) & (base.fit.count > 0)[base.needs.shape]
    shrinks &= np.asarray(jobs.kinds["has_request"])[jobs.kind]
    smaller = replace(jobs, mem_gib=np.where(shrinks, enough_gib, jobs.mem_gib))
    del enough_gib
    trimmed = scenario.vary(jobs=smaller)

    shrunk, saved = np.zeros((2, len(jobs.kinds)))
    hours = measured_hours = 0.0
    for rows in batches(len(jobs)):
        before, after = (
            job_cost(scenario, scenario.usage.charges(rows)),
            job_cost(trimmed, trimmed.usage.charges(rows)),
        )
        np.add.at(saved, jobs.kind[rows], before - after)
        np.add.at(shrunk, jobs.kind[rows], shrinks[rows].astype(float))
        batch_hours = base.jobs.core_hours(scenario.period, rows)
        hours, measured_hours = hours + batch_hours.sum(), measured_hours + batch_hours[measured[rows]].sum()
    by_kind = pd.DataFrame({"jobs": shrunk, "saving": saved})
    tables = {label: by_label(by_kind, jobs, label) for label in ("queue", "project")}
    saving = scenario.priced.cost - trimmed.priced.cost
    return RightSizing(
        headroom=headroom,
        jobs=int(shrunk.sum()),
        measured_share=float(ratio(measured_hours, hours)),
        saving=saving,
        saving_yearly=scenario.period.yearly(saving),
        saving_share=saving / scenario.priced.cost,
        by={
            label: named(table[table.any(axis=1)].sort_values("saving", ascending=False, kind="stable"))
            for label, table in tables.items()
        },
    )
