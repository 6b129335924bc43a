"""Which prices a run uses: the config's price file, or else the newer of the embedded and the refreshed."""

import os
from collections.abc import Collection
from pathlib import Path

import platformdirs
import pyarrow as pa
import pyarrow.compute as pc

from instance_types import SCHEMA, Catalog, provenance
from instance_types.embedded import snapshot
from instance_types.errors import nearest_regions
from pipeline.prices.price_file import read_price_file
from pipeline.prices.rate_file import read_rates
from pipeline.settings.model import Config
from pipeline.support.errors import HpccostError


def load_prices(config: Config) -> Catalog:
    """The prices of `config.region`."""
    return load_regions(config, [config.region])


def load_regions(config: Config, regions: Collection[str] | None) -> Catalog:
    """The prices of several regions, or of all."""
    path = Path(config.prices.catalog).expanduser() if config.prices.catalog else None
    refreshed = SCHEMA.empty_table() if path else newer_than_embedded(read_refreshed())
    table = read_price_file(path) if path else replace_regions(snapshot(), refreshed)
    known = regions_of(table)
    wanted = known if regions is None else [region.strip().lower() for region in regions]
    for region in wanted:
        if region not in known:
            nearest = nearest_regions(region, known)
            raise HpccostError(
                f"{path} has no prices for region {region}. {nearest} Set `region`, or add its rows."
                if path
                else f"There are no prices for region {region}. {nearest} "
                "For a new region, run `hpccost prices update --region NAME`."
            )
    table = in_regions(table, wanted)
    rates = {key: tiers for key, tiers in read_rates(path or refreshed_path()).items() if key[0] in wanted}
    if path:
        source = path.name
    else:
        cited = pc.unique(in_regions(refreshed, wanted)["source"]).to_pylist()
        sources = {(text or refreshed_path().name).partition(" (")[0] for text in cited}
        path = refreshed_path() if sources else None
        embedded = [provenance.EMBEDDED] if set(wanted) - set(regions_of(refreshed)) else []
        source = ", ".join(sorted(sources) + embedded)
    return Catalog(table, provenance.oldest_date(table), source, provenance.notes(table), path, rates)


def refreshed_path() -> Path:
    folder = os.environ.get("HPCCOST_DATA_DIR") or platformdirs.user_data_dir("hpccost", appauthor=False)
    return Path(folder).expanduser() / "prices.csv"


def read_refreshed() -> pa.Table:
    if not refreshed_path().exists():
        return SCHEMA.empty_table()
    try:
        return read_price_file(refreshed_path())
    except HpccostError as error:
        raise HpccostError(f"{error} Delete that file to go back to the embedded prices.") from error


def regions_of(table: pa.Table) -> list[str]:
    return sorted(pc.unique(table["region"]).to_pylist())


def in_regions(table: pa.Table, regions: Collection[str]) -> pa.Table:
    return table.filter(pc.is_in(table["region"], pa.array(regions, pa.string())))


def replace_regions(table: pa.Table, newer: pa.Table) -> pa.Table:
    """`table`, with every region that `newer` has taken from there."""
    return pa.concat_tables([in_regions(table, set(regions_of(table)) - set(regions_of(newer))), newer])


def newer_than_embedded(table: pa.Table) -> pa.Table:
    embedded_date = provenance.oldest_date(snapshot())
    outdated = {
        region
        for region in set(regions_of(table)) & set(regions_of(snapshot()))
        if provenance.oldest_date(in_regions(table, [region])) < embedded_date
    }
    return in_regions(table, set(regions_of(table)) - outdated)
