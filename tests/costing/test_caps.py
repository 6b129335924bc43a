import pytest

import pipeline
from tests.costing.support import DAY, HOUR, SHARED, job, pool, priced, seconds, steady, warned


def test_a_backlog_of_dear_jobs_with_few_cores_is_refused(tmp_path):
    jobs = steady(8, cores=96) + steady(8, num_gpus=1) * 2
    with pytest.raises(pipeline.HpccostError, match="cannot keep up"):
        priced(tmp_path, jobs, SHARED | pool("g5.2xlarge", cap=1))


def test_the_wait_that_a_cap_costs_is_stated(tmp_path):
    # Every day two runs of ten hours arrive together, and one waits for the other.
    jobs = [job(day * DAY, 10 * HOUR, cores=2) for day in range(60) for _ in range(2)]
    report = priced(tmp_path, jobs, SHARED | pool("c7a.large", cap=1))
    assert (report.waits.planned.mean_hours, report.waits.planned.p95_hours) == (5, 10)
    assert warned(report, "does not meet placement.max_wait. Jobs wait 5.0 hours on average")
    assert warned(report, "so they are priced without: core speed (20% slower)")


def test_a_spot_pools_cap_does_not_bind_jobs_on_demand(tmp_path):
    jobs = [job(cores=2, time_limit_seconds=DAY)] * 5 + [job(cores=2, time_limit_seconds=HOUR)]
    settings = {"spot.max_minutes": 60, "placement.idle_seconds": 0, "sensitivity.enabled": False}
    report = priced(tmp_path, jobs, SHARED | settings | pool("c7a.large", cap=1, spot=True))
    assert (report.compute_cost["on_demand"], report.period.hours) == (pytest.approx(6 * 0.10), 2)


def test_owned_nodes_run_what_no_instance_can(tmp_path):
    owned = {"placement.owned": {"nodes": 1, "cores": 8, "memory_gib": 1024}}
    report = priced(tmp_path, [job(mem=900)] * 2, SHARED | owned)
    assert (report.jobs.unpriced, report.headline.cost, report.cluster.replayed_wait_hours) == (0, 0, 0.5)


def test_a_backlog_on_the_owned_nodes_is_refused(tmp_path):
    owned = {"placement.owned": {"nodes": 1, "cores": 8, "memory_gib": 1024}}
    with pytest.raises(pipeline.HpccostError, match="owned nodes cannot keep up"):
        priced(tmp_path, steady(10, mem=900) * 2, SHARED | owned)


@pytest.mark.parametrize("pools", [[], [{"instance_type": "c7a.large", "max_instances": 0}]])
def test_owned_nodes_need_not_burst(tmp_path, pools):
    owned = {"placement.owned": {"nodes": 1, "cores": 2, "memory_gib": 8}, "placement.pools": pools}
    report = priced(tmp_path, [job(cores=2)] * 3 + [job(cores=8)], SHARED | owned)
    assert (report.headline.cost, report.jobs.unpriced, report.waits.planned.longest_hours) == (0, 1, 2)


def planned_hours(tmp_path, jobs, settings=None):
    report = priced(tmp_path, jobs, SHARED | pool("c7a.2xlarge", cap=1) | (settings or {}))
    return [seconds(start) / HOUR for start in report.job_costs["planned_start_time"]]


def test_only_a_job_whose_limit_ends_in_time_is_backfilled(tmp_path):
    def limited(hours, cores):
        return job(0, HOUR, cores, time_limit_seconds=hours * HOUR)

    # The second job is due when the first one's limit ends, after two hours. The third could delay it.
    assert planned_hours(tmp_path, [limited(2, 6), limited(1, 8), limited(3, 2), limited(2, 2)]) == [
        0,
        1,
        2,
        0,
    ]


def test_small_jobs_go_first_but_a_large_one_does_not_starve(tmp_path):
    small = [job(half * HOUR // 2, HOUR, 4, time_limit_seconds=HOUR) for half in range(40)]
    large = job(1, HOUR, 8, time_limit_seconds=HOUR)
    # Twice the cores rank as five hours later. The last small job ahead of it arrives then, and runs an hour.
    assert planned_hours(tmp_path, [large, *small], {"placement.size_delay_hours": 5})[0] == 6
