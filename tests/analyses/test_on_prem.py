import pytest

from tests.costing.support import DAY, HOUR, job, priced, steady


def test_the_hybrid_curve_sizes_fixed_commitments_again_at_every_point(tmp_path):
    settings = {"savings_plans.commitments": {"compute": 5}, "on_prem": {"cores": 2, "purchase_price": 1e5}}
    mix = priced(tmp_path, steady(10, cores=2), settings).on_prem.hybrid
    assert (mix.best_cores, mix.best_yearly) == (0, pytest.approx(8760 * 0.04))


def test_owned_cores_must_cover_peaks_within_the_hour(tmp_path):
    jobs = [job(hour * HOUR, 360, cores=32) for hour in range(240)]
    report = priced(tmp_path, jobs, {"on_prem": {"cores": 16, "purchase_price": 1000}})
    today = report.on_prem.hybrid.curve.iloc[-1]
    assert (today["owned_cores"], today["burst_share"]) == (16, 1)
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
