"""How LSF's resource connector is told to rent a plan's pools. Keys are those of IBM Spectrum LSF 10.1."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from pipeline.aws.parallelcluster import PLACEHOLDER_SUBNET, Deployment, JobRule, Queue, Tier, is_plain

HOST_FLAG = "awshost"


def by_priority(deployment: Deployment) -> list[Queue]:
    """LSF takes the first template that holds a job, so the cheapest come first and those with GPUs last."""

    def order(pool: Queue) -> tuple[bool, int, float]:
        price = pool.work_price / pool.cores if pool.tier == "main" else pool.work_price
        return pool.accelerated, get_args(Tier).index(pool.tier), price

    return sorted((*deployment.queues, *deployment.left_out), key=order)


def templates(deployment: Deployment, on_demand_dollars: Mapping[str, float]) -> dict[str, Any]:
    """`on_demand_dollars` is each type's hourly price, which caps what Spot may cost."""
    pools = by_priority(deployment)
    return {
        "templates": [
            _template(pool, len(pools) - rank, on_demand_dollars[pool.instance_type])
            for rank, pool in enumerate(pools)
        ]
    }


def _template(pool: Queue, priority: int, on_demand_dollars: float) -> dict[str, Any]:
    sizes = {"ncpus": pool.cores, "mem": pool.memory_mib} | ({"ngpus": pool.gpus} if pool.gpus else {})
    spot = {
        "spotPrice": f"{on_demand_dollars:.4f}",
        "allocationStrategy": "lowestPrice",
        "fleetRole": "PLACEHOLDER",
    }
    return {
        "templateId": pool.name,
        "priority": priority,
        "maxNumber": pool.max_nodes,
        "attributes": {
            "type": ["String", "X86_64"],
            **{name: ["Numeric", str(size)] for name, size in sizes.items()},
            HOST_FLAG: ["Boolean", "1"],
            "awspool": ["String", _resource_value(pool)],
        },
        "vmType": pool.instance_type,
        "imageId": "PLACEHOLDER",
        "subnetId": PLACEHOLDER_SUBNET,
        "securityGroupIds": ["PLACEHOLDER"],
        "userData": f"awspool={_resource_value(pool)}",
        **(spot if pool.spot else {}),
    }


def _resource_value(pool: Queue) -> str:
    return pool.name.replace("-", "_")  # in a requirement, a hyphen subtracts


def is_by_queue_alone(rule: JobRule) -> bool:
    return rule.projects is None and rule.licenses is None


def named_queues(deployment: Deployment) -> list[str]:
    """The site's queues that need lines of their own."""
    rules = deployment.rules
    ruled = (name for rule in rules.job_rules if is_by_queue_alone(rule) for name in rule.queues or ())
    return sorted(filter(is_plain, {*ruled, *rules.spot_queues}))


def queue_lines(deployment: Deployment, name: str | None, burst_after_minutes: float) -> Iterator[str]:
    """A queue's lines in lsb.queues; none if it rents nothing. `name` is of `named_queues`, or None for any other."""
    numbers = (
        number
        for number, rule in enumerate(deployment.rules.job_rules, 1)
        if is_by_queue_alone(rule) and (rule.queues is None or name in rule.queues)
    )
    number = next(numbers, 0)
    pools = [pool for pool in by_priority(deployment) if pool.admits[number]]
    if name not in deployment.rules.spot_queues:  # Spot is still better than nowhere to run
        pools = [pool for pool in pools if not pool.spot] or pools
    if pools:
        yield f"RC_HOSTS = {HOST_FLAG}"
        yield f"RC_DEMAND_POLICY = THRESHOLD[[1,{math.ceil(burst_after_minutes)}]]"
        yield f"RES_REQ = select[!{HOST_FLAG} || {' || '.join(f'awspool=={_resource_value(pool)}' for pool in pools)}]"
