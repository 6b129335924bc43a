"""One trace on the replay and on Slurm."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import pipeline
from benchmarks.validate.slurm import BOOT_SECONDS, Slurm
from benchmarks.validate.traces import HARDWARE, Case, Job
from pipeline.analyses.deployment import deployment
from pipeline.analyses.report.peaks import pools_to_set_up
from pipeline.costing.placement.waits import planned_wait_seconds
from pipeline.costing.scenario import Scenario
from pipeline.render.parallelcluster import job_submit_lua, scheduling_yaml

# Slurm looks for booted nodes every 30 s, so a job waits 15 s more on average, and about 2 s for the daemons.
EFFECTIVE_BOOT_SECONDS = BOOT_SECONDS + 17
_GIVE_UP_SECONDS = 1500
_ORIGIN = pd.Timestamp("2026-03-02T00:00:00Z")
# Slurm's own times are whole seconds, and its start is when nodes are allocated, before they have booted.
_JOB_SCRIPT = """#!/bin/bash
began=$EPOCHREALTIME
sleep $2
echo $1 $began $SLURM_JOB_PARTITION >>jobs.log
"""


@dataclass(frozen=True)
class Outcome:
    node_hours: float
    wait_seconds: list[float]  # by job, like the next
    queues: list[str]

    @property
    def mean_wait_seconds(self) -> float:
        return sum(self.wait_seconds) / len(self.wait_seconds)


def scenario_of(case: Case, jobs: Sequence[Job], folder: Path) -> Scenario:
    prices = pd.DataFrame(
        [{"instance_type": name, "vcpus": row["cores"], **row} for name, row in HARDWARE.items()]
    )
    prices.assign(region="us-east-2").to_csv(folder / "prices.csv", index=False)
    settings = {
        "prices.catalog": str(folder / "prices.csv"),
        "placement.pools": [{"instance_type": name, "max_instances": cap} for name, cap in case.caps.items()],
        "placement.boot_seconds": EFFECTIVE_BOOT_SECONDS,
        "placement.idle_seconds": 60,
        "spot.max_minutes": 0,
        **case.settings,
    }
    table = pd.DataFrame(
        {
            "job_id": str(number),
            "num_cores": job.cores,
            "max_mem_gb": job.cores * job.mib_per_core / 1024,
            "num_hosts": job.hosts,
            "submit_time": (submitted := _ORIGIN + pd.Timedelta(seconds=job.submit_second)),
            "start_time": submitted,
            "finish_time": submitted + pd.Timedelta(seconds=job.run_seconds),
            "time_limit_seconds": 60 * job.limit_minutes,
        }
        for number, job in enumerate(jobs)
    )
    return pipeline.scenario(table, pipeline.load_config(None, settings))


def cluster_files(scenario: Scenario) -> tuple[str, str]:
    """parallelcluster.yaml and job_submit.lua, as `optimize` would write them for this scenario."""
    cluster = deployment(scenario, pools_to_set_up(scenario))
    return scheduling_yaml(cluster, scenario.config, synthetic=True), job_submit_lua(cluster, synthetic=True)


def planned_queues(scenario: Scenario) -> list[str]:
    """By job. Empty for one that is unpriced."""
    queues, offers = deployment(scenario, pools_to_set_up(scenario)).queues, scenario.offers
    names = {offers.offer(queue.instance_type, spot=queue.spot): queue.name for queue in queues}
    return [names.get(offer, "") for offer in scenario.fleet.runs(slice(None)).offer]


def on_replay(scenario: Scenario) -> Outcome:
    seconds = sum(float(batch.count @ (batch.end - batch.start)) for batch in scenario.fleet.leases())
    waits = planned_wait_seconds(scenario.jobs, scenario.fleet).tolist()
    return Outcome(seconds / 3600, waits, planned_queues(scenario))


def on_slurm(slurm: Slurm, jobs: Sequence[Job]) -> Outcome:
    (slurm.home / "job.sh").write_text(_JOB_SCRIPT)
    (slurm.home / "jobs.log").touch()
    origin, submitted = time.time(), []
    for number, job in enumerate(jobs):
        time.sleep(max(0, origin + job.submit_second - time.time()))
        submitted.append(time.time())
        size = f"--nodes={job.hosts}", f"--ntasks={job.cores}", f"--mem-per-cpu={job.mib_per_core}"
        slurm.run(
            "sbatch",
            "--output=/dev/null",
            *size,
            f"--time={job.limit_minutes}",
            "job.sh",
            number,
            job.run_seconds,
        )
    while len(slurm.records("jobs.log")) < len(jobs) or _nodes_up(slurm):
        if time.time() > origin + _GIVE_UP_SECONDS:
            raise RuntimeError(f"The trace did not finish:\n{slurm.run('squeue').stdout}")
        time.sleep(1)
    power = slurm.records("power.log")
    seconds = sum((float(at) - origin) * (1 if event == "stop" else -1) for at, event, _ in power)
    ran = sorted((int(number), float(began), queue) for number, began, queue in slurm.records("jobs.log"))
    waits = [began - submitted[number] for number, began, _ in ran]
    return Outcome(seconds / 3600, waits, [queue for *_, queue in ran])


def _nodes_up(slurm: Slurm) -> int:
    return sum(1 if event == "launch" else -1 for _, event, _ in slurm.records("power.log"))
