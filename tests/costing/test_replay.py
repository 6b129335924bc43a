import random
from collections import Counter

import pandas as pd
import pytest

import pipeline
from tests.costing.support import BARE, DAY, HOUR, configure, job, random_jobs, seconds, steady, table
from tests.oracles.simulator import Simulator

SHARED = {"placement.mode": "shared", "sensitivity.enabled": False}


def pools(*names, spot=(), cap=None):
    listed = [{"instance_type": name, "max_instances": cap} for name in names]
    return {"placement.pools": listed + [{"instance_type": name, "spot": True} for name in spot]}


CLUSTERS = [
    pools("hpc6a.48xlarge"),
    pools(),
    pools("c7a.8xlarge", "r7i.16xlarge", "g5.24xlarge", spot=["c7a.8xlarge"]) | {"placement.idle_seconds": 0},
    pools("c7a.8xlarge", "r7i.16xlarge", cap=3) | {"placement.arrival": "start"},
    pools("hpc6a.48xlarge", "g5.24xlarge", cap=4),
    pools("c7a.8xlarge", "r7i.16xlarge", cap=8) | {"placement.size_delay_hours": 1},
    pools("hpc6a.48xlarge", cap=3)
    | {"placement.multi_node": "exclusive", "placement.size_delay_hours": 0.25},
    pools() | {"placement.owned": {"nodes": 8, "cores": 32, "memory_gib": 256, "gpus": 2}},
    pools("hpc6a.48xlarge", "c7a.2xlarge")
    | {"placement.multi_node": "exclusive", "placement.boot_seconds": 0},
    pools("c7a.8xlarge", cap=4) | {"placement.owned": {"nodes": 3, "cores": 20, "memory_gib": 64}},
    pools("r7i.16xlarge", "c7a.8xlarge", "p4d.24xlarge")
    | {"instances.speed": {"c7a": 2}, "site.cpu_unit": "thread"},
    pools("c7a.2xlarge") | {"placement.boot_seconds": 0, "placement.idle_seconds": 10, "spot.max_minutes": 0},
]


@pytest.mark.parametrize("seed", range(36))
def test_the_replay_equals_the_slow_simulator(tmp_path, seed):
    config = configure(tmp_path, SHARED | CLUSTERS[seed % len(CLUSTERS)])
    # A coarse grain makes many events fall on the same second.
    jobs = random_jobs(seed, 150, 6 * HOUR, grain_seconds=600 if seed % 3 else 1)
    assert_same_as_simulated(jobs, config)


@pytest.mark.parametrize("delay_hours", [0, 0.001])
def test_so_it_does_with_more_jobs_queued_than_slurm_looks_at(tmp_path, delay_hours):
    config = configure(
        tmp_path, SHARED | pools("hpc6a.48xlarge", cap=1) | {"placement.size_delay_hours": delay_hours}
    )
    rng, alike = random.Random(1), {"used_mem_gb": None, "num_gpus": 0, "gpu_model": None, "queue": "q"}
    runs = [rng.randrange(300) for _ in range(640)]
    jobs = [
        job(
            n // 50, run, rng.choice([8, 40, 60, 96]), time_limit_seconds=run + rng.choice([1, 4000]), **alike
        )
        for n, run in enumerate(runs)
    ]
    assert assert_same_as_simulated(jobs, config).backfilled > 20


@pytest.mark.parametrize("seed", range(12))
def test_so_it_does_with_licence_tokens_and_a_wait_before_bursting(tmp_path, seed):
    licenses = {
        "licenses": {"vcs": {"tokens": 6}, "verdi": {"tokens": 2}},
        "placement.burst_after_minutes": 20 * (seed % 2),
    }
    config = configure(tmp_path, SHARED | CLUSTERS[[0, 4, 5, 9, 7, 9][seed % 6]] | licenses)
    rng, asks = random.Random(seed), [None, "vcs=1", "vcs=3", "verdi=1", "vcs=2,verdi=1"]
    jobs = [
        row | {"licenses": rng.choice(asks)}
        for row in random_jobs(seed, 120, 6 * HOUR, 600 if seed % 3 else 1)
    ]
    assert_same_as_simulated(jobs, config)
    used = pipeline.report(table(*jobs), config=config).licenses.set_index("name")
    assert used["planned_peak_tokens"].to_dict() == {"vcs": 6, "verdi": 2}


