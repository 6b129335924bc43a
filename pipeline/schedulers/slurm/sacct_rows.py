"""Finding the columns in rows of sacct, which escapes neither its delimiter nor line breaks.

A row with either in JobName, Constraints, SubmitLine, WorkDir or a comment is realigned by the columns that
have a fixed form. It is invalid if two ways of doing so differ in a priced column. When JobName is the last
column, what follows a line break in it looks like junk: the job is kept, and that line is reported.
"""

import itertools
import re
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pipeline.logs.formats import Block
from pipeline.logs.merge.joins import mix
from pipeline.logs.records import Fields, Records
from pipeline.logs.scan.cells import Cells
from pipeline.logs.scan.delimited import masked
from pipeline.logs.scan.text import Array, Text, as_bytes

_TIME = r"(\d{4}\D\d\d\D\d\d\D\d\d:\d\d:\d\d[^ ]{0,6}|\d{9,10}|Unknown|None)"
_DURATION = r"([\d-]+:[\d:.]+|INVALID)"
_COUNT = r"(\d[\d.]*[KM]?)?"
_TRES = r"([\w/:.-]+=[^=,]*(,|$))*"
# What the columns that have a fixed form look like.
SHAPES = {
    **dict.fromkeys(("jobid", "jobidraw"), r"\d+([_+.][^ ]*)?"),
    **dict.fromkeys(("submit", "eligible", "start", "end"), _TIME),
    **dict.fromkeys(("elapsed", "suspended", "totalcpu", "cputime"), _DURATION),
    **dict.fromkeys(("ncpus", "alloccpus", "reqcpus", "nnodes", "allocnodes", "ntasks"), _COUNT),
    **dict.fromkeys(("reqtres", "alloctres"), _TRES),
    "elapsedraw": r"\d+",
    "exitcode": r"(\d+:\d+)?",
    "state": r"((?-i:[A-Z_]{3,})|completed|failed|cancelled|timeout|running|pending)( by -?\d+)?\+?",
    "reqmem": r"([\d.]*[KMGTP]?[cn?]?)",
    "timelimit": rf"({_DURATION}|UNLIMITED|Partition_Limit)?",
}
_SCRIPT_TEXT = {"submitline", "comment", "admincomment", "systemcomment", "extra"}
_FREE_TEXT = _SCRIPT_TEXT | {"jobname", "constraints", "workdir", "container", "stdin", "stdout", "stderr"}
WRAPPING = b' "'
_JOB_ID = re.compile(rb"\d[^.]*")
_PRICED = {*SHAPES, "partition", "allocgres", "reqgres"} - {"timelimit", "exitcode", "totalcpu", "cputime"}
_MOST_SURPLUS = 200  # delimiters inside one free-text column that is followed by another


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]
    delimiter: bytes
    optional: int = 0  # how many of the last columns a row may lack
    wrapped: bool = False  # a spreadsheet or an editor has put quotes or blanks around the cells

    @property
    def fewest(self) -> int:
        return len(self.names) - self.optional

    @property
    def lists_hold_delimiter(self) -> bool:
        return self.delimiter == b"," and not {"alloctres", "reqtres", "nodelist"}.isdisjoint(self.names)

    def split(self, lines: Text) -> Cells:
        if self.delimiter not in (b",", b" "):
            return Cells.split(lines, self.delimiter)
        hidden = replace(lines, data=as_bytes(masked(lines.data.tobytes(), self.delimiter)))
        return replace(Cells.split(hidden, self.delimiter), data=lines.data)

    def cell(self, cells: Cells, index: Array | int, count: Array | int = 1) -> Text:
        text = cells.cell(index, count)
        return text.strip(WRAPPING) if self.wrapped else text

    def id_before_text(self) -> int | None:
        """The column of the job id, if no free text comes before it."""
        fixed = itertools.takewhile(lambda name: name not in _FREE_TEXT, self.names)
        return next((index for index, name in enumerate(fixed) if name in ("jobid", "jobidraw")), None)

    def opens_job(self, line: bytes) -> bool:
        """Whether a line is a whole row, and not a step of the job above it."""
        cells, at = line.split(self.delimiter), self.id_before_text()
        return len(cells) >= self.fewest and (
            at is None or bool(_JOB_ID.fullmatch(cells[at].strip(WRAPPING)))
        )

    def zones(self) -> list[range]:
        """Stretches that begin and end with free text and hold no column of a fixed form."""
        zones: list[range] = []
        for index, name in enumerate(self.names):
            if name in _FREE_TEXT:
                apart = not zones or any(each in SHAPES for each in self.names[zones[-1].stop : index])
                zones.append(range(index if apart else zones.pop().start, index + 1))
        return zones


