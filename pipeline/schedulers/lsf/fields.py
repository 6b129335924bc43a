"""What the fields of LSF's JOB_FINISH records mean.

- Cores: the entries of the execution host list (`16*host` is 16), or the allocated slots if they are more.
- Hosts: the distinct names in that list.
- Memory: the first `mem` in `rusage[]` of the effective request, else of the submitted one. A unit, or a
  suffix `/host`, `/task` or `/job`, overrides the settings. A compound request is averaged over its slots.
  `jobs/bare_memory.py` chooses the unit of bare numbers.
- GPUs: `ngpus_physical` and the older `ngpus_*`. They are per host, unless the suffix or `memory_scope`
  says task.
- Licence tokens: per job, unless a suffix or `license_scope` says otherwise.
- Run time: finish minus start. It is runTime where that is over 30 seconds less, which means suspension.
- Peak: maxRMem.
- Exclusive: `bsub -x`.
"""

import functools
import math
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.jobs.columns import RUSAGE_COUNTERS
from pipeline.logs.merge.hosts import Grants
from pipeline.logs.records import Fields, Note, Options, Runs
from pipeline.logs.scan.cells import Cells
from pipeline.logs.scan.text import Array, Text, choose, first_known, positive
from pipeline.schedulers.licenses import per_distinct
from pipeline.schedulers.lsf.licenses import RUSAGE, TERM, default_scope, reserved
from pipeline.schedulers.lsf.whole_log import BARE_MEMORY, UNIT_NOTE
from pipeline.schedulers.unread_gpus import GPU_WORD, UNREAD_GPUS_NOTE, mention_gpus
from pipeline.settings.model import Site
from pipeline.support.units import GIB, KIB, unit_bytes

_AS_LOGGED = {"queue": "queue", "project": "projectName", "user": "userName"}
_AS_LOGGED |= {name: name for name in RUSAGE_COUNTERS}
_EXCLUSIVE_OPTION = 0x40
_DONE = 64
_STATES = {  # by exitInfo
    "PREEMPTED": (1,),
    "TIMEOUT": (5, 12),
    "DEADLINE": (6,),
    "CANCELLED": (8, 9, 14, 15),
    "REQUEUED": (10, 11),
    "OUT_OF_MEMORY": (16,),
}
# runTime falls a few seconds short of finish minus start in jobs that were never suspended.
_DISPATCH_SECONDS = 30

SCOPES = {"": 0, "host": 1, "task": 2, "job": 3}
_AMOUNT = r" ?= ?\(? ?(\d+\.?\d*) ?(?:([kmgtp])b?\b)?(?:[ \d.kmgtb]{0,200}\))?(?:/(host|task|job))?"
_MEMORY = re.compile(rf"(?<![\w.])mem{_AMOUNT}")
_GPUS = re.compile(rf"\b(?:n|num_)?gpus?(?:_physical|_excl_[pt]|_shared)?{_AMOUNT}")
_GPU_MODEL = re.compile(r"""\b(?:gmodel|gpu_model\d*) ?==? ?['"]*([\w.-]+)""", re.IGNORECASE)


class _Requests(NamedTuple):
    """For each job, the values of `parse_request`, and two more."""

    amount: Array
    unit_size: Array
    memory_scope: Array
    gpus: Array
    gpu_scope: Array
    gpu_model: pa.Array
    with_tokens: pa.Array  # the requirement itself, where it has licences
    with_gpus: pa.Array  # and where it speaks of GPUs


