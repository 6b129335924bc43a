"""`collect` against a stand-in for sacct, which can fail and hang on demand."""

import json
import os
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from pipeline.jobs.columns import SCHEMA
from pipeline.jobs.files import read_table, write_table
from pipeline.jobs.ledger import read_ledger
from pipeline.settings import load_config

FAKE = """
import json, os, pathlib, sys, time
home = pathlib.Path(__file__).parents[1]
plan = json.loads((home / "plan.json").read_text())
given = dict(argument.partition("=")[::2] for argument in sys.argv[1:])
with (home / "calls").open("a") as calls:
    print(json.dumps(given | {"TZ": os.environ["TZ"]}), file=calls)
print("JobID|Cluster|Partition|State|Submit|Start|End|ElapsedRaw|AllocTRES")
for job in plan["jobs"]:
    cells = job.split("|")
    if "--jobs" in given and cells[0] not in given["--jobs"].split(","):
        continue
    if "--nodelist" in given and cells[5] < given["--starttime"]:  # as after a change to the cluster's nodes
        continue
    if cells[4 if cells[5] == "None" else 5] <= given["--endtime"] and cells[6] >= given["--starttime"]:
        print(job, flush=True)
if given["--starttime"] == plan["trouble_at"]:
    exec(plan["trouble"])
"""
MARCH = ("--starttime", "2026-03-01", "--endtime", "2026-03-04")


def job(number, start, end, state="COMPLETED", tres="cpu=4,mem=8G,node=1", partition="batch", submit="01T00"):
    begin, finish, submitted = (datetime.fromisoformat(f"2026-03-{time}") for time in (start, end, submit))
    ended = "Unknown" if state == "RUNNING" else finish.isoformat()
    times = f"{submitted.isoformat()}|{begin.isoformat()}|{ended}|{(finish - begin).total_seconds():.0f}"
    return f"{number}|demo|{partition}|{state}|{times}|{tres}"


THREE_DAYS = [job(1, "01T08", "01T09"), job(2, "01T20", "03T02"), job(3, "03T08", "03T09")]


class Site:
    def __init__(self, folder, cli):
        self.root, self.table, self._cli = folder / "slurm root", folder / "jobs.db", cli
        (self.root / "bin").mkdir(parents=True)
        (self.root / "bin/sacct").write_text(f"#!{sys.executable} -SE{FAKE}")
        (self.root / "bin/sacct").chmod(0o755)
        self.command = ["collect", "-o", self.table, "--slurm-root", self.root]

    def plan(self, jobs, trouble=None):
        plan = {"jobs": jobs, "trouble": trouble, "trouble_at": trouble and "2026-03-03T00:00:00"}
        (self.root / "plan.json").write_text(json.dumps(plan))
        (self.root / "calls").write_text("")

    def collect(self, *arguments):
        return self._cli(*self.command, *arguments)

    def calls(self):
        return [json.loads(line) for line in (self.root / "calls").read_text().splitlines()]

    def rows(self, *names):
        rows = [row for batch in read_table(self.table, load_config()) for row in batch.to_pylist()]
        ledger = read_ledger(self.table)
        assert ledger.jobs == len(rows)
        assert ledger.records == ledger.jobs + ledger.invalid + sum(ledger.skipped.values())
        assert all(count > 0 for count in ledger.skipped.values())
        return sorted(tuple(row[name] for name in names) for row in rows)


@pytest.fixture
def site(tmp_path, cli):
    return Site(tmp_path, cli)


def test_overlapping_windows_store_each_run_once(site):
    site.plan([*THREE_DAYS, job(1, "02T08", "02T10", submit="02T00")])
    assert "4 (4 new, 0 still running)" in site.collect(*MARCH)[1]
    assert "4 (0 new, 0 still running)" in site.collect(*MARCH, "--slice-hours", 30)[1]
    assert site.rows("job_id", "run_seconds") == [("1", 3600), ("1", 7200), ("2", 108_000), ("3", 3600)]
    ledger = read_ledger(site.table)
    assert (ledger.starttime, ledger.endtime) == ("2026-03-01T00:00:00Z", "2026-03-04T00:00:00Z")


