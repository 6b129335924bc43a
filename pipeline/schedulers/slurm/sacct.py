"""Parsable sacct output, with a header or in one of the headerless layouts that other tools export.

A delimiter may have up to eight characters. A comma is refused where unquoted values hold commas. The
headerless layout that starts with `User,Group,JobID` has only requested CPUs, so it understates exclusive
jobs.
"""

import functools
import itertools
import re
from dataclasses import dataclass, replace

from pipeline.logs.formats import Block, Head, Reader, Unreadable, cut_before
from pipeline.logs.records import Options, Records, Runs
from pipeline.logs.scan.delimited import masked, without_header
from pipeline.logs.scan.respelling import short_dates
from pipeline.schedulers.slurm.fields import check_columns, refusal, runs_of
from pipeline.schedulers.slurm.sacct_rows import SHAPES, WRAPPING, Layout, name_fields
from pipeline.schedulers.slurm.sacct_saved import SIGNS, Saved, without_thousands
from pipeline.tables.reader import has_row_names

_SIMULATOR = """
    state jobid reqcpus reqmem reqnodes constraints submit eligible start elapsed suspended end exitcode
    derivedexitcode allocnodes ncpus maxdiskread maxdiskwrite maxpages maxrss maxvmsize cputime usercpu
    systemcpu totalcpu partition
"""
_XDMOD = """
    jobid jobidraw cluster partition {qos} account group gid user uid submit eligible start end elapsed
    exitcode state nnodes ncpus reqcpus reqmem {gres} reqtres alloctres timelimit nodelist jobname
"""
_TWELVE = "user group jobid reqtres timelimit submit nodelist start end elapsed state exitcode"
_HEADERLESS = [  # with how many of the last columns may be missing
    (_SIMULATOR, 1),
    *((_XDMOD.format(qos=qos, gres=gres), 0) for qos in ("qos", "") for gres in ("", "reqgres")),
    (_TWELVE, 0),
]
_HEADERLESS_DELIMITERS = (b"|", b"!", b"#", b";", b"\t")
# The first title is empty or "Unnamed: 0" where pandas or R numbered the rows.
_HEADER = re.compile(
    rb"""(?:Unnamed: 0|[ "]*[A-Za-z]\w*(?: \w+)?|)[" ]*([^A-Za-z0-9 _"']{1,8}|(?<=") (?="))[" ]*[A-Za-z]"""
)
_ANY_ROW = re.compile(
    rb"(?=(?:[^|]*\|){4})(?:.*\|)?(?:COMPLETED|FAILED|TIMEOUT|CANCELLED|RUNNING)(?: by \d+)?(?:\||$)"
)
_KNOWN = {*SHAPES, "jobname", "partition", "account", "user", "nodelist", "maxrss"}
_FULL_TIME = re.compile(rb"\d{9,10}$|\d{4}\D\d\d\D\d\d\D\d\d:\d\d:\d\d")
_ANY_TIME = rb"\d{9,19}(?:\.0)?$|\d{1,4}[-/. ]+\w+[-/. ]+\d{1,4}(?:T|,?[ _]+)\d?"  # up to its clock
_SAMPLED_ROWS = 20


def recognise(head: Head) -> Reader | None:
    for offset, line in head.lines():
        if layout := _header(line):
            return _reader(layout, head, head.data.find(b"\n", offset) + 1 or len(head.data))
        if layout := _headerless(line):
            return Sacct(_with_wrapping(layout, head), offset=head.find_records(_headerless) or 0)
    layout = None if head.site.columns else _header("|".join(head.site.header).encode())
    if layout and (found := without_header(head.data, layout.names)):
        return _reader(replace(layout, delimiter=found[0].delimiter), head, 0)
    first_lines = itertools.islice(head.lines(), 2)  # two, since the first may be cut short
    if head.forced or any(_ANY_ROW.match(line) for _, line in first_lines):
        raise refusal("has neither sacct's header nor the columns and times of a known headerless export")
    return None


