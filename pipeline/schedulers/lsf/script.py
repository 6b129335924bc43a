"""#BSUB directives. Every -R counts; of two values for another option, the first does."""

import math
import re
from dataclasses import replace

from pipeline.schedulers.lsf.fields import SCOPES, parse_request
from pipeline.schedulers.lsf.licenses import default_scope, reserved
from pipeline.schedulers.request import Given, Option, Request, Script, array_size
from pipeline.support.units import GIB, unit_gib

_SIZING = ("-n", "-nnodes", "-W", "-M", "-gpu", "-q", "-J", "-P")
_NO_BEARING = (
    "-B", "-b", "-cwd", "-E", "-e", "-env", "-eo", "-Ep", "-G", "-g", "-H", "-i", "-Jd", "-K", "-L", "-N",
    "-Ne", "-o", "-oo", "-outdir", "-r", "-rn", "-sla", "-sp", "-U", "-u", "-w",
)  # fmt: skip
_GPU_NO_BEARING = ("-", "", "aff", "block", "glink", "gpack", "j_exclusive", "mode", "mps", "nvlink")
_ADVICE = "Ask for cores with -n, and for GPUs with -gpu num=2"
_SECTION = re.compile(r"(?<!\w)(\w+) ?\[([^][]*)\]")
# The items of each section of -R that are read or have no bearing on size.
_UNDERSTOOD = {
    "rusage": r"(mem|ngpus\w*|(num_)?gpus?|duration|decay) ?=.*",
    "span": r"hosts ?= ?1|ptile ?= ?[1-9]\d*",
    "affinity": r"(core|thread)\([1-9]\d*\)?|(cpubind|membind|distribute)=.*",
    "select": r"gpu_model\d* ?== ?[\w.'\"-]+",
    "order": ".*",
    "same": ".*",
}


def read(script: Script) -> Request:
    settings = script.site.lsf
    given, requirement = _options(script)
    tasks = 1
    if option := given.get("-n"):
        tasks = script.largest(
            option, option.match(r"(\d{1,9})(?:, ?(\d{1,9}))?", "a number or min,max").groups()
        )
    elif terms := re.findall(r"(?<!\d)(\d{1,9}) ?\* ?\{", requirement):
        tasks = sum(map(int, terms)) or 1
    hosts = given.count("-nnodes") or _hosts(requirement, tasks)
    bound = re.search(r"affinity\[ ?(?:core|thread)\(([1-9]\d{0,8})", requirement)
    cores = tasks * (int(bound[1]) if bound else 1)
    if "-x" in given or "-nnodes" in given:
        cores = script.exclusive_cores(hosts, cores)

    def times(scope: int, default: str) -> int:
        scope = scope or SCOPES[default]
        if scope == SCOPES["host"]:
            return script.assumed_hosts(hosts, cores)
        return tasks if scope == SCOPES["task"] else 1

    amount, unit_size, memory_scope, gpus, gpu_scope, model = parse_request(requirement)
    if math.isnan(amount) and "-M" in given:
        limit = given["-M"].match(r"(\d+\.?\d* ?(?:[kmgtp]b?)?)!?", "a size such as 4000 or 4GB")[1]
        amount, unit_size, *_ = parse_request(f"rusage[mem={limit}]")
        script.note("The script reserves no memory, so its limit (-M) was taken as the request.")
    if option := given.get("-gpu"):
        gpus, gpu_scope, model = _gpus(option, script)
    scope, memory = settings.memory_scope, None
    if amount > 0:
        unit = "MB" if settings.memory_unit == "auto" else settings.memory_unit
        memory = amount * (unit_gib(unit) if math.isnan(unit_size) else unit_size / GIB)
        memory *= times(memory_scope, scope)
        if math.isnan(unit_size):
            script.note(f"Memory without a unit was read as {unit} (site.lsf.memory_unit).")
        if tasks > 1 and not memory_scope:
            script.note(f"Memory was taken as per {scope} (site.lsf.memory_scope).")
    if gpus > 0:
        gpus = min(gpus, 1e9) * times(gpu_scope, "task" if scope == "task" else "host")
    by_host = "/host" in requirement or default_scope(script.site) == "host"
    indices = re.search(r"\[(.*)\]", given.text("-J")[:1000])
    return Request(
        scheduler="lsf",
        num_cores=cores,
        num_hosts=hosts,
        num_gpus=math.ceil(gpus) if gpus > 0 else 0,
        gpu_model=model,
        mem_gb=memory,
        time_limit_seconds=_seconds(given["-W"]) if "-W" in given else None,
        queue=given.text("-q").partition(" ")[0] or None,
        project=given.text("-P") or None,
        array_tasks=array_size(indices and replace(given["-J"], value=indices[1])),
        licenses=reserved(script.site, requirement, tasks, times(0, "host" if by_host else "job")),
    )


