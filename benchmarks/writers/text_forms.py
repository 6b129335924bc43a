"""Writers for the text forms beyond the four accounting logs."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.writers import pbs, sge
from benchmarks.writers.logs import LogFormat
from pipeline.synthetic import slurm
from pipeline.synthetic.fields import Fields
from pipeline.synthetic.text import fill, lookup, optional
from pipeline.synthetic.workload import START_EPOCH_SECONDS

# Title, alignment and width, then the field on a job's row and on a step's.
_FIXED_COLUMNS = (
    ("JobID", "<", 20, "job_id", "step_id"),
    ("Partition", ">", 10, "queue", "blank"),
    ("Account", ">", 10, "project", "project"),
    ("User", ">", 9, "user", "blank"),
    ("State", ">", 20, "state_text", "step_state"),
    ("Submit", ">", 19, "submit_text", "start_text"),
    ("Start", ">", 19, "start_text", "start_text"),
    ("End", ">", 19, "finish_text", "finish_text"),
    ("ElapsedRaw", ">", 10, "run_seconds", "run_seconds"),
    ("Timelimit", ">", 10, "limit", "blank"),
    ("AllocCPUS", ">", 10, "cores", "cores"),
    ("NNodes", ">", 8, "hosts", "hosts"),
    ("ReqMem", ">", 10, "request", "blank"),
    ("MaxRSS", ">", 12, "blank", "peak"),
    ("AllocTRES", ">", 70, "tres", "tres"),
)


def _sacct_fixed(fields: Fields) -> pa.Array:
    job = slurm.job_fields(fields)
    job |= {"blank": "", "step_id": fill("{job_id}.batch", job), "peak": fill("{host_used_kib}K", job)}
    job_row = "".join(f"{{{name}:{side}{width}}} " for _, side, width, name, _ in _FIXED_COLUMNS)
    step_row = "".join(f"{{{name}:{side}{width}}} " for _, side, width, _, name in _FIXED_COLUMNS)
    return fill(f"{job_row}\n{step_row}\n", job)


SACCT_FIXED = LogFormat(
    _sacct_fixed,
    header="".join(f"{title:{side}{width}} " for title, side, width, *_ in _FIXED_COLUMNS)
    + "\n"
    + "".join("-" * width + " " for _, _, width, *_ in _FIXED_COLUMNS)
    + "\n",
)


def _jobcomp(fields: Fields) -> pa.Array:
    array = optional("ArrayJobId={number} ArrayTaskId={task} ", fields)
    return fill(
        "JobId={raw_id} UserId={user}(1501) GroupId=users(100) Name={name} JobState={state} "
        "Partition={queue} TimeLimit={limit_minutes} StartTime={start_text} EndTime={finish_text} "
        "NodeList={node_list} NodeCnt={hosts} ProcCnt={cores} WorkDir=/scratch/{project}/{user} "
        "ReservationName= Tres={tres},billing={cores} Account={project} QOS=normal WcKey= Cluster={cluster} "
        "SubmitTime={submit_text} EligibleTime={eligible_text} {array}DerivedExitCode=0:0 "
        "ExitCode={exit_code} \n",
        slurm_controller_fields(fields) | {"array": array},
    )


def slurm_controller_fields(fields: Fields) -> Fields:
    """What Slurm holds before sacct formats it: every array task has an id of its own."""
    return slurm.job_fields(fields) | {
        "raw_id": fields["number"] + 100_000_000 * fields["task_or_zero"].to_numpy(),
        "limit_minutes": pc.divide(fields["time_limit_seconds"], 60),
    }


JOBCOMP = LogFormat(_jobcomp)


def ctime_fields(fields: Fields) -> Fields:
    """Times as `Tue Mar  5 14:02:11 2024`."""
    return {
        f"{name}_text": pc.strftime(fields[f"{name}_time"], "%a %b %e %H:%M:%S %Y")
        for name in ("submit", "eligible", "start", "finish")
    }


_QSTAT = """\
Job Id: {id}
    Job_Name = {name}
    Job_Owner = {user}@login1
    resources_used.cpupercent = {cpu_percent}
    resources_used.cput = {cpu_text}
    resources_used.mem = {used_kib}kb
    resources_used.ncpus = {cores}
    resources_used.vmem = {virtual_kib}kb
    resources_used.walltime = {elapsed}
    job_state = F
    queue = {queue}
    server = {cluster}
    Checkpoint = u
    ctime = {submit_text}
    Error_Path = login1:/scratch/{project}/{user}/{name}.e{number}
    exec_host = {exec_host}
    exec_vnode = {exec_vnode}
    Hold_Types = n
    Join_Path = n
    Keep_Files = n
    Mail_Points = a
    mtime = {finish_text}
    Output_Path = login1:/scratch/{project}/{user}/{name}.o{number}
    Priority = 0
    qtime = {submit_text}
    Rerunable = True
{memory}    Resource_List.ncpus = {cores}
{devices}    Resource_List.nodect = {hosts}
    Resource_List.place = scatter
    Resource_List.select = {hosts}:{chunk}
    Resource_List.walltime = {limit}
    stime = {start_text}
    obittime = {finish_text}
    session_id = {first_host}
    substate = 92
    Variable_List = PBS_O_HOME=/home/{user},PBS_O_LANG=C.UTF-8,PBS_O_LOGNAME={user},\
