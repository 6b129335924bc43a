import csv
import gzip
import json
import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pandas as pd
import pyarrow as pa
import pytest

from pipeline.costing.demand.repeats import load_distinct_runs
from pipeline.jobs.columns import SCHEMA, WIDE_SCHEMA
from pipeline.jobs.files import from_frame, read_table, to_frame, write_table
from pipeline.settings import load_config
from pipeline.support.errors import HpccostError

HEADER = "job_id,num_cores,max_mem_gb,num_hosts,submit_time,start_time,finish_time"
ROW = "a,8,64,1,,2026-03-02 09:15,2026-03-02 10:00"
JOB = {
    "job_id": 7,
    "num_cores": 4,
    "max_mem_gb": 8,
    "num_hosts": None,
    "submit_time": None,
    "start_time": "2026-03-01T08:00:00Z",
    "finish_time": "2026-03-01T09:00:00Z",
}


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def read(path, *settings):
    batches = list(read_table(path, load_config(overrides=settings)))
    assert all(batch.schema == SCHEMA for batch in batches)
    return [row for batch in batches for row in batch.to_pylist()]


@pytest.fixture
def sheet(tmp_path):
    def write_and_read(*lines, settings=()):
        (tmp_path / "jobs.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return read(tmp_path / "jobs.csv", *settings)

    return write_and_read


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


def test_a_sheet_with_only_the_required_columns(sheet):
    jobs = sheet(HEADER, *(f"1,4,{memory},0,,2026-03-01 08:00,2026-03-01 09:30" for memory in ("8", "0", "")))
    assert [(job["max_mem_gb"], job["requested_mem_gb"]) for job in jobs] == [(8, 8), (0, None), (0, None)]
    assert {(job["run_seconds"], job["num_gpus"], job["num_hosts"]) for job in jobs} == {(5400, 0, None)}


@pytest.mark.parametrize(
    ("start", "finish"),
    [
        ("2026-03-01T13:05:00Z", "2026-03-14t00:00:00z"),
        ("2026-03-01T14:05:00", "2026-03-14T00:00:00Z"),
        ("2026-03-01T18:35:00+05:30", "2026-03-13 20:00:00.000-0400"),
        ("2026-03-01 14:05", "2026-03-14 01:00"),
        ("2026/3/1 14:05", "2026/3/14 1:00"),
        ("3/1/2026 14:05", "3/14/2026 1:00"),
        ("3/1/26 2:05 PM", "3/14/26 1:00:00 AM"),
        ("01/03/2026 14:05", "14/03/2026 01:00"),
        ("01-03-2026 14:05", "14-03-2026 12:00 am UTC"),
        ("01.03.2026 14:05", "14.03.26 01:00"),
        ("1-Mar-26 14:05", "14 March 2026 01:00"),
        ("1. 3. 2026 14:05", "14. Mar 2026 1:00"),
        ("01 03 2026 8:05-05", "14 03 2026 1:00"),
        ("1772370300", "1773446400.0"),
    ],
)
def test_date_spellings(sheet, start, finish):
    (job,) = sheet(HEADER, f"1,1,1,1,,{start},{finish}", settings=["site.timezone=Europe/Brussels"])
    assert (job["start_time"], job["finish_time"]) == (utc("2026-03-01 13:05"), utc("2026-03-14"))


def test_the_date_order_comes_from_the_whole_file(sheet, monkeypatch):
    monkeypatch.setattr("pipeline.tables.files.BLOCK_BYTES", 200)
    early = [HEADER] + ["1,1,1,1,,01/02/2026 08:00,01/02/2026 09:00"] * 40
    for last, expected in (("13/02/2026", "2026-02-01 08:00"), ("02/13/2026", "2026-01-02 08:00")):
        assert sheet(*early, f"2,1,1,1,,{last},{last}")[0]["start_time"] == utc(expected)
    with pytest.raises(HpccostError, match=r"line 2, column start_time: .* the day or the month first"):
        sheet(*early)


@pytest.mark.parametrize(
    ("title", "meant"),
    [
        *((title, "num_gpus") for title in ("gpus", "num_gpu", "NGPUS", "GPU count", "num_gups", "ReqGPUs")),
        ("gpus_per_node", "num_gpus"),
        ("gpu_type", "gpu_model"),
        ("Timelimit", "time_limit_seconds"),
        ("req_mem_mb", "requested_mem_gb"),
        ("run_secs", "run_seconds"),
    ],
)
def test_a_near_name_of_an_absent_column_stops_the_run(sheet, title, meant):
    with pytest.raises(HpccostError, match=f"'{title}' and no column {meant}"):
        sheet(f"{HEADER},{title}", f"{ROW},4")
    assert sheet(f"{HEADER},{title},{meant}", f"{ROW},9,4")[0][meant] in (4, "4")


def test_other_columns_are_ignored(sheet):
    others = ["num_cpus", "hosts", "nodes", "gpu_hours", "name", "notes", "cost", "wait_time", "group", ""]
    assert sheet(",".join([HEADER, *others]), ROW + ",1" * len(others)) == sheet(HEADER, ROW)


def test_joined_tables(sheet):
    assert sheet(HEADER, ROW, "\ufeff" + HEADER, HEADER, ROW) == sheet(HEADER, ROW, ROW)
    assert sheet(HEADER, HEADER) == []
    with pytest.raises(HpccostError, match="line 4, column num_cores: 'x'"):
        sheet(HEADER, ROW, HEADER, ROW.replace(",8,", ",x,"))
    with pytest.raises(HpccostError, match="line 3 starts a table with other columns"):
        sheet(HEADER, ROW, f"{HEADER},user", f"{ROW},ann")
    with pytest.raises(HpccostError, match="line 3"):
        sheet(f"{HEADER},user,queue", f"{ROW},ann,long", f"{HEADER},queue,user", f"{ROW},long,ann")


@pytest.mark.parametrize("mark", "/-.")
def test_a_short_year_is_read_only_where_its_place_is_clear(sheet, mark):
    def starts(*days):
        rows = (f"a,8,64,1,,{day} 09:15,{day} 10:00".replace("/", mark) for day in days)
        return [str(row["start_time"].date()) for row in sheet(HEADER, *rows)]

    for days in (["26/03/02"], ["26/03/02", "26/03/27"], ["25/12/30", "26/01/02"]):
        with pytest.raises(HpccostError, match="year first or last"):
            starts(*days)
    assert starts("13/03/26", "14/03/26") == ["2026-03-13", "2026-03-14"]
    assert starts("14/03/26", "14/03/2026") == ["2026-03-14", "2026-03-14"]


def test_dates_in_both_orders_are_refused(sheet):
    with pytest.raises(HpccostError, match=r"line 3, column start_time: .* does not have the day first"):
        sheet(HEADER, "1,1,1,1,,13/02/2026,13/02/2026", "2,1,1,1,,02/13/2026,02/13/2026")


def test_a_table_saved_by_a_german_excel(sheet):
    (job,) = sheet(
        "\ufeff" + HEADER.replace(",", ";") + ";run_seconds;gpus_assumed\r",
        "1;4;1,5;1;;01.03.2026 08:00;01.03.2026 08:00;42;WAHR\r",
    )
    assert (job["max_mem_gb"], job["run_seconds"], job["gpus_assumed"]) == (1.5, 42, True)


def test_the_repeated_autumn_hour(sheet):
    jobs = sheet(
        HEADER + ",run_seconds",
        "1,1,1,1,,2026-10-25 02:50,2026-10-25 02:10,",
        "2,1,1,1,,2026-10-25 02:10,2026-10-25 02:20,4200",
        "3,1,1,1,,2026-10-25 02:50,2026-10-25 03:00,600",
        settings=["site.timezone=Europe/Brussels"],
    )
    assert [f"{job['start_time']:%H:%M}-{job['finish_time']:%H:%M}" for job in jobs] == [
        "00:50-01:10",
        "00:10-01:20",
        "01:50-02:00",
    ]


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


def test_the_simulators_own_table(shared):
    path = shared / "logs/job-tables/hpc-cost-simulator.csv"
    jobs = read(path, "site.timezone=Asia/Tokyo")
    with path.open() as file:
        rows = list(csv.DictReader(file))

    def seconds(text):
        return pd.Timedelta(text).total_seconds()

    assert len(jobs) == len(rows) == 483
    for job, row in zip(jobs, rows, strict=True):
        assert (job["start_time"], job["run_seconds"]) == (utc(row["start_time"]), seconds(row["run_time"]))
        assert job["requested_mem_gb"] == float(row["max_mem_gb"])
        assert job["cpu_seconds"] == pytest.approx(seconds(row["ru_utime"]) + seconds(row["ru_stime"]))


@pytest.mark.parametrize(
    ("stated", "asked", "unit", "expected"),
    [
        (4096 / 2**20, "4096.00", "auto", 4),
        (4, "4096.00", "auto", 4),
        (6, "6291456.00", "auto", 6),
        (4 / 2**20, "4", "GB", 4),
        (300_000 / 2**20, "300000", "auto", 300_000 / 1024),  # MB is the default, and hosts have 293 GiB
        (16 / 2**20, "16", "auto", 16),
        (4 / 2**20, "4G/task", "auto", 8),
    ],
)
def test_the_simulators_lsf_memory_is_repaired(sheet, caplog, stated, asked, unit, expected):
    (job,) = sheet(
        HEADER + ",ineligible_pend_time,run_time,resource_request",
        f"1,2,{stated:.3G},1,,2026-03-01T08:00:00,2026-03-03T08:00:00,,1-02:00:00,"
        f"select[mem>1] rusage[gpu_mem=9:mem={asked}]",
        settings=[f"site.lsf.memory_unit={unit}"],
    )
    assert (job["max_mem_gb"], job["requested_mem_gb"], job["run_seconds"]) == (expected, expected, 93_600)
    assert ("site.lsf.memory_unit" in caplog.text) == (stated != expected)


def test_the_simulators_table_keeps_lsf_gpus(sheet):
    jobs = sheet(
        HEADER + ",ineligible_pend_time,run_time,resource_request",
        "1,8,4,2,,2026-03-01T08:00:00,2026-03-01T09:00:00,,,rusage[mem=4096.00:ngpus_physical=4.00]",
        "2,8,4,2,,2026-03-01T08:00:00,2026-03-01T09:00:00,,,select[ngpus>0] rusage[mem=4096.00]",
    )
    assert [job["num_gpus"] for job in jobs] == [8, 0]


def test_json_keys_may_appear_late_and_change_type(sheet):
    plain = [json.dumps(JOB | {f"note{line}": 1}) for line in range(3000)]
    jobs = sheet(*plain, json.dumps(JOB | {"job_id": "8_1", "Num GPUs": 2}))
    assert [(job["job_id"], job["num_gpus"]) for job in jobs[-2:]] == [("7", 0), ("8_1", 2)]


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


@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.to_csv(),
        lambda frame: frame.assign(run_seconds="3.600E+03").to_csv(),
        lambda frame: frame.to_csv(sep=" ", na_rep="NA", index=False),
        lambda frame: frame.assign(run_seconds="3.600").to_csv(),
        lambda frame: frame.assign(run_seconds=3600.0, start_time=1772352000000).to_json(
            orient="records", lines=True, date_format="iso"
        ),
    ],
)
def test_a_table_that_pandas_or_r_saved(tmp_path, save):
    typed = {"job_id": 7.0, "user": 1001.0, "gpu_model": None, "run_seconds": pd.Timedelta(hours=1)}
    (tmp_path / "jobs").write_text(save(pd.DataFrame([JOB | typed])))
    (row,) = read(tmp_path / "jobs")
    assert [row[name] for name in typed] == ["7", "1001", None, 3600]
    assert row["start_time"] == utc("2026-03-01T08:00:00")
