"""Format whole columns as text."""

from collections.abc import Mapping
from string import Formatter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_MINUTES_AND_SECONDS = pa.array(f"{second // 60:02d}:{second % 60:02d}" for second in range(3600))


def fill(template: str, fields: Mapping[str, Any] | pa.Table) -> pa.Array:
    """`str.format` on columns, with widths as `{name:<9}` or `{name:>9}`. A null field makes a null row."""
    parts = []
    for literal, name, width, _ in Formatter().parse(template):
        parts.append(literal)
        if name:
            text = pc.cast(fields[name], pa.string())
            if width:
                text = (pc.ascii_rpad if width[0] == "<" else pc.ascii_lpad)(text, int(width[1:]))
            parts.append(text)
    return pc.binary_join_element_wise(*parts, "")


def optional(template: str, fields: Mapping[str, Any]) -> pa.Array:
    """As `fill`, but empty where a field is null."""
    return fill(template, fields).fill_null("")


def lookup(keys: pa.Array, table: Mapping[str, Any]) -> pa.Array:
    return pa.array(table.values()).take(pc.index_in(keys, pa.array(table.keys())))


def duration(seconds: Any) -> pa.Array:
    """`HH:MM:SS`, with hours past 24."""
    hours, rest = np.divmod(np.asarray(seconds), 3600)
    padded = pc.ascii_lpad(pc.cast(hours, pa.string()), 2, "0")
    return pc.binary_join_element_wise(padded, _MINUTES_AND_SECONDS.take(rest), ":")


def iso_time(epoch_seconds: Any) -> pa.Array:
    """`2026-03-01T08:00:00`, in UTC."""
    text = pc.cast(epoch_seconds, pa.timestamp("s")).cast(pa.string())  # ten times as fast as strftime
    return pc.binary_replace_slice(text, 10, 11, "T")
