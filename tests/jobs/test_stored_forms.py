"""What users have stored must open in every later release. Add examples here; never change one."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from pipeline.jobs.files import read_table
from pipeline.jobs.ledger import read_ledger
from pipeline.jobs.stores import collection
from pipeline.prices.price_file import read_price_file
from pipeline.settings import load_config

CSV = """\
job_id,num_cores,num_gpus,max_mem_gb,requested_mem_gb,num_hosts,submit_time,eligible_time,start_time,\
finish_time,run_seconds,used_mem_gb,cpu_seconds,queue,project,user,cluster,state,exit_status,gpu_model,\
time_limit_seconds,partition,features,cores_per_host,gpus_assumed
12_3,16,2,62.5,62.5,2,2026-03-01T07:00:00Z,2026-03-01T07:30:00Z,2026-03-01T08:00:00Z,\
2026-03-01T09:00:00Z,3500,40.25,50000.5,gpu,'=wing,ann,east,FAILED,3,a100,7200,main,"ib,ssd",8,true
"""
JSON_LINES = """\
{"job_id":"12_3","num_cores":16,"num_gpus":2,"max_mem_gb":62.5,"requested_mem_gb":62.5,"num_hosts":2,\
"submit_time":"2026-03-01T07:00:00Z","eligible_time":"2026-03-01T07:30:00Z",\
"start_time":"2026-03-01T08:00:00Z","finish_time":"2026-03-01T09:00:00Z","run_seconds":3500,\
"used_mem_gb":40.25,"cpu_seconds":50000.5,"queue":"gpu","project":"=wing","user":"ann","cluster":"east",\
"state":"FAILED","exit_status":3,"gpu_model":"a100","time_limit_seconds":7200,"partition":"main",\
"features":"ib,ssd","cores_per_host":8,"gpus_assumed":true}
"""
LEDGER = """{
 "records": 4, "jobs": 1, "invalid": 1, "skipped": {"step": 2},
 "files": [{"path": "a.txt", "format": "slurm", "records": 4, "jobs": 1, "invalid": 1, "skipped": {"step": 2},
            "note": null, "sidecar": "a.txt.invalid_records.txt", "unpriceable": false}],
 "assumptions": [{"setting": "site.gpus", "text": "The log records no GPU count.", "jobs": 1}],
 "starttime": "2026-03-01T00:00:00Z", "endtime": null, "synthetic": true,
 "covers_starttime": true, "covers_endtime": false
}"""
SQLITE_VERSION_1 = """
PRAGMA application_id = 1752195939;
PRAGMA user_version = 1;
CREATE TABLE jobs (job_id TEXT, num_cores INTEGER, num_gpus INTEGER, max_mem_gb REAL, requested_mem_gb REAL,
  num_hosts INTEGER, submit_time TEXT, eligible_time TEXT, start_time TEXT, finish_time TEXT,
  run_seconds INTEGER, used_mem_gb REAL, cpu_seconds REAL, queue TEXT, project TEXT, user TEXT, cluster TEXT,
  state TEXT, exit_status INTEGER, gpu_model TEXT, time_limit_seconds INTEGER, "partition" TEXT,
  features TEXT, cores_per_host INTEGER, gpus_assumed INTEGER);
INSERT INTO jobs VALUES ('12_3', 16, 2, 62.5, 62.5, 2, '2026-03-01T07:00:00Z', '2026-03-01T07:30:00Z',
  '2026-03-01T08:00:00Z', '2026-03-01T09:00:00Z', 3500, 40.25, 50000.5, 'gpu', '=wing', 'ann', 'east',
  'FAILED', 3, 'a100', 7200, 'main', 'ib,ssd', 8, 1);
"""
COLLECTED_VERSION_1 = """
CREATE UNIQUE INDEX runs ON jobs (job_id, ifnull(cluster, ''), ifnull(submit_time, ''), start_time);
CREATE TABLE collection (history TEXT);
CREATE TABLE invalid_records (heading BLOB, record BLOB UNIQUE);
INSERT INTO collection VALUES
  ('{"nodelist": null, "spans": [[1772323200, 1772409600]], "records": 3, "skipped": {"step": 2}}');
