import pytest

import pipeline
from pipeline.costing.placement.waits import WaitFigures, Waits
from tests.costing.support import BARE, DAY, HOUR, SHARED, configure, job, pool, priced, steady, table, warned


def test_no_instance_is_launched_for_a_job_that_waits_for_a_token(tmp_path):
    jobs = [job(turn * HOUR, cores=2, wait=turn * HOUR, licenses="vcs=2") for turn in range(4)]
    report = priced(tmp_path, jobs, SHARED | pool("c7a.large") | {"placement.idle_seconds": 0})
    assert report.waits.planned == report.waits.logged
    assert (report.headline.cost, report.cluster.pools["peak_instances"].tolist()) == (
        pytest.approx(0.4),
        [1],
    )
    assert report.licenses[["name", "peak_tokens", "token_hours"]].to_numpy().tolist() == [["vcs", 2, 8]]


def test_tokens_are_a_line_of_the_site_on_both_sides(tmp_path):
    own = {"on_prem": {"cores": 2, "staff_per_year": 100}}
    plain, licensed = (
        priced(tmp_path, steady(8, licenses="VCS=3"), SHARED | own | {"licenses": stated})
        for stated in ({}, {"vcs": {"price_per_token_year": 1000}})
    )
    assert licensed.bill.yearly - plain.bill.yearly == pytest.approx(3000)
    assert licensed.on_prem.cloud_minus_on_prem_yearly == pytest.approx(
        plain.on_prem.cloud_minus_on_prem_yearly
    )


def test_too_few_tokens_for_one_job_are_refused(tmp_path):
    with pytest.raises(pipeline.HpccostError, match="one job holds 2"):
        priced(tmp_path, [job(licenses="vcs=2")], SHARED | {"licenses.vcs.tokens": 1})


def test_tokens_that_can_never_keep_up_are_refused(tmp_path):
    with pytest.raises(pipeline.HpccostError, match=r"is 2, but its jobs hold 1\.50 times"):
        priced(tmp_path, steady(8, licenses="vcs=1") * 3, SHARED | {"licenses.vcs.tokens": 2})


def test_a_licence_without_a_price_is_said_to_be_left_out(tmp_path):
    settings = SHARED | {"licenses.vcs.price_per_token_year": 10}
    report = priced(tmp_path, steady(8, licenses="vcs=1,verdi=1"), settings)
    [line] = (line for line in report.bill.lines if line.key == "licenses")
    assert line.yearly == 10 and "1 more have no price" in line.basis


def test_waits_within_a_boot_of_the_log_s_get_no_caution():
    placement = pipeline.load_config(None, {"placement.boot_seconds": 180}).placement
    logged, near, far = (WaitFigures(hours, hours, hours, hours) for hours in (3.6, 3.64, 3.66))
    assert (Waits(logged, near).too_long(placement), Waits(logged, far).too_long(placement)) == (False, True)


@pytest.mark.parametrize(("price", "family", "tokens"), [(9000, "r7i", 4), (10, "c7a", 8)])
def test_a_dearer_faster_type_wins_when_the_tokens_it_frees_pay_for_it(tmp_path, price, family, tokens):
    """Eight tokens are always busy. An r7i costs 2.7 times a c7a and is twice as fast, so four tokens will do.

    That costs (4 x 0.27 - 8 x 0.10) x 0.4 x 8,760 = $981 a year more in instances, and saves four tokens.
    """
    settings = {
        "instances": {"allow": ["c7a.large", "r7i.xlarge"], "speed": {"r7i": 2}},
        "placement.max_wait": 0.6,
    }
    settings |= SHARED | {"licenses.vcs.price_per_token_year": price}
    config = configure(tmp_path, BARE | settings)
    plan = pipeline.optimize(table(*steady(8, cores=2, licenses="vcs=1") * 8), config=config)
    assert [name[:3] for name in plan.pools["instance_type"]] == [family]
    assert plan.config.licenses["vcs"].tokens == plan.report.licenses["enough_tokens"][0] == tokens
    hourly = 4 * 0.27 if family == "r7i" else 8 * 0.10
    assert plan.report.bill.yearly == pytest.approx(hourly * 0.4 * 8760 + tokens * price, rel=0.01)


