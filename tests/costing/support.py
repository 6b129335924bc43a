"""Small job tables and price files, written out so that a test can work its answer by hand."""

import random

import pandas as pd

import pipeline

T0 = pd.Timestamp("2026-03-02T00:00:00Z")
HOUR = 3600
DAY = 24 * HOUR

PRICE_COLUMNS = [
    "instance_type",
    "vcpus",
    "cores",
    "memory_gib",
    "gpus",
    "gpu_model",
    "efa",
    "on_demand",
    "spot",
]
# Invented prices. Plans cost 40% (EC2 Instance) and 50% (Compute) of on demand.
TYPES = [
    dict(zip(PRICE_COLUMNS, row, strict=True))
    for row in [
        ("c7a.large", 2, 2, 4, 0, None, False, 0.10, 0.04),
        ("c7a.2xlarge", 8, 8, 16, 0, None, False, 0.41, 0.45),
        ("c7a.8xlarge", 32, 32, 64, 0, None, True, 1.63, 0.70),
        ("r7i.xlarge", 4, 2, 32, 0, None, False, 0.27, 0.11),
        ("r7i.16xlarge", 64, 32, 512, 0, None, True, 4.31, None),
        ("hpc6a.48xlarge", 96, 96, 384, 0, None, True, 2.88, None),
        ("g4dn.xlarge", 4, 2, 16, 1, "T4", False, 0.53, 0.21),
        ("g5.2xlarge", 8, 4, 32, 1, "A10G", False, 1.21, 0.52),
        ("g5.24xlarge", 96, 48, 384, 4, "A10G", True, 8.14, 3.3),
        ("p4d.24xlarge", 96, 48, 1152, 8, "A100", True, 21.96, None),
    ]
]
# What can be worked on paper: each job on instances of its own, all of whose memory it may use.
BY_HAND = {"placement.mode": "per_job", "instances.memory_reserved": 0}
BARE = {"placement.boot_seconds": 0, "spot.max_minutes": 0}


def configure(folder, settings=None, types=TYPES):
    prices = pd.DataFrame(types).assign(region="us-east-2")
    prices["instance_sp_3y_all_upfront"] = prices["on_demand"] * 0.4
    prices["compute_sp_3y_all_upfront"] = prices["on_demand"] * 0.5
    prices.to_csv(folder / "prices.csv", index=False)
    return pipeline.load_config(
        None, {"prices.catalog": str(folder / "prices.csv"), **BY_HAND, **(settings or {})}
    )


def job(start=0, run=HOUR, cores=1, mem=1, hosts=1, wait=0, **columns):
    """A row of the job table; times are seconds from T0."""
    return {
        "num_cores": cores,
        "max_mem_gb": mem,
        "num_hosts": hosts,
        "submit_time": T0 + pd.Timedelta(seconds=start - wait),
        "start_time": T0 + pd.Timedelta(seconds=start),
        "finish_time": T0 + pd.Timedelta(seconds=start + run),
        **columns,
    }


def table(*jobs):
    return pd.DataFrame([{"job_id": str(number), **row} for number, row in enumerate(jobs, 1)])


def steady(days, **shape):
    """Back-to-back one-hour jobs whose finishes cover exactly `days` days from T0."""
    return [job(hour * HOUR, **shape) for hour in range(-1, days * 24)]


def random_jobs(seed, count, span_seconds, grain_seconds=1):
    rng = random.Random(seed)
    jobs = []
    for _ in range(count):
        cores = rng.choice([1, 1, 1, 2, 3, 4, 8, 20, 32, 40, 100, 200])
        gpus = rng.choice([0] * 8 + [1, 2, 8, 16])
        run = rng.choice([0, rng.randrange(100), rng.randrange(HOUR), rng.randrange(12 * HOUR)])
        run -= run % grain_seconds
        mem = rng.choice([0.5, 2, 4, 4, 16, 700]) * rng.choice([1, cores])
        jobs.append(
            job(
                rng.randrange(0, span_seconds, grain_seconds),
                run,
                cores,
                mem,
                hosts=rng.choice([1, None, 1 if cores < 8 else 4]),
                wait=rng.randrange(0, HOUR, grain_seconds),
                num_gpus=gpus,
                gpu_model=rng.choice([None, "k80", "tesla_v100", "a100", "H100"]) if gpus else None,
                used_mem_gb=rng.choice([None, round(mem * rng.uniform(0.1, 1.1), 2)]),
                time_limit_seconds=rng.choice([None, HOUR, run + 60, DAY]),
                queue=rng.choice(["short", "long", "scavenge"]),
                project=rng.choice(["p1", "p2", None]),
                user=rng.choice(["u1", "u2"]),
                state=rng.choice(["COMPLETED", "COMPLETED", "FAILED", "REQUEUED"]),
            )
        )
    return jobs


def seconds(moment):
    return (moment - T0).total_seconds()


SHARED = {"placement.mode": "shared"}


def priced(tmp_path, jobs, settings=None):
    return pipeline.report(table(*jobs), config=configure(tmp_path, BARE | (settings or {})))


def pool(name, cap=None, spot=False):
    return {"placement.pools": [{"instance_type": name, "max_instances": cap, "spot": spot}]}


def warned(result, words):
    return any(words in warning for warning in result.warnings)
