"""`collect` and #SBATCH directives against a real Slurm on loopback."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pandas as pd
import pytest

import pipeline
from pipeline.jobs.columns import SCHEMA
from pipeline.jobs.files import read_table, to_frame
from pipeline.schedulers import read_script
from pipeline.schedulers.slurm.fields import EXPORT_COLUMNS
from pipeline.settings import load_config


def until(look, wanted):
    deadline = time.monotonic() + 90
    while (seen := look()) != wanted:
        assert time.monotonic() < deadline, seen
        time.sleep(0.2)


class Cluster:
    def __init__(self, root):
        self.root = root

    def run(self, *command, script=None):
        done = subprocess.run([self.root / "run", *command], input=script, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def submit(self, script, *options):
        return self.run("runuser", "-u", "alice", "--", "sbatch", "--parsable", *options, script=script)

    def fields(self, job, names, *options):
        return self.run("sacct", "-aDnP", "--noconvert", "-j", job, "-o", names, *options).splitlines()

    def wait(self, job, *states):
        until(lambda: self.fields(job, "State", "-X"), list(states))

    def drain(self):
        until(lambda: self.run("squeue", "-h", "-tpending,configuring,running,completing"), "")


@pytest.fixture(scope="module")
def cluster(shared, program):
    for name in ("slurmctld", "slurmd", "slurmdbd", "sacct", "munged", "mariadbd", "ip"):
        program(name)
    if os.getuid():
        pytest.skip("the cluster's namespaces need root")
    folder = Path(tempfile.mkdtemp(prefix="slurm-"))  # its users cannot enter pytest's folders
    folder.chmod(0o755)
    tracked = "Licenses=vcs:10,verdi:4,calibre:3\nAccountingStorageTRES=license/vcs,license/verdi,"
    setup = (shared / "clusters/slurm.sh").read_text().replace("AccountingStorageTRES=", tracked)
    (folder / "slurm.sh").write_text(setup)
    control = ["bash", folder / "slurm.sh", root := folder / "cluster"]
    try:
        subprocess.run(control, check=True)
        (root / "bin").mkdir()
        (root / "bin/sacct").write_text(
            f'#!/bin/sh\nexec {root}/run env TZ="$TZ" SLURM_TIME_FORMAT="$SLURM_TIME_FORMAT" sacct "$@"\n'
        )
        (root / "bin/sacct").chmod(0o755)
        yield Cluster(root)
    finally:
        subprocess.run([*control, "stop"], check=True)
        shutil.rmtree(folder)


def test_collecting_while_jobs_run(cluster, tmp_path):
    def collect(name, since, **options):
        config = load_config(overrides={"workload.starttime": since})
        pipeline.collect(tmp_path / name, config, slurm_root=cluster.root, **options)
        return to_frame(read_table(tmp_path / name, config), SCHEMA).set_index("job_id").sort_index()

    def now():
        return pd.Timestamp.now("UTC").floor("s")

    began = now() - pd.Timedelta(days=2)
    burn = "srun -n1 timeout 1 sh -c 'while :; do :; done'"
    long = cluster.submit(f"#!/bin/sh\n{burn}\nuntil [ -e go ]; do sleep 0.2; done", "-n2", "--mem=3G")
    gpu = cluster.submit("#!/bin/sh\nsleep 1", "-pgpu", "--gres=gpu:a100:2", "-t5")
    array = cluster.submit("#!/bin/sh\nsleep 1", "--array=1-2", "--constraint=intel|amd")
    held = cluster.submit("#!/bin/sh\ntrue", "--hold")
    cluster.wait(gpu, "COMPLETED")
    cluster.wait(array, "COMPLETED", "COMPLETED")
    first = collect("jobs.db", began)
    assert first["state"].to_dict() == {
        long: "RUNNING",
        **dict.fromkeys((gpu, f"{array}_1", f"{array}_2"), "COMPLETED"),
    }

    time.sleep(2)  # so that the long job's first step falls before the next window
    resumed = now()
    (cluster.root / "jobs/go").touch()
    cluster.wait(long, "COMPLETED")
    time.sleep(1)
    jobs = collect("late.db", resumed)
    pd.testing.assert_series_equal(jobs.loc[long], collect("jobs.db", resumed).loc[long])
    whole = collect("jobs.db", began)
    pd.testing.assert_frame_equal(whole, collect("once.db", began))
    assert list(whole.index) == list(first.index) and held not in whole.index
    for name, run in whole.iterrows():
        assert cluster.fields(name, "ElapsedRaw,NCPUS", "-X") == [f"{run.run_seconds}|{run.num_cores}"]
    (cpu,) = cluster.fields(long, "TotalCPU")[:1]
    assert jobs.loc[long, "cpu_seconds"] == pytest.approx(pd.Timedelta(f"00:{cpu}").total_seconds())
    assert (jobs.loc[long, "state"], jobs.loc[long, "requested_mem_gb"]) == ("COMPLETED", 3)
    assert list(whole.loc[gpu, ["num_gpus", "gpu_model", "time_limit_seconds"]]) == [2, "a100", 300]
    assert whole.loc[f"{array}_1", "features"] == "intel,amd"
    assert list(collect("gpu.db", began, nodelist="gpu[01-02]").index) == [gpu]


def test_collecting_a_job_that_shrinks(cluster, tmp_path):
    def collect():
        config = load_config(overrides={"workload.starttime": since})
        pipeline.collect(tmp_path / "jobs.db", config, slurm_root=cluster.root, nodelist="node[01-02]")
        jobs = to_frame(read_table(tmp_path / "jobs.db", config), SCHEMA)
        return jobs[jobs.job_id == job]

    since = pd.Timestamp.now("UTC").floor("s") - pd.Timedelta(minutes=1)
    shrink = "sleep 3; scontrol update job=$SLURM_JOB_ID NumNodes=1"
    job = cluster.submit(f"#!/bin/sh\n{shrink}\nuntil [ -e end ]; do sleep 0.2; done", "-N2", "-wnode[01-02]")
    cluster.wait(job, "RESIZING", "RUNNING")
    collect()
    time.sleep(2)
    since = pd.Timestamp.now("UTC").floor("s")
    (cluster.root / "jobs/end").touch()
    cluster.wait(job, "RESIZING", "COMPLETED")
    time.sleep(1)
    before, after = collect().sort_values("start_time").itertuples()
    assert (before.num_hosts, after.num_hosts, after.state) == (2, 1, "COMPLETED")
    assert after.start_time == before.finish_time


def test_licenses_are_those_asked_for(cluster, parse, tmp_path):
    asked = {"-L vcs:2,verdi": "vcs=2,verdi=1", "-N2 --licenses=vcs:3": "vcs=3", "-n4 -L verdi:4": "verdi=4"}
    expected = {}
    for options, held in (asked | {"-n1": None}).items():
        (tmp_path / "job.sh").write_text(script := f"#!/bin/sh\n#SBATCH {options}\nsleep 1\n")
        assert read_script(tmp_path / "job.sh", load_config()).licenses == held
        expected[cluster.submit(script)] = held
    for job in expected:
        cluster.wait(job, "COMPLETED")
    export = ("sacct", "-a", "-j", ",".join(expected))
    for log in (
        cluster.run(*export, "-P", "-o", EXPORT_COLUMNS),
        cluster.run(*export, "-o", "JobID,Start,End,AllocTRES%99") + " " * 99 + "\n",
        cluster.run(*export, "--json"),
        cluster.root / "log/jobcomp.txt",
    ):
        parsed = parse(log)
        found = dict(zip(parsed.column("job_id"), parsed.column("licenses"), strict=True))
        assert {job: found[job] for job in expected} == expected


def test_submit_lines_give_what_the_accounts_leave_out(cluster, parse):
    asked = {
        "-N2 --gres=gpu:1 -L calibre:2": (2, "calibre=2"),
        "-G 3": (3, None),
        "-n2 --gpus-per-task=2": (4, None),
    }
    jobs = [cluster.submit("#!/bin/sh\ntrue", "-H", "-pgpu", *options.split()) for options in asked]
    for job in jobs:
        cluster.wait(job, "PENDING")  # Slurm 22.05 can lose the line of a job that starts at once
        cluster.run("scontrol", "release", job)
        cluster.wait(job, "COMPLETED")
    parsed = parse(
        cluster.run("sacct", "-aP", "-j", ",".join(jobs), "-o", "JobID,Start,End,NCPUS,NNodes,SubmitLine")
    )
    assert list(zip(parsed.column("num_gpus"), parsed.column("licenses"), strict=True)) == list(
        asked.values()
    )


def test_directives_give_what_slurm_allocates(cluster, tmp_path):
    config = load_config(overrides=["site.cores_per_host=32"])
    cluster.run("scancel", "--user=alice")
    for directives in (
        "-N 2 --ntasks-per-node=3 -c2 --mem=1G -t 1:30",
        "-n 6 --tasks-per-node 3 --mem-per-cpu=100 -t 1-2",
        "-N 2 -n 1 --mem=2GB --time=0-1:2:3",
        "-n2 --cpus-per-t=3 --mem=1024 -t 7\n #SBATCH -n 9\n#SBATCH -n 3 # four\necho\n#SBATCH -n 9",
        "-N 1 --exclusive --mem=1G -t 1:00:00",
        "--mincpus=4 --mem=1G -t 9",
        "-p gpu -N 2 --gres=gpu:1 --mem-per-gpu=1G -t 9",
        "-p gpu -n 2 --gpus-per-task=1 --mem-per-cpu=1G -t 9",
        "-p gpu -G 2 --cpus-per-gpu=3 --mem=1G -t 9",
        "-p gpu --gres=gpu:2 --ntasks-per-gpu=2 --mem=1G -t 9",
        "-p gpu -n 4 --ntasks-per-gpu=2 --mem=1G -t 9",
    ):
        (tmp_path / "job.sh").write_text(script := f"#!/bin/sh\n#SBATCH {directives}\ntrue\n")
        cluster.drain()  # on busy nodes, Slurm may spread a job over more hosts than it needs
        job, asked = cluster.submit(script), read_script(tmp_path / "job.sh", config)
        cluster.drain()
        tres, limit = cluster.run("squeue", "-h", "-tall", "-j", job, "-O", "tres-alloc:99,TimeLimit").split()
        parts = reversed(limit.replace("-", ":").split(":"))
        granted = dict(item.split("=") for item in tres.split(","))
        assert (asked.num_cores, asked.num_gpus, asked.mem_gb, asked.time_limit_seconds) == (
            int(granted["cpu"]),
            int(granted.get("gres/gpu", 0)),
            float(granted["mem"][:-1]) / {"M": 1024, "G": 1}[granted["mem"][-1]],
            sum(int(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86_400), strict=False)),
        ), directives
        assert asked.num_hosts in (None, int(granted["node"])), directives
