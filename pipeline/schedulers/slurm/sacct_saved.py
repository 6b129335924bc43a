"""sacct exports that passed through pandas, R or a spreadsheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.records import Fields
from pipeline.logs.scan import respelling
from pipeline.logs.scan.text import Array, Text

_TIMES = {"submit", "eligible", "start", "end"}
_DURATIONS = {"elapsedraw", "elapsed", "suspended", "timelimit", "totalcpu", "usercpu", "systemcpu"}
_WHOLE = {
    "elapsed",
    "elapsedraw",
    "timelimitraw",
    "ncpus",
    "alloccpus",
    "reqcpus",
    "nnodes",
    "allocnodes",
    "reqnodes",
}
_NAMES = {"jobidraw", "user", "account", "group", "partition"}
_NOT_IN_STEPS = ("partition", "user", "timelimit", "timelimitraw")
_FLOAT_ID = re.compile(rb"\d+\.\d+|[\d.]+e\+\d\d")
SIGNS = re.compile(rb"[|;\t](?:NA|NaN|NaT|<NA>|\d+ days?[ \d:]*|\d+H \d+M \d+S|[\d.]+e\+0\d)[|;\t\n]")


def without_thousands(fields: Fields, usual_mark: str | None = None) -> Fields:
    """sacct prints no fraction of these columns, so 3.600 is not 3.6, and 3.6 is wrong."""

    def column(name: str, rows: Array) -> Text:
        text = respelling.digits(fields.columns[name](rows), pa.int64(), usual_mark)
        if (pointed := text.contains(b".")).any():
            fields.records.reject(rows[pointed & (text.numbers() % 1 > 0)], f"{name} is not a whole number")
        return text

    whole = {name: partial(column, name) for name in _WHOLE if name in fields}
    return replace(fields, columns={**fields.columns, **whole})


@dataclass(frozen=True)
class Saved:
    days: tuple[str, ...]  # see `respelling.short_dates`
    float_ids: bool  # job 1000 has become 1000.0, like its first step

    @staticmethod
    def has_float_ids(ids: Sequence[bytes]) -> bool:
        return any(each.rstrip(b"0").endswith(b".") for each in ids) and all(map(_FLOAT_ID.fullmatch, ids))

    def as_logged(self, fields: Fields) -> Fields:
        columns = {name: partial(self._column, fields, name) for name in fields.columns}
        return without_thousands(replace(fields, columns=columns), "." if self.float_ids else None)

    def _column(self, fields: Fields, name: str, rows: Array) -> Text:
        text = respelling.filled(fields.columns[name](rows))
        if name in _TIMES:
            return respelling.times(text, self.days, "Save the times as 2026-03-01 08:00:00.")
        if name in _DURATIONS:
            return respelling.seconds(text)
        if name == "jobid" or (name == "jobidraw" and "jobid" not in fields):
            return self._ids(text, replace(fields, positions=rows, rows=rows))
        return respelling.names(text) if name in _NAMES else text

    def _ids(self, ids: Text, fields: Fields) -> Text:
        is_job = ids.contains(b"e")  # R writes 12000000 as 1.2e+07
        if self.float_ids:
            if marks := [respelling.filled(fields[name]).present for name in _NOT_IN_STEPS if name in fields]:
                is_job |= np.logical_or.reduce(marks)
            jobs = ids.partition(b".")[0].hashes()
            is_job |= np.append(True, jobs[1:] != jobs[:-1])[: len(ids)]  # a step follows its job
        return Text.of(pc.if_else(is_job, respelling.names(ids).strings(), ids.strings()))
