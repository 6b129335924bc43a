"""Parsable sacct output, with a header or in one of the headerless layouts that other tools export."""

import functools
import itertools
import re
from dataclasses import dataclass, replace

from pipeline.logs.formats import Block, Head, Reader, Unreadable, cut_before
from pipeline.logs.records import Options, Records, Runs
from pipeline.schedulers.slurm.fields import check_columns, refusal, runs_of
from pipeline.schedulers.slurm.sacct_rows import SHAPES, WRAPPING, Layout, name_fields, without_quoted_commas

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
_HEADER = re.compile(rb"""[ "]*[A-Za-z]+[" ]*([^A-Za-z0-9 _"']{1,8})[" ]*[A-Za-z]""")
_ANY_ROW = re.compile(
    rb"(?=(?:[^|]*\|){4})(?:.*\|)?(?:COMPLETED|FAILED|TIMEOUT|CANCELLED|RUNNING)(?: by \d+)?(?:\||$)"
)
_KNOWN = {*SHAPES, "jobname", "partition", "account", "user", "nodelist", "maxrss"}
_FULL_TIME = re.compile(rb"\d{9,10}$|\d{4}\D\d\d\D\d\d\D\d\d:\d\d:\d\d")


def recognise(head: Head) -> Reader | None:
    for offset, line in head.lines():
        if layout := _header(line):
            layout = _with_wrapping(layout, head)
            _check(layout, [row for _, row in itertools.islice(head.lines(offset), 1, 21)])
            return Sacct(layout, offset=head.data.find(b"\n", offset) + 1 or len(head.data))
        if layout := _headerless(line):
            return Sacct(_with_wrapping(layout, head), offset=head.find_records(_headerless) or 0)
    if head.forced or any(
        _ANY_ROW.match(line) for _, line in itertools.islice(head.lines(), 2)
    ):  # one may be cut
        raise refusal("has neither sacct's header nor the columns and times of a known headerless export")
    return None


def _with_wrapping(layout: Layout, head: Head) -> Layout:
    """A spreadsheet quotes only the cells that need it, and the first may come at any row."""
    saved_again = layout.delimiter in (b"\t", b";", b",") or layout.delimiter + b'"' in head.data
    return replace(layout, wrapped=layout.wrapped or saved_again)


@functools.lru_cache(maxsize=16)
def _header(line: bytes) -> Layout | None:
    if not (found := _HEADER.match(line)):
        return None
    cells = line.split(found[1])
    names = tuple(cell.strip(WRAPPING).lower().decode(errors="replace") for cell in cells)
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
                return (
                    Layout((*names, ""), delimiter, optional + 1)
                    if trailing
                    else Layout(names, delimiter, optional)
                )
    return None


def _check(layout: Layout, rows: list[bytes]) -> None:
    check_columns(layout.names)
    split = [without_quoted_commas(row).split(layout.delimiter) for row in rows]
    if layout.lists_hold_delimiter and any(len(cells) > len(layout.names) for cells in split):
        raise refusal("is sacct output separated by commas, which also occur inside its values")
    starts = [cells[layout.names.index("start")] for cells in split if len(cells) == len(layout.names)]
    starts = [start.strip(WRAPPING) for start in starts if re.search(rb"\d", start)]
    if starts and not any(map(_FULL_TIME.match, starts)):
        example = starts[0][:30].decode(errors="replace")
        raise refusal(f"has times that are relative or lack the year first or the seconds ({example!r})")


@dataclass(frozen=True)
class Sacct(Reader):
    chunk_scale = 2
    layout: Layout

    def cut(self, data: bytearray) -> int:
        return cut_before(data, self.layout.opens_job)

    def read(self, block: Block, options: Options) -> Runs:
        fields = name_fields(block, self.layout)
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
