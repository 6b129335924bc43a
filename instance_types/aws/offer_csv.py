"""AWS's offer files, read a few megabytes at a time."""

import csv
import datetime
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from instance_types.aws import service_offers
from instance_types.aws.normalise import Quotes
from instance_types.aws.plain_linux import (
    ON_DEMAND_FILTERS,
    PLAIN_LINUX,
    add_hourly,
    plain_linux_type,
    rate_column,
)
from instance_types.errors import PriceError
from instance_types.provenance import OFFER_FILES

EC2 = "AmazonEC2"
SAVINGS_PLANS = "AmazonComputeSavingsPlan"

_CHUNK_BYTES = 8 << 20
_MAX_LINE_BYTES = 1 << 16
_MAX_PREAMBLE_LINES = 20
_PLANS = {"EC2InstanceSavingsPlans": "instance", "ComputeSavingsPlans": "compute"}

Row = dict[str, str]


@dataclass(frozen=True)
class Preamble:
    offer_code: str
    published: str
    header: list[str]


@dataclass(frozen=True)
class _Layout:
    region: str
    equal: Mapping[str, str]
    wanted: tuple[str, ...]
    add: Callable[[Quotes, Row], None]


def _add_on_demand(quotes: Quotes, row: Row) -> None:
    add_hourly(quotes, row["Instance Type"], "on_demand", row["PricePerUnit"], row["Unit"], row["Currency"])


def _add_plan_rate(quotes: Quotes, row: Row) -> None:
    name = plain_linux_type(row["DiscountedUsageType"], PLAIN_LINUX)
    years = row["LeaseContractLength"]
    if name and years.isdecimal():
        column = rate_column(_PLANS.get(row["Product Family"]), int(years), row["PurchaseOption"])
        if column:
            add_hourly(quotes, name, column, row["DiscountedRate"], row["Unit"], row["Currency"])


_LAYOUTS = {
    EC2: _Layout(
        "Region Code",
        {"TermType": "OnDemand"} | {each.column: each.value for each in ON_DEMAND_FILTERS},
        ("Instance Type", "PricePerUnit", "Unit", "Currency"),
        _add_on_demand,
    ),
    SAVINGS_PLANS: _Layout(
        "DiscountedRegionCode",
        {"DiscountedServiceCode": EC2, "DiscountedOperation": PLAIN_LINUX},
        (
            "DiscountedUsageType",
            "Product Family",
            "LeaseContractLength",
            "PurchaseOption",
            "DiscountedRate",
            "Unit",
            "Currency",
        ),
        _add_plan_rate,
    ),
}


def read_preamble(stream: IO[bytes], name: str) -> Preamble | None:
    """Read up to and including the header. None if this is not an offer file that is of use."""
    facts: dict[str, str] = {}
    for _ in range(_MAX_PREAMBLE_LINES):
        line = stream.readline(_MAX_LINE_BYTES).decode("utf-8-sig", "replace")
        cells = next(csv.reader(line.splitlines()[:1]), [])
        if facts.get("OfferCode") in (*_LAYOUTS, *service_offers.OFFER_CODES) and len(cells) > 2:
            try:
                published = datetime.datetime.fromisoformat(facts.get("Publication Date", ""))
            except ValueError:
                raise PriceError(f"{name} has no readable Publication Date above its header.") from None
            return Preamble(facts["OfferCode"], published.isoformat(), cells)
        if len(cells) >= 2:
            facts[cells[0]] = cells[1]
    return None


def read_offers(
    stream: IO[bytes], name: str, preamble: Preamble, regions: Collection[str]
) -> tuple[dict[str, Quotes], set[str]]:
    """The prices of those of `regions` that have any, and every region that has a plain Linux row."""
    layout = _LAYOUTS.get(preamble.offer_code)  # None for a file without instances
    quotes = {region: Quotes(region, preamble.published[:10], OFFER_FILES) for region in regions}
    seen: set[str] = set()
    columns = {layout.region, *layout.equal, *layout.wanted} if layout else set()
    columns |= {"Product Family", *service_offers.COLUMNS.intersection(preamble.header)}
    for chunk in _chunks(stream, name, preamble.header, sorted(columns)):
        of_services = pc.is_in(chunk["Product Family"], pa.array(service_offers.PRODUCT_FAMILIES))
        for row in chunk.filter(of_services).to_pylist():
            service_offers.add_rate(quotes, preamble.offer_code, row)
        if layout is None:
            continue
        for column, value in layout.equal.items():
            chunk = chunk.filter(pc.equal(chunk[column], value))
        seen.update(pc.unique(chunk[layout.region]).to_pylist())
        chunk = chunk.filter(pc.is_in(chunk[layout.region], pa.array(regions)))
        for row in chunk.select([layout.region, *layout.wanted]).to_pylist():
            layout.add(quotes[row[layout.region]], row)
    return {
        region: each for region, each in quotes.items() if (each.prices if layout else each.services)
    }, seen


def _chunks(stream: IO[bytes], name: str, header: list[str], columns: list[str]) -> Iterator[pa.Table]:
    if missing := [column for column in columns if column not in header]:
        raise PriceError(
            f"{name} has no column {', '.join(map(repr, missing))}. AWS may have changed the format: "
            "try --source api, or a newer hpccost."
        )
    reading = pyarrow.csv.ReadOptions(column_names=header)
    converting = pyarrow.csv.ConvertOptions(
        include_columns=columns, column_types=dict.fromkeys(columns, pa.string())
    )
    while block := stream.read(_CHUNK_BYTES):
        block += stream.readline(_MAX_LINE_BYTES)
        try:
            yield pyarrow.csv.read_csv(pa.py_buffer(block), reading, convert_options=converting)
        except pa.ArrowInvalid as error:
            raise PriceError(
                f"{name} is cut short or damaged ({str(error)[:70]}...). Download it again."
            ) from error
