"""The job table as JSON Lines: one object per run, keyed by column name."""

import contextlib
import functools
import itertools
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from pipeline.support import streams
from pipeline.support.errors import HpccostError
from pipeline.support.progress import Progress
from pipeline.tables import MissingColumnsError, Sheet, StoredBatch, iso_text, match_columns
from pipeline.tables.batching import text_bytes
from pipeline.tables.files import TableFile
from pipeline.tables.reader import check_utf8
from pipeline.tables.typed import BATCH_ROWS, typed_cells

OPENING = re.compile(rb"\s*(\[\s*)?\{")
MAX_DEPTH = 32

_SAMPLE_LINES = 50
_SAMPLE_KEYS = 100
_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.float64(), float: pa.float64()}
_STRING = re.compile(rb'"(?:[^"\\]|\\.?)*+"?')


def write(path: Path, batches: Iterable[pa.Table], schema: pa.Schema) -> None:
    keys = [("," if position else "{") + f'"{name}":' for position, name in enumerate(schema.names)]
    with streams.create(path) as file:
        for batch in batches:
            for piece in batch.select(schema.names).cast(schema).to_batches(BATCH_ROWS):
                parts = itertools.chain(*zip(keys, map(_json_text, piece.columns), strict=True))
                lines = pc.binary_join_element_wise(
                    *parts, "}\n", "", null_handling="replace", null_replacement="null"
                )
                file.write(text_bytes(lines).data)


def _json_text(column: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(column.type):
        return pc.binary_join_element_wise('"', iso_text(column), '"', "")
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_finite(column), column, None)
    if not pa.types.is_string(column.type):
        return column.cast(pa.string())
    distinct = column.dictionary_encode()
    return pa.array(map(json.dumps, distinct.dictionary.to_pylist()), pa.string()).take(distinct.indices)


def read(file: TableFile, schema: pa.Schema, required: Collection[str], progress: Progress) -> Sheet:
    path = file.path
    names: tuple[str, ...] = ()

    def load(data: bytes, first_line: int, needed: Collection[str] = ()) -> StoredBatch:
        check_utf8(path, data, first_line)
        lines = {number: line for number, line in enumerate(data.splitlines(), first_line) if line.strip()}
        for number, line in lines.items():
            if (b"[" in line or line.rfind(b"{") > 0) and _depth(line) > MAX_DEPTH:
                raise HpccostError(
                    f"{path}, line {number} is over the limit of {MAX_DEPTH} levels of nesting."
                )
        keys, values = _columns(path, data, lines, schema)
        positions = match_columns(str(path), keys, schema.names, needed, names)
        columns = {name: values(keys[position]) for name, position in positions.items()}
        return typed_cells(columns, len(lines), lambda row: f"line {list(lines)[row]}")

    def blocks() -> Iterator[Callable[[], StoredBatch]]:
        return (functools.partial(load, *block) for block in file.line_blocks(progress))

    names = tuple(load(*next(file.line_blocks()), required).columns)
    return Sheet(str(path), schema, names, blocks)


def _columns(
    path: Path, data: bytes, lines: dict[int, bytes], schema: pa.Schema
) -> tuple[list[str], Callable[[str], Any]]:
    """A block's keys, and a function that gives the values of one."""
    records = (_record(path, number, line) for number, line in lines.items())
    sample = list(itertools.islice(records, _SAMPLE_LINES))
    with contextlib.suppress(pa.ArrowException, UnicodeError):
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(_types(sample, schema), unexpected_field_behavior="error"),
        )
        if len(table) == len(lines):
            return table.column_names, lambda key: table[key].combine_chunks()
    # Arrow has no type for a key that holds both 7 and "8_1", and names no line when it fails.
    sample += records
    return list(set().union(*sample)), lambda key: [record.get(key) for record in sample]


def _types(sample: list[dict[str, Any]], schema: pa.Schema) -> pa.Schema:
    """Left to infer types, Arrow would read times itself and lose which of them are UTC."""
    known = {field.name: field.type for field in schema if not pa.types.is_timestamp(field.type)}
    keys = itertools.islice(dict.fromkeys(itertools.chain(*sample)), _SAMPLE_KEYS)
    types = {key: known.get(key, pa.string()) for key in keys}
    for record in sample:
        for key, value in record.items():
            if key in types and type(value) in _TYPES:
                is_id = type(value) is int and known.get(key) == pa.string()
                types[key] = pa.int64() if is_id else _TYPES[type(value)]
    return pa.schema(types)


def _record(path: Path, number: int, line: bytes) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except ValueError:
        record = None
    if not isinstance(record, dict):
        # A first line like this is more likely a scheduler's JSON export than a damaged table.
        kind = MissingColumnsError if number == 1 else HpccostError
        raise kind(f"{path}, line {number} is not one JSON object. A job table has one object per line.")
    return record


def _depth(line: bytes) -> int:
    """How deep a line nests; 0 where it has too few brackets to pass the limit."""
    if line.count(b"[") + line.count(b"{") <= MAX_DEPTH:
        return 0
    brackets = re.sub(rb"[^\[\]{}]+", b"", _STRING.sub(b"", line))
    return max(itertools.accumulate(1 if bracket in b"[{" else -1 for bracket in brackets), default=0)
