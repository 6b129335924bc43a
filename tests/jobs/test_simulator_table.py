"""The jobs.csv of hpc-cost-simulator."""

import csv

import pandas as pd
import pytest

from tests.jobs.builders import HEADER, read
from tests.logs.builders import utc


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
