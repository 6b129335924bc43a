"""The replay against a real Slurm, on a trace whose order no delay of a few seconds can change."""

from dataclasses import replace

import pytest

from benchmarks.validate.runs import cluster_files, on_replay, on_slurm, scenario_of
from benchmarks.validate.traces import HARDWARE, Case, Job

# Two nodes of 16 cores. Submitted at, cores, MiB a core, hosts, seconds run, limit in minutes.
TRACE = [
    Job(0, 32, 1000, 2, 15, 5),  # boots both nodes, while the others arrive
    Job(1, 16, 1000, 1, 25, 10),
    Job(2, 8, 1000, 1, 25, 10),
    Job(3, 32, 1000, 2, 15, 5),  # needs both nodes, so they are reserved for it
    Job(4, 8, 1000, 1, 5, 60),  # fits now, but its limit would delay the reservation
    Job(5, 8, 1000, 1, 5, 1),  # is backfilled
]


def test_slurm_starts_jobs_and_stops_nodes_when_the_replay_does(tmp_path, slurm_from):
    case = Case({"hpc7a.4xlarge": 2})
    real = on_slurm(slurm_from(*cluster_files(scenario_of(case, TRACE, tmp_path)), HARDWARE), TRACE)
    # Slurm notices a booted node at any point in 30 s, so the replay is told how long it took this time.
    case = replace(case, settings={"placement.boot_seconds": real.wait_seconds[0]})
    replayed = on_replay(scenario_of(case, TRACE, tmp_path))

    def rounds(outcome):
        """By job: how many others started well before it."""
        starts = [job.submit_second + wait for job, wait in zip(TRACE, outcome.wait_seconds, strict=True)]
        return [sum(other < start - 12 for other in starts) for start in starts]

    assert rounds(real) == rounds(replayed) == [0, 1, 1, 4, 5, 1]
    assert replayed.mean_wait_seconds == pytest.approx(real.mean_wait_seconds, rel=0.3)
    assert replayed.node_hours == pytest.approx(real.node_hours, rel=0.2)
