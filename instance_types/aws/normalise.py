"""The one step that turns any source's facts about a region into price-file rows."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from instance_types.columns import ARCHITECTURES, SCHEMA, derived_cell
from instance_types.errors import PriceError

Specifications = Mapping[str, Mapping[str, Any]]

_MIB_PER_GIB = 1024


@dataclass
class Quotes:
    """What one source says about one region. Prices are dollars per hour, by type and then column."""

    region: str
    as_of: str
    source: str
    prices: dict[str, dict[str, float]] = field(default_factory=dict)
    interruption: dict[str, str] = field(default_factory=dict)
    specifications: dict[str, dict[str, Any]] = field(default_factory=dict)  # only the API gives any
    services: dict[str, set[tuple[float, float]]] = field(default_factory=dict)  # tiers, by service
    derived: set[str] = field(default_factory=set)  # the columns that the source did not give

    def add(self, instance_type: str, column: str, price: str | float) -> None:
        """Record a price. Zero means not sold."""
        try:
            dollars = round(float(price), 8)
        except TypeError, ValueError:
            dollars = math.nan
        if not 0 <= dollars < math.inf:
            raise PriceError(f"The {column} price of {instance_type} in {self.region} reads {price!r}.")
        if dollars == 0:
            return
        earlier = self.prices.setdefault(instance_type, {}).setdefault(column, dollars)
        if earlier != dollars:
            raise PriceError(
                f"AWS lists two {column} prices for {instance_type} in {self.region}: "
                f"{earlier} and {dollars}. Its price list may have gained a distinction that this "
                "version of hpccost does not know."
            )


def describe(records: Iterable[Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """Specifications from DescribeInstanceTypes records. Macs and incomplete records are left out."""
    found = (_specification(record) for record in records)
    return {each["instance_type"]: each for each in found if each}


def _specification(record: Mapping[str, Any]) -> dict[str, Any] | None:
    def member(group: str, name: str) -> Any:
        return (record.get(group) or {}).get(name)

    architectures = member("ProcessorInfo", "SupportedArchitectures") or ()
    essentials = {
        "instance_type": record.get("InstanceType"),
        "vcpus": member("VCpuInfo", "DefaultVCpus"),
        "cores": member("VCpuInfo", "DefaultCores"),
        "memory_gib": (member("MemoryInfo", "SizeInMiB") or 0) / _MIB_PER_GIB,
        "arch": next((name for name in ARCHITECTURES if name in architectures), None),
    }
    if not all(essentials.values()):
        return None
    cards = member("GpuInfo", "Gpus") or [{}]
    gpu_mib = (cards[0].get("MemoryInfo") or {}).get("SizeInMiB")
    return essentials | {
        # A slice of a GPU has a count of zero and a partition size.
        "gpus": float(sum(card.get("Count") or card.get("GpuPartitionSize") or 0 for card in cards)),
        "gpu_model": cards[0].get("Name"),
        "gpu_memory_gib": round(gpu_mib / _MIB_PER_GIB, 2) if gpu_mib else None,
        "efa": bool(member("NetworkInfo", "EfaSupported")),
        "ghz": member("ProcessorInfo", "SustainedClockSpeedInGhz"),
        "sold_as_spot": "spot" in (record.get("SupportedUsageClasses") or ["spot"]),
    }


def normalise(quotes: Quotes, specifications: Specifications) -> tuple[pa.Table, tuple[str, ...]]:
    """The rows of the types sold on demand, and the names of those left out for want of a specification."""
    sold = sorted(name for name, prices in quotes.prices.items() if "on_demand" in prices)
    rows = []
    for name in sold:
        if name not in specifications:
            continue
        row = {**specifications[name], **quotes.prices[name]}
        if not row["sold_as_spot"]:
            row.pop("spot", None)
        if "spot" in row:
            row["spot_interruption"] = quotes.interruption.get(name)
        row["derived"] = derived_cell(row, quotes.derived)
        rows.append(row | {"region": quotes.region, "as_of": quotes.as_of, "source": quotes.source})
    return pa.Table.from_pylist(rows, SCHEMA), tuple(name for name in sold if name not in specifications)
