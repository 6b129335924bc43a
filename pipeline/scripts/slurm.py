"""#SBATCH directives, as sbatch(1) defines them. Of two values for one option, the last counts."""

import difflib
import math
import re
from collections.abc import Sequence
from dataclasses import replace

from pipeline.errors import HpccostError
from pipeline.logs.slurm import feature_names, gres_gpus, host_count
from pipeline.scripts.request import (
    Directive,
    Option,
    Request,
    array_size,
    assumed_hosts,
    exclusive_cores,
    largest,
)
from pipeline.settings.model import Site

_SHORT = {
    "a": "--array", "c": "--cpus-per-task", "C": "--constraint", "G": "--gpus", "n": "--ntasks",
    "N": "--nodes", "p": "--partition", "t": "--time", "w": "--nodelist",
}  # fmt: skip
_LONG = (
    *_SHORT.values(), "--ntasks-per-node", "--tasks-per-node", "--ntasks-per-gpu", "--cpus-per-gpu",
    "--mincpus", "--mem", "--mem-per-cpu", "--mem-per-gpu", "--gres", "--gpus-per-node", "--gpus-per-task",
    "--gpus-per-socket", "--sockets-per-node", "--exclusive",
)  # fmt: skip
_LOOK_ALIKES = ("--ntasks-per-core", "--ntasks-per-socket", "--nodefile", "--exclude")  # real, and no typos
_SHORT_FLAGS = "HIOQsvW"  # these take no value, so another option may follow in the same word
_UNIT_GB = {"k": 2**-20, "m": 2**-10, "g": 1, "t": 2**10}

_Options = dict[str, Option]


