"""Job tables as CSV, Parquet, SQLite, JSON Lines and DataFrames."""

import gzip
import json
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import timedelta

import pandas as pd
import pyarrow as pa
import pytest

from pipeline.jobs.columns import SCHEMA, WIDE_SCHEMA
from pipeline.jobs.files import from_frame, read_table, to_frame, write_table
from pipeline.settings import load_config
from pipeline.support.errors import HpccostError
from tests.jobs.builders import HEADER, JOB, read
from tests.logs.builders import utc


def random_jobs(count):
    choose = random.Random(8)
    names = [None, "normal", "=1+1", "'=1", "-x", 'a "b", c', "two\nlines", "队列", "None", "007", "NA"]
    jobs = []
    for number in range(count):
        start = utc("2026-01-01") + timedelta(seconds=choose.randrange(10**8))
        run, request = choose.randrange(10**6), choose.choice([None, 1.125, 2000 / 1024])
        suspended = choose.choice([None, 99, 86_400])
        jobs.append(
            dict.fromkeys(SCHEMA.names)
            | {name: choose.choice(names) for name in ("queue", "project", "user", "features")}
            | {
                "job_id": choose.choice(["{}", "{}_7", "{}[7]", "{}+1"]).format(number),
                "num_cores": choose.randint(1, 5000),
                "num_gpus": choose.choice([0, 4]),
                "max_mem_gb": request or choose.random(),
                "requested_mem_gb": request,
                "num_hosts": choose.choice([None, 2]),
                "submit_time": choose.choice([None, start]),
                "start_time": start,
                "finish_time": start + timedelta(seconds=run + (suspended or 0)),
                "suspended_seconds": suspended,
                "run_seconds": run,
                "cpu_seconds": choose.choice([None, choose.random() * 1e12]),
                "exit_status": choose.choice([None, 0, -29]),
                "gpus_assumed": choose.choice([None, True]),
            }
        )
    return jobs


@pytest.mark.parametrize("schema", [SCHEMA, WIDE_SCHEMA])
@pytest.mark.parametrize("extension", ["csv", "parquet", "db", "SQLITE", "jsonl"])
@pytest.mark.parametrize("count", [0, 300])
def test_every_form_reads_back_whole_whatever_its_name(tmp_path, monkeypatch, extension, schema, count):
    monkeypatch.setattr("pipeline.tables.files.BLOCK_BYTES", 20_000)
    jobs = random_jobs(count)
    table = pa.Table.from_pylist(jobs, schema)
    coded = table.set_column(13, "queue", table["queue"].dictionary_encode())
    path = tmp_path / f"what? #1.{extension}"
    write_table(path, [table[:100], coded[100:]], schema)
    path = path.rename(tmp_path / "renamed?")
    if (extension, count) == ("jsonl", 0):
        assert path.read_bytes() == b""
    else:
        assert read(path, "site.timezone=Asia/Tokyo") == jobs


def test_frames_read_back_whole():
    table = pa.Table.from_pylist(random_jobs(200), SCHEMA)
    frame = to_frame([table], SCHEMA)
    assert frame["num_hosts"].dtype == "Int32"
    for variant in (
        frame,
        frame.set_index("job_id"),
        frame.astype(object),
        frame.astype({"queue": "category"}),
    ):
        assert pa.concat_tables(from_frame(variant, load_config())) == table
    assert list(to_frame([], SCHEMA)) == SCHEMA.names


def test_a_hand_made_frame():
    frame = pd.DataFrame([JOB, JOB | {"job_id": "8_1", "num_hosts": 2.0}], index=["a", "b"])
    frame["start_time"] = pd.Timestamp("2026-03-01 09:00:00.5")
    frame["finish_time"] = 1772355600.5
    frame["run_seconds"] = pd.Timedelta(minutes=50)
    config = load_config(overrides=["site.timezone=Europe/Brussels"])
    (jobs,) = from_frame(frame, config)
    assert jobs["job_id"].to_pylist() == ["7", "8_1"]
    assert [jobs[name][1].as_py() for name in ("num_hosts", "start_time", "finish_time", "run_seconds")] == [
        2,
        utc("2026-03-01 08:00"),
        utc("2026-03-01 09:00"),
        3000,
    ]
    with pytest.raises(HpccostError, match="row b, column num_cores: '0' is outside"):
        list(from_frame(frame.assign(num_cores=[1, 0]), config))


@pytest.mark.parametrize("extension", ["parquet", "db"])
def test_a_cut_file_is_refused(tmp_path, extension):
    path = tmp_path / f"jobs.{extension}"
    write_table(path, [pa.Table.from_pylist(random_jobs(300), SCHEMA)], SCHEMA)
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(HpccostError, match=r"damaged|malformed"):
        read(path)


