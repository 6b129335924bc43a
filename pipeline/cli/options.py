"""Options that several commands share. Those of a group are off or unset by default."""

from pathlib import Path
from typing import Annotated, TypedDict

from typer import Argument, Option

Table = Annotated[Path, Argument(metavar="TABLE", help="A job table, as `parse` writes it.")]
Logs = Annotated[
    list[Path] | None, Argument(metavar="LOG...", help="Files, folders, or - for standard input.")
]
LogfileDir = Annotated[list[Path] | None, Option(metavar="DIR", help="A folder of logs, like LOG.")]
Format = Annotated[
    str | None,
    Option(metavar="NAME", help="Log format, such as lsf, slurm, pbs or sge. Default: by content."),
]
Dask = Annotated[
    str | None, Option(metavar="ADDRESS", help="Read the logs, or replay the jobs, on this Dask cluster.")
]
OutputDir = Annotated[Path, Option("--output-dir", "-o", metavar="DIR", help="Folder for the report.")]
Force = Annotated[
    bool, Option("--force", help="Replace files that were edited, or that something else wrote.")
]
DefaultMem = Annotated[
    float | None, Option(metavar="GIB", help="Memory per host for jobs that request none.")
]
_FILTER = "Ordered regular expressions, separated by commas; a leading - excludes. May repeat."


class Common(TypedDict):
    """Every command takes these."""

    config: Annotated[Path | None, Option("--config", "-c", metavar="FILE", help="YAML config.")]
    sets: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override one setting. May repeat.")
    ]
    # `main` reads this flag itself, since it is the one that catches errors.
    debug: Annotated[bool, Option("--debug", "-d", help="Show the traceback of an error.")]


class Reading(TypedDict):
    """The `workload` settings that both stages obey."""

    starttime: Annotated[str | None, Option(metavar="TIME", help="Start of the window, such as 2026-03-01.")]
    endtime: Annotated[str | None, Option(metavar="TIME", help="End of the window, not included.")]
    default_max_mem_gb: DefaultMem


class Selection(Reading):
    """The `workload` settings of stage two."""

    queues: Annotated[list[str] | None, Option(metavar="REGEX", help=_FILTER)]
    projects: Annotated[list[str] | None, Option(metavar="REGEX", help=_FILTER)]


class Publishing(TypedDict):
    """Keywords of the library calls that write a report folder."""

    anonymize: Annotated[
        bool,
        Option(
            "--anonymize", help="Write a folder for a vendor: no jobs, names, dates or costs of your own."
        ),
    ]
    show_costs: Annotated[
        bool, Option("--show-costs", help="With --anonymize, keep your own costs, discount and price file.")
    ]
    force: Force
