"""Records that are printed for people: one attribute a line."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.formats import Block
from pipeline.logs.records import Records
from pipeline.logs.scan.text import Text

_MOST_RECORD_LINES = 150_000


def cut_before_line(data: bytearray, opening: bytes) -> int:
    """Where the last line that opens a record begins. Text too long to be one record is cut at any line."""
    cut = data.rfind(b"\n" + opening) + 1
    return data.rfind(b"\n") + 1 if not cut and data.count(b"\n") > _MOST_RECORD_LINES else cut


def gather(
    block: Block, lines: Text, keys: Text, values: Text, names: Sequence[str]
) -> tuple[Records, dict[str, Text]]:
    """Group lines into records, each opening with the key `names[0]`, and find the values of `names`.

    A file's text before its first such line is one invalid record.
    """
    which = np.asarray(pc.index_in(pa.array(keys.hashes()), pa.array(Text.of(names).hashes())).fill_null(-1))
    opens = which == 0
    opens[:1] = True
    first, record = np.flatnonzero(opens), np.cumsum(opens) - 1
    last = np.append(first[1:], len(lines))[: len(first)] - 1
    records = Records(block.spans(lines.start[first], lines.end[last]))
    records.reject(which[first] != 0, f"does not begin with {names[0]}")

    known = np.flatnonzero(which >= 0)
    cell = which[known].astype(np.int64) * len(first) + record[known]
    start, end = np.zeros((2, len(names) * len(first)), np.int64)
    start[cell], end[cell] = values.start[known], values.end[known]
    # Free text can repeat an attribute or two by chance. More mean that the next record lost its first line.
    repeats = (np.bincount(cell, minlength=len(start)) > 1).reshape(len(names), -1).sum(axis=0)
    records.reject(repeats > 2, "two records run together")
    spans = zip(names, start.reshape(len(names), -1), end.reshape(len(names), -1), strict=True)
    return records, {name: Text(values.data, *span) for name, *span in spans}
