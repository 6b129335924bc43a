"""Settings under which work or cost could leave a figure unnoticed."""

import pytest

import pipeline
from pipeline.render.content.answer import report_answer
from pipeline.render.content.comparison import comparison_answer
from tests.costing.support import BARE, DAY, HOUR, configure, job, steady, table

SHARED = {"placement.mode": "shared"}


def priced(tmp_path, jobs, settings):
    return pipeline.report(table(*jobs), config=configure(tmp_path, BARE | settings))


def pool(name, cap=None, spot=False):
    return {"placement.pools": [{"instance_type": name, "max_instances": cap, "spot": spot}]}


def change(report, factor):
    cases = report.range.cases
    return cases["change_share"][cases["factor"] == factor].tolist()


def warned(result, words):
    return any(words in warning for warning in result.warnings)


def test_a_backlog_of_dear_jobs_with_few_cores_is_refused(tmp_path):
    jobs = steady(8, cores=96) + steady(8, num_gpus=1) * 2
    with pytest.raises(pipeline.HpccostError, match="cannot keep up"):
        priced(tmp_path, jobs, SHARED | pool("g5.2xlarge", cap=1))


def test_the_wait_that_a_cap_costs_is_stated(tmp_path):
    # Every day two runs of ten hours arrive together, and one waits for the other.
    jobs = [job(day * DAY, 10 * HOUR, cores=2) for day in range(60) for _ in range(2)]
    report = priced(tmp_path, jobs, SHARED | pool("c7a.large", cap=1))
    assert warned(report, "the average job waits 5.0 hours longer")
    assert warned(report, "The range leaves out these cases, in which the work would not fit: core speed")


def test_a_spot_pools_cap_does_not_bind_jobs_on_demand(tmp_path):
    jobs = [job(cores=2, time_limit_seconds=DAY)] * 5 + [job(cores=2)]
    settings = {"spot.max_minutes": 60, "placement.idle_seconds": 0, "sensitivity.enabled": False}
    report = priced(tmp_path, jobs, SHARED | settings | pool("c7a.large", cap=1, spot=True))
    assert (report.compute_cost["on_demand"], report.period.hours) == (pytest.approx(6 * 0.10), 2)


@pytest.mark.parametrize(
    "settings",
    [{"savings_plans.commitments": {"compute": 1}}, {"prices.discount": 0.3}, SHARED | pool("c7a.large", 1)],
)
def test_a_case_that_leaves_jobs_unpriced_is_neither_saving_nor_loss(tmp_path, settings):
    report = priced(tmp_path, steady(8, mem=4), {"instances.allow": ["c7a.large"]} | settings)
    assert change(report, "Memory reserve") == [pytest.approx(0)]


def test_slower_cores_do_not_raise_salaries(tmp_path):
    report = priced(tmp_path, [job(run=10 * HOUR)], {"cloud.staff_per_year": 8760 * 100})
    # Ten hours of staff stay; the instance runs 8.33 or 12.5 hours instead of 10.
    assert change(report, "Core speed") == pytest.approx([-0.1 * 10 / 6 / 1001, 0.25 / 1001])


def test_the_bill_without_hpc_capacity_after_buying(tmp_path):
    report = priced(tmp_path, steady(8, cores=96, hosts=3), {})
    # The plan for one hpc6a at 40% of $2.88, and three c7a.8xlarge on demand: $52,928 a year.
    assert warned(report, "the bill rises to $52,900")


def test_the_hybrid_curve_sizes_fixed_commitments_again_at_every_point(tmp_path):
    settings = {"savings_plans.commitments": {"compute": 5}, "on_prem": {"cores": 2, "purchase_price": 1e5}}
    mix = priced(tmp_path, steady(10, cores=2), settings).on_prem.hybrid
    assert (mix.best_cores, mix.best_yearly) == (0, pytest.approx(8760 * 0.04))


def test_owned_cores_must_cover_peaks_within_the_hour(tmp_path):
    jobs = [job(hour * HOUR, 360, cores=32) for hour in range(240)]
    report = priced(tmp_path, jobs, {"on_prem": {"cores": 16, "purchase_price": 1000}})
    assert report.on_prem.hybrid.curve["owned_cores"].iloc[-1] == 32
    assert any("held 32 cores at once" in caveat for caveat in report.on_prem.caveats)


