"""Finding the table in a CSV file, and cutting it into batches of text cells."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pipeline.support.errors import HpccostError
from pipeline.support.progress import Progress, silent
from pipeline.tables.batching import holds
from pipeline.tables.characters import plain
from pipeline.tables.files import TableFile, count_lines, only_file
from pipeline.tables.formulas import unescape
from pipeline.tables.sheet import MAX_COLUMNS, NoTableError, Sheet, StoredBatch, match_columns
from pipeline.tables.titles import column_key

MAX_TITLE_LINES = 100

HEAD_BYTES = 100_000  # the header is in here
SEPARATORS = ",;\t| "


@dataclass(frozen=True)
class _Layout:
    path: Path
    separator: str
    titles: tuple[str, ...]
    header_line: int
    positions: dict[str, int]
    text_columns: frozenset[str]

    @property
    def width(self) -> int:
        return len(self.titles)

    def is_header(self, cells: Iterable[str | None]) -> bool:
        return [column_key(cell or "") for cell in cells] == [column_key(title) for title in self.titles]


def read_csv(
    file: TableFile | Path, schema: pa.Schema, required: Collection[str], progress: Progress = silent
) -> Sheet:
    """The columns of `schema` that the file has; others are ignored."""
    table = only_file(file) if isinstance(file, Path) else file
    layout = _find_layout(table, schema, required)

    def blocks() -> Iterator[Callable[[], StoredBatch]]:
        for data, line in table.line_blocks(progress):
            if line == 1:
                up_to_header = data[:HEAD_BYTES].splitlines(keepends=True)[: layout.header_line]
                data = data[sum(map(len, up_to_header)) :]
                line += layout.header_line
            if data:
                yield functools.partial(_parse, layout, data, line)

    usual_mark = "." if layout.separator == "," else None
    return Sheet(str(table.path), schema, tuple(layout.positions), blocks, usual_decimal_mark=usual_mark)


def check_utf8(path: Path, data: bytes, first_line: int) -> None:
    if data.isascii():
        return
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = first_line + count_lines(data[: error.start])
        raise HpccostError(f"{path}, line {line} is not UTF-8 text. Save the file as UTF-8.") from error


def _cells(line: bytes, separator: str) -> list[str]:
    return next(csv.reader([line.decode(errors="replace").replace("\r", "")], delimiter=separator), [])


def has_row_names(first_row: bytes, separator: str, titles: int) -> bool:
    """R's write.table numbers the rows in a column that has no title."""
    return re.match(rb'"\d+"', first_row) is not None and len(_cells(first_row, separator)) == titles + 1


def _find_layout(file: TableFile, schema: pa.Schema, required: Collection[str]) -> _Layout:
    """The header is the line, and the separator the character, that name the most known columns."""
    path, (head, _) = file.path, next(file.line_blocks())
    if not head.strip():
        raise NoTableError(f"{path} is empty.")
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise HpccostError(f'{path} is a workbook. Save it as "CSV UTF-8".')
    keys = {column_key(name) for name in schema.names}
    best: tuple[int, int, str, list[str]] = (1, 0, "", [])
    lines = head[:HEAD_BYTES].splitlines()[: MAX_TITLE_LINES + 1]
    for (number, line), separator in itertools.product(enumerate(lines, 1), SEPARATORS):
        titles = _cells(plain(line), separator)
        known = len(keys.intersection(map(column_key, titles)))
        if known > best[0] and (separator != " " or known >= len(required)):
            best = (known, number, separator, titles)
        if known >= max(2, len(required)):
            break
    _, number, separator, titles = best
    if not titles:
        error = NoTableError(f"{path} has no header line with the columns {', '.join(required)}.")
        error.titles = max((_cells(lines[0], each) for each in SEPARATORS.strip(" ")), key=len)
        raise error
    if has_row_names(b"".join(lines[number : number + 1]), separator, len(titles)):
        titles = ["", *titles]
    if len(titles) > MAX_COLUMNS:
        raise HpccostError(f"{path} is over the limit of {MAX_COLUMNS:,} columns.")
    positions = match_columns(str(path), titles, schema.names, required)
    text_columns = frozenset(field.name for field in schema if field.type == pa.string())
    return _Layout(
        path, separator, tuple(title.strip(" \t") for title in titles), number, positions, text_columns
    )


