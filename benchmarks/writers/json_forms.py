"""Writers for the JSON forms. In a layout, "$name" stands for a field as text and "#name" for it bare."""

import json
import re
import textwrap
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.writers import pbs, sge
from benchmarks.writers.logs import LogFormat
from benchmarks.writers.text_forms import ctime_fields, slurm_controller_fields
from pipeline.synthetic.fields import Fields
from pipeline.synthetic.text import fill, optional


def _template(layout: dict[str, Any], **style: Any) -> str:
    text = json.dumps(layout, **style).replace("{", "{{").replace("}", "}}")
    return re.sub(r"\$(\w+)", r"{\1}", re.sub(r'"#(\w+)"', r"{\1}", text))


_TRES_IDS = {"cpu": 1, "mem": 2, "energy": 3, "node": 4, "billing": 5, "fs": 6, "vmem": 7, "pages": 8}


def _tres(counts: dict[str, Any], **more: Any) -> list[dict[str, Any]]:
    return [
        {
            "type": kind,
            "name": "disk" if kind == "fs" else None,
            "id": _TRES_IDS[kind],
            "count": count,
            **more,
        }
        for kind, count in counts.items()
    ]


def _statistics(counts: dict[str, Any]) -> dict[str, Any]:
    extreme = _tres(counts, task=0, node="$host")
    return {"max": extreme, "min": extreme, "average": _tres(counts), "total": _tres(counts)}


def _cpu_times(user: Any, system: Any, total: Any) -> dict[str, Any]:
    spent = {"system": system, "total": total, "user": user}
    return {name: {"seconds": seconds, "microseconds": 0} for name, seconds in spent.items()}


_SPAN = {"elapsed": "#run_seconds", "end": "#finish", "start": "#start", "suspended": 0}
_EXIT = {"status": "$outcome", "return_code": "#exit_status"}
_GRANT = [
    *_tres({"cpu": "#cores", "mem": "#memory", "node": "#hosts", "billing": "#cores"}),
    {"type": "gres", "name": "gpu", "id": 1001, "count": "#num_gpus"},
]
_USED = {
    "cpu": "#cpu_milliseconds", "mem": "#used_bytes", "energy": 0, "fs": "#page_faults",
    "vmem": "#used_bytes", "pages": 0,
}  # fmt: skip
_SACCT_STEP = {
    "nodes": {"list": ["$host"], "count": 1, "range": "$host"},
    "tres": {
        "requested": _statistics(_USED),
        "consumed": _statistics({"energy": 0, "fs": 2381}),
        "allocated": _GRANT,
    },
    "time": _SPAN | _cpu_times("#user_cpu", "#system_cpu", "#cpu"),
    "exit_code": _EXIT, "tasks": {"count": 1}, "pid": None,
    "CPU": {"requested_frequency": {"min": 0, "max": 0}, "governor": []},
    "kill_request_user": None, "state": "$step_state",
    "statistics": {"CPU": {"actual_frequency": 0}, "energy": {"consumed": 0}},
    "step": {"job_id": "#raw_id", "het": {"component": None}, "id": "batch", "name": "batch"},
    "task": {"distribution": "Unknown"},
}  # fmt: skip
_SACCT_JOB = {
    "account": "$project", "comment": {"administrator": None, "job": None, "system": None},
    "allocation_nodes": "#hosts",
    "array": {
        "job_id": "#array_id", "limits": {"max": {"running": {"tasks": 0}}}, "task": None,
        "task_id": "#task_id",
    },
    "association": {"account": "$project", "cluster": "$cluster", "partition": None, "user": "$user"},
    "cluster": "$cluster", "constraints": "", "container": None,
    "derived_exit_code": {"status": "SUCCESS", "return_code": 0},
    "time": _SPAN | _cpu_times(0, 0, 0)
    | {"eligible": "#eligible", "submission": "#submit", "limit": "#limit_minutes"},
    "exit_code": _EXIT, "flags": ["CLEAR_SCHEDULING", "STARTED_ON_BACKFILL"], "group": "users",
    "het": {"job_id": 0, "job_offset": None}, "job_id": "#raw_id", "name": "$name", "mcs": {"label": ""},
    "nodes": "$node_list", "partition": "$queue", "priority": 4294901742, "qos": "normal",
    "required": {"CPUs": "#cores", "memory": "#memory"}, "kill_request_user": None,
    "reservation": {"id": 0, "name": 0}, "state": {"current": "$state", "reason": "None"},
    "steps": [_SACCT_STEP], "tres": {"allocated": _GRANT, "requested": _GRANT}, "user": "$user",
    "wckey": {"wckey": "", "flags": []}, "working_directory": "/scratch/$project/$user",
}  # fmt: skip


def _sacct(fields: Fields) -> pa.Array:
    own = {
        "array_id": pc.if_else(fields["task"].is_valid(), fields["number"], 0),
        "task_id": fields["task"].cast(pa.string()).fill_null("null"),
        "memory": fields["mib"].fill_null(0),
        "outcome": pc.if_else(pc.equal(fields["exit_status"], 0), "SUCCESS", "ERROR"),
        "used_bytes": fields["used_kib"] * 1024,
        "cpu_milliseconds": fields["cpu"] * 1000,
    }
    template = textwrap.indent(_template(_SACCT_JOB, indent=2), " " * 4)
    return fill(template, slurm_controller_fields(fields) | own)


