"""What the attributes of a job's ClassAd mean.

- Cores: CpusProvisioned, else RequestCpus, else one.
- Memory: RequestMemory. For an expression, the larger of MemoryProvisioned and the peak. Without
  MemoryProvisioned, the expression's value when the job ended.
- GPUs: RequestGPUs. For an expression, GPUsProvisioned, else its value. The model is a DeviceName that the
  job requires.
- Hosts: one. Each node of a parallel job counts as a host, with the size of the first node.
- Run time: LastRemoteWallClockTime, else from JobCurrentStartDate to the end, up to RemoteWallClockTime.
  Suspension is taken off.
- Earlier attempts: the rest of RemoteWallClockTime, as one run from JobStartDate with the last attempt's
  size. The ledger counts that run as a record.
- Peak: ResidentSetSize. It is unknown for a parallel job.
- Time limit: the least of AllowedJobDuration, AllowedExecuteDuration and MaxRuntime.
- Project: AcctGroup, else ProjectName.

Jobs of the scheduler, local and grid universes hold no slot in the pool, and are skipped.
"""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.records import Fields, Note, Options, Records, Runs
from pipeline.logs.scan.text import Array, choose, first_known, positive
from pipeline.schedulers.htcondor import classad
from pipeline.schedulers.licenses import license_text
from pipeline.support.units import GIB, KIB, MIB

TIME_LIMITS = ("AllowedJobDuration", "AllowedExecuteDuration", "MaxRuntime")  # sites define the last
ATTRIBUTES = (
    "ClusterId", "ProcId", "JobStatus", "JobUniverse", "Owner", "AcctGroup", "ProjectName", "LastRemoteHost",
    "QDate", "JobStartDate", "JobCurrentStartDate", "CompletionDate", "EnteredCurrentStatus",
    "RemoteWallClockTime", "LastRemoteWallClockTime", "CumulativeSuspensionTime", "CommittedSuspensionTime",
    "RequestCpus", "RequestMemory", "RequestGPUs", "CpusProvisioned", "MemoryProvisioned", "GPUsProvisioned",
    "MinHosts", "AllRemoteHosts", "RequireGPUs", "Requirements", "ConcurrencyLimits", "ResidentSetSize",
    "ResidentSetSize_RAW", "RemoteUserCpu", "RemoteSysCpu", "CumulativeRemoteUserCpu", "CumulativeRemoteSysCpu",
    "ExitCode", "ExitSignal", "ExitBySignal", *TIME_LIMITS,
)  # fmt: skip
_REMOVED, _COMPLETED = 3, 4
_PARALLEL_UNIVERSE = 11
_UNIVERSES_OUTSIDE_POOL = (7, 9, 12)  # scheduler, grid and local
_CLOCK_SLACK_SECONDS = 60  # by which the wall clock of a single attempt may exceed its dates
_GPU_MODEL = re.compile(r'DeviceName\s*(?:==|=\?=|is)\s*"([^"]+)', re.IGNORECASE)
_LIMIT = re.compile(r"([\w.-]+)(?::(\d{1,9}(?:\.\d*)?))?")
_EXPRESSION_NOTE = Note(
    "",
    "A memory request was an expression. The job got its slot's memory or its peak, whichever is more; "
    "without a logged slot, the expression's value when the job ended.",
)
_EARLIER_NOTE = Note(
    "",
    "HTCondor logs only the total time of a job's earlier attempts, so they are one run from its first start.",
)
_ONE_CORE_NOTE = Note("", "Jobs without RequestCpus were taken to hold one core.")