def _parse(layout: _Layout, data: bytes, first_line: int) -> StoredBatch:
    check_utf8(layout.path, data, first_line)
    data = plain(data)
    names = [str(position) for position in range(layout.width)]
    filler = f" \t{layout.separator}"
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.strip(filler) else "skip",
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        raise _malformed(layout, data, first_line, str(error)) from error
    columns = [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns
    ]
    if b" " in data or b"\t" in data:
        columns = list(map(_trim, columns))
    if b'"' in data and any(_swallowed_rows(column, layout) for column in columns):
        raise _malformed(layout, data, first_line, "a quote is never closed")
    if all(column.null_count for column in columns):
        filled = functools.reduce(pc.or_, (column.is_valid() for column in columns))
        columns = [column.filter(filled) for column in columns]
    columns = _without_headers(columns, layout)
    known = {
        name: unescape(columns[position]) if name in layout.text_columns else columns[position]
        for name, position in layout.positions.items()
    }

    def place(row: int) -> str:
        lines = (line for line, cells in _records(layout, data, first_line) if not layout.is_header(cells))
        return f"line {next(itertools.islice(lines, row, None), first_line)}"

    return StoredBatch(known, len(columns[0]), place)


def _without_headers(columns: list[pa.Array], layout: _Layout) -> list[pa.Array]:
    """Tables that were joined end to end repeat their header."""
    last = max(layout.positions.values())  # the first cell may start with a byte order mark
    suspects = pc.equal(columns[last], layout.titles[last])
    if not suspects.true_count:
        return columns
    keep = np.ones(len(suspects), bool)
    for row in pc.indices_nonzero(suspects).to_pylist():
        keep[row] = not layout.is_header(column[row].as_py() for column in columns)
    return [column.filter(keep) for column in columns]


def _trim(text: pa.Array) -> pa.Array:
    if not holds(text, b" \t"):
        return text
    text = pc.ascii_trim(text, " \t")
    return pc.if_else(pc.equal(text, ""), None, text)


def _swallowed_rows(text: pa.Array, layout: _Layout) -> bool:
    """Whether a cell runs over a line end and holds a row's worth of separators."""
    if not holds(text, b"\r\n"):
        return False
    broken = text.filter(pc.match_substring_regex(text, r"[\r\n]"))
    return bool(pc.max(pc.count_substring(broken, layout.separator)).as_py() >= layout.width - 1)


def _records(layout: _Layout, data: bytes, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """Rows that are not blank, with their lines. Only messages need these, so speed does not matter."""
    reader = csv.reader(io.StringIO(data.decode(), newline=""), delimiter=layout.separator)
    line = first_line
    try:
        for cells in reader:
            if any(cell.strip(" \t") for cell in cells):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise HpccostError(f"{layout.path}, line {line}: a quote is never closed.") from error


def _malformed(layout: _Layout, data: bytes, first_line: int, otherwise: str) -> HpccostError:
    for line, cells in _records(layout, data, first_line):
        where = f"{layout.path}, line {line}"
        spanning = [cell for cell in cells if "\n" in cell or "\r" in cell]
        if any(
            len(cells) != layout.width or cell.count(layout.separator) >= layout.width - 1
            for cell in spanning
        ):
            return HpccostError(f"{where}: a quote is never closed.")
        if len(cells) != layout.width:
            if len({*map(column_key, cells)} & {*map(column_key, layout.positions)}) > 1:
                return HpccostError(f"{where} starts a table with other columns. Give both the same ones.")
            fix = (
                "Complete the row, or delete it if it is a note or the file was cut short."
                if len(cells) < layout.width
                else f"Put quotes around any value that holds {layout.separator!r}."
            )
            start = layout.separator.join(cells)[:60]
            return HpccostError(
                f"{where}: {start!r} has {len(cells)} cells for {layout.width} columns. {fix}"
            )
    return HpccostError(f"{layout.path} cannot be read after line {first_line}: {otherwise[:200]!r}.")
