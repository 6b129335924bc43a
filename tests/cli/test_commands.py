"""The commands from end to end."""

import json
from pathlib import Path

import pandas as pd
import pytest

import pipeline
from benchmarks.writers.logs import write_log
from pipeline.costing.buying.advice import Advice
from pipeline.render.content.report.brief import report_brief
from pipeline.support.output_folder import RECORD
from pipeline.synthetic import generate

ROOT = Path(__file__).parents[2]
QUICK = ("--set", "sensitivity.enabled=false")


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != RECORD}


@pytest.fixture
def log(tmp_path):
    write_log(tmp_path / "lsb.acct", "lsf", generate(600, days=10))
    return tmp_path / "lsb.acct"


@pytest.mark.parametrize("table", ["jobs.csv", "jobs.parquet", "jobs.db", "jobs.jsonl"])
def test_every_route_gives_the_same_totals(cli, tmp_path, log, table):
    config = pipeline.load_config(None, QUICK[1:])
    direct = pipeline.estimate(log, config=config)
    assert cli("parse", log, "--output-csv", table)[0] == 0
    in_memory = pipeline.report(pipeline.parse(log), config=config)
    log.unlink()
    assert cli("report", table, "--output-dir", "out", *QUICK)[0] == 0
    assert summary(tmp_path / "out")["compute_cost"] == direct.compute_cost == in_memory.compute_cost


def test_invalid_records_give_exit_1_and_complete_outputs(cli, tmp_path, log):
    with log.open("a") as file:
        file.write('"JOB_FINISH" "10.108" broken\n')
    code, out, _ = cli("estimate", "--logfile-dir", ".", *QUICK)
    assert (code, "a year" in out.splitlines()[0]) == (1, True)
    written = {"report.html", "report.xlsx", "summary.json", "job_costs.csv", "hourly.csv", "jobs.csv"}
    assert set(snapshot(tmp_path / "reports")) == written | {
        "jobs.csv.ledger.json",
        "lsb.acct.invalid_records.txt",
    }
    assert cli("estimate", ".", *QUICK)[0] == 1  # its own outputs, now inside the folder, are not read
    assert summary(tmp_path / "reports")["jobs"]["total"] == 600


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--queues", "nothing"], "No job passes"),
        (["--set", "regoin=x"], "Did you mean region?"),
        (["--set", "region=us-east-9"], "us-east-"),
        (["--starttime", "2040-01-01"], "outside_window"),
        (["-c", "absent.yaml"], "absent.yaml"),
        (["absent.log"], "absent.log"),
    ],
)
def test_exit_2_leaves_earlier_outputs_alone(cli, tmp_path, log, arguments, message):
    (tmp_path / "reports").mkdir()
    for name in ("jobs.csv", "summary.json"):
        (tmp_path / "reports" / name).write_text("earlier")
    before = snapshot(tmp_path / "reports")
    code, out, err = cli("estimate", log, "--force", *arguments)
    assert (code, out, message in err, "Traceback" in err) == (2, "", True, False)
    assert snapshot(tmp_path / "reports") == before
    assert "Traceback" in cli("estimate", log, *arguments, "-d")[2]


def test_no_output_replaces_an_input(cli, tmp_path, log):
    original = log.read_bytes()
    write_log(tmp_path / "accounting", "sge", generate(5))
    assert cli("parse", log, "-o", log)[0] == cli("parse", ".", "-o", log)[0] == 2
    assert log.read_bytes() == original
    cli("parse", log, "-o", "hourly.csv")
    code, _, err = cli("report", "hourly.csv", "-o", ".", *QUICK)
    assert (code, "is an input" in err) == (2, True)


def test_a_full_disk_is_a_message(cli, tmp_path, log, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full)
    code, _, err = cli("parse", log, "-o", "out/jobs.csv")
    assert (code, "No space left" in err, snapshot(tmp_path / "out")) == (2, True, {})


def test_filter_flags_and_stage_ones_window(cli, tmp_path, log):
    jobs = pipeline.parse(log).jobs
    start = jobs["finish_time"].min().ceil("D")
    end = start + pd.Timedelta(days=2)
    cli("parse", log, "-o", "jobs.csv", "--starttime", start.isoformat(), "--endtime", end.isoformat())
    assert cli("report", "jobs.csv", "--queues", "-normal,.{1,30}", *QUICK)[0] == 0
    found = summary(tmp_path / "reports")
    wanted = (jobs["start_time"] < end) & (jobs["finish_time"] > start) & (jobs["queue"] != "normal")
    assert (found["period"]["hours"], found["jobs"]["total"]) == (48, wanted.sum())