@pytest.mark.parametrize(
    "final_start", ["03T08", "03T08:05", "03T07:59:55"], ids=["same start", "moved by a boot", "moved back"]
)
def test_a_running_job_is_replaced_by_its_finished_record(site, final_start):
    site.plan([job(1, "03T08", "03T09", "RUNNING")])
    assert "1 still running" in site.collect(*MARCH)[1]
    assert site.rows("state", "run_seconds") == [("RUNNING", 3600)]
    site.plan([job(1, final_start, "04T08")])
    assert site.collect("--endtime", "2026-03-05")[0] == 0
    assert site.calls()[0]["--starttime"] == "2026-03-03T23:00:00"
    assert site.rows("state", "finish_time") == [("COMPLETED", datetime(2026, 3, 4, 8, tzinfo=UTC))]


def test_a_running_job_that_turns_out_never_to_have_started_is_dropped(site):
    site.plan([THREE_DAYS[0], job(2, "03T08", "03T09", "RUNNING")])
    assert "1 still running" in site.collect(*MARCH)[1]
    site.plan(["2|demo|batch|CANCELLED|2026-03-01T00:00:00|None|2026-03-04T01:00:00|0|"])
    assert "0 still running" in site.collect("--endtime", "2026-03-05")[1]
    assert site.rows("job_id") == [("1",)]


def test_a_nodelist_does_not_leave_a_job_running_for_good(site):
    site.plan([job(1, "03T08", "03T09", "RUNNING")])
    assert "1 still running" in site.collect(*MARCH, "--nodelist", "n1")[1]
    site.plan([job(1, "03T08", "04T08")])
    assert "0 still running" in site.collect("--endtime", "2026-03-05", "--nodelist", "n1")[1]
    assert site.rows("state", "run_seconds") == [("COMPLETED", 86_400)]


@pytest.mark.parametrize("submit", ["01T00", "01T08"], ids=["it waited", "it started at once"])
@pytest.mark.parametrize("first_day", ["2026-03-01", "2026-03-03"])
def test_a_resized_job_is_stored_once_at_each_size(site, submit, first_day):
    before = job(1, "01T08", "01T20", "RESIZING", submit=submit)
    site.plan([before, job(1, "01T08", "03T08", tres="cpu=2,node=1", submit="01T20")])
    for day in (first_day, "2026-03-03", "2026-03-01"):
        assert site.collect("--starttime", day, "--endtime", "2026-03-04")[0] == 0
        assert site.rows("num_cores", "run_seconds") == [(2, 36 * 3600), (4, 12 * 3600)]


def test_an_earlier_attempt_leaves_the_running_one(site):
    site.plan([job(1, "01T08", "01T09", "REQUEUED"), job(1, "03T08", "03T09", "RUNNING")])
    site.collect(*MARCH)
    site.collect("--starttime", "2026-03-01", "--endtime", "2026-03-02")
    assert site.rows("state") == [("REQUEUED",), ("RUNNING",)]


def test_a_slice_with_only_an_invalid_record_does_not_stop_the_rest(site, tmp_path):
    bad = job(9, "01T08", "01T09", tres="cpu=many,node=1")
    site.plan([bad, THREE_DAYS[2]])
    assert [site.collect(*MARCH)[0] for _ in range(2)] == [1, 0]
    assert site.rows("job_id") == [("3",)]
    assert (tmp_path / "jobs.db.invalid_records.txt").read_text().splitlines()[2:] == [bad]


def test_the_window_defaults_to_ninety_days_and_never_passes_now(site):
    site.plan([])
    code, _, warning = site.collect("--slice-hours", 2400, "--endtime", "2099-01-01")
    (call,) = site.calls()
    start, end = (datetime.fromisoformat(call[key] + "Z") for key in ("--starttime", "--endtime"))
    assert (code, end - start, "no jobs" in warning) == (0, timedelta(days=90), True)
    assert end <= datetime.now(UTC)


