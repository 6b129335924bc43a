"""A set of prices, with what a report must say about them."""

from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from instance_types.services import Rates


@dataclass(frozen=True)
class Catalog:
    """`table` has every price-file column. A price is null, never zero, where the type is not sold."""

    table: pa.Table
    as_of: str
    source: str
    notes: tuple[str, ...] = ()
    path: Path | None = None  # the price file it was read from
    service_rates: Rates = field(default_factory=dict)  # only those that a source gave for these regions
    per_dollar: float = 1  # what `table`'s prices have been multiplied by; `service_rates` stay in dollars
