"""Licence tokens, as the job table's `licenses` column spells them."""

import math
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from pipeline.jobs.columns import MAX_CORES
from pipeline.logs.merge.joins import mix, positions
from pipeline.logs.scan.text import Array, Text


def license_text(tokens: Iterable[tuple[str, float]]) -> str | None:
    """`vcs=2,verdi=1`. Of two counts for one name the first stands, and a part of a token needs a whole one."""
    counts: dict[str, float] = {}
    for name, count in tokens:
        if 0 < count <= MAX_CORES:
            counts.setdefault(name, count)
    return ",".join(f"{name}={math.ceil(round(counts[name], 6))}" for name in sorted(counts)) or None


def per_distinct(parse: Callable[..., str | None], *columns: Text | Array) -> pa.Array:
    """Run `parse` once for each distinct row of some columns. The first is text, and numbers are whole."""
    keys = mix(*(each.hashes() if isinstance(each, Text) else each for each in columns))
    first = positions(keys, keys)
    rows = np.flatnonzero(first == np.arange(len(first)))
    values = (
        each.take(rows).strings().fill_null("").to_pylist() if isinstance(each, Text) else each[rows].tolist()
        for each in columns
    )
    return pa.array(list(map(parse, *values)), pa.string()).take(np.searchsorted(rows, first))
