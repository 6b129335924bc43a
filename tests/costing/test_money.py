"""What changes the bill beyond the instances' list prices."""

import pytest

import pipeline
from tests.costing.support import BARE, SHARED, configure, job, priced, steady, table, warned

PLAN = 0.04 * 8760  # one c7a.large


def yearly(report):
    return {line.key: line.yearly for line in report.bill.lines}


@pytest.mark.parametrize(("ends", "top_up"), [("2099-01-01", 0.08), ("2020-01-01", 0.16)])
def test_advice_is_the_top_up_on_plans_already_held(tmp_path, ends, top_up):
    held = {"savings_plans.owned": [{"kind": "compute", "per_hour": 0.10, "ends": ends}]}
    report = priced(tmp_path, steady(10, cores=2) * 4, held)
    assert report.headline.commitments.total == pytest.approx(top_up, rel=1e-3)
    assert report.bill.yearly == pytest.approx(8760 * (0.18 if top_up < 0.1 else 0.16), rel=1e-3)
    assert report.headline.upfront == pytest.approx(top_up * 3 * 8760, rel=1e-3)


def test_the_two_kinds_of_plan_may_differ_in_term():
    fixed = {
        "commitments": {"compute": 1, "instance": {"c7a": 2}},
        "compute": {"term_years": 1, "payment": "no_upfront"},
    }
    config = pipeline.load_config(None, {"savings_plans": fixed, "sensitivity.enabled": False})
    headline = pipeline.report(table(job()), config=config).headline
    assert (headline.term_total, headline.upfront) == (7 * 8760, 6 * 8760)


def test_a_system_fee_is_outside_plans_and_tax_is_on_all_that_aws_charges(tmp_path):
    settings = {"prices.os_fee_per_vcpu_hour": 0.01, "finance.tax": 0.2, "cloud.staff_per_year": 1000}
    lines = yearly(priced(tmp_path, steady(10), settings))
    assert (lines["os_fee"], lines["tax"]) == pytest.approx((0.02 * 8760, 0.2 * 0.06 * 8760))


def test_money_paid_upfront_to_aws_costs_capital_too(tmp_path):
    report = priced(tmp_path, steady(10), {"on_prem": {"cores": 2, "cost_of_capital": 0.1}})
    assert report.bill.yearly == pytest.approx(3 * PLAN * 0.40211, rel=1e-4)  # a three-year annuity at 10%


def test_a_filtered_bill_bears_its_share_of_the_fixed_lines(tmp_path):
    jobs = steady(10, cores=2, project="small") + steady(10, cores=8, project="large")
    report = priced(tmp_path, jobs, {"workload.projects": ["small"], "cloud.staff_per_year": 1e5})
    assert report.bill.yearly == pytest.approx(PLAN + 2e4)


def test_owned_nodes_with_gpus_are_not_free_of_them(tmp_path):
    nodes, own = (
        {"nodes": 1, "cores": 2, "memory_gib": 4096, "gpus": 8},
        {"on_prem": {"cores": 2, "purchase_price": 10}},
    )
    configs = {
        "cloud": configure(tmp_path, BARE | own),
        "unpriced": configure(tmp_path, own | SHARED | {"placement.owned": nodes}),
        "priced": configure(tmp_path, own | SHARED | {"placement.owned": nodes | {"price": 1e5}}),
    }
    comparison = pipeline.compare(table(*steady(10)), configs)
    assert comparison.cheapest == "cloud" and warned(comparison, "Set placement.owned.price")
    assert comparison.ranking["cost"].tolist() == pytest.approx([2, PLAN, 20_000])
    assert comparison.ranking["is_owning"].tolist() == [True, False, False]


def hours_billed(tmp_path, jobs, settings):
    report = priced(tmp_path, jobs, {"instances.allow": ["c7a.large", "g5"]} | settings)
    return (
        report.job_costs["on_demand_cost"] / [0.10 if not row.get("num_gpus") else 1.21 for row in jobs]
    ).tolist()


def test_speeds_follow_the_sites_processor(tmp_path):
    haswell = {"site.cpu": "Intel(R) Xeon(R) CPU E5-2680 v3 @ 2.50GHz"}
    assert hours_billed(tmp_path, [job(), job(num_gpus=1)], haswell) == pytest.approx([16.9 / 30.5, 1])
    assert hours_billed(tmp_path, [job()], haswell | {"instances.speed": {"c7a": 2}}) == pytest.approx([0.5])
    # A c7a has no SMT, so a job that had a thread gets a core.
    assert hours_billed(tmp_path, [job()], haswell | {"site.cpu_unit": "thread"}) == pytest.approx(
        [0.6 * 16.9 / 30.5]
    )
    cases = priced(tmp_path, [job()], haswell).range.cases.set_index("factor")
    assert cases.loc["Core speed", "cost"] == pytest.approx(0.10)


def test_a_mixed_site_names_a_processor_for_each_queue(tmp_path):
    jobs, mixed = [job(queue="old"), job(queue="new")], {"old": "Haswell", "*": "Genoa"}
    assert hours_billed(tmp_path, jobs, {"site.cpu": mixed}) == pytest.approx([16.9 / 30.5, 1], rel=1e-3)
    with pytest.raises(pipeline.HpccostError, match="no processor for some jobs in 'new'"):
        priced(tmp_path, jobs, {"site.cpu": {"old": "Haswell"}})
    with pytest.raises(pipeline.HpccostError, match=r"site\.cpu: .*Nearest names"):
        priced(tmp_path, jobs, {"site.cpu": "Pentium"})
