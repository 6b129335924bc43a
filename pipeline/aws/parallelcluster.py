"""How AWS ParallelCluster and its Slurm are told to run a cluster. Keys and limits are those of version 3.16."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.resources import files
from typing import Any, Literal

MAX_QUEUES = 50
MAX_NAME_LENGTH = 25
PLACEHOLDER_SUBNET = "subnet-00000000000000000"
JOB_SUBMIT_PATH = "/opt/slurm/etc/job_submit.lua"
_BACKFILL_WINDOW_MINUTES = (1440, 43_200)  # Slurm's default, and its most

_SEVERAL_NETWORK_CARDS = re.compile(
    r"""hpc(6id|7a|8a)\..*
    | [cmr]6id?n\.(32xlarge|metal)
    | [cmr]8id?[bn]\.(96xlarge|metal-96xl)
    | ([cmr]8g[bn]|i7ie|i8ge|i9ge?)\.(48xlarge|metal-48xl)
    | g[67]e\.(24|48)xlarge | g7\.(48xlarge|metal)
    | p4de?\..* | (p[5-9].*|trn.*)\.(32|48)xlarge
    | u7in-.*""",
    re.VERBOSE,
)

# A job tries the main pools, then the fallbacks that the config lists, then the types that jobs have per job.
Tier = Literal["main", "fallback", "per_job"]


@dataclass(frozen=True)
class Queue:
    """One pool: an instance type in one market."""

    name: str
    instance_type: str
    spot: bool
    tier: Tier
    max_nodes: int
    cores: int
    memory_mib: int
    gpus: int
    gpu_class: int  # -1 if unknown
    accelerated: bool
    efa: bool
    admits: tuple[bool, ...]  # jobs under no rule, then those under each of `Rules.job_rules`
    hides_threads: bool
    work_price: float  # dollars per hour of run time at the site
    cost: float  # for the period


def by_importance(queues: Iterable[Queue]) -> list[Queue]:
    return sorted(queues, key=lambda queue: (queue.tier != "main", -queue.cost))


@dataclass(frozen=True)
class JobRule:
    """The site's names to which one of `placement.rules` applies. None stands for any."""

    queues: tuple[str, ...] | None
    projects: tuple[str, ...] | None
    licenses: tuple[str, ...] | None  # in lower case


@dataclass(frozen=True)
class Rules:
    """What job_submit.lua needs to know besides the queues."""

    whole_nodes: bool  # whether a job on several nodes has them to itself
    size_delay_seconds: float
    default_mib_per_host: float
    default_gpu_class: int
    gpu_classes: Mapping[str, int]  # by a model's name in lower case
    spot_max_minutes: float
    spot_queues: tuple[str, ...]  # the site's own names
    spot_queue_max_minutes: float
    job_rules: tuple[JobRule, ...]


@dataclass(frozen=True)
class Deployment:
    queues: tuple[Queue, ...]  # of two that cost a job the same, the first gets it
    left_out: tuple[Queue, ...]  # past MAX_QUEUES
    rules: Rules
    licenses: Mapping[str, int]  # tokens by name
    exclusive: bool  # whether every job has its nodes to itself
    idle_seconds: float
    backfill_depth: int
    longest_limit_seconds: float
    spot_by_run_time: bool  # whether the plan gave Spot to a job for its run time, which Slurm cannot know

    @property
    def idle_minutes(self) -> int:
        return max(1, math.ceil(self.idle_seconds / 60))


def has_several_network_cards(instance_type: str) -> bool:
    """AWS gives such an instance no public address, so it needs a private subnet with a NAT gateway."""
    return bool(_SEVERAL_NETWORK_CARDS.fullmatch(instance_type))


def is_plain(name: str) -> bool:
    """Whether slurm.conf, which has no escapes, can hold it as a name."""
    return bool(re.fullmatch(r"[A-Za-z0-9_.-]+", name))


def queue_name(instance_type: str, spot: bool, taken: Sequence[str]) -> str:
    """A queue name that is not yet taken.

    It has lower-case letters, digits and hyphens, and starts with a letter.
    """
    stem = re.sub(r"^[^a-z]+", "", re.sub(r"[^a-z0-9]+", "-", instance_type.lower())) or "pool"
    market = "-spot" if spot else ""
    suffixes = (market, *(f"-{n}{market}" for n in range(2, len(taken) + 2)))
    names = (stem[: MAX_NAME_LENGTH - len(suffix)] + suffix for suffix in suffixes)
    return next(name for name in names if name not in taken)


