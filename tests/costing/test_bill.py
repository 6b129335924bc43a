import pytest

import pipeline
from pipeline.aws.services import SUPPORT_PLANS, support_per_month
from tests.costing.support import BARE, DAY, HOUR, configure, job, random_jobs, steady, table

INSTANCE_YEAR = 8760 * 0.04  # one c7a.large under its plan
EVERYTHING = {
    "cloud": {
        "root_volume": {"gib": 40},
        "fsx_lustre": {"gib": 2400},
        "s3": {"gib": 1000},
        "egress": {"gib_per_month": 500},
        "head_node": {"instance_type": "c7a.large"},
        "pcs": {"controller": "small"},
        "support": "business_plus",
        "staff_per_year": 9000,
    },
    "on_prem": {"cores": 2000, "purchase_price": 300_000, "power_per_year": 9000},
    "report.by_user": True,
}


def priced(tmp_path, settings, jobs=None):
    return pipeline.report(table(*(jobs or steady(10, cores=2))), config=configure(tmp_path, BARE | settings))


def yearly(report):
    return {line.key: line.yearly for line in report.bill.lines}


def test_magellan(tmp_path):
    """US Department of Energy, Magellan final report (2011), table 12.2."""
    hopper = {
        "cores": 153_408,
        "purchase_price": 52_000_000,
        "service_years": 4,
        "maintenance_per_year": 5_200_000,
        "power_per_year": 2_600_000,
        "staff_per_year": 300_000,
        "utilization": 0.85,
    }
    own = priced(tmp_path, {"on_prem": hopper}).on_prem
    assert (own.annual_cost, own.sunk_per_year, own.avoidable_per_year) == (21_100_000, 13_000_000, 8_100_000)
    assert own.used_core_hours_per_year == pytest.approx(1_142_275_968)
    assert own.cost_per_used_core_hour == pytest.approx(0.0184719, abs=5e-8)
    assert {caveat.split()[0] for caveat in own.caveats} >= {"Storage", "Staff"}


def test_metered_power_measured_utilisation_and_break_even(tmp_path):
    inputs = {"cores": 8, "power_kw": 0.1, "pue": 1.5, "price_per_kwh": 0.2}
    own = priced(tmp_path, {"on_prem": inputs}).on_prem
    assert (own.annual_cost, own.utilization) == pytest.approx((262.8, 0.25))
    # Busy in under 40% of its hours, the instance earns no plan and costs $0.05 a core-hour.
    assert own.break_even_utilization == pytest.approx(262.8 / (8 * 8760) / 0.05, rel=0.1)


def test_a_filtered_bill_is_not_set_against_the_whole_cluster(tmp_path):
    jobs = steady(10, queue="a") + steady(10, queue="b")
    own = priced(
        tmp_path, {"on_prem": {"cores": 4, "purchase_price": 10}, "workload.queues": ["a"]}, jobs
    ).on_prem
    assert (own.utilization, own.cloud_minus_on_prem_yearly) == (0.5, None)


def test_unsized_lines_are_not_zero(tmp_path):
    lines = yearly(priced(tmp_path, {}))
    assert {key for key, dollars in lines.items() if dollars is not None} == {"instances", "spot"}


@pytest.mark.parametrize(
    ("cloud", "key", "per_month"),
    [
        ({"egress": {"gib_per_month": 57_000, "free_gib_per_month": 0}}, "egress", 4809.20),
        ({"egress": {"gib_per_month": 1100}}, "egress", 90),
        ({"root_volume": {"gib": 100}}, "root_volumes", 8),
        ({"fsx_lustre": {"gib": 10}}, "fsx_lustre", 1200 * 0.14),
        ({"s3": {"gib": 61_200}}, "s3", 51_200 * 0.023 + 10_000 * 0.022),
        ({"head_node": {"instance_type": "c7a.2xlarge", "count": 2}}, "head_node", 2 * 0.41 * 730),
        ({"pcs": {"controller": "medium"}}, "pcs", (3.2579 + 0.08) * 730),
        ({"nat_gateway": {"count": 2}}, "nat_gateway", 2 * 0.045 * 730),
        ({"nat_gateway": {"gib_per_month": 1000}}, "nat_gateway", 0.045 * 730 + 45),
        ({"support": "business_plus"}, "support", 29),
        ({"migration": {"cost": 36_000}}, "migration", 1000),
        ({"software_per_year": 1200}, "software", 100),
    ],
)
def test_each_line(tmp_path, cloud, key, per_month):
    report = priced(tmp_path, {"cloud": cloud})
    assert yearly(report)[key] == pytest.approx(12 * per_month)
    assert report.bill.yearly == pytest.approx(INSTANCE_YEAR + 12 * per_month)


