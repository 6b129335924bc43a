"""Commitments that would lower the bill, but are not worth taking."""

import json

import pytest

from pipeline.jobs.ledger import read_ledger
from tests.costing.support import DAY, HOUR, job, priced, seconds, steady, warned
from tests.logs.builders import T0, lsf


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


@pytest.mark.parametrize(("peak_jobs", "advised"), [(4, False), (0, True)])
def test_a_log_that_is_cut_while_it_is_parsed_still_shows_a_peak(cli, tmp_path, peak_jobs, advised):
    days = [*range(180), *list(range(70, 112)) * peak_jobs]
    runs = (
        lsf(n, submit=T0 + day * DAY, start=T0 + day * DAY, finish=T0 + (day + 1) * DAY)
        for n, day in enumerate(days, 1)
    )
    (tmp_path / "log").write_text("".join(runs) * 3)  # as in exports that overlap
    window = ("--starttime", "2026-05-10T08:00:00Z", "--endtime", "2026-06-21T08:00:00Z")
    assert cli("parse", "log", "-o", "whole.csv")[0] == cli("parse", "log", "-o", "cut.csv", *window)[0] == 0
    ledger = read_ledger(tmp_path / "cut.csv")
    assert (ledger.outside_core_hours, ledger.log_hours) == ((180 - 42) * 24, 179 * 24)
    for command, source in (("estimate", "log"), ("report", "whole.csv"), ("report", "cut.csv")):
        assert cli(command, source, "-o", f"{source}.out", *window)[0] == 0
        summary = json.loads((tmp_path / f"{source}.out/summary.json").read_text())
        assert any("under half as busy" in warning for warning in summary["warnings"]) != advised
        assert (summary["purchases"]["savings_plans"]["term_total"] > 0) == advised