@pytest.mark.parametrize("seed", range(8))
def test_so_it_does_with_wide_jobs_that_split_and_join_blocks_of_nodes(tmp_path, seed):
    owned = {"placement.owned": {"nodes": 25, "cores": 32, "memory_gib": 64}} if seed == 7 else {}
    settings = pools("c7a.8xlarge", cap=[None, 45, 70][seed % 3]) | {
        "placement.boot_seconds": 20 * (seed % 2)
    }
    rng, jobs = random.Random(seed), []
    for _ in range(70):
        hosts, run = rng.choice([1, 2, 7, 20, 40]), rng.choice([5, 30, rng.randrange(2000)])
        cores, limit = hosts * rng.choice([5, 12, 32]), run + rng.choice([1, 900])
        alike = {"used_mem_gb": None, "num_gpus": 0, "gpu_model": None, "queue": "q"}
        jobs.append(job(rng.randrange(HOUR), run, cores, cores, hosts, time_limit_seconds=limit, **alike))
    assert_same_as_simulated(jobs, configure(tmp_path, SHARED | {"spot.max_minutes": 0} | settings | owned))


def test_jobs_on_nodes_that_were_joined_pay_for_what_each_node_cost(tmp_path):
    """A job has half of node 1 for four hours, and another all of node 2 for the first.

    The third has the other half of node 1 and all of node 2 for hours 2 and 3. The fourth has both nodes for hour 5.
    """
    jobs = [
        job(0, 4 * HOUR, 16),
        job(0, HOUR, 32),
        job(HOUR, 2 * HOUR, 48, 1, 2),
        job(4 * HOUR, HOUR, 64, 1, 2),
    ]
    config = configure(tmp_path, BARE | SHARED | pools("c7a.8xlarge") | {"placement.idle_seconds": 0})
    costs = pipeline.report(table(*jobs), config=config).job_costs["cost"]
    assert (costs / 1.63).tolist() == pytest.approx([3, 1, 3, 2], rel=1e-4)


def assert_same_as_simulated(jobs, config):
    slow = Simulator(jobs, config).run()
    report = pipeline.report(table(*jobs), config=config)

    assert report.jobs.priced == len(slow.started) == report.cluster.pools["jobs"].sum()
    cost = sum(pool.price * (stop - launch) / HOUR for pool, launch, stop in slow.leases)
    assert report.compute_cost["spot"] == pytest.approx(cost, rel=1e-7)

    def key(pool):
        return pool.kind["instance_type"] if pool.kind else "owned nodes", pool.spot

    found = report.cluster.pools.set_index(["instance_type", "spot"])
    assert found["jobs"].to_dict() == Counter(key(pool) for pool, _ in slow.started.values())
    assert Counter(found["launches"].to_dict()) == Counter(key(pool) for pool, _, _ in slow.leases)
    starts = {
        number: seconds(start) for number, start in report.job_costs["planned_start_time"].dropna().items()
    }
    assert starts == pytest.approx({number: start for number, (_, start) in slow.started.items()}, abs=1.1)
    assert sum(report.cluster.parts.values()) == pytest.approx(cost)
    assert min(report.cluster.parts.values()) > -1e-9
    assert report.job_costs["cost"].sum() == pytest.approx(cost)
    return slow


def replayed(tmp_path, jobs, settings):
    return pipeline.report(table(*jobs), config=configure(tmp_path, BARE | SHARED | settings))


def test_sharing_out_in_the_first_replay_charges_each_job_the_same(tmp_path):
    config = configure(tmp_path, {"placement.mode": "shared"})
    later = pipeline.scenario(table(*random_jobs(3, 300, 9 * DAY)), config)
    at_once = later.vary(with_shares=True)
    assert at_once.fleet.known_shares and not later.fleet.known_shares
    first, second = (vars(each.usage.charges(slice(0, 300))) for each in (later, at_once))
    assert all((first[name] == second[name]).all() for name in first)


def test_where_one_instances_money_goes(tmp_path):
    # Half of one instance for an hour, after 6 minutes of boot and before 12 idle.
    settings = pools("c7a.2xlarge") | {"placement.boot_seconds": 360, "placement.idle_seconds": 720}
    report = replayed(tmp_path, [job(cores=3), job(cores=1)], settings)
    hours = {"busy": 0.5, "stranded": 0.5, "booting": 0.1, "idle": 0.2}
    assert report.cluster.parts == pytest.approx({part: 0.41 * share for part, share in hours.items()})
    assert report.job_costs["cost"].tolist() == pytest.approx([0.41 * 1.1 * 3 / 4, 0.41 * (1.1 / 4 + 0.2)])
    assert report.quotas["peak_vcpus"].tolist() == [8]


@pytest.mark.parametrize(("multi_node", "instances"), [("shared", 2), ("exclusive", 3)])
def test_the_remainder_of_a_multi_node_job_is_shared(tmp_path, multi_node, instances):
    settings = pools("c7a.8xlarge") | {"placement.multi_node": multi_node, "placement.idle_seconds": 0}
    report = replayed(tmp_path, [job(cores=40, hosts=2), job(cores=24)], settings)
    assert report.compute_cost["on_demand"] == pytest.approx(instances * 1.63)


