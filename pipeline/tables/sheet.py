"""Batches of cells that know where they came from, read as typed columns."""

import difflib
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.support.errors import HpccostError
from pipeline.tables import dates, durations, numbers
from pipeline.tables.batching import holds, in_order
from pipeline.tables.titles import column_key, meant_for

MAX_COLUMNS = 2_000

_TRUE = ["true", "yes", "y", "t", "1", "1.0", "wahr", "vrai", "verdadero", "vero", "waar"]
_FALSE = ["false", "no", "n", "f", "0", "0.0", "falsch", "faux", "falso", "onwaar"]
_ABSENT = ["", "na", "n/a", "nan", "nat", "<na>", "#n/a", "\\n", "null", "none", "unknown", "-"]


class MissingColumnsError(HpccostError):
    """The expected columns are not there, so this may be some other kind of file."""

    titles: Sequence[str] = ()  # of those that are there


class NoTableError(MissingColumnsError):
    """Not even a header is there."""


@dataclass(frozen=True)
class StoredBatch:
    """One batch as stored: text, or typed where the source has types."""

    columns: Mapping[str, pa.Array]
    count: int
    place: Callable[[int], str]  # a row as its owner would look it up, such as "line 12"


def match_columns(
    source: str,
    header: Sequence[object],
    known: Collection[str],
    required: Iterable[str],
    seen: Collection[str] = (),
) -> dict[str, int]:
    """The position of each known column. `seen` are the columns that the source has in other places."""
    by_key = {column_key(name): name for name in known}
    found: dict[str, int] = {}
    for position, title in enumerate(header):
        name = by_key.get(column_key(title))
        if name is not None and found.setdefault(name, position) != position:
            raise HpccostError(f"{source} has the column {name} twice. Delete or rename one.")
    others = [str(title) for title in header if column_key(title) not in by_key]
    if missing := [name for name in required if name not in found]:
        near = difflib.get_close_matches(missing[0], others, 1)
        hint = f"Is {near[0]!r} meant to be {missing[0]}?" if near else "Add or rename columns to match."
        error = MissingColumnsError(f"{source} has no column {', '.join(missing)}. {hint}")
        error.titles = [str(title) for title in header]
        raise error
    for title in others[:MAX_COLUMNS]:
        near = meant_for(title, known)
        if near and not any(name in found or name in seen for name in near):
            raise HpccostError(
                f"{source} has a column {title[:60]!r} and no column {near[0]}. If that is what it holds, "
                f"rename it {near[0]}. If not, delete it or give it a different name."
            )
    return found


class Sheet:
    """A table that can be read more than once. Iterate over it, or `map` a function over it on threads."""

    def __init__(
        self,
        source: str,
        schema: pa.Schema,
        names: Collection[str],
        blocks: Callable[[], Iterable[Callable[[], StoredBatch]]],
        *,
        usual_decimal_mark: str | None = ".",
    ) -> None:
        self.source = source
        self.schema = schema
        self.names = names  # the columns of `schema` that the source has
        self.usual_decimal_mark = usual_decimal_mark
        self.verbatim: Collection[str] = ()  # text columns in which 41.0 does not stand for 41
        self._blocks = blocks
        self._conventions: dict[object, str | None] = {}
        self._lock = threading.Lock()

    def __iter__(self) -> Iterator[Rows]:
        return (Rows(self, load()) for load in self._blocks())

    def map[Result](self, function: Callable[[Rows], Result]) -> Iterator[Result]:
        return in_order(lambda load: function(Rows(self, load())), self._blocks())

    def convention(self, evidence: Callable[[pa.Array, pa.DataType], str | None]) -> str | None:
        """How the whole table writes numbers or dates, judged by the first value that has only one reading."""
        with self._lock:
            if evidence not in self._conventions:
                answers = (
                    evidence(column, self.schema.field(name).type)
                    for rows in self
                    for name, column in rows.cells.columns.items()
                    if column.type == pa.string()
                )
                self._conventions[evidence] = next(filter(None, answers), None)
            return self._conventions[evidence]


