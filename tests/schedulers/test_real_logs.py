"""Real logs against figures from elsewhere: separate scripts, the jobs themselves, and Open XDMoD."""

import csv
import json

import pandas as pd
import pytest

from pipeline.support.errors import HpccostError
from tests.schedulers import oracles


@pytest.fixture(scope="module")
def logs(shared):
    return shared / "logs"


def rows(path, **dialect):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, **dialect))


def resize_overlap(path):
    """The core-seconds that are logged twice: a resized job's last row also covers its RESIZING row."""
    logged = rows(path, delimiter="|")
    (before,) = (row for row in logged if row["State"] == "RESIZING")
    (after,) = (row for row in logged if row["JobID"] == before["JobID"] and row is not before)
    assert after["Start"] == before["Start"]
    return int(after["AllocCPUS"]) * int(before["ElapsedRaw"])


def test_runs_and_core_seconds(parse, logs):
    expected = [
        row for row in rows(logs / "EXPECTED.tsv", delimiter="\t") if not row["path"].startswith("swf")
    ]
    assert len(expected) == 7
    for row in expected:
        parsed = parse(logs / row["path"])
        jobs = parsed.jobs
        span = (jobs.finish_time - jobs.start_time).dt.total_seconds().astype(int)
        seconds = jobs.run_seconds if row["seconds_from"] == "run_seconds" else span
        found = len(jobs), (jobs.num_cores * seconds).sum(), parsed.ledger.invalid
        once = int(row["core_seconds"]) - (
            resize_overlap(logs / row["path"]) if "slurm/live" in row["path"] else 0
        )
        # The table of expected figures counts finished runs.
        unended = oracles.pbs_unended(*sorted((logs / row["path"]).iterdir())) if "pbs" in row["path"] else {}
        assert found == (int(row["runs"]) + len(unended), once + sum(unended.values()), 0), row["path"]


def test_leuven_gets_its_gpus_from_the_partition(parse, logs):
    parsed = parse(logs / "pbs/leuven")
    assert parsed.assumed("site.gpus") == (parsed.jobs.num_gpus > 0).sum() == 202
    assert (parsed.ledger.skipped["never_started"], parsed.ledger.skipped["duplicate"]) == (1956, 3)


def beside_truth(jobs, truth_file):
    truth = pd.read_csv(truth_file, dtype={"job_id": str}).query("ran == 'yes'")
    jobs = jobs.sort_values("start_time", kind="stable")
    return jobs.assign(run=jobs.groupby("job_id").cumcount()).merge(
        truth, on=["job_id", "run"], suffixes=("", "_")
    )


def test_slurm_agrees_with_what_jobs_saw(parse, logs):
    jobs = parse(logs / "slurm/live/sacct_P_ALL_duplicates.txt").jobs
    both = beside_truth(jobs, logs / "slurm/live/truth.csv")
    assert len(both) == len(jobs) - 1  # the resized job's second row
    for ours, theirs in {"num_cores": "alloc_cpus", "num_hosts": "nodes", "num_gpus": "gpus"}.items():
        assert both[ours].tolist() == both[theirs].tolist()
    assert both.state.tolist() == both.outcome.tolist()
    assert both.max_mem_gb.tolist() == pytest.approx(both.total_mem_gib.tolist(), rel=1e-3)
    assert both.set_index("name").cpu_seconds["bare_srun"] < 1  # its SubmitLine holds "||"
    steady = both.query("outcome not in ('RESIZING', 'RUNNING')")
    assert steady.run_seconds.tolist() == pytest.approx(steady.seconds_run.tolist(), abs=2.5)


def test_grid_engine_agrees_with_what_jobs_saw(parse, logs):
    jobs = parse(logs / "sge/live/accounting").jobs
    both = beside_truth(jobs, logs / "sge/live/truth.csv")
    assert len(both) == len(jobs)
    assert both.num_cores.tolist() == both.alloc_cpus.tolist()
    assert both.num_gpus.tolist() == both.gpus.tolist()
    asked = both[both.asked.str.contains("h_vmem")]
    assert asked.requested_mem_gb.tolist() == pytest.approx(asked.total_mem_gib.tolist(), rel=1e-5)
    assert 0.2 < both.set_index("name").used_mem_gb["busy"] < 0.22


@pytest.mark.parametrize(
    ("name", "differs", "zone"),
    [
        ("sacct_P_ALL_duplicates.txt", [], "UTC"),
        ("sacct_P_fields_X.txt", [], "UTC"),
        ("sacct_P_fields_epoch.txt", [], "Asia/Tokyo"),
        ("sacct_P_fields_noconvert.txt", [], "UTC"),
        ("sacct_P_fields_tz_new_york.txt", [], "America/New_York"),
        ("sacct_P_fields_units_G.txt", [], "UTC"),
        ("sacct_delimiter_bang.txt", [], "UTC"),
        ("sacct_delimiter_hash.txt", [], "UTC"),
        ("sacct_trailing_pipe_fields.txt", [], "UTC"),
        ("sacct_P_noheader_26_fields.txt", ["num_gpus", "max_mem_gb", "user"], "UTC"),
        ("sacct_P_noheader_units_M_12_fields.txt", ["num_cores", "num_gpus", "max_mem_gb", "queue"], "UTC"),
    ],
)
def test_dumps_of_one_cluster_give_one_table(parse, logs, name, differs, zone):
    columns = {"job_id", "num_cores", "num_gpus", "num_hosts", "max_mem_gb", "start_time", "finish_time"}
    columns = sorted((columns | {"run_seconds", "state", "exit_status", "queue", "user"}) - set(differs))
    parsed = parse(logs / "slurm/live" / name, settings=[f"site.timezone={zone}"])
    found, wanted = (
        jobs.query("state not in ('RUNNING', 'REQUEUED')")[columns].reset_index(drop=True)
        for jobs in (parsed.jobs, parse(logs / "slurm/live/sacct_P_fields.txt").jobs)
    )
    assert parsed.ledger.invalid == 0
    pd.testing.assert_frame_equal(found, wanted, atol=0.01)


