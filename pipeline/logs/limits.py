"""What a job's values must be, whichever scheduler logged it."""

import numpy as np

from pipeline.jobs.columns import LATEST_EPOCH_SECONDS, MAX_CORES, MAX_RUN_SECONDS, RANGES, RUSAGE_COUNTERS
from pipeline.logs.records import Note, Runs
from pipeline.logs.scan.text import Array, Text, first_known

MAX_ID_BYTES = 256
_OPTIONAL = {
    **{name: RANGES[name] for name in ("submit_time", "eligible_time", "requested_mem_gb", "used_mem_gb")},
    "cpu_seconds": RANGES["cpu_seconds"],
    "time_limit_seconds": (0, 2**40),
    "exit_status": (-(2**31), 2**31 - 1),
    "cores_per_host": (1, MAX_CORES),
}
_UNREADABLE_NOTE = Note(
    "",
    "An optional value, such as a memory size or a submit time, was unreadable or absurd and was left empty.",
)
_ORDER_NOTE = Note(
    "", "The start was logged before the submit time, so the job was taken to have had no wait."
)


def enforce(runs: Runs) -> None:
    """Reject runs that cannot be priced, and empty the optional values that cannot be true."""
    columns, reject = runs.columns, runs.fields.reject
    unknown = np.full(len(runs.fields), np.nan)
    start, finish, cores = columns["start_time"], columns["finish_time"], columns["num_cores"]
    logged_run = columns.get("run_seconds", unknown)
    columns["run_seconds"] = run = first_known(logged_run, finish - start)
    columns["num_gpus"] = gpus = np.nan_to_num(columns.get("num_gpus", unknown), posinf=np.inf)
    hosts = columns.setdefault("num_hosts", unknown)

    reject(~_within(Text.of(columns["job_id"]).lengths, 1, MAX_ID_BYTES), "the job id is missing or too long")
    reject(np.isinf(logged_run) & np.isfinite(start), "the run time or the finish time is unreadable")
    for name, times in (("start", start), ("finish", finish)):
        in_range = _within(times, *RANGES[f"{name}_time"]) & (times < LATEST_EPOCH_SECONDS)
        reject(~in_range, f"the {name} time is missing, unreadable or outside the years 1990 to 2099")
    reject(finish < start, "it finishes before it starts")
    reject(
        ~_within(run, 0, MAX_RUN_SECONDS) | (finish - start > MAX_RUN_SECONDS), "it runs for over five years"
    )
    reject(~_within(cores, 1, MAX_CORES) | (cores % 1 > 0), "the core count is missing, unreadable or absurd")
    reject((hosts < 1) | (hosts > MAX_CORES), "the host count is unreadable or absurd")
    reject(~_within(gpus, 0, MAX_CORES), "the GPU count is unreadable or absurd")

    unreadable = np.zeros(len(start), bool)
    for name, (least, most) in _OPTIONAL.items():
        values = columns.get(name, unknown)
        good = _within(values, least, most)
        unreadable |= ~good & (values > 0)  # zero and -1 only say that it is unknown
        columns[name] = np.where(good, values, np.nan)
    for name in columns.keys() & {"billing_units", *RUSAGE_COUNTERS}:
        columns[name] = np.where(_within(columns[name], 0, 2.0**64), columns[name], np.nan)
    runs.notes |= {_UNREADABLE_NOTE: unreadable, _ORDER_NOTE: columns["submit_time"] > start}
    columns["submit_time"] = submit = np.minimum(columns["submit_time"], start)
    columns["eligible_time"] = np.minimum(np.maximum(columns["eligible_time"], np.nan_to_num(submit)), start)


def _within(values: Array, least: float, most: float) -> Array:
    return (values >= least) & (values <= most)
