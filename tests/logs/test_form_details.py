"""What is particular to each further form, on records small enough to check by eye."""

import json
import re
from datetime import UTC, datetime

import pytest

from pipeline.schedulers.accelerator import vovsql
from pipeline.schedulers.pbs import qstat
from pipeline.schedulers.slurm import fields as slurm
from pipeline.support.errors import HpccostError

NOON = int(datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp())


def epochs(parsed, name):
    return [int(each.timestamp()) for each in parsed.column(name)]


def picked(parsed, *names):
    return tuple(parsed.job[name] for name in names)


def swf(job=1, submit=100, wait=20, run=600, allocated=4, requested=4, status=1):
    return f"{job} {submit} {wait} {run} {allocated} 500 1024 {requested} 3600 2097152 {status} 7 8 -1 2 -1 -1 -1\n"


SWF_HEADER = f"; UnixStartTime: {NOON}\n; MaxNodes: 10\n; MaxProcs: 160\n"


@pytest.mark.parametrize("blank", [" ", "\t", "   "])
def test_swf_amounts_are_per_processor(parse, blank):
    parsed = parse(SWF_HEADER + swf().replace(" ", blank))
    names = ("num_cores", "requested_mem_gb", "used_mem_gb", "cpu_seconds", "cores_per_host", "num_hosts")
    assert picked(parsed, *names) == (4, 8, 4 / 1024, 2000, 16, None)
    assert picked(parsed, "user", "project", "queue", "partition") == ("7", "8", "2", None)
    assert (epochs(parsed, "start_time"), epochs(parsed, "finish_time")) == ([NOON + 120], [NOON + 720])


def test_swf_settings(parse):
    settings = ["site.swf.cores_per_processor=8", "site.swf.start_date='2026-03-02T12:00:00'"]
    parsed = parse("; MaxNodes: 10\n; MaxProcs: 10\n" + swf(wait=-1), settings=settings)
    assert picked(parsed, "num_cores", "cores_per_host", "requested_mem_gb") == (32, 8, 8)
    assert epochs(parsed, "start_time") == [NOON + 100]
    assert parsed.assumed("site.swf.start_date") == parsed.assumed("site.swf.cores_per_processor") == 1


def test_swf_epoch_times_get_no_offset(parse):
    assert epochs(parse(SWF_HEADER + swf(submit=NOON)), "submit_time") == [NOON]


def test_swf_unknowns(parse):
    lines = [swf(1, allocated=-1, requested=6), swf(2, run=-1, status=5), swf(3, allocated=-1, requested=-1)]
    parsed = parse(SWF_HEADER + "".join(lines) + swf(4, run="x"))
    assert (parsed.job["num_cores"], parsed.ledger.invalid) == (6, 1)
    assert parsed.ledger.skipped == {"never_started": 1, "size_not_logged": 1}


@pytest.mark.parametrize("preemption", ["Double", "Yes", "No"])
def test_a_preempted_swf_job_is_billed_once(parse, small_chunks, preemption):
    small_chunks()
    log = f"; Preemption: {preemption}\n{SWF_HEADER}"
    for job in range(1, 201):
        log += "" if preemption == "Yes" else swf(job, run=600)
        log += swf(job, run=400, status=2) + swf(job, submit=-1, wait=50, run=200, status=3)
    parsed = parse(log)
    assert sum(parsed.column("run_seconds")) == 200 * 600
    assert max(epochs(parsed, "finish_time")) == NOON + 720 + 50 * (preemption == "Yes")


def test_joined_swf_logs_with_different_origins_are_refused(parse):
    with pytest.raises(HpccostError, match="begin at different times"):
        parse(SWF_HEADER + swf() + "; UnixStartTime: 1500000000\n" + swf())


def fixed(**changed):
    """A column given as (value, width) has that width; None leaves it out."""
    columns = {
        **{"JobID": "7", "JobName": "数据 two", "Partition": "cpu", "State": "COMPLETED"},
        **{"Start": "2026-03-02T12:00:00", "End": "2026-03-12T12:00:00", "Elapsed": "10-00:00:00"},
        **{"AllocCPUS": "4", "NNodes": "1", "ReqMem": "8G", "AllocTRES": "billing=4,cpu=4,mem=8G,node=1"},
    } | changed
    lines = [b"", b"", b""]
    for name, cell in columns.items():
        if cell is not None:
            value, width = cell if isinstance(cell, tuple) else (cell, 40)
            value = value.encode() if len(value) <= width else value.encode()[: width - 1] + b"+"
            for row, text in enumerate((name.encode(), b"-" * width, value)):
                lines[row] += text.rjust(width) + b" "
    return b"\n".join(lines) + b"\n"


