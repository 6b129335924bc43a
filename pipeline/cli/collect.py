"""`hpccost collect`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from pipeline.cli import options


def collect(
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
    config: options.ConfigFile = None,
    sets: options.Sets = None,
    debug: options.Debug = False,
) -> None:
    """Run sacct here and add its jobs to a table."""
    import pipeline
    from pipeline.cli import console

    settings = options.configure(config, sets, starttime=starttime, endtime=endtime)
    with console.working() as progress:
        done = pipeline.collect(
            output,
            settings,
            slurm_root=slurm_root,
            nodelist=nodelist,
            slice_hours=slice_hours,
            progress=progress,
        )
    console.out.print(
        f"Collected {done.starttime} to {done.endtime}. Runs in {done.table}: {done.ledger.jobs:,} "
        f"({done.added:,} new, {done.running:,} still running).",
        soft_wrap=True,
    )
    if done.invalid:
        console.say(
            f"Warning: invalid records: {done.invalid:,}. See {done.ledger.files[0].sidecar}.", "yellow"
        )
        raise Exit(1)
