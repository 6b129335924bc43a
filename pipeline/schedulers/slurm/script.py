"""#SBATCH directives, as sbatch(1) defines them. Of two values for one option, the last counts."""

import difflib
import math
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from pipeline.schedulers.request import Given, Option, Request, Script, array_size
from pipeline.schedulers.slurm.resources import feature_names, gres_gpus, held_licenses, host_count
from pipeline.support.errors import HpccostError
from pipeline.support.units import unit_gib

_SHORT = {
    "a": "--array", "c": "--cpus-per-task", "C": "--constraint", "G": "--gpus", "n": "--ntasks",
    "N": "--nodes", "p": "--partition", "t": "--time", "w": "--nodelist", "B": "--extra-node-info",
    "L": "--licenses", "A": "--account",
}  # fmt: skip
_LONG = (
    *_SHORT.values(), "--ntasks-per-node", "--tasks-per-node", "--ntasks-per-gpu", "--cpus-per-gpu",
    "--mincpus", "--mem", "--mem-per-cpu", "--mem-per-gpu", "--gres", "--gpus-per-node", "--gpus-per-task",
    "--gpus-per-socket", "--sockets-per-node", "--exclusive", "--ntasks-per-socket", "--cores-per-socket",
    "--tres-per-task",
)  # fmt: skip
_NO_BEARING = (
    "--acctg-freq", "--begin", "--chdir", "--clusters", "--comment", "--container",
    "--contiguous", "--cpu-freq", "--deadline", "--dependency", "--distribution", "--error", "--exclude",
    "--export", "--export-file", "--get-user-env", "--gpu-bind", "--gpu-freq", "--gres-flags", "--hold",
    "--input", "--job-name", "--kill-on-invalid-dep", "--mail-type", "--mail-user", "--mem-bind", "--nice",
    "--no-kill", "--no-requeue", "--open-mode", "--output", "--parsable", "--priority", "--profile",
    "--propagate", "--qos", "--quiet", "--requeue", "--reservation", "--signal", "--switches", "--time-min",
    "--verbose", "--wait", "--wait-all-nodes", "--wckey", "--workdir",
)  # fmt: skip
_SHORT_NO_BEARING = "bdDeHiJkmMoqQvWx"
_LOOK_ALIKES = ("--ntasks-per-core", "--threads-per-core", "--nodefile")  # real, and no typos
_SHORT_FLAGS = "HIOQsvW"  # these take no value, so another option may follow in the same word


def read(script: Script) -> Request:
    given = _options(script)
    hosts, tasks = _nodes(given, script), given.count("--ntasks")
    per_host = given.count("--ntasks-per-node") or _tasks_by_socket(given, script)
    per_task, per_gpu = given.count("--cpus-per-task") or 1, given.count("--ntasks-per-gpu")
    in_job, on_host, in_task, model = _gpus(given, script)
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

    def counted_hosts() -> int:
        return script.assumed_hosts(hosts, cores)

    gpus = (
        in_job
        or in_task * tasks
        or (on_host and on_host * counted_hosts())
        or math.ceil(tasks / (per_gpu or math.inf))
    )
    cores = max(cores, gpus * (given.count("--cpus-per-gpu") or 0))
    if least := given.count("--mincpus"):
        cores = max(cores, least * counted_hosts())
    if "--exclusive" in given and not given["--exclusive"].value:  # =user and =mcs still share the host
        cores = script.exclusive_cores(hosts, cores)
    memory = None
    if option := given.get("memory"):
        amount, unit = option.match(r"(\d{1,15})(?:([kmgt])b?)?", "a size such as 4000M or 16G").groups()
        times = {"--mem-per-cpu": cores, "--mem-per-gpu": gpus}
        memory = int(amount) * unit_gib(unit or "M")
        memory *= times[option.name] if option.name in times else counted_hosts()
        if not int(amount):
            script.note(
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
        queue=given.text("--partition").partition(",")[0] or None,
        project=given.text("--account") or None,
        array_tasks=array_size(given.get("--array")),
        features=feature_names(given.text("--constraint"))[0],
        licenses=held_licenses(given.text("--licenses")),
    )