def _options(script: Script) -> tuple[Given, str]:
    given = Given()
    requirements = []
    for option in script.dash_options():
        if joined := re.fullmatch(r"(-[nWM](?=\d)|-[RqJ](?!d$))(.+)", option.name):  # as in -n4
            option = Option(option.where, joined[1], f"{joined[2]} {option.value}".strip())
        if option.name == "-R":
            if re.search(r"\b(mem|ptile|hosts|ngpus\w{0,20}) ?= ?[^\d (!']", option.value):
                option.fail("has an amount that is not a number")
            _pass_over_the_rest(option, script)
            requirements.append(option.value)
        elif option.name not in (*_SIZING, "-x", *_NO_BEARING):
            script.pass_over_resource(option, _ADVICE)
        elif given.setdefault(option.name, option).value != option.value and option.name in _SIZING:
            script.note(f"{option.name} is given twice; the first was taken.")
    return given, " ".join(requirements)


def _pass_over_the_rest(requirement: Option, script: Script) -> None:
    for section, items in _SECTION.findall(requirement.value):
        for item in map(str.strip, re.split(r"[:,]|\|\|" if section == "rusage" else "[:,]", items)):
            if re.fullmatch(_UNDERSTOOD.get(section, ""), item):
                continue
            if section == "affinity" and re.match("socket|numa", item):
                requirement.fail("gives no number of cores. Write it as affinity[core(16)]")
            if section == "rusage":
                resource = Option(requirement.where, *item.partition("=")[::2])
                if not reserved(script.site, f"rusage[{item}]", 1, 1):
                    script.pass_over_resource(resource, _ADVICE)
            else:
                script.pass_over(replace(requirement, value=f"{section}[{item}]"))
    if re.search("[A-Za-z]", rest := _SECTION.sub("", requirement.value)):
        script.pass_over(replace(requirement, value=rest.strip()))


def _hosts(requirement: str, tasks: int) -> int | None:
    if tasks == 1 or re.search(r"span ?\[ ?hosts ?= ?1 ?\]", requirement):
        return 1
    tile = re.search(r"span ?\[ ?ptile ?= ?([1-9]\d{0,8})", requirement)
    return math.ceil(tasks / int(tile[1])) if tile else None


def _gpus(option: Option, script: Script) -> tuple[float, int, str | None]:
    """`num=2/task:gmodel=TeslaV100`. `-gpu -` asks for the default, one per host."""
    settings = dict(item.partition("=")[::2] for item in re.split("[:,]", option.value.replace(" ", "")))
    for name, value in settings.items():
        if name.isdecimal():
            option.fail("is not a GPU request such as num=2")
        if name not in ("num", "gmodel", *_GPU_NO_BEARING):
            script.pass_over_resource(Option(option.where, name, value), _ADVICE)
    number = replace(option, value=settings.get("num", "1")).match(
        r"(\d{1,9})(?:/(task|host))?", "a GPU count"
    )
    return int(number[1]), SCOPES[(number[2] or "host").lower()], settings.get("gmodel")


def _seconds(option: Option) -> int | None:
    hours, minutes = option.match(r"(?:(\d+):)?(\d+)(?:/\S+)?", "a time in minutes or hours:minutes").groups()
    return (int(hours or 0) * 60 + int(minutes)) * 60 or None
