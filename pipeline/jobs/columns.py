"""The columns of the job table. Batches of it are Arrow tables with `SCHEMA` or `WIDE_SCHEMA`."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

TIME = pa.timestamp("s", tz="UTC")

SCHEMA = pa.schema(
    [
        ("job_id", pa.string()),
        ("num_cores", pa.int32()),
        ("num_gpus", pa.int32()),
        ("max_mem_gb", pa.float64()),
        ("requested_mem_gb", pa.float64()),
        ("num_hosts", pa.int32()),
        ("submit_time", TIME),
        ("eligible_time", TIME),
        ("start_time", TIME),
        ("finish_time", TIME),
        ("run_seconds", pa.int64()),
        ("used_mem_gb", pa.float64()),
        ("cpu_seconds", pa.float64()),
        ("queue", pa.string()),
        ("project", pa.string()),
        ("user", pa.string()),
        ("cluster", pa.string()),
        ("state", pa.string()),
        ("exit_status", pa.int32()),
        ("gpu_model", pa.string()),
        ("time_limit_seconds", pa.int64()),
        ("partition", pa.string()),  # where a scheduler has one beside the queue
        ("features", pa.string()),  # node features asked for, joined by commas
        ("cores_per_host", pa.int32()),  # where the log gives the size of hosts but not their number
        ("gpus_assumed", pa.bool_()),  # true where `site.gpus`, not the log, gave the GPUs; else empty
        ("suspended_seconds", pa.int64()),  # lets a reader tell a suspension from an edited time
        ("licenses", pa.string()),  # whole tokens for the whole job, by sorted name: vcs=2,verdi=1
    ]
)

RUSAGE_COUNTERS = (
    "ru_utime", "ru_stime", "ru_maxrss", "ru_minflt", "ru_majflt", "ru_nswap", "ru_inblock", "ru_oublock",
    "ru_msgsnd", "ru_msgrcv", "ru_nvcsw", "ru_nivcsw",
)  # fmt: skip

# What `--all-columns` writes.
WIDE_SCHEMA = pa.schema(
    [
        *SCHEMA,
        ("hosts", pa.string()),
        ("group", pa.string()),
        ("billing_units", pa.float64()),
        ("resource_request", pa.string()),
        *((name, pa.float64()) for name in RUSAGE_COUNTERS),
    ]
)

# A table needs these columns to be read. Of them, memory, hosts and the submit time may be empty.
REQUIRED = ("job_id", "num_cores", "max_mem_gb", "num_hosts", "submit_time", "start_time", "finish_time")

# Values past these are corrupt records, not jobs.
EARLIEST_EPOCH_SECONDS = 631_152_000  # 1990-01-01
LATEST_EPOCH_SECONDS = 4_102_444_800  # 2100-01-01
MAX_RUN_SECONDS = 5 * 366 * 86_400
MAX_CORES = 20_000_000  # also for hosts and GPUs
MAX_MEM_GB = 2_000_000
RANGES = {  # the least and the most, by column; for times, in epoch seconds
    **dict.fromkeys(
        ("submit_time", "eligible_time", "start_time", "finish_time"),
        (EARLIEST_EPOCH_SECONDS, LATEST_EPOCH_SECONDS),
    ),
    "num_cores": (1, MAX_CORES),
    **dict.fromkeys(("num_gpus", "num_hosts", "cores_per_host"), (0, MAX_CORES)),
    **dict.fromkeys(("max_mem_gb", "requested_mem_gb", "used_mem_gb"), (0, MAX_MEM_GB)),
    **dict.fromkeys(("run_seconds", "suspended_seconds"), (0, MAX_RUN_SECONDS)),
    "cpu_seconds": (0, MAX_RUN_SECONDS * MAX_CORES),
    "time_limit_seconds": (0, 2**53),
}

# Every scheduler's states map to Slurm's words; an unfamiliar state is kept as logged.
FAILED_STATES = frozenset({"FAILED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "DEADLINE"})
RETRIED_STATES = frozenset({"REQUEUED", "PREEMPTED"})


def span_seconds(columns: Mapping[str, pa.Array]) -> pa.Array:
    """From start to finish. `pc.seconds_between` would look up the zone of each time."""
    return pc.subtract(columns["finish_time"], columns["start_time"]).cast(pa.int64())


def suspended_seconds(columns: Mapping[str, pa.Array]) -> pa.Array:
    """The time from start to finish that is not run time; empty where there is none."""
    rest = pc.subtract(span_seconds(columns), columns["run_seconds"])
    return pc.if_else(pc.greater(rest, 0), rest, None)
