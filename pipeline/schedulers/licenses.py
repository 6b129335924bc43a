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
    """Run `parse` once for each distinct row that has any text. The first column is text, and numbers are whole."""
    filled = np.logical_or.reduce([each.present for each in columns if isinstance(each, Text)])
    rows = np.flatnonzero(filled)
    keys = mix(*(each.take(rows).hashes() if isinstance(each, Text) else each[rows] for each in columns))
    first = positions(keys, keys)
    opens = first == np.arange(len(first))
    codes = np.zeros(len(filled), np.int64)
    codes[rows], rows = np.cumsum(opens)[first], rows[opens]
    values = (
        each.take(rows).strings().fill_null("").to_pylist() if isinstance(each, Text) else each[rows].tolist()
        for each in columns
    )
    return pa.array([None, *map(parse, *values, strict=True)], pa.string()).take(codes)
