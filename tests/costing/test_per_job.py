import math

import pandas as pd
import pytest

import pipeline
from instance_types.gpus import GPU_CLASSES, gpu_class
from instance_types.names import quota_group
from tests.costing.support import (
    BARE,
    DAY,
    HOUR,
    TYPES,
    configure,
    job,
    random_jobs,
    table,
)
from tests.oracles import per_job as oracle

SETTINGS = [
    {},
    {"site.cpu_unit": "thread", "placement.boot_seconds": 0, "spot.judge_by": "run_time"},
    {"instances.speed": {"c7a": 1.7, "hpc6a": 0.8}, "placement.idle_seconds": 45, "site.cores_per_host": 16},
    {"instances.memory_reserved": 0.125, "spot": {"queues": ["scavenge"], "interruptions_per_hour": 0.2}},
]


@pytest.mark.parametrize("seed", range(8))
def test_costs_equal_the_oracle(tmp_path, seed):
    config = configure(tmp_path, SETTINGS[seed % 4] | {"sensitivity.enabled": False})
    jobs = random_jobs(seed, 400, 10 * DAY if seed % 2 else DAY)
    report = pipeline.report(table(*jobs), config=config)
    expected = [oracle.per_job(row, config) for row in jobs]
    assert report.jobs.unpriced == expected.count(None) == report.unpriced["jobs"].sum() > 0
    for row, wanted in zip(report.job_costs.itertuples(), expected, strict=True):
        if wanted is None:
            assert math.isnan(row.on_demand_cost) and isinstance(row.unpriced_reason, str)
            continue
        assert (row.instance_type, row.num_instances) == wanted[:2]
        # Work that crosses the period's edge brings the mean share of boot time, not its own.
        near = 2e-3 if report.period.representative else 1e-6
        assert row.on_demand_cost + row.outside_period_cost == pytest.approx(wanted[2], rel=near)
        if not report.period.representative:
            assert row.spot_cost == pytest.approx(wanted[3], rel=1e-6)


def priced(tmp_path, *jobs, **settings):
    changes = BARE | {key.replace("__", "."): value for key, value in settings.items()}
    return pipeline.report(table(*jobs), config=configure(tmp_path, changes))


@pytest.mark.parametrize(
    ("row", "instance_type", "count"),
    [
        (job(mem=4), "c7a.large", 1),  # a request may fill the instance
        (job(mem=4, used_mem_gb=3.8), "c7a.large", 1),
        (job(mem=4, used_mem_gb=3.9), "r7i.xlarge", 1),  # a peak must leave room
        (job(cores=64, mem=8, hosts=1), "hpc6a.48xlarge", 1),
        (job(cores=128, mem=8, hosts=1), "hpc6a.48xlarge", 2),  # fits no single instance
        (job(cores=32, mem=600, hosts=4), "hpc6a.48xlarge", 2),
        (job(cores=2, num_gpus=1), "g5.2xlarge", 1),
        (job(cores=2, num_gpus=1, gpu_model="P100"), "g4dn.xlarge", 1),
        (job(cores=2, num_gpus=1, gpu_model="a100"), "p4d.24xlarge", 1),
    ],
)
def test_fit(tmp_path, row, instance_type, count):
    costs = priced(tmp_path, row).job_costs
    assert (costs["instance_type"][0], costs["num_instances"][0]) == (instance_type, count)


def test_unpriced_jobs_are_listed_with_their_share(tmp_path):
    report = priced(tmp_path, job(cores=2), job(mem=600), job(num_gpus=1, gpu_model="h100"))
    assert (report.jobs.priced, report.jobs.unpriced, report.jobs.unpriced_core_hour_share) == (1, 2, 0.5)
    assert report.compute_cost["on_demand"] == pytest.approx(0.10)
    assert sorted(report.unpriced["reason"]) == [
        "needs more memory or GPUs per core than any allowed type can give",
        "no allowed type has a GPU of the H100 class or better",
    ]


def test_a_table_with_nothing_priced_still_reports(tmp_path):
    report = priced(tmp_path, job(mem=600), job(10 * DAY, mem=600))
    assert (report.jobs.priced, report.bill.cost, report.jobs.unpriced_core_hour_share) == (0, 0, 1)


def test_a_minute_is_the_least_billed(tmp_path):
    assert priced(tmp_path, job(run=0)).compute_cost["on_demand"] == pytest.approx(0.10 / 60)


def test_usage_is_split_at_clock_hours(tmp_path):
    hourly = priced(tmp_path, job(2700, 5400)).hourly
    assert hourly["on_demand_cost"].tolist() == pytest.approx([0.025, 0.10, 0.025])
    assert hourly["hour"][0] == pd.Timestamp("2026-03-02T00:00:00Z")


def test_spot_is_decided_by_the_limit_and_billed_for_restarts(tmp_path):
    jobs = job(run=1800, time_limit_seconds=HOUR), job(run=1800, time_limit_seconds=DAY)
    report = priced(tmp_path, *jobs, spot__max_minutes=60, spot__interruptions_per_hour=0.5)
    assert report.job_costs["spot_cost"].tolist() == pytest.approx([0.04 * (math.exp(0.25) - 1) / 0.5, 0.05])
    assert "spot.judge_by" not in {entry.setting for entry in report.assumptions}


def test_spot_by_run_time_is_called_a_best_case(tmp_path):
    report = priced(tmp_path, job(run=1800), spot__max_minutes=60)
    assert [entry.jobs for entry in report.assumptions if "best case" in entry.text] == [1]