def test_cloud_hours_in_which_the_site_was_idle_burst_too(tmp_path):
    jobs = [job(day * DAY, 12 * HOUR, cores=32) for day in range(-1, 10)]
    settings = {"instances.speed": {"*": 0.5}, "savings_plans.commitments": "none"}
    report = priced(tmp_path, jobs, settings | {"on_prem": {"cores": 32, "purchase_price": 1000}})
    curve = report.on_prem.hybrid.curve
    expected = report.bill.yearly * (1 - curve["owned_cores"] / 32)
    assert curve["cloud_yearly"].tolist() == pytest.approx(expected.tolist(), abs=0.01)


def test_part_of_the_work_bears_its_share_of_fixed_costs(tmp_path):
    jobs = steady(10, cores=2, queue="small") + steady(10, cores=8, queue="large")
    settings = {"workload.queues": ["small"], "cloud.staff_per_year": 87_600, "on_prem": {"cores": 10}}
    # $10 an hour over ten cores, and $0.04 an hour for this queue's two.
    assert priced(tmp_path, jobs, settings).on_prem.cloud_cost_per_core_hour == pytest.approx(1.02)


@pytest.mark.parametrize(
    ("settings", "wait"),
    [({"instances.speed": {"*": 0.5}}, 0), (SHARED | {"placement.arrival": "eligible"}, DAY)],
)
def test_a_window_keeps_work_that_moves_into_it(tmp_path, settings, wait):
    jobs = steady(20, cores=2, wait=wait)
    window = {"workload.starttime": "2026-03-05", "workload.endtime": "2026-03-15"}
    others = {"workload.exclude": [["2026-03-01", "2026-03-05"], ["2026-03-15", "2026-04-01"]]}
    cut, excluded = (priced(tmp_path, jobs, settings | each) for each in (window, others))
    assert cut.compute_cost["on_demand"] == pytest.approx(excluded.compute_cost["on_demand"])


def test_work_that_arrives_before_the_period_is_pointed_out(tmp_path):
    report = priced(tmp_path, steady(10, wait=DAY), SHARED | {"placement.arrival": "eligible"})
    assert warned(report, "moves 10% of the work to before the period")


@pytest.mark.parametrize(("kind", "share"), [("g5.2xlarge", 0), ("g5.24xlarge", 0.75)])
def test_boot_and_idle_time_are_no_unrequested_gpus(tmp_path, kind, share):
    report = priced(tmp_path, [job(num_gpus=1)], SHARED | pool(kind) | {"placement.boot_seconds": 600})
    assert report.unrequested_gpu_cost == pytest.approx(share * report.headline.cost)


def test_a_constraint_can_name_a_stronger_gpu(tmp_path):
    jobs = [job(num_gpus=1, features=names) for names in ("ib,a100", "a100,v100", "k80")]
    assert priced(tmp_path, jobs, {}).job_costs["instance_type"].tolist() == [
        "p4d.24xlarge",
        *["g5.2xlarge"] * 2,
    ]


def test_a_model_that_names_two_cards_gets_the_stronger(tmp_path):
    report = priced(tmp_path, [job(num_gpus=1, gpu_model="v100,a100")], {})
    assert report.job_costs["instance_type"].tolist() == ["p4d.24xlarge"]


def test_a_familys_own_speed_beats_a_pattern(tmp_path):
    settings = {"instances.allow": ["c7a"], "instances.speed": {"[cmr]7*": 2, "c7a": 0.5}}
    assert priced(tmp_path, [job()], settings).compute_cost["on_demand"] == pytest.approx(0.20)


def test_a_job_without_a_request_has_none_to_cut(tmp_path):
    report = priced(tmp_path, [job(mem=30, requested_mem_gb=None, used_mem_gb=1)], {})
    assert (report.rightsizing.jobs, report.rightsizing.saving) == (0, 0)


