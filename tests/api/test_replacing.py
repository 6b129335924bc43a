"""Which files a command may replace or remove, and who may read those that it writes."""

import os
import shutil
import sys
from pathlib import Path

import pytest

import pipeline
from benchmarks.writers.logs import write_log
from pipeline.synthetic import generate
from tests.jobs.test_collect import Site, job

QUICK = ("--set", "sensitivity.enabled=false", "--set", "instances.allow=[c7a.*, r7a.*]")
RELEASED = Path(__file__).parents[1] / "released" / "4e74d30"
WRITERS = {
    "parse lsb.acct -o out/jobs.db": "jobs.db",
    "parse lsb.acct -o out/t.csv": "t.csv.ledger.json",
    "estimate lsb.acct -o out": "jobs.csv",
    "demo -o out": "report.xlsx",
    "report table.csv -o out": "job_costs.csv",
    "report table.csv --anonymize -o out": "summary.json",
    "compare table.csv a.yaml -o out": "compare.csv",
    "optimize table.csv -o out": "plan.yaml",
    "prices show c7a -o out/prices.csv": "prices.csv",
    "init -o out/site.yaml": "site.yaml",
}


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def append(path, text):
    with Path(path).open("a") as file:
        file.write(text)


@pytest.fixture(autouse=True)
def site(cli, monkeypatch):
    monkeypatch.setattr("pipeline.api.estimating.DEMO_JOBS", 100)
    umask = os.umask(0o022)
    write_log(Path("lsb.acct"), "lsf", generate(60, days=2))
    Path("broken.acct").write_bytes(Path("lsb.acct").read_bytes() + b'"JOB_FINISH" "10.108" broken\n')
    pipeline.parse("lsb.acct", "table.csv")
    Path("a.yaml").write_text("region: us-east-2\n")
    yield
    os.umask(umask)


@pytest.mark.parametrize(("command", "name"), WRITERS.items())
def test_a_rerun_needs_no_flag_and_an_edit_needs_force(cli, command, name):
    arguments = [*command.split(), *QUICK]
    assert cli(*arguments)[0] == 0
    first = contents("out")
    assert (cli(*arguments)[0], contents("out")) == (0, first)
    append(f"out/{name}", "\n")
    edited = contents("out")
    code, _, err = cli(*arguments)
    assert (code, name in err, "--force" in err, contents("out")) == (2, True, True, edited)
    assert (cli(*arguments, "--force")[0], contents("out")) == (0, first)


@pytest.mark.parametrize(("command", "name"), WRITERS.items())
def test_a_strangers_file_is_refused_before_any_job_is_read(cli, command, name):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    for unreadable in ("lsb.acct", "table.csv"):
        Path(unreadable).unlink()
    code, _, err = cli(*command.split())
    assert (code, "--force" in err, contents("out")) == (2, True, {name: b"mine"})


def test_a_price_update_is_refused_before_the_download(cli):
    assert cli("prices", "show", "c7a", "-o", "mine.csv")[0] == 0
    update = ("prices", "update", "--from", "absent", "-o", "mine.csv")
    assert "--force" in cli(*update)[2]
    assert "absent" in cli(*update, "--force")[2]


def test_a_forgotten_output_name_and_a_collected_table_lose_nothing(cli):
    shutil.copy(RELEASED / "collected.db", "jobs.db")
    assert cli("report", "table.csv", "-o", ".", *QUICK)[0] == 0
    before = contents(".")
    for output in ("broken.acct", "jobs.db", "hourly.csv"):
        assert cli("parse", "-o", output, "lsb.acct")[0] == 2
    assert contents(".") == before


def test_an_empty_file_as_from_mktemp_is_replaced(cli):
    Path("empty").touch()
    assert cli("parse", "lsb.acct", "-o", "empty")[0] == 0
    assert Path("empty").read_bytes() == Path("table.csv").read_bytes()


@pytest.mark.parametrize("source", ["-", "lsb.acct", "."])
def test_force_never_replaces_an_input(cli, monkeypatch, source):
    before = contents(".")
    with Path("lsb.acct").open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        code, _, err = cli("parse", source, "-o", "lsb.acct", "--force")
    assert (code, "is an input" in err, contents(".")) == (2, True, before)


