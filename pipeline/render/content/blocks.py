"""The parts that every output is laid out from. They hold plain text and numbers, never markup."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pipeline.render.content import text

Row = Mapping[str, Any]

MAX_TEXT_LENGTH = 400
_FORMATS: dict[str, Callable[[Any], str]] = {
    "money": text.money,
    "rate": text.rate,
    "commitment": text.commitment,
    "count": text.count,
    "number": text.number,
    "share": text.share,
    "change": text.change,
}


@dataclass(frozen=True)
class Column:
    key: str
    label: str
    kind: str = "text"  # "code", or one of _FORMATS
    minor: bool = False  # left out where space is short
    missing: str = ""  # stands for a value that is absent

    @property
    def numeric(self) -> bool:
        return self.kind in _FORMATS

    def value(self, row: Row) -> Any:
        value = row.get(self.key)
        return None if pd.isna(value) else value


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    total: bool = False  # the last row is the one that matters
    bar: str | None = None  # the key of a share to draw as a bar

    def text(self, row: Row, column: Column) -> str:
        value = column.value(row)
        if value is None:
            return column.missing
        if column.kind == "money" and any(abs(column.value(other) or 0) >= 1000 for other in self.rows):
            return text.money(value, 0) if not 0 < value < 0.5 else "<$1"
        if column.numeric:
            return _FORMATS[column.kind](value)
        return text.printable(text.shorten(str(value), MAX_TEXT_LENGTH))


@dataclass(frozen=True)
class Chart:
    description: str  # for readers who cannot see it
    data: list[dict[str, Any]]  # Plotly's JSON
    layout: dict[str, Any]


@dataclass(frozen=True)
class Section:
    topic: str  # a word or two, for the contents
    finding: str
    paragraphs: Sequence[str] = ()
    chart: Chart | None = None
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()  # small print


@dataclass(frozen=True)
class Tile:
    label: str
    figure: str
    detail: str


@dataclass(frozen=True)
class Caution:
    text: str
    remedy: str = ""  # an option to paste into the command line


@dataclass(frozen=True)
class Answer:
    """The first screen."""

    title: str
    scope: str  # the period, the region and the price date
    lead: str  # a sentence that `figure` and `unit` complete
    figure: str
    unit: str
    detail: str
    tiles: Sequence[Tile]
    cautions: Sequence[Caution]
    synthetic: bool
