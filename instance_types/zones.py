"""The Availability Zones in which each type is sold."""

from functools import cache

import pyarrow.compute as pc
import pyarrow.parquet as pq

from instance_types.embedded import DATA, ZONES_FILE


def zones(region: str, instance_type: str) -> tuple[str, ...]:
    """Zone ids, such as use2-az1, which unlike names are the same in every account. Empty if unknown."""
    return _in_region(region.lower()).get(instance_type.lower(), ())


@cache
def _in_region(region: str) -> dict[str, tuple[str, ...]]:
    table = pq.ParquetFile(DATA / ZONES_FILE).read(use_threads=False)
    rows = table.filter(pc.equal(table["region"], region)).to_pylist()
    return {row["instance_type"]: tuple(row["zones"]) for row in rows}
