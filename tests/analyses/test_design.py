"""The cluster that a report recommends, and the plan that `optimize` finds."""

import random
from pathlib import Path

import pandas as pd
import pytest

import pipeline
from pipeline.settings import flatten, to_dict
from pipeline.settings.yaml_text import read_yaml
from tests.baselines.figures import demo_jobs
from tests.costing.support import BARE, DAY, HOUR, SHARED, configure, job, priced, table, warned

QUICK = SHARED | {"sensitivity.enabled": False}
FROZEN = {"prices.catalog": str(Path(__file__).parents[1] / "baselines/prices.csv"), "site.gpus": "none"}


def daily_bursts(days=20):
    """Eight 32-core jobs of three hours are submitted each midnight, and the site ran them one after another."""
    return [
        job(
            day * DAY + turn * 3 * HOUR, 3 * HOUR, cores=32, wait=turn * 3 * HOUR, time_limit_seconds=4 * HOUR
        )
        for day in range(days)
        for turn in range(8)
    ]


def test_caps_meet_the_logged_waits_for_less(tmp_path):
    settings = QUICK | {"instances.allow": ["c7a.8xlarge"]}
    report = priced(tmp_path, daily_bursts(), settings)
    at_once = priced(tmp_path, daily_bursts(), settings | {"placement.max_wait": 0})
    assert report.waits.planned.mean_hours <= report.waits.logged.mean_hours == 10.5
    assert report.bill.yearly < 0.85 * at_once.bill.yearly
    assert at_once.waits.planned.longest_hours == 0
    assert at_once.bill.yearly == pytest.approx(8760 * 1.63, rel=0.02)  # three busy hours a day earn no plan


@pytest.mark.parametrize("seed", range(3))
def test_a_plan_meets_its_waits_and_no_row_of_its_page_beats_it(tmp_path, seed):
    rng = random.Random(seed)
    jobs = [
        job(
            start,
            run,
            rng.choice([1, 4, 32, 64]),
            hosts=2,
            wait=rng.randrange(8 * HOUR),
            time_limit_seconds=2 * run,
        )
        for start, run in ((rng.randrange(14 * DAY), rng.choice([600, HOUR, 9 * HOUR])) for _ in range(2000))
    ]
    config = configure(tmp_path, QUICK | ({"placement.max_wait": 2} if seed else {}))
    plan = pipeline.optimize(table(*jobs), tmp_path / "plan", config)
    report, waits = plan.report, plan.report.waits
    assert waits.planned.p95_hours <= (2 if seed else waits.logged.p95_hours)
    rows = [
        *report.compute_cost.values(),
        report.per_job.cost,
        *plan.curve["cost"][plan.curve["meets_max_wait"]],
    ]
    assert plan.lower_bound <= report.headline.cost <= min(rows) * (1 + 1e-9)
    assert (
        report.bill.cost <= pipeline.report(table(*jobs), config=config).bill.cost <= 1.1 * report.bill.cost
    )

    stated = read_yaml(tmp_path / "plan/plan.yaml")
    assert flatten(stated).keys() == flatten(to_dict(plan.config)).keys()
    again = pipeline.report(table(*jobs), config=pipeline.load_config(tmp_path / "plan/plan.yaml"))
    assert (again.bill, again.waits) == (report.bill, waits)


@pytest.mark.real
@pytest.mark.parametrize(("log", "most"), [("pbs/leuven", 56_000), ("swf/RICC-2010-2.swf.gz", 560_000)])
def test_real_logs_are_served_as_quickly_as_they_were(shared, log, most):
    config = pipeline.load_config(None, FROZEN | {"sensitivity.enabled": False})
    jobs = pipeline.parse(shared / "logs" / log, config=config).jobs
    jobs = jobs[jobs["state"] != "RUNNING"].reset_index(drop=True)
    report = pipeline.report(jobs, config=config)
    ready = jobs["eligible_time"].fillna(jobs["submit_time"])
    logged, planned = jobs["start_time"] - ready, report.job_costs["planned_start_time"] - ready
    assert planned.notna().all() and planned.min() >= pd.Timedelta(0)
    assert planned.mean() <= logged.mean() and planned.quantile(0.95) <= logged.quantile(0.95)
    assert report.bill.cost <= most


def test_logged_starts_are_called_hindsight(tmp_path):
    report = priced(tmp_path, daily_bursts(), QUICK | {"placement.arrival": "start"})
    assert warned(report, "your old queue smooths the load for free")
    assert report.waits.planned == report.waits.logged


def test_a_job_without_a_submit_time_arrives_at_its_start(tmp_path):
    report = pipeline.report(table(job(submit_time=None), job()), config=configure(tmp_path, BARE | QUICK))
    assert [each.jobs for each in report.assumptions if each.setting == "placement.arrival"] == [1]


def test_a_varied_workload_gets_few_enough_pools_to_deploy(tmp_path):
    config = pipeline.load_config(
        None, FROZEN | {"instances.arch": ["arm64", "x86_64"], "instances.allow": ["*"]}
    )
    fleet = pipeline.scenario(demo_jobs(tmp_path), config).fleet
    assert fleet.priced().all() and len(fleet.routes.offers) <= 30


def test_the_ways_without_spot_lift_a_cap_that_cannot_take_spots_work(tmp_path):
    """One instance is always busy on demand, and three on Spot. Without Spot that makes four at $0.10."""
    hourly = [job(hour * HOUR, HOUR, cores=2, time_limit_seconds=HOUR) for hour in range(8 * 24)]
    daily = [job(day * DAY, DAY, cores=2, time_limit_seconds=DAY) for day in range(8)]
    pools = [{"instance_type": "c7a.large", "max_instances": 1}]
    pools += [{"instance_type": "c7a.large", "spot": True, "max_instances": 1000}]
    capped = QUICK | {"placement.pools": pools, "spot.max_minutes": 120}
    report = priced(tmp_path, hourly * 3 + daily, capped)
    assert report.purchases["on_demand"].cost == pytest.approx(4 * 0.10 * 8 * 24, rel=0.01)
