"""A quicker start for a command that gives Arrow no pandas object."""

import sys
from importlib.abc import MetaPathFinder

import pyarrow as pa


class _NoPandas(MetaPathFinder):
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def keep_pandas_from_arrow() -> None:
    """Arrow's first array loads pandas, which takes a fifth of a second. Our own code can still import it."""
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(finder)