# By line, what the record itself says where XDMoD has no figure or a wrong one.
READ_BY_EYE = {
    "lsf/xdmod": {1: {"num_cores": 128, "num_hosts": 8}, 2: {"num_cores": 8, "num_hosts": 4}},  # its hosts
    "pbs/xdmod": {
        6: {"num_cores": 28, "num_hosts": 1},  # nodes=1:ppn=28
        8: {"num_gpus": 2},  # Resource_List.gpu=2
        9: {"num_cores": 48},  # XDMoD has 2, where select, exec_vnode and the usage all say 48
    },
    "sge/xdmod-sge": {1: {"num_hosts": 1}, 2: {"num_hosts": 1}},  # one slot
    "sge/xdmod-uge": {1: {"num_hosts": 1}, 2: {"num_hosts": 1}},  # one slot, and 16 threads
}


def xdmod(parse, log):
    """Each line as a log of its own, since they share ids, with XDMoD's result for it."""
    expected = json.loads((log.parent / "expected" / f"{log.stem}.json").read_bytes())
    results = expected.values() if isinstance(expected, dict) else expected
    return zip(map(parse, log.read_bytes().splitlines()), results, strict=True)


@pytest.mark.parametrize(
    ("log", "cores", "start", "end", "user"),
    [
        ("lsf/xdmod/accounting-logs.log", None, "start_time", "event_time", "user_name"),
        ("pbs/xdmod/accounting-logs.log", "resources_used_cpus", "start", "end", "user"),
        ("sge/xdmod-sge/accounting-logs.log", "slots", "start_time", "end_time", "owner"),
        ("sge/xdmod-uge/accounting-logs.log", "slots", "start_time", "end_time", "owner"),
        ("slurm/xdmod/accounting-logs.log", "ncpus", "start_time", "end_time", "user_name"),
    ],
)
def test_agreement_with_xdmod(parse, logs, log, cores, start, end, user):
    by_eye = READ_BY_EYE.get(log.rpartition("/")[0], {})
    for line, (parsed, wanted) in enumerate(xdmod(parse, logs / log), 1):
        if wanted.get("ncpus") == "0":
            assert parsed.ledger.skipped == {"never_started": 1}
            continue
        job = parsed.job
        assert (job["start_time"].timestamp(), job["finish_time"].timestamp()) == (
            int(wanted[start]),
            int(wanted[end]),
        )
        assert job["user"] == wanted[user]
        theirs = {
            "num_cores": wanted.get(cores),
            "num_hosts": wanted.get("resources_used_nodes", wanted.get("nnodes")),
            "num_gpus": wanted.get(
                "resources_used_gpus", wanted.get("ngpus", wanted.get("resource_list_gpu", 0))
            ),
        } | by_eye.get(line, {})
        assert {name: job[name] for name in theirs} == {name: int(value) for name, value in theirs.items()}


def test_gres_agrees_with_xdmod(parse, logs):
    for parsed, gpus in xdmod(parse, logs / "slurm/xdmod-old/accounting-logs-with-gpu-gres.log"):
        assert parsed.job["num_gpus"] == gpus


@pytest.mark.parametrize(
    ("log", "jobs", "invalid"),
    [
        ("lsf/damaged/lsb.acct", 4, 1),
        ("lsf/damaged/lsb.acct.missing-fields", 1, 0),
        ("lsf/damaged/lsb.acct.record-type", 4, 1),
        ("lsf/xdmod/utf8-multibyte-chars.log", 1, 0),
        ("pbs/ncar-pbspro.log", 5, 0),
        ("slurm/xdmod/utf8-multibyte-chars.log", 1, 0),
        ("slurm/aws/sacct-array.txt", 8, 0),
        ("slurm/gcm/sample-sacct-multiple-multiline.txt", 2, 0),
        ("slurm/gcm/sample-sacct-output-invalid-utf8.txt", 2, 0),
        ("slurm/gcm/sample-sacct-output.txt", 0, 0),
        ("slurm/gcm/sample-sacct-running-output.txt", 0, 0),
    ],
)
def test_awkward_logs(parse, logs, log, jobs, invalid):
    ledger = parse(logs / log).ledger
    assert (ledger.jobs, ledger.invalid) == (jobs, invalid)


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("lsf/aws/lsb.events", "event log"),
        ("sge/live/reporting", "reporting file"),
        ("slurm/live/sacct_P_default_fields.txt", "without these columns"),
        ("slurm/live/sacct_P_fields_relative_time.txt", "relative"),
        ("slurm/live/truth.csv", "not an accounting log"),
        ("job-tables/hpc-cost-simulator.csv", "job table"),
    ],
)
def test_refusals(parse, logs, log, cause):
    with pytest.raises(HpccostError, match=cause):
        parse(logs / log)
