"""Tables with a site's own columns, before any format has taken them."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from pipeline.jobs import column_map
from pipeline.jobs.columns import REQUIRED
from pipeline.jobs.files import opener
from pipeline.logs.scan.delimited import find_header
from pipeline.settings.model import Site
from pipeline.support import streams
from pipeline.support.archives import Content, Member
from pipeline.support.errors import HpccostError
from pipeline.support.progress import silent
from pipeline.tables import MissingColumnsError, Sheet, read_csv
from pipeline.tables.files import only_file
from pipeline.tables.titles import column_key


def advice(head: bytes, path: Path, *, only_if_complete: bool) -> str:
    """A map to start from, if the file is a table. A job table needs none."""
    titles = _typed_titles(head, path) if opener(head) is not read_csv else _text_titles(head[:10_000])
    incomplete = column_map.lacking(column_map.guess(titles))
    if not titles or set(REQUIRED) <= set(map(str.lower, titles)) or (incomplete and only_if_complete):
        return ""
    return column_map.advice(titles)


def _text_titles(head: bytes) -> Sequence[str]:
    """The line with most likely titles; else the first, if the second has as many cells."""
    found = find_header(head, lambda titles: len(column_map.guess(titles)))
    if found and found[0].delimiter != b" " and len(column_map.guess(found[0].titles)) > 1:
        return found[0].titles
    lines = head.splitlines()[:2]
    if len(lines) < 2 or not lines[0].decode(errors="replace").replace("\t", "").isprintable():
        return ()
    first, second = (each[0] if (each := find_header(line, len)) else None for line in lines)
    if not first or not second or first.delimiter == b" ":
        return ()
    alike = first.delimiter == second.delimiter and len(first.titles) == len(second.titles)
    return first.titles if alike else ()


def _typed_titles(head: bytes, path: Path) -> Sequence[str]:
    """A store's column titles.

    They are read from its error when it is asked for columns that it cannot have.
    """
    try:
        opener(head)(only_file(path), pa.schema([]), REQUIRED, silent)
    except HpccostError as error:
        return error.titles if isinstance(error, MissingColumnsError) else ()
    return ()


def as_csv(member: Member, site: Site) -> Member:
    """A Parquet, SQLite or JSON Lines file that has the columns of `site.columns`. Any other stays as it is."""
    if not site.columns or (read := opener(member.content.first)) is read_csv:
        return member
    titles = {column_key(title): title for title in _typed_titles(member.content.first, member.path)}
    wanted = {column_key(each.title) for each in column_map.columns_of(site, titles).values()}
    if not wanted <= titles.keys():
        return member
    kept = [title for key, title in titles.items() if key in wanted or column_map.is_about_size(key)]
    sheet = read(only_file(member.path), pa.schema(dict.fromkeys(kept, pa.string())), (), silent)
    return Member(member.path, Content(streams.joined(_csv_text(sheet))))


def _csv_text(sheet: Sheet) -> Iterator[bytes]:
    for number, rows in enumerate(sheet):
        columns = {name: rows.column(name) for name in sheet.schema.names}
        options = pyarrow.csv.WriteOptions(include_header=number == 0)
        pyarrow.csv.write_csv(pa.table(columns), text := io.BytesIO(), options)
        yield text.getvalue()
