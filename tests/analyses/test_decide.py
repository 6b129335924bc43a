"""Steady loads worked by hand, and properties on random ones. The prices are in tests/costing/support.py."""

import random

import pytest

import pipeline
from tests.costing.support import BARE, DAY, HOUR, SHARED, configure, job, steady, table

NODE = {"name": "cpu", "cores": 32, "memory_gib": 64, "price": 10_000, "watts": 500}
POWER = 0.5 * 1.2 * 8760 * 0.25  # of one node, a year
PLAN = 1.63 * 0.4 * 8760  # of one c7a.8xlarge, a year
BASE = BARE | SHARED | {
    "instances.allow": ["c7a.8xlarge", "g5.2xlarge"],
    "placement.idle_seconds": 0,
    "new_cluster": {"nodes": [NODE], "pue": 1.2, "price_per_kwh": 0.25},
    "finance.years": 3,
}  # fmt: skip
FLAT = steady(8, cores=32) * 10


def decided(tmp_path, settings=None, jobs=FLAT):
    return pipeline.decide(table(*jobs), config=configure(tmp_path, BASE | (settings or {})))


def cash(decision, name):
    return pytest.approx(decision.options[name].cash_by_year, rel=0.002, abs=1)


def test_a_flat_load(tmp_path):
    decision = decided(tmp_path)
    # Two of the nodes' five years are left at the end.
    assert cash(decision, "own") == (100_000 + 10 * POWER, 10 * POWER, 10 * POWER - 40_000)
    assert cash(decision, "cloud") == (30 * PLAN, 0, 0)
    assert (decision.recommended, decision.options["own"].nodes, decision.too_close) == (
        "own",
        {"cpu": 10},
        (),
    )
    assert decision.options["hybrid"].same_as == "own"
    assert decision.margin == pytest.approx(30 * PLAN - 60_000 - 30 * POWER, rel=0.002)
    points = decision.switch_points.set_index("key")["change_share"]
    assert points["node_prices"] == pytest.approx(decision.margin / 60_000)


def test_a_growing_load_buys_nodes_and_tops_up_plans(tmp_path):
    decision = decided(tmp_path, {"finance.growth.cpu": 1})
    assert decision.options["own"].bought_by_year == {"cpu": (10, 10, 20)}
    left = (10 * 2 + 10 * 3 + 20 * 4) / 5 * 10_000
    assert cash(decision, "own") == (100_000 + 10 * POWER, 100_000 + 20 * POWER, 200_000 + 40 * POWER - left)
    assert cash(decision, "cloud") == (30 * PLAN, 30 * PLAN, (60 - 10 - 40) * PLAN)


def test_growth_by_a_half_and_only_of_gpus(tmp_path):
    gpu = {"name": "gpu", "cores": 4, "memory_gib": 32, "gpus": 1, "price": 5000, "watts": 300}
    settings = {"finance.growth.gpu": 0.5, "new_cluster.nodes": [NODE, gpu]}
    decision = decided(tmp_path, settings, FLAT + steady(8, cores=4, num_gpus=1) * 4)
    assert decision.options["own"].bought_by_year == {"cpu": (10, 0, 0), "gpu": (4, 2, 3)}
    assert decision.options["cloud"].present_cost == pytest.approx(
        30 * PLAN + (4 + 6 + 9) * 1.21 * 0.4 * 8760, rel=0.002
    )


@pytest.mark.parametrize("tokens", [None, 10])
def test_tokens_grow_with_the_work(tmp_path, tokens):
    settings = {"finance.growth.cpu": 0.5, "licenses.vcs": {"tokens": tokens, "price_per_token_year": 100}}
    own = decided(tmp_path, settings, steady(8, cores=32, licenses="vcs") * 10).options["own"]
    assert own.bought_by_year == {"cpu": (10, 5, 8)}
    assert {row.key: row.by_year for row in own.rows}["licenses"] == pytest.approx((1000, 1500, 2250))


def test_a_project_bears_its_share_of_the_staff_on_both_sides(tmp_path):
    jobs = steady(8, cores=32, project="a") + steady(8, cores=32, project="b") * 3
    settings = {"workload.projects": ["a"], "new_cluster.staff_per_year": 8000, "cloud.staff_per_year": 8000}
    options = decided(tmp_path, settings, jobs).options
    for name, key in (("own", "own_staff"), ("cloud", "staff")):
        assert {row.key: row.by_year for row in options[name].rows}[key] == pytest.approx((2000,) * 3)


def test_an_option_does_not_win_by_leaving_the_work_undone(tmp_path):
    with pytest.raises(pipeline.HpccostError, match="No option can run this work"):
        decided(tmp_path, jobs=steady(8, cores=32) + steady(8, cores=32, mem=100_000))


