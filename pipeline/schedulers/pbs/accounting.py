"""The accounting logs of Torque and PBS Pro: `date time;type;job id;key=value ...`."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from pipeline.logs.formats import Block, Head, Reader, split_run_together
from pipeline.logs.merge.joins import is_in, positions
from pipeline.logs.records import Fields, Options, Records, Runs
from pipeline.logs.scan.text import Array, Text
from pipeline.schedulers.pbs.fields import identity, keys, runs_of

_RECORD = re.compile(rb"\d\d?/\d\d?/\d{4} \d\d?:\d\d:\d\d;[A-Za-z];[^;]*;")
_OPENING = r"\d\d/\d\d/\d{4} \d\d:\d\d:\d\d;[A-Za-z];"
_START = re.compile(rb" start=(\d{1,12})\b")
_STAMP_BYTES = len("12/31/2026 23:59:59")
_TYPES = b"QSERDACTaMzrsLucePpUYBFKky"
_END, _RERUN, _STARTED, _SUSPENDED = b"ERSz"


def recognise(head: Head) -> Reader | None:
    offset = head.find_records(_RECORD.match)
    return None if offset is None else PbsAccounting(offset=offset)


def _split(lines: Text) -> tuple[Text, Text, Text, Text]:
    stamp, rest = lines.partition(b";")
    kind, rest = rest.partition(b";")
    return stamp, kind, *rest.partition(b";")


@dataclass(frozen=True)
class PbsAccounting(Reader):
    chunk_scale = 2

    def read(self, block: Block, options: Options) -> Runs:
        lines = block.lines()
        stamp, kinds, job_id, attributes = _split(lines)
        suspect = attributes.contains(b";") | (stamp.lengths > _STAMP_BYTES)
        if (apart := split_run_together(lines, lines.only(suspect).slice(1), _OPENING)) is not None:
            lines = apart
            stamp, kinds, job_id, attributes = _split(lines)
        records = Records(lines)
        dated = stamp.starts_with(b"0123456789") & (stamp.lengths <= _STAMP_BYTES)
        whole = dated & (kinds.lengths == 1) & (job_id.end < lines.end)
        records.reject(~whole, "not of the form date time;type;job id;attributes")
        records.reject(~kinds.starts_with(_TYPES), "an unknown record type")
        kind = np.where(whole, kinds.byte(0), 0)
        bare_rerun = (kind == _RERUN) & ~attributes.present
        ended = (kind == _END) | ((kind == _RERUN) & ~bare_rerun)
        records.skip(~ended, "other_event")

        rows = records.undecided()
        columns = attributes.take(rows).pairs(b" ", keys(options.site))
        fields = Fields.of(records, {**columns, "id": job_id.take(rows), "type": kinds.take(rows)}, rows)

        # Torque's R record is empty, so that the run is known only from the S record before it.
        events = np.flatnonzero((kind == _END) | bare_rerun | (kind == _STARTED))
        events = events[_unsettled(job_id.take(events).hashes(), kind[events])]
        end = np.where(kind[events] == _END, attributes.start[events], lines.end[events])
        return replace(
            runs_of(fields, options),
            leftovers=Text(lines.data, lines.start[events], end),
            suspended=identity(job_id.take(kind == _SUSPENDED)),
        )

    def rejoin(self, leftovers: Callable[[], Iterable[tuple[Array, Text]]]) -> Iterator[tuple[int, bytes]]:
        """Give an empty R record the attributes of the S before it, unless that run had already ended."""
        reruns: list[tuple[int, bytes]] = []
        for files, lines in leftovers():
            reruns += [(files[row], lines[row]) for row in np.flatnonzero(_split(lines)[1].byte(0) == _RERUN)]
        if not reruns:
            return
        wanted = Text.of([line.split(b";")[2].decode(errors="replace") for _, line in reruns]).hashes()
        histories: dict[bytes, list[tuple[datetime, int, bytes]]] = {}
        for _, lines in leftovers():
            _, kinds, job_id, attributes = _split(lines)
            for row in np.flatnonzero(is_in(job_id.hashes(), wanted)):
                if logged := _stamp(lines[row]):
                    histories.setdefault(job_id[row], []).append((logged, kinds[row][0], attributes[row]))
        for history in histories.values():
            history.sort()  # within one second: E, then R, then the next run's S
        for file, line in reruns:
            history, stopped = histories.get(line.split(b";")[2], []), _stamp(line)
            if stopped and (before := bisect_left(history, (stopped, _RERUN))):
                started, kind, text = history[before - 1]
                # A run that ended in the second it began has its E sorted before its S.
                at_once = history[bisect_left(history, (started, _END))][1] == _END
                if kind == _STARTED and not at_once and (start := _START.search(text)):
                    end = int(start[1]) + int((stopped - started).total_seconds())
                    yield file, b"%s%s end=%d\n" % (line, text, end)


def _unsettled(ids: Array, kind: Array) -> Array:
    """Of S, E and empty R records, those that may bear on an empty R in this chunk or another."""
    job, row = positions(ids, ids), np.arange(len(ids))
    last, rerun = np.zeros_like(row), np.zeros(len(ids), bool)
    np.maximum.at(last, job, row)
    rerun[job[kind == _RERUN]] = True
    return np.asarray(rerun[job] | (row == np.where(kind == _STARTED, last[job], job)))


def _stamp(line: bytes) -> datetime | None:
    try:
        return datetime.strptime(line.partition(b";")[0].decode(), "%m/%d/%Y %H:%M:%S")
    except ValueError:
        return None
