"""The accounting logs of Torque and PBS Pro: `date time;type;job id;key=value ...`."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from pipeline.logs import pbs
from pipeline.logs.formats import Block, Head, Reader
from pipeline.logs.joins import is_in
from pipeline.logs.records import Fields, Options, Records, Runs
from pipeline.logs.text import Array, Text

_RECORD = re.compile(rb"\d\d?/\d\d?/\d{4} \d\d?:\d\d:\d\d;[A-Za-z];[^;]*;")
_START = re.compile(rb" start=(\d{1,12})\b")
_TYPES = b"QSERDACTaMzrsLucePpUYBFKky"
_END, _RERUN, _STARTED = b"ERS"


def recognise(head: Head) -> Reader | None:
    offset = head.find_records(_RECORD.match)
    return None if offset is None else Accounting(offset=offset)


def _split(lines: Text) -> tuple[Text, Text, Text, Text]:
    stamp, rest = lines.partition(b";")
    kind, rest = rest.partition(b";")
    return stamp, kind, *rest.partition(b";")


@dataclass(frozen=True)
class Accounting(Reader):
    scheduler = "pbs"

    def read(self, block: Block, options: Options) -> Runs:
        records = Records(lines := block.lines())
        stamp, kinds, job_id, attributes = _split(lines)
        dated = stamp.starts_with(b"0123456789") & (stamp.lengths <= len("12/31/2026 23:59:59"))
        whole = dated & (kinds.lengths == 1) & (job_id.end < lines.end)
        records.reject(~whole, "not of the form date time;type;job id;attributes")
        records.reject(~kinds.starts_with(_TYPES), "an unknown record type")
        kind = np.where(whole, kinds.byte(0), 0)
        bare_rerun = (kind == _RERUN) & ~attributes.present
        ended = (kind == _END) | ((kind == _RERUN) & ~bare_rerun)
        records.skip(~ended, "other_event")

        rows = records.undecided()
        values = attributes.take(rows).pairs(b" ", pbs.KEYS)
        columns = {key: value.strip(b"\"' ") for key, value in values.items()}
        fields = Fields.of(records, {**columns, "id": job_id.take(rows), "type": kinds.take(rows)}, rows)

        # Torque's R record is empty, so that the run is known only from the S record before it.
        ids = job_id.only(ended | bare_rerun | (kind == _STARTED)).hashes()
        open_start = (kind == _STARTED) & (~is_in(ids, ids[ended]) | is_in(ids, ids[bare_rerun]))
        return replace(pbs.runs(fields, options), leftovers=lines.take(open_start | bare_rerun))

    def rejoin(self, leftovers: Callable[[], Iterable[tuple[Array, Text]]]) -> Iterator[tuple[int, bytes]]:
        """Give each empty R record the attributes of the latest S before it, and an end."""
        reruns: list[tuple[int, bytes]] = []
        for files, lines in leftovers():
            reruns += [(files[row], lines[row]) for row in np.flatnonzero(_split(lines)[1].byte(0) == _RERUN)]
        if not reruns:
            return
        wanted = Text.of([line.split(b";")[2].decode(errors="replace") for _, line in reruns]).hashes()
        starts: dict[bytes, list[tuple[datetime, bytes]]] = {}
        for _, lines in leftovers():
            _, kinds, job_id, attributes = _split(lines)
            for row in np.flatnonzero((kinds.byte(0) == _STARTED) & is_in(job_id.hashes(), wanted)):
                if started := _stamp(lines[row]):
                    starts.setdefault(job_id[row], []).append((started, attributes[row]))
        for attempts in starts.values():
            attempts.sort()
        for file, line in reruns:
            attempts, stopped = starts.get(line.split(b";")[2], []), _stamp(line)
            if stopped and (before := bisect_left(attempts, stopped, key=lambda attempt: attempt[0])):
                started, text = attempts[before - 1]
                if start := _START.search(text):
                    end = int(start[1]) + int((stopped - started).total_seconds())
                    yield file, b"%s%s end=%d\n" % (line, text, end)


def _stamp(line: bytes) -> datetime | None:
    try:
        return datetime.strptime(line.partition(b";")[0].decode(), "%m/%d/%Y %H:%M:%S")
    except ValueError:
        return None