def _reader(layout: Layout, head: Head, offset: int) -> Reader:
    """For rows that begin at `offset`."""
    check_columns(layout.names)
    rows = [row for _, row in itertools.islice(head.lines(offset), _SAMPLED_ROWS)]
    if rows and has_row_names(rows[0], layout.delimiter[:1].decode("latin-1"), len(layout.names)):
        layout = replace(layout, names=("", *layout.names))
    resaved = layout.wrapped or layout.delimiter == b"," or not layout.names[0]
    layout, sample = _with_wrapping(layout, head), b"\n".join([*rows, b""])
    hidden = masked(sample, layout.delimiter) if layout.delimiter in (b",", b" ") else sample
    split = [row.split(layout.delimiter) for row in hidden.splitlines()]
    if layout.lists_hold_delimiter and any(len(cells) > len(layout.names) for cells in split):
        raise refusal("is sacct output separated by commas, which also occur inside its values")

    def first_of(*names: str) -> list[bytes]:
        at = next(layout.names.index(name) for name in names if name in layout.names)
        whole = (cells[at].strip(WRAPPING) for cells in split if len(cells) == len(layout.names))
        return [cell for cell in whole if re.search(rb"\d", cell)]

    times, float_ids = first_of("start", "end", "submit"), Saved.has_float_ids(first_of("jobid", "jobidraw"))
    if other_times := times and not any(map(_FULL_TIME.match, times)):
        # Without seconds in the times, only Elapsed can say how long a job ran.
        clock = rb"\d:\d\d:\d\d" if {"elapsed", "elapsedraw"}.isdisjoint(layout.names) else rb"\d:\d\d"
        if not re.match(_ANY_TIME + clock, times[0]):
            example = times[0][:30].decode(errors="replace")
            raise refusal(f"has times that are relative or lack the year or the seconds ({example!r})")
    if resaved or float_ids or other_times or SIGNS.search(sample):
        return Sacct(layout, Saved(short_dates(head.data) if other_times else (), float_ids), offset=offset)
    return Sacct(layout, offset=offset)


def _with_wrapping(layout: Layout, head: Head) -> Layout:
    """A spreadsheet quotes only the cells that need it, and the first may come at any row."""
    saved_again = layout.delimiter in (b"\t", b";", b",") or layout.delimiter + b'"' in head.data
    return replace(layout, wrapped=layout.wrapped or saved_again)


@functools.lru_cache(maxsize=16)
def _header(line: bytes) -> Layout | None:
    if not (found := _HEADER.match(line)):
        return None
    cells = line.split(found[1])
    names = tuple(cell.strip(WRAPPING).replace(b" ", b"").lower().decode(errors="replace") for cell in cells)
    if "jobid" not in names and sum("_" in name for name in names) > 1:  # some other table, such as our own
        return None
    known = len(_KNOWN.intersection(names))
    layout = Layout(names, found[1], wrapped=any(cell != cell.strip(WRAPPING) for cell in cells))
    return layout if known >= 3 or (known == 2 and "jobid" in names) else None


def _headerless(line: bytes) -> Layout | None:
    for delimiter in _HEADERLESS_DELIMITERS:
        if line.count(delimiter) < 11:
            continue
        cells = line.split(delimiter)
        for columns, optional in sorted(_HEADERLESS, key=lambda each: len(each[0].split()) != len(cells)):
            names = tuple(columns.split())
            if len(cells) >= len(names) - optional and all(
                re.fullmatch(SHAPES[name].encode(), cell, re.IGNORECASE)
                for name, cell in zip(names, cells, strict=False)
                if name in SHAPES
            ):
                trailing = len(cells) > len(names) - optional and not cells[-1] and names[-1] != "jobname"
                if trailing:  # --parsable ends each row with a delimiter
                    return Layout((*names, ""), delimiter, optional + 1)
                return Layout(names, delimiter, optional)
    return None


@dataclass(frozen=True)
class Sacct(Reader):
    chunk_scale = 2
    layout: Layout
    saved: Saved | None = None  # slower, so set only if the first rows look as if they were saved again

    def cut(self, data: bytearray) -> int:
        return cut_before(data, self.layout.opens_job)

    def read(self, block: Block, options: Options) -> Runs:
        fields = name_fields(block, self.layout)
        fields = self.saved.as_logged(fields) if self.saved else without_thousands(fields)
        runs = runs_of(fields, options)
        self._drop_headers(fields.records)
        return runs

    def _drop_headers(self, records: Records) -> None:
        """Exports that were joined repeat their header, and the columns must not change there."""
        rows = records.rejected()
        for row in rows[~records.text.take(rows).starts_with(b"0123456789")]:
            if layout := _header(records.text[row]):
                if (
                    layout.names != self.layout.names[: len(layout.names)]
                    or layout.delimiter != self.layout.delimiter
                ):
                    raise Unreadable(
                        "joins sacct exports that have different columns. Give each as a file of its own."
                    )
                records.ignore(row)
