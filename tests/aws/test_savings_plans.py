from dataclasses import replace

import highspy
import numpy as np
import pytest

import pipeline
from pipeline.aws.savings_plans import PlanUsage, apply_plans
from pipeline.costing.buying.commitments import best_commitments
from pipeline.settings.model import Commitments
from tests.costing.support import BARE, DAY, HOUR, configure, job, steady, table

# The hour of AWS's Savings Plans User Guide: family, quantity, on-demand, Compute and EC2 Instance rates.
AWS_HOUR = [
    ("r5", 4, 1.00, 0.70, 0.60),
    ("fargate-cpu", 400, 0.04, 0.03, np.nan),
    ("fargate-gb", 1600, 0.004, 0.003, np.nan),
    ("m5", 1, 10.00, 8.20, 7.80),
    ("lambda-time", 1_500_000, 0.000015, 0.00001275, np.nan),
    ("lambda-requests", 1, 0.20, 0.20, np.nan),
]


@pytest.mark.parametrize(
    ("reserved_r5", "commitments", "used", "left", "total"),
    [
        (0, Commitments(50.00, {}), 47.125, 0, 50.00),
        (0, Commitments(2.00, {}), 2.00, 56.242857, 58.242857),
        (0, Commitments(19.60, {}), 19.60, 32.70, 52.30),
        (2, Commitments(18.20, {}), 18.20, 32.70, 50.90),  # Reserved Instances take their usage first
        (0, Commitments(16.80, {"r5": 3.00}), 2.40 + 16.80, 32.70, 52.50),
    ],
)
def test_aws_worked_examples(reserved_r5, commitments, used, left, total):
    families, quantity, price, compute, instance = (
        np.array(column) for column in zip(*AWS_HOUR, strict=True)
    )
    quantity[0] -= reserved_r5
    usage = PlanUsage(
        tuple(families), (quantity * price)[:, None], instance / price, compute / price, np.ones(1)
    )
    coverage = apply_plans(usage, commitments)
    found = coverage.used_by_row.sum(), coverage.left.sum(), coverage.cost
    assert found == pytest.approx((used, left, total), abs=1e-6)
    assert coverage.utilization == pytest.approx(used / commitments.total)


def full_lp(usage):
    """Every hour's every dollar is covered by a plan or paid on demand, however suits best."""
    lp = highspy.Highs()
    lp.silent()
    plans = {
        name: lp.addVariable(obj=len(usage.hour_shares))
        for name in ["compute", *dict.fromkeys(usage.families)]
    }
    for hour in usage.on_demand.T:
        spent = {name: [] for name in plans}
        for row, dollars in enumerate(hour):
            paid = [lp.addVariable(obj=1)]
            for name, ratio in (
                ("compute", usage.compute_ratio),
                (usage.families[row], usage.instance_ratio),
            ):
                if not np.isnan(ratio[row]):
                    paid.append(lp.addVariable())
                    spent[name].append(ratio[row] * paid[-1])
            lp.addConstr(lp.qsum(paid) >= dollars)
        for name, terms in spent.items():
            lp.addConstr(lp.qsum([*terms, -1.0 * plans[name]]) <= 0)
    lp.run()
    return lp.getObjectiveValue()


def random_usage(seed, families, hours=200):
    rng = np.random.default_rng(seed)
    family = np.repeat(np.arange(families), 2)
    cycle = 1 + np.sin(np.arange(hours) * 2 * np.pi / 24 + rng.uniform(0, 6, (len(family), 1)))
    active = rng.random((len(family), hours)) < rng.uniform(0.1, 1, (len(family), 1))
    dollars = rng.lognormal(0, 1.5, (len(family), 1)) * cycle * rng.gamma(2, 1, active.shape) * active
    instance = rng.uniform(0.35, 0.7, families)
    compute = instance + rng.uniform(0.02, 0.2, families)
    if seed % 3 == 0:
        instance[0], compute[-1] = np.nan, np.nan
    rounding = rng.uniform(0.999, 1.001, (2, len(family)))  # published rates are rounded
    ratios = instance[family] * rounding[0], compute[family] * rounding[1]
    return PlanUsage(tuple(f"f{index}" for index in family), dollars, *ratios, np.ones(hours))