_SACCT_META = {
    "plugin": {"type": "openapi/dbv0.0.38", "name": "Slurm OpenAPI DB v0.0.38"},
    "Slurm": {"version": {"major": 22, "micro": 8, "minor": 5}, "release": "22.05.8"},
}
SACCT_JSON = LogFormat(
    _sacct,
    header=json.dumps({"meta": _SACCT_META, "errors": []}, indent=2)[:-2] + ',\n  "jobs": [\n',
    separator=",\n",
    footer="\n  ]\n}\n",
)

_QSTAT_JOB = {
    "Job_Name": "$name", "Job_Owner": "$user@login1",
    "resources_used": {
        "cpupercent": "#cpu_percent", "cput": "$cpu_text", "mem": "$used", "ncpus": "#cores",
        "vmem": "$virtual", "walltime": "$elapsed",
    },
    "job_state": "F", "queue": "$queue", "server": "$cluster", "Checkpoint": "u", "ctime": "$submit_text",
    "Error_Path": "login1:/scratch/$project/$user/$name.e$number",
    "exec_host": "$exec_host", "exec_vnode": "$exec_vnode", "Hold_Types": "n", "Join_Path": "n",
    "Keep_Files": "n", "Mail_Points": "a", "mtime": "$finish_text",
    "Output_Path": "login1:/scratch/$project/$user/$name.o$number", "Priority": 0, "qtime": "$submit_text",
    "Rerunable": "True",
    "Resource_List": {
        "ncpus": "#cores_and_memory", "ngpus": "#num_gpus", "nodect": "#hosts", "place": "scatter",
        "select": "$hosts:$chunk", "walltime": "$limit",
    },
    "stime": "$start_text", "obittime": "$finish_text", "session_id": "#first_host", "substate": 92,
    "Variable_List": {
        "PBS_O_HOME": "/home/$user", "PBS_O_LANG": "C.UTF-8", "PBS_O_LOGNAME": "$user",
        "PBS_O_PATH": "/usr/local/bin:/usr/bin:/bin", "PBS_O_WORKDIR": "/scratch/$project/$user",
    },
    "etime": "$eligible_text", "run_count": 1, "Exit_status": "#status", "project": "$project",
}  # fmt: skip


def _qstat(fields: Fields) -> pa.Array:
    memory = optional(',\n                "mem": "{mib}mb"', fields)  # the key is absent without a request
    own = {
        "used": fill("{used_kib}kb", fields),
        "virtual": fill("{virtual_kib}kb", fields),
        "cores_and_memory": fill("{cores}{memory}", fields | {"memory": memory}),
    }
    template = textwrap.indent('"{id}": ' + _template(_QSTAT_JOB, indent=4), " " * 8)
    return fill(template, pbs.job_fields(fields) | ctime_fields(fields) | own)


QSTAT_JSON = LogFormat(
    _qstat,
    header='{\n    "timestamp": 1767657600,\n    "pbs_version": "2022.1.7",\n    "pbs_server": "synthetic",\n'
    '    "Jobs": {\n',
    separator=",\n",
    footer="\n    }\n}\n",
)

_OCS_JOB = {
    "job_number": "#number", "task_number": "#task_or_zero", "start_time": "#start", "end_time": "#finish",
    "owner": "$user", "group": "users", "account": "sge", "qname": "$queue", "hostname": "$host",
    "project": "$project", "department": "defaultdepartment", "granted_pe": "$pe", "slots": "#cores",
    "arid": 0, "job_name": "$name", "priority": 0, "submission_time": "#submit",
    "submit_cmd_line": "qsub $category $name.sh", "category": "$category", "failed": "#failed",
    "exit_status": "#exit_status",
    "usage": {
        "rusage": {
            "ru_wallclock": "#run_seconds", "ru_utime": "#user_cpu", "ru_stime": "#system_cpu",
            "ru_maxrss": "#host_used_kib", "ru_ixrss": 0, "ru_ismrss": 0, "ru_idrss": 0, "ru_isrss": 0,
            "ru_minflt": "#page_faults", "ru_majflt": 0, "ru_nswap": 0, "ru_inblock": 576, "ru_oublock": 8,
            "ru_msgsnd": 0, "ru_msgrcv": 0, "ru_nsignals": 0, "ru_nvcsw": 190, "ru_nivcsw": 21,
        },
        "eusage": {
            "wallclock": "#run_seconds", "cpu": "#cpu", "mem": "#gb_seconds", "io": 0.204, "iow": 0.0,
            "maxvmem": "#virtual_bytes", "maxrss": "#used_bytes",
        },
    },
}  # fmt: skip


def _ocs(fields: Fields) -> pa.Array:
    microseconds = {name: fields[name] * 1_000_000 for name in ("submit", "start", "finish")}
    job = sge.job_fields(fields) | microseconds | {"used_bytes": fields["used_kib"] * 1024}
    return fill(_template(_OCS_JOB, separators=(",", ":")) + "\n", job)


OCS = LogFormat(_ocs)