def scheduling_section(deployment: Deployment) -> dict[str, Any]:
    queues = by_importance(deployment.queues)
    # The first is Slurm's default, so without the script it must suit most jobs, and those on several nodes.
    default = min(queues, key=lambda queue: (queue.accelerated, queue.spot, not queue.efa), default=None)
    queues.sort(key=lambda queue: queue is not default)
    licenses = ",".join(f"{name}:{tokens}" for name, tokens in deployment.licenses.items() if is_plain(name))
    return {
        "Scheduler": "slurm",
        "SlurmSettings": {
            "ScaledownIdletime": deployment.idle_minutes,
            "EnableMemoryBasedScheduling": True,
            "CustomSlurmSettings": [
                {"JobSubmitPlugins": "lua"},
                {"SchedulerParameters": _scheduler_parameters(deployment)},
                *([{"Licenses": licenses}] if licenses else []),
            ],
        },
        "SlurmQueues": [_queue_section(queue, deployment.exclusive) for queue in queues],
    }


def _scheduler_parameters(deployment: Deployment) -> str:
    least, most = _BACKFILL_WINDOW_MINUTES
    values = {
        "sched_interval": 10,
        "bf_interval": 10,
        "bf_job_part_count_reserve": 1,  # nodes are reserved for the first job of each queue alone
        "bf_max_job_part": deployment.backfill_depth,
        "bf_max_job_test": deployment.backfill_depth * max(1, len(deployment.queues)),
        "bf_window": min(max(math.ceil(deployment.longest_limit_seconds / 60), least), most),
        "bf_window_linear": 60,  # by default Slurm looks at running jobs' limits in ever coarser steps
    }
    # ParallelCluster sets the last flag in some clusters, and this line replaces its own.
    return ",".join([*(f"{key}={value}" for key, value in values.items()), "nohold_on_prolog_fail"])


def _queue_section(queue: Queue, exclusive: bool) -> dict[str, Any]:
    resource = {
        "Name": "nodes",
        "InstanceType": queue.instance_type,
        "MinCount": 0,
        "MaxCount": queue.max_nodes,
        "SchedulableMemory": queue.memory_mib,
    }
    if queue.hides_threads:
        resource["DisableSimultaneousMultithreading"] = True
    if queue.efa:
        resource |= {"Efa": {"Enabled": True}, "Networking": {"PlacementGroup": {"Enabled": True}}}
    return {
        "Name": queue.name,
        "CapacityType": "SPOT" if queue.spot else "ONDEMAND",
        "JobExclusiveAllocation": exclusive,
        # Without it, a job that names no memory is given all of a node's.
        "CustomSlurmSettings": {"DefMemPerCPU": max(1, queue.memory_mib // queue.cores)},
        "Networking": {"SubnetIds": [PLACEHOLDER_SUBNET]},
        "ComputeResources": [resource],
    }


def job_submit_script(deployment: Deployment) -> str:
    unread = ("instance_type", "hides_threads", "cost")
    queues = [
        ", ".join(f"{key} = {_lua(value)}" for key, value in asdict(queue).items() if key not in unread)
        for queue in deployment.queues
    ]
    lines = [
        "local QUEUES = {",
        *(f"  {{{queue}}}," for queue in queues),
        "}",
        "local RULES = {",
        *(f"  {key} = {_lua(value)}," for key, value in asdict(deployment.rules).items()),
        "}",
        "",
        files(__package__).joinpath("job_submit.lua").read_text("utf-8"),
    ]
    return "\n".join(lines)


def _lua(value: object) -> str:
    """A literal. Text is spelled in bytes wherever it is not plain, so it cannot become code."""
    if value is None:
        return "nil"
    if isinstance(value, str):
        escaped = re.sub(rb"[^\w .-]", lambda byte: b"\\%03d" % byte[0][0], value.encode())
        return f'"{escaped.decode()}"'
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"[{_lua(key)}] = {_lua(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple):
        return "{" + ", ".join(map(_lua, value)) + "}"
    return "math.huge" if value == math.inf else str(value).lower()
