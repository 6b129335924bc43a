"""A bad value in a job table stops the run, or is emptied and counted."""

import csv
import json

import pandas as pd
import pytest

from pipeline.costing.demand.repeats import load_distinct_runs
from pipeline.jobs.files import read_table
from pipeline.settings import load_config
from pipeline.support.errors import HpccostError
from tests.jobs.builders import JOB, read


@pytest.mark.parametrize("form", ["csv", "jsonl"])
@pytest.mark.parametrize(
    ("column", "value", "problem"),
    [
        ("job_id", "", "an empty cell is not allowed"),
        ("num_cores", 0, "'0' is outside the range 1 to"),
        ("num_cores", "four", "'four' is not a number"),
        ("num_cores", 10**30, "is too large"),
        ("max_mem_gb", -1, "'-1' is outside"),
        ("max_mem_gb", 8e9, "is outside"),
        ("max_mem_gb", "8GB", "with no unit"),
        ("max_mem_gb", [1], "is not a number"),
        ("start_time", "Unknown", "is not allowed"),
        ("start_time", "46082.33", "is not a date and time"),
        ("start_time", "2026-02-30 08:00", "is not a day that exists"),
        ("start_time", "2026-02-03 25:00", "is not a time of day"),
        ("start_time", "26-03-01 08:00", "year first or last"),
        ("start_time", "1970-01-01T00:00:00Z", "is not between 1990 and 2100"),
        ("finish_time", "2026-03-01T07:00:00Z", "is before start_time"),
        ("finish_time", "2062-03-01T09:00:00Z", "more than five years"),
        ("run_seconds", 86400, "is longer than the time"),
        ("num_gpus", "two", "is not a number"),
    ],
)
def test_a_bad_value_is_named_with_its_line(tmp_path, form, column, value, problem):
    jobs, path = [JOB, JOB, JOB | {column: value}], tmp_path / "jobs"
    with path.open("w", newline="") as file:
        if form == "csv":
            writer = csv.DictWriter(file, list(jobs[-1]))
            writer.writeheader()
            writer.writerows(jobs)
        else:
            file.writelines("\n" + json.dumps(job) for job in jobs)
    with pytest.raises(HpccostError, match=f"jobs, line 4, column {column}: .*{problem}"):
        read(path)


@pytest.mark.parametrize(
    ("column", "value"),
    [("used_mem_gb", "lots"), ("used_mem_gb", -1), ("exit_status", "0:9"), ("exit_status", 2**40),
     ("time_limit_seconds", "UNLIMITED"), ("gpus_assumed", "maybe"), ("submit_time", "1970-01-01"),
     ("eligible_time", "soon"), ("cpu_seconds", "inf")],
)  # fmt: skip
def test_a_bad_optional_value_is_emptied_and_counted(tmp_path, caplog, column, value):
    pd.DataFrame([JOB, JOB | {"job_id": 8, column: value}], dtype=object).to_csv(path := tmp_path / "jobs")
    assert [row[column] for row in read(path)] == [None, None]
    assert f"column {column}: bad values were left empty: 1, as in line 3" in caplog.text
    assert load_distinct_runs(read_table(path, load_config())).emptied_values == 1
