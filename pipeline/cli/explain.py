"""The commands about one job."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import pipeline
from pipeline.cli import options


def explain(
    table: options.Table,
    job_id: Annotated[str, Argument(metavar="JOB_ID", help="As the table's job_id column has it.")],
    default_max_mem_gb: options.DefaultMem = None,
    config: options.ConfigFile = None,
    sets: options.Sets = None,
    debug: options.Debug = False,
) -> None:
    """Why a job gets its instance, and what lost."""
    from pipeline.cli import console
    from pipeline.render.terminal import explanation_summary

    settings = options.configure(config, sets, default_max_mem_gb=default_max_mem_gb)
    with console.working() as progress:
        explanations = pipeline.explain(table, job_id, settings, progress=progress)
    console.out.print(explanation_summary(explanations))


def quote(
    script: Annotated[Path, Argument(metavar="SCRIPT", help="With #SBATCH, #PBS, #BSUB or #$ lines.")],
    default_max_mem_gb: options.DefaultMem = None,
    config: options.ConfigFile = None,
    sets: options.Sets = None,
    debug: options.Debug = False,
) -> None:
    """Price a job script from its directives, without running it."""
    from pipeline.cli import console
    from pipeline.render.terminal import quote_summary

    with console.working():
        priced = pipeline.quote(
            script, options.configure(config, sets, default_max_mem_gb=default_max_mem_gb)
        )
    console.out.print(quote_summary(priced))
