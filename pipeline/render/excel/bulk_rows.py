"""The many rows of numbers at the end of a worksheet, added to the file that XlsxWriter made.

XlsxWriter takes ten microseconds a cell, which for years of hours is longer than all the pricing.
"""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter.utility import xl_col_to_name, xl_rowcol_to_cell

from pipeline.support.arrays import Array
from pipeline.tables.batching import text_bytes

_BATCH_ROWS = 2048


@dataclass(frozen=True)
class BulkColumn:
    values: Array  # NaN leaves the cell empty
    style: Any  # an XlsxWriter format that the workbook uses elsewhere, so that it has a number
    formula: str = ""  # an array formula with `{row}` for its row; `values` are then its stored results


@dataclass(frozen=True)
class BulkRows:
    sheet_index: int
    rows: range  # counted from 0, and below everything that XlsxWriter wrote
    columns: Sequence[BulkColumn]


def _filled(template: str, **fields: pa.Array) -> pa.Array:
    """The template once for each row; null where a field is."""
    parts = re.split(r"\{(\w+)\}", template)
    return pc.binary_join_element_wise(*(fields[part] if n % 2 else part for n, part in enumerate(parts)), "")


def _xml(bulk: BulkRows) -> Iterator[memoryview]:
    for first in range(0, len(bulk.rows), _BATCH_ROWS):
        batch = slice(first, first + _BATCH_ROWS)
        row = pc.add(pa.array(bulk.rows[batch]), 1).cast(pa.string())
        cells = []
        for index, column in enumerate(bulk.columns):
            name = xl_col_to_name(index) + "{row}"
            formula = (
                column.formula and f'<f t="array" ref="{name}">{escape(column.formula, quote=False)}</f>'
            )
            template = f'<c r="{name}" s="{column.style.xf_index}">{formula}<v>{{value}}</v></c>'
            value = pa.array(column.values[batch], from_pandas=True).cast(pa.string())
            cells.append(_filled(template, row=row, value=value))
        start = _filled('<row r="{row}">', row=row)
        yield text_bytes(
            pc.binary_join_element_wise(start, *cells, "</row>", "", null_handling="replace")
        ).data


def save_with_rows(workbook: IO[bytes], bulk: BulkRows, path: Path) -> None:
    corner = xl_rowcol_to_cell(bulk.rows[-1], len(bulk.columns) - 1)
    with (
        zipfile.ZipFile(workbook) as source,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        for name in source.namelist():
            with target.open(name, "w") as part:
                if name != f"xl/worksheets/sheet{bulk.sheet_index + 1}.xml":
                    part.write(source.read(name))
                    continue
                sheet = re.sub(
                    '<dimension ref="[^"]*"', f'<dimension ref="A1:{corner}"', source.read(name).decode()
                )
                head, end, tail = sheet.partition("</sheetData>")
                part.write(head.encode())
                part.writelines(_xml(bulk))
                part.write((end + tail).encode())
