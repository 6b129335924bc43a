import pytest

import pipeline
from tests.costing.support import (
    DAY,
    HOUR,
    SHARED,
    T0,
    job,
    priced,
    seconds,
    steady,
)

START = T0.timestamp()


def test_the_period_is_first_finish_to_last_finish(tmp_path):
    early = job(-30 * DAY, 31 * DAY)  # began long before the log
    report = priced(tmp_path, [*steady(10), early])
    assert (report.period.start, report.period.hours, report.period.provisional) == (START, 240, True)
    assert report.compute_cost["on_demand"] == pytest.approx((240 + 24) * 0.10)
    assert report.outside_period_cost == pytest.approx((30 * 24 + 1) * 0.10)
    assert report.purchases["on_demand"].yearly == pytest.approx(26.4 * 36.5)


def test_a_short_log_has_no_year_and_no_commitment(tmp_path):
    report = priced(tmp_path, steady(6))
    assert report.period.hours == 6 * 24 + 1  # all usage
    assert (report.bill.yearly, report.headline.commitments, report.backtest) == (None, None, None)
    assert report.headline.cost == pytest.approx(14.5)


def test_a_window_clips_to_the_second_and_owes_part_of_an_hour(tmp_path):
    window = {"workload.starttime": "2026-03-03T00:30:00", "workload.endtime": "2026-03-11"}
    report = priced(tmp_path, steady(12), window)
    assert report.period.hours == 191.5
    assert report.compute_cost["on_demand"] == pytest.approx(19.15)
    assert report.compute_cost["savings_plans"] == pytest.approx(19.15 * 0.4)


def test_a_window_is_in_the_sites_zone(tmp_path):
    report = priced(tmp_path, steady(12), {"workload.starttime": "2026-03-03", "site.timezone": "Asia/Tokyo"})
    assert report.period.start == START + 15 * HOUR


def test_filters_do_not_shorten_the_period(tmp_path):
    report = priced(
        tmp_path, [*steady(10, queue="main"), job(DAY, queue="rare")], {"workload.queues": ["rare"]}
    )
    assert (report.period.hours, report.jobs.total, report.period.silences) == (240, 1, ())
    assert report.headline.commitments.total == 0


@pytest.mark.parametrize(
    ("patterns", "kept"),
    [(["a"], {"a", "ab"}), (["-ab", "a"], {"a"}), (["a$", "b"], {"a", "ba"}), (["-a"], {"ba", ""})],
)
def test_filters_are_ordered_expressions(tmp_path, patterns, kept):
    report = priced(
        tmp_path, [job(project=name) for name in ("a", "ab", "ba", None)], {"workload.projects": patterns}
    )
    assert set(report.breakdowns["project"]["name"]) == kept


def test_clusters_share_one_span(tmp_path):
    report = priced(tmp_path, steady(20, cluster="old") + steady(10, cluster="new"))
    assert (report.period.hours, report.compute_cost["on_demand"]) == (240, pytest.approx(48))


def test_a_silence_is_pointed_out_and_can_be_excluded(tmp_path):
    jobs = [row for row in steady(14) if not 3 <= (row["start_time"] - T0).days < 5]
    report = priced(tmp_path, jobs)
    [(start, end)] = report.period.silences
    assert (start, end) == pytest.approx((START + 3 * DAY, START + 5 * DAY), abs=HOUR)
    report = priced(tmp_path, jobs, {"workload.exclude": ["2026-03-05", "2026-03-07"]})
    assert (report.period.hours, len(report.hourly), report.period.silences) == (288, 288, ())
    assert report.purchases["savings_plans"].yearly == pytest.approx(8760 * 0.04)


def test_a_missing_day_of_records_is_a_silence_even_while_long_jobs_run(tmp_path):
    jobs = [row for row in steady(14) if (row["finish_time"] - T0).days != 6]
    assert len(priced(tmp_path, [*jobs, job(0, 14 * DAY, cores=32)]).period.silences) == 1


@pytest.mark.parametrize(
    ("jobs", "settings", "message"),
    [
        ([job(), job(40 * 365 * DAY)], {}, "30 years"),
        ([job()], {"workload.starttime": "2027-01-01"}, "No job ran in the window"),
        ([job(queue="a")], {"workload.queues": ["b"]}, "queues: 'a'"),
        ([job()], {"instances.allow": ["zz*"]}, "instances.allow"),
        ([job()], {"savings_plans.commitments.instance.c7": 1}, "c7 is no family"),
    ],
)
def test_refusals_name_the_cause(tmp_path, jobs, settings, message):
    with pytest.raises(pipeline.HpccostError, match=message):
        priced(tmp_path, jobs, settings)


@pytest.mark.parametrize(
    ("state", "settings", "warned"),
    [
        ("COMPLETED", {}, True),
        ("RUNNING", {}, False),
        ("COMPLETED", {"workload.endtime": "2026-03-10"}, False),
    ],
)
def test_jobs_missing_from_the_end_of_a_log_are_pointed_out(tmp_path, state, settings, warned):
    # 24 core-hours lie before the period, against 240 in it.
    report = priced(tmp_path, [*steady(10, state=state), job(-23 * HOUR, 23 * HOUR + 1)], settings)
    assert any("that is 9% of the core-hours" in warning for warning in report.warnings) == warned


def test_a_few_jobs_on_a_test_cluster_do_not_cut_the_period(tmp_path):
    report = priced(tmp_path, [*steady(20, cluster="big"), job(DAY, cluster="test"), job(2 * DAY)])
    assert (report.period.hours, report.compute_cost["on_demand"]) == (480, pytest.approx(48.2))


