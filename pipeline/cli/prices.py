"""`hpccost prices show` and `hpccost prices update`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pipeline
from pipeline.cli.command import Outcome, Run
from pipeline.cli.options import Force
lazy from pipeline.render.prices import export_summary, price_list, update_summary

Regions = Annotated[
    list[str] | None, Option("--region", metavar="NAME", help="May repeat. Default: the config's region.")
]
_OUTPUT = ("--output-csv", "--output", "-o")
_UPDATED_FILE = "Price file to write. Default: the data folder, where later runs find it."


class Source(StrEnum):
    PUBLIC = "public"
    API = "api"


def show(
    run: Run,
    patterns: Annotated[
        list[str] | None, Argument(metavar="[TYPE]...", help="Types, families or globs, such as c7a 'hpc*'.")
    ] = None,
    region: Regions = None,
    all_regions: Annotated[bool, Option("--all-regions", help="Every region that has prices.")] = False,
    output: Annotated[
        Path | None, Option(*_OUTPUT, metavar="FILE", help="Write a price file to edit.")
    ] = None,
    force: Force = False,
) -> Outcome:
    """List the prices in use, or export them."""
    config = run.config()
    prices = pipeline.show_prices(
        patterns or (),
        config=config,
        regions=region or (),
        all_regions=all_regions,
        output=output,
        force=force,
    )
    return Outcome(export_summary(prices, output) if output else price_list(prices, config))


def update(
    run: Run,
    region: Regions = None,
    source: Annotated[
        Source, Option(help="public: AWS's offer files, without credentials. api: boto3, with them.")
    ] = Source.PUBLIC,
    profile: Annotated[str | None, Option(metavar="NAME", help="AWS profile, for --source api.")] = None,
    base_url: Annotated[str | None, Option(metavar="URL", help="A mirror of the public files.")] = None,
    folder: Annotated[
        Path | None, Option("--from", metavar="DIR", help="Read the public files from this folder.")
    ] = None,
    output: Annotated[Path | None, Option(*_OUTPUT, metavar="FILE", help=_UPDATED_FILE)] = None,
    force: Force = False,
) -> Outcome:
    """Fetch current prices from AWS. No other command reaches the internet."""
    result = pipeline.update_prices(
        region or (),
        config=run.config(),
        source=source.value,
        profile=profile,
        base_url=base_url,
        folder=folder,
        output=output,
        force=force,
        progress=run.progress,
    )
    return Outcome(update_summary(result.regions, result.path, result.found_by_default))
