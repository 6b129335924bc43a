"""Rows of text cut into cells."""

from dataclasses import dataclass

import numpy as np

from pipeline.logs.scan import kernels
from pipeline.logs.scan.text import Array, Text, as_bytes


@dataclass(frozen=True)
class Cells:
    """Cell `i` of row `r` lies between `bounds[first[r] + i]` and the next bound."""

    data: Array
    bounds: Array
    first: Array
    count: Array
    gap: int = 1  # bytes in a separator

    @staticmethod
    def split(rows: Text, separator: bytes) -> Cells:
        data = rows.data
        if len(separator) > 1:  # mark where each one begins with a byte that is not text
            data = as_bytes(data.tobytes().replace(separator, b"\x1f" + b" " * (len(separator) - 1)))
        bounds, first = _room(rows)
        mark = separator[0] if len(separator) == 1 else 0x1F
        kernels.separators(data, rows.start, rows.end, mark, bounds, first)
        bounds[first[:-1]] -= len(separator) - 1
        return Cells(rows.data, bounds, first[:-1], np.diff(first) - 1, len(separator))

    @staticmethod
    def words(rows: Text) -> tuple[Cells, Array]:
        """Split at blanks outside double quotes; also say which rows leave a quote open.

        Quotes stay on a cell, and so do any further blanks before it.
        """
        bounds, first = _room(rows)
        unclosed = np.empty(len(rows), bool)
        kernels.blanks(rows.data, rows.start, rows.end, bounds, first, unclosed)
        return Cells(rows.data, bounds, first[:-1], np.diff(first) - 1), unclosed

    def take(self, rows: Array) -> Cells:
        return Cells(self.data, self.bounds, self.first[rows], self.count[rows], self.gap)

    def cell(self, index: Array | int, cells: Array | int = 1) -> Text:
        """From each row, the cell at `index`, or the text of several from there. Empty past the row's end."""
        begin, wide = (np.array(each, np.int64, copy=None, order="C", ndmin=1) for each in (index, cells))
        spans = np.empty((2, len(self.first)), np.int64)
        kernels.cells(self.bounds, self.first, self.count, begin, wide, self.gap, spans)
        return Text(self.data, spans[0], spans[1])

    def separators(self) -> Array:
        """Where the first row's separators are."""
        return self.bounds[self.first[0] + 1 : self.first[0] + self.count[0]].astype(np.int64)

    def flatten(self) -> tuple[Array, Text]:
        """Every cell that is not empty, and the row of each."""
        rows = np.repeat(np.arange(len(self.count)), self.count)
        at = np.arange(len(rows)) + (self.first - np.cumsum(self.count) + self.count)[rows]
        cells = Text(
            self.data, self.bounds[at].astype(np.int64) + self.gap, self.bounds[at + 1].astype(np.int64)
        )
        return (rows, cells) if cells.present.all() else (rows[cells.present], cells.take(cells.present))


def _room(rows: Text) -> tuple[Array, Array]:
    """Enough for a separator at every byte. Pages that stay untouched cost no memory."""
    return np.empty(rows.lengths.sum() + 2 * len(rows) + 1, np.int32), np.empty(len(rows) + 1, np.int64)
