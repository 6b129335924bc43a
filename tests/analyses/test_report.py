import random

import pytest

import pipeline
from pipeline.render.content.report.brief import report_brief
from pipeline.support.arrays import batches
from tests.costing.support import DAY, SHARED, job, pool, priced, steady, warned


@pytest.mark.parametrize(("kind", "share"), [("g5.2xlarge", 0), ("g5.24xlarge", 0.75)])
def test_boot_and_idle_time_are_no_unrequested_gpus(tmp_path, kind, share):
    report = priced(tmp_path, [job(num_gpus=1)], SHARED | pool(kind) | {"placement.boot_seconds": 600})
    assert report.unrequested_gpu_cost == pytest.approx(share * report.headline.cost)


def test_a_job_without_a_request_has_none_to_cut(tmp_path):
    report = priced(tmp_path, [job(mem=30, requested_mem_gb=None, used_mem_gb=1)], {})
    assert (report.rightsizing.jobs, report.rightsizing.saving) == (0, 0)


def test_rounding_lists_no_queue_among_those_that_right_sizing_changes(shared):
    report = pipeline.estimate(shared / "logs/slurm/aws/sacct.txt")
    assert report.rightsizing.jobs
    assert "partition1" in set(report.breakdowns["queue"]["name"]) - set(
        report.rightsizing.by["queue"]["name"]
    )


def test_waits_are_by_queue_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "__defaults__", (7,))
    waits = {"a": [60 * n for n in range(20)], "b": [3600] * 9, "c": [0, 7200]}
    jobs = [job(wait=wait, queue=queue) for queue, each in waits.items() for wait in each]
    random.Random(1).shuffle(jobs)
    found = priced(tmp_path, [*jobs, job(wait=DAY, mem=9999, queue="b")], {}).waits_by_queue
    assert found[["name", "jobs"]].to_numpy().tolist() == [["a", 20], ["b", 9], ["c", 2]]
    assert list(found["logged_mean_hours"]) == pytest.approx([9.5 / 60, 1, 1])
    assert list(found["logged_longest_hours"]) == pytest.approx([19 / 60, 1, 2])


def test_quotas_count_head_nodes_but_not_excluded_days(tmp_path):
    jobs = [*steady(10, cores=2), job(3 * DAY, cores=32)]
    head = {"cloud.head_node": {"instance_type": "c7a.2xlarge", "count": 2}}
    report = priced(tmp_path, jobs, head | {"workload.exclude": [["2026-03-05", "2026-03-06"]]})
    assert report.quotas["peak_vcpus"].tolist() == [2 + 2 * 8]


def test_too_small_a_controller_is_pointed_out(tmp_path):
    assert warned(priced(tmp_path, [job()] * 40, {"cloud.pcs.controller": "small"}), "at most 32 instances")


def test_the_first_screen_says_when_sharing_reverses_the_verdict(tmp_path):
    # Two one-core jobs cost $701 a year apart and $350 together.
    report = priced(tmp_path, steady(10) * 2, {"on_prem": {"cores": 2, "power_per_year": 500}})
    brief = report_brief(report)
    assert brief.recommendation == "Too close to call"
    assert {option.name: option.figure for option in brief.options}[
        "The cloud, if jobs share instances"
    ] == "$350"
    assert "only if jobs share instances" in brief.reason
