"""Durations that name their parts, as pandas, R and databases write them."""

import pyarrow as pa
import pyarrow.compute as pc

_NUMBER = r"\d{1,12}(?:\.\d+)?"
# 0 days 01:00:00, 1-02:00:00, 26:00:00, P1DT2H0M0S, 1d 2H 0M 0S, 90 mins and 3600s (~1 hours)
_DURATION = (
    rf"(?i)^p?(?:(?P<days>{_NUMBER}) ?(?:d|days?),? ?)?t?(?:(?P<hours>{_NUMBER}) ?(?:h|hours?) ?)?"
    rf"(?:(?P<minutes>{_NUMBER}) ?(?:m|mins?|minutes?) ?)?(?:(?P<seconds>{_NUMBER}) ?(?:s|secs?|seconds?))?"
    r"(?:(?:(?P<dd>\d{1,6})-)?(?P<hh>\d{1,9}):(?P<mm>\d\d):(?P<ss>\d\d(?:\.\d+)?))?(?: \(~.*\))?$"
)
_PART_SECONDS = (86_400, 3600, 60, 1) * 2


def seconds(text: pa.Array) -> pa.Array:
    """Null for any other text, a bare number included."""
    parts = pc.extract_regex(
        pc.if_else(pc.match_substring_regex(text, r"^[pP]?[tT]?\d"), text, None), _DURATION
    )
    total = pa.scalar(0.0)
    for part, factor in zip(parts.flatten(), _PART_SECONDS, strict=True):
        total = pc.add(total, pc.multiply(pc.ascii_lpad(part, 1, "0").cast(pa.float64()), factor))
    return total


def as_digits(text: pa.Array) -> pa.Array:
    """The same text, with each such duration as whole seconds."""
    return pc.coalesce(pc.round(seconds(text)).cast(pa.int64()).cast(pa.string()), text)