def runs_of(fields: Fields, options: Options) -> Runs:
    fields.skip(fields.numbers("startTime") == 0, "never_started")
    fields = fields.undecided()
    start, finish, submit = (fields.numbers(name) for name in ("startTime", "eventTime", "submitTime"))
    index, status = fields.numbers("idx"), fields.numbers("jStatus")
    fields.reject(
        ~np.isfinite(fields.numbers("jobId") + index + status), "jobId, idx or jStatus is no number"
    )

    listed, allocated = fields["execHosts"], fields["allocSlots"]
    grants = _grants(listed)
    tasks = first_known(positive(grants.core_counts()), fields.numbers("numProcessors"))
    differs = allocated.hashes() != listed.hashes()
    if (larger := _grants(allocated.only(differs)).core_counts() > tasks).any():
        spans = np.where(larger, [allocated.start, allocated.end], [listed.start, listed.end])
        grants = _grants(Text(listed.data, *spans))
    hosts = positive(grants.host_counts())

    effective = fields["effectiveResReq"]
    request = _requests(effective, options.site)
    if (silent := np.isnan(request.amount)).any():
        request = _filled_in(request, _requests(fields["resReq"].only(silent), options.site))
    amount, unit_size, memory_scope, gpus, gpu_scope, gpu_model, with_tokens, with_gpus = request
    scope = options.site.lsf.memory_scope
    times = np.stack([np.nan_to_num(hosts, nan=1), tasks, np.ones(len(fields))])
    memory = positive(amount) * _times(times, memory_scope, scope)

    licenses = per_distinct(functools.partial(reserved, options.site), Text.of(with_tokens), tasks, times[0])

    ran, span = fields.numbers("runTime"), finish - start
    cpu = [fields.numbers(name) for name in ("ru_utime", "ru_stime")]
    reason = fields.numbers("exitInfo")
    wait_status = _whole(fields.numbers("exitStatus"))
    signal, exit_code = wait_status & 0x7F, wait_status >> 8
    suffix = pc.binary_join_element_wise("[", fields["idx"].only(index > 0).strings(), "]", "")
    columns = {
        **fields.as_logged(_AS_LOGGED, options),
        "job_id": pc.binary_join_element_wise(fields["jobId"].strings(), suffix.fill_null(""), ""),
        "num_cores": np.fmax(tasks, grants.core_counts()),
        "num_hosts": hosts,
        "num_gpus": np.ceil(gpus * _times(times, gpu_scope, "task" if scope == "task" else "host")),
        "gpu_model": gpu_model,
        "licenses": licenses,
        "requested_mem_gb": memory * unit_size / GIB,
        "submit_time": submit,
        "eligible_time": submit + np.fmax(fields.numbers("ineligiblePendTime"), 0),
        "start_time": start,
        "finish_time": finish,
        "run_seconds": np.where((ran > 0) & (ran < span - _DISPATCH_SECONDS), ran, span),
        "used_mem_gb": positive(fields.numbers("maxRMem")) * KIB / GIB,
        "cpu_seconds": np.where(cpu[0] >= 0, cpu[0] + np.fmax(cpu[1], 0), np.nan),
        "state": choose(
            [
                (status == _DONE, "COMPLETED"),
                *((np.isin(reason, codes), word) for word, codes in _STATES.items()),
            ],
            "FAILED",
        ),
        "exit_status": np.where(signal, 128 + signal, exit_code).astype(float),
        "time_limit_seconds": positive(fields.numbers("runLimit")),
    }
    if options.all_columns:
        columns["hosts"] = grants.joined_names()
        columns["resource_request"] = pc.coalesce(effective.strings(), fields["resReq"].strings())
    note = Note(
        "site.lsf.memory_scope",
        f"LSF does not log what a memory request covers; in parallel jobs it was taken as per {scope}.",
    )
    license_note = Note(
        "site.lsf.license_scope",
        f"In parallel jobs, licence tokens with no stated scope were taken as per {default_scope(options.site)}.",
    )
    bare = np.where(np.isnan(unit_size), memory, np.nan)
    return Runs(
        fields,
        columns,
        notes={
            note: (memory > 0) & (memory_scope == 0) & (tasks > 1),
            UNIT_NOTE: bare > 0,
            UNREAD_GPUS_NOTE: mention_gpus(Text.of(with_gpus).only(~(gpus > 0))),
            license_note: np.asarray(licenses.is_valid()) & (tasks > 1),
        },
        grants=grants,
        exclusive=_whole(fields.numbers("options")) & _EXCLUSIVE_OPTION > 0,
        pending={BARE_MEMORY: bare},
        asks_memory=bare > 0,
    )


