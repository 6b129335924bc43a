"""An edited start or finish is told from a suspension, or refused."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import pipeline
from pipeline.jobs.columns import SCHEMA
from pipeline.jobs.files import from_frame, read_table
from pipeline.jobs.stores import collection
from pipeline.settings import load_config
from pipeline.support.errors import HpccostError

DAY = 86_400
JOB = {"job_id": "1", "num_cores": 8, "max_mem_gb": 64, "num_hosts": 1, "submit_time": None}
TODAY = dict.fromkeys(SCHEMA.names)
RELEASED = dict.fromkeys(SCHEMA.names[:25])
SIMULATOR = {"ineligible_pend_time": "00:00:00", "run_time": "01:00:00", "run_seconds": None}
SUSPENDED_FOR_TWO_DAYS = """\
JobID|State|Submit|Start|End|ElapsedRaw|AllocTRES
1|COMPLETED|2026-03-02T08:00:00|2026-03-02T08:00:00|2026-03-04T09:00:00|3600|cpu=4,mem=8G,node=1
2|COMPLETED|2026-03-02T08:00:00|2026-03-02T08:00:00|2026-03-02T09:00:00|3600|cpu=4,mem=8G,node=1
"""


def durations(batches):
    return [(job["run_seconds"], job["suspended_seconds"]) for batch in batches for job in batch.to_pylist()]


def read(columns, finish, start="03-02 08:00", zone="UTC"):
    """One run of an hour."""
    times = {"start_time": f"2026-{start}", "finish_time": f"2026-{finish}"}
    run = {"run_seconds": None if "run_time" in columns else 3600}
    frame = pd.DataFrame([columns | JOB | times | run])
    return durations(from_frame(frame, load_config(overrides={"site.timezone": zone})))


@pytest.mark.parametrize(
    ("columns", "finish"),
    [
        (TODAY, "03-02 09:02"),
        (TODAY, "03-02 10:00"),
        (TODAY, "03-02 08:30"),
        (TODAY | {"suspended_seconds": 600}, "03-02 09:00"),
        ({}, "03-03 09:00"),
        ({}, "03-12 14:30"),
        (RELEASED, "03-12 09:00"),
        (RELEASED, "03-12 08:59"),
        (SIMULATOR, "03-12 09:00"),
    ],
)
def test_an_edited_finish_is_refused_with_its_row_and_the_fix(columns, finish):
    with pytest.raises(HpccostError, match=r"row 0, column finish_time: .* empty this row's run_"):
        read(columns, finish)


@pytest.mark.parametrize(
    ("columns", "finish", "suspended"),
    [
        (TODAY, "03-02 09:01", 60),
        (TODAY | {"suspended_seconds": 10 * DAY}, "03-12 09:00", 10 * DAY),
        ({}, "03-03 08:00", 23 * 3600),
        (RELEASED, "03-12 09:30", 10 * DAY + 1800),
        (RELEASED, "03-12 09:00:07", 10 * DAY + 7),
        (SIMULATOR, "03-12 09:30", 10 * DAY + 1800),
    ],
)
def test_a_suspension_is_not_billed(columns, finish, suspended):
    assert read(columns, finish) == [(3600, suspended)]


@pytest.mark.parametrize("finish", ["03-29 03:30", "03-29 02:30"], ids=["local", "UTC without its Z"])
def test_a_clock_change_is_no_edit(finish):
    assert read(TODAY, finish, "03-29 01:30", "Europe/Brussels")[0][0] == 3600


@pytest.mark.parametrize("name", ["jobs.csv", "jobs.parquet", "jobs.db", "jobs.jsonl"])
def test_a_parsed_suspension_reads_back_and_an_emptied_run_time_follows_the_edit(tmp_path, name):
    (tmp_path / "sacct.txt").write_text(SUSPENDED_FOR_TWO_DAYS)
    jobs = pipeline.parse(tmp_path / "sacct.txt", tmp_path / name).jobs
    assert durations(from_frame(jobs, load_config())) == [(3600, 2 * DAY), (3600, None)]
    edited = jobs.assign(finish_time=jobs["finish_time"] + pd.Timedelta(hours=2), run_seconds=None)
    assert durations(from_frame(edited, load_config())) == [(10_800, 2 * DAY), (10_800, None)]


def test_collect_adds_the_column_to_a_database_of_the_first_release(tmp_path):
    (tmp_path / "sacct.txt").write_text(SUSPENDED_FOR_TWO_DAYS)
    (jobs,) = from_frame(pipeline.parse(tmp_path / "sacct.txt").jobs, load_config())
    path = tmp_path / "jobs.db"
    with collection.updating(path, None) as store:
        store.add([jobs], "2026-03-01", "2026-03-05")
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("ALTER TABLE jobs DROP COLUMN suspended_seconds")
    with collection.updating(path, None) as store:
        store.add([jobs.set_column(0, "job_id", [["3", "4"]])], "2026-03-01", "2026-03-05")
    assert durations(read_table(path, load_config())) == [(3600, 2 * DAY), (3600, None)] * 2
