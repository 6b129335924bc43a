"""What the attributes of Torque's and PBS Pro's jobs mean.

- Cores in PBS Pro: `ncpus`, else `select`. On a Cray, `mppwidth` times `mppdepth`.
- Cores in Torque: `total_execution_slots`, else `exec_host`, `nodes`, `procs` or `ncpus`.
- Hosts: the distinct names in `exec_host`.
- Memory: `mem`, else the sum over `select`, `-L` or `exec_vnode`. In Torque, `pmem` times the cores where
  that is larger. Without any of them, `vmem` or `pvmem`.
- GPUs: `ngpus`, `select`, `exec_gpus`, `nodes`, `-L`, `gpus`, `gpu`, `gres` (per host) or `exec_vnode`.
- Licences: up to 500 named resources, also inside `gres` and `software`.
- Run time: `end` minus `start`, or the used walltime of a job that a `z` record shows suspended. A used
  walltime over five minutes away is reported.
- Project: `project`, else `account`.
- Partition: `Resource_List.partition`. Features: node properties and `Resource_List.feature`.
- Exclusive: `place` with `excl` or `exclhost`, `naccesspolicy=singlejob`, `node_exclusive` or `#excl`.
"""

import functools
import math
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.merge.hosts import Grants
from pipeline.logs.records import Fields, Note, Options, Runs
from pipeline.logs.scan.cells import Cells
from pipeline.logs.scan.text import Array, Text, choose, first_known, positive
from pipeline.schedulers.licenses import license_text, per_distinct
from pipeline.schedulers.unread_gpus import UNREAD_GPUS_NOTE, mention_gpus
from pipeline.settings.model import Site
from pipeline.support.clock import DAY_SECONDS
from pipeline.support.errors import HpccostError
from pipeline.support.units import GIB, unit_bytes

_RESOURCES = """
    select nodes nodect procs ncpus mem pmem ngpus gpus gpu gpu_type gpu_model walltime place naccesspolicy
    partition feature gres mppwidth mppdepth mppnppn software vmem pvmem
""".split()  # noqa: SIM905
TASK_GROUPS = "Resource_Request_2.0"  # Torque's -L
_KEYS = (
    TASK_GROUPS,
    *("user", "group", "account", "project", "queue", "ctime", "etime", "start", "end", "session"),
    *("exec_host", "exec_vnode", "exec_gpus", "total_execution_slots", "Exit_status", "x", "node_exclusive"),
    *(f"resources_used.{name}" for name in ("mem", "cput", "walltime")),
    *(f"Resource_List.{name}" for name in _RESOURCES),
)

_AS_LOGGED = {
    "submit_time": "ctime",
    "eligible_time": "etime",
    "queue": "queue",
    "user": "user",
    "group": "group",
}
GPU_GRES = ("gpu", "gpus")
_MOST_LICENSES = 500
_WORD_BYTES = 8
_SIZE = re.compile(r"(\d+(?:\.\d*)?)([kmgtp]?)([bw]?)", re.IGNORECASE | re.ASCII)
_SLOTS = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")
_WALLTIME_SLACK_SECONDS = 300
_WALLTIME_NOTE = Note(
    "",
    "The logged walltime differs from finish minus start by over five minutes; finish minus start was used, "
    "unless the log records a suspension.",
)
_VIRTUAL_NOTE = Note("", "Jobs that limit only their virtual memory were taken to ask for that much.")
_RUNNING_NOTE = Note(
    "", "Jobs that start but never end were billed up to their deletion, or else to the log's end."
)
_RUNAWAY_NOTE = Note(
    "", "Jobs with no end a day past their time limit were billed up to that limit; a file may be missing."
)
_GPU_ITEM = r'(?i)[\s.:"]\w*gpu\w*"? ?[=:] ?"?[1-9]'
_SLOTS_NOTE = Note(
    "", "exec_host lists fewer cores than the job asked for; the cores that it lists were used."
)


def keys(site: Site) -> tuple[str, ...]:
    """The attributes that `runs_of` reads, as the accounting log spells them."""
    if len(site.license_resources) > _MOST_LICENSES:
        raise HpccostError(f"At most {_MOST_LICENSES} licences are read from PBS logs. Name fewer.")
    return tuple(dict.fromkeys((*_KEYS, *(f"Resource_List.{name}" for name in site.license_resources))))


