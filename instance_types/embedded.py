"""The prices and specifications that ship with the package. `scripts/build_snapshot.py` makes them."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

DATA = Path(__file__).with_name("data")
PRICES_FILE = "prices.parquet"
SPECIFICATIONS_FILE = "specifications.parquet"
ZONES_FILE = "zones.parquet"
ENERGY_FILE = "energy.json"


@cache
def snapshot() -> pa.Table:
    """Dated prices for every region."""
    return pq.ParquetFile(DATA / PRICES_FILE).read(use_threads=False)


@cache
def specifications() -> dict[str, dict[str, Any]]:
    """Cores, memory, GPUs and network by type name. It knows more types than the snapshot prices."""
    rows = pq.ParquetFile(DATA / SPECIFICATIONS_FILE).read(use_threads=False).to_pylist()
    return {row["instance_type"]: row for row in rows}


@cache
def energy() -> dict[str, Any]:
    """Watts at full load, AWS's PUE, and the carbon of each region's grid."""
    return dict(json.loads((DATA / ENERGY_FILE).read_bytes()))