def test_gpus_that_nobody_asked_for_are_shown(tmp_path):
    assert priced(tmp_path, job(num_gpus=3)).unrequested_gpu_cost == pytest.approx(8.14 / 4)


def test_default_memory_reaches_only_jobs_without_a_request(tmp_path):
    report = priced(tmp_path, job(mem=0), job(mem=1), workload__default_max_mem_gb=20)
    assert report.job_costs["instance_type"].tolist() == ["r7i.xlarge", "c7a.large"]


@pytest.mark.parametrize(
    ("gpus", "types"),
    [
        ("auto", ["g5.2xlarge", "c7a.large", "c7a.large"]),
        ("none", ["c7a.large"] * 3),
        ({"k40*": {"model": "K40"}}, ["c7a.large", "g4dn.xlarge", "c7a.large"]),
    ],
)
def test_gpus_for_a_log_that_records_none(tmp_path, gpus, types):
    jobs = job(partition="GPU"), job(features="ib,K40c"), job(queue="nogpu")
    assert priced(tmp_path, *jobs, site__gpus=gpus).job_costs["instance_type"].tolist() == types


def test_assumed_gpus_can_be_taken_back_but_recorded_ones_switch_auto_off(tmp_path):
    assumed = job(queue="gpu", num_gpus=1, gpus_assumed=True)
    assert priced(tmp_path, assumed, site__gpus="none").gpu_hours == 0
    assert priced(tmp_path, job(queue="gpu", num_gpus=0), job(num_gpus=1)).gpu_hours == 1


def test_a_type_that_is_not_sold_is_not_free(tmp_path):
    types = [TYPES[0] | {"on_demand": 0, "spot": None}, *TYPES[1:]]
    report = pipeline.report(table(job()), config=configure(tmp_path, BARE, types))
    assert report.compute_cost["on_demand"] == pytest.approx(0.27)


@pytest.mark.parametrize(
    ("models", "name"),
    [
        (["K40c", "tesla_k80", "P100l", "rtx2080ti", "GeForceGTX1080Ti", "T4"], "T4"),
        (["A10G", "l4", "Tesla V100-SXM2-32GB", "v100l", "rtx_3090", "RTX A5000", "a100_3g.20gb"], "A10G"),
        (["L40S", "a40", "rtx_a6000", "RTX 6000 Ada"], "L40S"),
        (["a100_7g.80gb", "nvidia_a100-sxm4-80gb", "v100,a100", "gpua100"], "A100"),
        (["H100", "h100_nvl"], "H100"),
        (["tesla", "gpu", None], None),
    ],
)
def test_gpu_classes(models, name):
    assert {gpu_class(model) for model in models} == {name and GPU_CLASSES.index(name)}


def test_quota_groups_match_the_longest_prefix():
    names = [
        "hpc7a.96xlarge",
        "h1.2xlarge",
        "inf2.xlarge",
        "i4i.large",
        "dl1.24xlarge",
        "u-6tb1.metal",
        "x2idn.metal",
    ]
    groups = ["HPC", "Standard", "Inf", "Standard", "DL", "High Memory", "X"]
    assert [quota_group(name).partition(" (")[0] for name in names] == groups


@pytest.mark.parametrize("speed", [{"*": 1, "c7*": 2}, {"c7*": 2, "*": 1}, {"c7a": 1, "c7a.large": 2}])
def test_the_most_specific_speed_wins(tmp_path, speed):
    assert priced(tmp_path, job(), instances__speed=speed).compute_cost["on_demand"] == pytest.approx(0.05)


def test_settings_that_match_nothing_are_pointed_out_or_refused(tmp_path):
    report = priced(tmp_path, job(), instances__speed={"c7": 2}, instances__deny=["hpc"], spot__queues=["x"])
    assert sum("changes nothing" in warning for warning in report.warnings) == 3
    with pytest.raises(pipeline.HpccostError, match="unknown model 'ampere'"):
        priced(tmp_path, job(), site__gpus={"g": {"model": "ampere"}})


def test_stage_two_can_lower_the_default_memory(tmp_path):
    log = tmp_path / "sacct.txt"
    log.write_text("JobID|Submit|Start|End|NCPUS|NNodes|ReqMem\n1|1772409600|1772409600|1772413200|1|1|\n")
    parsed = pipeline.parse(log, config=configure(tmp_path, {"workload.default_max_mem_gb": 30}))
    for default_gb, instance_type in ((0, "r7i.xlarge"), (4, "c7a.large")):
        config = configure(tmp_path, {"workload.default_max_mem_gb": default_gb})
        assert pipeline.report(parsed, config=config).job_costs["instance_type"][0] == instance_type


def test_a_constraint_can_name_a_stronger_gpu(tmp_path):
    jobs = [job(num_gpus=1, features=names) for names in ("ib,a100", "a100,v100", "k80")]
    assert priced(tmp_path, *jobs).job_costs["instance_type"].tolist() == [
        "p4d.24xlarge",
        *["g5.2xlarge"] * 2,
    ]


def test_a_model_that_names_two_cards_gets_the_stronger(tmp_path):
    report = priced(tmp_path, job(num_gpus=1, gpu_model="v100,a100"))
    assert report.job_costs["instance_type"].tolist() == ["p4d.24xlarge"]


def test_a_familys_own_speed_beats_a_pattern(tmp_path):
    settings = {"instances.allow": ["c7a"], "instances.speed": {"[cmr]7*": 2, "c7a": 0.5}}
    assert priced(tmp_path, job(), **settings).compute_cost["on_demand"] == pytest.approx(0.20)