def runs_of(fields: Fields, options: Options) -> Runs:
    """Fields are `keys`, with times in epoch seconds, and `id`.

    `type` is R for a run that was requeued. `state`, where a form has one, is used as it is.
    """
    job_id, start, finish = fields["id"], fields.numbers("start"), fields.numbers("end")
    fields.reject(~job_id.starts_with(b"0123456789"), "the job id is no number")
    fields.skip(is_array_parent(job_id), "array_parent")
    fields.reject(np.isnan(finish) & (start != 0), "no end time; the record may be cut short")
    exec_host, walltime = fields["exec_host"], fields["resources_used.walltime"].seconds()
    unplaced = ~exec_host.present & np.isnan(walltime)
    fields.skip((start == 0) | (unplaced & (np.isnan(start) | fields["session"].present)), "never_started")

    def asked(name: str) -> Text:
        return fields[f"Resource_List.{name}"]

    select, nodes = asked("select"), asked("nodes")
    chunk_cores, chunk_bytes, chunk_gpus, gpu_model = select.apply(parse_select, float, float, float, str)
    node_count, node_cores, node_gpus, properties = nodes.apply(parse_nodes, float, float, float, str)
    task_cores, task_bytes, task_gpus = fields[TASK_GROUPS].apply(_task_groups, float, float, float)
    grants = _grants(exec_host)
    listed, ncpus = positive(grants.core_counts()), positive(asked("ncpus").numbers())
    wanted = np.where(
        select.present,
        first_known(ncpus, chunk_cores),
        first_known(node_cores, task_cores, positive(asked("procs").numbers()), ncpus),
    )
    slots = positive(fields.numbers("total_execution_slots"))
    # Old Torque lists one slot for a job that asked for `ncpus` of a shared-memory host.
    by_request = select.present | (~nodes.present & np.isnan(slots) & (listed == 1))
    cores = np.where(by_request, first_known(wanted, listed), first_known(slots, listed, wanted))
    hosts = first_known(positive(grants.host_counts()), node_count)
    # On a Cray, exec_host is the login node that launched the job.
    width, depth, per_node = (positive(asked(f"mpp{name}").numbers()) for name in ("width", "depth", "nppn"))
    cray = width * np.fmax(depth, 1) > cores
    cores, hosts = np.where(cray, (width * np.fmax(depth, 1), np.ceil(width / per_node)), (cores, hosts))
    per_process = np.where(select.present, np.nan, _bytes(asked("pmem")) * cores)  # only a limit in PBS Pro
    counts = [
        asked("ngpus").numbers(),
        chunk_gpus,
        np.bincount(Cells.split(fields["exec_gpus"], b"+").flatten()[0], minlength=len(fields)),
        node_gpus,
        task_gpus,
        *(asked(name).leading_numbers() for name in ("gpus", "gpu")),
        asked("nodect").apply(parse_nodes, float, float, float, str)[2],
        asked("gres").apply(_gres_gpus, float)[0] * np.fmax(hosts, 1),
    ]
    gpus = first_known(*map(positive, counts))
    size = np.fmax(first_known(_bytes(asked("mem")), chunk_bytes, task_bytes), per_process)
    mentioned = _mention_gpus(fields, np.isnan(gpus))
    size, gpus = _fill_from_vnodes(fields["exec_vnode"].only(np.isnan(size) | mentioned), size, gpus)
    virtual = np.where(np.isnan(size), np.fmax(_bytes(asked("vmem")), _bytes(asked("pvmem")) * cores), np.nan)
    limit = positive(asked("walltime").seconds())
    unended = fields["state"].present & fields["type"].present
    runaway = unended & (finish - start > limit + DAY_SECONDS)
    finish = np.where(runaway, start + limit, finish)
    exit_status, project = fields.numbers("Exit_status"), fields["project"]
    columns = {
        **fields.as_logged(_AS_LOGGED, options),
        "job_id": job_id.strings(),
        "num_cores": cores,
        "num_hosts": hosts,
        "num_gpus": gpus,
        "gpu_model": pc.coalesce(gpu_model, asked("gpu_model").strings(), asked("gpu_type").strings()),
        "licenses": _licenses(fields, options.site),
        "requested_mem_gb": first_known(size, virtual) / GIB,
        "start_time": start,
        "finish_time": finish,
        "used_mem_gb": _bytes(fields["resources_used.mem"]) / GIB,
        "cpu_seconds": fields["resources_used.cput"].seconds(),
        "project": pc.coalesce(
            project.only(~project.matches("^_pbs_project_default$")).strings(), fields["account"].strings()
        ),
        "state": pc.coalesce(fields["state"].strings(), _states(fields, exit_status, select.present)),
        "exit_status": exit_status,
        "time_limit_seconds": limit,
        "partition": asked("partition").partition(b":")[0].strings(),
        "features": _joined(properties, pc.replace_substring(asked("feature").strings(), ":", ",")),
    }
    if options.all_columns:
        columns["hosts"] = grants.joined_names()
        columns["resource_request"] = pc.coalesce(select.strings(), nodes.strings())
    exclusive = (
        asked("place").matches(r"(^|:)excl(host)?(:|$)")
        | asked("naccesspolicy").matches("^single(job|task)$")
        | fields["x"].matches("naccesspolicy:single(job|task)")
        | fields["node_exclusive"].starts_with(b"Tt")
        | nodes.only(nodes.contains(b"#")).matches("#excl")
    )
    mentioned |= mention_gpus(Text.of(columns["features"])) | mention_gpus(asked("gres"))
    notes = {
        _WALLTIME_NOTE: np.abs(finish - start - walltime) > _WALLTIME_SLACK_SECONDS,
        _SLOTS_NOTE: cores < wanted,
        _VIRTUAL_NOTE: virtual > 0,
        _RUNNING_NOTE: unended & ~runaway,
        _RUNAWAY_NOTE: runaway,
        UNREAD_GPUS_NOTE: np.isnan(gpus) & mentioned,
    }
    # A requeued job that is deleted while it waits gets an E record from its last start to the deletion.
    doubtful = select.present & (finish - start - walltime > _WALLTIME_SLACK_SECONDS)
    found = Runs(fields, columns, notes, grants, exclusive, doubtful=doubtful, identity=identity(job_id))
    # PBS Pro stops its walltime while a job is suspended.
    found.active_seconds = np.where((walltime > 0) & (walltime < finish - start), walltime, np.nan)
    return found


