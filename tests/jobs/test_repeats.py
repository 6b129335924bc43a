"""A run that a table holds twice is billed once."""

import random

import pandas as pd
import pytest

import pipeline
from pipeline.costing.demand import repeats
from pipeline.costing.demand.repeats import load_distinct_runs
from pipeline.jobs.files import from_frame

START = 1_772_352_000
JOB = {
    "job_id": "7", "num_cores": 8, "num_gpus": 0, "max_mem_gb": 16, "num_hosts": 1, "submit_time": None,
    "start_time": START, "finish_time": START + 3600, "cluster": "east", "state": "COMPLETED",
}  # fmt: skip
SACCT = """\
JobID|State|Submit|Start|End|AllocTRES
1|COMPLETED|2026-03-02T08:00:00|2026-03-02T08:00:00|2026-03-02T09:00:00|cpu=4,mem=8G,node=1
2|COMPLETED|2026-03-02T08:00:00|2026-03-02T08:00:00|2026-03-02T09:00:00|cpu=4,mem=8G,node=1
"""


def load(*rows):
    return load_distinct_runs(from_frame(pd.DataFrame(rows), pipeline.load_config()))


@pytest.mark.parametrize("form", ["with ledger", "without ledger", "frame"])
def test_a_table_joined_to_itself_costs_the_same(tmp_path, form):
    (tmp_path / "sacct.txt").write_text(SACCT)
    table = tmp_path / "jobs.csv"
    jobs = pipeline.parse(tmp_path / "sacct.txt", table).jobs
    once = pipeline.report(table)
    table.write_text(table.read_text() * 2)
    if form == "without ledger":
        (tmp_path / "jobs.csv.ledger.json").unlink()
    joined = pd.concat([jobs, jobs]) if form == "frame" else table
    twice = pipeline.report(joined)
    assert (twice.jobs.total, twice.core_hours, twice.bill.cost) == (2, 8, once.bill.cost)
    (caution,) = set(twice.warnings) - set(once.warnings)
    assert caution.startswith("Counted once: 2 of the table's rows")
    assert len(pipeline.explain(joined, "1")) == 1


def test_array_tasks_that_share_an_id_in_the_simulators_table_are_kept():
    task = JOB | {"ineligible_pend_time": "0:00:00", "run_time": "1:00:00", "ru_stime": "0:00:00"}
    tasks = [task | {"ru_utime": f"0:59:01.{number}"} for number in range(3)]
    assert (len(load(*tasks)), len(load(*tasks, *tasks))) == (3, 3)


@pytest.mark.parametrize("seed", range(5))
def test_random_tables_against_a_slow_oracle(monkeypatch, seed):
    monkeypatch.setattr(repeats, "_COMPARED_ROWS", 50)
    choices = {
        "job_id": "123456",
        "cluster": ["east", None],
        "start_time": [START, START + 1, START + 2],
        "finish_time": [START + 60, START + 90],
        "num_cores": [1, 1, 1, 2],
        "num_gpus": [0, 0, 0, 1],
        "num_hosts": [1, 1, 1, None],
        "max_mem_gb": [1, 1, 1, 1.5],
        "state": ["COMPLETED", "RUNNING", "RUNNING"],
    }
    choose = random.Random(seed).choice
    rows = [JOB | {name: choose(values) for name, values in choices.items()} for _ in range(250)]

    def gives_way(row, other):
        same_run = all(row[name] == other[name] for name in ("job_id", "cluster", "start_time"))
        later = other["state"] != "RUNNING" or other["finish_time"] > row["finish_time"]
        return same_run and row["state"] == "RUNNING" and later

    expected = [
        (row["job_id"], row["start_time"], row["finish_time"])
        for at, row in enumerate(rows)
        if row not in rows[:at] and not any(gives_way(row, other) for other in rows)
    ]
    jobs = load(*rows)
    assert list(zip(jobs.job_id.to_pylist(), jobs.start, jobs.finish, strict=True)) == expected
    assert jobs.repeated_rows == len(rows) - len(expected)