def test_both_sides_are_discounted_alike(tmp_path):
    options = decided(tmp_path, {"finance.discount_rate": 0.1}).options
    assert options["cloud"].present_cost == pytest.approx(30 * PLAN, rel=0.002)
    assert options["own"].present_cost == pytest.approx(
        100_000 + 10 * POWER * (1 + 1 / 1.1 + 1 / 1.21) - 40_000 / 1.21
    )


def test_another_currency_with_tax(tmp_path):
    decision = decided(
        tmp_path, {"finance": {"currency": "EUR", "per_dollar": 0.9, "tax": 0.21}, "cloud.s3.gib": 1000}
    )
    storage = 12 * 23 * 0.9 * 1.21
    assert cash(decision, "cloud") == (30 * PLAN * 0.9 * 1.21 + storage, storage, storage)
    assert decision.options["own"].cash_by_year[1] == pytest.approx(10 * POWER)


def test_nodes_and_plans_are_replaced_inside_the_horizon(tmp_path):
    decision = decided(
        tmp_path,
        {
            "finance.years": 5,
            "new_cluster": {**BASE["new_cluster"], "service_years": 4, "fixed_price": 20_000},
        },
    )
    power = 10 * POWER
    assert cash(decision, "own") == (120_000 + power, power, power, power, 120_000 / 4 + power)
    assert cash(decision, "cloud") == (30 * PLAN, 0, 0, 30 * PLAN, -10 * PLAN)


def test_todays_nodes_serve_while_they_last(tmp_path):
    own = {"cores": 320, "purchase_price": 9e9, "years_left": 1, "power_per_year": 7000}
    assert cash(decided(tmp_path, {"on_prem": own}), "own") == (
        7000,
        100_000 + 10 * POWER,
        10 * POWER - 60_000,
    )


def test_todays_nodes_go_at_once_when_their_power_costs_more_than_new_ones(tmp_path):
    decision = decided(tmp_path, {"on_prem": {"cores": 320, "years_left": 2, "power_per_year": 70_000}})
    assert cash(decision, "own") == (100_000 + 10 * POWER, 10 * POWER, 10 * POWER - 40_000)
    assert "retires today's nodes at once" in " ".join(decision.warnings)


def test_a_project_gets_its_share_of_todays_nodes_and_their_power(tmp_path):
    jobs = (steady(8, cores=32, project="a") + steady(8, cores=32, project="b")) * 5
    own = {"cores": 320, "years_left": 3, "power_per_year": 7000}
    assert cash(decided(tmp_path, {"on_prem": own, "workload.projects": ["a"]}, jobs), "own") == (3500,) * 3


def test_the_hybrid_owns_the_base_and_rents_the_peak(tmp_path):
    decision = decided(tmp_path, jobs=FLAT + [job(day * DAY, cores=32) for day in range(8)] * 20)
    hybrid = decision.options["hybrid"]
    assert (decision.recommended, hybrid.nodes, decision.options["own"].nodes) == (
        "hybrid",
        {"cpu": 10},
        {"cpu": 30},
    )
    assert hybrid.cash_by_year[1] == pytest.approx(10 * POWER + 20 * 365 * 1.63, rel=0.002)


def test_a_near_tie_is_called_one(tmp_path):
    price = (3 * PLAN - 3 * POWER) / 0.6 * 0.98
    assert decided(tmp_path, {"new_cluster.nodes": [NODE | {"price": price}]}).too_close == ("cloud",)


def test_an_option_that_cannot_run_the_work_is_empty(tmp_path):
    decision = decided(tmp_path, jobs=FLAT + steady(8, num_gpus=1))
    assert decision.options["own"] is None and "holds 193 of the jobs" in decision.reasons["own"]
    staying = decided(
        tmp_path, {"placement.rules": [{"stay": True, "queues": ["s"]}]}, FLAT + steady(8, queue="s")
    )
    assert staying.options["cloud"] is None and "must stay" in staying.reasons["cloud"]


@pytest.mark.parametrize(
    ("new", "keys"), [(None, "new_cluster.nodes"), ({"nodes": [NODE]}, "pue.*price_per_kwh")]
)
def test_no_cost_is_invented(tmp_path, new, keys):
    with pytest.raises(pipeline.HpccostError, match=keys):
        decided(tmp_path, {"new_cluster": new})


def random_work(seed, count=1500):
    rng = random.Random(seed)
    return [
        job(
            rng.randrange(14 * DAY),
            run,
            rng.choice([2, 8, 16, 32]),
            wait=rng.randrange(HOUR),
            time_limit_seconds=2 * run,
        )
        for run in (rng.choice([HOUR, 4 * HOUR, 12 * HOUR]) for _ in range(count))
    ]


