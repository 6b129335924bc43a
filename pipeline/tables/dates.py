"""Dates and times as programs and spreadsheets write them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

NAIVE = pa.timestamp("s")

# Applies a test, such as `_order_evidence`, to the whole table.
Convention = Callable[[Callable[[pa.Array, pa.DataType], str | None]], str | None]

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_EPOCH = r"^\d{9,10}(\.\d*)?$"
_DATE = (
    r"^(?P<first>\d{4}|\d\d?)(?P<mark>[-/. ]) ?(?P<second>\d\d?|[a-z]{3,9})[-/. ] ?(?P<third>\d{4}|\d\d?)"
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<seconds>\d\d)(?:[.,]\d+)?)?"
    r"[ \x{a0}\x{202f}]?(?P<half>[ap]m)? ?"
    r"(?P<zone>z|utc|gmt|(?P<sign>[-+])(?P<zone_hour>[01]\d):?(?P<zone_minute>[0-5]\d)?)?)?$"
)
_YEAR_LAST = r"^(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/]\d\d"
_YEAR_AT_EITHER_END = r"^(?P<first>\d\d?)[-/. ] ?(?P<second>\d\d?)[-/. ] ?(?P<third>\d{4}|\d\d)"
_EXAMPLE = "Write it as 2026-03-01T08:00:00Z, or as 2026-03-01 08:00:00 for local time."


def from_iso(text: pa.Array) -> pa.Array:
    """Raises ArrowInvalid unless all values are ISO 8601, and all or none have a zone."""
    sample = text[pc.index(text.is_valid(), True).as_py()].as_py()
    return text.cast(pa.timestamp("s", "UTC" if len(sample) > len("2026-03-01T08:00:00") else None))


def _order_evidence(text: pa.Array, kind: pa.DataType) -> str | None:
    """Whether the day or the month comes first, if some date has a day past the 12th."""
    if not pa.types.is_timestamp(kind):
        return None
    parts = pc.extract_regex(text, _YEAR_LAST).drop_null()
    votes = {
        order: int((_integers(parts, field) > 12).sum())
        for order, field in (("day", "first"), ("month", "second"))
    }
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _year_evidence(text: pa.Array, kind: pa.DataType) -> str | None:
    """Whether the year comes last: some date allows nothing else, or the other end changes more often."""
    if not pa.types.is_timestamp(kind):
        return None
    parts = pc.extract_regex(text, _YEAR_AT_EITHER_END).drop_null()
    first, second, third = (_integers(parts, name) for name in ("first", "second", "third"))
    certain = ~_year_could_lead(parts, second, third)
    return "last" if certain.any() or len(np.unique(first)) > len(np.unique(third)) else None


def _year_could_lead(
    parts: pa.Array, second: NDArray[np.int64], third: NDArray[np.int64]
) -> NDArray[np.bool_]:
    two_digits = np.asarray(pc.binary_length(_field(parts, "first"))) == 2
    return np.asarray(two_digits & (second <= 12) & (third >= 1) & (third <= 31))


def from_any(
    text: pa.Array, convention: Convention, refuse: Callable[[Any, str], None]
) -> tuple[pa.Array, pa.Array]:
    """Seconds, and which of them are UTC. `convention` is asked about dates like 3/1/26."""
    is_epoch = pc.match_substring_regex(text, _EPOCH).fill_null(False)
    dated = np.asarray(pc.and_not(text.is_valid(), is_epoch))
    parts = pc.extract_regex(pc.ascii_lower(text), _DATE)
    refuse(dated & np.asarray(parts.is_null()), f"is not a date and time. {_EXAMPLE}")
    clock, half = _integers(parts, "hour"), _field(parts, "half")
    minute, second = _integers(parts, "minute"), _integers(parts, "seconds")
    twelve_hour = _is(half, "am") | _is(half, "pm")
    impossible = (clock > np.where(twelve_hour, 12, 23)) | (minute > 59) | (second > 60)
    refuse(impossible, f"is not a time of day. {_EXAMPLE}")
    hour = np.where(twelve_hour, clock % 12 + 12 * _is(half, "pm"), clock)
    ahead = _integers(parts, "zone_hour") * 60 + _integers(parts, "zone_minute")
    minute = minute - np.where(_is(_field(parts, "sign"), "-"), -ahead, ahead)
    seconds = _days(parts, dated, convention, refuse) * 86_400 + hour * 3600 + minute * 60 + second
    epoch = np.asarray(pc.if_else(is_epoch, text, "0").cast(pa.float64())).astype(np.int64)
    times = pa.array(np.where(dated, seconds, epoch), NAIVE, mask=np.asarray(text.is_null()))
    return times, pa.array(~dated | ~_is(_field(parts, "zone"), ""))


def _days(
    parts: pa.Array,
    dated: NDArray[np.bool_],
    convention: Convention,
    refuse: Callable[[Any, str], None],
) -> NDArray[np.int64]:
    middle, mark = _field(parts, "second"), _field(parts, "mark")
    named = np.asarray(pc.ascii_is_alpha(middle))
    by_name = pc.index_in(pc.utf8_slice_codeunits(middle, 0, 3), pa.array(_MONTHS)).fill_null(-1)
    second = np.where(named, np.asarray(by_name) + 1, pc.if_else(named, "0", _or_zero(middle)).cast("int64"))
    first, third = _integers(parts, "first"), _integers(parts, "third")
    year_first = first > 99
    unsure = dated & ~named & (first != third) & _year_could_lead(parts, second, third)
    if unsure.any() and not convention(_year_evidence):
        refuse(unsure, f"could have its year first or last, and no other date tells which. {_EXAMPLE}")
    either = dated & ~year_first & ~named & ~_is(mark, ".")  # 1.3.2026 has the day first wherever it is used
    order = convention(_order_evidence) if either.any() else None
    if order is None:
        refuse(
            either & (first != second),
            f"could have the day or the month first, and no other date tells which. {_EXAMPLE}",
        )
    swapped = either & (order == "month")
    year = np.where(year_first, first, third)
    year = np.where(year < 100, year + np.where(year < 90, 2000, 1900), year)
    month = np.where(swapped, first, second)
    day = np.where(year_first, third, np.where(swapped, second, first))
    refuse(either & (month > 12), f"does not have the {order} first, as other dates do. {_EXAMPLE}")
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1).astype("m8[D]")
    refuse(
        dated & ((month < 1) | (month > 12) | (days.astype("M8[M]") != months)), "is not a day that exists."
    )
    return np.asarray(days.astype(np.int64))


def _field(parts: pa.Array, name: str) -> pa.Array:
    return pc.struct_field(parts, name).fill_null("")


def _is(text: pa.Array, word: str) -> NDArray[np.bool_]:
    return np.asarray(pc.equal(text, word))


def _or_zero(text: pa.Array) -> pa.Array:
    return pc.ascii_lpad(text, 1, "0")


def _integers(parts: pa.Array, name: str) -> NDArray[np.int64]:
    return np.asarray(_or_zero(_field(parts, name)).cast(pa.int64()))
