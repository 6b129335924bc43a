"""`qstat -f -F json` of PBS Pro."""

import contextlib
import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.logs.formats import LISTING_CHUNK_LINES, Block, Head, Reader, Unreadable
from pipeline.logs.records import Options, Records, Runs
from pipeline.logs.scan.json_records import find_objects
from pipeline.logs.scan.text import Array, Text
from pipeline.schedulers.pbs import qstat

_JOBS = re.compile(rb'"Jobs"\s*:\s*\{\s*')
_JOB = re.compile(rb'"(\d[^"\s]{0,255})"\s*:\s*\{')  # no other object's key opens with a digit
_CUT_SEARCH_BYTES = 2**16
# qstat escapes nothing in what users wrote, so a string is known to end only by the key or brace after it.
_STRING_VALUE = re.compile(rb'("\s*:\s*")(.*?)(?="\s*(?:,\s*"[^"\s\\]+"\s*:|\}\s*(?:[,}]|\Z))|\Z)', re.DOTALL)
_HARMLESS = bytes.maketrans(b'"\\', b"__")
_BARE_VALUE = re.compile(r'"[^"]*"|(?<=:)\s*+(?!["{\[])([^",}]*)')  # such as 005, which is no JSON number
# PBS has no one type for a value: `select` is 40 in one job and "2:ncpus=8" in the next.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)


def recognise(head: Head) -> Reader | None:
    found = _JOBS.search(head.data)
    if found and (b'"pbs_version"' in head.data or _JOB.match(head.data, found.end())):
        return QstatJson(offset=found.end())
    if b'"pbs_version"' in head.data[:1024]:  # a server without jobs
        return QstatJson(offset=len(head.data))
    if head.forced:
        raise Unreadable(f'has no "Jobs". Export it again with:\n  {qstat.EXPORT_COMMAND}')
    return None


@dataclass(frozen=True)
class QstatJson(Reader):
    chunk_lines = LISTING_CHUNK_LINES
    joinable = False

    def cut(self, data: bytearray) -> int:
        for first in (max(len(data) - _CUT_SEARCH_BYTES, 0), 0):
            if starts := [found.start() for found in _JOB.finditer(data, first)]:
                return starts[-1]
        return 0

    def read(self, block: Block, options: Options) -> Runs:
        spans = np.array([found.span() for found in _JOB.finditer(block.data)], np.int64).reshape(-1, 2)
        groups: dict[str, list[str]] = {}
        for name in qstat.attribute_names(options.site):
            group, _, key = name.rpartition(".")
            groups.setdefault(group, []).append(key)
        names = [f"{group}.{key}".lstrip(".") for group, keys in groups.items() for key in keys]
        records, values = _jobs(block, spans, groups)
        if len(rejected := records.rejected()):
            mended, edges = bytearray(block.data), [*spans[:, 0].tolist(), len(block.data)]
            for job in set(np.searchsorted(edges, records.text.start[rejected], "right").tolist()) - {0}:
                part = slice(edges[job - 1], edges[job])
                mended[part] = _STRING_VALUE.sub(
                    lambda found: found[1] + found[2].translate(_HARMLESS), bytes(mended[part])
                )
            records, values = _jobs(Block(mended), spans, groups)
        attributes = _text(values).dealt(names)
        return qstat.runs(records, records.text.slice(1).partition(b'"')[0], attributes, options)


def _jobs(block: Block, spans: Array, groups: dict[str, list[str]]) -> tuple[Records, list[Any]]:
    """The records, and the values of the keys in `groups`, record after record."""
    records = find_objects(block, spans[:, 0], b'"job_state"', spans[:, 1] - 1)
    objects = records.text.slice(1).partition(b'"')[1].partition(b":")[1].strip(b" \t\r\n")
    values: list[Any] = []
    for row, text in enumerate(objects.only(records.codes == 0).strings().to_pylist()):
        if (job := text and _decode(text)) is None:
            records.reject(np.array([row]), "not valid JSON")
        for group, keys in groups.items():
            source = job.get(group) if job and group else job
            values += map(source.get if isinstance(source, dict) else {}.get, keys)
    return records, values


def _decode(text: str) -> Any:
    with contextlib.suppress(ValueError):
        return _DECODER.decode(text)
    quoted = _BARE_VALUE.sub(
        lambda found: found[0] if found[1] is None else json.dumps(found[1].strip()), text
    )
    with contextlib.suppress(ValueError):
        return _DECODER.decode(quoted)
    return None


def _text(values: list[Any]) -> Text:
    try:
        return Text.of(values)
    except pa.ArrowTypeError, UnicodeError:  # a list in place of a word, or half of a surrogate pair
        return Text.of(
            [each.encode(errors="replace").decode() if type(each) is str else None for each in values]
        )
