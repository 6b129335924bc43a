"""The EC2 catalogue: its model, an embedded snapshot, and the sources that refresh it."""

from instance_types.catalog import Catalog
from instance_types.columns import PLAN_COLUMNS, SCHEMA, plan_column
from instance_types.errors import PriceError

__all__ = ["PLAN_COLUMNS", "SCHEMA", "Catalog", "PriceError", "plan_column"]
