"""Slips in a hand-made table that would otherwise change a price unnoticed."""

import pytest

from pipeline.jobs.files import read_table
from pipeline.prices.price_file import read_price_file
from pipeline.settings import load_config
from pipeline.support.errors import HpccostError

HEADER = "job_id,num_cores,max_mem_gb,num_hosts,submit_time,start_time,finish_time"
ROW = "a,8,64,1,,2026-03-02 09:15,2026-03-02 10:00"


@pytest.fixture
def read(tmp_path):
    def read_lines(*lines):
        (tmp_path / "jobs.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return [
            row for batch in read_table(tmp_path / "jobs.csv", load_config()) for row in batch.to_pylist()
        ]

    return read_lines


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
def test_a_near_name_of_an_absent_column_stops_the_run(read, title, meant):
    with pytest.raises(HpccostError, match=f"'{title}' and no column {meant}"):
        read(f"{HEADER},{title}", f"{ROW},4")
    assert read(f"{HEADER},{title},{meant}", f"{ROW},9,4")[0][meant] in (4, "4")


def test_other_columns_are_ignored(read):
    others = ["num_cpus", "hosts", "nodes", "gpu_hours", "name", "notes", "cost", "wait_time", "group", ""]
    assert read(",".join([HEADER, *others]), ROW + ",1" * len(others)) == read(HEADER, ROW)


@pytest.mark.parametrize(
    ("title", "meant"),
    [
        ("spot_price", "spot"),
        ("Spot (USD/hr)", "spot"),
        ("architecture", "arch"),
        ("compute_sp_3yr_no_upfront", "compute_sp_3y_no_upfront"),
    ],
)
def test_a_near_name_in_a_price_file(tmp_path, title, meant):
    path = tmp_path / "prices.csv"
    path.write_text(f"region,instance_type,vcpus,cores,memory_gib,gpus,on_demand,{title}\nr,t,2,1,4,0,1,1\n")
    with pytest.raises(HpccostError, match=f"and no column {meant}\\."):
        read_price_file(path)


def test_joined_tables(read):
    assert read(HEADER, ROW, "\ufeff" + HEADER, HEADER, ROW) == read(HEADER, ROW, ROW)
    assert read(HEADER, HEADER) == []
    with pytest.raises(HpccostError, match="line 4, column num_cores: 'x'"):
        read(HEADER, ROW, HEADER, ROW.replace(",8,", ",x,"))
    with pytest.raises(HpccostError, match="line 3 starts a table with other columns"):
        read(HEADER, ROW, f"{HEADER},user", f"{ROW},ann")
    with pytest.raises(HpccostError, match="line 3"):
        read(f"{HEADER},user,queue", f"{ROW},ann,long", f"{HEADER},queue,user", f"{ROW},long,ann")


@pytest.mark.parametrize("mark", "/-.")
def test_a_short_year_is_read_only_where_its_place_is_clear(read, mark):
    def starts(*days):
        rows = (f"a,8,64,1,,{day} 09:15,{day} 10:00".replace("/", mark) for day in days)
        return [str(row["start_time"].date()) for row in read(HEADER, *rows)]

    for days in (["26/03/02"], ["26/03/02", "26/03/27"], ["25/12/30", "26/01/02"]):
        with pytest.raises(HpccostError, match="year first or last"):
            starts(*days)
    assert starts("13/03/26", "14/03/26") == ["2026-03-13", "2026-03-14"]
    assert starts("14/03/26", "14/03/2026") == ["2026-03-14", "2026-03-14"]
