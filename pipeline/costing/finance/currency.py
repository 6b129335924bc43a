"""AWS's prices in the site's currency. Everything after them is then in that currency too."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from instance_types import Catalog
from instance_types.columns import PRICE_COLUMNS


def in_currency(catalog: Catalog, per_dollar: float) -> Catalog:
    if per_dollar == 1:
        return catalog
    table = catalog.table
    columns = {name: pc.multiply(table[name], per_dollar) for name in PRICE_COLUMNS}
    converted = pa.table({name: columns.get(name, table[name]) for name in table.column_names})
    return replace(catalog, table=converted, per_dollar=per_dollar)
