"""The parts that every output is laid out from. They hold plain text and numbers, never markup."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import pandas as pd

from pipeline.render.content import text

Row = Mapping[str, Any]

MAX_TEXT_LENGTH = 400
CAUTIONS_TITLE = "Before you rely on this"
RISKS_TITLE = "What could change the answer"
_FORMATS: dict[str, Callable[[Any], str]] = {
    "money": text.money,
    "rate": text.rate,
    "dollar_rate": text.dollar_rate,
    "count": text.count,
    "number": text.number,
    "share": text.share,
    "change": text.change,
}


@dataclass(frozen=True)
class Column:
    key: str
    label: str
    kind: str = "text"  # "code", "words" (a figure spelled out), or one of _FORMATS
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
    total: bool = False  # the last row is a total or a result, and is set in bold
    bar: str | None = None  # the key of a share to draw as a bar

    def text(self, row: Row, column: Column) -> str:
        value = column.value(row)
        if value is None:
            return column.missing
        if column.numeric and isinstance(value, str):  # why there is no number
            return value
        numbers = (column.value(other) for other in self.rows)
        if column.kind == "money" and any(isinstance(n, int | float) and abs(n) >= 1000 for n in numbers):
            return text.money(value, 0) if not 0 < value < 0.5 else f"<{text.money(1, 0)}"
        if column.numeric:
            return _FORMATS[column.kind](value)
        return text.printable(text.shorten(str(value), MAX_TEXT_LENGTH))


@dataclass(frozen=True)
class Chart:
    description: str  # for readers who cannot see it
    data: list[dict[str, Any]]  # Plotly's JSON
    layout: dict[str, Any]
    table: Table | None = None  # shown with scripts off, for a section that has no table of these figures


class Reader(Enum):
    """The parts of a page after the brief, in their order."""

    FINANCE = "For finance"
    MANAGER = "For the cluster manager"
    METHOD = "How the figures were made"
    OPERATOR = "Appendix, for whoever runs hpccost"  # the only part that names commands and settings


@dataclass(frozen=True)
class Caution:
    text: str
    remedy: str = ""  # an option to paste into the command line


@dataclass(frozen=True)
class Section:
    topic: str  # a word or two, for the contents
    finding: str
    paragraphs: Sequence[str] = ()
    chart: Chart | None = None
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()  # small print
    reader: Reader = Reader.FINANCE
    cautions: Sequence[Caution] = ()


@dataclass(frozen=True)
class Tile:
    label: str
    figure: str
    detail: str


@dataclass(frozen=True)
class Option:
    """One bar of the brief's picture."""

    name: str
    cost: float | None  # None draws no bar
    figure: str  # the cost in words, or why there is none
    chosen: bool = False
    span: tuple[float, float] | None = None  # its range


@dataclass(frozen=True)
class Brief:
    """The first sheet. Its sentences hold at most seven amounts, and no command, flag or setting."""

    title: str
    scope: str  # the period, the region and the price date
    lead: str  # a sentence that `figure` and `unit` complete
    figure: str
    unit: str
    detail: str  # the range, and what the figure leaves out
    tiles: Sequence[Tile]  # the money due on day one, and what is committed
    cautions: Sequence[Caution]  # only what every reader must know, in plain words
    synthetic: bool
    recommendation: str = ""  # a short sentence, without a full stop
    reason: str = ""
    options_title: str = ""  # with the unit, such as "The options, a year"
    options: Sequence[Option] = ()
    risks: Sequence[Tile] = ()  # the three things most likely to change the answer; `figure` may be empty

    def width(self, cost: float) -> float:
        """As a share of the picture's width."""
        ends = [end for option in self.options for end in (option.cost or 0, *(option.span or ()))]
        return max(cost, 0) / max(ends) if max(ends) > 0 else 0
