"""Records that are printed for people: one attribute a line, and times as a calendar shows them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.formats import Block
from pipeline.logs.records import Records
from pipeline.logs.scan import clocks
from pipeline.logs.scan.text import Array, Text, first_known

_MOST_RECORD_LINES = 150_000
_CALENDAR_FORMS = ("%a %b %d %H:%M:%S %Y", "%m/%d/%Y %H:%M:%S")


def cut_before_line(data: bytearray, opening: bytes) -> int:
    """The last line that opens a record. Text with more lines than any record has is cut at any line."""
    cut = data.rfind(b"\n" + opening) + 1
    return data.rfind(b"\n") + 1 if not cut and data.count(b"\n") > _MOST_RECORD_LINES else cut


def gather(
    block: Block, lines: Text, keys: Text, values: Text, names: Sequence[str]
) -> tuple[Records, dict[str, Text]]:
    """Group lines into records, each opening with the key `names[0]`, and find the values of `names`.

    A file's text before its first such line is one invalid record.
    """
    which = np.asarray(pc.index_in(pa.array(keys.hashes()), pa.array(Text.of(names).hashes())).fill_null(-1))
    opens = which == 0
    opens[:1] = True
    first, record = np.flatnonzero(opens), np.cumsum(opens) - 1
    last = np.append(first[1:], len(lines))[: len(first)] - 1
    records = Records(block.spans(lines.start[first], lines.end[last]))
    records.reject(which[first] != 0, f"does not begin with {names[0]}")

    known = np.flatnonzero(which >= 0)
    cell = which[known].astype(np.int64) * len(first) + record[known]
    start, end = np.zeros((2, len(names) * len(first)), np.int64)
    start[cell], end[cell] = values.start[known], values.end[known]
    # A value in free text can look like one attribute; several repeats are a record that lost its first line.
    repeats = (np.bincount(cell, minlength=len(start)) > 1).reshape(len(names), -1).sum(axis=0)
    records.reject(repeats > 2, "two records run together")
    spans = zip(names, start.reshape(len(names), -1), end.reshape(len(names), -1), strict=True)
    return records, {name: Text(values.data, *span) for name, *span in spans}


def read_calendar(text: Text) -> tuple[Array, Array]:
    """As `clocks.read_times`, and also `Tue Mar  5 14:02:11 2024` and `03/05/2024 14:02:11.250`."""
    seconds = np.full(len(text), np.nan)
    for form in _CALENDAR_FORMS:
        rest = text.only(np.isnan(seconds)).partition(b".")[0].strings()
        clock = pc.strptime(rest, form, "s", error_is_null=True).cast(pa.int64())
        seconds = first_known(seconds, clock.to_numpy(zero_copy_only=False))
    other, local = clocks.read_times(text.only(np.isnan(seconds)))
    return first_known(seconds, other), local | ~np.isnan(seconds)


def run_times(
    submit: Text, start: Text, finish: Text, span: Array, timezone: str
) -> tuple[Array, Array, Array, Array]:
    """The three in UTC, and where they carried no zone. The logged `span` settles the repeated autumn hour."""
    read = [read_calendar(text) for text in (submit, start, finish)]
    submitted, started, finished = (clocks.to_utc(*clock, timezone) for clock in read)
    began, ended = clocks.settle(started, finished, span)
    second_pass = (began < submitted[0]) & (started[1] > began)
    began, ended = np.where(second_pass, started[1], began), np.where(second_pass, finished[1], ended)
    return submitted[0], began, ended, read[1][1]


def as_text(values: Array) -> Text:
    """Whole numbers, in the form in which a scheduler's meaning takes them."""
    readable = np.abs(values) < 2**62
    digits = pa.array(np.where(readable, values, 0).round().astype(np.int64), mask=np.isnan(values))
    return Text.of(pc.if_else(readable | np.isnan(values), digits.cast(pa.string()), "?"))
