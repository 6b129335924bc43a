import random

import pytest

import pipeline
from pipeline.settings import override
from tests.costing.support import (
    BARE,
    DAY,
    TYPES,
    configure,
    job,
    pool,
    random_jobs,
    steady,
    table,
)

QUICK = {"sensitivity.enabled": False}


@pytest.mark.parametrize("seed", range(4))
def test_no_plan_beats_the_lower_bound(tmp_path, seed):
    speeds = {"instances.speed": {"c7a": 1.5}} if seed % 2 else {}
    config = configure(tmp_path, QUICK | speeds)
    jobs = table(*random_jobs(seed, 1200, 9 * DAY if seed else DAY))
    plan = pipeline.optimize(jobs, config=config)
    rng, others = random.Random(seed), {"per job": config}
    for trial in range(8):
        pools = [
            {"instance_type": kind["instance_type"], "max_instances": rng.choice([None, 400])}
            for kind in rng.sample(TYPES, 3)
        ]
        placement = {"mode": "shared", "pools": pools, "idle_seconds": rng.choice([0, 600])}
        others[str(trial)] = override(config, {"placement": placement})
    costs = pipeline.compare(jobs, others).scenarios["spot_and_savings_plans"]
    assert 0 < plan.lower_bound <= min(plan.report.headline.cost, costs.min())
    assert plan.report.headline.cost <= costs[0]
    assert plan.steps["cost"].iloc[-1] == plan.report.headline.cost
    assert plan.steps["cost"][0] - plan.steps["saving"].sum() == pytest.approx(plan.report.headline.cost)


def test_the_bound_knows_that_unlike_jobs_pack_together(tmp_path):
    # One job fills the cores and the other the memory, so together they need one instance, not two.
    jobs = steady(8, cores=95, mem=4) + steady(8, cores=1, mem=380)
    plan = pipeline.optimize(table(*jobs), config=configure(tmp_path, BARE | QUICK))
    assert plan.report.headline.cost == pytest.approx(192 * 2.88 * 0.4)
    assert plan.gap_share == pytest.approx(0, abs=1e-6)


def test_lone_jobs_get_small_instances(tmp_path):
    plan = pipeline.optimize(table(*(job(day * DAY) for day in range(9))), config=configure(tmp_path, QUICK))
    assert plan.config.placement.effective_idle_seconds == 60
    assert plan.pools[["instance_type", "peak_instances"]].to_numpy().tolist() == [["c7a.large", 1]]


def test_the_search_does_not_escape_to_spot_by_knowing_run_times(tmp_path):
    """No job has a time limit, and Spot costs 40% of on demand."""
    settings = QUICK | {"placement.mode": "shared", "savings_plans.commitments": "none"}
    config, jobs = configure(tmp_path, settings), table(*(job(day * DAY, 600) for day in range(9)))
    report, plan = pipeline.report(jobs, config=config), pipeline.optimize(jobs, config=config)
    assert plan.report.headline.spot_part == 0
    assert report.per_job.cost == pytest.approx(report.headline.cost, rel=0.02)


def test_the_search_without_spot_never_ends_dearer_than_the_report():
    rng, jobs = random.Random(1), []
    for _ in range(2500):
        day, cores = rng.randrange(28), rng.choice([1, 2, 8, 24, 200])
        start, run = day * DAY + rng.randrange(DAY), int(rng.lognormvariate(8.5, 1.3))
        mem, wait = cores * rng.choice([1, 3, 14]), int(rng.expovariate(1 / 20_000))
        gpus, limit = rng.choice([0] * 9 + [1]) * (cores < 24), rng.choice([3600, 3 * DAY])
        jobs.append(
            job(start, run, cores, mem, 1 + cores // 48, wait, num_gpus=gpus, time_limit_seconds=limit)
        )
    config = pipeline.load_config(None, QUICK)
    report, plan = (
        pipeline.report(table(*jobs), config=config),
        pipeline.optimize(table(*jobs), config=config),
    )
    assert plan.report.bill.cost <= report.bill.cost
    assert plan.report.waits.meet(plan.config.placement)
    assert plan.report.headline.cost <= plan.report.purchases["savings_plans"].cost


def test_architecture_is_opt_in(tmp_path):
    types = [*TYPES, TYPES[0] | {"instance_type": "c7g.large", "on_demand": 0.05, "arch": "arm64"}]
    jobs = table(*steady(8))
    for opted, winner in (([], "c7a.large"), (["arm64"], "c7g.large")):
        plan = pipeline.optimize(
            jobs, config=configure(tmp_path, BARE | QUICK | {"optimize.arch": opted}, types)
        )
        assert plan.pools["instance_type"].tolist() == [winner]
        assert plan.lower_bound <= plan.report.headline.cost


def test_a_region_that_cannot_run_every_job_is_no_saving():
    jobs = table(*steady(8, num_gpus=8, gpu_model="H100", cores=8), job())
    plan = pipeline.optimize(
        jobs, config=pipeline.load_config(None, QUICK | {"optimize.regions": ["af-south-1"]})
    )
    assert (plan.config.region, plan.report.jobs.unpriced) == ("us-east-2", 0)


def test_caps_are_kept(tmp_path):
    pools = [{"instance_type": "c7a.2xlarge", "max_instances": 2}]
    config = configure(tmp_path, QUICK | {"placement": {"mode": "shared", "pools": pools}})
    plan = pipeline.optimize(table(*steady(8) * 3), config=config)
    assert plan.config.placement.pools == config.placement.pools
    assert plan.lower_bound <= plan.report.headline.cost


def test_the_search_counts_fees_paid_by_the_instance(tmp_path):
    # Four c7a.large cost $0.40 an hour against $0.41 for one c7a.2xlarge, but bear four fees.
    settings = {"cloud.pcs.controller": "small", "savings_plans.commitments": "none"}
    plan = pipeline.optimize(table(*steady(8, cores=2) * 4), config=configure(tmp_path, BARE | settings))
    assert plan.pools["instance_type"].tolist() == ["c7a.2xlarge"]


def test_the_search_does_not_call_unpriced_jobs_a_saving_from_sharing(tmp_path):
    config = configure(tmp_path, BARE | pool("c7a.8xlarge", cap=1) | {"instances.allow": ["c7a"]})
    plan = pipeline.optimize(table(job(cores=32), job(cores=64, hosts=2)), config=config)
    assert "leave out the jobs that exceed a cap" in plan.steps["step"].iloc[-1]


def test_another_term_is_tried_for_both_kinds_of_plan():
    own_terms = {"compute": {"term_years": 1}, "instance": {"term_years": 1}}
    settings = {"savings_plans": own_terms, "optimize.term_years": [3], "sensitivity.enabled": False}
    plan = pipeline.optimize(table(*steady(10)), config=pipeline.load_config(None, BARE | settings))
    assert [plan.config.savings_plans.terms(kind)[0] for kind in own_terms] == [3, 3]
    assert plan.lower_bound <= plan.report.headline.cost