def runs_of(fields: Fields, ad_of: Callable[[int], classad.Ad], options: Options) -> Runs:
    """`ad_of` gives all of a record's attributes. It is slow, and is called only to evaluate an expression."""
    status = fields.numbers("JobStatus")
    known = np.isfinite(fields.numbers("ClusterId") + fields.numbers("ProcId") + status)
    fields.reject(~known, "ClusterId, ProcId or JobStatus is missing or no number")
    fields.skip(np.isin(fields.numbers("JobUniverse"), _UNIVERSES_OUTSIDE_POOL), "outside_pool")
    started = first_known(
        *(positive(fields.numbers(name)) for name in ("JobCurrentStartDate", "JobStartDate"))
    )
    fields.skip(np.isnan(started) & ~(fields.numbers("RemoteWallClockTime") > 0), "never_started")
    fields.skip(~np.isin(status, (_REMOVED, _COMPLETED)), "still_running")
    fields = fields.undecided()

    def resolved(name: str, granted: Array | None = None) -> Array:
        """An attribute's number. For an expression, what was granted, or else its value."""
        values = fields.numbers(name)
        if granted is not None:
            values = np.where(np.isinf(values) & np.isfinite(granted), granted, values)
        for row in np.flatnonzero(np.isinf(values)):
            values[row] = classad.number(ad_of(fields.rows[row]), name)
        return values

    parallel = fields.numbers("JobUniverse") == _PARALLEL_UNIVERSE
    (listed,) = fields["AllRemoteHosts"].apply(lambda slots: (slots.count(",") + 1,), float)
    nodes = np.where(parallel, np.fmax(fields.numbers("MinHosts"), listed), 1)
    slot_cores, slot_mib = (positive(fields.numbers(f"{each}Provisioned")) for each in ("Cpus", "Memory"))
    cores = first_known(slot_cores, np.ceil(np.maximum(resolved("RequestCpus", slot_cores), 1)))
    gpus = np.ceil(resolved("RequestGPUs", fields.numbers("GPUsProvisioned")))
    peak_kib = positive(first_known(fields.numbers("ResidentSetSize_RAW"), fields.numbers("ResidentSetSize")))
    # A request that follows the job's use, as the default one does, gets a slot sized before that was known.
    mib = resolved("RequestMemory", np.maximum(slot_mib, np.nan_to_num(peak_kib) * KIB / MIB))
    signalled = fields["ExitBySignal"].starts_with(b"tT")
    exit_status = np.where(signalled, 128 + fields.numbers("ExitSignal"), fields.numbers("ExitCode"))
    removed = fields.numbers("JobStatus") == _REMOVED
    demands = (fields[name].only(gpus > 0) for name in ("RequireGPUs", "Requirements"))
    # pandas writes 41 as 41.0.
    ids = (fields[name].partition(b".")[0].strings() for name in ("ClusterId", "ProcId"))
    columns = {
        "job_id": pc.binary_join_element_wise(*ids, "."),
        "user": fields["Owner"].strings(),
        "project": pc.coalesce(fields["AcctGroup"].strings(), fields["ProjectName"].strings()),
        "num_cores": np.nan_to_num(cores, nan=1, posinf=np.inf) * nodes,
        "num_hosts": nodes,
        "num_gpus": gpus * nodes,
        "gpu_model": pc.coalesce(*(each.apply(lambda text: (gpu_model(text),), str)[0] for each in demands)),
        "requested_mem_gb": positive(mib) * nodes * MIB / GIB,
        "used_mem_gb": np.where(nodes > 1, np.nan, peak_kib * KIB / GIB),
        "licenses": fields["ConcurrencyLimits"].apply(lambda text: (licenses(text),), str)[0],
        "time_limit_seconds": np.fmin.reduce([positive(resolved(name)) for name in TIME_LIMITS]),
        "submit_time": fields.numbers("QDate"),
        "state": choose([(removed, "CANCELLED"), (signalled | (exit_status > 0), "FAILED")], "COMPLETED"),
        "exit_status": exit_status,
    }
    if options.all_columns:
        columns["hosts"] = pc.replace_substring_regex(fields["LastRemoteHost"].strings(), "^.*@", "")
    notes = {
        _EXPRESSION_NOTE: np.isinf(fields.numbers("RequestMemory")) & np.isfinite(mib),
        _ONE_CORE_NOTE: np.isnan(cores),
    }
    earlier, last = _attempts(fields)
    return _with_earlier_attempts(Runs(fields, columns | last, notes), earlier)


