"""`hpccost prices show` and `hpccost prices update`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pipeline.cli.options import ConfigFile, Debug, Force, Sets, configure

if TYPE_CHECKING:
    import pandas as pd

    from instance_types.aws.refresh import RegionUpdate
    from pipeline.settings import Config

app = typer.Typer(help="List, export or refresh EC2 prices.", no_args_is_help=True, rich_markup_mode=None)

MOVES_SHOWN = 10

Regions = Annotated[
    list[str] | None, Option("--region", metavar="NAME", help="May repeat. Default: the config's region.")
]


class Source(StrEnum):
    PUBLIC = "public"
    API = "api"


@app.command()
def show(
    patterns: Annotated[
        list[str] | None, Argument(metavar="[TYPE]...", help="Types, families or globs, such as c7a 'hpc*'.")
    ] = None,
    region: Regions = None,
    all_regions: Annotated[bool, Option("--all-regions", help="Every region that has prices.")] = False,
    output: Annotated[
        Path | None,
        Option("--output-csv", "--output", "-o", metavar="FILE", help="Write a price file to edit."),
    ] = None,
    force: Force = False,
    config_file: ConfigFile = None,
    sets: Sets = None,
    debug: Debug = False,
) -> None:
    """List the prices in use, or export them."""
    from pipeline.api.prices import show_prices
    from pipeline.cli.console import out, working

    config = configure(config_file, sets)
    with working():
        frame = show_prices(
            patterns or (),
            config=config,
            regions=region or (),
            all_regions=all_regions,
            output=output,
            force=force,
        )
    regions = frame["region"].unique()
    place = regions[0] if len(regions) == 1 else f"{len(regions)} regions"
    origin = f"Source: {frame.attrs['source']}, {frame.attrs['as_of']}."
    if output:
        lines = [f"Wrote {_count(len(frame), 'row')} for {place} to {output}. {origin}"]
        lines.append("To use it, name it in the setting prices.catalog.")
    else:
        lines = [f"Dollars per hour for Linux in {place}. {origin}", "", *_table(frame, config), ""]
        lines.append(_legend(config))
    # Written as it is: a table is never wrapped or cut to fit the terminal.
    out.file.write("\n".join([*lines, *frame.attrs["notes"]]) + "\n")


@app.command()
def update(
    region: Regions = None,
    source: Annotated[
        Source, Option(help="public: AWS's offer files, without credentials. api: boto3, with them.")
    ] = Source.PUBLIC,
    profile: Annotated[str | None, Option(metavar="NAME", help="AWS profile, for --source api.")] = None,
    base_url: Annotated[str | None, Option(metavar="URL", help="A mirror of the public files.")] = None,
    folder: Annotated[
        Path | None, Option("--from", metavar="DIR", help="Read the public files from this folder.")
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output-csv",
            "--output",
            "-o",
            metavar="FILE",
            help="Price file to write. Default: the data folder, where later runs find it.",
        ),
    ] = None,
    force: Force = False,
    config_file: ConfigFile = None,
    sets: Sets = None,
    debug: Debug = False,
) -> None:
    """Fetch current prices from AWS. No other command reaches the internet."""
    from pipeline.api.prices import update_prices
    from pipeline.cli.console import out, working

    with working() as progress:
        result = update_prices(
            region or (),
            config=configure(config_file, sets),
            source=source.value,
            profile=profile,
            base_url=base_url,
            folder=folder,
            output=output,
            force=force,
            progress=progress,
        )
    for each in result.regions:
        out.print("\n".join(_changes(each)), soft_wrap=True)
    use = (
        "Later runs find it there."
        if result.found_by_default
        else "To use it, name it in the setting prices.catalog."
    )
    out.print(f"Wrote {result.path}. {use}", soft_wrap=True)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _table(frame: "pd.DataFrame", config: "Config") -> list[str]:
    from instance_types import plan_column

    plans = config.savings_plans
    prices = {
        "On demand": "on_demand",
        "Spot": "spot",
        "Instance SP": plan_column("instance", plans.term_years, plans.payment),
        "Compute SP": plan_column("compute", plans.term_years, plans.payment),
    }
    gpus = zip(frame["gpus"], frame["gpu_model"].fillna("GPU"), strict=True)
    text = {"Region": list(frame["region"])} if frame["region"].nunique() > 1 else {}
    text["Type"] = list(frame["instance_type"])
    figures = {
        "Cores": [str(count) for count in frame["cores"]],
        "vCPUs": [str(count) for count in frame["vcpus"]],
        "GiB": [f"{gib:.5g}" for gib in frame["memory_gib"]],
        "GPUs": [f"{count:g} {model}" if count else "-" for count, model in gpus],
        "EFA": ["yes" if efa else "-" for efa in frame["efa"]],
    }
    for title, column in prices.items():
        figures[title] = [f"{price:.4f}" if price > 0 else "-" for price in frame[column]]
    columns = []
    for title, cells in (text | figures).items():
        width = max(map(len, [title, *cells]))
        columns.append([(cell.ljust if title in text else cell.rjust)(width) for cell in [title, *cells]])
    return ["  ".join(row) for row in zip(*columns, strict=True)]


def _legend(config: "Config") -> str:
    plans = config.savings_plans
    return (
        f"Savings Plan (SP) rates are for {_count(plans.term_years, 'year')}, "
        f"{plans.payment.replace('_', ' ')}. A dash for a price means not sold."
    )


def _changes(update: "RegionUpdate") -> list[str]:
    lines = [f"{update.region}: {_count(update.types, 'type')}. Source: {update.source}, {update.as_of}."]
    for title, names in (("New", update.new_types), ("No longer listed", update.removed_types)):
        if names:
            lines.append(f"  {title} ({len(names):,}): {_by_family(names)}")
    if update.unspecified_types:
        lines.append(
            f"  Left out, with no known specification ({len(update.unspecified_types):,}): "
            f"{', '.join(update.unspecified_types)}. Add them to a price file, or try --source api."
        )
    shown = update.moves[:MOVES_SHOWN]
    if not shown:
        return [*lines, "  No on-demand price changed."]
    lines.append(f"  {_count(len(update.moves), 'on-demand price')} changed. The largest moves:")
    width = max(len(move.instance_type) for move in shown)
    return lines + [
        f"    {move.instance_type:<{width}}  {move.before:9.4f} -> {move.after:9.4f}  {move.fraction:+7.1%}"
        for move in shown
    ]


def _by_family(names: tuple[str, ...]) -> str:
    """Hundreds of types can be new, so a family with many is named once."""
    from instance_types.names import family

    families: dict[str, list[str]] = {}
    for name in names:
        families.setdefault(family(name), []).append(name)
    return ", ".join(
        f"{name} ({len(sizes)} sizes)" if len(sizes) > 2 else ", ".join(sizes)
        for name, sizes in families.items()
    )
