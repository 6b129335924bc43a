"""`hpccost parse`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import pipeline
from pipeline.cli import options


def parse(
    output: Annotated[
        Path,
        Option(
            "--output", "--output-csv", "-o", metavar="TABLE", help="A .csv, .parquet, .db or .jsonl file."
        ),
    ],
    logs: options.Logs = None,
    logfile_dir: options.LogfileDir = None,
    format: options.Format = None,
    all_columns: options.AllColumns = False,
    starttime: options.StartTime = None,
    endtime: options.EndTime = None,
    default_max_mem_gb: options.DefaultMem = None,
    dask: options.Dask = None,
    force: options.Force = False,
    config: options.ConfigFile = None,
    sets: options.Sets = None,
    debug: options.Debug = False,
) -> None:
    """Stage one: accounting logs to the job table."""
    from pipeline.cli import console
    from pipeline.render.content.ledger import ledger_summary
    from pipeline.support.memory import keep_freed_memory

    keep_freed_memory()
    settings = options.configure(
        config, sets, starttime=starttime, endtime=endtime, default_max_mem_gb=default_max_mem_gb
    )
    paths = [*(logs or ()), *(logfile_dir or ())]
    with console.working() as progress:
        ledger = pipeline.parse(
            paths,
            output,
            settings,
            format=format,
            all_columns=all_columns,
            dask=dask,
            force=force,
            progress=progress,
        ).ledger
    console.out.print(ledger_summary(ledger))
    console.wrote(output)
    raise Exit(1 if ledger.incomplete else 0)
