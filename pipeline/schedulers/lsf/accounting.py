"""LSF's `lsb.acct`: one record a line, read by its structure and not by its version label.

A record whose tail is missing or malformed keeps the fields before that point.
"""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np

from pipeline.logs.formats import Block, Head, Reader, Unreadable, cut_before, split_run_together
from pipeline.logs.records import Fields, Options, Records, Runs
from pipeline.logs.scan.cells import Cells
from pipeline.logs.scan.text import Array, Text
from pipeline.schedulers.lsf.fields import runs_of

_RECORD = re.compile(rb'"[A-Z][A-Z_0-9]+" +"\d[^" ]*" +\d', re.IGNORECASE)
_ACCOUNTING = re.compile(rb'"(JOB_FINISH|JOB_RESIZE|EVENT_ADRSV_FINISH)" ', re.IGNORECASE)
_OPENING = r'"(?:JOB_FINISH|JOB_RESIZE|EVENT_ADRSV_FINISH)" +"\d[^" ]*" +\d'
_EVENT = re.compile(rb'"(JOB_NEW|JOB_START|JOB_STATUS|MBD_START|LOAD_INDEX)" ')
_OTHER_TYPES = r'^"(JOB|EVENT|MBD|LOAD|HOST|QUEUE)_[A-Z_0-9]+"$'

# The fields of JOB_FINISH in order, as far as they are needed. A list is a count and then that many entries
# of the given number of words; `name` is its entries. Older versions stop early.
_LAYOUT = """
    type version eventTime jobId userId options numProcessors submitTime beginTime termTime startTime userName
    queue resReq dependCond preExecCmd fromHost cwd inFile outFile errFile jobFile askedHosts*1 execHosts*1
    jStatus hostFactor jobName command ru_utime ru_stime ru_maxrss ru_ixrss ru_ismrss ru_idrss ru_isrss
    ru_minflt ru_majflt ru_nswap ru_inblock ru_oublock ru_ioch ru_msgsnd ru_msgrcv ru_nsignals ru_nvcsw
    ru_nivcsw ru_exutime mailUser projectName exitStatus maxNumProcessors loginShell timeEvent idx maxRMem
    maxRSwap inFileSpool commandSpool rsvId sla exceptMask additionalInfo exitInfo warningAction
    warningTimePeriod chargedSAAP licenseProject app postExecCmd runtimeEstimation jobGroupName requeueEvalues
    options2 resizeNotifyCmd lastResizeTime longRsvId jobDescription submitExt*2 hostRusage*6 runLimit
    options3 avgMem effectiveResReq srcCluster srcJobId dstCluster dstJobId forwardTime flowId acJobWaitTime
    totalProvisionTime outdir runTime subcwd networks*2 affinity serialJobEnergy cpi gips gbs gflops
    allocSlots*1 ineligiblePendTime
""".split()  # noqa: SIM905
# Text fields that show whether the words still line up. A record must do so as far as `inFileSpool`.
_QUOTED = {"userName", "queue", "jobFile", "jobName", "command", "projectName", "inFileSpool"}
_QUOTED_IN_TAIL = {"jobDescription", "effectiveResReq", "outdir", "subcwd"}
_WRAPPING = b' "'
_USUAL_SURPLUS = 40  # words past the layout; a second record on the line would add more


def recognise(head: Head) -> Reader | None:
    offset = head.find_records(_ACCOUNTING.match)
    if offset is None and any(_EVENT.match(line) for _, line in head.lines()):
        raise Unreadable("is LSF's event log, not its accounting log. Give the lsb.acct files beside it.")
    return None if offset is None else LsbAcct(offset=offset)