def test_a_later_run_removes_what_it_outdates_but_no_input_table_or_edit(cli):
    def run(*arguments):
        code, _, err = cli(*arguments, *QUICK, "--set", "optimize.scheduler=slurm")
        assert code in (0, 1), err
        return set(contents("reports")), err

    plan, sidecar = {"plan.yaml", "parallelcluster.yaml", "job_submit.lua"}, "broken.acct.invalid_records.txt"
    assert sidecar in run("estimate", "broken.acct")[0]
    run("compare", "reports/jobs.csv", "a.yaml")
    everything, _ = run("optimize", "reports/jobs.csv")
    assert everything > plan | {sidecar, "compare.html", "jobs.csv"}
    assert run("report", "reports/jobs.csv", "-c", "reports/plan.yaml")[0] == everything
    assert run("estimate", "lsb.acct")[0] == everything - plan - {sidecar}

    run("optimize", "reports/jobs.csv")
    append("reports/plan.yaml", "# mine\n")
    left, err = run("report", "table.csv", "--force")
    assert left == everything - {"parallelcluster.yaml", "job_submit.lua", sidecar}
    assert "plan.yaml is not from this run" in err
    assert "jobs.csv is from an earlier run" in err


def test_parsing_spares_the_sidecars_of_another_table(cli):
    assert cli("parse", "broken.acct", "-o", "one.csv")[0] == 1
    assert cli("parse", "lsb.acct", "-o", "two.csv")[0] == 0
    assert Path("broken.acct.invalid_records.txt").exists()


def modes(folder):
    return {path.name: path.stat().st_mode & 0o777 for path in Path(folder).glob("[!.]*")}


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
@pytest.mark.parametrize("source", ["broken.acct", "-"])
def test_job_level_files_are_as_private_as_the_most_private_log(cli, monkeypatch, source, mode):
    assert cli("estimate", "lsb.acct", *QUICK)[0] == 0  # readable files are there already
    Path("broken.acct").chmod(mode)
    with Path("broken.acct").open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        assert cli("estimate", "lsb.acct", source, *QUICK)[0] == 1
    sidecar = f"{'stdin' if source == '-' else source}.invalid_records.txt"
    private = dict.fromkeys(["jobs.csv", "jobs.csv.ledger.json", "job_costs.csv", sidecar], mode)
    summaries = dict.fromkeys(["report.html", "report.xlsx", "summary.json", "hourly.csv"], 0o644)
    assert modes("reports") == private | summaries


@pytest.mark.parametrize("command", ["report", "optimize"])
def test_job_costs_are_as_private_as_the_table(cli, command):
    Path("table.csv").chmod(0o400)
    assert cli(command, "table.csv", *QUICK)[0] == 0
    assert modes("reports")["job_costs.csv"] == 0o600


def test_job_costs_are_as_private_as_logs_parsed_in_memory():
    Path("lsb.acct").chmod(0o600)
    pipeline.report(pipeline.parse("lsb.acct"), "out")
    assert modes("out")["job_costs.csv"] == 0o600


def test_what_one_group_may_read_is_not_opened_to_another(monkeypatch):
    stat = Path.stat

    def of_another_group(path, **options):
        found = stat(path, **options)
        return (
            os.stat_result((*found[:5], found.st_gid + 1, *found[6:])) if path.name == "lsb.acct" else found
        )

    Path("lsb.acct").chmod(0o640)
    monkeypatch.setattr(Path, "stat", of_another_group)
    pipeline.parse("lsb.acct", "out/jobs.csv")
    assert modes("out")["jobs.csv"] == 0o600


def test_what_collect_writes_beside_its_database_is_as_private(cli, tmp_path):
    slurm = Site(tmp_path, cli)
    slurm.plan([job(1, "01T08", "01T09")])
    assert slurm.collect("--starttime", "2026-03-01", "--endtime", "2026-03-02")[0] == 0
    slurm.table.chmod(0o600)
    slurm.plan([job(2, "02T08", "02T09", tres="cpu=many")])
    assert slurm.collect("--endtime", "2026-03-03")[0] == 1
    assert [mode for name, mode in modes(".").items() if name.startswith("jobs.db")] == [0o600] * 3