def _attempts(fields: Fields) -> tuple[dict[str, Array], dict[str, Array]]:
    """The times of a job's earlier attempts, taken together, and of its last. Without any, theirs are NaN."""
    first, completed = (positive(fields.numbers(name)) for name in ("JobStartDate", "CompletionDate"))
    start = first_known(positive(fields.numbers("JobCurrentStartDate")), first)
    total = fields.numbers("RemoteWallClockTime")
    total[(total == 0) & (completed > 0)] = np.nan
    # A job may be removed long after it last ran, so its end is only an upper bound.
    span = first_known(completed, fields.numbers("EnteredCurrentStatus")) - start
    last = np.fmin(first_known(fields.numbers("LastRemoteWallClockTime"), span), total).round()
    earlier = (total - last).round()
    earlier[earlier <= np.where(first < start, 0, _CLOCK_SLACK_SECONDS)] = np.nan
    began = np.minimum(first_known(first, start), start - earlier)

    paused, last_paused = (
        np.fmax(fields.numbers(f"{each}SuspensionTime"), 0) for each in ("Cumulative", "Committed")
    )
    last_paused = np.fmax(last_paused, paused - np.nan_to_num(earlier)).clip(0, last)
    cpu, all_cpu = (
        fields.numbers(f"{each}RemoteUserCpu") + np.nan_to_num(fields.numbers(f"{each}RemoteSysCpu"))
        for each in ("", "Cumulative")
    )
    return {
        "eligible_time": np.full(len(fields), np.nan),
        "start_time": began,
        "finish_time": began + earlier,
        "run_seconds": earlier - (paused - last_paused).clip(0, earlier),
        "cpu_seconds": all_cpu - cpu,
        "exit_status": np.full(len(fields), np.nan),
    }, {
        "eligible_time": began + earlier,
        "start_time": start,
        "finish_time": start + last,
        "run_seconds": last - last_paused,
        "cpu_seconds": cpu,
    }


def _with_earlier_attempts(runs: Runs, earlier: dict[str, Array]) -> Runs:
    """Earlier attempts get a record of their own, since a window or another export may take only one run."""
    fields, retried = runs.fields, np.isfinite(earlier["finish_time"])
    copies = np.ones(len(fields.records.text), int)
    copies[fields.rows] += retried
    records = Records(fields.records.text.take(np.repeat(np.arange(len(copies)), copies)))
    records.codes, records.verdicts = np.repeat(fields.records.codes, copies), fields.records.verdicts
    job = np.repeat(np.arange(len(fields)), 1 + retried)
    is_earlier = np.diff(job, append=-1) == 0
    columns = {name: values.take(job) for name, values in runs.columns.items()}
    columns |= {name: np.where(is_earlier, values[job], columns[name]) for name, values in earlier.items()}
    columns["state"] = pc.if_else(pa.array(is_earlier), "REQUEUED", columns["state"])
    notes = {note: mask[job] for note, mask in runs.notes.items()} | {_EARLIER_NOTE: is_earlier}
    return Runs(Fields.of(records, {}, records.undecided()), columns, notes)


def gpu_model(requirement: str) -> str | None:
    return found[1] if (found := _GPU_MODEL.search(requirement)) else None


def licenses(limits: str) -> str | None:
    """`verdi,VCS:2` as `vcs=2,verdi=1`; None for an expression."""
    found = [_LIMIT.fullmatch(item) for item in limits.lower().replace(",", " ").split()]
    tokens = [(each[1], float(each[2] or 1)) for each in found if each and each[1] != "undefined"]
    return license_text(tokens) if all(found) else None