@dataclass(frozen=True)
class LsbAcct(Reader):
    chunk_scale = 2

    def cut(self, data: bytearray) -> int:
        return cut_before(data, _RECORD.match)

    def read(self, block: Block, options: Options) -> Runs:
        lines = block.lines()
        cells, unclosed = Cells.words(lines)
        if unclosed.any() and (joined := _join_broken_text(block, lines, unclosed)) is not None:
            lines = joined
            cells, unclosed = Cells.words(lines)
        fields, odd = _tokenise(lines, cells, unclosed)
        if (apart := split_run_together(lines, lines.only(odd).slice(1), _OPENING)) is not None:
            fields, _ = _tokenise(apart, *Cells.words(apart))
        return runs_of(fields.undecided(), options)


def _tokenise(lines: Text, cells: Cells, unclosed: Array) -> tuple[Fields, Array]:
    """The fields, and which lines are anything but an ordinary JOB_FINISH."""
    records = Records(lines)
    records.reject(unclosed, "a quote is never closed")
    finished = cells.cell(0).matches('^"JOB_FINISH"$')
    others = np.flatnonzero(~finished)
    records.skip(others[cells.take(others).cell(0).matches(_OTHER_TYPES)], "other_event")
    records.reject(others, "not a record type of lsb.acct")
    fields, unread = _name_fields(records, cells)
    return fields, (records.codes != 0) | (unread > _USUAL_SURPLUS)


def _join_broken_text(block: Block, lines: Text, unclosed: Array) -> Text | None:
    """Join the lines of a record whose quoted text holds line breaks; None if there is no such record."""
    every = block.lines(comment=b"")  # a line of a script may look like a comment
    end, kept = lines.end.copy(), np.ones(len(lines), bool)
    for row in np.flatnonzero(unclosed):
        if not _RECORD.match(block.data, lines.start[row]):
            continue
        for after in range(np.searchsorted(every.start, end[row]), len(every)):
            if _RECORD.match(block.data, every.start[after]):
                break
            if every[after].count(b'"') % 2:
                end[row] = every.end[after]
                kept[row + 1 : np.searchsorted(lines.start, end[row])] = False
                break
    return None if (end == lines.end).all() else Text(lines.data, lines.start, end).take(kept)


def _name_fields(records: Records, cells: Cells) -> tuple[Fields, Array]:
    """Walk the layout for all records at once. Where a tail stops lining up, the rest of it is absent.

    Also returns how many words of each record are left over.
    """
    shift = np.zeros(len(cells.count), np.int64)  # words taken up by lists so far
    logged, count = cells.count, cells.count.copy()
    cells = Cells(cells.data, cells.bounds, cells.first, count)
    places: dict[str, tuple[Array, int, Array | None]] = {}

    def end_where(broken: Array, index: Array, name: str) -> None:
        if "commandSpool" not in places:
            records.reject(broken, f"fields are missing or run together at {name}")
        np.minimum(count, np.where(broken, index, count), out=count)

    for position, entry in enumerate(_LAYOUT):
        name, _, width = entry.partition("*")
        places[name] = shift, position, None
        if width:
            words = cells.cell(shift + position).strip(b" ").numbers() * int(width)
            fits = (words >= 0) & (shift + position + words < count)
            end_where(~fits, shift + position, name)
            places[name] = shift, position + 1, (taken := np.where(fits, words, 0).astype(np.int64))
            shift = shift + taken
        elif name in _QUOTED or name in _QUOTED_IN_TAIL:
            end_where(cells.cell(shift + position).byte(-1) != ord('"'), shift + position, name)
        elif name == "timeEvent":  # which OpenLava does not write
            shift = shift - (cells.cell(shift + position).byte(-1) != ord('"'))

    unread = np.where(count < logged, logged, logged - shift - len(_LAYOUT))  # all, where a record broke off
    # A number that ends a line may be cut short.
    count -= (count > 0) & (cells.cell(np.maximum(count - 1, 0)).byte(-1) != ord('"'))

    def column(shift: Array, position: int, words: Array | None, rows: Array) -> Text:
        return (
            cells.take(rows)
            .cell(shift[rows] + position, 1 if words is None else words[rows])
            .strip(_WRAPPING)
        )

    rows = np.arange(len(count))
    columns = {name: partial(column, *place) for name, place in places.items()}
    return Fields(records, rows, columns, rows), unread