def _licenses(fields: Fields, site: Site) -> pa.Array:
    if not (names := site.license_resources):
        return pa.nulls(len(fields), pa.string())
    columns = (fields[f"Resource_List.{name}"] for name in ("gres", "software", *names))
    return per_distinct(functools.partial(held_licenses, names), *columns)


def held_licenses(names: Sequence[str], gres: str, software: str, *counts: str) -> str | None:
    """From a count for each of `names`, and from Moab's lists. All are for the whole job."""
    listed = {name.lower(): count for _, name, count in gres_items(f"{gres}%{software}")}
    found = ((name, count or listed.get(name.lower(), "")) for name, count in zip(names, counts, strict=True))
    return license_text((name, float(count)) for name, count in found if re.fullmatch(r"\d*\.?\d+", count))


def _mention_gpus(fields: Fields, among: Array) -> Array:
    """Sites name GPU resources as they like, so the whole record is searched."""
    records = fields.records.text.take(fields.rows).only(among).binary()
    # A plain word is found many times faster than a pattern.
    found = np.array(
        pc.or_(*(pc.match_substring_regex(records, word) for word in ("gpu", "GPU"))).fill_null(False)
    )
    found[found] = pc.match_substring_regex(records.filter(found), _GPU_ITEM)
    return found


def is_array_parent(job_id: Text) -> Array:
    """Its id has empty brackets, as in `12[].server`."""
    return np.asarray(job_id.partition(b"[")[1].byte(0) == ord("]"))


def identity(job_id: Text) -> Text:
    """The id up to its server's name: logs differ in whether a domain follows."""
    return Text(job_id.data, job_id.start, job_id.partition(b".")[1].partition(b".")[0].end)


def _fill_from_vnodes(vnodes: Text, size: Array, gpus: Array) -> tuple[Array, Array]:
    """Any missing bytes and GPUs, from `(a:mem=8gb:ngpus=1)+(b:mem=8gb)`."""
    rows = np.flatnonzero(vnodes.present)
    job, entries = Cells.split(vnodes.take(rows), b"+").flatten()
    granted = entries.strip(b"()").pairs(b":", ("mem", "ngpus"))

    def total(values: Array) -> Array:
        return positive(np.bincount(rows[job], np.where(np.isnan(values), 0, values), len(size)))

    granted_bytes, granted_gpus = total(_bytes(granted["mem"])), total(granted["ngpus"].numbers())
    return first_known(size, granted_bytes), first_known(gpus, granted_gpus)


def _states(fields: Fields, status: Array, pro: Array) -> pa.Array:
    """Each job's state.

    PBS Pro and Torque number the scheduler's own outcomes differently: -11 is a rerun or a time limit.
    """
    return choose(
        [
            ((fields["type"].byte(0) == ord("R")) | (status == -3) | (pro & (status == -11)), "REQUEUED"),
            (status == np.where(pro, -29, -11), "TIMEOUT"),
            (status == np.where(pro, -27, -10), "OUT_OF_MEMORY"),
            (status == 256 + 15, "CANCELLED"),  # qdel sends SIGTERM
            (np.abs(status) > 0, "FAILED"),
        ],
        "COMPLETED",
    )


