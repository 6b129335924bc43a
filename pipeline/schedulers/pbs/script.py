"""#PBS directives of PBS Pro and Torque."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pipeline.schedulers.pbs.fields import (
    GPU_GRES,
    gres_items,
    held_licenses,
    parse_nodes,
    parse_select,
    parts,
    size_bytes,
)
from pipeline.schedulers.request import Given, Option, Request, Script, array_size
from pipeline.support.units import GIB

_FLAGS = "AJLlnPqtW" + "aCcDdEefhIjkMmNopRrSuVvwXz"  # those that are read, and those with no bearing on size
_SHAPES = ("select", "nodes", "mppwidth", "procs", "ncpus")  # the first that is given counts
_RESOURCES = (
    *_SHAPES, "mppdepth", "mppnppn", "ngpus", "gpus", "gpu", "gres", "gpu_model", "gpu_type", "mem", "pmem",
    "vmem", "pvmem", "walltime", "place", "naccesspolicy", "partition", "feature",
)  # fmt: skip
_INSIDE = {
    "select": ("ncpus", "mem", "ngpus", "gpu_model", "gpu_type", "mpiprocs", "ompthreads"),
    "nodes": ("ppn", "gpus", "gpu"),
}
# What tells the two dialects apart.
_PRO = {"select", "place", "ncpus", "ngpus", "-J"}
_TORQUE = {"nodes", "procs", "mppwidth", "feature", "gres", "naccesspolicy", "-L", "-t"}
_ADVICE = "Write nodes=2:ppn=8:gpus=1,mem=8gb for Torque, or select=2:ncpus=8:ngpus=1:mem=4gb for PBS Pro"


class _Shape(NamedTuple):
    cores: int
    hosts: int | None
    gpus: int = 0
    size_bytes: float = 0
    gpu_model: str | None = None
    properties: str | None = None


def read(script: Script) -> Request:
    flags, asked, task_groups = _options(script)
    shape = _task_groups(task_groups, asked, script) if task_groups else _shape(asked, script)
    cores, hosts, gpus, size, model, properties = shape
    gpus = gpus or next((asked[name].count(0) for name in ("ngpus", "gpus", "gpu") if name in asked), 0)
    if (per_host := _gres_gpus(asked, script)) and not gpus:
        gpus = per_host * script.assumed_hosts(hosts, cores)
        script.note("The GPUs in gres were taken as per host.")
    size = size or _bytes(asked, "mem")
    if "select" not in asked:  # PBS Pro's pmem is only a limit
        size = max(size, _bytes(asked, "pmem") * cores)
    if not size and (size := max(_bytes(asked, "vmem"), _bytes(asked, "pvmem") * cores)):
        script.note("The script limits only virtual memory, which was taken as its request.")
    place = asked.text("place").split(":") + asked.text("nodes").split("#")[1:]
    if "pack" in place:
        hosts = 1
    alone = "-n" in flags or re.search("single(job|task)", asked.text("naccesspolicy").lower())
    if alone or {"excl", "exclhost"} & set(place):
        cores = script.exclusive_cores(hosts, cores)
    names = script.site.license_resources
    tokens = (asked.text(name.lower()) or _in_chunks(asked.text("select"), name) for name in names)
    features = [properties, asked.text("partition"), *asked.text("feature").split(":")]
    return Request(
        scheduler="pbs",
        num_cores=cores,
        num_hosts=hosts,
        num_gpus=gpus,
        gpu_model=(model or asked.text("gpu_model", "gpu_type") or None) if gpus else None,
        mem_gb=size / GIB or None,
        time_limit_seconds=_seconds(asked["walltime"]) if "walltime" in asked else None,
        queue=flags.text("-q").partition("@")[0] or None,
        project=flags.text("-P", "-A") or None,
        array_tasks=array_size(flags.get("-J") or flags.get("-t")),
        features=",".join(filter(None, features)) or None,
        licenses=held_licenses(names, asked.text("gres"), asked.text("software"), *tokens),
    )


def _options(script: Script) -> tuple[Given, Given, list[Option]]:
    """Flags, resources, and every -L."""
    flags, asked = Given(), Given()
    task_groups = []
    repeated: dict[str, Option] = {}  # the first value of each resource that has another
    for option in script.dash_options():
        name, value = option.name[:2], f"{option.name[2:]} {option.value}".strip()  # as in -lselect=2
        flags[name] = Option(option.where, name, value)
        if not re.fullmatch(f"-[{_FLAGS}]", name):
            script.pass_over(option)
        if name == "-L":
            task_groups.append(flags[name])
        items = re.findall(r"[^,;\s]+", value) if name in ("-l", "-W") else []
        extensions = name == "-W" and "x=" in value  # Moab's, as in x=GRES:gpu@2;NACCESSPOLICY:SINGLEJOB
        for item in items:
            key, *rest = re.split("[:=]" if extensions else "=", item.removeprefix("x="), maxsplit=1)
            amount = "".join(rest)
            resource = Option(option.where, key, amount)
            if (
                key.lower() in _RESOURCES
                or _is_license(key, script)
                or (key == "software" and _is_license(amount, script))
            ):
                if asked.get(key.lower(), resource).value != amount:
                    repeated.setdefault(key.lower(), asked[key.lower()])
                asked[key.lower()] = resource
            elif name == "-l" or extensions:
                script.pass_over_resource(resource, _ADVICE)
    given = {*flags, *asked}
    for name, first in repeated.items():
        if not given & (_TORQUE | _PRO):
            asked[name].fail("is a second value. PBS Pro keeps the first and Torque the last, so delete one")
        pro = "select" in given or not given & _TORQUE
        asked[name] = first if pro else asked[name]
        script.note(
            f"{name} is given twice; {'PBS Pro keeps the first' if pro else 'Torque keeps the last'}."
        )
    return flags, asked, task_groups


def _shape(asked: Given, script: Script) -> _Shape:
    kind, *others = [name for name in _SHAPES if name in asked] or [""]
    if not kind:
        return _Shape(1, 1)
    option = asked[kind]
    if kind in _INSIDE:
        shape = _chunks(kind, option, script)
    elif kind == "mppwidth":  # Cray's: processes, the cores of each, and processes per host
        depth = asked.count("mppdepth") or 1
        hosts = math.ceil(option.count() / asked["mppnppn"].count()) if "mppnppn" in asked else None
        shape = _Shape(option.count() * depth, hosts)
    else:
        shape = _Shape(option.count(), 1 if kind == "ncpus" else None)
    for name in others:
        if kind == "nodes" and "ppn" not in option.value:
            shape = shape._replace(cores=max(shape.cores, asked[name].count()))
        else:
            script.pass_over(asked[name])
    return shape


def _chunks(kind: str, option: Option, script: Script) -> _Shape:
    if not re.fullmatch(r"[^\s$]+", option.value) or re.search(r"\d{16}|(^|\+)0*(:|\+|$)", option.value):
        option.fail("is not a list of chunks or nodes such as 2:ncpus=8 or 2:ppn=8")
    for part in option.value.split("+"):
        items = dict(re.findall(r"(?:^|:)([^:=]*)=([^:#]*)", part))
        for name, value in items.items():
            if name not in _INSIDE[kind] and not (kind == "select" and _is_license(name, script)):
                if name.lower() in ("mem", "walltime"):
                    option.fail(f"cannot hold {name}. {_ADVICE}")
                script.pass_over_resource(Option(option.where, name, value), _ADVICE)
        if kind == "select" and "ncpus" not in items and items.get("mpiprocs", "1") != "1":
            option.fail("has mpiprocs but no ncpus, so its cores depend on the site. Add ncpus")
    hosts, cores, gpus, properties = parse_nodes(option.value)  # chunks are counted as nodes are
    size, model = 0.0, None
    if kind == "select":
        cores, size, gpus, model = parse_select(option.value)
    option.readable(cores, gpus, size)
    if not cores > 0:
        option.fail("asks for no cores")
    return _Shape(int(cores), int(hosts), int(gpus), size if size > 0 else 0, model, properties)


def _task_groups(groups: Sequence[Option], asked: Given, script: Script) -> _Shape:
    """Torque's `-L tasks=4:lprocs=16:memory=32gb:gpus=1`. Amounts are per task, and the groups add up."""
    for name in _SHAPES:
        if name in asked:
            asked[name].fail("cannot be combined with -L. Keep one of the two")
    tasks = cores = gpus = 0
    size = 0.0
    for group in groups:
        pairs = (item.partition("=")[::2] for item in group.value.split(":"))
        items = Given({name.lower(): Option(group.where, name, value) for name, value in pairs})
        if "tasks" not in items:
            group.fail("is not a request such as tasks=4:lprocs=16")
        count = items.pop("tasks").count()
        tasks += count
        cores += count * (items.pop("lprocs").count() if "lprocs" in items else 1)
        gpus += count * (items.pop("gpus").count(0) if "gpus" in items else 0)
        size += count * _bytes(items, "memory")
        for name, item in items.items():
            if name != "memory":
                script.pass_over_resource(item, "Write it as tasks=4:lprocs=16:gpus=1")
    return _Shape(cores, 1 if tasks == 1 else None, gpus, size)


