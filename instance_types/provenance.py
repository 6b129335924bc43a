"""What a report must say about a set of prices.

Each row's `source` cell carries its origin, so the caveats travel with an exported file. A row that
cites the embedded snapshot, or nothing, is compared with it: a price that a user has replaced is theirs.
"""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from instance_types.columns import PLAN_COLUMNS, PRICE_COLUMNS, derived_cell, derived_columns
from instance_types.embedded import snapshot

# These words are stored in users' files, so they never change.
SNAPSHOT = "ec2instances.info snapshot"
DERIVED_IN_0_1 = "derived after a price cut"  # all the prices of the row; 0.1.0 had no `derived` column
OFFER_FILES = "AWS offer files"
API = "AWS API"
EARLIER_SPOT = "earlier Spot discounts"
EARLIER_PLANS = "earlier plan discounts"

EMBEDDED = "embedded snapshot"  # a catalogue's source, where its prices are the package's own
UNDATED = "undated"

_COMPARED = ["region", "instance_type", "source", "derived", *PRICE_COLUMNS]

Row = dict[str, Any]


def oldest_date(table: pa.Table) -> str:
    """Prices are only as fresh as the oldest of them."""
    return pc.min(table["as_of"]).as_py() or UNDATED


def is_over_a_year_old(as_of: str) -> bool:
    return bool(re.match(r"\d{4}-\d\d", as_of)) and as_of < (date.today() - timedelta(days=365)).isoformat()


def with_derived_marks(table: pa.Table) -> pa.Table:
    """A price file's rows, in which a derived price that the user has replaced is no longer marked."""
    originals, cells = _originals(table), []
    for row in table.select(_COMPARED).to_pylist():
        original = originals.get((row["region"], row["instance_type"]))
        derived = derived_columns(row["derived"])
        if original and row["source"] == original["source"]:
            derived = [name for name in derived_columns(original["derived"]) if row[name] == original[name]]
        elif DERIVED_IN_0_1 in (row["source"] or ""):
            derived = list(PRICE_COLUMNS)
        cells.append(derived_cell(row, derived))
    return table.set_column(table.column_names.index("derived"), "derived", pa.array(cells, pa.string()))


def notes(table: pa.Table) -> tuple[str, ...]:
    """Sentences that are true of these rows."""
    rows = table.select(_COMPARED).to_pylist()
    inherited, edited = _from_snapshot(table, rows)
    stand_ins = [row for row in inherited if _has(row, PLAN_COLUMNS)]
    derived = [row for row in inherited if _has(row, derived_columns(row["derived"]))]
    cut_too_far = [row for row in derived if DERIVED_IN_0_1 in row["source"]]
    with_plans = [row for row in rows if _has(row, PLAN_COLUMNS)]
    dearer = [row for row in with_plans if _dearer_than_on_demand(row)]
    spot_sources = {row["source"] or "" for row in rows if row["spot"]}
    sentences = []
    if edited:
        sentences.append(f"Prices of {_names(edited)} were edited and differ from the snapshot they cite.")
    if stand_ins:
        which = "" if len(stand_ins) == len(with_plans) else f" of {_names(stand_ins)}"
        sentences.append(
            f"Savings Plan rates{which} are stand-ins: Standard Reserved Instance rates for EC2 Instance "
            "plans, and Convertible rates for Compute plans."
        )
    if any(EARLIER_PLANS in (row["source"] or "") for row in with_plans):
        sentences.append(
            "Savings Plan rates are stand-ins: the refresh had none, so earlier discounts were applied "
            "to the new on-demand prices."
        )
    if dearer:
        sentences.append(f"A Savings Plan rate is above the on-demand price for {_names(dearer)}.")
    if derived:
        sentences.append(
            f"Prices of {_names(derived)} are derived, in whole or part, from related prices that AWS "
            "published. The command hpccost prices show marks each one."
        )
    if cut_too_far:
        sentences.append(
            f"As hpccost 0.1.0 exported them, the three-year Compute plan rates of {_names(cut_too_far)} are "
            "a quarter to a third too low. Export the prices again."
        )
    if any(row["spot"] for row in inherited):
        sentences.append("Spot prices are indicative: they date from the snapshot, and Spot prices move.")
    if any(EARLIER_SPOT in source for source in spot_sources):
        sentences.append(
            "Spot prices are stand-ins: the refresh had none, so earlier discounts were applied "
            "to the new on-demand prices."
        )
    if any(source.startswith(OFFER_FILES) and EARLIER_SPOT not in source for source in spot_sources):
        sentences.append(
            "Spot prices are indicative: they are on-demand prices less the Spot Advisor's 30-day saving."
        )
    if API in spot_sources:
        sentences.append("Spot prices are indicative: they are a week's averages over time and zones.")
    if inherited:
        sentences.append(
            "Some of the newest instance types are left out until the command hpccost prices update is run."
        )
    return tuple(sentences)


def _originals(table: pa.Table) -> dict[tuple[str, str], Row]:
    nearby = snapshot().select(_COMPARED)
    for name in ("region", "instance_type"):
        nearby = nearby.filter(pc.is_in(nearby[name], pc.unique(table[name])))
    return {(row["region"], row["instance_type"]): row for row in nearby.to_pylist()}


def _from_snapshot(table: pa.Table, rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """The snapshot's rows, cut down to the prices still standing; and the rows that were edited."""
    originals = _originals(table)
    inherited, edited = [], []
    for row in rows:
        original = originals.get((row["region"], row["instance_type"]))
        if original and row["source"] in (None, original["source"]):
            changed = [name for name in PRICE_COLUMNS if row[name] != original[name]]
            standing = original | dict.fromkeys(changed)
            # On-demand prices rarely move, so only the others show that a row without a source is a copy.
            same_plans = _has(row, PLAN_COLUMNS) and not _has(row, set(changed) & set(PLAN_COLUMNS))
            if row["source"] or standing["spot"] or same_plans:
                inherited.append(standing)
            if row["source"] and _has(row, changed):
                edited.append(row)
        elif (row["source"] or "").startswith(SNAPSHOT):
            inherited.append(row)  # another release's snapshot, or a row copied under a new name
    return inherited, edited


def _has(row: Row, columns: Iterable[str]) -> bool:
    return any(row[name] for name in columns)


def _dearer_than_on_demand(row: Row) -> bool:
    return bool(row["on_demand"]) and any((row[name] or 0) > row["on_demand"] for name in PLAN_COLUMNS)


def _names(rows: list[Row]) -> str:
    names = sorted({row["instance_type"] for row in rows})
    if len(names) > 4:
        return f"{len(names)} instance types"
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