"""
PRICES = """\
region,instance_type,vcpus,cores,memory_gib,gpus,gpu_model,gpu_memory_gib,efa,arch,on_demand,spot,\
spot_interruption,instance_sp_1y_no_upfront,instance_sp_1y_partial_upfront,instance_sp_1y_all_upfront,\
instance_sp_3y_no_upfront,instance_sp_3y_partial_upfront,instance_sp_3y_all_upfront,\
compute_sp_1y_no_upfront,compute_sp_1y_partial_upfront,compute_sp_1y_all_upfront,\
compute_sp_3y_no_upfront,compute_sp_3y_partial_upfront,compute_sp_3y_all_upfront,as_of,source
us-east-2,x9.large,8,4,32,1,A10G,24,true,arm64,20,0.5,5-10%,1,2,3,4,5,6,7,8,9,10,11,12,2026-10-22,our offer
"""


def at(hour, minute=0):
    return datetime(2026, 3, 1, hour, minute, tzinfo=UTC)


JOB = {
    "job_id": "12_3", "num_cores": 16, "num_gpus": 2, "max_mem_gb": 62.5, "requested_mem_gb": 62.5,
    "num_hosts": 2, "submit_time": at(7), "eligible_time": at(7, 30), "start_time": at(8),
    "finish_time": at(9), "run_seconds": 3500, "used_mem_gb": 40.25, "cpu_seconds": 50000.5, "queue": "gpu",
    "project": "=wing", "user": "ann", "cluster": "east", "state": "FAILED", "exit_status": 3,
    "gpu_model": "a100", "time_limit_seconds": 7200, "partition": "main", "features": "ib,ssd",
    "cores_per_host": 8, "gpus_assumed": True,
}  # fmt: skip


def jobs(path):
    config = load_config(overrides=["site.timezone=Asia/Tokyo"])
    return [row for batch in read_table(path, config) for row in batch.select(list(JOB)).to_pylist()]


def database(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


@pytest.mark.parametrize(
    ("name", "text"), [("jobs.csv", CSV), ("jobs.jsonl", JSON_LINES)], ids=["csv", "jsonl"]
)
def test_text_tables(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert jobs(tmp_path / name) == [JOB]


def test_a_ledger(tmp_path):
    (tmp_path / "jobs.csv.ledger.json").write_text(LEDGER)
    ledger = read_ledger(tmp_path / "jobs.csv")
    (file,), (assumption,) = ledger.files, ledger.assumptions
    for each in (ledger, file):
        assert (each.records, each.jobs, each.invalid, each.skipped) == (4, 1, 1, {"step": 2})
    assert (file.path, file.format, file.sidecar) == ("a.txt", "slurm", "a.txt.invalid_records.txt")
    assert (assumption.setting, assumption.jobs) == ("site.gpus", 1)
    assert (ledger.starttime, ledger.endtime) == ("2026-03-01T00:00:00Z", None)
    assert (ledger.synthetic, ledger.covers_starttime, ledger.covers_endtime) == (True, True, False)


def test_a_sqlite_table(tmp_path):
    assert jobs(database(tmp_path / "jobs.db", SQLITE_VERSION_1)) == [JOB]


def test_a_collected_table_can_be_added_to(tmp_path):
    path = database(tmp_path / "jobs.db", SQLITE_VERSION_1 + COLLECTED_VERSION_1)
    (known,) = read_table(path, load_config())
    with collection.updating(path, None) as store:
        store.add([known, known.set_column(0, "job_id", [["13"]])], "2026-03-01", "2026-03-02")
        ledger = store.ledger("sidecar")
    assert (ledger.starttime, ledger.endtime) == ("2026-03-01T00:00:00Z", "2026-03-02T00:00:00Z")
    assert ledger.skipped["step"] == 2
    assert jobs(path) == [JOB, JOB | {"job_id": "13"}]


def test_a_price_file(tmp_path):
    (tmp_path / "prices.csv").write_text(PRICES)
    (row,) = read_price_file(tmp_path / "prices.csv").to_pylist()
    assert [row[name] for name in PRICES.partition("\n")[0].split(",")] == [
        *("us-east-2", "x9.large", 8, 4, 32, 1, "A10G", 24, True, "arm64", 20, 0.5, "5-10%"),
        *range(1, 13),
        *("2026-10-22", "our offer"),
    ]
