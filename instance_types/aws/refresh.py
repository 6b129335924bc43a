"""A region's new prices, set against the ones they replace."""

import logging
from dataclasses import dataclass

import pyarrow as pa

from instance_types.aws.normalise import Quotes, normalise
from instance_types.columns import PLAN_COLUMNS
from instance_types.embedded import specifications
from instance_types.errors import PriceError
from instance_types.provenance import EARLIER_PLANS, EARLIER_SPOT

# A region that loses more of its types gets a warning: AWS retires few, and a file cut between rows looks whole.
_USUAL_LOSS = 0.25

log = logging.getLogger("hpccost")


@dataclass(frozen=True)
class PriceMove:
    """An on-demand price in dollars per hour."""

    instance_type: str
    before: float
    after: float

    @property
    def fraction(self) -> float:
        return self.after / self.before - 1


@dataclass(frozen=True)
class RegionUpdate:
    region: str
    as_of: str
    source: str
    types: int
    new_types: tuple[str, ...]
    removed_types: tuple[str, ...]
    unspecified_types: tuple[str, ...]  # priced by AWS, but left out: their cores are unknown
    moves: tuple[PriceMove, ...]  # largest first


def refresh(quotes: Quotes, previous: pa.Table) -> tuple[pa.Table, RegionUpdate]:
    """The region's rows, and how they differ from `previous`."""
    _keep_discounts(quotes, previous)
    table, unspecified = normalise(quotes, specifications() | quotes.specifications)
    if not table.num_rows:
        raise PriceError(
            f"None of the {len(unspecified)} types priced in {quotes.region} has a known specification. "
            "Try --source api."
        )
    before, after = _on_demand(previous), _on_demand(table)
    if len(gone := before.keys() - after.keys()) > _USUAL_LOSS * len(before):
        log.warning(
            "%d of the %d types that %s had are gone. Check that the EC2 file is whole before you use these prices.",
            *(len(gone), len(before), quotes.region),
        )
    moves = [
        PriceMove(name, before[name], price)
        for name, price in after.items()
        if name in before and round(price - before[name], 6)
    ]
    return table, RegionUpdate(
        quotes.region,
        quotes.as_of,
        quotes.source,
        table.num_rows,
        new_types=tuple(sorted(after.keys() - before.keys())),
        removed_types=tuple(sorted(gone - set(unspecified))),
        unspecified_types=unspecified,
        moves=tuple(sorted(moves, key=lambda move: -abs(move.fraction))),
    )


def _on_demand(table: pa.Table) -> dict[str, float]:
    rows = table.select(["instance_type", "on_demand"]).to_pylist()
    return {row["instance_type"]: row["on_demand"] for row in rows if row["on_demand"]}


def _keep_discounts(quotes: Quotes, previous: pa.Table) -> None:
    """Stand in for a file that was absent. Empty columns would read as "not sold" and raise every bill."""
    common = [
        row
        for row in previous.to_pylist()
        if row["on_demand"] and "on_demand" in quotes.prices.get(row["instance_type"], {})
    ]
    found = {column for prices in quotes.prices.values() for column in prices}
    kinds = {column.partition("_")[0] for column in found}  # of plan: instance or compute
    plans = [column for column in PLAN_COLUMNS if column.partition("_")[0] not in kinds]
    which = "" if len(plans) == len(PLAN_COLUMNS) else "EC2 Instance " if "compute" in kinds else "Compute "
    for what, columns, label in (
        ("Spot prices", {"spot"} - found, EARLIER_SPOT),
        (f"{which}Savings Plan rates", plans, EARLIER_PLANS),
    ):
        if not columns:
            continue
        earlier = [(row, column) for row in common for column in columns if row[column]]
        for row, column in earlier:
            name = row["instance_type"]
            quotes.add(name, column, quotes.prices[name]["on_demand"] * row[column] / row["on_demand"])
        if earlier:
            quotes.derived.update(columns)
            quotes.source += f" ({label})"
        outcome = "Earlier discounts stand in for them." if earlier else "Their columns are empty."
        log.warning("Found no %s for %s. %s", what, quotes.region, outcome)