CUT_TRES = ("billing=4,cpu=4,mem=8G,node=1", 10)


@pytest.mark.parametrize(
    "changed",
    [
        {},
        {"JobName": ("a very long name", 10), "NodeList": ("node[001-100,200]", 15)},
        {"Elapsed": ("10-00:00:00", 10)},
        {"End": ("2026-03-12T12:00:00", 10)},
        {"AllocTRES": CUT_TRES},
        {"AllocTRES": (CUT_TRES[0], 26), "AllocCPUS": None, "ReqMem": None, "Partition": "gpu"},
        {"ReqMem": ("8388608.00K", 10)},
        {"JobID": ("123456789_1000", 12), "JobIDRaw": "123457789"},
    ],
    ids=str,
)
def test_a_cut_value_that_is_not_needed_is_harmless(parse, changed):
    parsed = parse(fixed(**changed))
    assert picked(parsed, "num_cores", "max_mem_gb", "num_hosts", "run_seconds") == (4, 8, 1, 864_000)
    assert "+" not in parsed.job["job_id"]


@pytest.mark.parametrize(
    ("changed", "problem"),
    [
        ({"JobID": ("123456789_1000", 12)}, "cuts off the job id"),
        ({"Start": ("2026-03-02T12:00:00", 16)}, "cuts off the start"),
        ({"Elapsed": ("10-00:00:00", 10), "End": None}, "cuts off the run time"),
        ({"AllocTRES": ("billing=4,cpu=48,mem=8G", 16), "AllocCPUS": None}, "cuts off the core count"),
        ({"AllocTRES": CUT_TRES, "ReqMem": None}, "cuts off the memory"),
        ({"AllocTRES": CUT_TRES, "Partition": "gpu"}, "cuts off the GPU count"),
        ({"AllocTRES": ("cpu=4,gres/gpu=16,mem=8G", 17)}, "cuts off the GPU count"),
        ({"Start": "Ystday 12:00", "End": "2 Mar 12:00"}, "relative"),
    ],
)
def test_a_cut_value_that_matters_is_refused_with_the_good_command(parse, changed, problem):
    with pytest.raises(HpccostError, match=f"(?s){problem}.*{re.escape(slurm.EXPORT_COMMAND)}"):
        parse(fixed(**changed))


def test_gpus_that_are_cut_off_can_come_from_elsewhere(parse):
    cut = {"AllocTRES": CUT_TRES, "Partition": "gpu"}
    assert parse(fixed(**cut, ReqTRES="cpu=4,gres/gpu=2,mem=8G")).job["num_gpus"] == 2
    assert parse(fixed(**cut), settings=["site.gpus={gpu: {count: 3}}"]).job["num_gpus"] == 3


def test_a_cut_state_is_completed(parse):
    assert parse(fixed(State=("OUT_OF_MEMORY", 10))).job["state"] == "OUT_OF_MEMORY"
    assert parse(fixed(State=("CANCELLED by 5", 10))).job["state"] == "CANCELLED"


def test_fixed_width_without_a_header_is_refused(parse):
    with pytest.raises(HpccostError, match="lacks the header"):
        parse(fixed().split(b"\n")[2])


def test_jobcomp_is_not_misled_by_names_or_by_its_request(parse):
    parsed = parse(
        "JobId=9 UserId=ann(5) GroupId=lab(6) Name=redo JobId=1 ProcCnt=2 JobState=PENDING Partition=cpu "
        "TimeLimit=90 StartTime=2026-03-02T12:00:00 EndTime=2026-03-02T12:10:00 NodeList=n[1-2] NodeCnt=2 "
        "ProcCnt=64 WorkDir=/my work ReservationName= Tres=cpu=2,mem=4G,node=1 Account=lab ExitCode=0:9 \n"
    )
    names = ("job_id", "user", "state", "num_cores", "num_hosts", "time_limit_seconds", "exit_status")
    assert picked(parsed, *names) == ("9", "ann", "REQUEUED", 64, 2, 5400, 137)


def sacct_job(job_id, wrap=lambda number: number, **changed):
    def step(peak, seconds):
        used = {"total": [{"type": "mem", "id": 2, "count": peak}]}
        return {"tres": {"requested": used}, "time": {"total": {"seconds": seconds, "microseconds": 500_000}}}

    granted = [
        ("cpu", "", 8),
        ("mem", "", 2048),
        ("energy", "", -2),
        ("gres", "gpu:a100", 2),
        ("gres", "gpu", 2),
    ]
    return {
        "account": 'a "}] lab\\',
        "allocation_nodes": 1,
        "association": {"account": "lab"},
        "array": {"job_id": 5, "task_id": wrap(job_id)},
        "job_id": job_id,
        "time": {"submission": NOON, "start": NOON, "end": NOON + 60, "elapsed": 60, "limit": wrap(10)},
        "steps": [step(2**30, 10), step(2**29, 20)],
        "tres": {
            "allocated": [{"type": kind, "name": name, "count": count} for kind, name, count in granted]
        },
    } | changed


