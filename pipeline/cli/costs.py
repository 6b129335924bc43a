"""The commands that write a report folder."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit

import pipeline
from pipeline.cli import options

if TYPE_CHECKING:
    from pipeline.analyses.results import Report

REPORTS = Path("reports")


def _show(result: "Report", folder: Path) -> None:
    from pipeline.cli import console
    from pipeline.render.terminal import report_summary

    console.out.print(report_summary(result))
    console.wrote(folder / "report.html")


def estimate(
    logs: options.Logs = None,
    output: options.OutputDir = REPORTS,
    logfile_dir: options.LogfileDir = None,
    format: options.Format = None,
    starttime: options.StartTime = None,
    endtime: options.EndTime = None,
    default_max_mem_gb: options.DefaultMem = None,
    queues: options.Queues = None,
    projects: options.Projects = None,
    anonymize: options.Anonymize = False,
    show_costs: options.ShowCosts = False,
    force: options.Force = False,
    dask: options.Dask = None,
    config: options.ConfigFile = None,
    sets: options.Sets = None,
    debug: options.Debug = False,
) -> None:
    """Both stages: accounting logs to the cost report."""
    from pipeline.cli import console
    from pipeline.render.content.ledger import ledger_summary

    settings = options.configure(config, sets, starttime, endtime, default_max_mem_gb, queues, projects)
    paths = [*(logs or ()), *(logfile_dir or ())]
    with console.working() as progress:
        result = pipeline.estimate(
            paths,
            output,
            settings,
            format=format,
            dask=dask,
            anonymize=anonymize,
            show_costs=show_costs,
            force=force,
            progress=progress,
        )
    assert result.ledger
    console.err.print(ledger_summary(result.ledger), "")
    _show(result, output)
    raise Exit(1 if result.ledger.incomplete else 0)


def report(
    table: options.Table,
    output: options.OutputDir = REPORTS,
    starttime: options.StartTime = None,
    endtime: options.EndTime = None,
    default_max_mem_gb: options.DefaultMem = None,
    queues: options.Queues = None,
    projects: options.Projects = None,
    anonymize: options.Anonymize = False,
    show_costs: options.ShowCosts = False,
    force: options.Force = False,
    config: options.ConfigFile = None,
    sets: options.Sets = None,
    debug: options.Debug = False,
) -> None:
    """Stage two: the job table to the cost report."""
    from pipeline.cli import console

    settings = options.configure(config, sets, starttime, endtime, default_max_mem_gb, queues, projects)
    with console.working() as progress:
        result = pipeline.report(
            table,
            output,
            settings,
            anonymize=anonymize,
            show_costs=show_costs,
            force=force,
            progress=progress,
        )
    _show(result, output)


def demo(
    output: options.OutputDir = REPORTS,
    anonymize: options.Anonymize = False,
    show_costs: options.ShowCosts = False,
    force: options.Force = False,
    config: options.ConfigFile = None,
    sets: options.Sets = None,
    debug: options.Debug = False,
) -> None:
    """Estimate a synthetic workload."""
    from pipeline.cli import console

    with console.working() as progress:
        result = pipeline.demo(
            output,
            options.configure(config, sets),
            anonymize=anonymize,
            show_costs=show_costs,
            force=force,
            progress=progress,
        )
    _show(result, output)


def compare(
    table: options.Table,
    scenarios: Annotated[
        list[Path], Argument(metavar="CONFIG...", help="Each is read over -c and under --set.")
    ],
    output: options.OutputDir = REPORTS,
    starttime: options.StartTime = None,
    endtime: options.EndTime = None,
    default_max_mem_gb: options.DefaultMem = None,
    queues: options.Queues = None,
    projects: options.Projects = None,
    anonymize: options.Anonymize = False,
    show_costs: options.ShowCosts = False,
    force: options.Force = False,
    config: options.ConfigFile = None,
    sets: options.Sets = None,
    debug: options.Debug = False,
) -> None:
    """Price one job table under several configs."""
    from pipeline.cli import console
    from pipeline.render.terminal import comparison_summary

    changes = options.overrides(sets, starttime, endtime, default_max_mem_gb, queues, projects)
    with console.working() as progress:
        result = pipeline.compare(
            table,
            scenarios,
            output,
            base=config,
            overrides=changes,
            anonymize=anonymize,
            show_costs=show_costs,
            force=force,
            progress=progress,
        )
    console.out.print(comparison_summary(result))
    console.wrote(output / "compare.html")


def optimize(
    table: options.Table,
    output: options.OutputDir = REPORTS,
    starttime: options.StartTime = None,
    endtime: options.EndTime = None,
    default_max_mem_gb: options.DefaultMem = None,
    queues: options.Queues = None,
    projects: options.Projects = None,
    anonymize: options.Anonymize = False,
    show_costs: options.ShowCosts = False,
    force: options.Force = False,
    config: options.ConfigFile = None,
    sets: options.Sets = None,
    debug: options.Debug = False,
) -> None:
    """Search for the cheapest plan; write plan.yaml and its report."""
    from pipeline.cli import console
    from pipeline.render.terminal import plan_summary

    settings = options.configure(config, sets, starttime, endtime, default_max_mem_gb, queues, projects)
    with console.working() as progress:
        plan = pipeline.optimize(
            table,
            output,
            settings,
            anonymize=anonymize,
            show_costs=show_costs,
            force=force,
            progress=progress,
        )
    console.out.print(plan_summary(plan))
    console.wrote(output / "plan.yaml", output / "report.html")
