"""What-ifs on a sample of a large log, against the same on all of it."""

import pytest

import pipeline
from tests.costing.support import BARE, DAY, HOUR, SHARED, configure, job, pool, table

# Each hour has as many jobs of each size as fill whole instances, in the sample too.
JOBS = [
    job(hour * HOUR, HOUR, cores, 2 * cores, used_mem_gb=cores / 4)
    for hour in range(8 * DAY // HOUR)
    for cores in [32] * 8 + [8] * 48
]
SETTINGS = (
    BARE | SHARED | {"instances.allow": ["c7a.8xlarge", "r7i.16xlarge"], "cloud.staff_per_year": 50_000}
)


def both(tmp_path, monkeypatch, settings):
    config = configure(tmp_path, SETTINGS | settings)
    whole = pipeline.report(table(*JOBS), config=config)
    monkeypatch.setattr("pipeline.analyses.report.assembly.RANGE_JOBS", len(JOBS) // 4)
    monkeypatch.setattr("pipeline.analyses.report.rightsizing.SAVING_JOBS", len(JOBS) // 4)
    return whole, pipeline.report(table(*JOBS), config=config)


def by_case(report):
    return report.range.cases.set_index(["factor", "case"])["cost"].to_dict()


@pytest.mark.parametrize("mode", ["shared", "per_job"])
def test_a_sample_gives_nearly_the_whole_logs_range(tmp_path, monkeypatch, mode):
    whole, sampled = both(tmp_path, monkeypatch, {"placement.mode": mode})
    assert sampled.bill == whole.bill
    assert by_case(sampled) == pytest.approx(by_case(whole), rel=0.02)
    assert sampled.rightsizing.jobs == whole.rightsizing.jobs == len(JOBS)
    assert sampled.rightsizing.saving == pytest.approx(
        whole.rightsizing.saving, abs=0.02 * whole.headline.cost
    )


def test_a_stated_cap_is_met_by_all_the_jobs(tmp_path, monkeypatch):
    whole, sampled = both(tmp_path, monkeypatch, pool("c7a.8xlarge", cap=22))
    assert by_case(sampled) == by_case(whole)
