"""Logs that are CSV, with quotes around the cells that need them."""

import csv
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.formats import Block
from pipeline.logs.records import Fields, Records
from pipeline.logs.scan import respelling
from pipeline.logs.scan.cells import Cells
from pipeline.logs.scan.text import Array, Text
from pipeline.tables.reader import HEAD_BYTES, MAX_TITLE_LINES, SEPARATORS, has_row_names
from pipeline.tables.titles import column_key

_FILLER = re.compile(rb'[-+=,;|\s"]*|\(\d+ rows?\)')  # empty rows, and what a database's shell adds


def masked(data: bytes, delimiter: bytes) -> bytes:
    """With a filler for each delimiter and line break inside a quoted cell, so that nothing moves."""
    breaks = re.escape(delimiter) + rb"\n"
    cell = rb'"(?<![^%b]")(?:[^"%b]++|"")*+[%b](?:[^"]++|"")*+"(?![^%b\r])' % ((breaks,) * 4)
    fillers = bytes.maketrans(delimiter + b"\n", b"__")
    return re.sub(cell, lambda found: found[0].translate(fillers), data)


@dataclass(frozen=True)
class Delimited:
    titles: tuple[str, ...]
    delimiter: bytes

    @property
    def keys(self) -> list[str]:
        return [column_key(title) for title in self.titles]

    def fields(self, block: Block) -> Fields:
        """Named by the titles' keys."""
        lines = Block(masked(bytes(block.data), self.delimiter)).lines()
        text = block.spans(lines.start, lines.end)
        cells, records = replace(Cells.split(lines, self.delimiter), data=text.data), Records(text)
        uneven = cells.count != len(self.titles)
        records.reject(uneven, f"it does not have {len(self.titles)} cells")

        def column(index: int, rows: Array) -> Text:
            return respelling.filled(cells.take(rows).cell(index).strip(b' \t"'))

        rows = np.arange(len(text))
        last = column(len(self.titles) - 1, rows).binary()
        titled = np.asarray(pc.is_in(last, pa.array([self.titles[-1].encode(), None])))
        for row in np.flatnonzero(uneven | titled):
            if _FILLER.fullmatch(text[row]) or self._is_header(text[row]):
                records.ignore(np.array([row]))
        columns = {key: partial(column, index) for index, key in reversed(list(enumerate(self.keys)))}
        return Fields(records, rows, columns, rows).undecided()

    def _is_header(self, line: bytes) -> bool:
        return column_key(line.decode(errors="replace")) == column_key("".join(self.titles))


def _rows(head: bytes) -> Iterator[tuple[list[str], str, int, int]]:
    """The first lines as cut by each separator, with where they begin and end."""
    lines = re.finditer(rb"[^\r\n]+", head[:HEAD_BYTES])
    for line, separator in itertools.product(itertools.islice(lines, MAX_TITLE_LINES + 1), SEPARATORS):
        if len(cells := next(csv.reader([line[0].decode(errors="replace")], delimiter=separator))) > 2:
            yield [cell.strip() for cell in cells], separator, *line.span()


def find_header(head: bytes, score: Callable[[Sequence[str]], int]) -> tuple[Delimited, int] | None:
    """The line whose cells score best, if any scores; and where the rows begin."""
    best = max(_rows(head), key=lambda row: score(row[0]), default=None)
    if best is None or not score(best[0]):
        return None
    titles, separator, _, end = best
    if has_row_names(head[end : end + HEAD_BYTES].lstrip().partition(b"\n")[0], separator, len(titles)):
        titles = ["", *titles]
    return Delimited(tuple(titles), separator.encode()), end


def without_header(head: bytes, titles: Sequence[str]) -> tuple[Delimited, int] | None:
    """The separator is the first that gives some line a cell for each title."""
    fitting = (row for row in _rows(head) if len(row[0]) == len(titles) and row[0][0][:1] != "#")
    return next(((Delimited(tuple(titles), separator.encode()), 0) for _, separator, _, _ in fitting), None)