def crowd(days, first_day=0):
    return [
        row for row in steady(days + first_day, cores=8) * 2 if seconds(row["finish_time"]) >= first_day * DAY
    ]


CLEAN_YEARLY = 2 * 0.41 * 8760


@pytest.mark.parametrize(
    "strays",
    [
        [job(-730 * DAY)],
        [job(-730 * DAY, cores=32), job(-400 * DAY), job(-90 * DAY), job(900 * DAY)],
        [job(-3 * DAY)],
        [job(-hours * HOUR, 60) for hours in range(12, 2400, 12)],
    ],
)
def test_stray_jobs_do_not_stretch_the_period(tmp_path, strays):
    report = priced(tmp_path, crowd(20) + strays)
    assert report.purchases["on_demand"].yearly == pytest.approx(CLEAN_YEARLY, rel=0.01)
    assert any("The period leaves out" in warning for warning in report.warnings)


def test_a_gap_of_a_week_is_left_out(tmp_path):
    report = priced(tmp_path, crowd(10) + crowd(10, first_day=40))
    assert report.purchases["on_demand"].yearly == pytest.approx(CLEAN_YEARLY, rel=0.01)


def test_gaps_that_are_the_works_pattern_stay(tmp_path):
    monthly = [job(month * 30 * DAY + hour * HOUR, cores=8) for month in range(7) for hour in range(24)]
    assert priced(tmp_path, monthly).period.hours == 180 * 24 + 23


def test_a_quiet_base_under_a_tall_peak_stays(tmp_path):
    peak = [job(day * DAY + hour * HOUR, cores=96) for day in range(40, 47) for hour in range(24)]
    assert priced(tmp_path, steady(90) + peak).period.hours == 90 * 24


def test_a_stray_does_not_make_a_short_log_look_long(tmp_path):
    report = priced(tmp_path, [*crowd(3), job(-700 * DAY), job(300 * DAY)])
    assert (report.period.hours, report.bill.yearly) == (pytest.approx(72, abs=2), None)


def test_a_short_log_is_not_stretched_by_its_long_jobs(shared):
    parsed = pipeline.parse(shared / "logs/slurm/xdmod/pozidriv.log.gz")
    jobs, report = parsed.jobs, pipeline.report(parsed)
    inside = jobs["finish_time"] - jobs["start_time"].clip(lower=jobs["finish_time"].min())
    mean_cores = (inside.dt.total_seconds() * jobs["num_cores"]).sum() / (3 * DAY)
    assert report.period.hours == pytest.approx(72, abs=1)
    assert report.hourly["cores"].mean() == pytest.approx(mean_cores, rel=0.02)


def test_a_commitment_without_usage_is_in_every_breakdown(tmp_path):
    owned = {"placement.mode": "shared", "placement.owned": {"nodes": 1, "cores": 8, "memory_gib": 64}}
    report = priced(tmp_path, steady(10), owned | {"savings_plans.commitments": {"compute": 2}})
    sums = [table["cost"].sum() for table in (*report.breakdowns.values(), report.job_costs)]
    assert sums == pytest.approx([2 * 240] * len(sums))


@pytest.mark.parametrize(
    ("settings", "wait"),
    [({"instances.speed": {"*": 0.5}}, 0), (SHARED | {"placement.arrival": "eligible"}, DAY)],
)
def test_a_window_keeps_work_that_moves_into_it(tmp_path, settings, wait):
    jobs = steady(20, cores=2, wait=wait)
    window = {"workload.starttime": "2026-03-05", "workload.endtime": "2026-03-15"}
    others = {"workload.exclude": [["2026-03-01", "2026-03-05"], ["2026-03-15", "2026-04-01"]]}
    cut, excluded = (priced(tmp_path, jobs, settings | each) for each in (window, others))
    assert cut.compute_cost["on_demand"] == pytest.approx(excluded.compute_cost["on_demand"], rel=1e-4)


@pytest.mark.parametrize("mode", ["per_job", "shared"])
def test_work_that_arrives_before_the_period_is_still_billed(tmp_path, mode):
    settings = {"placement.mode": mode, "placement.idle_seconds": 0}
    report = priced(tmp_path, steady(10, cores=2, wait=DAY), settings)
    assert report.compute_cost["on_demand"] == pytest.approx(240 * 0.10)
    assert report.hourly["on_demand_cost"].min() > 0.09  # the last day's jobs are the first day's, come round
    assert report.job_costs["cost"].sum() == pytest.approx(report.headline.cost)


@pytest.mark.parametrize("month", ["2010-06", "2010-07", "2010-08"])
def test_a_month_cut_from_a_real_log_is_billed_for_its_work(ricc, month):
    """As an export of finished jobs would be. Clipping at the edges would lose a tenth or more."""
    jobs = ricc[ricc["finish_time"].dt.strftime("%Y-%m") == month]
    pools = {"placement.pools": [{"instance_type": "hpc6a.48xlarge"}], "placement.idle_seconds": 60}
    settings = pools | {"savings_plans.commitments": "none"}
    arriving = pipeline.scenario(jobs, pipeline.load_config(None, settings))
    assert arriving.cost > 0.98 * arriving.vary({"placement.arrival": "start"}).cost
    first = jobs["finish_time"].min()
    inside = (jobs["finish_time"] - jobs["start_time"].clip(lower=first)).dt.total_seconds() / HOUR
    assert 1 < arriving.usage.hours_by_offer.sum() * 96 / (inside * jobs["num_cores"]).sum() < 1.25
