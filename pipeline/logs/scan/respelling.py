"""Cells as pandas, R or a spreadsheet saved them, spelt again as a log would have them."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.formats import Unreadable
from pipeline.logs.scan.clocks import read_times
from pipeline.logs.scan.text import Array, Text
from pipeline.tables import dates, durations, numbers

_NO_VALUE = pa.array([b"NA", b"<NA>", b"NaN", b"NaT", b"NULL", b"\\N", b"#N/A"])
_SHORT_DATE = re.compile(rb"\b\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?(?=,? +\d\d?:)")


def filled(text: Text) -> Text:
    """Without the marks for a missing value."""
    return text.only(~np.asarray(pc.is_in(text.binary(), _NO_VALUE)))


def names(text: Text) -> Text:
    """Restore ids and names that were saved as numbers, such as 1000.0 and 1e+05."""

    def whole(cells: pa.Array) -> pa.Array:
        return cells.cast(pa.float64()).cast(pa.int64(), safe=False).cast(pa.string())

    return _changed(text, text.matches(r"^(\d{1,15}\.0+|\d(\.\d+)?e\+0\d)$"), whole)


def digits(text: Text, kind: pa.DataType, usual_mark: str | None = None) -> Text:
    """Numbers without thousands separators, and with a point. Whole numbers tell 3.600 from 3.6."""

    def plain(cells: pa.Array) -> pa.Array:
        mark = numbers.mark_evidence(cells, kind) or usual_mark
        return numbers.plain_text(cells, mark, partial(_refuse_doubt, cells, ""))

    return _changed(text, ~text.contains(b":") & (text.contains(b".") | np.isinf(text.numbers())), plain)


def seconds(text: Text) -> Text:
    """Durations such as `0 days 01:00:00`."""
    return _changed(text, text.present & ~np.isfinite(text.seconds()), durations.as_digits)


def short_dates(head: bytes) -> tuple[str, ...]:
    """A file's first dates such as 3/1/26, from which the order of their parts is told."""
    return tuple(sorted({day.decode() for day in _SHORT_DATE.findall(head)}))


def times(text: Text, days: tuple[str, ...], advice: str = "") -> Text:
    """As ISO 8601. `days` are from `short_dates`."""

    def iso(cells: pa.Array) -> pa.Array:
        known = pa.concat_arrays([pa.array(days, pa.string()), cells])
        clock, is_utc = dates.from_any(
            cells, lambda evidence: evidence(known, dates.NAIVE), partial(_refuse_doubt, cells, advice)
        )
        return pc.binary_join_element_wise(clock.cast(pa.string()), pc.if_else(is_utc, "Z", ""), "")

    return _changed(text, read_times(text).seconds > 2**32, iso)


def _changed(text: Text, mask: Array, change: Callable[[pa.Array], pa.Array]) -> Text:
    """A cell for which `change` gives null stays as it is."""
    if not mask.any():
        return text
    cells = text.take(mask).strings().fill_null("")
    return Text.of(pc.replace_with_mask(text.strings(), pa.array(mask), pc.coalesce(change(cells), cells)))


def _refuse_doubt(cells: pa.Array, advice: str, bad: pa.Array, problem: str) -> None:
    """Refuse a file that has an ambiguous cell, since its other cells may be misread too.

    A cell with no reading only makes its record invalid.
    """
    if problem.startswith(numbers.DOUBT) and bad.true_count:
        raise Unreadable(f"has {cells.filter(bad)[0].as_py()[:40]!r}, which {problem} {advice}".strip())
