"""Grid Engine's colon-separated `accounting` file, Univa's longer lines included."""

import re
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pipeline.logs.formats import Block, Head, Reader, Unreadable, split_run_together
from pipeline.logs.records import Fields, Options, Records, Runs
from pipeline.logs.scan.cells import Cells
from pipeline.logs.scan.text import Array, Text
from pipeline.schedulers.grid_engine.fields import runs_of

_NAMES = """
    qname hostname group owner job_name job_number account priority submission_time start_time end_time failed
    exit_status ru_wallclock ru_utime ru_stime ru_maxrss ru_ixrss ru_ismrss ru_idrss ru_isrss ru_minflt
    ru_majflt ru_nswap ru_inblock ru_oublock ru_msgsnd ru_msgrcv ru_nsignals ru_nvcsw ru_nivcsw project
    department granted_pe slots task_number cpu mem io category iow pe_taskid maxvmem arid ar_submission_time
    job_class qdel_info maxrss maxpss submit_host cwd submit_cmd
""".split()  # noqa: SIM905
_CATEGORY = _NAMES.index("category")
_FEWEST_FIELDS = _NAMES.index("maxvmem") + 1
_MOST_COLONS_IN_CATEGORY = 64
_JOB_NAME = _NAMES.index("job_name")
_MOST_COLONS_IN_NAME = 16

_RECORD = re.compile(rb"(?!\d{9,}:)(?:[^:]*:){5,21}?\d+:[^:]*:-?\d+:(?:\d+:){3}(?:[^:]*:){31}")
# From the end of the queue's name to the three times.
_AFTER_QUEUE = (
    r":[\d.-]*[A-Za-z](?:[^:]*:){4}\d+:[^:]*:-?\d{1,4}:(?:\d+:\d{10,}:\d{10,}|\d{10,}:0:(?:0|\d{10,})):"
)
_MOST_QUEUES = 200
_REPORTING = re.compile(rb"\d{9,}:(acct|queue|host|new_job|job_log|queue_consumable|host_consumable):")


def recognise(head: Head) -> Reader | None:
    offset = head.find_records(_RECORD.match)
    if offset is None and any(_REPORTING.match(line) for _, line in head.lines()):
        raise Unreadable("is Grid Engine's reporting file. Give the accounting file beside it.")
    return None if offset is None else GridEngineAccounting(offset=offset)


@dataclass(frozen=True)
class GridEngineAccounting(Reader):
    def read(self, block: Block, options: Options) -> Runs:
        lines = block.lines()
        lines = lines.take(lines.lengths > 1)
        cells = Cells.split(lines, b":")
        in_name = _colons_in_name(cells)
        if (apart := _split_long_lines(lines, cells, in_name)) is not None:
            lines, cells = apart, Cells.split(apart, b":")
            in_name = _colons_in_name(cells)
        before_name, cells = cells, replace(cells, first=cells.first + in_name, count=cells.count - in_name)
        records = Records(lines)
        records.reject(cells.count < _FEWEST_FIELDS, f"fewer than {_FEWEST_FIELDS} fields")
        colons = _colons_in_category(cells, records)

        def column(index: int, rows: Array) -> Text:
            if index <= _JOB_NAME:
                return before_name.take(rows).cell(index, in_name[rows] + 1 if index == _JOB_NAME else 1)
            if index == _CATEGORY:
                return cells.take(rows).cell(index, colons[rows] + 1)
            return cells.take(rows).cell(index if index < _CATEGORY else index + colons[rows])

        rows = records.undecided()
        columns = {name: partial(column, index) for index, name in enumerate(_NAMES)}
        return runs_of(Fields(records, rows, columns, rows), options)


def _colons_in_name(cells: Cells) -> Array:
    """Allow for colons in a job's name, which some versions log.

    The name ends where the numbers after it line up.
    """
    usual = cells.cell(_NAMES.index("submission_time")).numbers()
    colons, rows = np.zeros(len(usual), np.int64), np.flatnonzero(np.isinf(usual) | ~(usual > 1e8))
    for surplus in range(_MOST_COLONS_IN_NAME + 1):
        number, priority, submitted = (
            cells.take(rows).cell(_NAMES.index(name) + surplus).numbers()
            for name in ("job_number", "priority", "submission_time")
        )
        fits = (
            np.isfinite(number + submitted)
            & (abs(priority) < 10_000)
            & ((submitted > 1e8) | (submitted == 0))
        )
        colons[rows[fits]] = surplus
        if not len(rows := rows[~fits]):
            break
    return colons


def _split_long_lines(lines: Text, cells: Cells, in_name: Array) -> Text | None:
    """Nothing marks where a record's queue name begins, so it is told by the names that open other lines."""
    long = cells.count > cells.count.min(where=cells.count >= _FEWEST_FIELDS, initial=2 * _FEWEST_FIELDS - 2)
    if not long.any():
        return None
    queues, rest = lines.partition(b":")
    names = queues.distinct()[1][:_MOST_QUEUES].to_pylist()
    known = "|".join(re.escape(name) for name in names if re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII))
    # A name with colons looks like a record that opens in mid-line, but has no queue's name before it.
    named = (in_name > 0) & ~rest.only(in_name > 0).matches(f"(?:{known}){_AFTER_QUEUE}")
    rest = replace(rest, start=np.where(named, cells.cell(_JOB_NAME + in_name).end, rest.start))
    return split_run_together(lines, rest.only(long), f"(?:{known})?{_AFTER_QUEUE}")


def _colons_in_category(cells: Cells, records: Records) -> Array:
    """`category` is not escaped. It ends where the numbers after it line up."""
    colons, rows = np.zeros(len(cells.count), np.int64), records.undecided()
    for surplus in range(_MOST_COLONS_IN_CATEGORY + 1):
        if not len(rows):
            break
        colons[rows] = surplus
        iow, maxvmem, arid, reserved = (
            cells.take(rows).cell(_NAMES.index(name) + surplus).numbers()
            for name in ("iow", "maxvmem", "arid", "ar_submission_time")
        )
        rows = rows[~np.isfinite(iow + maxvmem) | np.isinf(arid) | np.isinf(reserved)]
    records.reject(rows, "iow or maxvmem is no number")
    return colons
