"""A table with a site's own columns."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.jobs import column_map
from pipeline.jobs.column_map import DATE_ORDERS, Column
from pipeline.jobs.columns import REQUIRED, SCHEMA, TIME
from pipeline.logs.formats import Block, Head, Reader, Unreadable
from pipeline.logs.records import Fields, Note, Options, Runs
from pipeline.logs.scan import clocks, delimited, respelling
from pipeline.logs.scan.text import Array, Text, first_known, positive
from pipeline.support.clock import RUN_SLACK_SECONDS, SPREADSHEET_SLACK_SECONDS, Clock, run_to_utc, to_utc
from pipeline.support.units import GIB
from pipeline.tables.files import last_row_end
from pipeline.tables.titles import column_key

_ORDER_ADVICE = "Give the column the unit DMY or MDY in site.columns."
_GAP_NOTE = Note(
    "site.columns",
    "The run time is less than finish minus start, and the rest was taken as a suspension. Check its unit.",
)


def recognise(head: Head) -> Reader | None:
    site = head.site
    if not (site.columns or site.header or head.forced):
        return None
    stated = {column_key(each.title): each.title for each in column_map.stated_columns(site).values()}
    wanted = {*stated, *map(column_key, site.header or REQUIRED)}
    found = delimited.find_header(head.data, lambda titles: len(wanted.intersection(map(column_key, titles))))
    if site.header and not (found and len(wanted.intersection(found[0].keys)) > 2):
        found = delimited.without_header(head.data, site.header)
    if not found:
        return None
    table, offset = found
    columns = column_map.columns_of(site, table.titles)
    if absent := [title for key, title in stated.items() if key not in table.keys]:
        if set(REQUIRED) <= set(table.titles) or 2 * len(absent) > len(stated) or table.delimiter == b" ":
            return None
        raise Unreadable(
            f"has no column {absent[0]!r}, which site.columns names. It has:\n  {', '.join(table.titles)}"
        )
    lacking = column_map.lacking(columns)
    if "num_hosts" not in columns and any(each.per == "host" for each in columns.values()):
        lacking.append("num_hosts")
    if lacking and stated:
        raise Unreadable(
            f"needs {' and '.join(lacking)} in site.columns. It has:\n  {', '.join(table.titles)}"
        )
    return None if lacking else Mapped(table, respelling.short_dates(head.data), offset=offset)


@dataclass(frozen=True)
class Mapped(Reader):
    table: delimited.Delimited
    days: tuple[str, ...]

    def cut(self, data: bytearray) -> int:
        return last_row_end(data)

    def read(self, block: Block, options: Options) -> Runs:
        fields, mapped = self.table.fields(block), column_map.columns_of(options.site, self.table.titles)
        columns, times = {}, {}
        # Hosts and cores come first, since other columns may be per host or per core.
        for name in sorted(mapped, key=lambda name: (name != "num_hosts", name != "num_cores")):
            column, kind = mapped[name], SCHEMA.field(name).type
            text = fields[column_key(column.title)]
            text = text.pairs(b",", (column.key,))[column.key] if column.key else text
            if kind == TIME:
                times[name] = self._clock(text, column)
            else:
                columns[name] = self._values(name, text, column)
            if column.per and name in columns and kind != pa.string():
                columns[name] = columns[name] * columns[f"num_{column.per}s"]
        if "max_mem_gb" in columns:
            columns["requested_mem_gb"] = columns.pop("max_mem_gb")
        notes = _settle_times(fields, columns, times, options.site.timezone)
        for name, pattern in column_map.ABOUT.items():
            if name not in mapped and any(re.search(pattern, key) for key in self.table.keys):
                note = Note("site.columns", f"A column that was not read may hold {name}. Map {name} to it.")
                notes[note] = np.ones(len(fields), bool)
        # The tasks of an array may share an id and a start.
        ends = (pa.array(columns[name]).cast(pa.string()) for name in ("finish_time", "num_cores"))
        identity = Text.of(pc.binary_join_element_wise(columns["job_id"], *ends, " "))
        return Runs(fields, columns, notes, identity=identity)

    def _clock(self, text: Text, column: Column) -> Clock:
        if column.since:
            origin = clocks.read_times(respelling.times(Text.of([column.since]), ()))
            offsets = _numbers(respelling.seconds(text), pa.float64()) * column.factor
            return Clock(origin.seconds + np.where(offsets < 0, np.nan, offsets), np.zeros(len(text), bool))
        if column.factor != 1:
            return Clock(positive(_numbers(text, pa.float64())) * column.factor, np.zeros(len(text), bool))
        days = (DATE_ORDERS[column.unit],) if column.unit in DATE_ORDERS else self.days
        text = text.only(~text.slice(0, 10).matches("1969-12-31|1970-01-01|0000-00-00"))  # a database's zero
        return clocks.read_times(respelling.times(text, days, _ORDER_ADVICE))

    def _values(self, name: str, text: Text, column: Column) -> Array | pa.Array:
        """A value that states its own unit, such as 8G or 01:30:00, keeps it."""
        if name == "state":
            return pc.utf8_upper(pc.replace_substring_regex(text.strings(), r" by \d+$", ""))
        if SCHEMA.field(name).type == pa.string():
            return respelling.names(text).strings()
        if name == "exit_status":
            return text.leading_numbers()
        usual_mark = "." if self.table.delimiter == b"," else None
        if name.endswith("_gb"):
            size, rest = respelling.digits(text, pa.float64(), usual_mark).sizes(column.factor * GIB)
            own_unit = text.matches(r"^[\d.]+ ?[KMGTP](i?B)?$")
            spaced = Text.of(pc.replace_substring(text.only(own_unit).strings(), " ", "")).sizes()[0]
            return (
                positive(np.where(own_unit, spaced, np.where(rest.present & (size > 0), np.inf, size))) / GIB
            )
        if name.endswith("_seconds"):
            bare = _numbers(text, pa.float64()) * column.factor
            values = np.where(np.isinf(bare), respelling.seconds(text).seconds(), bare)
            values = positive(values) if name == "time_limit_seconds" else values
        else:
            values = _numbers(text, pa.int64() if column.factor == 1 else pa.float64()) * column.factor
            values = positive(values) if name in ("num_hosts", "cores_per_host") else values
        return np.where(values < 0, np.nan, values)


def _numbers(text: Text, kind: pa.DataType) -> Array:
    return respelling.digits(text.only(~text.matches("^(nan|none)$")), kind).numbers()


def _settle_times(
    fields: Fields, columns: dict[str, Array | pa.Array], times: dict[str, Clock], timezone: str
) -> dict[Note, Array]:
    unknown = np.full(len(fields), np.nan)
    no_clock, run = Clock(unknown, np.zeros(len(fields), bool)), columns.get("run_seconds", unknown)
    submit, eligible = (
        to_utc(times.get(name, no_clock), timezone) for name in ("submit_time", "eligible_time")
    )
    began, ended = times.get("start_time", no_clock), times.get("finish_time", no_clock)
    start, finish = run_to_utc(submit, began, ended, run, timezone)
    notes = {clocks.zone_note(timezone): np.logical_or.reduce([each.local for each in times.values()])}
    if "start_time" not in times:
        start, notes[clocks.NO_START_NOTE] = clocks.missing_start(
            finish if "finish_time" in times else None, run, first_known(eligible, submit)
        )
    finish = first_known(finish, start + run)
    ran = run > 0 if "start_time" not in times else (run > 0) | (finish > start)
    unplaced = np.isnan(start) | ~(columns["num_cores"] > 0)
    fields.skip(unplaced & ~ran & ~np.isinf(start), "never_started")
    fields.skip(np.isnan(finish) & (np.isfinite(start) | ("start_time" not in times)), "still_running")
    fields.reject(
        np.isfinite(run) & (run > finish - start + RUN_SLACK_SECONDS) & (finish >= start),
        "the run time is longer than from start to finish; check its unit in site.columns",
    )
    notes[_GAP_NOTE] = run < finish - start - SPREADSHEET_SLACK_SECONDS
    finish = np.where(finish >= start, np.fmax(finish, start + run), finish)
    columns |= {"submit_time": submit, "eligible_time": eligible, "start_time": start, "finish_time": finish}
    return notes
