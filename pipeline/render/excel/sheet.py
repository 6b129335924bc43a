"""A worksheet written from top to bottom, in the report's style."""

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import xlsxwriter
from xlsxwriter.utility import quote_sheetname

from pipeline.render.content.blocks import Table
from pipeline.render.content.charts import BLUE, GREY, INK, RULE
from pipeline.render.content.currency import currency_name, symbol
from pipeline.render.content.text import printable, sentence, shorten
from pipeline.render.excel.long_rows import LongColumn, LongRows, pack

MAX_CELL_LENGTH = 32_767  # Excel's
MAX_LINES = 12
SOFT = "#566472"
_STYLES: dict[str, dict[str, Any]] = {
    "text": {},
    "code": {},
    "money": {"num_format": "¤#,##0.00"},
    "rate": {"num_format": "¤#,##0.0000"},
    "dollar_rate": {"num_format": '"$"#,##0.0000'},
    "count": {"num_format": "#,##0"},
    "number": {"num_format": "#,##0.0"},
    "ratio": {"num_format": "0.0000"},
    "share": {"num_format": "0.0%"},
    "change": {"num_format": "+0.0%;-0.0%;0%"},
    "date": {"num_format": "yyyy-mm-dd"},
    "time": {"num_format": "yyyy-mm-dd hh:mm"},
    "title": {"bold": True, "font_size": 16},
    "heading": {"bold": True, "font_size": 12, "font_color": BLUE},
    "head": {"bottom": 1, "bottom_color": GREY, "font_color": SOFT, "text_wrap": True, "valign": "bottom"},
    "soft": {"font_color": SOFT},
    "right": {"align": "right"},
    "indent": {"align": "left", "indent": 1},
    "wrap": {"text_wrap": True},
    "total": {"bold": True, "top": 1, "top_color": GREY},
    "input": {"bg_color": "#fff3c4", "border": 1, "border_color": "#e69f00"},
}
_COMPACT_MONEY = '[>=1000000]¤0.0#,,"M";[>=10000]¤#,##0,"k";¤#,##0'  # full figures would collide on an axis


def _with_symbol(number_format: str) -> str:
    return number_format.replace("¤", f'"{symbol()}"')


class Book:
    def __init__(self, workbook: xlsxwriter.Workbook, notices: list[str]) -> None:
        self.workbook = workbook
        self.notices = notices  # repeated under the title of every sheet
        self.long_rows: dict[int, LongRows] = {}  # by sheet
        self._formats: dict[tuple[str, ...], Any] = {}

    def style(self, *names: str) -> Any:
        if names not in self._formats:
            merged = {key: value for name in names for key, value in _STYLES[name].items()}
            merged["num_format"] = _with_symbol(merged.get("num_format", "General"))
            self._formats[names] = self.workbook.add_format({"valign": "top", "font_color": INK} | merged)
        return self._formats[names]

    def chart(self, kind: str, title: str, unit: str, series: list[dict[str, Any]]) -> Any:
        """A native chart whose value axis is money. `unit` is what it is for, such as "a year"."""
        chart = self.workbook.add_chart({"type": kind})
        for one in series:
            chart.add_series(one)
        name = sentence(f"{currency_name()} {unit}")
        values = {"name": name, "name_font": {"bold": False}, "num_format": _with_symbol("¤#,##0"), "min": 0}
        values |= {"major_gridlines": {"visible": True, "line": {"color": RULE}}, "line": {"none": True}}
        if kind == "bar":
            chart.set_x_axis(values | {"label_position": "high", "num_format": _with_symbol(_COMPACT_MONEY)})
            chart.set_y_axis({"reverse": True})
        else:
            chart.set_y_axis(values)
        chart.set_title({"name": title, "name_font": {"size": 12}})
        chart.set_legend({"position": "bottom"} if len(series) > 1 else {"none": True})
        chart.set_chartarea({"border": {"none": True}})
        chart.set_size({"width": 640, "height": 300})
        return chart


@contextmanager
def open_book(path: Path, title: str, notices: list[str]) -> Iterator[Book]:
    draft = io.BytesIO()
    with xlsxwriter.Workbook(draft, {"in_memory": True}) as workbook:
        # A fixed date, so that the same result gives the same bytes.
        workbook.set_properties({"title": title, "created": datetime(2000, 1, 1)})
        yield (book := Book(workbook, notices))
    with path.open("wb") as file:
        pack(draft, book.long_rows, file)


