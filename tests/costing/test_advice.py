"""Commitments that would lower the bill, but are not worth taking."""

import pytest

from tests.costing.support import DAY, HOUR, job, priced, seconds, steady, warned


def test_a_plan_that_saves_under_two_percent_of_itself_is_not_advised(tmp_path):
    # A plan at 40% that is used in 162 hours of 400 saves 1.25% of itself; in 170, 6.25%.
    for used, advised in ((81, 0), (85, 0.04)):
        hours = {round(step * 200 / used) for step in range(2 * used)}
        jobs = [job(hour * HOUR, cores=2) for hour in hours] + [job(0, 0), job(400 * HOUR, 0)]
        report = priced(tmp_path, jobs)
        assert report.headline.commitments.total == pytest.approx(advised)
        assert warned(report, "would save under 2%") == (not advised)


def test_a_plan_that_fails_the_back_test_is_not_advised(tmp_path):
    early = [row for row in steady(20, cores=2) if seconds(row["start_time"]) < 10 * DAY]
    report = priced(tmp_path, steady(20, cores=2) + early * 5)
    assert report.backtest.cost > report.backtest.uncommitted_cost
    assert (report.headline.commitments.total, warned(report, "lost money in the second")) == (0, True)


def test_an_outage_does_not_fail_the_back_test(tmp_path):
    jobs = [row for row in steady(20, cores=2) if not 12 * DAY <= seconds(row["start_time"]) < 16 * DAY]
    report = priced(tmp_path, jobs)
    assert report.backtest.utilization == pytest.approx(1)
    assert report.headline.commitments.total == pytest.approx(0.04)


@pytest.mark.parametrize(("peak_jobs", "advised"), [(9, 0), (0, 0.04)])
def test_no_plan_is_sized_on_the_peak_of_a_quieter_log(tmp_path, peak_jobs, advised):
    peak = [job(day * DAY, DAY, cores=2) for day in range(30, 44)] * peak_jobs
    window = {"workload.starttime": "2026-04-01", "workload.endtime": "2026-04-15"}
    report = priced(tmp_path, steady(60, cores=2) + peak, window)
    assert report.headline.commitments.total == pytest.approx(advised)
    assert warned(report, "outside this window the log is under half as busy") == (not advised)
