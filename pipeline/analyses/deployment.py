"""A scenario's cluster as ParallelCluster needs it: the pools that it launches, and the rules of `routing.py`."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from instance_types.gpus import GPU_CLASSES, gpu_class
from pipeline.aws.parallelcluster import (
    MAX_QUEUES,
    Deployment,
    JobRule,
    Queue,
    Rules,
    by_importance,
    queue_name,
)
from pipeline.costing.demand.jobs import Jobs
from pipeline.costing.demand.period import HOUR
from pipeline.costing.demand.selection import kinds_matching
from pipeline.costing.demand.shapes import MIB_PER_GIB
from pipeline.costing.placement.matching import MAX_EXPECTED_INTERRUPTIONS
from pipeline.costing.placement.replay.records import BACKFILL_DEPTH
from pipeline.costing.placement.routing import MAX_POOL_INSTANCES, listed_caps
from pipeline.costing.scenario import Scenario


def deployment(scenario: Scenario, pools: pd.DataFrame) -> Deployment:
    """`pools` is the scenario's `pools_to_set_up`."""
    placement, matching = scenario.placement, scenario.matching
    queues = _queues(scenario, pools)
    left_out = by_importance(queues)[MAX_QUEUES:]
    guessed = (
        matching.may_use_spot & matching.judged_by_run_time & ~matching.in_spot_queue[matching.jobs.kind]
    )
    return Deployment(
        queues=tuple(queue for queue in queues if queue not in left_out),
        left_out=tuple(left_out),
        rules=_rules(scenario),
        licenses=dict(zip(scenario.tokens.features, scenario.token_limits, strict=True)),
        exclusive=placement.mode == "per_job",
        idle_seconds=placement.effective_idle_seconds,
        backfill_depth=BACKFILL_DEPTH,
        longest_limit_seconds=float(scenario.jobs.limit_seconds.max()),
        spot_by_run_time=bool(guessed.any() and pools["spot"].any()),
    )


def gpu_classes(names: Iterable[str]) -> dict[str, int]:
    """By name in lower case: the classes themselves, and those of `names` that are a card's."""
    ranks = {name.lower(): gpu_class(name) for name in (*GPU_CLASSES, *sorted(names))}
    return {name: rank for name, rank in ranks.items() if rank is not None}


def _queues(scenario: Scenario, pools: pd.DataFrame) -> list[Queue]:
    offers, placement = scenario.offers, scenario.placement
    caps, main = (
        listed_caps(scenario.matching, listed) if placement.mode == "shared" else {}
        for listed in (placement.listed_pools, placement.main_pools)
    )
    by_offer: dict[int, Queue] = {}
    for pool in pools.itertuples():
        row = offers.names.index(pool.instance_type)
        offer = row + len(offers) if pool.spot else row
        cap = caps.get(offer, MAX_POOL_INSTANCES)
        by_offer[offer] = Queue(
            name=queue_name(pool.instance_type, pool.spot, [queue.name for queue in by_offer.values()]),
            instance_type=pool.instance_type,
            spot=pool.spot,
            tier="main" if offer in main else "fallback" if offer in caps else "per_job",
            max_nodes=pool.peak_instances if cap == MAX_POOL_INSTANCES else cap,
            cores=int(offers.cores[row]),
            memory_mib=int(offers.usable_mib[row]),
            gpus=pool.gpus,
            gpu_class=int(offers.gpu_class[row]),
            accelerated=bool(offers.accelerated[row]),
            efa=pool.efa,
            admits=tuple(offers.admits[:, row].tolist()),
            hides_threads=pool.smt and scenario.config.site.cpu_unit == "core",
            work_price=float(offers.work_price[offer]),
            cost=pool.cost,
        )
    # Ties go as in the replay: to the pool listed first, and among the others to Spot and to the larger type.
    others = [queue for queue in by_offer.values() if queue.tier == "per_job"]
    others.sort(key=lambda queue: (not queue.spot, -queue.cores, -queue.memory_mib, queue.instance_type))
    return [*(by_offer[offer] for offer in caps if offer in by_offer), *others]


def _rules(scenario: Scenario) -> Rules:
    config, placement, jobs, spot = scenario.config, scenario.placement, scenario.jobs, scenario.matching.spot
    features = {feature for label in jobs.labels("features")[1] for feature in label.split(",")}
    interruptions_per_minute = spot.interruptions_per_hour / 60
    return Rules(
        whole_nodes=placement.mode == "per_job" or placement.multi_node == "exclusive",
        size_delay_seconds=(placement.size_delay_hours or 0) * HOUR,
        default_mib_per_host=config.workload.default_max_mem_gb * MIB_PER_GIB,
        default_gpu_class=gpu_class(config.instances.default_gpu) or 0,
        gpu_classes=gpu_classes({*jobs.labels("gpu_model")[1], *features}),
        job_rules=tuple(
            JobRule(
                _logged_names(jobs, "queue", rule.queues),
                _logged_names(jobs, "project", rule.projects),
                tuple(map(str.lower, rule.licenses)) or None,
            )
            for rule in placement.rules
        ),
        spot_max_minutes=spot.max_minutes,
        spot_queues=_logged_names(jobs, "queue", spot.queues) or (),
        spot_queue_max_minutes=(
            MAX_EXPECTED_INTERRUPTIONS / interruptions_per_minute if interruptions_per_minute else math.inf
        ),
    )


def _logged_names(jobs: Jobs, column: str, patterns: tuple[str, ...]) -> tuple[str, ...] | None:
    """Lua has no regular expressions, so it is given the names that they match. None without patterns."""
    if not patterns:
        return None
    codes, names = jobs.labels(column)
    matched = np.unique(codes[kinds_matching(jobs, column, patterns, whole=True)])
    return tuple(sorted(names[code] for code in matched))
