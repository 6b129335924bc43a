"""Job ads, with figures worked out by hand from the manual's job attributes."""

import json

import pytest

import pipeline
from pipeline.support.errors import HpccostError
from tests.logs.builders import T0, epochs, htcondor, noted, picked

RETRIED = {"JobCurrentStartDate": T0 + 3000, "RemoteWallClockTime": 1600.0}  # 1,000 seconds, then 600


def history(**changes):
    return htcondor(**{"RequestCpus": 2, "RequestMemory": 1024} | changes)


def test_the_shared_case(parse, shared):
    parsed = parse(shared / "cases/htcondor-history.txt")
    assert picked(parsed, "job_id", "num_cores", "max_mem_gb", "num_gpus", "user") == ("41.0", 4, 8, 1, "ann")


@pytest.mark.parametrize("table", ["jobs.csv", "jobs.parquet", None])
def test_an_id_keeps_its_process_number_through_the_job_table(tmp_path, table):
    (tmp_path / "history").write_text(history(ClusterId=41, ProcId=0))
    parsed = pipeline.parse(tmp_path / "history", table and tmp_path / table)
    assert pipeline.explain(tmp_path / table if table else parsed, "41.0")[0].job_id == "41.0"


@pytest.mark.parametrize(
    ("changes", "wanted"),
    [
        ({"CpusProvisioned": 8, "MemoryProvisioned": 2048, "GPUsProvisioned": 1}, (8, 1, 0)),
        ({"RequestCpus": None, "requestgpus": 2}, (1, 1, 2)),
        ({"RequestCpus": "Cores * 2", "Cores": 3, "RequestMemory": "RequestCpus * 2048"}, (6, 12, 0)),
        ({"RequestMemory": "MemoryUsage ?: 1", "MemoryUsage": "(RSS + 1023) / 1024", "RSS": 2**21}, (2, 2, 0)),
        ({"RequestMemory": "MemoryUsage * 3", "MemoryProvisioned": 4096, "ResidentSetSize": 2**21}, (2, 4, 0)),
        ({"RequestMemory": "MemoryUsage", "MemoryProvisioned": 128, "ResidentSetSize": 2**21}, (2, 2, 0)),
        ({"RequestMemory": "TARGET.Memory"}, (2, None, 0)),
        ({"RequestGPUs": "TARGET.GPUs", "GPUsProvisioned": 4}, (2, 1, 4)),
        ({"JobUniverse": 11, "MinHosts": 3, "RequestGPUs": 1}, (6, 3, 3)),
        ({"JobUniverse": 11, "MinHosts": 1, "AllRemoteHosts": '"slot1@a,slot1@b"'}, (4, 2, 0)),
    ],
)  # fmt: skip
def test_sizes(parse, changes, wanted):
    assert picked(parse(history(**changes)), "num_cores", "requested_mem_gb", "num_gpus") == wanted


def test_names_and_the_way_it_ended(parse):
    names = {
        "RequestGPUs": 1,
        "RequireGPUs": 'DeviceName == "NVIDIA A100"',
        "ConcurrencyLimits": '"verdi,VCS:2"',
    }
    parsed = parse(history(**names, ExitBySignal="true", ExitSignal=9, ExitCode=0))
    wanted = ("NVIDIA A100", "vcs=2,verdi=1", "FAILED", 137)
    assert picked(parsed, "gpu_model", "licenses", "state", "exit_status") == wanted


def test_earlier_attempts_are_a_run_of_their_own(parse):
    use = {"RemoteUserCpu": 50, "CumulativeRemoteUserCpu": 120}
    log = history(**RETRIED, **use, CumulativeSuspensionTime=110, CommittedSuspensionTime=10)
    parsed = parse(log, log)
    assert parsed.column("state") == ["REQUEUED", "COMPLETED"]
    assert (epochs(parsed, "start_time"), epochs(parsed, "finish_time")) == (
        [T0, T0 + 3000],
        [T0 + 1000, T0 + 3600],
    )
    assert (parsed.column("run_seconds"), parsed.column("cpu_seconds")) == ([900, 590], [70, 50])
    assert (noted(parsed, "earlier attempts"), parsed.ledger.skipped) == (1, {"duplicate": 2})
    assert parse(log, settings=["workload.starttime=2026-03-01T08:30:00"]).job["run_seconds"] == 590


@pytest.mark.parametrize("attempts", [{}, RETRIED, RETRIED | {"LastRemoteWallClockTime": 600.0}])
def test_a_job_removed_long_after_it_ran_is_billed_for_its_wall_clock(parse, attempts):
    parsed = parse(history(**attempts, JobStatus=3, CompletionDate=0, EnteredCurrentStatus=T0 + 900_000))
    assert sum(parsed.column("run_seconds")) == (1600 if attempts else 3600)
    assert parsed.column("state")[-1] == "CANCELLED"


def test_records_that_are_no_job(parse):
    unstarted = {"JobStartDate": None, "JobCurrentStartDate": None, "RemoteWallClockTime": 0.0}
    skipped = history(JobUniverse=7) + history(JobStatus=2) + history(JobStatus=3, **unstarted)
    run_together = history(ClusterId=2).partition("***")[0] + history(ClusterId=3)
    ledger = parse(skipped + history(RequestGPUs="TARGET.GPUs") + run_together + history(**RETRIED)).ledger
    assert ledger.skipped == {"outside_pool": 1, "still_running": 1, "never_started": 1}
    assert (ledger.jobs, ledger.invalid) == (2, 2)


@pytest.mark.parametrize("layout", [{}, {"indent": 0}, {"indent": 4}, {"separators": (",", ":")}])
def test_json_however_it_is_laid_out(parse, small_chunks, layout):
    small_chunks()
    more = {
        "ToE": {"Who": "itself"},
        "Args": '{"a": 1}',
        "RequestMemory": "/Expr(max({ RequestCpus * 1024,1 }))/",
    }
    ad = {"ClusterId": 1, "JobStatus": 4, "JobStartDate": T0, "CompletionDate": T0 + 60, "RequestCpus": 2}
    parsed = parse(json.dumps([ad | more | {"ProcId": job} for job in range(99)], **layout))
    assert (parsed.column("max_mem_gb"), parsed.ledger.invalid) == ([2] * 99, 0)


@pytest.mark.parametrize("spell", [float, str])
def test_json_whose_numbers_were_rewritten(parse, spell):
    ad = {"ClusterId": 41, "ProcId": 0, "JobStatus": 4, "JobStartDate": T0, "CompletionDate": T0 + 60}
    parsed = parse(json.dumps([{name: spell(value) for name, value in ad.items()}]))
    assert picked(parsed, "job_id", "run_seconds") == ("41.0", 60)


def test_the_epoch_history_is_refused(parse):
    with pytest.raises(HpccostError, match="epoch history"):
        parse(history().replace("*** ", "*** EPOCH "))
