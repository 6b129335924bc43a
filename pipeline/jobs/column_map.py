"""`site.columns`: which of a table's own columns hold ours, and a first guess at that."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from pipeline.settings.model.site import JobColumn, Site
from pipeline.support.errors import HpccostError
from pipeline.support.units import PREFIXES, unit_gib
from pipeline.tables.titles import column_key

_SIZES = {"b": unit_gib("")} | {
    prefix + rest: unit_gib(prefix) for prefix in PREFIXES.lower() for rest in ("", "b", "ib")
}
_DURATIONS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86_400}
_DURATIONS |= {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400}
DATE_ORDERS = {"dmy": "31/01/2026", "mdy": "01/31/2026"}  # each with a date that can be read in no other way
_UNITS = {"gb": _SIZES, "seconds": _DURATIONS, "time": _DURATIONS | dict.fromkeys(DATE_ORDERS, 1)}

# What the key of a title may look like, the surest first.
_GUESSES = {
    "job_id": ("jobid|idjob", "job(number|no|idraw)?|j?id"),
    "num_cores": (r"\w*(cores|cpus|procs|processors)(alloc\w*|used)",
                  r"\w*(cores?|cpus?|procs?|processors|slots)(req\w*|count|cnt|num|a|r)?"),
    "num_gpus": (r"(n|num|alloc|req)?gpus?(alloc\w*|req\w*|count|num)?", r"\w*gpus\w*"),
    "num_hosts": (r"(n|num|alloc|req)?(node|host)s(alloc\w*|req\w*|used)?|(node|host)(count|cnt|num)",),
    "max_mem_gb": (r"\w*(req\w*mem|mem\w*req)\w*", r"mem(ory)?(alloc\w*)?([kmg]i?b)?"),
    "submit_time": (r"\w*(submit|submission|queued|qtime)\w*",),
    "start_time": (r"(job|time)?(start|begin)\w*",),
    "finish_time": (r"(job|time)?(end|finish|complet)\w*",),
    "run_seconds": (r"(elapsed|duration|runtime|runsec)\w*", r"wall(time|clock)(used)?"),
    "time_limit_seconds": (r"timelimit\w*|req\w*(time|wall\w*)|wall\w*req\w*",),
    "queue": (r"(queue|partition)(name)?",),
    "project": (r"(project|account)(name|id)?",),
    "user": (r"(user|owner)(name|id)?|iduser|uid",),
    "state": (r"(job)?(state|status)",),
}  # fmt: skip
# Titles that hint at GPUs or memory. If such a column is not mapped, the ledger says so.
ABOUT = {"num_gpus": "gpu|^[gt]res|[gt]res$", "max_mem_gb": "mem|^tres|tres$"}
_UNIT_GUESSES = {"max_mem_gb": "MB", "run_seconds": "s", "time_limit_seconds": "s"}


@dataclass(frozen=True)
class Column:
    title: str
    factor: float = 1  # from the file's unit to ours
    unit: str = ""
    per: str = ""
    key: str = ""
    since: str = ""


def stated_columns(site: Site) -> dict[str, Column]:
    return {
        name: _column(name, {"from": rule} if isinstance(rule, str) else rule)
        for name, rule in site.columns.items()
    }


def columns_of(site: Site, titles: Collection[str]) -> dict[str, Column]:
    """Those that are stated, and those that the table calls by our names."""
    keys = set(map(column_key, titles))
    by_our_names = {name: Column(name) for name in get_args(JobColumn) if column_key(name) in keys}
    return by_our_names | stated_columns(site)


def _column(name: str, rule: Mapping[Any, str]) -> Column:
    unit, per = rule.get("unit", "").lower(), rule.get("per", "").lower()
    units = _UNITS.get(name.split("_")[-1], {})
    if "from" not in rule:
        raise HpccostError(f"site.columns.{name} needs from, the title of the table's column.")
    if unit and unit not in units and not unit.isdecimal():
        raise HpccostError(f"site.columns.{name}.unit must be {', '.join([*units, 'a whole number'])}.")
    if per not in ("", "core", "host") or (name in ("num_hosts", f"num_{per}s") and per):
        raise HpccostError(f"site.columns.{name}.per must be core or host, and not what the column counts.")
    factor = float(units.get(unit, unit or 1))
    return Column(rule["from"], factor, unit, per, rule.get("key", ""), rule.get("since", ""))


def is_about_size(key: str) -> bool:
    return any(re.search(pattern, key) for pattern in ABOUT.values())


def lacking(names: Collection[str]) -> list[str]:
    """What jobs with these columns still need to be priced."""
    times = {"start_time", "finish_time", "run_seconds"}
    timed = len(times.intersection(names)) > 1 or {"submit_time", "run_seconds"}.issubset(names)
    needed = ("job_id", "num_cores", *(() if timed else ("start_time", "finish_time")))
    return [name for name in needed if name not in names]


def guess(titles: Sequence[str]) -> dict[str, str]:
    keys = {column_key(title)[:40]: title for title in titles}
    found: dict[str, str] = {}
    for name, patterns in _GUESSES.items():
        hits = (
            keys[key] for each in (column_key(name), *patterns) for key in keys if re.fullmatch(each, key)
        )
        if title := next((hit for hit in hits if hit not in found.values()), None):
            found[name] = title
    if {"start_time", "finish_time"}.issubset(found):
        found.pop("run_seconds", None)
    return found


def advice(titles: Sequence[str]) -> str:
    """A map to paste into a config."""
    found, lines = guess(titles), []
    for name, title in found.items():
        shown = title if re.fullmatch(r"[A-Za-z]\w+", title) else json.dumps(title[:100])
        if (unit := _UNIT_GUESSES.get(name)) and column_key(title) != column_key(name):
            shown = f"{{from: {shown}, unit: {unit}}}  # check the unit"
        lines.append(f"    {name}: {shown}")
    lines += [f"    # {name}: which column?" for name in (*lacking(found), *ABOUT) if name not in found]
    if lacking(found):
        lines += [
            f"  # Its first row: {json.dumps(titles[:50])[:1000]}",
            "  # If those are no titles, list some in header: [a, b, c]",
        ]
    return (
        "To read it as a table of jobs, check this map and put it in your config (see docs/job-table.md):\n"
        + "\n".join(["site:", "  columns:", *lines])
    )