def _joined(first: pa.Array, second: pa.Array) -> pa.Array:
    return pc.coalesce(pc.binary_join_element_wise(first, second, ","), first, second)


def _bytes(text: Text) -> Array:
    values, rest = text.sizes()
    unit = rest.sole_letter()
    factor = np.select([unit == ord("w"), (unit == ord("b")) | ~rest.present], [_WORD_BYTES, 1], np.inf)
    return positive(values * factor)


def _grants(exec_host: Text) -> Grants:
    job, entries = Cells.split(exec_host, b"+").flatten()
    hosts, slots = entries.partition(b"/")
    return Grants.of(len(exec_host), job, hosts, slots.apply(_slot_count, float)[0])


@functools.lru_cache(maxsize=2**14)
def _slot_count(slots: str) -> tuple[float]:
    """`7` is one core, `0-3,7` five, and PBS Pro's `0*8` eight."""
    if "*" in slots:
        return (_number(slots.partition("*")[2]),)
    return (sum(abs(int(last or first) - int(first)) + 1 for first, last in _SLOTS.findall(slots)) or 1,)


def gres_items(text: str) -> Iterator[tuple[str, str, str]]:
    """Each item of Moab's `gres=gpu:2%scratch:10`, its name and its count. A count may also follow @ or +."""
    for item in re.split(r"%|\+(?=[A-Za-z])", text):
        name, count = (*re.split("[:@+]", item, maxsplit=1), "1")[:2]
        yield item, name, count


def _gres_gpus(text: str) -> tuple[float]:
    counts = (count for _, name, count in gres_items(text) if name.lower() in GPU_GRES)
    return (sum(float(count) for count in counts if count.isdecimal()),)


def _number(text: str) -> float:
    return float(text) if text.isdecimal() else math.inf


def size_bytes(text: str) -> float:
    if not (found := _SIZE.fullmatch(text)):
        return math.inf
    return float(found[1]) * unit_bytes(found[2]) * (_WORD_BYTES if found[3].lower() == "w" else 1)


def parts(text: str) -> Iterator[tuple[float, dict[str, str]]]:
    """`2:a=1:b+host:a=3` as each part's count and items. A part that opens with no number counts once."""
    for part in text.split("+"):
        first, *rest = part.partition("#")[0].split(":")
        items = (item.partition("=") for item in ([first, *rest] if "=" in first else rest))
        values: dict[str, str] = {}
        for name, _, value in items:  # `gpu=4:gpu` is a count and a node property
            values[name] = value or values.get(name, "")
        yield float(first) if first.isdecimal() else 1, values


@functools.lru_cache(maxsize=2**14)
def _task_groups(text: str) -> tuple[float, float, float]:
    """Cores, bytes and GPUs of `-L tasks=4:lprocs=16:memory=32gb:gpus=1 -L ...`. Amounts are per task."""
    cores = size = gpus = 0.0
    for group in re.findall(r"tasks=\S+", text):
        for _, items in parts(group):
            tasks = _number(items.get("tasks", "1"))
            cores += tasks * _number(items.get("lprocs", "1").replace("all", "1"))
            size += tasks * size_bytes(items.get("memory") or "0")
            gpus += tasks * _number(items.get("gpus") or "0")
    return cores or math.nan, size or math.nan, gpus


@functools.lru_cache(maxsize=2**14)
def parse_select(text: str) -> tuple[float, float, float, str | None]:
    """Cores, bytes, GPUs and GPU model of PBS Pro's chunks."""
    cores = size = gpus = 0.0
    model = None
    for count, items in parts(text) if text else ():
        cores += count * _number(items.get("ncpus", "1"))
        size += count * size_bytes(items["mem"]) if "mem" in items else 0
        gpus += count * _number(items["ngpus"]) if "ngpus" in items else 0
        model = model or items.get("gpu_model") or items.get("gpu_type")
    return cores or math.nan, size or math.nan, gpus, model


@functools.lru_cache(maxsize=2**14)
def parse_nodes(text: str) -> tuple[float, float, float, str | None]:
    """Nodes, cores, GPUs and node properties of Torque's `nodes`."""
    nodes = cores = gpus = 0.0
    properties: dict[str, None] = {}
    for count, items in parts(text) if text else ():
        nodes += count
        cores += count * _number(items.get("ppn", "1"))
        gpus += count * _number(items.get("gpus") or items.get("gpu") or "0")
        properties |= {name: None for name, value in items.items() if name and not value}
    return nodes or math.nan, cores or math.nan, gpus, ",".join(properties) or None