def _gres_gpus(asked: Given, script: Script) -> int:
    gpus = 0
    for item, name, count in gres_items(asked["gres"].value) if "gres" in asked else ():
        if name.lower() in GPU_GRES:
            gpus += replace(asked["gres"], value=count).count(0)
        elif not _is_license(name, script):
            script.pass_over(replace(asked["gres"], value=item))
    return gpus


def _is_license(item: str, script: Script) -> bool:
    return re.split("[:@+%]", item)[0].lower() in map(str.lower, script.site.license_resources)


def _in_chunks(select: str, name: str) -> str:
    """The total of a resource, as PBS Pro would log it."""
    total = sum(count * int(items[name]) for count, items in parts(select) if items.get(name, "").isdecimal())
    return f"{total:.0f}" if total else ""


def _bytes(asked: Given, name: str) -> float:
    if name not in asked:
        return 0
    asked[name].readable(size := size_bytes(asked[name].value))
    return size


def _seconds(option: Option) -> int | None:
    """[[HH:]MM:]SS, and Torque's DD:HH:MM:SS."""
    clock = option.match(r"(\d+(?::\d+){0,3})(?:\.\d+)?", "a time such as 4:00:00")[1].split(":")
    return (
        sum(int(part) * unit for part, unit in zip(clock[::-1], (1, 60, 3600, 86_400), strict=False)) or None
    )