@dataclass(frozen=True)
class Rows:
    """One batch of a sheet."""

    sheet: Sheet
    cells: StoredBatch
    # For the columns in which a bad value does not stop the run: a mask of the rows that have one.
    spoiled: dict[str, pa.Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.cells.count

    @property
    def names(self) -> set[str]:
        """The columns that the source has. A batch of JSON Lines may have more than the first one had."""
        return {*self.sheet.names, *self.cells.columns}

    def fail(self, row: int, name: str, problem: str) -> NoReturn:
        value = self.cells.columns[name][row].cast(pa.string()) if name in self.cells.columns else None
        text = value.as_py() if value is not None else None
        shown = "an empty cell" if text is None else repr(text[:60])
        raise HpccostError(f"{self.sheet.source}, {self.cells.place(row)}, column {name}: {shown} {problem}")

    def refuse(self, bad: Any, name: str, problem: str) -> None:
        """Raise for the first row where `bad` is true. `problem` continues a sentence about the value."""
        mask = bad if isinstance(bad, pa.Array) else pa.array(bad, pa.bool_())
        if name in self.spoiled:
            self.spoiled[name] = pc.or_(self.spoiled[name], mask.fill_null(False))
        elif mask.true_count:
            self.fail(pc.index(mask, True).as_py(), name, problem)

    def forgive(self, names: Iterable[str]) -> None:
        """Have `refuse` mark bad values of these columns in `spoiled`, instead of raising."""
        self.spoiled.update(dict.fromkeys(names, pa.repeat(False, len(self))))

    def unspoiled(self, name: str, values: pa.Array) -> pa.Array:
        bad = self.spoiled.get(name)
        return pc.if_else(bad, None, values) if bad is not None and bad.true_count else values

    def column(self, name: str) -> pa.Array:
        """Text, numbers or booleans, in the schema's type. Empty cells and absent columns are null."""
        kind = self.sheet.schema.field(name).type
        cells = self._stored(name)
        if cells.null_count == len(cells):
            return pa.nulls(len(cells), kind)
        if pa.types.is_boolean(kind):
            words = pc.utf8_lower(self._filled(cells))
            self.refuse(_outside(words, _TRUE + _FALSE), name, "is neither true nor false.")
            return pc.if_else(words.is_valid(), pc.is_in(words, pa.array(_TRUE)), None)
        if pa.types.is_string(kind):
            text = cells.cast(kind)
            text = text if name in self.sheet.verbatim else _without_points(text)
            empty = pc.equal(text, "")
            if (marked := pc.equal(text, "NA")).true_count and self._marks_gaps():
                empty = pc.or_(empty, marked)
            return pc.if_else(empty, None, text) if empty.true_count else text
        return self._numbers(name, cells, kind)

    def times(self, name: str) -> tuple[pa.Array, pa.Array]:
        """A column as seconds without a zone, and which of them are UTC. The rest are wall-clock times."""
        cells = self._stored(name)
        if cells.null_count == len(cells):
            cells = pa.nulls(len(cells), dates.NAIVE)
        if not pa.types.is_timestamp(cells.type):
            whole = (
                pc.floor(cells).cast(pa.int64(), safe=False) if pa.types.is_floating(cells.type) else cells
            )
            text = whole.cast(pa.string())
            try:
                cells = dates.from_iso(text)
            except pa.ArrowInvalid:
                return dates.from_any(
                    self._filled(text),
                    self.sheet.convention,
                    lambda bad, problem: self.refuse(bad, name, f"{problem} {dates.EXAMPLE}"),
                )
        return cells.cast(dates.NAIVE, safe=False), pa.repeat(cells.type.tz is not None, len(cells))

    def _marks_gaps(self) -> bool:
        """Whether NA means an empty cell, as it does in R.

        If no number or time is NA, it is taken for a name.
        """
        return any(
            pc.equal(cells, "NA").true_count
            for name, cells in self.cells.columns.items()
            if cells.type == pa.string() and self.sheet.schema.field(name).type != pa.string()
        )

    def _stored(self, name: str) -> pa.Array:
        return self.cells.columns[name] if name in self.cells.columns else pa.nulls(len(self))

    def _filled(self, cells: pa.Array) -> pa.Array:
        """As text, with the usual words for "no value" made null."""
        text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
        return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(_ABSENT)), None, text)

    def _numbers(self, name: str, cells: pa.Array, kind: pa.DataType) -> pa.Array:
        if not (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
            cells = self._parse_numbers(name, cells.cast(pa.string()), kind)
        if cells.type == kind and pa.types.is_integer(kind):
            return cells
        values = cells.cast(pa.float64(), safe=False)
        if (not_numbers := pc.is_nan(values)).true_count:
            values = pc.if_else(not_numbers, None, values)
        self.refuse(pc.is_inf(values), name, "is not a finite number.")
        if pa.types.is_integer(kind):
            # Seconds are rounded, but a small fraction is refused: 3.600 is more likely to mean an hour.
            if name.endswith("_seconds"):
                values = pc.if_else(pc.less(values, 1000), values, pc.round(values))
            self.refuse(pc.not_equal(pc.floor(values), values), name, "is not a whole number.")
            self.refuse(pc.greater_equal(pc.abs(values), 2.0 ** (kind.bit_width - 1)), name, "is too large.")
        return self.unspoiled(name, values).cast(kind)

    def _parse_numbers(self, name: str, text: pa.Array, kind: pa.DataType) -> pa.Array:
        mark: str | None = "."
        if holds(text, b".,"):
            mark = self.sheet.convention(numbers.mark_evidence)
            mark = mark or (None if holds(text, b",") else self.sheet.usual_decimal_mark)
        if mark == ".":
            try:
                return text.cast(kind)
            except pa.ArrowInvalid:
                pass
        text = durations.as_digits(self._filled(text)) if name.endswith("_seconds") else self._filled(text)
        return numbers.plain_text(text, mark, lambda bad, why: self.refuse(bad, name, why)).cast(pa.float64())


def _without_points(text: pa.Array) -> pa.Array:
    """pandas writes a column of whole numbers as 1000.0 if one of its cells is empty."""
    if pc.ends_with(text, ".0").false_count or pc.match_substring_regex(text, r"^\d+\.0$").false_count:
        return text
    return pc.utf8_slice_codeunits(text, 0, -2)


def _outside(text: pa.Array, words: list[str]) -> pa.Array:
    return pc.and_(text.is_valid(), pc.invert(pc.is_in(text, pa.array(words))))