@pytest.mark.parametrize("indent", [None, 2])
def test_sacct_json_of_old_and_new_releases_in_one_file(parse, indent):
    new = sacct_job(2, lambda number: {"set": True, "infinite": False, "number": number})
    parsed = parse(
        "".join(json.dumps({"jobs": [job], "errors": []}, indent=indent) for job in (sacct_job(1), new))
    )
    assert (parsed.column("job_id"), parsed.ledger.invalid) == (["5_1", "5_2"], 0)
    wanted = {"num_cores": 8, "max_mem_gb": 2, "num_gpus": 2, "gpu_model": "a100", "used_mem_gb": 1}
    wanted |= {"cpu_seconds": 31, "time_limit_seconds": 600, "project": 'a "}] lab\\'}
    assert {name: parsed.column(name) for name in wanted} == {
        name: [each] * 2 for name, each in wanted.items()
    }


def test_a_json_value_of_the_wrong_type_costs_one_record(parse):
    parsed = parse(json.dumps({"jobs": [sacct_job(1), sacct_job(2, time="soon"), sacct_job(3)]}))
    assert (parsed.column("job_id"), parsed.ledger.invalid) == (["5_1", "5_3"], 1)


@pytest.mark.parametrize(
    ("log", "problem"),
    [
        ('{"meta": {"Slurm": {}}, "jobs": [\n], "errors": []}', "the log is empty"),
        ('{"meta": {"Slurm": {}}, "jobs": [{"account": "a", "job_state": "RUNNING"}]}', "squeue"),
        ('{"timestamp": 1, "pbs_version": "23"}', "the log is empty"),
        ("<Data><Job><Job_Id>1.x</Job_Id></Job></Data>", re.escape(qstat.TORQUE_EXPORT_COMMAND)),
        (f" 1 {NOON} {NOON} {NOON} linux64 0\n", re.escape(vovsql.EXPORT_COMMAND)),
    ],
)
def test_near_misses_are_named(parse, log, problem):
    with pytest.raises(HpccostError, match=problem):
        parse(log)


def qstat_job(job="1.pbs", **changed):
    attributes = {
        **{"Job_Owner": "ann@login", "resources_used.walltime": "00:30:00", "job_state": "F"},
        **{"ctime": "Mon Mar  2 11:00:00 2026", "exec_host": "big/0*1\n\t6+b\n\tig2/0*16"},
        **{"stime": "Mon Mar  2 12:00:00 2026"},
    } | changed
    return (
        f"Job Id: {job}\n"
        + "".join(f"    {key} = {value}\n" for key, value in attributes.items() if value)
        + "\n"
    )


@pytest.mark.parametrize("indent", ["\t", " " * 8])
def test_qstat_joins_values_wrapped_in_mid_word(parse, indent):
    parsed = parse(qstat_job().replace("\t", indent))
    assert picked(parsed, "num_cores", "num_hosts", "run_seconds", "user") == (32, 2, 1800, "ann")


def test_qstat_states(parse):
    parsed = parse(
        qstat_job("1.pbs", job_state="R")
        + qstat_job("2.pbs", job_state="R", **{"resources_used.walltime": None})
        + qstat_job("3.pbs", job_state="Q")
        + qstat_job("4[].pbs", job_state="B")
    )
    assert picked(parsed, "state", "run_seconds") == ("RUNNING", 1800)
    assert parsed.ledger.skipped == {"array_parent": 1, "never_started": 1, "still_running": 1}


def test_qstat_in_the_hour_that_autumn_repeats(parse):
    log = qstat_job(stime="Sun Nov  1 01:45:00 2026", obittime="Sun Nov  1 01:15:00 2026")
    parsed = parse(log, settings=["site.timezone=America/New_York"])
    assert picked(parsed, "start_time", "run_seconds") == (datetime(2026, 11, 1, 5, 45, tzinfo=UTC), 1800)


def test_a_run_in_qstat_and_in_the_accounting_log_is_billed_once(parse):
    record = (
        f"03/02/2026 12:30:00;E;1.pbs;ctime={NOON - 3600} start={NOON} end={NOON + 1800} exec_host=big/0*32\n"
    )
    assert parse(qstat_job(), record).ledger.skipped == {"duplicate": 1}


