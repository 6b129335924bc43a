"""One job's price, with the reasons."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from pipeline.analyses.explain import explain_run
from pipeline.analyses.results import Explanation
from pipeline.api.loading import Table, load_table
from pipeline.costing.demand.selection import with_site_facts
from pipeline.jobs import parse_settings
from pipeline.prices import load_prices
from pipeline.schedulers import read_script
from pipeline.settings import Config, load_config, override
from pipeline.support.errors import HpccostError
from pipeline.support.progress import Progress, silent

MAX_RUNS = 20


def explain(
    table: Table, job_id: str, config: Config | None = None, *, progress: Progress = silent
) -> tuple[Explanation, ...]:
    """One explanation for each run with this id: a requeued job has several."""
    config = config or load_config()
    catalog = load_prices(config)
    jobs, ledger = load_table(table, config, progress)
    jobs = with_site_facts(jobs, ledger, config)
    found = np.asarray(pc.equal(jobs.job_id, job_id))
    if not found.any():  # a PBS id may be given without its server
        found = np.asarray(pc.starts_with(jobs.job_id, f"{job_id}."))
    if not found.any():
        near = jobs.job_id.filter(pc.starts_with(jobs.job_id, job_id.partition(".")[0]))
        examples = ", ".join((near or jobs.job_id)[:3].to_pylist())
        raise HpccostError(f"The table has no job {job_id}. Its ids look like {examples}.")
    runs = jobs.where(found)
    shown = range(min(len(runs), MAX_RUNS))
    explanations = [explain_run(runs.where(np.arange(len(runs)) == run), catalog, config) for run in shown]
    if len(runs) > 1:
        notes = [f"Run {run + 1} of {len(runs)} with this id." for run in shown]
        explanations = [
            replace(e, notes=(note, *e.notes)) for e, note in zip(explanations, notes, strict=True)
        ]
    cautions = tuple(parse_settings.not_applied(config, ledger, from_simulator=jobs.from_simulator))
    return tuple(replace(each, notes=each.notes + cautions) for each in explanations)


def quote(script: str | Path, config: Config | None = None) -> Explanation:
    """Price a job script at its time limit, from its directives. The script is never run."""
    config = override(config or load_config(), {"spot.judge_by": "time_limit"})
    request = read_script(Path(script), config)
    limit_seconds = request.time_limit_seconds
    start = pd.Timestamp("2020-01-01T00:00:00Z")
    row = {
        "job_id": Path(script).name,
        "num_cores": request.num_cores,
        "num_hosts": request.num_hosts,
        "num_gpus": request.num_gpus,
        "gpu_model": request.gpu_model,
        "max_mem_gb": request.mem_gb,
        "queue": request.queue,
        "features": request.features,
        "time_limit_seconds": limit_seconds,
        "submit_time": start,
        "start_time": start,
        "finish_time": start + pd.Timedelta(seconds=limit_seconds or 0),
    }
    job = with_site_facts(*load_table(pd.DataFrame([row]), config, silent), config)
    explanation = explain_run(job, load_prices(config), config)
    notes = [*request.notes, *explanation.notes]
    if limit_seconds is None and explanation.instance_type:
        notes.append("The script sets no time limit, so there is only an hourly rate.")
        explanation = replace(
            explanation,
            steps=explanation.steps[:1],
            on_demand_cost=None,
            spot_instance_type=None,
            spot_cost=None,
        )
    if request.array_tasks > 1:
        cost = explanation.on_demand_cost
        total = "" if cost is None else f": ${cost * request.array_tasks:,.2f} on demand for all of them"
        notes.append(f"This is for one of {request.array_tasks:,} array tasks{total}.")
    return replace(explanation, notes=tuple(notes))
