"""`hpccost init`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

import pipeline
from pipeline.cli.command import Outcome, Run
from pipeline.cli.options import Force

CONFIG_FILE = Path("hpccost.yaml")


def init(
    run: Run,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="Where to write it.")
    ] = CONFIG_FILE,
    convert: Annotated[
        Path | None, Option("--from", metavar="FILE", help="Convert hpc-cost-simulator's config.yml.")
    ] = None,
    force: Force = False,
) -> Outcome:
    """Write a commented config file."""
    written = pipeline.init(output, run.config(), convert=convert, overrides=run.sets, force=force)
    for note in written.notes:
        logging.getLogger("hpccost").info("Note: %s", note)
    return Outcome(f"Wrote {written.path}. Edit it, then add -c {written.path} to any command.")
