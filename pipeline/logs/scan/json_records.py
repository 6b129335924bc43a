"""Finding and reading the objects of a JSON export one by one, so that damage costs only the record it is in."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from pipeline.logs.formats import Block
from pipeline.logs.records import Records
from pipeline.logs.scan import kernels
from pipeline.logs.scan.text import Array, Text

MAX_DEPTH = 64
_BETWEEN = b" \t\r\n\0,"
# What closes one document and may open the next, where exports were joined.
_ENVELOPE = re.compile(rb"[\]}]\s*(?:[,}\]]|$)")
_WRAPPED = {"set": pa.bool_(), "infinite": pa.bool_()}


def find_objects(block: Block, start: Array, job_key: bytes, opening: Array | None = None) -> Records:
    """The records that begin at `start`, with their brace at `opening` if a key comes first.

    Any other text between them is an invalid record. `job_key` is in every job, and in no envelope.
    """
    bound = np.append(start[1:], len(block.data))[: len(start)]
    end, depth = np.zeros((2, len(start)), np.int64)
    braces = block.spans(start if opening is None else opening, bound)
    kernels.json_ends(braces.data, braces.start, braces.end, end, depth)
    objects = block.spans(start, np.where(end > 0, end, bound)).strip(_BETWEEN)
    gaps = block.spans(np.append(0, np.where(end > 0, end, bound)), np.append(start, len(block.data)))
    gaps = gaps.strip(_BETWEEN)
    gaps = gaps.take(
        np.array([row for row in np.flatnonzero(gaps.present) if _is_junk(gaps[row], job_key)], np.intp)
    )

    order = np.argsort(np.append(objects.start, gaps.start), kind="stable")
    records = Records(
        block.spans(np.append(objects.start, gaps.start)[order], np.append(objects.end, gaps.end)[order])
    )
    place = np.argsort(order)[: len(start)]
    records.reject(order >= len(start), "not a job's JSON object")
    records.reject(place[depth > MAX_DEPTH], f"JSON nested more than {MAX_DEPTH} levels deep")
    records.reject(place[end == 0], "the JSON object is cut short or damaged")
    return records


def _is_junk(text: bytes, job_key: bytes) -> bool:
    if _ENVELOPE.match(text):
        return job_key in text
    return any(line.strip()[:1] not in b"#" for line in text.splitlines())


def read_values(records: Records, wanted: Mapping[str, pa.DataType]) -> tuple[Array, dict[str, pa.Array]]:
    """The rows that are valid JSON, and their values at some dotted paths. Other rows are rejected."""
    tables = list(_tables(records, records.undecided(), wanted))
    table = pa.concat_tables(tables) if tables else pa.schema(wanted).empty_table()
    return records.undecided(), {path: table[path].combine_chunks() for path in wanted}


def floats(values: pa.Array) -> Array:
    """NaN for null."""
    return np.asarray(values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _tables(records: Records, rows: Array, wanted: Mapping[str, pa.DataType]) -> Iterator[pa.Table]:
    """All at once; failing that, by halves, down to the records at fault."""
    if not len(rows):
        return
    try:
        yield _table(records.text.take(rows), wanted)
    except ValueError:
        if len(rows) == 1:
            records.reject(rows, "not valid JSON, or a value is of the wrong type")
        else:
            for half in np.array_split(rows, 2):
                yield from _tables(records, half, wanted)


def _table(objects: Text, wanted: Mapping[str, pa.DataType]) -> pa.Table:
    sample = json.loads(objects[0].decode(errors="replace"))
    tree: dict[str, Any] = {}
    for path, kind in wanted.items():
        branch, example = tree, sample
        for key in path.split("."):
            parent, branch = branch, branch.setdefault(key, {})
            example = example.get(key) if isinstance(example, dict) else None
        parent[key] = _as_written(kind, example)
    text = objects.binary().buffers()[2]
    table = pyarrow.json.read_json(
        pa.BufferReader(text),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
        pyarrow.json.ParseOptions(pa.schema(_struct(tree)), unexpected_field_behavior="ignore"),
    )
    if len(table) != len(objects):
        raise ValueError("not one object a record")
    whole = table.to_struct_array().combine_chunks()
    return pa.table(
        {path: _plain(pc.struct_field(whole, path.split(".")), kind) for path, kind in wanted.items()}
    )


def _struct(tree: dict[str, Any]) -> pa.DataType:
    return pa.struct({key: _struct(kind) if isinstance(kind, dict) else kind for key, kind in tree.items()})


def _as_written(kind: pa.DataType, example: object) -> pa.DataType:
    """From release to release, an exporter may turn numbers into objects and words into lists."""
    if isinstance(example, dict) and not pa.types.is_nested(kind):
        return pa.struct({**_WRAPPED, "number": kind})
    return pa.list_(kind) if isinstance(example, list) and not pa.types.is_nested(kind) else kind


def _plain(values: pa.Array, kind: pa.DataType) -> pa.Array:
    if values.type == kind:
        return values
    if pa.types.is_list(values.type):
        return pc.list_slice(values, 0, 1, return_fixed_size_list=True).values
    known = pc.and_not(pc.struct_field(values, "set"), pc.struct_field(values, "infinite").fill_null(False))
    return pc.if_else(known, pc.struct_field(values, "number"), None)