class Tab:
    """Text is only ever written as a string, so that none is taken for a formula, a link or a number."""

    def __init__(self, book: Book, name: str, title: str, widths: list[int]) -> None:
        self.book, self.name, self.widths, self.row = book, name, widths, 0
        self.cells = book.workbook.add_worksheet(name)
        self.cells.hide_gridlines(2)
        self.cells.set_landscape()
        self.cells.fit_to_pages(1, 0)
        for column, width in enumerate(widths):
            self.cells.set_column(column, column, width)
        self.heading(title, "title")
        for notice in book.notices:
            self.paragraph(notice, "soft")

    def put(self, column: int, value: str | float, *styles: str) -> None:
        style = self.book.style(*styles)
        if not isinstance(value, str):
            self.cells.write_number(self.row, column, value, style)
        else:
            # XlsxWriter copies a string of the form <r>...</r> into the file as its own markup.
            text = shorten(printable(value), MAX_CELL_LENGTH - 1)
            self.cells.write_string(self.row, column, f"{text} " if text.endswith("</r>") else text, style)

    def name_cells(self, name: str, cells: str) -> None:
        self.book.workbook.define_name(name, f"={quote_sheetname(self.name)}!{cells}")

    def formula(self, column: int, formula: str, value: float | str, *styles: str) -> None:
        self.cells.write_formula(self.row, column, formula, self.book.style(*styles), value)

    def heading(self, text: str, style: str = "heading") -> None:
        if style == "heading":
            self.row += 1
        self.put(0, text, style)
        self.cells.set_row(self.row, 26 if style == "title" else 19)
        self.row += 1

    def _fit(self, texts: Iterable[tuple[str, int]]) -> None:
        """Give the row room for texts wrapped to their widths: few viewers work that out."""
        lines = max((math.ceil(len(text) / width) for text, width in texts), default=1)
        if lines > 1:
            self.cells.set_row(self.row, 15 * min(lines, MAX_LINES) + 1)

    def paragraph(self, text: str, *styles: str) -> None:
        style = self.book.style("wrap", *styles)
        self.cells.merge_range(self.row, 0, self.row, len(self.widths) - 1, "", style)
        self.put(0, text, "wrap", *styles)
        self._fit([(text, sum(self.widths))])
        self.row += 1

    def head(self, *labels: str, aligns: Sequence[str] = ()) -> None:
        """A row of labels. Without `aligns`, the first stands over names and the rest over numbers."""
        for column, label in enumerate(labels):
            self.put(column, label, "head", aligns[column] if aligns else "right" if column else "text")
        self._fit(zip(labels, self.widths, strict=False))
        self.row += 1

    def long_columns(self, columns: Sequence[LongColumn]) -> range:
        """Numbers to the end of the sheet. Returns their rows."""
        self.head(*(column.label for column in columns))
        formats = [self.book.style(column.style) for column in columns]
        for index, style in enumerate(formats):
            self.cells.set_column(index, index, self.widths[min(index, len(self.widths) - 1)], style)
        rows = range(self.row, self.row + len(columns[0].values))
        self.cells.write_number(rows[-1], 0, 0)  # the stand-in that `LongRows` looks for
        self.book.long_rows[self.cells.index] = LongRows(rows, columns, formats)
        return rows

    def table(self, table: Table) -> range:
        """Returns the rows that hold its values."""
        if not table.rows:
            return range(0)
        self.heading(table.title)
        # Text is set off from a number on its left.
        aligns = [
            "right" if column.numeric else "indent" if n else "text" for n, column in enumerate(table.columns)
        ]
        self.head(*(column.label for column in table.columns), aligns=aligns)
        first = self.row
        for number, row in enumerate(table.rows, 1):
            weight = "total" if table.total and number == len(table.rows) else "text"
            for index, column in enumerate(table.columns):
                if (value := column.value(row)) is None:
                    self.put(index, column.missing, "soft", aligns[index], weight)
                else:
                    self.put(index, value, column.kind if column.numeric else "wrap", aligns[index], weight)
            widths = zip(table.columns, self.widths, strict=False)
            self._fit((str(row.get(column.key)), width) for column, width in widths if not column.numeric)
            self.row += 1
        return range(first, self.row)

    def tables(self, *tables: Table) -> None:
        for table in tables:
            self.table(table)

    def series(self, rows: range, column: int, **more: Any) -> dict[str, Any]:
        """A column of cells for a chart, against the names in the first column."""
        names, values = ([self.name, rows[0], index, rows[-1], index] for index in (0, column))
        return {"categories": names, "values": values} | more
