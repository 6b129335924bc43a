"""#PBS directives of PBS Pro and Torque. Of two values for one resource, the last counts."""

import re
from collections.abc import Sequence

from pipeline.logs.pbs import parse_nodes, parse_select, size_bytes
from pipeline.scripts.request import Directive, Option, Request, array_size, dash_options, exclusive_cores
from pipeline.settings.model import Site

_GIB = 2**30
_Resources = dict[str, Option]


def read(directives: Sequence[Directive], site: Site, notes: list[str]) -> Request:
    flags: dict[str, Option] = {}
    asked: _Resources = {}
    for option in dash_options(directives):
        name, value = option.name[:2], f"{option.name[2:]} {option.value}".strip()  # as in -lselect=2
        flags[name] = Option(option.where, name, value)
        for item in re.split(r"[,\s]+", value) if name in ("-l", "-W") else ():
            resource, _, amount = item.partition("=")
            asked[resource.lower()] = Option(option.where, resource, amount)

    def text(*names: str) -> str:
        return next((asked[name].value for name in names if name in asked), "")

    cores, hosts, gpus, size, model, properties = _shape(asked)
    gpus = gpus or next((asked[name].count(0) for name in ("ngpus", "gpus", "gpu") if name in asked), 0)
    size = size or _bytes(asked, "mem")
    if "select" not in asked:  # PBS Pro's pmem is only a limit
        size = max(size, _bytes(asked, "pmem") * cores)
    if not size and (size := max(_bytes(asked, "vmem"), _bytes(asked, "pvmem") * cores)):
        notes.append("The script limits only virtual memory, which was taken as its request.")
    place = text("place").split(":")
    if "pack" in place:
        hosts = 1
    if {"excl", "exclhost"} & set(place) or re.search("single(job|task)", text("naccesspolicy", "x").lower()):
        cores = exclusive_cores(hosts, cores, site, notes)
    return Request(
        scheduler="pbs",
        num_cores=cores,
        num_hosts=hosts,
        num_gpus=gpus,
        gpu_model=(model or text("gpu_model", "gpu_type") or None) if gpus else None,
        mem_gb=size / _GIB or None,
        time_limit_seconds=_seconds(asked["walltime"]) if "walltime" in asked else None,
        queue=flags["-q"].value.partition("@")[0] or None if "-q" in flags else None,
        array_tasks=array_size(flags.get("-J") or flags.get("-t")),
        features=",".join(filter(None, [properties, text("partition"), *text("feature").split(":")])) or None,
    )


def _shape(asked: _Resources) -> tuple[int, int | None, int, float, str | None, str | None]:
    """Cores, hosts, GPUs, bytes, GPU model and node properties."""
    if option := asked.get("select") or asked.get("nodes"):
        if not re.fullmatch(r"[^\s$]+", option.value) or re.search(r"\d{16}|(^|\+)0*(:|\+|$)", option.value):
            option.fail("is not a list of chunks or nodes such as 2:ncpus=8 or 2:ppn=8")
        hosts, cores, gpus, properties = parse_nodes(option.value)  # chunks are counted as nodes are
        size, model = 0.0, None
        if option is asked.get("select"):
            cores, size, gpus, model = parse_select(option.value)
        option.readable(cores, gpus, size)
        if not cores > 0:
            option.fail("asks for no cores")
        if "ppn" not in option.value and "select" not in asked and "ncpus" in asked:
            cores = max(cores, asked["ncpus"].count())
        return int(cores), int(hosts), int(gpus), size if size > 0 else 0, model, properties
    if "procs" in asked:
        return asked["procs"].count(), None, 0, 0, None, None
    return asked["ncpus"].count() if "ncpus" in asked else 1, 1, 0, 0, None, None


def _bytes(asked: _Resources, name: str) -> float:
    if name not in asked:
        return 0
    asked[name].readable(size := size_bytes(asked[name].value))
    return size


def _seconds(option: Option) -> int | None:
    """[[HH:]MM:]SS, and Torque's DD:HH:MM:SS."""
    parts = option.match(r"(\d+(?::\d+){0,3})(?:\.\d+)?", "a time such as 4:00:00")[1].split(":")
    return (
        sum(int(part) * unit for part, unit in zip(parts[::-1], (1, 60, 3600, 86_400), strict=False)) or None
    )
