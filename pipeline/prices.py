"""Which prices a run uses."""

import difflib

import pyarrow.compute as pc

from instance_types import Catalog, provenance
from instance_types.embedded import snapshot
from pipeline.errors import HpccostError
from pipeline.settings.model import Config


def load_prices(config: Config) -> Catalog:
    """The prices of `config.region`."""
    table = snapshot().filter(pc.equal(snapshot()["region"], config.region))
    if not table.num_rows:
        near = difflib.get_close_matches(config.region, pc.unique(snapshot()["region"]).to_pylist())
        raise HpccostError(f"There are no prices for region {config.region}. Nearest: {', '.join(near)}.")
    return Catalog(table, provenance.oldest_date(table), "embedded snapshot", provenance.notes(table))
