"""What would be saved if memory requests followed measured peaks."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pipeline.analyses.report.breakdowns import by_label, named
from pipeline.analyses.report.job_costs import job_cost
from pipeline.analyses.results import RightSizing
from pipeline.analyses.sample import SAVING_JOBS, sample_of
from pipeline.costing.scenario import Scenario
from pipeline.support.arrays import Array, batches, count_codes, ratio


def rightsize(whole: Scenario) -> RightSizing | None:
    measured = whole.jobs.peak_gib > 0
    if not measured.any() or not whole.priced.cost:
        return None
    sample = sample_of(whole, SAVING_JOBS)
    scenario = sample.scenario
    jobs, (shrinks, enough_gib) = scenario.jobs, _enough_memory(scenario)
    trimmed = scenario.vary(
        jobs=replace(jobs, mem_gib=np.where(shrinks, enough_gib, jobs.mem_gib)), with_shares=True
    )
    del enough_gib
    saving = sample.scaled(scenario.priced.cost - trimmed.priced.cost)
    saved = np.zeros(len(jobs.kinds))
    for rows in batches(len(jobs)):
        before, after = (job_cost(each, each.usage.charges(rows)) for each in (scenario, trimmed))
        np.add.at(saved, jobs.kind[rows], sample.scaled(scenario.shifts.weight) * (before - after))
    hours = measured_hours = 0.0
    for rows in batches(len(whole.jobs)):
        batch_hours = whole.jobs.core_hours(whole.period, rows)
        hours, measured_hours = hours + batch_hours.sum(), measured_hours + batch_hours[measured[rows]].sum()
    shrunk = count_codes(whole.jobs.kind[_enough_memory(whole)[0]], len(saved)).astype(float)
    by_kind = pd.DataFrame({"jobs": shrunk, "saving": saved})
    # Rounded, or noise would list groups that save nothing, some as a loss.
    tables = {label: by_label(by_kind, jobs, label).round(6) for label in ("queue", "project")}
    return RightSizing(
        headroom=whole.config.report.rightsizing_headroom,
        jobs=int(shrunk.sum()),
        measured_share=float(ratio(measured_hours, hours)),
        saving=saving,
        saving_yearly=whole.period.yearly(saving),
        saving_share=saving / whole.priced.cost,
        by={
            label: named(table[table.any(axis=1)].sort_values("saving", ascending=False, kind="stable"))
            for label, table in tables.items()
        },
    )


def _enough_memory(scenario: Scenario) -> tuple[Array, Array]:
    """By job: whether its request would shrink, and to how many GiB."""
    jobs = scenario.jobs
    enough_gib = jobs.peak_gib * np.float32(1 + scenario.config.report.rightsizing_headroom)
    # Unpriced jobs stay as they are: one that began to fit would show as a loss.
    fits = (scenario.matching.fit.count > 0)[scenario.needs.shape]
    has_request = np.asarray(jobs.kinds["has_request"])[jobs.kind]
    return (jobs.peak_gib > 0) & (enough_gib < jobs.mem_gib) & fits & has_request, enough_gib
