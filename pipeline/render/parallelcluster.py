"""parallelcluster.yaml and job_submit.lua, with the comments that say how to use them.

- Past 50 queues, the pools that cost least are listed in a comment instead.
- The first queue is the default. It is the main on-demand pool with EFA and no GPUs, if there is one.
- ScaledownIdletime is the idle time, rounded up to whole minutes and at least 1.
- Backfill runs every 10 s, with nodes reserved for the first job. `bf_window` covers the longest time
  limit, from one day to Slurm's most of 30.
- SchedulableMemory leaves out `instances.memory_reserved`. DefMemPerCPU is a core's share of the rest.
  Without it, a job that names no memory would take a whole node.
- Threads are turned off where `site.cpu_unit` is `core` and the type has two a core.
- EFA is on, with a placement group, for types that have it. Nodes are exclusive in `per_job` mode.
"""

import textwrap
from collections.abc import Iterable, Iterator

import yaml

from instance_types.names import is_graviton
from instance_types.zones import zones
from pipeline.aws.parallelcluster import (
    JOB_SUBMIT_PATH,
    MAX_QUEUES,
    PLACEHOLDER_SUBNET,
    Deployment,
    Queue,
    is_plain,
    job_submit_script,
    scheduling_section,
)
from pipeline.render.content.currency import in_its_currency
from pipeline.render.content.text import SYNTHETIC, duration, money, printable
from pipeline.settings import Config

_INSTALL = (
    "job_submit.lua sends each job to the queue that it was priced in. Slurm does not start without it while "
    "JobSubmitPlugins is set, so:",
    "  1. Create the cluster without the JobSubmitPlugins line.",
    f"  2. Copy job_submit.lua to {JOB_SUBMIT_PATH} on the head node, readable by all.",
    "  3. Put the line back and run `pcluster update-cluster`.",
    "Without the script, a job goes to the first queue unless it names another, and the bill will differ.",
)


@in_its_currency
def scheduling_yaml(deployment: Deployment, config: Config, *, synthetic: bool) -> str:
    comments = [
        f"The Scheduling section of an AWS ParallelCluster 3 config, for the plan in {config.region}.",
        *([SYNTHETIC] if synthetic else []),
        "Add Region, Image and HeadNode, and replace the placeholder subnet.",
        "MaxCount is the plan's cap or, where it has none, the most instances that the workload used at once.",
        "",
        *_INSTALL,
        "",
        *_about_the_network(deployment, config.region),
        *_departures_from_the_plan(deployment, config),
    ]
    body = yaml.safe_dump({"Scheduling": scheduling_section(deployment)}, sort_keys=False)
    body = body.replace(PLACEHOLDER_SUBNET, f"{PLACEHOLDER_SUBNET}  # PLACEHOLDER: put your subnet here")
    return commented("#", comments) + body


def job_submit_lua(deployment: Deployment, *, synthetic: bool, anonymous: bool = False) -> str:
    comments = [
        "Slurm's job submit script for the queues of parallelcluster.yaml, which says how to install it.",
        *([SYNTHETIC] if synthetic else []),
        "A job goes to the main queue where its share of the nodes costs least, or else to the cheapest other "
        "queue that holds it. A job that names one of these queues keeps it, and its own layout.",
    ]
    if anonymous:
        comments.append(
            "Anonymised: it lacks your names for queues, projects, licences and GPUs, so write it again to use it."
        )
    return commented("--", comments) + job_submit_script(deployment)


def commented(mark: str, comments: Iterable[str]) -> str:
    lines = (line for comment in comments for line in textwrap.wrap(printable(comment), 116) or [""])
    return "".join(f"{mark} {line}".rstrip() + "\n" for line in lines)


def _about_the_network(deployment: Deployment, region: str) -> Iterator[str]:
    if any(queue.efa for queue in deployment.queues):
        yield (
            "Queues with EFA need a private subnet with a NAT gateway. Their instances have several network "
            "interfaces, and AWS gives such an instance no public address."
        )
    yield from about_zones(deployment.queues, region)


def about_zones(queues: Iterable[Queue], region: str) -> Iterator[str]:
    sold_in = {queue.instance_type: zones(region, queue.instance_type) for queue in queues}
    if sold_in:
        yield "Each subnet must be in a zone that sells its type. By zone id, as far as is known:"
    for instance_type, ids in sorted(sold_in.items()):
        yield f"  {instance_type}: {', '.join(ids) or 'not known'}"


def _departures_from_the_plan(deployment: Deployment, config: Config) -> Iterator[str]:
    if not deployment.queues:
        yield "The plan starts no instance, so there is no queue to set up."
    if deployment.idle_minutes * 60 != deployment.idle_seconds:
        yield (
            f"The plan was priced with {duration(deployment.idle_seconds)} of idle time. ScaledownIdletime is in "
            "whole minutes, so this cluster will cost a little more."
        )
    if deployment.spot_by_run_time:
        yield (
            "The plan gives Spot to some jobs because they ran briefly. Slurm cannot know that in advance, so "
            f"they need a time limit of at most {duration(deployment.rules.spot_max_minutes * 60)}."
        )
    if len({is_graviton(queue.instance_type) for queue in deployment.queues}) > 1:
        yield "A cluster has one architecture: put the Graviton types below in a cluster of their own."
    if config.placement.owned_groups:
        yield "Your own nodes, which the plan fills first, are not part of this cluster."
    if odd := [name for name in deployment.licenses if not is_plain(name)]:
        yield f"Slurm cannot spell these licences, so add them to Licenses under other names: {', '.join(odd)}"
    if deployment.left_out:
        yield (
            f"A cluster holds at most {MAX_QUEUES} queues. These pools, the plan's cheapest, are left out. "
            "Their jobs go to a dearer queue, or are refused if none holds them:"
        )
    for queue in deployment.left_out:
        yield f"  {queue.instance_type}{' (Spot)' if queue.spot else ''}: {money(queue.cost)} for the period"
