"""The columns of a job table, and tables as people and their tools save them."""

import pandas as pd
import pyarrow as pa
import pytest

from pipeline.jobs.files import write_table
from pipeline.support.errors import HpccostError
from tests.jobs.builders import HEADER, JOB, ROW, read
from tests.logs.builders import utc


def test_a_sheet_with_only_the_required_columns(sheet):
    jobs = sheet(HEADER, *(f"1,4,{memory},0,,2026-03-01 08:00,2026-03-01 09:30" for memory in ("8", "0", "")))
    assert [(job["max_mem_gb"], job["requested_mem_gb"]) for job in jobs] == [(8, 8), (0, None), (0, None)]
    assert {(job["run_seconds"], job["num_gpus"], job["num_hosts"]) for job in jobs} == {(5400, 0, None)}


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


def test_a_table_saved_by_a_german_excel(sheet):
    (job,) = sheet(
        "\ufeff" + HEADER.replace(",", ";") + ";run_seconds;gpus_assumed\r",
        "1;4;1,5;1;;01.03.2026 08:00;01.03.2026 08:00;42;WAHR\r",
    )
    assert (job["max_mem_gb"], job["run_seconds"], job["gpus_assumed"]) == (1.5, 42, True)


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


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet"])
def test_full_width_numbers_and_no_break_spaces(tmp_path, caplog, form):
    full_width = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
    typed = JOB | {"job_id": "7_1", "num_hosts": 2, "used_mem_gb": 1.5, "exit_status": -9}
    job = {name: value and str(value).translate(full_width) for name, value in typed.items()}
    job |= {"submit_time": "2026-03-01\u00a007:00", "project": "研究\uff11"}
    table = pa.Table.from_pylist([job])
    write_table(path := tmp_path / f"jobs.{form}", [table], table.schema)
    (row,) = read(path)
    assert row == row | typed | {
        "submit_time": utc("2026-03-01 07:00"),
        "start_time": utc("2026-03-01 08:00"),
        "finish_time": utc("2026-03-01 09:00"),
        "project": "研究\uff11",
    }
    assert not caplog.text