def test_a_gap_is_pointed_out_and_then_filled(site):
    site.plan([job(1, "02T08", "02T09")])
    site.collect("--starttime", "2026-03-01", "--endtime", "2026-03-02")
    assert "gap from 2026-03-02" in site.collect("--starttime", "2026-03-03", "--endtime", "2026-03-04")[2]
    assert "gap" not in site.collect("--endtime", "2026-03-04")[2]
    assert site.rows("job_id") == [("1",)]


def test_only_what_slurm_recorded_is_stored(site):
    site.plan([job(1, "01T08", "01T09", tres="cpu=1,node=1", partition="gpu")])
    settings = ("site.timezone=Asia/Tokyo", "workload.default_max_mem_gb=9", "workload.queues=other")
    site.collect(*MARCH, "--nodelist", "n[1-2]; touch x", *(f"--set={each}" for each in settings))
    assert site.rows("num_gpus", "gpus_assumed", "max_mem_gb", "start_time") == [
        (0, None, 0, datetime(2026, 3, 1, 8, tzinfo=UTC))
    ]
    call = site.calls()[0]
    assert (call["TZ"], call["--starttime"], call["--nodelist"]) == (
        "UTC",
        "2026-02-28T15:00:00",
        "n[1-2]; touch x",
    )
    assert "was collected with --nodelist" in site.collect(*MARCH)[2]


def test_an_invalid_record_is_kept_and_reported_once(site, tmp_path):
    bad = job(9, "01T08", "01T09", tres="cpu=many,node=1")
    site.plan([THREE_DAYS[0], bad, THREE_DAYS[2]])
    assert [site.collect(*MARCH)[0] for _ in range(2)] == [1, 0]
    assert (len(site.rows("job_id")), read_ledger(site.table).invalid) == (2, 1)
    assert (tmp_path / "jobs.db.invalid_records.txt").read_text().splitlines()[2:] == [bad]


@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        ("sys.exit('sacct: fatal: no config')", "no config"),
        (
            "print('sacct: error: Problem talking to the database', file=sys.stderr)",
            "talking to the database",
        ),
        ("print('4|demo|ba', end='')", "cut short"),
    ],
)
def test_a_failed_slice_is_collected_by_the_next_run(site, trouble, message):
    site.plan(THREE_DAYS, trouble)
    code, _, error = site.collect(*MARCH)
    assert (code, message in error, site.rows("job_id")) == (2, True, [("1",), ("2",)])
    site.plan(THREE_DAYS)
    assert site.collect("--endtime", "2026-03-04")[0] == 0
    assert site.rows("job_id") == [("1",), ("2",), ("3",)]


def test_a_kill_loses_nothing(site, tmp_path):
    site.plan(THREE_DAYS, "(home / 'hanging').touch(); time.sleep(60)")
    command = [sys.executable, "-c", "from pipeline.cli import main; main()", *site.command, *MARCH]
    with subprocess.Popen(
        command, start_new_session=True, env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as process:
        while not (site.root / "hanging").exists():
            assert process.poll() is None
            time.sleep(0.05)
        try:
            assert site.rows("job_id") == [("1",), ("2",)]  # a report can read while a collection runs
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    site.plan(THREE_DAYS)
    assert site.collect("--endtime", "2026-03-04")[0] == 0
    assert site.rows("job_id") == [("1",), ("2",), ("3",)]


def test_other_files_are_left_alone(site, cli):
    site.plan(THREE_DAYS)
    assert "ends in .db" in cli("collect", "-o", "jobs.csv")[2]
    assert "--slurm-root" in cli("collect", "-o", "jobs.db", "--slurm-root", "nowhere")[2]
    write_table(site.table, [], SCHEMA)
    for content, message in ((site.table.read_bytes(), "not made by"), (b"notes\n" * 99, "not a database")):
        site.table.write_bytes(content)
        code, _, error = site.collect(*MARCH)
        assert (code, message in error, site.table.read_bytes()) == (2, True, content)