def _options(script: Script) -> Given:
    given = Given()
    for directive in script.directives:
        if directive.words[0] in ("hetjob", "packjob") or ":" in directive.words:
            raise HpccostError(
                f"{directive.where}: the parts of a heterogeneous job need different instances. "
                "Quote each part as a script of its own."
            )
        words = deque(directive.words)
        while words:
            word = words.popleft()
            if short := re.fullmatch(rf"-[{_SHORT_FLAGS}]*([A-Za-z])(.*)", word):
                name, value = _SHORT.get(short[1], f"-{short[1]}"), short[2]
            else:
                name, _, value = word.partition("=")
                name = _long_name(name)
            if words and not value and name != "--exclusive" and (name in _LONG or words[0][:1] != "-"):
                value = words.popleft()
            option = Option(directive.where, name, value)
            if name in _LONG:
                for each in _spelled_out(option, script):
                    given["memory" if each.name.startswith("--mem") else each.name] = each
            elif name not in _NO_BEARING and not re.fullmatch(f"-[{_SHORT_NO_BEARING}]", name):
                _pass_over(option, script)
    return given


def _long_name(typed: str) -> str:
    """sbatch accepts any prefix that fits only one option."""
    names = (*_LONG, *_NO_BEARING)
    fitting = [typed] if typed in names else [name for name in names if name.startswith(typed)]
    return fitting[0].replace("--tasks", "--ntasks") if len(fitting) == 1 else typed


def _pass_over(option: Option, script: Script) -> None:
    names = (*_LONG, *_NO_BEARING, *_LOOK_ALIKES)
    near = difflib.get_close_matches(option.name[:60].lower(), names, 1, 0.85)
    if near and near[0] in _LONG:
        script.note(
            f"{option.name[:60]!r} is not an option of sbatch and was passed over. Is it meant to be {near[0]}?"
        )
    else:
        script.pass_over_resource(option, "Use --nodes, --ntasks, --cpus-per-task or --gpus")


def _spelled_out(option: Option, script: Script) -> Iterator[Option]:
    """Expand an option that stands for several others."""
    if option.name == "--tres-per-task":
        for item in option.value.split(","):
            if found := re.fullmatch(r"(?:gres[:/])?(cpu|gpu)[:=](.+)", item, re.IGNORECASE):
                yield Option(option.where, f"--{found[1].lower()}s-per-task", found[2].replace("=", ":"))
            else:
                script.pass_over(replace(option, value=item))
    elif option.name == "--extra-node-info":
        names = ("--sockets-per-node", "--cores-per-socket", "--threads-per-core")
        for name, value in zip(names, option.value.split(":"), strict=False):
            if name not in _LONG:
                script.pass_over(Option(option.where, name, value))
            elif value != "*":
                yield Option(option.where, name, value)
    else:
        yield option


def _tasks_by_socket(given: Given, script: Script) -> int | None:
    """Tasks per host. Cores per socket only choose hosts, unless nothing else gives the number of tasks."""
    option = given.get("--ntasks-per-socket") or given.get("--cores-per-socket")
    sockets, counted = given.get("--sockets-per-node"), "--ntasks" in given
    if option is None:
        return None
    only_chooses = option.name == "--cores-per-socket" and (counted or "--cpus-per-task" in given)
    if only_chooses or (counted and not sockets):
        script.pass_over(option)
        return None
    if sockets is None:
        option.fail("gives no size without the number of sockets. Add --sockets-per-node or --ntasks")
    return option.count() * sockets.count()


def _nodes(given: Given, script: Script) -> int | None:
    if option := given.get("--nodes"):
        return script.largest(
            option, option.match(r"(\d{1,9})(?:-(\d{1,9}))?", "a number or a range").groups()
        )
    (listed,) = host_count(given.text("--nodelist")[:1000])
    return int(listed) if math.isfinite(listed) else None


def _gpus(given: Given, script: Script) -> tuple[int, int, int, str | None]:
    """GPUs per job, per host and per task, and their model."""
    counts, models = {}, []
    for name in ("--gpus", "--gres", "--gpus-per-node", "--gpus-per-socket", "--gpus-per-task"):
        if (option := given.get(name)) is None:
            continue
        if name == "--gres":
            items = []
            for item in option.value.split(","):
                if re.match("(gres[:/])?(gpu|shard|mps)(:|=|$)", item):
                    items.append(item)
                elif item.lower() != "none":
                    resource = Option(option.where, *item.partition(":")[::2])
                    script.pass_over_resource(resource, "Write it as --gres=gpu:2")
            if any("shard" in item or "mps" in item for item in items):
                items = ["gpu"]
                script.note("A share of a GPU was counted as a whole one.")
        else:
            items = [f"gpu:{item}" for item in option.value.split(",")]
        if items:
            one = r"(gres[:/])?gpu(:[\w.-]+)?(:\d{1,9})?"
            replace(option, value=",".join(items)).match(rf"{one}(,{one})*", "GPUs such as 2 or a100:2")
            number, model = gres_gpus(",".join(items))
            counts[name] = int(number) if number > 0 else 0
            models += [model] if model else []
    sockets = given.count("--sockets-per-node") or 1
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