def test_placement_never_looks_at_run_times(tmp_path):
    """Up to the first finish, two workloads that differ only in run times must be placed alike."""
    jobs = random_jobs(5, 200, 3 * HOUR)
    hours = []
    for parity in (0, 1):
        ends = [pd.Timedelta(hours=5 + 10 * ((n + parity) % 2)) for n in range(len(jobs))]
        changed = [
            row | {"finish_time": row["start_time"] + end} for row, end in zip(jobs, ends, strict=True)
        ]
        hours.append(
            replayed(tmp_path, changed, pools("hpc6a.48xlarge", "c7a.8xlarge")).hourly["on_demand_cost"][:5]
        )
    assert hours[0].tolist() == pytest.approx(hours[1].tolist())


def test_a_cap_queues_jobs_and_refuses_one_that_can_never_start(tmp_path):
    jobs = [job(cores=32), job(cores=32), job(cores=128, hosts=4)]
    settings = pools("c7a.8xlarge", cap=1) | {"instances.allow": ["c7a.*"], "placement.idle_seconds": 0}
    report = replayed(tmp_path, jobs, settings)
    assert report.hourly["instances"].tolist() == pytest.approx([1, 1])
    assert report.cluster.replayed_wait_hours == 0.5
    assert report.unpriced["reason"].tolist() == ["needs more instances at once than its pool's cap"]


def test_arriving_when_eligible_reports_the_wait_removed(tmp_path):
    settings = {"placement.arrival": "eligible", "placement.boot_seconds": 360}
    assert replayed(tmp_path, [job(wait=2 * HOUR)], settings).cluster.wait_removed_hours == pytest.approx(1.9)


def test_owned_nodes_fill_first_and_are_on_the_bill(tmp_path):
    owned = {"placement.owned": {"nodes": 1, "cores": 2, "memory_gib": 8}, "placement.idle_seconds": 0}
    own = {"on_prem": {"cores": 100, "purchase_price": 50_000}}
    report = replayed(tmp_path, steady(10, cores=2) * 2, owned | own)
    assert report.compute_cost["on_demand"] == pytest.approx(24)
    assert report.cluster.owned_core_hour_share == 0.5
    assert report.bill.yearly == pytest.approx(8760 * 0.04 + 2 * 100)


def test_automatic_pools_pack_a_crowd_but_do_not_buy_a_large_instance_for_one_job(tmp_path):
    assert replayed(tmp_path, [job(run=DAY)] * 192, {}).cluster.pools["instance_type"].tolist() == [
        "hpc6a.48xlarge"
    ]
    assert replayed(tmp_path, [job(run=DAY)], {}).cluster.pools["instance_type"].tolist() == ["c7a.large"]


def test_a_per_job_report_shows_what_sharing_would_cost(tmp_path):
    jobs = table(*random_jobs(1, 500, 9 * DAY))
    aside = pipeline.report(jobs, config=configure(tmp_path)).cluster
    first, second = (pipeline.report(jobs, config=configure(tmp_path, SHARED)) for _ in range(2))
    assert aside.cost == first.headline.cost
    pd.testing.assert_frame_equal(first.job_costs, second.job_costs, check_exact=True)


def test_caps_that_push_work_out_of_the_period_are_refused(tmp_path):
    with pytest.raises(pipeline.HpccostError, match="cannot keep up: there is 100% more"):
        replayed(tmp_path, steady(10, cores=2) * 2, pools("c7a.large", cap=1))


def test_long_runs_stay_off_spot_where_restarts_cost_more(tmp_path):
    settings = {"spot": {"queues": ["q"], "interruptions_per_hour": 0.05}, "placement.idle_seconds": 0}
    report = replayed(tmp_path, [job(run=3 * DAY, queue="q")], settings)
    assert report.compute_cost["spot"] == pytest.approx(7.2)


def test_more_demand_falls_wholly_on_the_burst(tmp_path):
    # Ten steady jobs on nine owned nodes: a fifth more work triples the burst.
    settings = {"placement.owned": {"nodes": 9, "cores": 2, "memory_gib": 8}, "placement.idle_seconds": 0}
    settings |= {"sensitivity.enabled": True, "savings_plans.commitments": "none"} | pools("c7a.large")
    jobs = [job(start, 10 * HOUR, cores=2) for start in range(-20 * HOUR, 10 * DAY, HOUR)]
    report = replayed(tmp_path, jobs, settings)
    cases = report.range.cases.set_index(["factor", "case"])["change_share"]
    assert cases["Demand", "20% higher"] == pytest.approx(2, abs=0.1)
    assert any("only for the work that bursts" in warning for warning in report.warnings)
