"""Dates and times as programs and spreadsheets write them.

A day past the 12th anywhere in the file decides whether `3/1/26` has the day or the month first. A date
such as `26/03/02` could start with its year, so it is refused unless the file's other dates show that the
year comes last.
"""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from pipeline.tables.numbers import DOUBT

NAIVE = pa.timestamp("s")

# Applies a test, such as `_order_evidence`, to the whole table.
Convention = Callable[[Callable[[pa.Array, pa.DataType], str | None]], str | None]
Refuse = Callable[[Any, str], None]

_EPOCH = r"^(\d{9,10})(\d{3}){0,3}(\.\d*)?$"  # in seconds, or down to nanoseconds
_DATE_AND_TIME = (
    r"^(?P<day>\d{1,4}[-/. ] ?(?:\d\d?|[a-z]{3,9})[-/. ] ?\d{1,4})"
    r"(?:(?:t|,? +)(?P<clock>\d\d?:\d\d)(?::(?P<seconds>[0-5]\d|60)(?:[.,]\d+)?)?[ \x{a0}\x{202f}]?"
    r"(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt|[-+][01]\d:?(?:[0-5]\d)?)?)?$"
)
_CLOCKS = ("%H:%M%z", "%I:%M%p%z")
# Formats of days as `_respelled` leaves them. 1.3.2026 has the day first wherever it is used.
_CLEAR = ("%Y-%m-%d", "%Y.%m.%d", "%Y-%b-%d", "%d-%b-%Y", "%d-%b-%y", "%d.%m.%Y", "%d.%m.%y")
_BY_ORDER = {"day": ("%d-%m-%Y", "%d-%m-%y"), "month": ("%m-%d-%Y", "%m-%d-%y")}
_SHORT_START = r"^(?P<first>\d\d?)[-.]\d\d?[-.](?P<last>\d\d|\d{4})$"
_YEAR_COULD_LEAD = r"^\d\d[-.](0?\d|1[0-2])[-.](0?[1-9]|[12]\d|3[01])$"
EXAMPLE = "Write it as 2026-03-01T08:00:00Z, or as 2026-03-01 08:00:00 for local time."


def from_iso(text: pa.Array) -> pa.Array:
    """Raises ArrowInvalid unless all values are ISO 8601, and all or none have a zone."""
    sample = text[pc.index(text.is_valid(), True).as_py()].as_py()
    return text.cast(pa.timestamp("s", "UTC" if len(sample) > len("2026-03-01T08:00:00") else None))


def from_any(text: pa.Array, convention: Convention, refuse: Refuse) -> tuple[pa.Array, pa.Array]:
    """Seconds, and which of them are UTC. `convention` is asked about dates like 3/1/26."""
    epoch = pc.if_else(pc.match_substring_regex(text, _EPOCH), text, None)
    epoch = pc.replace_substring_regex(epoch, _EPOCH, r"\1").cast(pa.int64())
    day, clock, seconds, half, zone = _parts(text)
    refuse(pc.and_not(text.is_valid(), pc.or_(day.is_valid(), epoch.is_valid())), "is not a date and time.")
    offset = pc.if_else(pc.match_substring_regex(zone, "^[-+]"), pc.replace_substring(zone, ":", ""), "+")
    clock = pc.binary_join_element_wise(
        pc.if_else(pc.equal(clock, ""), "0:00", clock), half, pc.ascii_rpad(offset, len("+0100"), "0"), ""
    )
    since_midnight = pc.subtract(_read(clock, _CLOCKS), _read(pa.array(["0:00Z"]), _CLOCKS)[0])
    refuse(pc.and_(day.is_valid(), since_midnight.is_null()), "is not a time of day.")
    since_midnight = pc.add(since_midnight, pc.ascii_lpad(seconds, 1, "0").cast(pa.int64()))
    times = pc.coalesce(pc.add(_midnights(day, convention, refuse), since_midnight), epoch)
    return times.cast(NAIVE), pc.not_equal(zone, "").fill_null(True)


def _midnights(day: pa.Array, convention: Convention, refuse: Refuse) -> pa.Array:
    day = _respelled(day)
    unsure = pc.match_substring_regex(day, _YEAR_COULD_LEAD)
    if unsure.true_count and not convention(_year_evidence):
        differs = pc.not_equal(*pc.extract_regex(day, _SHORT_START).flatten()).fill_null(True)
        refuse(pc.and_(unsure, differs), f"{DOUBT} its year first or last, and no other date tells which.")
    clear = _read(day, _CLEAR)
    readings = {order: _read(day, formats) for order, formats in _BY_ORDER.items()}
    refuse(
        pc.and_(day.is_valid(), pc.coalesce(clear, *readings.values()).is_null()), "is not a day that exists."
    )
    if clear.null_count == day.null_count:
        return clear
    if (order := convention(_order_evidence)) is None:
        refuse(
            pc.not_equal(*readings.values()),
            f"{DOUBT} the day or the month first, and no other date tells which.",
        )
    midnights = pc.coalesce(clear, readings[order or "day"])
    refuse(
        pc.and_(day.is_valid(), midnights.is_null()), f"does not have the {order} first, as other dates do."
    )
    return midnights


def _order_evidence(text: pa.Array, kind: pa.DataType) -> str | None:
    """Whether the day or the month comes first, if some date has a day past the 12th."""
    if not pa.types.is_timestamp(kind):
        return None
    days = _respelled(_parts(text)[0])
    day, month = (_read(days, formats).is_valid() for formats in _BY_ORDER.values())
    votes = {"day": pc.and_not(day, month).true_count, "month": pc.and_not(month, day).true_count}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _year_evidence(text: pa.Array, kind: pa.DataType) -> str | None:
    """Whether the year comes last: some date allows nothing else, or the other end changes more often."""
    if not pa.types.is_timestamp(kind):
        return None
    days = _respelled(_parts(text)[0])
    days = days.filter(pc.match_substring_regex(days, _SHORT_START))
    first, last = (len(end.unique()) for end in pc.extract_regex(days, _SHORT_START).flatten())
    return "last" if pc.match_substring_regex(days, _YEAR_COULD_LEAD).false_count or first > last else None


def _parts(text: pa.Array) -> list[pa.Array]:
    """The groups of `_DATE_AND_TIME`: empty where a date leaves one out, and null where there is no date."""
    return list(pc.extract_regex(pc.ascii_lower(pc.utf8_trim_whitespace(text)), _DATE_AND_TIME).flatten())


def _respelled(days: pa.Array) -> pa.Array:
    """Days as 1-3-26, 1.3.26 or 1-mar-26."""
    distinct = days.dictionary_encode()
    text = pc.replace_substring_regex(distinct.dictionary, r"\W+([a-z]{3})[a-z]*\W+", r"-\1-")
    text = pc.replace_substring_regex(pc.replace_substring(text, ". ", "."), "[-/ ]+", "-")
    return text.take(distinct.indices)


def _read(text: pa.Array, formats: tuple[str, ...]) -> pa.Array:
    """Epoch seconds by the first format that fits, or null. Arrow's strptime differs between systems."""
    distinct = text.dictionary_encode()
    values = distinct.dictionary.to_pylist()
    readings = (pd.to_datetime(values, format=each, errors="coerce", utc=True) for each in formats)
    seconds = (pa.array(each.as_unit("s").tz_convert(None).to_numpy()).cast(pa.int64()) for each in readings)
    return pc.coalesce(*seconds).take(distinct.indices)