@pytest.mark.parametrize(("seed", "families"), list(enumerate([1, 2, 3, 4, 6, 8, 15])))
def test_the_optimiser_is_within_a_ten_thousandth_of_the_full_lp(seed, families):
    usage = random_usage(seed, families)
    assert apply_plans(usage, best_commitments(usage)).cost == pytest.approx(full_lp(usage), rel=1e-4)


def hour_by_hour(usage, commitments):
    """What is left on demand, by row and hour."""
    left = usage.on_demand.copy()
    plans = [(name, amount, usage.instance_ratio) for name, amount in commitments.instance.items()]
    for hour, share in enumerate(usage.hour_shares):
        for name, amount, ratios in [*plans, (None, commitments.compute, usage.compute_ratio)]:
            budget = amount * share
            rows = [row for row, family in enumerate(usage.families) if name in (None, family)]
            for ratio, row in sorted((ratios[row], row) for row in rows if not np.isnan(ratios[row])):
                spent = min(budget, left[row, hour] * ratio)
                left[row, hour], budget = left[row, hour] - spent / ratio, budget - spent
    return left


@pytest.mark.parametrize(("seed", "hours"), list(enumerate([1, 255, 256, 257, 700])))
def test_plans_apply_as_they_would_hour_by_hour(seed, hours):
    usage = replace(random_usage(seed, 4, hours), hour_shares=np.append(np.ones(hours - 1), 0.5))
    amounts = {"Compute": 1.1, "f1": 0.7, "f2": 0.0, "f3": 2.3}

    def bought(amounts):
        return Commitments(amounts["Compute"], {name: amounts[name] for name in ("f1", "f2", "f3")})

    left, coverage = hour_by_hour(usage, bought(amounts)), apply_plans(usage, bought(amounts))
    assert coverage.left == pytest.approx(left.sum(axis=0))
    assert coverage.left_by_row == pytest.approx(left.sum(axis=1))
    for plan, amount in amounts.items():
        saved = left.sum() - hour_by_hour(usage, bought(amounts | {plan: amount + 1e-6})).sum()
        # The worth is of a family's best row, which the rounding of rates may not make AWS's next one.
        assert coverage.worth[plan] == pytest.approx(saved / 1e-6, rel=0.003, abs=1e-3)


def test_flat_usage_is_committed_exactly(tmp_path):
    headline = pipeline.report(table(*steady(8)), config=configure(tmp_path, BARE)).headline
    assert (headline.commitments.compute, headline.commitments.instance) == (0, {"c7a": pytest.approx(0.04)})
    assert (headline.utilization, headline.coverage) == pytest.approx((1, 1))
    assert headline.upfront == pytest.approx(0.04 * 26280)


def test_families_that_take_turns_get_a_compute_plan(tmp_path):
    # Each of four families runs a quarter of the time, too little for a plan of its own.
    types = [
        {"instance_type": f"{family}.large", "gpus": 0, "on_demand": 1}
        | {"vcpus": 2**i, "cores": 2**i, "memory_gib": 2 ** (8 - i)}
        for i, family in enumerate(["r7a", "m7a", "m6a", "c7a"])
    ]
    jobs = [job(hour * HOUR, cores=2 ** (hour % 4), mem=2 ** (8 - hour % 4)) for hour in range(-1, 192)]
    headline = pipeline.report(table(*jobs), config=configure(tmp_path, BARE, types)).headline
    assert (headline.commitments.compute, headline.commitments.instance) == (pytest.approx(0.5), {})


def test_empty_hours_still_owe_the_commitment(tmp_path):
    config = configure(tmp_path, BARE | {"savings_plans.commitments.compute": 1})
    report = pipeline.report(table(job(-HOUR), job(10 * DAY - HOUR)), config=config)
    assert report.compute_cost["savings_plans"] == pytest.approx(240)
    assert report.job_costs["cost"].sum() == pytest.approx(240)
