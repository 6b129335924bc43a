"""Numbers with a decimal point or comma, and with or without thousands separators."""

import re
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.tables.batching import holds

DOUBT = "could have"  # opens the problem of a value that has two readings

_SPACERS = " '\u00a0\u202f\u2019"
_OTHER = {".": ",", ",": "."}
_EITHER = r"^[-+]?\$?[1-9]\d{0,2}[.,]\d{3}$"  # 1,024 is a thousand or about one


def _pattern(mark: str) -> str:
    grouped, point = rf"[1-9]\d{{0,2}}([{_OTHER[mark]}{_SPACERS}]\d{{3}})+", re.escape(mark)
    return rf"^[-+]?\$?({grouped}({point}\d*)?|(\d+({point}\d*)?|{point}\d+)([eE][-+]?\d+)?)$"


def mark_evidence(text: pa.Array, kind: pa.DataType) -> str | None:
    """The decimal mark, if some value makes sense with only one of the two."""
    if not (pa.types.is_integer(kind) or pa.types.is_floating(kind)) or not holds(text, b".,"):
        return None
    text = text.unique()
    point, comma = (pc.match_substring_regex(text, _pattern(mark)) for mark in ".,")
    if pa.types.is_integer(kind):
        point = pc.and_not(point, pc.match_substring_regex(text, r"\.\d*[1-9]0*$"))
        comma = pc.and_not(comma, pc.match_substring_regex(text, r",\d*[1-9]0*$"))
    votes = {".": pc.and_not(point, comma).true_count, ",": pc.and_not(comma, point).true_count}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def plain_text(text: pa.Array, mark: str | None, refuse: Callable[[pa.Array, str], None]) -> pa.Array:
    """With a point and no separators. `mark` is the text's decimal mark, if known. What is no number is null."""
    if mark is None:
        refuse(
            pc.match_substring_regex(text, _EITHER),
            f"{DOUBT} a decimal mark or a thousands separator, and no other number tells which. "
            "Write it without a thousands separator, or with a fourth decimal.",
        )
        mark = "."
    bad = pc.invert(pc.match_substring_regex(text, _pattern(mark)))
    if bad.true_count:
        if pc.match_substring_regex(text.filter(bad)[:1], _pattern(_OTHER[mark])).true_count:
            refuse(bad, f"does not use the decimal mark {mark!r} of the other numbers. Use one throughout.")
        refuse(bad, "is not a number. Write digits only, with no unit.")
    bare = pc.replace_substring_regex(pc.if_else(bad, None, text), f"^\\+|[${_OTHER[mark]}{_SPACERS}]", "")
    return pc.replace_substring(bare, mark, ".")
