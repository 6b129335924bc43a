"""parallelcluster.yaml, as `optimize` writes it."""

import re

import pytest
import yaml

import pipeline
from tests.costing.support import BARE, DAY, HOUR, SHARED, TYPES, configure, job, table
from tests.render.support import summary


def written(folder):
    """The file's comments as one line, its Slurm settings and its queues by name."""
    text = (folder / "parallelcluster.yaml").read_text()
    section = yaml.safe_load(text)["Scheduling"]
    comments = " ".join(re.findall(r"^# +(.*)", text, re.M))
    return comments, section["SlurmSettings"], {queue["Name"]: queue for queue in section["SlurmQueues"]}


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plan")
    pools = [
        {"instance_type": "r7i.xlarge"},
        {"instance_type": "c7a.large", "spot": True},
        {"instance_type": "hpc6a.48xlarge", "max_instances": 5},
    ]
    jobs = [
        *[job(run=90 * HOUR, cores=2, mem=30)] * 3,
        job(run=HOUR, cores=192, hosts=2, time_limit_seconds=3 * DAY),
        job(run=9 * HOUR, num_gpus=1),
        job(20 * HOUR, 600),
    ]
    prices = [row | {"on_demand": 0.15} if row["instance_type"] == "r7i.xlarge" else row for row in TYPES]
    config = configure(
        folder,
        SHARED | {"placement.pools": pools, "instances.memory_reserved": 0.05, "spot.judge_by": "run_time"},
        prices,
    )
    return folder, pipeline.optimize(table(*jobs), folder, config)


def test_each_pool_is_a_queue_and_the_default_has_efa(planned):
    queues = written(planned[0])[2]
    sizes = [(name, q["CapacityType"], q["ComputeResources"][0]["MaxCount"]) for name, q in queues.items()]
    assert sizes == [
        ("hpc6a-48xlarge", "ONDEMAND", 5),  # its cap, though two were used
        ("r7i-xlarge", "ONDEMAND", 3),
        ("c7a-large-spot", "SPOT", 1),
        ("g5-2xlarge", "ONDEMAND", 1),
    ]


def test_nodes_are_set_up_as_they_were_priced(planned):
    queues = written(planned[0])[2]
    (small,), (large,) = (queues[name]["ComputeResources"] for name in ("r7i-xlarge", "hpc6a-48xlarge"))
    assert (small["SchedulableMemory"], small["DisableSimultaneousMultithreading"]) == (31129, True)
    assert queues["r7i-xlarge"]["CustomSlurmSettings"] == {"DefMemPerCPU": 31129 // 2}
    assert "Efa" not in small
    assert (large["Efa"], large["Networking"]) == ({"Enabled": True}, {"PlacementGroup": {"Enabled": True}})
    assert "DisableSimultaneousMultithreading" not in large
    assert not any(queue["JobExclusiveAllocation"] for queue in queues.values())


def test_backfill_looks_as_far_ahead_as_the_longest_limit(planned):
    plugins, scheduler = written(planned[0])[1]["CustomSlurmSettings"]
    assert plugins == {"JobSubmitPlugins": "lua"}
    assert "bf_window=4320" in scheduler["SchedulerParameters"].split(",")


def test_the_comments_say_what_else_the_cluster_needs(planned):
    comments = written(planned[0])[0]
    assert "/opt/slurm/etc/job_submit.lua" in comments
    assert "private subnet with a NAT gateway" in comments
    assert re.search(r"hpc6a.48xlarge: use2-az\d r7i", comments)
    assert "need a time limit of at most 1 h" in comments


def test_the_other_files_hold_the_same_plan(planned):
    folder, plan = planned
    assert pipeline.load_config(folder / "plan.yaml") == plan.config
    assert summary(folder)["plan"]["steps"][-1]["cost"] == pytest.approx(plan.report.headline.cost)


def test_the_config_keeps_to_parallelclusters_limits(tmp_path):
    name = "c7a.an_uncommonly_long_size_{}"
    types = [
        TYPES[0] | {"instance_type": name.format(n), "cores": 1, "memory_gib": n, "on_demand": n / 10}
        for n in range(1, 61)
    ]
    config = configure(tmp_path, BARE | {"site.cpu_unit": "thread"}, types)
    jobs = (job(n * 2 * HOUR, cores=2, mem=n) for n in range(1, 61))
    plan = pipeline.optimize(table(*jobs), tmp_path, config)
    comments, _, queues = written(tmp_path)
    assert (len(plan.pools), len(queues)) == (60, 50)
    assert all(re.fullmatch("[a-z][a-z0-9-]{0,24}", name) for name in queues)
    assert not any("DisableSimultaneousMultithreading" in q["ComputeResources"][0] for q in queues.values())
    assert "c7a.an_uncommonly_long_size_10: $1" in comments
    assert "NAT" not in comments


@pytest.mark.parametrize("anonymize", [False, True])
def test_anonymous_files_have_none_of_the_sites_names(tmp_path, anonymize):
    jobs = table(
        job(queue="secretqueue", project="secretproject", licenses="secrettool=1"),
        job(num_gpus=1, gpu_model="secret_a100", features="secret_v100"),
    )
    rules = [{"projects": ["secret.*"], "licenses": ["secrettool"], "allow": ["r7i"]}]
    config = configure(tmp_path, {"spot.queues": ["secret.*"], "placement.rules": rules})
    pipeline.optimize(jobs, tmp_path / "out", config, anonymize=anonymize)
    text = "".join(
        (tmp_path / "out" / name).read_text() for name in ("job_submit.lua", "parallelcluster.yaml")
    )
    private = {"secretqueue", "secretproject", "secrettool", "secret_a100", "secret_v100"}
    assert set(re.findall(r"secret\w*", text)) == (set() if anonymize else private)