PBS_O_PATH=/usr/local/bin:/usr/bin:/bin,PBS_O_SHELL=/bin/bash,PBS_O_WORKDIR=/scratch/{project}/{user},\
PBS_O_SYSTEM=Linux,PBS_O_QUEUE={queue},PBS_O_HOST=login1
    etime = {eligible_text}
    run_count = 1
    Exit_status = {status}
    project = {project}

"""


def _qstat(fields: Fields) -> pa.Array:
    job = pbs.job_fields(fields) | ctime_fields(fields)
    job["memory"] = optional("    Resource_List.mem = {mib}mb\n", job)
    job["devices"] = optional("    Resource_List.ngpus = {gpus}\n", job)
    return pc.replace_substring_regex(fill(_QSTAT, job), r"(.{78})(.)", "\\1\n\t\\2")


QSTAT = LogFormat(_qstat)

_QACCT = {
    "qname": "{queue:<20}", "hostname": "{host:<20}", "group": "users", "owner": "{user:<20}",
    "project": "{project:<20}", "department": "defaultdepartment", "jobname": "{name:<20}",
    "jobnumber": "{number:<20}", "taskid": "{task_text}", "account": "sge", "priority": "0",
    "qsub_time": "{submit_text}", "start_time": "{start_text}", "end_time": "{finish_text}",
    "granted_pe": "{pe:<20}", "slots": "{cores:<20}", "failed": "{failed:<5}",
    "exit_status": "{exit_status:<20}", "ru_wallclock": "{run_seconds}s", "ru_utime": "{user_cpu}.000s",
    "ru_stime": "{system_cpu}.000s", "ru_maxrss": "{host_used_mib}.000KB", "ru_ixrss": "0.000B",
    "ru_ismrss": "0.000B", "ru_idrss": "0.000B", "ru_isrss": "0.000B", "ru_minflt": "{page_faults:<20}",
    "ru_majflt": "0", "ru_nswap": "0", "ru_inblock": "576", "ru_oublock": "8", "ru_msgsnd": "0",
    "ru_msgrcv": "0", "ru_nsignals": "0", "ru_nvcsw": "190", "ru_nivcsw": "21", "cpu": "{cpu}.000s",
    "mem": "{gb_seconds}.000GBs", "io": "208.896MB", "iow": "0.000s", "maxvmem": "{virtual_mib}.000MB",
    "arid": "undefined", "ar_sub_time": "undefined", "category": "{category}",
}  # fmt: skip


def _qacct(fields: Fields) -> pa.Array:
    own = {
        "task_text": fields["task"].cast(pa.string()).fill_null("undefined"),
        "host_used_mib": fields["host_used_kib"] // 1024,  # qacct scales this count of KB as if of bytes
        "virtual_mib": fields["virtual_kib"] // 1024,
    }
    lines = "".join(
        f"{key:<13}{value if '{' in value else value.ljust(20)}\n" for key, value in _QACCT.items()
    )
    return fill(f"{'=' * 62}\n{lines}", sge.job_fields(fields) | ctime_fields(fields) | own)


QACCT = LogFormat(_qacct)


def _vovsql(fields: Fields) -> pa.Array:
    own = {"ram": optional(" RAM/{mib}", fields), "used_mib": fields["used_kib"] // 1024}
    return fill(
        " {number} {submit} {start} {finish} {{CORES/{cores}{ram} linux64}} {exit_status} {used_mib} "
        "{used_mib} {cpu}000 0 \n",
        fields | own,
    )


VOVSQL = LogFormat(_vovsql, header="\n")

_SWF_LEAD_SECONDS = 30 * 86_400  # runs in flight when the log opens were submitted before it
_SWF_STATUS = {"COMPLETED": 1, "CANCELLED": 5, "FAILED": 0, "TIMEOUT": 0, "OUT_OF_MEMORY": 0, "REQUEUED": 0}


def _swf(fields: Fields) -> pa.Array:
    cores = fields["cores"]
    own = {
        "offset": fields["submit"] - (START_EPOCH_SECONDS - _SWF_LEAD_SECONDS),
        "wait": fields["start"] - fields["submit"],
        "core_cpu": fields["cpu"] // cores,
        "core_used_kib": fields["used_kib"] // cores,
        "core_kib": pc.multiply(fields["core_mib"], 1024).fill_null(-1),
        "status": lookup(fields["state"], _SWF_STATUS),
        **{name: pc.ascii_ltrim(fields[name], "userproject0") for name in ("user", "project")},
        "queue": 1 + np.sign(fields["hosts"] - 1),
    }
    return fill(
        "{number:>5} {offset:>8} {wait:>6} {run_seconds:>6} {cores:>4} {core_cpu:>6} {core_used_kib:>5} "
        "{cores:>4} {time_limit_seconds:>6} {core_kib:>7} {status:>2} {user:>3} {project:>3}  -1 {queue:>2} "
        "-1 -1 -1\n",
        fields | own,
    )


SWF = LogFormat(
    _swf,
    header="; Version: 2.2\n; Computer: synthetic\n; Preemption: No\n"
    f"; UnixStartTime: {START_EPOCH_SECONDS - _SWF_LEAD_SECONDS}\n; MaxNodes: 4096\n; MaxProcs: 262144\n;\n",
)