def name_fields(block: Block, layout: Layout) -> Fields:
    lines, zones = block.lines(comment=b""), layout.zones()
    cells = layout.split(lines)
    joined = np.zeros(len(lines), bool)
    if zones and (cells.count < layout.fewest).any():
        lines, cells, joined = _join_lines(lines, cells, layout, zones[0].start)
    records = Records(lines)
    may_open_row = b"#" in layout.delimiter or layout.names[0] in _FREE_TEXT
    records.ignore(lines.starts_with(b"#") & ((cells.count < layout.fewest) | (not may_open_row)))
    filler = np.flatnonzero(lines.lengths == (cells.count - 1) * cells.gap)  # a spreadsheet's empty row
    records.ignore(filler)
    records.reject(cells.count < layout.fewest, "too few fields: cut short, or the rest of a broken line")
    if _SCRIPT_TEXT.isdisjoint(layout.names):
        records.reject(cells.count >= 2 * layout.fewest - 1, "two rows run together")
    if layout.lists_hold_delimiter:
        records.reject(cells.count > len(layout.names), "too many fields: a value holds unquoted commas")
    irregular = joined | (cells.count > len(layout.names))
    if layout.optional and zones:  # the count cannot tell a missing column from a surplus delimiter
        # The simulator's layout has a time after its free text, so the year shows that a row lines up.
        irregular |= ~(cells.cell(zones[0].stop).leading_numbers() >= 1970)
    shifts = _realign(records, cells, layout, zones, np.flatnonzero(irregular & (records.codes == 0)))

    def column(index: int, rows: Array) -> Text:
        if shifts is None:
            return layout.cell(cells.take(rows), index)
        passed = sum(zone.stop <= index for zone in zones)
        shift = shifts[passed][rows]
        if passed == len(zones) or index < zones[passed].start:
            return layout.cell(cells.take(rows), index + shift)
        surplus = shifts[passed + 1][rows] - shift
        text = layout.cell(cells.take(rows), index + shift, surplus + 1)
        # In a zone of several columns, nothing says which of them the surplus cells belong to.
        return text if len(zones[passed]) == 1 else text.only(surplus == 0)

    rows = records.undecided()
    columns = {name: partial(column, index) for index, name in reversed(list(enumerate(layout.names)))}
    return Fields(records, rows, columns, rows)


def _join_lines(lines: Text, cells: Cells, layout: Layout, first_free: int) -> tuple[Text, Cells, Array]:
    """A short line that stops in free text goes on in the lines after it that are no rows themselves."""
    counts, fewest, at = cells.count.tolist(), layout.fewest, layout.id_before_text()
    opens = (
        cells.count > 3
        if at is None
        else layout.cell(cells, at).starts_with(b"0123456789") & (cells.count > at + 1)
    )
    whole = ((cells.count >= fewest) & opens).tolist()
    end, kept = lines.end.copy(), np.ones(len(lines), bool)
    tail_is_script = layout.names[-1] in _SCRIPT_TEXT
    last, above = -1, -1
    for row in np.flatnonzero(cells.count < fewest).tolist():
        if row <= last:
            continue
        if row and whole[row - 1]:
            above = row - 1
        if tail_is_script and above >= 0 and end[above] == lines.end[row - 1] and not opens[row]:
            end[above], kept[row] = lines.end[row], False
            continue
        total, last = counts[row], row
        if total <= first_free or (total == 1 and lines[row][:1] == b"#"):
            continue
        while total < fewest and last + 1 < len(counts) and not whole[last + 1]:
            last += 1
            total += counts[last] - 1
        if total >= fewest:
            end[row], kept[row + 1 : last + 1], above = lines.end[last], False, row
    joined = (end != lines.end)[kept]
    if joined.any():
        lines = Text(lines.data, lines.start, end).take(kept)
        cells = layout.split(lines)
    return lines, cells, joined


def _realign(records: Records, cells: Cells, layout: Layout, zones: list[range], rows: Array) -> Array | None:
    """For each stretch between zones, how far each row's cells are pushed right; None if no row's are."""
    if not len(rows):
        return None
    shifts = np.zeros((len(zones) + 1, len(cells.count)), np.int64)
    edges = [0, *(edge for zone in zones for edge in (zone.start, zone.stop)), len(layout.names)]
    for stretch, (first, stop) in enumerate(zip(edges[::2], edges[1::2], strict=True)):
        shift = shifts[stretch]
        shift[rows] = shifts[max(stretch - 1, 0)][rows]
        if stretch == len(zones):  # the last columns are counted from the row's end
            surplus = cells.count[rows] - len(layout.names)
            records.reject(rows[(surplus > 0) & (not zones)], "too many fields")
            shift[rows] = np.maximum(shift[rows], surplus)
        rows = rows[records.codes[rows] == 0]
        least, most_filled = shift[rows], np.full(len(rows), -1)
        priced, doubtful = np.zeros(len(rows), np.uint64), np.zeros(len(rows), bool)
        for more in range(_MOST_SURPLUS if stretch else 1):
            if not len(trying := np.flatnonzero(cells.count[rows] - least - more >= layout.fewest)):
                break
            fits = trying[_fits(cells.take(rows[trying]), layout, range(first, stop), least[trying] + more)]
            filled, digest = _content(cells.take(rows[fits]), layout, range(first, stop), least[fits] + more)
            doubtful[fits] |= (most_filled[fits] >= 0) & (priced[fits] != digest)
            better = filled > most_filled[fits]  # an empty cell fits many columns
            shift[rows[fits[better]]] = least[fits[better]] + more
            most_filled[fits[better]], priced[fits] = filled[better], digest
        records.reject(rows[most_filled < 0], "the fields do not line up with the columns")
        records.reject(rows[doubtful], "free text holds the delimiter, and the fields line up in two ways")
    return shifts


def _content(cells: Cells, layout: Layout, columns: range, shift: Array) -> tuple[Array, Array]:
    """How many columns of a fixed form have a value, and a hash of those that the price depends on."""
    filled, digest = np.zeros(len(shift), np.int64), np.zeros(len(shift), np.uint64)
    for index in columns:
        if (name := layout.names[index]) in SHAPES or name in _PRICED:
            filled += (text := layout.cell(cells, index + shift)).present
            digest = mix(digest, text.hashes()) if name in _PRICED else digest
    return filled, digest


def _fits(cells: Cells, layout: Layout, columns: range, shift: Array) -> Array:
    fits = np.ones(len(shift), bool)
    for index in columns:
        if shape := SHAPES.get(layout.names[index]):
            fits[fits] = layout.cell(cells.take(fits), index + shift[fits]).matches(f"^(?:{shape})$")
    return fits
