"""job_submit.lua and parallelcluster.yaml against the replay's routing, on a real slurmctld and in a newer Lua."""

import math
import random
import subprocess

import pytest

import pipeline
from benchmarks.validate.runs import cluster_files, planned_queues
from tests.costing.support import HOUR, SHARED, TYPES, configure, job, table
from tests.schedulers.slurm.test_real_slurm import until

HARDWARE = {row["instance_type"]: row for row in TYPES}
ODD_QUEUE = 'a"]]\\ --é\nos.exit(3)'
POOLS = [
    {"instance_type": "c7a.2xlarge"},
    {"instance_type": "c7a.large", "spot": True},
    {"instance_type": "hpc6a.48xlarge", "max_instances": 4},
    {"instance_type": "g5.24xlarge"},
]
CLUSTERS = {
    "listed": SHARED | {"placement.pools": POOLS},
    "exclusive": SHARED | {"placement.pools": POOLS[2:], "placement.multi_node": "exclusive"},
    "fallbacks": SHARED | {"placement.pools": [POOLS[0], *(pool | {"fallback": True} for pool in POOLS[1:])]},
    "unlisted": SHARED | {"placement.pools": []},
}


def scenario(folder, jobs, settings):
    common = {"spot.queues": ["scav.*", "(?s)a.*"], "instances.memory_reserved": 0.05}
    return pipeline.scenario(table(*jobs), configure(folder, common | settings))


def random_request(rng):
    """A row of the job table, and one of the ways to ask sbatch for it."""
    hosts, per_host = rng.choice([1, 1, 1, 2, 4]), rng.choice([1, 1, 2, 4, 8, 20, 32, 48, 96])
    cores, mib, gpus = (
        hosts * per_host,
        rng.choice([256, 1024, 2048, 4096, 15360]),
        rng.choice([0, 0, 0, 1, 2, 4]),
    )
    minutes, queue = rng.choice([10, 60, 61, 1440, 9000]), rng.choice(["batch", "scavenge"])
    model = rng.choice([None, "k80", "tesla_v100", "a100"]) if gpus else None
    card = f"{model}:" if model else ""
    one_task_a_host = [f"-N{hosts} -c{per_host}"] if hosts == 1 and per_host < 48 and mib < 15360 else []
    options = [
        rng.choice([f"-N{hosts} -n{cores}", f"-N{hosts} --ntasks-per-node={per_host}", *one_task_a_host]),
        rng.choice([f"--mem={mib * per_host}", f"--mem-per-cpu={mib}"]),
        rng.choice(
            [f"--gres=gpu:{card}{gpus}", f"--gpus-per-node={card}{gpus}", f"--gpus={card}{gpus * hosts}"]
        )
        if gpus
        else "",
        f"-t{minutes} -p{queue}",
    ]
    row = job(0, 60, cores, cores * mib / 1024, hosts, num_gpus=gpus * hosts, gpu_model=model, queue=queue)
    return row | {"time_limit_seconds": 60 * minutes}, " ".join(options).split()


def held(slurm, requests):
    """For each, Slurm's queue, least nodes, CPUs and whether its nodes are its own. None if it is refused."""
    ids = [
        slurm.run("sbatch", "--parsable", "-H", *each, "--wrap=true", check=False).stdout.strip()
        for each in requests
    ]
    lines = slurm.run("scontrol", "-o", "show", "jobs").stdout.splitlines()
    found = [dict(word.split("=", 1) for word in line.split() if "=" in word) for line in lines]
    by_id = {
        each["JobId"]: (
            each["Partition"],
            int(each["NumNodes"].split("-")[0]),
            int(each["NumCPUs"].split("-")[0]),
            each["OverSubscribe"] == "NO",
        )
        for each in found
    }
    return [by_id.get(number) for number in ids]


@pytest.mark.parametrize("cluster", CLUSTERS)
def test_slurm_routes_and_cuts_random_jobs_as_the_replay_does(tmp_path, slurm_from, cluster):
    rng = random.Random(cluster)
    rows, requests = zip(*(random_request(rng) for _ in range(150)), strict=True)
    priced = scenario(tmp_path, rows, CLUSTERS[cluster])
    demands = priced.fleet.routes.home[priced.matching.route]
    slurm = slurm_from(*cluster_files(priced), HARDWARE)
    wrong, queues = [], planned_queues(priced)
    for row, request, queue, demand, got in zip(
        rows, requests, queues, demands, held(slurm, requests), strict=True
    ):
        whole = bool(demand["nodes"] > 1 and demand["cores"] > 1)
        if queue and got != (wanted := (queue, demand["nodes"], row["num_cores"], whole)):
            wrong.append((" ".join(request), got, wanted))
    assert wrong == []
    assert len(set(queues) - {""}) >= 4