def test_logs_get_a_pointer_to_estimate(shared):
    logs = [path for name in ("slurm", "lsf", "pbs", "sge") for path in (shared / "logs" / name).rglob("*")]
    assert len(logs) > 20
    for path in logs:
        if path.suffix not in (".csv", ".md") and path.stat().st_size:
            with pytest.raises(HpccostError, match="hpccost estimate"):
                read(path)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"job_id": 1', "line 2 is not one JSON object"),
        ("[1]", "line 2 is not one JSON object"),
        ('{"a":' + "[" * 100_000, "line 2 is over the limit of 32 levels"),
    ],
    ids=["cut", "array", "deep"],
)
def test_bad_json_lines(sheet, line, message):
    with pytest.raises(HpccostError, match=message):
        sheet(json.dumps(JOB), line)


def test_compressed_json_lines_with_other_keys(tmp_path):
    job = {key.upper(): value for key, value in JOB.items()} | {"extra": {"a": ["[" * 99]}}
    (tmp_path / "jobs").write_bytes(gzip.compress(json.dumps(job).encode()))
    assert [(job["job_id"], job["run_seconds"]) for job in read(tmp_path / "jobs")] == [("7", 3600)]


def test_json_keys_may_appear_late_and_change_type(sheet):
    plain = [json.dumps(JOB | {f"note{line}": 1}) for line in range(3000)]
    jobs = sheet(*plain, json.dumps(JOB | {"job_id": "8_1", "Num GPUs": 2}))
    assert [(job["job_id"], job["num_gpus"]) for job in jobs[-2:]] == [("7", 0), ("8_1", 2)]


def test_a_newer_database_is_refused(tmp_path):
    write_table(tmp_path / "jobs.db", [], SCHEMA)
    with closing(sqlite3.connect(tmp_path / "jobs.db")) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(HpccostError, match=r"format version 2.*Upgrade"):
        read(tmp_path / "jobs.db")


def test_a_version_one_database_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / "jobs.db")) as connection:
        connection.executescript(
            f"PRAGMA application_id = 1752195939; PRAGMA user_version = 1; CREATE TABLE jobs ({HEADER});"
            "INSERT INTO jobs VALUES ('1', 2, 3.5, NULL, NULL, "
            "'2026-03-01T08:00:00Z', '2026-03-01T08:01:00Z')"
        )
    assert [(job["max_mem_gb"], job["run_seconds"]) for job in read(tmp_path / "jobs.db")] == [(3.5, 60)]


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_database_is_read_as_it_stood_while_another_program_writes(tmp_path, monkeypatch, journal):
    monkeypatch.setattr("pipeline.jobs.stores.database.BATCH_ROWS", 3)
    path = tmp_path / "jobs.db"
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f"PRAGMA journal_mode = {journal}")
        connection.execute(f"CREATE TABLE jobs ({HEADER})")
        connection.executemany(
            "INSERT INTO jobs VALUES (?, 2, 4, 1, NULL, 1772352000, 1772352060)", [(n,) for n in range(300)]
        )
    batches = read_table(path, load_config())
    ids = next(batches)["job_id"].to_pylist()
    program = (
        "import sqlite3, sys; db = sqlite3.connect(sys.argv[1], timeout=60); db.execute('DELETE FROM jobs'); "
        "print(flush=True); db.commit()"
    )
    with subprocess.Popen([sys.executable, "-c", program, path], stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        time.sleep(0.2)  # for its commit to begin
        ids += [each for batch in batches for each in batch["job_id"].to_pylist()]
    assert (ids, writer.returncode) == ([str(n) for n in range(300)], 0)


def test_a_database_whose_values_change_type_loses_no_row_or_digit(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.jobs.stores.database.BATCH_ROWS", 3)
    memory = [None, None, None, 4, 5, 6, 1234.56789012, "", "2.5", 7.25]
    with closing(sqlite3.connect(tmp_path / "jobs.db")) as connection, connection:
        connection.execute(f"CREATE TABLE jobs ({HEADER})")
        connection.executemany(
            f"INSERT INTO jobs (rowid, {HEADER}) VALUES (?, ?, 2, ?, 1, NULL, 1772352000, 1772352060)",
            [(5 * row - 10, row, gib) for row, gib in enumerate(memory)],
        )
    found = [job["max_mem_gb"] for job in read(tmp_path / "jobs.db")]
    assert found == [0, 0, 0, 4, 5, 6, 1234.56789012, 0, 2.5, 7.25]
    for change, message in [
        ("num_cores = 'many'", "rowid 25, column num_cores: 'many'"),
        ("job_id = CAST(x'ff' AS TEXT)", "Cannot use the SQLite table"),
    ]:
        with closing(sqlite3.connect(tmp_path / "jobs.db")) as connection, connection:
            connection.execute(f"UPDATE jobs SET {change} WHERE rowid = 25")
        with pytest.raises(HpccostError, match=message):
            read(tmp_path / "jobs.db")