def test_quotas_count_head_nodes_but_not_excluded_days(tmp_path):
    jobs = [*steady(10, cores=2), job(3 * DAY, cores=32)]
    head = {"cloud.head_node": {"instance_type": "c7a.2xlarge", "count": 2}}
    report = priced(tmp_path, jobs, head | {"workload.exclude": [["2026-03-05", "2026-03-06"]]})
    assert report.quotas["peak_vcpus"].tolist() == [2 + 2 * 8]


def test_too_small_a_controller_is_pointed_out(tmp_path):
    assert warned(priced(tmp_path, [job()] * 40, {"cloud.pcs.controller": "small"}), "at most 32 instances")


def test_owned_nodes_run_what_no_instance_can(tmp_path):
    owned = {"placement.owned": {"nodes": 1, "cores": 8, "memory_gib": 1024}}
    report = priced(tmp_path, [job(mem=900)] * 2, SHARED | owned)
    assert (report.jobs.unpriced, report.headline.cost, report.cluster.replayed_wait_hours) == (0, 0, 0.5)


def test_a_backlog_on_the_owned_nodes_is_refused(tmp_path):
    owned = {"placement.owned": {"nodes": 1, "cores": 8, "memory_gib": 1024}}
    with pytest.raises(pipeline.HpccostError, match="owned nodes cannot keep up"):
        priced(tmp_path, steady(10, mem=900) * 2, SHARED | owned)


def test_another_speed_in_a_window_is_the_same_work(tmp_path):
    window = {"workload.starttime": "2026-03-05", "workload.endtime": "2026-03-15"}
    slow = window | {"instances.speed": {"r7i": 0.5}}
    configs = {"base": configure(tmp_path, window), "slow": configure(tmp_path, slow)}
    assert pipeline.compare(table(*steady(20)), configs).scenarios["same_work"].all()


def test_the_search_counts_fees_paid_by_the_instance(tmp_path):
    # Four c7a.large cost $0.40 an hour against $0.41 for one c7a.2xlarge, but bear four fees.
    settings = {"cloud.pcs.controller": "small", "savings_plans.commitments": "none"}
    plan = pipeline.optimize(table(*steady(8, cores=2) * 4), config=configure(tmp_path, BARE | settings))
    assert plan.pools["instance_type"].tolist() == ["c7a.2xlarge"]


def test_the_search_does_not_call_unpriced_jobs_a_saving_from_sharing(tmp_path):
    config = configure(tmp_path, BARE | pool("c7a.8xlarge", cap=1) | {"instances.allow": ["c7a"]})
    plan = pipeline.optimize(table(job(cores=32), job(cores=64, hosts=2)), config=config)
    assert "leave out the jobs that exceed a cap" in plan.steps["step"].iloc[-1]


@pytest.mark.parametrize(
    "less",
    [
        {"workload.queues": ["small"]},
        {"workload.endtime": "2026-03-03"},
        SHARED | {"placement.owned": {"nodes": 1, "cores": 8, "memory_gib": 64}},
    ],
)
def test_a_scenario_with_less_work_is_not_the_cheapest(tmp_path, less):
    jobs = table(*steady(10, cores=2, queue="small"), *steady(10, cores=8, queue="large"))
    configs = {"base": configure(tmp_path), "less": configure(tmp_path, less)}
    assert "for the same work, “base”" in comparison_answer(pipeline.compare(jobs, configs)).lead


def test_a_comparison_names_the_scenario_with_a_mistake(tmp_path):
    configs = {"base": configure(tmp_path), "typo": configure(tmp_path, {"instances.speed": {"c7x": 2}})}
    assert warned(pipeline.compare(table(job()), configs), "In typo: instances.speed: c7x matches no type")


def test_the_first_screen_says_when_sharing_reverses_the_verdict(tmp_path):
    # Two one-core jobs cost $701 a year apart and $350 together.
    report = priced(tmp_path, steady(10) * 2, {"on_prem": {"cores": 2, "power_per_year": 500}})
    answer = report_answer(report)
    assert "If jobs share instances, it comes to $350" in answer.detail
    assert answer.tiles[0].figure == "The cloud costs $201 a year more"
    assert "If jobs share instances, the cloud costs $150 a year less" in answer.tiles[0].detail
