"""Rows of numbers that run to the end of a sheet, such as one for each hour of ten years.

XlsxWriter keeps an object for every cell, which takes seconds and hundreds of megabytes at that length. So it
writes the rest of the workbook, and these rows join their sheet's XML as the file is packed.
"""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any
from xml.sax.saxutils import escape

import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter.utility import xl_col_to_name

from pipeline.support.arrays import Array, batches
from pipeline.tables.batching import text_bytes

_BATCH_ROWS = 4096
_COMPRESSION = 2  # of 9: twice as quick as the usual 6, for a file that is a little larger


@dataclass(frozen=True)
class LongColumn:
    label: str
    style: str
    values: Array  # NaN is left empty
    formula: str | None = None  # an array formula with `{row}` to fill in, whose results `values` are


@dataclass(frozen=True)
class LongRows:
    rows: range  # from 0
    columns: Sequence[LongColumn]
    formats: Sequence[Any]  # of the columns. They have their numbers once the workbook is closed

    def replacing_last_row(self, sheet: bytes) -> Iterator[bytes]:
        """A sheet's XML in parts. It has a stand-in for the last of the rows, so that it states its true size."""
        yield sheet[: sheet.index(b'<row r="%d"' % self.rows.stop)]
        for part in batches(len(self.rows), _BATCH_ROWS):
            number = pa.array([str(row + 1) for row in self.rows[part]])
            cells = (self._cells(index, part, number) for index in range(len(self.columns)))
            yield text_bytes(_joined('<row r="', number, '">', *cells, "</row>")).tobytes()
        yield sheet[sheet.index(b"</sheetData>") :]

    def _cells(self, index: int, part: slice, number: pa.Array) -> pa.Array:
        column, letters = self.columns[index], xl_col_to_name(index)
        formula: list[str | pa.Array] = []
        if column.formula:
            first, *rest = escape(column.formula).split("{row}")
            body = [each for text in rest for each in (number, text)]
            formula = [f'<f t="array" ref="{letters}', number, '">', first, *body, "</f>"]
        values = pa.array(column.values[part], from_pandas=True).cast(pa.string())
        opening = f'<c r="{letters}', number, f'" s="{self.formats[index].xf_index}">'
        return _joined(*opening, *formula, "<v>", values, "</v></c>").fill_null("")


def _joined(*parts: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def pack(workbook: IO[bytes], long_rows: Mapping[int, LongRows], file: IO[bytes]) -> None:
    """Copy a workbook to `file` with its long rows, which are by sheet number, from 0."""
    by_name = {f"xl/worksheets/sheet{number + 1}.xml": rows for number, rows in long_rows.items()}
    with zipfile.ZipFile(workbook) as source, zipfile.ZipFile(file, "w") as packed:
        for entry in source.infolist():
            content, copy = source.read(entry), zipfile.ZipInfo(entry.filename, entry.date_time)
            copy.compress_type, copy.compress_level = zipfile.ZIP_DEFLATED, _COMPRESSION
            rows = by_name.get(entry.filename)
            with packed.open(copy, "w") as member:
                member.writelines(rows.replacing_last_row(content) if rows else [content])
