"""The cost rules written the slow and obvious way, one job and one type at a time."""

import math

from tests.costing.support import HOUR, TYPES, seconds

RANK = {"k80": 0, "T4": 0, "tesla_v100": 1, "A10G": 1, None: 1, "a100": 3, "A100": 3, "H100": 4}


def speed(kind, config):
    return config.instances.speed.get(kind["instance_type"].split(".")[0], 1)


def need(job):
    memory_gib = max(job["max_mem_gb"], (job["used_mem_gb"] or 0) / 0.95)
    return job["num_cores"], math.ceil(memory_gib * 1024 - 1e-6), job["num_gpus"]


def size(kind, config):
    cores = kind["vcpus" if config.site.cpu_unit == "thread" else "cores"]
    return cores, math.floor(kind["memory_gib"] * (1 - config.instances.memory_reserved) * 1024), kind["gpus"]


def suits(job, kind):
    if not job["num_gpus"]:
        return not kind["gpus"]
    return kind["gpus"] > 0 and RANK[kind["gpu_model"]] >= RANK[job["gpu_model"]]


def fraction(wanted, held):
    return max(want / have if have else math.inf for want, have in zip(wanted, held, strict=True) if want)


def several_hosts(job, config):
    hosts = job["num_hosts"]
    return job["num_cores"] > config.site.cores_per_host if hosts is None else hosts > 1


def candidates(job, config):
    """Every (type, count) that the fit rule admits."""
    counts = [
        (kind, math.ceil(fraction(need(job), size(kind, config)))) for kind in TYPES if suits(job, kind)
    ]
    may_split = several_hosts(job, config) or not any(count == 1 for _, count in counts)
    return [(k, n) for k, n in counts if n == 1 or (may_split and k["efa"] and n <= job["num_cores"])]


def best_fit(job, config):
    return min(
        candidates(job, config), key=lambda c: c[1] * c[0]["on_demand"] / speed(c[0], config), default=None
    )


def spot_type(job, config):
    """The Spot type of a run that may use one."""
    run = seconds(job["finish_time"]) - seconds(job["start_time"])
    judged = run if config.spot.judge_by == "run_time" else job["time_limit_seconds"] or run
    short = config.spot.max_minutes > 0 and judged <= config.spot.max_minutes * 60
    if (
        config.placement.mode == "shared"
        and config.spot.judge_by == "time_limit"
        and not job["time_limit_seconds"]
    ):
        short = False
    if best_fit(job, config)[1] > 1 or not (short or job["queue"] in config.spot.queues):
        return None
    sold = [kind for kind, count in candidates(job, config) if count == 1 and kind["spot"]]
    return min(sold, key=lambda kind: kind["spot"] / speed(kind, config), default=None)


def running_seconds(job, kind, config, spot):
    hours = (seconds(job["finish_time"]) - seconds(job["start_time"])) / speed(kind, config) / HOUR
    rate = config.spot.interruptions_per_hour
    return HOUR * ((math.exp(rate * hours) - 1) / rate if spot and rate else hours)


def per_job(job, config):
    """(type, count, on-demand cost, cost with Spot), or None for an unpriced job."""
    if not (fit := best_fit(job, config)):
        return None
    kind, count = fit
    overhead = config.placement.boot_seconds + (config.placement.idle_seconds or 0)
    cost = count * kind["on_demand"] * max(60, overhead + running_seconds(job, kind, config, False)) / HOUR
    with_spot = cost
    if cheap := spot_type(job, config):
        with_spot = min(
            cost, cheap["spot"] * max(60, overhead + running_seconds(job, cheap, config, True)) / HOUR
        )
    return kind["instance_type"], count, cost, with_spot
