"""The commands that write a job table."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

import pipeline
from pipeline.cli import options
from pipeline.cli.command import Outcome, Run
lazy from pipeline.cli.without_pandas import keep_pandas_from_arrow
lazy from pipeline.render.content.ledger import ledger_summary
lazy from pipeline.support.memory import keep_freed_memory

log = logging.getLogger("hpccost")


def parse(
    run: Run,
    output: Annotated[
        Path,
        Option(
            "--output", "--output-csv", "-o", metavar="TABLE", help="A .csv, .parquet, .db or .jsonl file."
        ),
    ],
    logs: options.Logs = None,
    logfile_dir: options.LogfileDir = None,
    format: options.Format = None,
    all_columns: Annotated[
        bool,
        Option("--all-columns", help="Add hosts, group, billing units, the request text and ru_* counters."),
    ] = False,
    *,
    reading: options.Reading,
    dask: options.Dask = None,
    force: options.Force = False,
) -> Outcome:
    """Stage one: accounting logs to the job table."""
    keep_freed_memory()
    keep_pandas_from_arrow()
    paths, config = [*(logs or ()), *(logfile_dir or ())], run.config(**reading)
    ledger = pipeline.parse(
        paths,
        output,
        config,
        format=format,
        all_columns=all_columns,
        dask=dask,
        force=force,
        progress=run.progress,
    ).ledger
    return Outcome(ledger_summary(ledger), [output], incomplete=ledger.incomplete)


def collect(
    run: Run,
    output: Annotated[
        Path, Option("--output", "-o", metavar="TABLE", help="A SQLite table, such as jobs.db.")
    ],
    starttime: Annotated[
        str | None, Option(metavar="TIME", help="Default: the last collection, or at first 90 days ago.")
    ] = None,
    endtime: Annotated[str | None, Option(metavar="TIME", help="Default: now.")] = None,
    slurm_root: Annotated[
        Path | None, Option(metavar="DIR", help="The folder that holds bin/sacct. Default: use the PATH.")
    ] = None,
    nodelist: Annotated[
        str | None, Option(metavar="NODES", help="Only jobs that ran on these nodes.")
    ] = None,
    slice_hours: Annotated[float, Option(metavar="HOURS", help="The span of one sacct query.")] = 24,
) -> Outcome:
    """Run sacct here and add its jobs to a table."""
    config = run.config(starttime=starttime, endtime=endtime)
    done = pipeline.collect(
        output,
        config,
        slurm_root=slurm_root,
        nodelist=nodelist,
        slice_hours=slice_hours,
        progress=run.progress,
    )
    if done.invalid:
        log.warning("invalid records: %s. See %s.", f"{done.invalid:,}", done.ledger.files[0].sidecar)
    return Outcome(
        f"Collected {done.starttime} to {done.endtime}. Runs in {done.table}: {done.ledger.jobs:,} "
        f"({done.added:,} new, {done.running:,} still running).",
        incomplete=done.invalid > 0,
    )
