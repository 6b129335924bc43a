import pytest

from tests.costing.support import HOUR, SHARED, job, pool, priced, steady, warned


def change(report, factor):
    cases = report.range.cases
    return cases["change_share"][cases["factor"] == factor].tolist()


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
