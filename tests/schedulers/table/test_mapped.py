"""Tables with columns of their own, read by `site.columns`."""

import io
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import pipeline
from pipeline.support.errors import HpccostError
from tests.logs.builders import T0, utc

TABLE = """id,account,name,nodes,cpus_req,gpus_req,mem_req,begin,end
1,chips,"a, ""b""
c",2,8,2,8192.0,2026-03-01 08:00:00,2026-03-01 09:00:00
2,chips,waits,1,4,0,1024,,
3,chips,runs,1,4,0,1024,2026-03-01 08:00:00,
"""
MAP = {
    "job_id": "id",
    "num_cores": "cpus_req",
    "num_gpus": "gpus_req",
    "num_hosts": "nodes",
    "max_mem_gb": {"from": "mem_req", "unit": "MB"},
    "start_time": "begin",
    "finish_time": "end",
}
JOB = {"job_id": "1", "num_cores": 8, "num_gpus": 2, "max_mem_gb": 8, "run_seconds": 3600}
JOB |= {"start_time": utc("2026-03-01T08:00:00")}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "own").write_text(TABLE)
    return tmp_path / "own"


def config(columns=MAP, **site):
    return pipeline.load_config(None, {"site": {"columns": columns, **site}})


def job(path, *given, **site):
    parsed = pipeline.parse(path, config=config(*given, **site))
    assert not parsed.ledger.incomplete
    (row,) = parsed.jobs.to_dict("records")
    return {name: row[name] for name in JOB}


def to_sqlite(frame, path):
    with closing(sqlite3.connect(path)) as connection:
        frame.to_sql("jobs", connection)


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path),
    "sheet": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"),
    "dump": lambda frame, path: frame.to_csv(path, sep="\t", na_rep="\\N", index=False, encoding="utf-16"),
    "zip": lambda frame, path: frame.to_csv(path, compression="zip"),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "json lines": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "sqlite": to_sqlite,
}


@pytest.mark.parametrize("form", WRITERS)
def test_every_form_of_a_table(tmp_path, form):
    WRITERS[form](pd.read_csv(io.StringIO(TABLE), parse_dates=["begin", "end"]), tmp_path / "own")
    assert job(tmp_path / "own") == JOB
    skipped = pipeline.parse(tmp_path / "own", config=config()).ledger.skipped
    assert (skipped["never_started"], skipped["still_running"]) == (1, 1)


def test_report_and_estimate_agree(path, tmp_path):
    estimated = pipeline.estimate(path, tmp_path / "out", config())
    (tmp_path / "out/jobs.csv.ledger.json").unlink()
    for table in (path, tmp_path / "out/jobs.csv"):
        assert pipeline.report(table, config=config()).overview() | {
            "warnings": 0
        } == estimated.overview() | {"warnings": 0}


@pytest.mark.parametrize(
    ("row", "columns"),
    [
        (f"1|4|1|1024|{T0}000|60|2", {"run_seconds": {"from": "f", "unit": "min"}}),
        ("1|4|1|1 GiB|2026-03-01T09:00:00+01:00|0 days 01:00:00|2", {"run_seconds": "f"}),
        ("1|4|1|1G|3/1/2026 8:00|3600,0|2", {"run_seconds": "f", "start_time": {"from": "e", "unit": "MDY"}}),
        (
            "1|4|1|1024|8|1:00:00|2",
            {"run_seconds": "f", "start_time": {"from": "e", "unit": "h", "since": "2026-03-01"}},
        ),
        (
            f"1|1=4,2=9|1|1024|{T0}|{T0 + 3600}|2",
            {"finish_time": "f", "num_cores": {"from": "b", "key": 1, "per": "host"}},
        ),
        (f"1|x|1|1024|{T0}|{T0 + 3600}|2", {"finish_time": "f", "num_cores": {"from": "g", "unit": 4}}),
    ],
)
def test_units_in_a_file_without_a_header(path, row, columns):
    path.write_text(row + "\n")
    shared = {
        "job_id": "a",
        "num_hosts": "g",
        "start_time": "e",
        "max_mem_gb": {"from": "d", "unit": "MB", "per": "core"},
    }
    shared |= {"num_cores": {"from": "b", "per": "host"}, "num_gpus": {"from": "c", "per": "host"}}
    assert job(path, shared | columns, header=list("abcdefg")) == JOB


@pytest.mark.parametrize("form", ["csv", "parquet", "json lines", "sqlite"])
@pytest.mark.parametrize("command", [pipeline.parse, pipeline.report])
def test_the_error_prints_a_map_that_works(tmp_path, command, form):
    WRITERS[form](pd.read_csv(io.StringIO(TABLE), parse_dates=["begin", "end"]), path := tmp_path / "own")
    with pytest.raises(HpccostError) as refusal:
        command(path)
    (tmp_path / "site.yaml").write_text(str(refusal.value).partition("\n")[2])
    row = pipeline.parse(path, config=pipeline.load_config(tmp_path / "site.yaml")).jobs.iloc[0]
    assert {name: row[name] for name in JOB} == JOB


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"num_cores": "cpu_req"}, "has no column 'cpu_req'"),
        ({"num_cores": {"unit": "2"}}, "needs from"),
        ({"max_mem_gb": {"from": "mem_req", "unit": "words"}}, "unit must be b, k"),
        ({"cores": "cpus_req"}, "unknown key site.columns.cores"),
        ({"run_seconds": {"from": "nodes", "unit": "d"}}, "check its unit"),
    ],
)
def test_a_wrong_map_is_named(path, change, cause):
    path.write_text(TABLE.partition("2,chips")[0])
    with pytest.raises(HpccostError, match=cause):
        job(path, MAP | change)


def test_gpus_that_the_map_leaves_out_are_noted(path):
    columns = {name: title for name, title in MAP.items() if name != "num_gpus"}
    assumptions = pipeline.parse(path, config=config(columns)).ledger.assumptions
    assert any("Map num_gpus" in each.text and each.jobs == 1 for each in assumptions)


@pytest.mark.parametrize("command", [pipeline.parse, pipeline.report])
def test_a_table_with_no_likely_titles_is_told_both_settings(path, command):
    path.write_text(f"1,4,{T0},{T0 + 60}\n" * 2)
    with pytest.raises(HpccostError, match=r"(?s)columns:.*num_cores: which column.*header:"):
        command(path)


def test_rows_that_share_an_id_are_one_job_only_if_they_end_together(path):
    path.write_text("".join(f"1,4,{T0},{T0 + seconds}\n" for seconds in (60, 60, 90)))
    header = ["job_id", "num_cores", "start_time", "finish_time"]
    assert list(pipeline.parse(path, config=config({}, header=header)).jobs.run_seconds) == [60, 90]
