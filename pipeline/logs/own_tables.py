"""Tables with a site's own columns, before any format has taken them."""

import contextlib
import io
from collections.abc import Iterator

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


def advice(head: bytes, *, only_if_complete: bool) -> str:
    """A map to start from, if the file has a header with some likely columns."""
    if found := find_header(head[:10_000], lambda titles: len(column_map.guess(titles))):
        guessed = column_map.guess(found[0].titles)
        prose = found[0].delimiter == b" " or len(guessed) < 2
        if not (column_map.lacking(guessed) and (only_if_complete or prose)):
            return column_map.advice(found[0].titles)
    return ""


def as_csv(member: Member, site: Site) -> Member:
    """A Parquet, SQLite or JSON Lines file that has the columns of `site.columns`. Any other stays as it is."""
    if not site.columns or (read := opener(member.content.first)) is read_csv or not member.path.is_file():
        return member
    with contextlib.suppress(HpccostError):
        try:
            read(file := only_file(member.path), pa.schema([]), REQUIRED, silent)  # fails with the titles
        except MissingColumnsError as error:
            wanted = {column_key(each.title) for each in column_map.columns_of(site, error.titles).values()}
            titles = [
                title
                for title in error.titles
                if column_key(title) in wanted or any(word in title.lower() for word in ("gpu", "mem"))
            ]
            if wanted and wanted <= set(map(column_key, titles)):
                sheet = read(file, pa.schema(dict.fromkeys(titles, pa.string())), (), silent)
                return Member(member.path, Content(streams.joined(_csv_text(sheet))))
    return member


def _csv_text(sheet: Sheet) -> Iterator[bytes]:
    for number, rows in enumerate(sheet):
        columns = {name: rows.column(name) for name in sheet.schema.names}
        options = pyarrow.csv.WriteOptions(include_header=number == 0)
        pyarrow.csv.write_csv(pa.table(columns), text := io.BytesIO(), options)
        yield text.getvalue()