def _whole(values: Array) -> Array:
    return np.where(np.abs(values) < 2**62, values, 0).astype(np.int64)


def _times(times: Array, scopes: Array, default: str) -> Array:
    """How many times a job holds an amount: its hosts, its tasks or once."""
    return np.asarray(times[np.where(scopes == 0, SCOPES[default], scopes) - 1, np.arange(len(scopes))])


def _grants(host_lists: Text) -> Grants:
    """A host is listed once per slot, or as `16*host`."""
    job, entries = Cells.split(host_lists, b" ").flatten()
    entries = entries.strip(b'"')
    slots, rest = entries.leading_number()
    counted = (rest.byte(0) == ord("*")) & (slots > 0)
    names = Text(entries.data, np.where(counted, rest.start + 1, entries.start), entries.end)
    return Grants.of(len(host_lists), job, names, np.where(counted, slots, 1))


def _requests(requirements: Text, site: Site) -> _Requests:
    def parse(text: str) -> tuple[object, ...]:
        with_tokens = text if reserved(site, text, 1, 1) else None
        return *parse_request(text), with_tokens, text if GPU_WORD.search(text) else None

    return _Requests(*requirements.apply(parse, float, float, int, float, int, str, str, str))


def _filled_in(effective: _Requests, submitted: _Requests) -> _Requests:
    """What `effective` lacks, from `submitted`. An amount brings its own unit and scope."""
    no_memory, no_gpus = np.isnan(effective.amount), np.isnan(effective.gpus)
    return _Requests(
        amount=np.where(no_memory, submitted.amount, effective.amount),
        unit_size=np.where(no_memory, submitted.unit_size, effective.unit_size),
        memory_scope=np.where(no_memory, submitted.memory_scope, effective.memory_scope),
        gpus=np.where(no_gpus, submitted.gpus, effective.gpus),
        gpu_scope=np.where(no_gpus, submitted.gpu_scope, effective.gpu_scope),
        gpu_model=pc.coalesce(effective.gpu_model, submitted.gpu_model),
        with_tokens=pc.coalesce(effective.with_tokens, submitted.with_tokens),
        with_gpus=pc.coalesce(effective.with_gpus, submitted.with_gpus),
    )


@functools.lru_cache(maxsize=2**14)
def parse_request(text: str) -> tuple[float, float, int, float, int, str | None]:
    """Memory, its unit in bytes and its scope; GPUs, their scope and their model."""
    lowered = text.lower()
    gpus, _, gpu_scope = _reserved(lowered, _GPUS) if "gpu" in lowered else (math.nan, math.nan, 0)
    model = _GPU_MODEL.search(text) if gpus > 0 else None
    return *_reserved(lowered, _MEMORY), gpus, gpu_scope, model[1] if model else None


def _reserved(text: str, resource: re.Pattern[str]) -> tuple[float, float, int]:
    """The first amount in `rusage[]`, which is the peak of a phased request and the preferred alternative."""
    if "{" in text and (terms := TERM.findall(text)):
        return _compound([(int(slots), *_reserved(term, resource)) for slots, term in terms])
    for section in RUSAGE.findall(text):
        if found := resource.search(section):
            return float(found[1]), unit_bytes(found[2]) if found[2] else math.nan, SCOPES[found[3] or ""]
    return math.nan, math.nan, 0


def _compound(terms: list[tuple[int, float, float, int]]) -> tuple[float, float, int]:
    """`2*{...} + 8*{...}` as its mean over slots, in the unit of the first term that has an amount."""
    named = [term for term in terms if term[1] > 0]
    if not named:
        return math.nan, math.nan, 0
    _, _, unit, scope = named[0]
    total = sum(
        slots * amount * (1 if math.isnan(own / unit) else own / unit) for slots, amount, own, _ in named
    )
    return total / max(1, sum(term[0] for term in terms)), unit, scope
