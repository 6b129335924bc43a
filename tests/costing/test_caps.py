import pytest

import pipeline
from tests.costing.support import DAY, HOUR, SHARED, job, pool, priced, steady, warned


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


def test_owned_nodes_run_what_no_instance_can(tmp_path):
    owned = {"placement.owned": {"nodes": 1, "cores": 8, "memory_gib": 1024}}
    report = priced(tmp_path, [job(mem=900)] * 2, SHARED | owned)
    assert (report.jobs.unpriced, report.headline.cost, report.cluster.replayed_wait_hours) == (0, 0, 0.5)


def test_a_backlog_on_the_owned_nodes_is_refused(tmp_path):
    owned = {"placement.owned": {"nodes": 1, "cores": 8, "memory_gib": 1024}}
    with pytest.raises(pipeline.HpccostError, match="owned nodes cannot keep up"):
        priced(tmp_path, steady(10, mem=900) * 2, SHARED | owned)
