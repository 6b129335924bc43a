"""The storage and transfer rates that go with a price file, in a CSV beside it."""

from collections import defaultdict
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from instance_types.services import FALLBACK_RATES, Rates, is_ladder
from pipeline.support.errors import HpccostError
from pipeline.support.outputs import Outputs
from pipeline.tables import read_csv, write_csv

RATES_SCHEMA = pa.schema(
    [("region", pa.string()), ("service", pa.string()), ("from_gib", pa.float64()), ("price", pa.float64())]
)


def rates_path(price_file: Path) -> Path:
    return price_file.with_suffix(".services.csv")


def read_rates(price_file: Path) -> Rates:
    path, listed = rates_path(price_file), defaultdict(list)
    for rows in read_csv(path, RATES_SCHEMA, tuple(RATES_SCHEMA.names)) if path.exists() else ():
        columns = {name: rows.column(name) for name in RATES_SCHEMA.names}
        for name in ("region", "service"):
            columns[name] = pc.utf8_lower(pc.utf8_trim_whitespace(columns[name].fill_null("")))
        for name in ("from_gib", "price"):
            rows.refuse(pc.less(columns[name].fill_null(-1), 0), name, "needs a number, zero or more.")
        unknown = [name not in FALLBACK_RATES for name in columns["service"].to_pylist()]
        rows.refuse(unknown, "service", f"is none of {', '.join(FALLBACK_RATES)}.")
        for row in pa.table(columns).to_pylist():
            listed[row["region"], row["service"]].append((row["from_gib"], row["price"]))
    for (region, service), tiers in listed.items():
        if not is_ladder(tiers):
            raise HpccostError(
                f"{path}: the tiers of {service} in {region} must start at 0, each listed once."
            )
    return {key: tuple(sorted(tiers)) for key, tiers in listed.items()}


def write_rates(rates: Rates, price_file: Path, outputs: Outputs) -> None:
    """With no rates there is no file, unless an earlier one must be emptied."""
    if rates or rates_path(price_file).exists():
        rows = [(*key, *tier) for key in sorted(rates) for tier in rates[key]]
        named = [dict(zip(RATES_SCHEMA.names, row, strict=True)) for row in rows]
        write_csv(
            outputs.stage(rates_path(price_file)), [pa.Table.from_pylist(named, RATES_SCHEMA)], RATES_SCHEMA
        )
