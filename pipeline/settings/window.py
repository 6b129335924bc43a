"""The dates in a config, as seconds since the epoch."""

import contextlib
import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from pipeline.settings.model import Config
from pipeline.support.errors import HpccostError


def epoch_seconds(text: str, timezone: str, key: str) -> int:
    """A date or time with the year first or the month named, in `timezone` unless it carries its own."""
    padded = re.sub(
        r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)", lambda m: f"{m[1]}-{m[2]:0>2}-{m[3]:0>2}", text.strip()
    )
    for form in ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"):  # a month's name leaves no doubt
        with contextlib.suppress(ValueError):
            padded = datetime.strptime(re.sub(r"[-, ]+", " ", padded), form).isoformat()
    try:
        moment = datetime.fromisoformat(padded.upper())
    except ValueError:
        raise HpccostError(
            f"{key}: cannot read the date {text!r}. Write the year first: 2026-03-01 or 2026-03-01T08:00:00."
        ) from None
    if not 1970 <= moment.year <= 2100:
        raise HpccostError(f"{key}: {text!r} is outside the years 1970 to 2100.")
    return int(moment.replace(tzinfo=moment.tzinfo or ZoneInfo(timezone)).timestamp())


def utc_text(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def window_seconds(config: Config) -> tuple[int | None, int | None]:
    """`[starttime, endtime)`; None is open."""
    start, end = (
        None if text is None else epoch_seconds(text, config.site.timezone, f"workload.{key}")
        for key, text in (("starttime", config.workload.starttime), ("endtime", config.workload.endtime))
    )
    if start is not None and end is not None and start >= end:
        raise HpccostError("workload.starttime must be before workload.endtime.")
    return start, end


def excluded_seconds(config: Config) -> list[tuple[int, int]]:
    ranges = []
    for texts in config.workload.exclude:
        start, end = (epoch_seconds(text, config.site.timezone, "workload.exclude") for text in texts)
        if start >= end:
            raise HpccostError(
                f"workload.exclude: {texts[0]} must be before {texts[1]}, which is not included."
            )
        ranges.append((start, end))
    return ranges
