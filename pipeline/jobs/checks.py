"""From the cells of any job table to batches that stage two can trust."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.jobs import simulator_table
from pipeline.jobs.columns import MAX_RUN_SECONDS, RANGES, SCHEMA, TIME, span_seconds, suspended_seconds
from pipeline.settings import Config
from pipeline.support.arrays import Array
from pipeline.support.clock import (
    DAY_SECONDS,
    RUN_SLACK_SECONDS,
    SPREADSHEET_SLACK_SECONDS,
    Clock,
    run_to_utc,
    to_utc,
)
from pipeline.tables import Rows, Sheet

# Every column that a reader looks for.
KNOWN = pa.schema([*SCHEMA, *simulator_table.COLUMNS])

_Columns = dict[str, pa.Array]

_ZERO_IS_UNKNOWN = ("num_hosts", "cores_per_host", "requested_mem_gb", "time_limit_seconds")
_NEVER_EMPTY = ("job_id", "num_cores", "start_time", "finish_time")
# A job can be priced without these, so a bad value in one is emptied and counted.
_DISPENSABLE = (
    "submit_time", "eligible_time", "run_seconds", "used_mem_gb", "cpu_seconds", "exit_status",
    "time_limit_seconds", "cores_per_host", "requested_mem_gb", "gpus_assumed",
)  # fmt: skip
EMPTIED = b"emptied_values"  # in a batch's metadata: how many
_FIRST_RELEASE_COLUMNS = frozenset(SCHEMA.names[: SCHEMA.names.index("suspended_seconds")])


def checked_batches(sheet: Sheet, config: Config) -> Iterator[pa.Table]:
    simulator = simulator_table.Converter(sheet, config.site.lsf) if simulator_table.wrote(sheet) else None
    timezone = "UTC" if simulator else config.site.timezone
    # For each batch with bad values: a column, a count and the first place. Threads append to it.
    emptied: list[tuple[str, int, str]] = []

    def check(rows: Rows) -> pa.Table:
        rows.forgive(_DISPENSABLE)
        clocks = {field.name: _clock(rows, field.name) for field in SCHEMA if field.type == TIME}
        columns = {name: _values(rows, name) for name in SCHEMA.names if name not in clocks}
        for name, clock in clocks.items():
            columns[name] = _times(to_utc(clock, timezone))
            _refuse_outside(rows, name, columns[name].cast(pa.int64()), "is not between 1990 and 2100.")
        spoiled = {name: bad for name, bad in rows.spoiled.items() if bad.true_count}
        for name, bad in spoiled.items():
            columns[name] = rows.unspoiled(name, columns[name])
            emptied.append((name, bad.true_count, rows.cells.place(pc.index(bad, True).as_py())))
        rows = replace(rows, spoiled={})  # from here on, nothing is forgiven
        for name in _NEVER_EMPTY:
            rows.refuse(columns[name].is_null(), name, "is not allowed here. Fill it in, or delete the row.")
        if timezone != "UTC":
            columns |= _start_and_finish(clocks, columns, timezone)
        if simulator:
            columns |= simulator.columns(rows, columns)
        columns["run_seconds"] = _run_seconds(rows, columns, clocks)
        columns["suspended_seconds"] = suspended_seconds(columns)
        columns["num_gpus"] = columns["num_gpus"].fill_null(0)
        columns |= _memory(rows, columns)
        facts = dict(simulator_table.MARK) if simulator else {}
        if spoiled:
            facts[EMPTIED] = b"%d" % sum(bad.true_count for bad in spoiled.values())
        return pa.table(columns, schema=SCHEMA.with_metadata(facts) if facts else SCHEMA)

    yield from (batch for batch in sheet.map(check) if len(batch))
    if simulator:
        simulator.report()
    for name in dict.fromkeys(name for name, _, _ in emptied):
        counts, places = zip(*(each[1:] for each in emptied if each[0] == name), strict=True)
        logging.getLogger("hpccost").warning(
            f"{sheet.source}, column {name}: bad values were left empty: {sum(counts):,}, as in {places[0]}."
        )


def _values(rows: Rows, name: str) -> pa.Array:
    values = rows.column(name)
    if name in RANGES and values.null_count < len(values):
        low, high = RANGES[name]
        _refuse_outside(rows, name, values, f"is outside the range {low} to {high:,}.")
    return _positive(values) if name in _ZERO_IS_UNKNOWN else values


def _positive(values: pa.Array) -> pa.Array:
    return pc.if_else(pc.greater(values, 0), values, None)


def _refuse_outside(rows: Rows, name: str, values: pa.Array, problem: str) -> None:
    low, high = RANGES[name]
    rows.refuse(pc.or_(pc.less(values, low), pc.greater(values, high)), name, problem)


def _floats(values: pa.Array) -> Array:
    return np.asarray(values.cast(pa.int64()), float)


def _clock(rows: Rows, name: str) -> Clock:
    seconds, is_utc = rows.times(name)
    return Clock(_floats(seconds), ~np.asarray(is_utc.fill_null(True)))


def _times(seconds: Array) -> pa.Array:
    return pa.array(seconds, from_pandas=True).cast(pa.int64(), safe=False).cast(TIME)


def _start_and_finish(clocks: dict[str, Clock], columns: _Columns, timezone: str) -> _Columns:
    span = _floats(pc.add(columns["run_seconds"], columns["suspended_seconds"].fill_null(0)))
    submit = _floats(columns["submit_time"])
    start, finish = run_to_utc(submit, clocks["start_time"], clocks["finish_time"], span, timezone)
    return {"start_time": _times(start), "finish_time": _times(finish)}


def _run_seconds(rows: Rows, columns: _Columns, clocks: dict[str, Clock]) -> pa.Array:
    span = span_seconds(columns)
    rows.refuse(pc.less(span, 0), "finish_time", "is before start_time.")
    suspended = columns["suspended_seconds"].fill_null(0)
    run = pc.coalesce(columns["run_seconds"], pc.max_element_wise(pc.subtract(span, suspended), 0))
    rows.refuse(pc.greater(run, MAX_RUN_SECONDS), "finish_time", "is more than five years after start_time.")
    rows.refuse(
        pc.greater(pc.subtract(run, span), RUN_SLACK_SECONDS),
        "run_seconds",
        "is longer than the time from start_time to finish_time. Correct one, or empty this cell.",
    )
    _refuse_edited_times(rows, span, pc.add(run, suspended), clocks)
    return run


def _refuse_edited_times(rows: Rows, span: pa.Array, stated: pa.Array, clocks: dict[str, Clock]) -> None:
    """Refuse rows whose start or finish was edited.

    `stated` is the run time plus the suspension, which such an edit leaves unchanged.
    """
    start, finish = (clocks[name].seconds.astype(np.int64) for name in ("start_time", "finish_time"))
    # UTC times that have lost their Z are read as local, and then only the clock's own difference is right.
    gap, clock_gap = np.asarray(span) - np.asarray(stated), finish - start - np.asarray(stated)
    if "suspended_seconds" in rows.names:
        edited = np.minimum(abs(gap), abs(clock_gap)) > SPREADSHEET_SLACK_SECONDS
    elif rows.names >= _FIRST_RELEASE_COLUMNS or simulator_table.wrote(rows.sheet):
        # These tables have no column for suspensions, which may be of any length. An edited date shows as
        # a gap of whole days.
        slack = np.where((start % 60 == 0) & (finish % 60 == 0), SPREADSHEET_SLACK_SECONDS, 0)
        edited = (clock_gap + slack >= DAY_SECONDS) & ((clock_gap + slack) % DAY_SECONDS <= 2 * slack)
    else:
        edited = np.maximum(gap, clock_gap) >= DAY_SECONDS - SPREADSHEET_SLACK_SECONDS
    column = "run_time" if simulator_table.wrote(rows.sheet) else "run_seconds"
    rows.refuse(
        edited & (gap != 0),
        "finish_time",
        f"is not start_time plus {column} and suspended_seconds. If you changed a time, empty this row's "
        f"{column}. If the job was suspended, say for how long in a column suspended_seconds.",
    )


def _memory(rows: Rows, columns: _Columns) -> _Columns:
    stated, requested = columns["max_mem_gb"], columns["requested_mem_gb"]
    if "requested_mem_gb" not in rows.names:
        requested = _positive(stated)
    return {
        "max_mem_gb": pc.coalesce(stated, requested, columns["used_mem_gb"], 0.0),
        "requested_mem_gb": requested,
    }