def present(decision):
    return {name: option.present_cost for name, option in decision.options.items()}


@pytest.mark.parametrize("seed", range(3))
def test_properties_of_a_decision(tmp_path, seed):
    jobs, settings = (
        random_work(seed),
        {"new_cluster.nodes": [NODE | {"price": 12_000 + 8000 * seed}], "finance.years": 2},
    )
    decision = decided(tmp_path, settings, jobs)
    costs = present(decision)
    assert costs["hybrid"] <= min(costs.values())
    assert all(
        each.waits.planned.p95_hours <= each.waits.logged.p95_hours for each in decision.options.values()
    )

    both = {"software_per_year": 3e6, "staff_per_year": 2e5}
    added = decided(tmp_path, settings | {"cloud": both, "on_prem": both | {"cores": 1}}, jobs)
    assert (added.recommended, added.too_close) == (decision.recommended, decision.too_close)
    assert present(added) == pytest.approx({name: cost + 2 * 3.2e6 for name, cost in costs.items()})


def test_doubling_by_growth_costs_what_a_doubled_log_does(tmp_path):
    settings, jobs = {"savings_plans.commitments": "none", "finance.years": 2}, random_work(5, 700)
    grown, doubled = (
        decided(tmp_path, settings | {"finance.growth.cpu": 1}, jobs),
        decided(tmp_path, settings, jobs * 2),
    )
    assert grown.options["cloud"].cash_by_year[1] == pytest.approx(
        doubled.options["cloud"].cash_by_year[1], rel=0.03
    )
    assert grown.options["own"].nodes == pytest.approx(doubled.options["own"].nodes, rel=0.03)


def test_at_the_break_even_a_thinned_log_costs_the_same_both_ways(tmp_path):
    own = {"on_prem": {"cores": 2000, "staff_per_year": 170_000}, "cloud.staff_per_year": 50_000}
    jobs, config = random_work(7, 5000), configure(tmp_path, BASE | own | {"sensitivity.enabled": False})
    own = pipeline.report(table(*jobs), config=config).on_prem
    kept = round(len(jobs) * own.break_even_utilization / own.utilization)
    # One thinning differs from another by about 2%.
    bills = [
        pipeline.scenario(table(*random.Random(seed).sample(jobs, kept)), config).yearly for seed in range(4)
    ]
    assert sum(bills) / 4 == pytest.approx(170_000, rel=0.03)


def test_bursting_almost_nothing_costs_almost_what_owning_does(tmp_path):
    cloud = {
        "staff_per_year": 3e5,
        "fsx_lustre": {"gib": 240_000},
        "migration": {"cost": 1e6},
        "support": "enterprise",
    }
    settings = {"cloud": cloud, "on_prem": {"cores": 320, "purchase_price": 1e6, "staff_per_year": 1e5}}
    settings |= {"placement.owned": {"nodes": 10, "cores": 32, "memory_gib": 64}}

    def yearly(named):
        config = configure(tmp_path, BASE | settings | {"cloud.burst_lines": named})
        return pipeline.scenario(table(*FLAT, job(DAY, cores=32)), config).yearly

    assert yearly([]) == pytest.approx(3e5, rel=0.01)
    assert yearly(["fsx_lustre"]) == pytest.approx(3e5 + 1.1 * 12 * 0.14 * 240_000, rel=0.01)


def test_energy_and_carbon(tmp_path):
    """Cloud Carbon Footprint has 3.5 W a vCPU, 0.392 W a GiB, a PUE of 1.135, and 0.4106 kg a kWh in Ohio."""
    own, _, cloud = decided(tmp_path).options.values()
    rented = 10 * (32 * 3.5 + 64 * 0.392) / 1000 * 1.135 * 8760
    assert cloud.rented_kwh_by_year[0] == pytest.approx(rented, rel=0.002)
    assert cloud.co2_tonnes_by_year[0] == pytest.approx(rented * 0.4106 / 1000, rel=0.002)
    assert own.co2_tonnes_by_year[0] == pytest.approx(10 * 0.5 * 1.2 * 8760 * 0.4106 / 1000)
    today = {"cores": 320, "years_left": 1, "power_per_year": 7000}
    stated = decided(tmp_path, {"site.kg_co2_per_kwh": 0.1, "on_prem": today}).options["own"]
    assert stated.co2_tonnes_by_year[0] == pytest.approx(7000 / 0.25 * 0.1 / 1000)


def test_maintenance_that_new_nodes_lack_is_pointed_out(tmp_path):
    decision = decided(tmp_path, {"on_prem": {"cores": 320, "maintenance_per_year": 1000}})
    assert "decide.no_maintenance" in [finding.code for finding in decision.findings]
