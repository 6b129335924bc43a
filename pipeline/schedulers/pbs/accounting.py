"""The accounting logs of Torque and PBS Pro: `date time;type;job id;key=value ...`.

- E records and reruns are billed. PBS Pro's R record holds its own run.
- Torque's R record is empty, so the run lasts from the S record before it, unless an E or another R lies
  between. These runs come last in the table.
- An S record with no end is billed up to a D or A record, or else up to the log's last record. If that is
  over a day past its time limit, it is billed up to the limit.
- Of PBS Pro records with one start, one whose used walltime fits its times is kept.
- The domain after the server's name in a job id is ignored when copies are matched.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from pipeline.logs.formats import Block, Head, Reader, split_run_together
from pipeline.logs.merge.joins import is_in, positions, rows_among
from pipeline.logs.records import Fields, Options, Records, Runs
from pipeline.logs.scan.text import Array, Text
from pipeline.schedulers.pbs.fields import TASK_GROUPS, identity, keys, runs_of

_RECORD = re.compile(rb"\d\d?/\d\d?/\d{4} \d\d?:\d\d:\d\d;[A-Za-z];[^;]*;")
_OPENING = r"\d\d/\d\d/\d{4} \d\d:\d\d:\d\d;[A-Za-z];"
_START = re.compile(rb" start=(\d{1,12})\b")
_STAMP_BYTES = len("12/31/2026 23:59:59")
_TYPES = b"QSERDACTaMzrsLucePpUYBFKky"
_END, _RERUN, _STARTED, _SUSPENDED = b"ERSz"
_STOPS = tuple(b"AD")  # aborted or deleted; as a rule an E follows
_STAMP = "%m/%d/%Y %H:%M:%S"
_TASK_GROUPS = r"^(?P<groups>-L +\S+(?: +-L +\S+)*)"
_Leftovers = Callable[[], Iterable[tuple[Array, Text]]]


class _Event(NamedTuple):
    logged: datetime
    kind: int
    attributes: bytes  # whole only in an S record
    file: int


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
        columns = attributes.take(rows).pairs(b" ", (*keys(options.site), "state"))
        # Task groups have blanks in them, so they are read again, from their start to the record's end.
        groups = replace(columns[TASK_GROUPS], end=attributes.end[rows]).only(columns[TASK_GROUPS].present)
        columns[TASK_GROUPS] = Text.of(pc.struct_field(pc.extract_regex(groups.strings(), _TASK_GROUPS), 0))
        fields = Fields.of(records, {**columns, "id": job_id.take(rows), "type": kinds.take(rows)}, rows)

        # Some runs are known only from their S record: Torque's R is empty, and a running job has no E.
        ids = job_id.hashes()
        events = np.flatnonzero(ended | bare_rerun | (kind == _STARTED))
        events = events[_is_last(ids[events]) | is_in(ids[events], ids[bare_rerun])]
        stops = np.flatnonzero(np.isin(kind, _STOPS))
        events = np.sort(np.append(events, stops[~is_in(ids[stops], ids[kind == _END])]))
        end = np.where(kind == _STARTED, lines.end, np.minimum(attributes.start + 1, lines.end))[events]
        # The last stamp of each day, of which the latest is the log's end.
        last = np.flatnonzero(whole)
        last = last[np.diff(stamp.take(last).slice(0, 10).hashes(), append=np.uint64(0)) != 0]
        return replace(
            runs_of(fields, options),
            leftovers=Text(
                lines.data, np.r_[lines.start[events], stamp.start[last]], np.r_[end, stamp.end[last]]
            ),
            suspended=identity(job_id.take(kind == _SUSPENDED)),
        )

    def rejoin(self, leftovers: _Leftovers) -> Iterator[tuple[int, bytes]]:
        """Make a run of each S record that an empty R follows, or no end at all."""
        wanted, log_end = _may_lack_an_end(leftovers), datetime.min
        histories: dict[bytes, list[_Event]] = {}
        for files, lines in leftovers():
            _, kinds, job_id, attributes = _split(lines)
            stamps = (_stamp(lines[row]) for row in np.flatnonzero(~kinds.present))
            log_end = max([log_end, *filter(None, stamps)])
            for row in np.flatnonzero(is_in(job_id.hashes(), wanted)):
                if logged := _stamp(lines[row]):
                    event = _Event(logged, kinds[row][0], attributes[row], files[row])
                    histories.setdefault(job_id[row], []).append(event)
        for job, history in histories.items():
            yield from _unlogged_runs(job, sorted(history), log_end)


def _may_lack_an_end(leftovers: _Leftovers) -> Array:
    """The jobs that were rerun, or whose last record is an S. Only those that some chunk left open are looked at."""

    def events(kinds: tuple[int, ...]) -> Iterator[tuple[Array, Array]]:
        for _, lines in leftovers():
            _, kind, job_id, _ = _split(lines)
            rows = np.isin(kind.byte(0), kinds)
            yield job_id.take(rows).hashes(), kind.byte(0)[rows]

    left_open = np.sort(np.concatenate([ids for ids, _ in events((_RERUN, _STARTED))]))
    if not len(left_open):
        return left_open
    found = [
        (ids[rows], kind[rows])
        for ids, kind in events((_END, _RERUN, _STARTED))
        for rows in rows_among([ids], left_open)
    ]
    ids, kind = (np.concatenate(each) for each in zip(*found, strict=True))
    return np.asarray(ids[(kind == _RERUN) | ((kind == _STARTED) & _is_last(ids))])


def _is_last(ids: Array) -> Array:
    return np.asarray(positions(ids[::-1], ids[::-1]) == np.arange(len(ids)))[::-1]


def _unlogged_runs(job: bytes, history: list[_Event], log_end: datetime) -> Iterator[tuple[int, bytes]]:
    """`history` is sorted, so within one second E and R come before the next run's S."""
    stops = [event.logged for event in history if event.kind in _STOPS]
    runs = [event for event in history if event.kind not in _STOPS]
    ends = {event.logged for event in runs if event.kind == _END}
    for started, kind, text, file in runs:
        if kind != _STARTED or started in ends or not (start := _START.search(text)):
            continue
        if (after := bisect_left(runs, (started, _STARTED + 1))) < len(runs):
            if runs[after].kind != _RERUN or runs[after].attributes:
                continue
            stopped, state = runs[after].logged, b""
        elif (stop := bisect_left(stops, started)) < len(stops):
            stopped, state = stops[stop], b"CANCELLED"
        else:
            stopped, state = log_end, b"RUNNING"
        end = int(start[1]) + int((stopped - started).total_seconds())
        yield (
            file,
            b"%s;R;%s;%s end=%d state=%s\n" % (started.strftime(_STAMP).encode(), job, text, end, state),
        )


def _stamp(line: bytes) -> datetime | None:
    try:
        return datetime.strptime(line.partition(b";")[0].decode(), _STAMP)
    except ValueError:
        return None
