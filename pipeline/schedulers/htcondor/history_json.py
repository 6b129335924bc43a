"""`condor_history -json` and `-jsonl`."""

import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.logs.formats import Block, Head, Reader
from pipeline.logs.records import Fields, Options, Runs
from pipeline.logs.scan.json_records import find_objects
from pipeline.logs.scan.text import Text
from pipeline.schedulers.htcondor import classad
from pipeline.schedulers.htcondor.fields import ATTRIBUTES, runs_of

_JOB_ID = re.compile(rb'"ProcId"\s*:\s*"?\d', re.IGNORECASE)
_FIRST_JOB = re.compile(rb'^([ \t]*+)(\[\s*+)??\{(?=\s*")', re.MULTILINE)
_NAMES = [name.lower() for name in ATTRIBUTES]
_DECODER = json.JSONDecoder(parse_int=str.encode, parse_float=str.encode, strict=False)


def recognise(head: Head) -> Reader | None:
    if not (head.forced or _JOB_ID.search(head.data)) or not (first := _FIRST_JOB.search(head.data)):
        return None
    brace = first.end() - 1
    line = head.data.rfind(b"\n", 0, brace) + 1
    if head.data[line:brace].strip():  # all on one line: any object that is not an attribute's value
        return HistoryJson(rb'\{(?<!:\{)(?<!: \{)(?=\s*")', offset=brace)
    return HistoryJson(rb"\{(?<=(?<![^\n])%s\{)" % head.data[line:brace], offset=line)


@dataclass(frozen=True)
class HistoryJson(Reader):
    chunk_lines = 1_000_000
    joinable = False

    opening: bytes  # the pattern of a job's brace

    def cut(self, data: bytearray) -> int:
        last = max((found.start() for found in re.finditer(self.opening, data)), default=0)
        return len(data[:last].rstrip(b" \t"))

    def read(self, block: Block, options: Options) -> Runs:
        starts = np.array([found.start() for found in re.finditer(self.opening, block.data)], np.int64)
        records = find_objects(block, starts, b'"ProcId"')
        records.ignore(~records.text.strip(b"[], \r\n").present)  # where exports were joined
        cells: list[bytes] = []
        for row in (rows := records.undecided()):
            try:
                ad = _decode(records.text[row])
            except ValueError:
                records.reject(np.array([row]), "not valid JSON")
                ad = {}
            cells += (_as_classad(ad[name]) if name in ad else b"" for name in _NAMES)
        values = Text.of(pa.array(cells, pa.binary())).strip(b' "').dealt(ATTRIBUTES)

        def ad_of(row: int) -> classad.Ad:
            ad = _decode(records.text[row])
            return lambda name: _as_classad(ad.get(name)).decode()

        return runs_of(Fields.of(records, values, rows), ad_of, options)


def _decode(text: bytes) -> dict[str, Any]:
    return {name.lower(): value for name, value in _DECODER.decode(text.decode(errors="replace")).items()}


def _as_classad(value: object) -> bytes:
    """A value as the history file has it. Numbers were kept as bytes."""
    if isinstance(value, bytes):
        return value
    if isinstance(value, str):
        return (value[6:-2] if value.startswith("/Expr(") else f'"{value}"').encode(errors="replace")
    return b"undefined" if value is None else str(value).lower().encode(errors="replace")
