"""CSV as people save it, in and out. Job tables and price files share this one reader and writer."""

from pipeline.tables.reader import read_csv
from pipeline.tables.sheet import MissingColumnsError, Rows, Sheet, StoredBatch, match_columns
from pipeline.tables.writer import iso_text, write_csv

__all__ = [
    "MissingColumnsError",
    "Rows",
    "Sheet",
    "StoredBatch",
    "iso_text",
    "match_columns",
    "read_csv",
    "write_csv",
]
