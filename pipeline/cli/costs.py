"""The commands that price jobs. Their wording is imported lazily, so that `--help` stays quick."""

from pathlib import Path
from typing import Annotated

from typer import Argument
lazy from rich.console import Group

import pipeline
from pipeline.cli import options
from pipeline.cli.command import Outcome, Run
from pipeline.cli.options import DefaultMem, OutputDir, Publishing, Selection, Table
lazy from pipeline.api.deciding import demo_decision
lazy from pipeline.render.content.ledger import ledger_summary, line
lazy from pipeline.render.terminal import (
    comparison_summary,
    decision_summary,
    explanation_summary,
    plan_summary,
    quote_summary,
    report_summary,
)

REPORTS = Path("reports")


def estimate(
    run: Run,
    logs: options.Logs = None,
    output: OutputDir = REPORTS,
    logfile_dir: options.LogfileDir = None,
    format: options.Format = None,
    *,
    selection: Selection,
    publishing: Publishing,
    dask: options.Dask = None,
) -> Outcome:
    """Both stages: accounting logs to the cost report."""
    paths, config = [*(logs or ()), *(logfile_dir or ())], run.config(**selection)
    result = pipeline.estimate(
        paths, output, config, format=format, dask=dask, progress=run.progress, **publishing
    )
    ledger = result.ledger
    assert ledger
    incomplete = ledger.incomplete or not result.jobs.priced
    return Outcome(report_summary(result), [output / "report.html"], ledger_summary(ledger), incomplete)


def report(
    run: Run, table: Table, output: OutputDir = REPORTS, *, selection: Selection, publishing: Publishing
) -> Outcome:
    """Stage two: the job table to the cost report."""
    result = pipeline.report(table, output, run.config(**selection), progress=run.progress, **publishing)
    return Outcome(report_summary(result), [output / "report.html"], incomplete=not result.jobs.priced)


def demo(run: Run, output: OutputDir = REPORTS, *, publishing: Publishing) -> Outcome:
    """Estimate a synthetic workload, and decide whether to own or rent for it."""
    result = pipeline.demo(output, run.config(), progress=run.progress, **publishing)
    wrote = [output / "report.html"]
    try:
        decision = demo_decision(result, output, progress=run.progress, **publishing)
    except pipeline.HpccostError as error:  # such as a window of a few days. The report stands
        return Outcome(Group(report_summary(result), line(f"No decision was made. {error}")), wrote)
    shown = Group(report_summary(result), line(""), decision_summary(decision, brief_only=True))
    return Outcome(shown, [*wrote, output / "decision.html"])


def compare(
    run: Run,
    table: Table,
    scenarios: Annotated[
        list[Path], Argument(metavar="CONFIG...", help="Each is read over -c and under --set.")
    ],
    output: OutputDir = REPORTS,
    *,
    selection: Selection,
    publishing: Publishing,
    dask: options.Dask = None,
) -> Outcome:
    """Price one job table under several configs."""
    overrides = run.overrides(**selection)
    result = pipeline.compare(
        table,
        scenarios,
        output,
        base=run.config_file,
        overrides=overrides,
        dask=dask,
        progress=run.progress,
        **publishing,
    )
    return Outcome(comparison_summary(result), [output / "compare.html"])


def optimize(
    run: Run,
    table: Table,
    output: OutputDir = REPORTS,
    *,
    selection: Selection,
    publishing: Publishing,
    dask: options.Dask = None,
) -> Outcome:
    """Search for the cheapest plan; write plan.yaml and its report."""
    config = run.config(**selection)
    plan = pipeline.optimize(table, output, config, dask=dask, progress=run.progress, **publishing)
    wrote = [output / "plan.yaml", output / "report.html"]
    return Outcome(plan_summary(plan), wrote, incomplete=not plan.report.jobs.priced)


def decide(
    run: Run,
    table: Table,
    output: OutputDir = REPORTS,
    *,
    selection: Selection,
    publishing: Publishing,
    dask: options.Dask = None,
) -> Outcome:
    """Own, rent or both: the business case over the years."""
    config = run.config(**selection)
    decision = pipeline.decide(table, output, config, dask=dask, progress=run.progress, **publishing)
    return Outcome(decision_summary(decision), [output / "decision.html", output / "decision.xlsx"])


def explain(
    run: Run,
    table: Table,
    job_id: Annotated[str, Argument(metavar="JOB_ID", help="As the table's job_id column has it.")],
    default_max_mem_gb: DefaultMem = None,
) -> Outcome:
    """Why a job gets its instance, and what lost."""
    config = run.config(default_max_mem_gb=default_max_mem_gb)
    return Outcome(explanation_summary(pipeline.explain(table, job_id, config, progress=run.progress)))


def quote(
    run: Run,
    script: Annotated[
        Path,
        Argument(metavar="SCRIPT", help="With #SBATCH, #PBS, #BSUB or #$ lines, or an HTCondor submit file."),
    ],
    default_max_mem_gb: DefaultMem = None,
) -> Outcome:
    """Price a job script from its directives, without running it."""
    return Outcome(quote_summary(pipeline.quote(script, run.config(default_max_mem_gb=default_max_mem_gb))))