def test_the_demo_says_that_it_is_synthetic_also_when_priced_again(cli, tmp_path):
    assert "synthetic" in cli("demo", *QUICK)[1].lower()
    assert "synthetic" in cli("report", "reports/jobs.csv", *QUICK)[1].lower()


def test_every_shipped_scenario_prices_and_its_settings_are_named(log):
    scenarios = sorted((ROOT / "config").glob("*.yaml"))
    found = pipeline.compare(pipeline.parse(log), scenarios)
    costs = found.scenarios.set_index("name")["spot_and_savings_plans"]
    assert costs["on-demand"] > costs["one-year"] > costs["three-year"] > costs["graviton"]
    assert found.differences.loc["region", "frankfurt"] == "eu-central-1"
    assert found.prices["frankfurt"].region == "eu-central-1"
    assert "placement.boot_seconds" not in found.differences.index


@pytest.mark.real
@pytest.mark.parametrize(
    ("logs", "per_job_trial", "target"),
    [("pbs/leuven", 82_000, 56_000), ("swf/RICC-2010-2.swf.gz", 590_000, 560_000)],
)
def test_plans_for_real_logs_meet_their_targets_and_reproduce(
    cli, tmp_path, shared, logs, per_job_trial, target
):
    assert cli("parse", shared / "logs" / logs, "-o", "jobs.parquet")[0] == 0
    config = pipeline.load_config(None, {"site.gpus": "none", "sensitivity.enabled": False})
    plan = pipeline.optimize("jobs.parquet", "plan", config)
    trial = {"placement": {"mode": "per_job", "arrival": "start"}, "instances.memory_reserved": 0}
    # The trial bought the cheapest commitments, whether or not they would be advised.
    alone = plan.report.scenario.vary(config).vary(trial, near=Advice())
    assert alone.priced.cost == pytest.approx(per_job_trial, rel=0.01)
    assert plan.lower_bound < plan.report.headline.cost <= target
    assert cli("report", "jobs.parquet", "-c", "plan/plan.yaml")[0] == 0
    assert summary(tmp_path / "reports")["compute_cost"] == summary(tmp_path / "plan")["compute_cost"]


@pytest.mark.real
def test_leuven(cli, tmp_path, shared):
    assert cli("estimate", shared / "logs/pbs/leuven")[0] == 0
    found, costs = summary(tmp_path / "reports"), pd.read_csv(tmp_path / "reports/job_costs.csv")
    assert (found["jobs"]["priced"], found["jobs"]["unpriced"]) == (
        9198 + 171,
        0,
    )  # finished, and started only
    assert costs["instance_type"].str.startswith("g").sum() == 202
    assert costs["on_demand_cost"].sum() == pytest.approx(found["compute_cost"]["on_demand"])


def test_a_window_gives_one_period_in_either_stage(tmp_path):
    # Hour-long jobs three days apart, so none finishes near either end of the window.
    rows = [
        f"{n}|{t}|{t}|{t + 3600}|1|1|1G"
        for n, t in enumerate(range(1_772_409_600, 1_775_000_000, 259_200), 1)
    ]
    log = tmp_path / "sacct.txt"
    log.write_text("\n".join(["JobID|Submit|Start|End|NCPUS|NNodes|ReqMem", *rows]))
    config = pipeline.load_config(None, {"workload": {"starttime": "2026-03-06", "endtime": "2026-03-25"}})
    early, late = pipeline.estimate(log, config=config), pipeline.report(pipeline.parse(log), config=config)
    assert (early.period.hours, early.bill.yearly) == (late.period.hours, late.bill.yearly)
    assert early.period.hours == 19 * 24


def test_an_unpriceable_export_in_a_folder_is_a_warning_of_the_report(tmp_path, log):
    (tmp_path / "sacct.txt").write_text("JobID|JobName|Partition|AllocCPUS|State\n1|a|b|1|COMPLETED\n")
    report = pipeline.estimate(tmp_path)
    assert any("1 of the files" in warning for warning in report.warnings)
    assert report_brief(report).detail.startswith("This is incomplete: 1 file")


def test_the_demo_leaves_a_real_job_table_alone(cli, tmp_path, log):
    assert cli("parse", log, "-o", "reports/jobs.csv")[0] == 0
    before = snapshot(tmp_path / "reports")
    code, _, err = cli("demo", *QUICK)
    assert (code, "holds your own jobs" in err) == (0, True)
    assert before.items() <= snapshot(tmp_path / "reports").items()
