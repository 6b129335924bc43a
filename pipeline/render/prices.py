"""What the price commands print. It is plain text, since a list of prices is long and often piped."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from instance_types import plan_column
from instance_types.aws.refresh import RegionUpdate
from instance_types.columns import derived_columns
from instance_types.names import family
from instance_types.processors import clock_ghz, identify, processor_of
from pipeline.costing.demand.pace import site_processor
from pipeline.costing.placement.offers import type_speed
from pipeline.render.content.currency import currency_name, in_its_currency
from pipeline.render.content.text import counted, plan_terms, sentence
from pipeline.settings import Config

MAX_MOVES_LISTED = 10
SPEED_AGAINST = "Cascade Lake"
_HOW_TO_USE = "To use it, name it in the setting prices.catalog."


@in_its_currency
def price_list(prices: pd.DataFrame, config: Config) -> str:
    plans = config.savings_plans
    gpus = prices["gpus"].map("{:g} ".format) + prices["gpu_model"].fillna("GPU")
    per_dollar = config.finance.per_dollar or 1
    names = {"Region": prices["region"]} if prices["region"].nunique() > 1 else {}
    names["Type"] = prices["instance_type"]
    processors = [processor_of(name) for name in prices["instance_type"]]
    names["Processor"] = [each.generation if each else "-" for each in processors]
    speeds, about_speeds = _speeds(prices, config)
    figures = {
        "GHz": [f"{ghz:.1f}" if ghz else "-" for ghz in map(clock_ghz, prices["instance_type"])],
        **speeds,
        "Cores": prices["cores"].map(str),
        "vCPUs": prices["vcpus"].map(str),
        "GiB": prices["memory_gib"].map("{:.5g}".format),
        "GPUs": gpus.where(prices["gpus"] > 0, "-"),
        "EFA": prices["efa"].map({True: "yes", False: "-"}),
    }
    rates = {"On demand": "on_demand", "Spot": "spot"}
    rates |= {f"{plan.title()} SP": plan_column(plan, *plans.terms(plan)) for plan in ("instance", "compute")}
    for title, column in rates.items():
        marks = ["~" if column in derived_columns(cell) else "" for cell in prices["derived"]]
        figures[title] = [
            f"{mark}{price * per_dollar:.4f}" if price > 0 else "-"
            for mark, price in zip(marks, prices[column], strict=True)
        ]
    columns = []
    for title, cells in (names | figures).items():
        width, align = max(map(len, [title, *cells])), str.ljust if title in names else str.rjust
        columns.append([align(cell, width) for cell in [title, *cells]])
    rows = map("  ".join, zip(*columns, strict=True))
    heading = (
        f"{sentence(currency_name())} per hour for Linux in {_place(prices)}, before tax. {_origin(prices)}"
    )
    legend = f"SP rates are for {plan_terms(plans)}."
    legend += " A dash for a price means not sold, and ~ means derived, not published."
    return "\n".join([heading, "", *rows, "", legend, about_speeds, *prices.attrs["notes"]])


def _speeds(prices: pd.DataFrame, config: Config) -> tuple[dict[str, list[str]], str]:
    """By title, a column for each of the site's processors; and what they mean."""
    site, names = config.site, prices["instance_type"]
    if not site.cpu:
        usual_score, processors = identify(SPEED_AGAINST).score, map(processor_of, names)
        return {"Speed": [f"{each.score / usual_score:.2f}" if each else "-" for each in processors]}, (
            f"Speed is an estimate for one core against a {SPEED_AGAINST} core, from HEPiX and Spare Cores. "
            "Costs do not use it until site.cpu names your processor."
        )
    texts = [site.cpu] if isinstance(site.cpu, str) else site.cpu.values()
    scores = dict(site_processor("site.cpu", text) for text in texts)
    types = list(zip(names, prices["vcpus"] > prices["cores"], strict=True))
    return {
        "Speed" if len(scores) == 1 else f"Speed vs {generation}": [
            f"{type_speed(name, has_smt, config.instances, site.cpu_unit, score):.2f}"
            for name, has_smt in types
        ]
        for generation, score in scores.items()
    }, (
        f"Speed is what costs use, against a {site.cpu_unit} of your {' or '.join(scores)}. It is an estimate from "
        "HEPiX and Spare Cores, unless instances.speed states it."
    )


def export_summary(prices: pd.DataFrame, path: Path) -> str:
    wrote = f"Wrote {counted(len(prices), 'row')} for {_place(prices)} to {path}. {_origin(prices)}"
    return "\n".join([wrote, f"Its prices are in US dollars. {_HOW_TO_USE}", *prices.attrs["notes"]])


def update_summary(updates: Sequence[RegionUpdate], path: Path, found_by_default: bool) -> str:
    wrote = f"Wrote {path}. {'Later runs find it there.' if found_by_default else _HOW_TO_USE}"
    return "\n".join([*(line for update in updates for line in _changes(update)), wrote])


def _place(prices: pd.DataFrame) -> str:
    regions = prices["region"].unique()
    return str(regions[0]) if len(regions) == 1 else f"{len(regions)} regions"


def _origin(prices: pd.DataFrame) -> str:
    return f"Source: {prices.attrs['source']}, {prices.attrs['as_of']}."


def _changes(update: RegionUpdate) -> Iterator[str]:
    yield f"{update.region}: {counted(update.types, 'type')}. Source: {update.source}, {update.as_of}."
    for title, names in (("New", update.new_types), ("No longer listed", update.removed_types)):
        if names:
            yield f"  {title} ({len(names):,}): {', '.join(_by_family(names))}"
    if update.unspecified_types:
        yield (
            f"  Left out, with no known specification ({len(update.unspecified_types):,}): "
            f"{', '.join(update.unspecified_types)}. Add them to a price file, or try --source api."
        )
    if not update.moves:
        yield "  No on-demand price changed."
        return
    yield f"  {counted(len(update.moves), 'on-demand price')} changed. The largest moves:"
    moves = update.moves[:MAX_MOVES_LISTED]
    width = max(len(move.instance_type) for move in moves)
    for move in moves:
        yield f"    {move.instance_type:<{width}}  {move.before:9.4f} -> {move.after:9.4f}  {move.fraction:+7.1%}"


def _by_family(sorted_names: Sequence[str]) -> Iterator[str]:
    """Hundreds of types can be new, so a family with many is named once."""
    for name, group in itertools.groupby(sorted_names, family):
        sizes = list(group)
        yield f"{name} ({len(sizes)} sizes)" if len(sizes) > 2 else ", ".join(sizes)