def test_a_type_with_several_network_cards_brings_a_nat_gateway(tmp_path):
    on_p4d = steady(10, num_gpus=8, gpu_model="A100")
    assert yearly(priced(tmp_path, {}, on_p4d))["nat_gateway"] == pytest.approx(0.045 * 8760)
    assert "nat_gateway" not in yearly(priced(tmp_path, {"cloud.nat_gateway.count": 0}, on_p4d))
    assert "nat_gateway" not in yearly(priced(tmp_path, {}))


@pytest.mark.parametrize(
    ("plan", "charges", "fee"), [("business_plus", 20_000, 1600), ("enterprise", 2e6, 94_500)]
)
def test_support_examples(plan, charges, fee):
    assert support_per_month(charges, SUPPORT_PLANS[plan]) == pytest.approx(fee)


def test_the_discount_is_its_own_line_and_skips_spot(tmp_path):
    jobs = steady(10, queue="a") + steady(10, queue="cheap")
    spot = {"spot.queues": ["cheap"], "spot.interruptions_per_hour": 0}
    report = priced(tmp_path, spot | {"prices.discount": 0.25, "cloud.staff_per_year": 1000}, jobs)
    assert report.headline.yearly == pytest.approx(2 * INSTANCE_YEAR)
    assert yearly(report)["discount"] == pytest.approx(-0.25 * INSTANCE_YEAR)


@pytest.mark.parametrize("mode", ["per_job", "shared"])
@pytest.mark.parametrize("seed", range(3))
def test_properties_of_a_full_report(tmp_path, seed, mode):
    jobs = table(*random_jobs(seed, 1500, 12 * DAY))
    # A little unpriced work, not so much that the comparison is withheld.
    fits = (jobs["gpu_model"] != "H100") & (jobs["max_mem_gb"] < 700) & (jobs["num_gpus"] < 16)
    jobs = jobs[fits | ((jobs["num_cores"] == 1) & (jobs["num_gpus"] == 0))].reset_index(drop=True)
    settings = EVERYTHING | {
        "placement.mode": mode,
        "workload.exclude": [["2026-03-05", "2026-03-06"]][:seed],
    }
    report = pipeline.report(jobs, config=configure(tmp_path, settings))
    costs, total, plain = report.job_costs, report.headline.cost, report.compute_cost["on_demand"]
    for part in (*report.breakdowns.values(), report.memory_by_runtime):
        found = part[["cost", "on_demand_cost", "core_hours", "jobs"]].sum().tolist()
        assert found == pytest.approx([total, plain, report.core_hours, report.jobs.total])
    for way, cost in report.compute_cost.items():
        assert report.hourly[f"{way}_cost"].sum() == pytest.approx(cost)
    by_job = costs[["cost", "on_demand_cost", "spot_cost"]].sum().tolist()
    assert by_job == pytest.approx([total, plain, report.compute_cost["spot"]])
    assert report.hourly["cores"].sum() == pytest.approx(report.core_hours)
    assert report.failed_cost == pytest.approx(costs["cost"][jobs["state"] == "FAILED"].sum())
    assert report.retried_cost == pytest.approx(costs["cost"][jobs["state"] == "REQUEUED"].sum())
    assert report.range.low < report.bill.cost < report.range.high
    assert report.commitment_curve["cost"].min() == pytest.approx(total)
    assert report.backtest.cost >= report.backtest.hindsight_cost

    curve = report.on_prem.hybrid.curve
    assert curve.iloc[0][["owned_cores", "burst_share", "total_yearly"]].tolist() == [
        0,
        1,
        report.bill.yearly,
    ]
    assert curve.iloc[-1][["burst_share", "cloud_yearly"]].tolist() == [0, 0]
    assert report.on_prem.hybrid.best_yearly == curve["total_yearly"].min()

    configs = {str(d): configure(tmp_path, settings | {"prices.discount": d}) for d in (0, 0.05, 0.4, 1)}
    bills = pipeline.compare(jobs, configs).scenarios["yearly"]
    assert bills[0] == report.bill.yearly and bills.is_monotonic_decreasing


