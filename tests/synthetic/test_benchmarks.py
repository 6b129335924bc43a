"""The benchmarks' own machinery. Nothing here depends on how long anything takes."""

import numpy as np
import pytest

from benchmarks import inputs, parts, table, targets, workloads
from benchmarks.cases import CASES
from benchmarks.commands import Command, parsed
from benchmarks.forms import FORMS
from benchmarks.harness import MILLION, Bench, Case, Result, Run
from benchmarks.inputs import Input
from pipeline import load_config, parse
from pipeline.jobs.files import read_table

TABLES = ("table", "parquet", "sqlite", "jsonl")


def totals(batches):
    rows = [row for batch in batches for row in batch.select(["num_cores", "run_seconds"]).to_pylist()]
    return len(rows), sum(row["num_cores"] * row["run_seconds"] for row in rows)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_holds_the_jobs_and_core_seconds_of_its_workload(form, tmp_path):
    path = inputs.written(form)(tmp_path, 400).path
    if form not in TABLES:
        assert parse(path, path := tmp_path / "jobs.csv").ledger.invalid == 0
    assert totals(read_table(path, load_config())) == totals(workloads.ordinary(400))


@pytest.mark.parametrize(
    ("source", "jobs", "invalid"),
    [
        (inputs.daily_files, 500, 0),
        (inputs.daily_archive, 500, 0),
        (inputs.gzipped("lsf"), 500, 0),
        *((inputs.wide(log), 2, 0) for log in ("lsf", "pbs")),
        *((inputs.damaged(log), 475, 25) for log in ("lsf", "slurm", "pbs", "sge")),
    ],
)
def test_awkward_logs_hold_what_they_claim(source, jobs, invalid, tmp_path):
    made = source(tmp_path, 500)
    ledger = parse(made.path).ledger
    assert (made.jobs, made.invalid) == (ledger.jobs, ledger.invalid) == (jobs, invalid)


def test_distinct_shapes_are_all_distinct():
    batches = workloads.distinct_shapes(12_000)
    rows = [row for batch in batches for row in batch.select(["num_cores", "max_mem_gb"]).to_pylist()]
    assert len({tuple(row.values()) for row in rows}) == 12_000


def test_only_jobs_that_wait_at_one_moment_count_as_queued():
    """With 10 s of boot, the queue holds these from 0 to 40, 5 to 25, never, 20 to 30, and 30 to 90."""
    arrival, wait_seconds = np.array([0, 5, 21, 20, 30]), np.array([50, 30, 10, 20, 70])
    assert parts.most_queued(arrival, wait_seconds, 10) == 3


def test_targets_are_judged_at_their_size_and_against_other_cases(tmp_path):
    def took(seconds, jobs):
        return lambda bench, size: Result(Run(seconds, 500), Input(tmp_path, jobs, None))

    cases = {
        "plain": Case("plain", took(2, 1000), [targets.jobs_per_second(400), targets.megabytes(600)]),
        "odd": Case("odd", took(4, 500), [targets.times_case("plain", 3, "job")]),
    }
    bench = Bench(tmp_path, cases)
    line, verdict = table.row(bench, cases["odd"], MILLION)
    assert ("**4 x plain, per job (≤ 3)**" in line, verdict) == (True, "miss")
    line, verdict = table.row(bench, cases["plain"], MILLION)
    assert ("500 jobs/s (≥ 400); 500 MB (≤ 600)" in line, verdict) == (True, "pass")
    assert table.row(bench, cases["odd"], 1000)[1] == ""


def test_peak_memory_is_that_of_the_command_alone(tmp_path):
    def allocate(megabytes):
        return Case("", lambda bench, jobs: Result(bench.python("-c", f"b'x' * {megabytes}_000_000")))

    bench = Bench(tmp_path, {"small": allocate(1), "large": allocate(200)})
    assert bench.result("small", 0).run.peak_megabytes < 50
    assert 200 < bench.result("large", 0).run.peak_megabytes < 250


@pytest.mark.parametrize(
    ("call", "reason"),
    [("pass", "it wrote no jobs.csv.ledger.json"), ("sys.exit('broken')", "exit code 1: broken")],
)
def test_a_case_that_does_no_work_fails(call, reason, tmp_path):
    case = Case("idle", Command("", call, parsed("jobs.csv"), inputs.written("sge")).by_library)
    line, verdict = table.row(Bench(tmp_path, {"idle": case}), case, 10)
    assert (reason in line, verdict) == (True, "failed")


def test_every_command_has_a_case_for_each_interface(cli):
    listing = cli("--help")[1].partition("Commands:")[2]
    commands = {line.split()[0] for line in listing.strip().splitlines()}
    assert "estimate" in commands
    for library in (False, True):
        assert commands <= {name.split()[0] for name in CASES if name.endswith("(library)") == library}