def test_qstat_json_with_text_that_pbs_did_not_escape(parse):
    parsed = parse(
        '{"pbs_version": "19",\n"Jobs": {\n"1.pbs": {\n"job_state": "F",\n"exec_host": "n/0*4",\n'
        '"stime": "Mon Mar  2 12:00:00 2026",\n"obittime": "Mon Mar  2 12:10:00 2026",\n'
        '"Variable_List": {\n"PS1": "say "hi" \\w",\n"ID": 007\n}\n}\n}\n}\n'
    )
    assert picked(parsed, "num_cores", "run_seconds") == (4, 600)


def qacct_record(start, end, **changed):
    attributes = {
        **{"qname": "all.q", "hostname": "n1", "jobnumber": 4, "taskid": "undefined"},
        **{"qsub_time": "Mon Mar  2 11:00:00 2026", "granted_pe": "mpi", "slots": 8, "failed": 0},
        **{"start_time": f"Mon Mar  2 12:{start:02}:00 2026", "end_time": f"Mon Mar  2 12:{end:02}:00 2026"},
        **{"ru_maxrss": "2.000MB", "cpu": "10.000s", "maxvmem": "3.000GB"},
    } | changed
    return "=" * 62 + "\n" + "".join(f"{key:<13}{value}\n" for key, value in attributes.items())


def test_qacct_tells_tasks_from_reruns_across_files(parse):
    tasks = qacct_record(1, 4, hostname="n2") + qacct_record(5, 10, hostname="n3")
    parsed = parse(tasks, qacct_record(0, 10, failed="25  : rescheduling") + qacct_record(20, 25))
    assert parsed.ledger.skipped == {"step": 2}
    assert (parsed.column("run_seconds"), parsed.column("state")) == ([600, 300], ["REQUEUED", "COMPLETED"])
    assert (parsed.column("num_hosts"), parsed.column("cpu_seconds")) == ([3, None], [30, 10])


@pytest.mark.parametrize("printed", ["2.000MB", "2097152"])
def test_qacct_prints_ru_maxrss_as_a_count_of_kilobytes(parse, printed):
    assert parse(qacct_record(0, 1, ru_maxrss=printed)).job["used_mem_gb"] == 2


@pytest.mark.parametrize("start", ["03/02/2026 12:00:00.250", "2026-03-02 12:00:00.250000"])
def test_qacct_of_univa_and_open_cluster_scheduler(parse, start):
    log = qacct_record(0, 5, start_time=start, pe_taskid="NONE", maxrss="1.500G")
    parsed = parse(log + qacct_record(0, 6, pe_taskid="1.n1", ru_maxrss=0) + "Total System Usage\n")
    assert picked(parsed, "run_seconds", "used_mem_gb") == (300, 1.5)


@pytest.mark.parametrize("group", ["usage", "eusage"])
def test_ocs_tasks_and_usage(parse, group):
    job = {"job_number": 3, "qname": "q", "hostname": "n1", "granted_pe": "mpi", "slots": 4}
    job |= {"start_time": NOON * 10**6 + 999_999, "end_time": (NOON + 60) * 10**6}
    job["usage"] = {group: {"cpu": 1.25, "maxrss": 2.0**34}}
    parsed = parse(
        f"# Version: 9\n{json.dumps(job | {'pe_taskid': '1.n2', 'hostname': 'n2'})}\n{json.dumps(job)}\n"
    )
    assert picked(parsed, "num_cores", "run_seconds", "cpu_seconds", "used_mem_gb") == (4, 60, 2.5, 32)


@pytest.mark.parametrize(
    ("resources", "cores", "memory_gb"),
    [
        ("{CORES/4 RAM/2048 linux64}", 4, 2),
        ("{RAMTOTAL#64000 CORESTOTAL#32 !RAM/9}", 1, None),
        ('{{License:a b} "CORES/9" (CORES/2 | CORES/8) RAM#512}', 2, 0.5),
        ("RAM/1024", 1, 1),
        ("{}", 1, None),
    ],
)
def test_accelerator_resources(parse, resources, cores, memory_gb):
    parsed = parse(f" 5 {NOON} {NOON + 5} {NOON + 3605} {resources} 0 512 900 1.8e+06 0 ann \n")
    names = ("num_cores", "requested_mem_gb", "used_mem_gb", "cpu_seconds", "run_seconds", "user")
    assert picked(parsed, *names) == (cores, memory_gb, 0.5, 1800, 3600, "ann")


def test_accelerator_never_invents_a_start(parse):
    log = "".join(f" 5 {NOON} {start} {NOON + 60} linux64 1 0 0 0 10 \n" for start in (0, "{}", NOON))
    parsed = parse(log)
    assert (picked(parsed, "state", "run_seconds"), parsed.ledger.skipped) == (
        ("FAILED", 50),
        {"never_started": 2},
    )