def test_the_first_rule_that_matches_says_which_types_a_job_may_use(tmp_path):
    rules = [
        {"queues": ["pnr.*"], "projects": ["x"], "allow": ["r7i"]},
        {"queues": ["signoff"], "stay": True},
        {"projects": ["y"]},
    ]
    jobs = [
        job(queue=queue, project=project)
        for queue, project in (("pnr1", "x"), ("pnr1", "z"), ("signoff", "x"))
    ]
    report = priced(tmp_path, jobs, {"instances.allow": ["c7a"], "placement.rules": rules})
    assert report.job_costs["instance_type"].tolist()[:2] == ["r7i.xlarge", "c7a.large"]
    assert "must stay" in report.unpriced["reason"][0] and warned(report, "no job falls under rule 3")


def test_jobs_burst_only_after_the_stated_wait(tmp_path):
    owned = {
        "placement.owned": {"nodes": 1, "cores": 2, "memory_gib": 8},
        "placement.burst_after_minutes": 90,
    }
    report = priced(tmp_path, [job(cores=2)] * 3, SHARED | owned | {"placement.idle_seconds": 0})
    assert (report.waits.planned.mean_hours, report.headline.cost) == pytest.approx((2.5 / 3, 0.10))


def test_a_line_can_be_paid_only_in_the_months_that_burst(tmp_path):
    owned = {"placement.owned": {"nodes": 1, "cores": 2, "memory_gib": 8}}
    lines = {"other": {"Link": 12_000}, "burst_lines": ["Link"], "only_months_in_use": ["Link"]}
    report = priced(tmp_path, [*steady(60, cores=2), job(DAY, cores=2)], SHARED | owned | {"cloud": lines})
    assert [line.yearly for line in report.bill.lines if line.label == "Link"] == [pytest.approx(6000)]
    assert (report.monthly["cost"] > 0).tolist() == [True, False]


@pytest.mark.parametrize("tokens", [None, 4])
def test_projects_share_the_tokens_by_their_token_hours(tmp_path, tokens):
    """Three tokens for six days and one for two: 18 and 2 token-days."""
    hours = steady(8)
    jobs = [each | {"project": "a", "licenses": "vcs=3"} for each in hours[: 6 * 24 + 1]]
    jobs += [each | {"project": "b", "licenses": "vcs=1"} for each in hours[6 * 24 + 1 :]]
    settings = SHARED | {"licenses.vcs": {"tokens": tokens, "price_per_token_year": 1000}}
    for project, share, peak in (("a", 0.9, 3), ("b", 0.1, 1)):
        config = configure(tmp_path, BARE | settings | {"workload.projects": [project]})
        report = pipeline.optimize(table(*jobs), config=config).report
        yearly = {line.key: line.yearly for line in report.bill.lines}
        assert yearly["licenses"] == pytest.approx((tokens or 3) * 1000 * share)
        assert report.licenses["peak_tokens"].tolist() == [peak]


@pytest.mark.parametrize("projects", [[], ["a"]])
def test_the_price_of_tokens_does_not_move_the_break_even(tmp_path, projects):
    jobs = [*steady(8, licenses="vcs", project="a"), *steady(8, licenses="vcs", project="b")] * 3
    own = {"on_prem": {"cores": 6, "staff_per_year": 400}, "workload.projects": projects}
    plain, licensed = (
        priced(tmp_path, jobs, SHARED | own | {"licenses": stated}).on_prem.break_even_utilization
        for stated in ({}, {"vcs": {"price_per_token_year": 9000}})
    )
    assert 0 < plain < 1 and licensed == pytest.approx(plain)


def test_plans_already_bought_are_owed_by_those_who_stay(tmp_path):
    held = {"savings_plans.owned": [{"kind": "compute", "per_hour": 3}]}
    own = priced(
        tmp_path, steady(8), SHARED | held | {"on_prem": {"cores": 2, "staff_per_year": 100}}
    ).on_prem
    assert own.annual_cost == pytest.approx(100 + 3 * 8760)
    assert own.cloud_minus_on_prem_yearly == pytest.approx(-100)
    assert own.hybrid.curve["total_yearly"].min() == pytest.approx(3 * 8760)


@pytest.mark.parametrize(("days", "window"), [(1, {}), (16, {"workload.endtime": "2026-03-10"})])
def test_no_token_is_given_up_on_part_of_the_work(tmp_path, days, window):
    config = configure(
        tmp_path, SHARED | window | {"licenses.vcs": {"tokens": 10, "price_per_token_year": 1000}}
    )
    plan = pipeline.optimize(table(*steady(days, licenses="vcs")), config=config)
    assert plan.config.licenses["vcs"].tokens == 10