@pytest.fixture
def two_pools(tmp_path):
    """The small type is the cheaper for a core, and has no EFA."""
    types = [TYPES[0] | {"on_demand": 0.02}, HARDWARE["hpc6a.48xlarge"]]
    pools = [{"instance_type": "c7a.large"}, {"instance_type": "hpc6a.48xlarge", "max_instances": 8}]
    settings = SHARED | {"placement.pools": pools, "spot.max_minutes": 0, "placement.size_delay_hours": 1}
    jobs = table(*[job(run=900 * HOUR)] * 8, job(cores=192, hosts=2))
    return cluster_files(pipeline.scenario(jobs, configure(tmp_path, settings, types)))


@pytest.mark.parametrize("with_script", [True, False])
def test_a_multi_node_job_lands_in_the_efa_pool(two_pools, slurm_from, with_script):
    config, script = two_pools
    slurm = slurm_from(config, script if with_script else None, HARDWARE)
    requests = [["-N2", "--ntasks-per-node=96"], ["-n4"], ["-N2", "-n100"], ["-n50", "-c4"]]
    assert {queue for queue, *_ in held(slurm, requests)} == {"hpc6a-48xlarge"}


@pytest.mark.parametrize(("with_script", "nodes"), [(True, 4), (False, 1)])
def test_one_core_jobs_without_memory_share_nodes(two_pools, slurm_from, with_script, nodes):
    config, script = two_pools
    slurm = slurm_from(config, script if with_script else None, HARDWARE)
    slurm.run("sbatch", "--array=1-8", "--output=/dev/null", "--wrap=sleep 600")
    until(lambda: slurm.run("squeue", "-h", "-tpending").stdout, "")
    assert len(set(slurm.run("squeue", "-h", "-o%N").stdout.split())) == nodes  # of two cores, or of 96


def test_small_jobs_rank_first_and_odd_requests_are_kept_or_refused(two_pools, slurm_from):
    slurm = slurm_from(*two_pools, HARDWARE)
    for cores in (8, 1):
        slurm.run("sbatch", f"-n{cores}", "--begin=2090-01-01", "--wrap=true")
    large, small = map(int, slurm.run("squeue", "-h", "-Si", "-o%Q").stdout.split())
    assert small - large == math.log2(8) * HOUR
    own_layout, constrained, too_big = held(slurm, [["-phpc6a-48xlarge", "-N3"], ["-Cskylake"], ["-c97"]])
    assert (own_layout[:2], constrained[0], too_big) == (("hpc6a-48xlarge", 3), "c7a-large", None)


def test_memory_per_node_is_not_spread_over_nodes_that_the_job_did_not_count(two_pools, slurm_from):
    slurm = slurm_from(*two_pools, HARDWARE)
    held(slurm, [["-n100", "--mem=1000"], ["-N2", "-n100", "--mem=1000"]])
    assert slurm.run("squeue", "-h", "-Si", "-o%m").stdout.split() == ["1000M", "20M"]


def test_rules_choose_the_type_and_licences_are_declared(tmp_path, slurm_from):
    rules = [
        {"queues": ["pnr.*"], "projects": ["chip"], "allow": ["r7i"]},
        {"licenses": ["VCS"], "allow": ["hpc6a"]},
    ]
    jobs = [job(queue="pnr1", project="chip"), job(queue="pnr1", project="other"), job(licenses="vcs=2")]
    priced = scenario(
        tmp_path, jobs, CLUSTERS["unlisted"] | {"placement.rules": rules, "spot.max_minutes": 0}
    )
    slurm = slurm_from(*cluster_files(priced), HARDWARE)
    got = held(slurm, [["-ppnr1", "-Achip"], ["-ppnr1", "-Aother"], ["-Lvcs:2"]])
    assert (
        [queue for queue, *_ in got]
        == planned_queues(priced)
        == ["r7i-xlarge", "c7a-large", "hpc6a-48xlarge"]
    )
    assert "Total=2 " in slurm.run("scontrol", "show", "licenses").stdout


def test_the_script_runs_in_a_newer_lua_and_names_stay_text(tmp_path, program):
    jobs = [job(queue=ODD_QUEUE, run=9 * HOUR), job(run=9 * HOUR), job(num_gpus=2, run=9 * HOUR)]
    name = "".join(f"\\{byte}" for byte in ODD_QUEUE.encode())
    caller = f"""
        slurm = {{NO_VAL = 4294967294.0, NO_VAL16 = 65534.0, SPREAD_JOB = 256.0, USE_MIN_NODES = 512.0}}
        for _, job in ipairs({{{{partition = "{name}"}}, {{partition = "a"}}, {{tres_per_job = "gres/gpu=2"}}}}) do
          job.bitflags = 0.0
          slurm_job_submit(job)
          print(job.partition, job.gres)
        end"""
    script = cluster_files(scenario(tmp_path, jobs, CLUSTERS["unlisted"]))[1] + caller
    done = subprocess.run([program("lua5.4"), "-"], input=script, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["c7a-large-spot", "nil", "c7a-large", "nil", "g5-24xlarge", "gpu:2"]