def test_the_hybrid_minimum_owns_the_base_load(tmp_path):
    # Owning costs 100 a core-year: less than a core on a plan (175), more than one hour a day (18).
    jobs = steady(10, cores=2) + [job(day * DAY, cores=2) for day in range(10)] * 20
    hybrid = priced(
        tmp_path, {"on_prem": {"cores": 10, "purchase_price": 5000}, "placement.idle_seconds": 0}, jobs
    ).on_prem.hybrid
    assert (hybrid.best_cores, hybrid.best_yearly) == (2, pytest.approx(200 + 365 * 20 * 0.10))


def test_the_range_changes_one_thing_at_a_time(tmp_path):
    cases = priced(tmp_path, {}).range.cases.set_index(["factor", "case"])["yearly"] / INSTANCE_YEAR
    assert cases["Core speed", "20% slower"] == pytest.approx(1.25, rel=0.005)
    assert cases["Demand", "20% lower"] == pytest.approx(1)  # the commitment is already bought
    assert cases["Demand", "20% higher"] == pytest.approx(1.5)
    assert cases["Boot time", "300 s"] == pytest.approx(1 + 300 / 3600, rel=0.005)


def test_a_job_that_stops_fitting_does_not_lower_the_range(tmp_path):
    cases = priced(tmp_path, {}, steady(10, mem=512)).range.cases.set_index("factor")
    assert cases.loc["Memory reserve", "change_share"] == pytest.approx(0)


def test_the_backtest_shows_a_commitment_that_demand_left_behind(tmp_path):
    backtest = priced(tmp_path, {}, steady(10) + steady(5)).backtest
    assert (backtest.cost, backtest.hindsight_cost, backtest.utilization) == pytest.approx((9.6, 4.8, 0.5))


def test_right_sizing(tmp_path):
    jobs = steady(10, mem=30, used_mem_gb=3, queue="greedy") + steady(10, mem=30, queue="unmeasured")
    sizing = priced(tmp_path, {}, jobs).rightsizing
    assert sizing.saving == pytest.approx(240 * (0.27 - 0.10) * 0.4)
    assert (sizing.jobs, sizing.measured_share, sizing.by["queue"]["name"][0]) == (241, 0.5, "greedy")


def test_quotas_are_peaks_of_vcpus_not_hourly_means(tmp_path):
    burst = [job(0, 60, mem=30)] * 10 + [job(60, 60, mem=30), job(HOUR, cores=96), job(num_gpus=1)]
    quotas = priced(tmp_path, {}, burst).quotas
    assert dict(zip(quotas["quota"].str.split().str[2], quotas["request_vcpus"], strict=True)) == {
        "HPC": 96 + 24,
        "Standard": 40 + 10,
        "G": 8 + 2,
    }


@pytest.mark.parametrize("unpriced", [steady(10, mem=600), [job(num_gpus=1, gpu_model="H100")]])
def test_totals_are_not_compared_when_much_is_unpriced(tmp_path, unpriced):
    jobs = steady(10) + unpriced
    own = priced(tmp_path, {"on_prem": {"cores": 4, "purchase_price": 10}}, jobs).on_prem
    assert (own.cloud_minus_on_prem_yearly, own.hybrid) == (None, None)
