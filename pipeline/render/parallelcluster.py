"""The `Scheduling` section of an AWS ParallelCluster config that matches a plan.

Keys and limits are those of ParallelCluster 3.16's schema.
"""

import math
import re
from typing import Any

import yaml

from pipeline.analyses.results import Plan
from pipeline.render.content.blocks import Row
from pipeline.render.content.tables import records
from pipeline.render.content.text import SYNTHETIC, duration, money, printable
from pipeline.settings import Config

MAX_COMPUTE_RESOURCES = 50
MAX_NAME_LENGTH = 25
PLACEHOLDER_SUBNET = "subnet-00000000000000000"


def _name(instance_type: str, taken: set[str]) -> str:
    """Lower-case letters, digits and hyphens, from a letter on, and unlike the others in its queue."""
    stem = re.sub(r"^[^a-z]+", "", re.sub(r"[^a-z0-9]+", "-", instance_type.lower())) or "pool"
    suffixes = ("", *(f"-{n}" for n in range(2, len(taken) + 2)))
    names = (stem[: MAX_NAME_LENGTH - len(suffix)] + suffix for suffix in suffixes)
    return next(name for name in names if name not in taken)


def _resource(pool: Row, name: str, priority: int, config: Config) -> dict[str, Any]:
    resource = {
        "Name": name,
        "InstanceType": pool["instance_type"],
        "MinCount": 0,
        "MaxCount": max(1, int(pool["peak_instances"])),
        "DynamicNodePriority": priority,
    }
    if pool["memory_gib"] > 0:
        # In MiB. The default, 95%, would turn away requests that the plan lets fill an instance.
        resource["SchedulableMemory"] = int(
            pool["memory_gib"] * 1024 * (1 - config.instances.memory_reserved)
        )
    if pool["smt"] and config.site.cpu_unit == "core":
        resource["DisableSimultaneousMultithreading"] = True
    if pool["efa"]:
        resource |= {"Efa": {"Enabled": True}, "Networking": {"PlacementGroup": {"Enabled": True}}}
    return resource


def _queues(pools: list[Row], config: Config) -> list[dict[str, Any]]:
    """Apart by market and by GPUs, since the plan gives neither Spot nor a GPU to a job unasked."""
    queues = []
    for gpus, spot in sorted({(bool(pool["gpus"]), bool(pool["spot"])) for pool in pools}):
        members = [pool for pool in pools if (bool(pool["gpus"]), bool(pool["spot"])) == (gpus, spot)]
        members.sort(key=lambda pool: pool["on_demand"])
        resources: list[dict[str, Any]] = []
        for rank, pool in enumerate(members):
            name = _name(pool["instance_type"], {resource["Name"] for resource in resources})
            resources.append(_resource(pool, name, 1000 + rank, config))  # Slurm tries the lowest first
        queues.append(
            {
                "Name": ("gpu" if gpus else "cpu") + ("-spot" if spot else ""),
                "CapacityType": "SPOT" if spot else "ONDEMAND",
                "JobExclusiveAllocation": config.placement.mode == "per_job",
                "Networking": {"SubnetIds": [PLACEHOLDER_SUBNET]},
                "ComputeResources": resources,
            }
        )
    return queues


def scheduling_yaml(plan: Plan) -> str:
    config = plan.report.config
    # A pool that runs only outside the period has no rate; it is tried last.
    rates = plan.report.rates[["instance_type", "on_demand", "memory_gib"]]
    named = {"instance_type": str}  # an empty column has no type of its own
    priced = plan.pools.astype(named).merge(rates.astype(named), how="left", on="instance_type")
    priced = priced.fillna({"on_demand": math.inf})
    pools = records(priced.sort_values("cost", ascending=False, kind="stable"))
    idle_seconds = config.placement.effective_idle_seconds
    idle_minutes = max(1, math.ceil(idle_seconds / 60))
    comments = [
        f"The Scheduling section of an AWS ParallelCluster 3 config, for the plan in {config.region}.",
        "Add Region, Image and HeadNode, and replace the placeholder subnet.",
        "MaxCount is the most instances that the workload used at once.",
        *([SYNTHETIC] if plan.report.synthetic else []),
    ]
    if not pools:
        comments.append("The plan starts no instance, so there is no queue to set up.")
    if idle_minutes * 60 != idle_seconds:
        comments.append(
            f"The plan was priced with {duration(idle_seconds)} of idle time. ScaledownIdletime is in whole "
            "minutes, so this cluster will cost a little more."
        )
    if len({"arm" if re.match(r"[a-z]+\d+g", pool["instance_type"]) else "x86" for pool in pools}) > 1:
        comments.append(
            "A cluster has one architecture: put the Graviton types below in a cluster of their own."
        )
    if config.placement.mode == "shared" and config.placement.multi_node == "exclusive":
        comments.append("The plan gives multi-node jobs whole instances: submit them with --exclusive.")
    if config.placement.mode == "shared" and config.placement.owned:
        comments.append("Your own nodes, which the plan fills first, are not part of this cluster.")
    if left_out := pools[MAX_COMPUTE_RESOURCES:]:
        comments.append(
            f"A cluster holds at most {MAX_COMPUTE_RESOURCES} compute resources. These pools, the plan's "
            "cheapest, are left out; their jobs need a larger type or a second cluster:"
        )
        comments += [
            f"  {pool['instance_type']}{' (Spot)' if pool['spot'] else ''}: {money(pool['cost'])} for the period"
            for pool in left_out
        ]
    section = {
        "Scheduler": "slurm",
        "SlurmSettings": {"ScaledownIdletime": idle_minutes, "EnableMemoryBasedScheduling": True},
        "SlurmQueues": _queues(pools[:MAX_COMPUTE_RESOURCES], config),
    }
    body = yaml.safe_dump({"Scheduling": section}, sort_keys=False)
    body = body.replace(PLACEHOLDER_SUBNET, f"{PLACEHOLDER_SUBNET}  # PLACEHOLDER: put your subnet here")
    return "".join(f"# {printable(comment)}\n" for comment in comments) + body
