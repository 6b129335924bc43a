"""Options that several commands share."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from pipeline.settings import Config

ConfigFile = Annotated[Path | None, Option("--config", "-c", metavar="FILE", help="YAML config.")]
Sets = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override one setting. May repeat.")
]
# `main` reads this flag itself, since it is the one that catches errors.
Debug = Annotated[bool, Option("--debug", "-d", help="Show the traceback of an error.")]

Table = Annotated[Path, Argument(metavar="TABLE", help="A job table, as `parse` writes it.")]
Logs = Annotated[
    list[Path] | None, Argument(metavar="LOG...", help="Files, folders, or - for standard input.")
]
LogfileDir = Annotated[list[Path] | None, Option(metavar="DIR", help="A folder of logs, like LOG.")]
Format = Annotated[
    str | None,
    Option(metavar="NAME", help="Log format, such as lsf, slurm, pbs or sge. Default: by content."),
]
Dask = Annotated[str | None, Option(metavar="ADDRESS", help="Read the logs on this Dask cluster.")]
AllColumns = Annotated[
    bool, Option("--all-columns", help="Add hosts, group, billing units, the request text and ru_* counters.")
]
OutputDir = Annotated[Path, Option("--output-dir", "-o", metavar="DIR", help="Folder for the report.")]
Anonymize = Annotated[
    bool,
    Option(
        "--anonymize",
        help="Write a folder for a vendor: no jobs, names, dates or costs of your own.",
    ),
]
ShowCosts = Annotated[
    bool, Option("--show-costs", help="With --anonymize, keep your own costs, discount and price file.")
]
Force = Annotated[
    bool, Option("--force", help="Replace files that were edited, or that something else wrote.")
]

StartTime = Annotated[str | None, Option(metavar="TIME", help="Start of the window, such as 2026-03-01.")]
EndTime = Annotated[str | None, Option(metavar="TIME", help="End of the window, not included.")]
DefaultMem = Annotated[
    float | None, Option(metavar="GIB", help="Memory per host for jobs that request none.")
]
_FILTER = "Ordered regular expressions, separated by commas; a leading - excludes. May repeat."
Queues = Annotated[list[str] | None, Option(metavar="REGEX", help=_FILTER)]
Projects = Annotated[list[str] | None, Option(metavar="REGEX", help=_FILTER)]


def overrides(
    sets: list[str] | None,
    starttime: str | None = None,
    endtime: str | None = None,
    default_max_mem_gb: float | None = None,
    queues: list[str] | None = None,
    projects: list[str] | None = None,
) -> list[str]:
    """`--set`, then the flags that stand for `workload` settings, written the same way."""

    def split(texts: list[str] | None) -> list[str] | None:
        # A comma inside {1,3} or [a,b] belongs to its expression.
        return texts and [
            part.strip() for text in texts for part in re.split(r",(?![^{\[]*[}\]])", text) if part
        ]

    flags = {
        "starttime": starttime,
        "endtime": endtime,
        "default_max_mem_gb": default_max_mem_gb,
        "queues": split(queues),
        "projects": split(projects),
    }
    given = {key: json.dumps(value, ensure_ascii=False) for key, value in flags.items() if value is not None}
    return [*(sets or ()), *(f"workload.{key}={value}" for key, value in given.items())]


def configure(file: Path | None, sets: list[str] | None, *flags: Any, **named_flags: Any) -> "Config":
    """The file under `overrides`."""
    from pipeline.settings import load_config

    return load_config(file, overrides(sets, *flags, **named_flags))
