"""Runs every case side by side and prints a table. Needs root and Slurm, and takes about a quarter of an hour."""

import argparse
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.validate.runs import Outcome, cluster_files, on_replay, on_slurm, scenario_of
from benchmarks.validate.slurm import QUICK, running_slurm
from benchmarks.validate.traces import CASES, HARDWARE, Case, Job, trace

HEADER = (
    "| Case | Seed | Slurm, node-hours | Replay | Error | Slurm, mean wait, s | Replay | Error "
    "| Same queue | Targets |\n"
    "|---|---|--:|--:|--:|--:|--:|--:|--:|---|"
)


def meets_targets(real: Outcome, replayed: Outcome) -> bool:
    wait_error = abs(replayed.mean_wait_seconds - real.mean_wait_seconds)
    hours_error = abs(replayed.node_hours / real.node_hours - 1)
    return hours_error <= 0.03 and wait_error <= max(0.2 * real.mean_wait_seconds, 2)


def together(outcomes: list[Outcome]) -> Outcome:
    return Outcome(
        sum(each.node_hours for each in outcomes),
        [wait for each in outcomes for wait in each.wait_seconds],
        [queue for each in outcomes for queue in each.queues],
    )


def row(name: str, seed: object, real: Outcome, replayed: Outcome) -> str:
    hours, waits = (
        (real.node_hours, replayed.node_hours),
        (real.mean_wait_seconds, replayed.mean_wait_seconds),
    )
    same = sum(one == other for one, other in zip(real.queues, replayed.queues, strict=True))
    cells = [
        f"{name} | {seed}",
        f"{hours[0]:.2f} | {hours[1]:.2f} | {hours[1] / hours[0] - 1:+.1%}",
        f"{waits[0]:.1f} | {waits[1]:.1f} | {waits[1] / waits[0] - 1:+.0%}",
        f"{same} of {len(real.queues)}",
        "met" if meets_targets(real, replayed) else "missed",
    ]
    return f"| {' | '.join(cells)} |"


def measure(case: Case, jobs: list[Job], files: tuple[str, str], seed: int) -> Outcome:
    with running_slurm(*files, HARDWARE, case.timing) as slurm:
        time.sleep(seed * 10 % 30)  # so that seeds meet Slurm's 30 s poll at different points
        return on_slurm(slurm, jobs)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.validate", description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    if os.getuid():
        parser.error("the cluster's namespaces need root")
    replayed, running, passed = {}, {}, True
    with (
        ThreadPoolExecutor(len(options.cases) * len(options.seeds)) as pool,
        tempfile.TemporaryDirectory() as folder,
    ):
        for name in options.cases:
            for seed in options.seeds:
                jobs = trace(CASES[name], seed)
                scenario = scenario_of(CASES[name], jobs, Path(folder))
                replayed[name, seed] = on_replay(scenario)
                running[name, seed] = pool.submit(measure, CASES[name], jobs, cluster_files(scenario), seed)
        print(HEADER, flush=True)
        for name in options.cases:
            real = [running[name, seed].result() for seed in options.seeds]
            ours = [replayed[name, seed] for seed in options.seeds]
            for run in zip(options.seeds, real, ours, strict=True):
                print(row(name, *run))
            print(row(f"**{name}**", "all", together(real), together(ours)), flush=True)
            # Real intervals are long beside these jobs, so that case only shows what they add.
            passed &= CASES[name].timing is not QUICK or meets_targets(together(real), together(ours))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
