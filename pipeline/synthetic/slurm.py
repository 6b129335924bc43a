"""`sacct --parsable2 --duplicates --noconvert` in UTC: a job's row, its batch step and any MPI step."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.synthetic.fields import Fields, record_fields
from pipeline.synthetic.text import duration, fill, iso_time, lookup, optional

HEADER = (
    "JobID|Cluster|Partition|Account|User|Group|QOS|State|ExitCode|Submit|Eligible|Start|End|ElapsedRaw|Suspended|"
    "Timelimit|NNodes|NCPUS|NTasks|ReqMem|ReqTRES|AllocTRES|TotalCPU|MaxRSS|TRESUsageInTot|NodeList|"
    "JobName\n"
)
_JOB = (
    "{job_id}|{cluster}|{queue}|{project}|{user}|users|normal|{state_text}|{exit_code}|{submit_text}|{eligible_text}|"
    "{start_text}|{finish_text}|{run_seconds}|00:00:00|{limit}|{hosts}|{cores}||{request}|"
    "billing={cores},{tres}|billing={cores},{tres}|{cpu_text}|||{node_list}|{name}\n"
)
_STEP = (
    "{job_id}.{step}|{cluster}||{project}||||{step_state}|{exit_code}|{start_text}|{start_text}|{start_text}|"
    "{finish_text}|{run_seconds}|00:00:00||{hosts}|{cores}|{tasks}|||{tres}|{cpu_text}|{task_kib}K|"
    "cpu={cpu_text},energy=0,fs/disk={page_faults},mem={used_kib}K,pages=0,vmem={virtual_kib}K|"
    "{node_list}|{step_name}\n"
)
_EXIT_CODES = {
    "COMPLETED": "0:0", "FAILED": "1:0", "TIMEOUT": "0:15", "REQUEUED": "0:15", "CANCELLED": "0:15",
    "OUT_OF_MEMORY": "0:125",
}  # fmt: skip
_LAUNCHER_KIB = 8192  # what the batch script of an MPI job uses


def write_sacct_log(path: Path, batches: Iterable[pa.Table]) -> None:
    """Write batches from `generate`."""
    with path.open("w", encoding="utf-8") as log:
        log.write(HEADER)
        for jobs in filter(len, batches):
            log.writelines(records(record_fields(jobs)).to_pylist())


def _duration(seconds: Any) -> pa.Array:
    """`[D-]HH:MM:SS`."""
    days, rest = np.divmod(np.asarray(seconds), 86_400)
    parts = {"days": days, "rest": duration(rest)}
    return pc.if_else(days > 0, fill("{days}-{rest}", parts), parts["rest"])


def _tres(fields: Fields) -> pa.Array:
    devices = optional("gres/gpu:{gpu_model}={gpus},gres/gpu={gpus},", fields)
    parts = {"devices": devices, "memory": optional("mem={mib}M,", fields)}
    return fill("cpu={cores},{devices}{memory}node={hosts}", fields | parts)


def job_fields(fields: Fields) -> Fields:
    """`fields` with Slurm's spellings added."""
    state = fields["state"]
    ends = {name: pc.utf8_ltrim(fields[name], "node") for name in ("host", "last_host")}
    return fields | {
        **{f"{name}_text": iso_time(fields[name]) for name in ("submit", "eligible", "start", "finish")},
        "state_text": pc.replace_substring(state, "CANCELLED", "CANCELLED by 1501"),
        "step_state": pc.replace_substring_regex(state, "TIMEOUT|REQUEUED", "CANCELLED"),
        "exit_code": lookup(state, _EXIT_CODES),
        "limit": _duration(fields["time_limit_seconds"]),
        "request": optional("{mib}M", fields),
        "tres": _tres(fields),
        "cpu_text": _duration(fields["cpu"]),
        "node_list": pc.if_else(fields["hosts"] > 1, fill("node[{host}-{last_host}]", ends), fields["host"]),
    }


def records(fields: Fields) -> pa.Array:
    job = job_fields(fields)
    is_mpi = job["hosts"] > 1
    batch_kib = np.where(is_mpi, _LAUNCHER_KIB, job["used_kib"])
    batch = job | {
        "step": "batch",
        "step_name": "batch",
        "hosts": 1,
        "tasks": 1,
        "cores": job["host_cores"],
        "gpus": job["host_gpus"],
        "mib": job["host_mib"],
        "cpu_text": pc.if_else(is_mpi, "00:00:00", job["cpu_text"]),
        "used_kib": batch_kib,
        "task_kib": batch_kib,
        "node_list": job["host"],
    }
    mpi = job | {
        "step": "0",
        "step_name": "solve",
        "tasks": job["cores"],
        "task_kib": job["used_kib"] // job["cores"],
    }
    return pc.binary_join_element_wise(
        fill(_JOB, job),
        fill(_STEP, batch | {"tres": _tres(batch)}),
        pc.if_else(is_mpi, fill(_STEP, mpi), ""),
        "",
    )
