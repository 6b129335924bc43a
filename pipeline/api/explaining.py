"""One job's price, with the reasons."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from pipeline.analyses.explain import explain_run, on_top
from pipeline.analyses.report.cautions import about_parsing
from pipeline.analyses.results import Explanation
from pipeline.api.loading import Table, load_scenario
from pipeline.costing.findings import found
from pipeline.render.content.sentences import wording
from pipeline.schedulers import read_script
from pipeline.settings import Config, load_config, override
from pipeline.support.errors import HpccostError
from pipeline.support.progress import Progress, silent

MAX_RUNS = 20


def explain(
    table: Table, job_id: str, config: Config | None = None, *, progress: Progress = silent
) -> tuple[Explanation, ...]:
    """One explanation for each run with this id: a requeued job has several."""
    whole = load_scenario(table, config, progress)
    ids, say = whole.table.job_id, wording(whole.config)
    rows = np.flatnonzero(pc.equal(ids, job_id))
    if not len(rows):  # a PBS id may be given without its server
        rows = np.flatnonzero(pc.starts_with(ids, f"{job_id}."))
    if not len(rows):
        near = ids.filter(pc.starts_with(ids, job_id.partition(".")[0]))
        examples = ", ".join((near or ids)[:3].to_pylist())
        raise HpccostError(f"The table has no job {job_id}. Its ids look like {examples}.")
    explanations = []
    for number, row in enumerate(rows[:MAX_RUNS], 1):
        run = explain_run(whole, row, say)
        which = [say(found("note.run", number=number, runs=len(rows)))] if len(rows) > 1 else []
        explanations.append(
            replace(run, notes=(*which, *map(say, on_top(run)), *run.notes, *map(say, about_parsing(whole))))
        )
    return tuple(explanations)


def quote(script: str | Path, config: Config | None = None) -> Explanation:
    """Price a job script at its time limit, from its directives. The script is never run."""
    config = override(config or load_config(), {"spot.judge_by": "time_limit"})
    request, say = read_script(Path(script), config), wording(config)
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
        "project": request.project,
        "features": request.features,
        "licenses": request.licenses,
        "time_limit_seconds": limit_seconds,
        "submit_time": start,
        "start_time": start,
        "finish_time": start + pd.Timedelta(seconds=limit_seconds or 0),
    }
    explanation = explain_run(load_scenario(pd.DataFrame([row]), config, silent), 0, say)
    notes = [*request.notes, *explanation.notes]
    if limit_seconds is None and explanation.instance_type:
        notes.append(say(found("note.no_limit")))
        explanation = replace(
            explanation,
            steps=explanation.steps[:1],
            on_demand_cost=None,
            spot_instance_type=None,
            spot_cost=None,
        )
    if request.array_tasks > 1:
        cost, tasks = explanation.on_demand_cost, request.array_tasks
        notes.append(
            say(found("note.array_cost" if cost else "note.array", tasks=tasks, cost=(cost or 0) * tasks))
        )
    return replace(explanation, notes=(*map(say, on_top(explanation)), *notes))
