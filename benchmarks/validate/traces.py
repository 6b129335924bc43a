"""Synthetic traces, and the clusters to run them on."""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from benchmarks.validate.slurm import AS_WRITTEN, QUICK, Timing

# Invented sizes and prices, small enough for a trace of minutes to fill many nodes.
HARDWARE: dict[str, dict[str, Any]] = {
    "c7a.2xlarge": {"cores": 8, "memory_gib": 16, "gpus": 0, "efa": False, "on_demand": 0.30},
    "hpc7a.4xlarge": {"cores": 16, "memory_gib": 64, "gpus": 0, "efa": True, "on_demand": 0.70},
    "r7a.4xlarge": {"cores": 16, "memory_gib": 128, "gpus": 0, "efa": True, "on_demand": 1.00},
}
JOBS = 300
SPAN_SECONDS = 450


@dataclass(frozen=True)
class Job:
    submit_second: float
    cores: int
    mib_per_core: int
    hosts: int
    run_seconds: int
    limit_minutes: int


@dataclass(frozen=True)
class Case:
    caps: Mapping[str, int | None]  # by instance type
    settings: Mapping[str, object] = field(default_factory=dict)
    mib_per_core: tuple[int, ...] = (1000, 2000, 3500)
    timing: Timing = QUICK


CASES = {
    "no cap": Case({"hpc7a.4xlarge": None}),
    "cap": Case({"hpc7a.4xlarge": 16}),
    "small first": Case({"hpc7a.4xlarge": 16}, {"placement.size_delay_hours": 30 / 3600}),
    "three pools": Case(
        {"c7a.2xlarge": 6, "hpc7a.4xlarge": 11, "r7a.4xlarge": None}, mib_per_core=(1000, 1000, 3500, 7000)
    ),
    "cap, real intervals": Case({"hpc7a.4xlarge": 16}, timing=AS_WRITTEN),
}


def trace(case: Case, seed: int) -> list[Job]:
    """One job in ten is larger than a node. Time limits are one to four times the run time, in whole minutes."""
    rng, jobs = random.Random(seed), []
    for second in sorted(rng.randrange(SPAN_SECONDS) for _ in range(JOBS)):
        wide = rng.random() < 0.1
        cores = rng.choice([20, 24, 32, 32, 48, 64] if wide else [1, 1, 2, 2, 4, 4, 6, 8, 8, 12, 16])
        run_seconds = round(math.exp(rng.uniform(math.log(12), math.log(110))))
        limit_minutes = math.ceil((run_seconds + 5) * rng.uniform(1, 4) / 60)
        hosts = 2 if wide else 1
        jobs.append(Job(second, cores, rng.choice(case.mib_per_core), hosts, run_seconds, limit_minutes))
    return jobs
