"""Submit files. Each `queue` statement takes the last value that a command was given before it."""

import math
import re
from dataclasses import replace

from pipeline.schedulers.htcondor import classad
from pipeline.schedulers.htcondor.fields import TIME_LIMITS, gpu_model, licenses
from pipeline.schedulers.request import Given, Option, Request, Script
from pipeline.support.units import GIB, MIB, unit_bytes

_QUEUE = re.compile(r"queue(?:\s+(?![\s=])|$)", re.IGNORECASE)
_SIGN_OF_A_JOB = re.compile(r"(executable|shell|universe|\w+_image|request_?\w+)\s*=", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"(\+?[\w.]+)\s*=\s*(.*)")
_ITEMS = re.compile(r"(\d{1,9}\b)?([\w\s,]*?)(?:\b(in|from|matching)\b\s*(.*))?", re.IGNORECASE | re.DOTALL)
_MACRO = re.compile(r"(?<!\$)\$\(([\w.]+)(?::([^()]*))?\)")
_SIZE = re.compile(r"(\d*\.?\d+)\s*([kmgt])b?", re.IGNORECASE)
_MOST_MACROS = 100
# Commands that may bear on size, and are not read.
_UNREAD = re.compile(
    r"request(?!(cpus|gpus|memory|disk)$).+|requirements|gpusm\w+|jobflavour|concurrencylimitsexpr"
)


def statements(lines: list[str]) -> dict[int, str]:
    """By line number, with continued lines and lists of items joined; none unless this is a submit file."""
    found: dict[int, list[str]] = {}
    continued = listing = False
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.startswith("#") or not (line or continued):
            continue
        if not (continued or listing):
            parts = found[number] = []
            listing = bool(_QUEUE.match(line)) and line.count("(") > line.count(")")
        elif line.startswith(")"):
            listing = False
        continued = line.endswith("\\")
        parts.append(line[:-1] if continued else line + "\n")
    texts = {number: "".join(parts).strip() for number, parts in found.items()}
    return texts if all(any(map(each.match, texts.values())) for each in (_QUEUE, _SIGN_OF_A_JOB)) else {}


def read(script: Script) -> Request:
    macros, requests, jobs = Given(), [], 0
    for directive in script.directives:
        (text,) = directive.words
        if queue := _QUEUE.match(text):
            option = Option(directive.where, "queue", text[queue.end() :])
            count, variables = _queued(_expanded(option, macros), script)
            jobs += count
            requests.append(_request(Given(macros | variables), script))
            if requests[-1] != requests[0]:
                option.fail("queues jobs of another size than the first. Quote each size on its own")
        elif found := _ASSIGNMENT.fullmatch(text):
            name = found[1].lower()
            option = Option(directive.where, found[1], found[2])
            # A macro that refers to itself means its earlier value.
            macros[name] = _expanded(option, Given({name: macros[name]})) if name in macros else option
        else:
            Option(directive.where, "the line", text).fail("is not read. Write out the commands that apply")
    return replace(requests[0], array_tasks=max(jobs, 1))


def _expanded(option: Option, macros: Given) -> Option:
    """With the macros that are known."""
    text = option.value
    for _ in range(_MOST_MACROS):
        if not (found := next((each for each in _MACRO.finditer(text) if each[1].lower() in macros), None)):
            return replace(option, value=text)
        text = text[: found.start()] + macros[found[1].lower()].value + text[found.end() :]
        if len(text) > len(option.value) + 50 * classad.MAX_CHARACTERS:
            break
    return option.fail("has macros that refer to themselves or grow too long")


def _queued(option: Option, script: Script) -> tuple[int, dict[str, Option]]:
    """The number of jobs, and the macros that differ from one to the next."""
    found = _ITEMS.fullmatch(option.value)
    if not found or (found[2].strip() and not found[3]):
        option.fail("is not a number of jobs or a list of items")
    count, kind, items = int(found[1] or 1), (found[3] or "").lower(), found[4]
    if kind == "in" and not items.startswith("["):
        count *= len(re.findall(r"[^\s,()]+", items))
    elif kind == "from" and items.startswith("("):
        count *= len(items.strip("()").strip().splitlines())
    elif kind:
        script.note("The items of a queue statement were not counted, so the quote is for one of them.")
    names = re.findall(r"\w+", found[2].lower()) or ["item"]
    return count, {name: Option(option.where, name, "<an item>") for name in names if kind}


def _request(macros: Given, script: Script) -> Request:
    # request_cpus, RequestCpus and +RequestCpus all set one attribute. The form with a plus wins.
    plus_last = sorted(macros.items(), key=lambda each: each[0].startswith(("+", "my.")))
    names = {re.sub(r"^\+|^my\.|_", "", name): option for name, option in plus_last}
    for name, option in names.items():
        if name in ("requestcpu", "requestgpu"):
            option.fail("is misspelt. Write request_cpus or request_gpus")
        if _UNREAD.fullmatch(name):
            script.pass_over(option)

    def text(name: str) -> str:
        value = _expanded(names[name], macros).value if name in names else "undefined"
        value = _MACRO.sub(lambda found: found[2] or found[0], value)
        size = name == "requestmemory" and _SIZE.fullmatch(value)
        return str(float(size[1]) * unit_bytes(size[2]) / MIB) if size else value

    def amount(name: str) -> int | None:
        value = classad.number(text, name)
        if math.isinf(value) or value < 0 or (math.isnan(value) and text(name).lower() != "undefined"):
            names[name].fail("is not a number, or an expression that this file settles")
        return math.ceil(value) if value > 0 else None

    nodes = (text("universe").lower() == "parallel" and amount("machinecount")) or 1
    gpus, mib = amount("requestgpus") or 0, amount("requestmemory")
    model = gpu_model(text("requiregpus") + text("requirements")) if gpus else None
    if "requiregpus" in names and not model:
        script.pass_over(names["requiregpus"])
    return Request(
        scheduler="htcondor",
        num_cores=(amount("requestcpus") or 1) * nodes,
        num_hosts=nodes,
        num_gpus=gpus * nodes,
        gpu_model=model,
        mem_gb=mib and mib * nodes * MIB / GIB,
        time_limit_seconds=min(filter(None, (amount(name.lower()) for name in TIME_LIMITS)), default=None),
        queue=None,
        project=next(
            (text(name).strip('"') for name in ("accountinggroup", "projectname") if name in names), None
        ),
        array_tasks=1,
        licenses=licenses(text("concurrencylimits").strip('"')),
    )