def read(directives: Sequence[Directive], site: Site, notes: list[str]) -> Request:
    given = _options(directives, notes)

    def count(name: str) -> int | None:
        return given[name].count() if name in given else None

    hosts, tasks, per_host = _nodes(given, notes), count("--ntasks"), count("--ntasks-per-node")
    per_task, per_gpu = count("--cpus-per-task") or 1, count("--ntasks-per-gpu")
    in_job, on_host, in_task, model = _gpus(given, notes)
    if tasks and hosts:
        hosts = min(hosts, tasks)
    elif tasks and per_host:
        hosts = math.ceil(tasks / per_host)
    elif not tasks:
        hosts = hosts or (1 if in_job <= 1 else None)
        by_gpus = (in_job or on_host * (hosts or 1)) * (per_gpu or 0) or (in_task and in_job // in_task)
        tasks = by_gpus or (hosts or 1) * (per_host or 1)
    cores = tasks * per_task
    hosts = 1 if tasks == 1 else hosts

    def host_count() -> int:
        return assumed_hosts(hosts, cores, site, notes)

    gpus = (
        in_job
        or in_task * tasks
        or (on_host and on_host * host_count())
        or math.ceil(tasks / (per_gpu or math.inf))
    )
    cores = max(cores, gpus * (count("--cpus-per-gpu") or 0))
    if least := count("--mincpus"):
        cores = max(cores, least * host_count())
    if "--exclusive" in given and not given["--exclusive"].value:  # =user and =mcs still share the host
        cores = exclusive_cores(hosts, cores, site, notes)
    memory = None
    if option := given.get("memory"):
        amount, unit = option.match(r"(\d{1,15})(?:([kmgt])b?)?", "a size such as 4000M or 16G").groups()
        times = {"--mem-per-cpu": cores, "--mem-per-gpu": gpus}
        memory = (
            int(amount)
            * _UNIT_GB[(unit or "m").lower()]
            * (times[option.name] if option.name in times else host_count())
        )
        if not int(amount):
            notes.append(
                "A memory request of 0 means all of a host's memory, which is unknown; none was counted."
            )
    return Request(
        scheduler="slurm",
        num_cores=cores,
        num_hosts=hosts,
        num_gpus=gpus,
        gpu_model=model,
        mem_gb=memory or None,
        time_limit_seconds=_seconds(given["--time"]) if "--time" in given else None,
        queue=given["--partition"].value.partition(",")[0] if "--partition" in given else None,
        array_tasks=array_size(given.get("--array")),
        features=feature_names(given["--constraint"].value)[0] if "--constraint" in given else None,
    )


def _options(directives: Sequence[Directive], notes: list[str]) -> _Options:
    given = {}
    for directive in directives:
        if directive.words[0] in ("hetjob", "packjob"):
            raise HpccostError(
                f"{directive.where}: the parts of a heterogeneous job need different instances. "
                "Quote each part as a script of its own."
            )
        words = iter(directive.words)
        for word in words:
            if short := re.fullmatch(rf"-[{_SHORT_FLAGS}]*([A-Za-z])(.*)", word):
                name, value = _SHORT.get(short[1]), short[2]
            else:
                typed, _, value = word.partition("=")
                name = _long_name(typed, notes) if typed.startswith("--") else None
            if name:
                value = value if value or name == "--exclusive" else next(words, "")
                given["memory" if name.startswith("--mem") else name] = Option(directive.where, name, value)
    return given


def _long_name(typed: str, notes: list[str]) -> str | None:
    """sbatch accepts any prefix that fits only one option."""
    fitting = [typed] if typed in _LONG else [name for name in _LONG if name.startswith(typed)]
    if len(fitting) == 1:
        return fitting[0].replace("--tasks", "--ntasks")
    near = difflib.get_close_matches(typed.lower(), (*_LONG, *_LOOK_ALIKES), 1, 0.85)
    if near and near[0] in _LONG:
        notes.append(f"{typed} is not an option of sbatch and was passed over. Is it meant to be {near[0]}?")
    return None


def _nodes(given: _Options, notes: list[str]) -> int | None:
    if option := given.get("--nodes"):
        return largest(
            option, option.match(r"(\d{1,9})(?:-(\d{1,9}))?", "a number or a range").groups(), notes
        )
    (listed,) = host_count(given["--nodelist"].value[:1000]) if "--nodelist" in given else (math.nan,)
    return int(listed) if math.isfinite(listed) else None


def _gpus(given: _Options, notes: list[str]) -> tuple[int, int, int, str | None]:
    """GPUs per job, per host and per task, and their model."""
    counts, models = {}, []
    for name in ("--gpus", "--gres", "--gpus-per-node", "--gpus-per-socket", "--gpus-per-task"):
        if (option := given.get(name)) is None:
            continue
        if name == "--gres":
            items = [
                item for item in option.value.split(",") if re.match("(gres[:/])?(gpu|shard|mps)(:|$)", item)
            ]
            if any("shard" in item or "mps" in item for item in items):
                items = ["gpu"]
                notes.append("A share of a GPU was counted as a whole one.")
        else:
            items = [f"gpu:{item}" for item in option.value.split(",")]
        if items:
            one = r"(gres[:/])?gpu(:[\w.-]+)?(:\d{1,9})?"
            replace(option, value=",".join(items)).match(rf"{one}(,{one})*", "GPUs such as 2 or a100:2")
            number, model = gres_gpus(",".join(items))
            counts[name] = int(number) if number > 0 else 0
            models += [model] if model else []
    sockets = given["--sockets-per-node"].count() if "--sockets-per-node" in given else 1
    on_host = (
        counts.get("--gpus-per-node") or counts.get("--gres") or counts.get("--gpus-per-socket", 0) * sockets
    )
    return counts.get("--gpus", 0), on_host, counts.get("--gpus-per-task", 0), next(iter(models), None)


def _seconds(option: Option) -> int | None:
    """A lone number is minutes, two are minutes and seconds, and after days they start with hours."""
    if option.value.lower() in ("unlimited", "infinite", "-1"):
        return None
    days, clock = option.match(
        r"(?:(\d+)-)?(\d+(?::\d+){0,2})", "a time such as 90, 4:00:00 or 2-12"
    ).groups()
    parts = [int(part) for part in clock.split(":")]
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    seconds = int(days or 0) * 86_400 + sum(part * unit for part, unit in zip(parts, units, strict=False))
    return -(-seconds // 60) * 60 or None  # Slurm rounds up to whole minutes
