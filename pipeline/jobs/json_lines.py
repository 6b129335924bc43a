"""The job table as JSON Lines: one object per run, keyed by column name."""

import functools
import itertools
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import HpccostError
from pipeline.progress import Progress
from pipeline.sheets import Cells, MissingColumnsError, Sheet, iso_text, match_columns
from pipeline.sheets.batching import text_bytes
from pipeline.sheets.reader import check_utf8, line_blocks
from pipeline.sheets.typed import BATCH_ROWS, typed_cells

OPENING = re.compile(rb"\s*(\[\s*)?\{")
MAX_DEPTH = 32

_STRING = re.compile(rb'"(?:[^"\\]|\\.?)*+"?')


def write(path: Path, batches: Iterable[pa.Table], schema: pa.Schema) -> None:
    keys = [("," if position else "{") + f'"{name}":' for position, name in enumerate(schema.names)]
    with path.open("wb") as file:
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


def read(path: Path, schema: pa.Schema, required: Collection[str], progress: Progress) -> Sheet:
    def load(data: bytes, first_line: int, needed: Collection[str] = ()) -> Cells:
        records, lines = _records(path, data, first_line)
        keys = list(set().union(*records))
        columns = {
            name: list(map(dict.get, records, itertools.repeat(keys[position])))
            for name, position in match_columns(str(path), keys, schema.names, needed).items()
        }
        return typed_cells(columns, len(records), lambda row: f"line {lines[row]}")

    def blocks() -> Iterator[Callable[[], Cells]]:
        return (functools.partial(load, *block) for block in line_blocks(path, progress))

    return Sheet(str(path), schema, tuple(load(*next(line_blocks(path)), required).columns), blocks)


def _records(path: Path, data: bytes, first_line: int) -> tuple[list[dict[str, Any]], list[int]]:
    check_utf8(path, data, first_line)
    numbered = {number: line for number, line in enumerate(data.splitlines(), first_line) if line.strip()}
    records: list[dict[str, Any]] = []
    decode = json.JSONDecoder().decode
    for number, line in numbered.items():
        if (b"[" in line or line.rfind(b"{") > 0) and _depth(line) > MAX_DEPTH:
            raise HpccostError(f"{path}, line {number} is over the limit of {MAX_DEPTH} levels of nesting.")
        try:
            record = decode(line.decode())
        except ValueError as error:
            record = error
        if not isinstance(record, dict):
            # A first line like this is more likely a scheduler's JSON export than a damaged table.
            kind = HpccostError if records or first_line > 1 else MissingColumnsError
            reason = f" ({record.msg})" if isinstance(record, json.JSONDecodeError) else ""
            raise kind(
                f"{path}, line {number} is not one JSON object{reason}. A job table has one object per line."
            )
        records.append(record)
    return records, list(numbered)


def _depth(line: bytes) -> int:
    if line.count(b"[") + line.count(b"{") <= MAX_DEPTH:
        return 0
    brackets = re.sub(rb"[^\[\]{}]+", b"", _STRING.sub(b"", line))
    return max(itertools.accumulate(1 if bracket in b"[{" else -1 for bracket in brackets), default=0)
