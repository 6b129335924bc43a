"""Listing, exporting and refreshing prices."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Literal

import pandas as pd
import pyarrow as pa

from instance_types import SCHEMA, PriceError, provenance
from instance_types.aws.normalise import Quotes
from instance_types.aws.refresh import RegionUpdate, refresh
from instance_types.aws.service_offers import sound_rates
from instance_types.columns import REGION
from instance_types.embedded import snapshot
from instance_types.errors import nearest_regions
from instance_types.names import family
from pipeline.prices import loading
from pipeline.prices.price_file import read_price_file, write_price_file
from pipeline.prices.rate_file import read_rates, write_rates
from pipeline.settings import Config, load_config
from pipeline.support.errors import HpccostError
from pipeline.support.outputs import Outputs
from pipeline.support.progress import Progress, silent
lazy from instance_types.aws import api, offers

log = logging.getLogger("hpccost")


@dataclass(frozen=True)
class PriceUpdate:
    path: Path
    found_by_default: bool  # by later runs: it is in the data folder, and no older than the embedded prices
    regions: tuple[RegionUpdate, ...]


def show_prices(
    patterns: str | Sequence[str] = (),
    *,
    config: Config | None = None,
    regions: str | Sequence[str] = (),
    all_regions: bool = False,
    output: str | Path | None = None,
    force: bool = False,
) -> pd.DataFrame:
    """The prices in use, as price-file rows; `attrs` holds their `as_of`, `source` and `notes`.

    A pattern is a type, a family, or a glob such as `hpc*`. With `output`, the rows are also written there.
    """
    config = config or load_config()
    if all_regions and regions:
        raise HpccostError("Give --region or --all-regions, not both.")
    catalog = loading.load_regions(config, None if all_regions else _names(regions) or [config.region])
    table = _in_reading_order(_matching(catalog.table, _names(patterns)))
    if output is not None:
        with Outputs(
            [*config.files, catalog.path or loading.refreshed_path()], "price export", force=force
        ) as outputs:
            write_price_file(table, Path(output), outputs)
            write_rates(catalog.service_rates, Path(output), outputs)
    frame = table.to_pandas()
    frame.attrs = {
        "as_of": provenance.oldest_date(table),
        "source": catalog.source,
        "notes": provenance.notes(table),
    }
    return frame


def update_prices(
    regions: str | Sequence[str] = (),
    *,
    config: Config | None = None,
    source: Literal["public", "api"] = "public",
    profile: str | None = None,
    base_url: str | None = None,
    folder: str | Path | None = None,
    output: str | Path | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> PriceUpdate:
    """Fetch current prices into `output`, or the user's data folder. The file keeps its other regions.

    This is the only function that reaches the internet. If it fails, nothing is written.
    """
    config = config or load_config()
    wanted = _names(regions or config.region)
    fetch = _source(source, profile, base_url, folder)
    _check_regions(wanted)
    path = loading.refreshed_path() if output is None else Path(output)
    with Outputs(config.files, "price update", force=force) as outputs:
        outputs.stage(path).touch()  # fail before the download if it cannot be written
        previous = loading.replace_regions(snapshot(), _stored(path))
        try:
            fetched = fetch(wanted, progress)
            results = [refresh(each, loading.in_regions(previous, [each.region])) for each in fetched]
        except PriceError as error:
            raise HpccostError(f"{error} The previous prices are untouched.") from error
        # Read again: another update may have finished during the download.
        table = loading.replace_regions(_stored(path), pa.concat_tables(rows for rows, _ in results))
        write_price_file(_in_reading_order(table), path, outputs)
        rates = {key: tiers for each in fetched for key, tiers in sound_rates(each).items()}
        write_rates(read_rates(path) | rates, path, outputs)
    updates = tuple(update for _, update in results)
    for update in updates:
        before = provenance.oldest_date(loading.in_regions(previous, [update.region]))
        if before[0].isdigit() and update.as_of < before:
            log.warning(
                "The new prices of %s date from %s, before the previous ones (%s).",
                *(update.region, update.as_of, before),
            )
    if output is None and config.prices.catalog:
        log.warning("This config will not use the new prices: its prices.catalog names another file.")
    found = output is None and set(wanted) <= set(loading.regions_of(loading.newer_than_embedded(table)))
    return PriceUpdate(path, found, updates)


def _names(given: str | Sequence[str]) -> list[str]:
    """Lower-case names, each once. A shell user may join them with commas."""
    texts = [given] if isinstance(given, str) else given
    names = (name.strip().lower() for text in texts for name in text.split(","))
    return list(dict.fromkeys(filter(None, names)))


def _matching(table: pa.Table, patterns: list[str]) -> pa.Table:
    if not patterns:
        return table
    names = table["instance_type"].to_pylist()
    chosen: set[str] = set()
    for pattern in patterns:
        found = {
            name for name in set(names) if fnmatchcase(name, pattern) or fnmatchcase(family(name), pattern)
        }
        if not found:
            log.warning("No instance type here matches %s.", pattern)
        chosen |= found
    if not chosen:
        raise HpccostError(
            f"No instance type matches {', '.join(patterns)}. Give a type, a family or a glob such as "
            "'hpc*'. Not every region sells every type, and new types need `hpccost prices update`."
        )
    return table.filter([name in chosen for name in names])


def _in_reading_order(table: pa.Table) -> pa.Table:
    families = [family(name) for name in table["instance_type"].to_pylist()]
    keys = ("region", "family", "vcpus", "instance_type")
    ordered = table.append_column("family", [families]).sort_by([(key, "ascending") for key in keys])
    return ordered.drop_columns("family")


def _source(
    source: str, profile: str | None, base_url: str | None, folder: str | Path | None
) -> Callable[[Sequence[str], Progress], list[Quotes]]:
    """What fetches regions' prices. Listing prices must load neither boto3 nor an HTTP client."""
    if source not in ("public", "api"):
        raise HpccostError(f"--source is public or api, not {source!r}.")
    if [source == "api", base_url is not None, folder is not None].count(True) > 1:
        raise HpccostError("Give only one of --source api, --base-url and --from.")
    if source == "api":
        return partial(api.fetch, profile)
    if profile is not None:
        raise HpccostError("--profile needs --source api. The public files take no credentials.")

    return partial(offers.download, base_url) if folder is None else partial(offers.read_folder, Path(folder))


def _check_regions(regions: list[str]) -> None:
    if not regions:
        raise HpccostError("Name a region with --region.")
    for region in regions:
        if region.startswith("cn-"):
            raise HpccostError(f"{region} is priced in yuan. Write a price file in dollars for it instead.")
        if not REGION.fullmatch(region):
            raise HpccostError(
                f"{region} is not the name of a region; Local and Wavelength Zones are not priced. "
                + nearest_regions(region, loading.regions_of(snapshot()))
            )


def _stored(path: Path) -> pa.Table:
    if not path.exists() or not path.stat().st_size:
        return SCHEMA.empty_table()
    try:
        return read_price_file(path)
    except HpccostError as error:
        raise HpccostError(
            f"{error} An update keeps the file's other regions, so correct it, delete it, "
            "or choose another output with -o."
        ) from error
