"""What sacct's columns mean. Fields have sacct's names in lower case.

As numbers, times and durations are in seconds, and `tresusageintot` is the peak memory in GiB.

- Cores and hosts: AllocTRES, else NCPUS and NNodes or NodeList, else the request. If a file is cut inside
  AllocTRES's CPU count, a larger NCPUS is used.
- Memory: AllocTRES, else ReqTRES, else ReqMem (per CPU with `c`, per node with `n`, else a total). Zero is
  no request.
- GPUs: `gres/gpu`, else the sum of typed entries. Failing those: AllocGRES, a site's own column such as
  GPUs, ReqTRES, ReqGRES or Gres (per node unless they say otherwise), or the options in SubmitLine.
- Run time: Elapsed. It is End minus Start where Elapsed is over an hour more and End is after Start. Jobs
  that have run for over 30 days with no limit are listed in the ledger.
- Times: in the hour that autumn repeats, Elapsed and Submit pick the reading. Times without seconds need
  Elapsed.
- Peak: that of the largest step. It is TRESUsageInTot, else AveRSS or MaxRSS times NTasks. It is left empty
  where only that multiple of MaxRSS exceeds the allocation.
- Exit status: the code, or 128 plus the signal.
"""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.formats import Unreadable
from pipeline.logs.records import PART, Fields, Note, Options, Runs
from pipeline.logs.scan import clocks
from pipeline.logs.scan.text import Array, Text, first_known, positive
from pipeline.schedulers.licenses import per_distinct
from pipeline.schedulers.slurm.gpus import read_gpus, unread_gpus
from pipeline.schedulers.slurm.resources import feature_names, held_licenses, host_count, tres_gpus
from pipeline.schedulers.slurm.submit_line import read_submit_lines
from pipeline.schedulers.slurm.whole_log import RAW_ID, TASK_ID
from pipeline.schedulers.unread_gpus import UNREAD_GPUS_NOTE
from pipeline.support.clock import CLOCK_CHANGE_SECONDS, DAY_SECONDS, Clock, run_to_utc, to_utc
from pipeline.support.units import GIB, MIB

EXPORT_COLUMNS = (
    "JobID,JobIDRaw,Cluster,Partition,Account,User,State,ExitCode,Submit,Eligible,Start,End,ElapsedRaw,"
    "Suspended,Timelimit,NNodes,NCPUS,NTasks,ReqMem,ReqTRES,AllocTRES,TotalCPU,MaxRSS,TRESUsageInTot,NodeList"
)
EXPORT_COMMAND = (
    "TZ=UTC SLURM_TIME_FORMAT=standard sacct --allusers --duplicates --parsable2 --noconvert "
    f"--starttime START --endtime END --format={EXPORT_COLUMNS}"
)
_NEEDED = {
    "JobID": {"jobid", "jobidraw"},
    "Start": {"start", "end", "submit"},
    "End or Elapsed": {"end", "elapsed", "elapsedraw"},
    "Start or Elapsed": {"start", "elapsed", "elapsedraw"},
    "AllocTRES or NCPUS": {"alloctres", "ncpus", "alloccpus", "reqtres", "reqcpus"},
}
# Some versions print the flag that marks --mem-per-cpu as part of the size.
_PER_CPU_FLAG_BYTES = 2**31 * MIB
_AS_LOGGED = {
    "queue": "partition",
    "project": "account",
    "user": "user",
    "cluster": "cluster",
    "group": "group",
    "hosts": "nodelist",
    "resource_request": "reqtres",
}
_TRES_KEYS = ("cpu", "mem", "node", "billing")
_REQUESTED_NOTE = Note(
    "",
    "The export has no allocated CPUs, so requested ones were used; exclusive jobs held more than that.",
)
_SUBMITTED_NOTE = Note("", "The GPUs of some jobs stand only in their submit line, and were read from there.")
_ELAPSED_NOTE = Note("", "Elapsed is over an hour more than End minus Start; End minus Start was used.")
_RUNAWAY_NOTE = Note(
    "",
    "Jobs shown as running over a day past their time limit were billed up to that limit; "
    "sacctmgr show runawayjobs lists such jobs.",
)
_LONG_RUNNING_NOTE = Note(
    "",
    "Jobs shown as running for over 30 days with no time limit were billed in full; "
    "check them with sacctmgr show runawayjobs.",
)
_PEAK_NOTE = Note(
    "",
    "MaxRSS is one task, and for all tasks it would exceed the allocation, so the peak was left empty. "
    "An export with TRESUsageInTot has the real one.",
)


def refusal(problem: str) -> Unreadable:
    return Unreadable(f"{problem}, so it cannot be priced. Export it again with:\n  {EXPORT_COMMAND}")


def check_columns(names: Collection[str]) -> None:
    if missing := [label for label, any_of in _NEEDED.items() if any_of.isdisjoint(names)]:
        raise refusal(f"is sacct output without these columns: {'; '.join(missing)}")


def runs_of(fields: Fields, options: Options) -> Runs:
    id_column = "jobid" if "jobid" in fields else "jobidraw"
    fields.reject(~fields[id_column].starts_with(b"0123456789"), "JobID is no job id")
    fields = fields.undecided()
    ids = fields[id_column]
    job_ids = ids.partition(b".")[0]
    is_step, family = job_ids.end < ids.end, job_ids.hashes()
    fields.skip(is_step, "step")
    steps, fields, job_ids = fields.where(is_step), fields.where(~is_step), job_ids.take(~is_step)

    elapsed = first_known(fields.numbers("elapsedraw"), fields["elapsed"].seconds())
    limit = positive(
        first_known(fields["timelimit"].seconds(), fields.numbers("timelimitraw", Text.leading_numbers) * 60)
    )
    times, notes = _times(fields, elapsed, limit, options.site.timezone)
    shape, requested_only = _shape(fields)
    (state,) = fields["state"].apply(_state, str)
    fields.skip(_never_started(fields, times["start_time"], elapsed, shape["num_cores"]), "never_started")
    fields.skip(job_ids.contains(b"["), "array_range")
    fields.skip(np.isnan(times["finish_time"]) & np.isfinite(times["start_time"]), "still_running")

    gpus, model, licenses = read_submit_lines(fields["submitline"], shape["num_hosts"], options.site)
    notes[_SUBMITTED_NOTE] = np.isnan(shape["num_gpus"]) & (gpus > 0)
    shape["num_gpus"] = first_known(shape["num_gpus"], gpus)
    shape["gpu_model"] = pc.coalesce(shape["gpu_model"], model)
    shape["licenses"] = _licenses(fields, licenses)
    notes[UNREAD_GPUS_NOTE] = unread_gpus(fields, shape["num_gpus"])

    peaks, notes[_PEAK_NOTE], parts = _fold_steps(
        steps, family[is_step], fields, family[~is_step], times | shape, options.site.timezone
    )
    code, after_code = fields["exitcode"].leading_number()
    signal = after_code.slice(1).numbers()
    cpu, user, system = (fields.numbers(f"{kind}cpu", Text.seconds) for kind in ("total", "user", "system"))
    columns = {
        **fields.as_logged(_AS_LOGGED, options),
        "job_id": job_ids.strings(),
        **shape,
        **times,
        "used_mem_gb": peaks,
        "cpu_seconds": positive(first_known(cpu, user + system)),  # an export without steps prints zero
        "ru_utime": user,
        "ru_stime": system,
        "state": state,
        "exit_status": np.where((code == 0) & (signal > 0), 128 + signal, code),
        "time_limit_seconds": limit,
        "features": fields["constraints"].apply(feature_names, str)[0],
    }
    notes[_REQUESTED_NOTE] = requested_only
    exact, resized = fields["alloctres"].present, np.asarray(pc.is_in(state, pa.array(["RESIZING"])))
    runs = Runs(fields, columns, notes, parts=parts, family=family[~is_step], exact=exact, resized=resized)
    runs.id_kind = np.select(
        [id_column == "jobidraw", job_ids.contains(b"_") | job_ids.contains(b"+")], [RAW_ID, TASK_ID]
    )
    return runs


def _licenses(fields: Fields, submitted: pa.Array) -> pa.Array:
    asked = Text.of(pc.coalesce(fields["licenses"].strings(), submitted))
    lists = (fields[name] for name in ("alloctres", "reqtres"))
    return per_distinct(held_licenses, asked, *(each.only(each.contains(b"/")) for each in lists))


def _state(text: str) -> tuple[str | None]:
    """Without the rest of `CANCELLED by 1000` or `CANCELLED+`."""
    return (text.strip().partition(" ")[0].rstrip("+").upper() or None,)


def _clock(fields: Fields, name: str) -> Clock:
    if name in fields.parsed:
        return Clock(positive(fields.numbers(name)), np.zeros(len(fields), bool))
    return clocks.read_times(fields[name])


def _times(
    fields: Fields, elapsed: Array, limit: Array, timezone: str
) -> tuple[dict[str, Array], dict[Note, Array]]:
    submit, eligible = (to_utc(_clock(fields, name), timezone) for name in ("submit", "eligible"))
    suspended = np.nan_to_num(fields.numbers("suspended", Text.seconds), posinf=0)
    began, ended, span = _clock(fields, "start"), _clock(fields, "end"), elapsed + suspended
    start, end = run_to_utc(submit, began, ended, span, timezone)
    local, guessed = began.local, np.zeros(len(fields), bool)
    if "start" not in fields:
        start, guessed = clocks.missing_start(
            end if "end" in fields else None, span, first_known(eligible, submit)
        )
        local = ended.local if "end" in fields else _clock(fields, "submit").local
        fields.skip(np.isnan(end) & ~guessed & (elapsed > 0), "still_running")
    # An end before the start is corrupt, unless it is the hour lost by reading local times in another zone.
    corrupt = (end < start) & (end + CLOCK_CHANGE_SECONDS != start + span)
    # An End that equals Start stands in for a missing one in some exports.
    overlong = (end > start) & (elapsed > end - start + CLOCK_CHANGE_SECONDS) & np.isfinite(elapsed)
    runaway = np.isnan(end) & (elapsed > limit + DAY_SECONDS)
    unlimited = np.isnan(end) & np.isnan(limit) & (elapsed > 30 * DAY_SECONDS)
    if (runaway | unlimited).any():  # an export without End gives none for finished jobs either
        running = fields["state"].matches("^ *running") | (~fields["state"].present & ("end" in fields))
        runaway, unlimited = runaway & running, unlimited & running
    elapsed = np.where(overlong, np.maximum(end - start - suspended, 0), np.where(runaway, limit, elapsed))
    span = elapsed + suspended
    times = {
        "submit_time": submit,
        "eligible_time": eligible,
        "start_time": start,
        "finish_time": np.where(corrupt, end, np.fmax(end, start + np.where(end >= start, elapsed, span))),
        "run_seconds": first_known(elapsed, np.maximum(end - start - suspended, 0)),
    }
    notes = {_ELAPSED_NOTE: overlong, _RUNAWAY_NOTE: runaway, _LONG_RUNNING_NOTE: unlimited}
    return times, notes | {clocks.zone_note(timezone): local, clocks.NO_START_NOTE: guessed}


def _never_started(fields: Fields, start: Array, elapsed: Array, cores: Array) -> Array:
    """Which jobs never started. They can still show CPUs, nodes and a Start equal to their End."""
    never = np.isnan(start) & ~(elapsed > 0)
    rows = np.flatnonzero(~(elapsed > 0))
    idle = fields.where(rows)
    nodes, hosts = idle.numbers("allocnodes"), idle["nodelist"]
    unplaced = (
        (nodes == 0) | hosts.matches("^none( assigned)?$") | idle["state"].matches("^(pending|revoked)")
    )
    unknown = ~(nodes > 0) & ~hosts.present & idle["state"].matches("^(cancelled|deadline)")
    never[rows] |= unplaced | ((elapsed[rows] == 0) & (unknown | ~(cores[rows] > 0)))
    return np.asarray(never)


def _count(text: Text) -> Array:
    values, rest = text.sizes()
    return positive(np.where(rest.present, np.inf, values.round()))


def _gib(text: Text, bare: float) -> Array:
    values, rest = text.sizes(bare)
    return positive(np.where(rest.present & (values > 0), np.inf, values)) / GIB


def _shape(fields: Fields) -> tuple[dict[str, Array], Array]:
    """Cores, hosts, memory and GPUs; and where the cores are only those asked for."""
    allocated = fields["alloctres"]
    kind, distinct = allocated.distinct()  # jobs have few shapes
    kinds = Text.of(distinct)
    tres = kinds.pairs(b",", _TRES_KEYS)
    cores, hosts = _count(tres["cpu"])[kind], _count(tres["node"])[kind]
    memory = _gib(tres["mem"], MIB)[kind]
    gpus, model = kinds.only(kinds.contains(b"/")).apply(tres_gpus, float, str)
    shape = {"billing_units": tres["billing"].numbers()[kind]}
    requested_only = np.zeros(len(fields), bool)
    if len(rows := np.flatnonzero(np.isnan(cores + hosts + memory))):
        old = fields.where(rows)
        asked = old["reqtres"].pairs(b",", _TRES_KEYS)
        nodes = first_known(hosts[rows], _count(old["nnodes"]), _count(old["allocnodes"]))
        listed = old["nodelist"].only(np.isnan(nodes)).apply(host_count, float)[0]
        hosts[rows] = nodes = first_known(nodes, listed, _count(asked["node"]), _count(old["reqnodes"]))
        counted = first_known(_count(old["ncpus"]), _count(old["alloccpus"]))
        # Nodes follow the CPUs in a whole AllocTRES, so one that ends with its CPUs may be cut inside them.
        cut = (tres["cpu"].end == kinds.end)[kind[rows]] & np.isfinite(counted) & (counted > cores[rows])
        cpus = np.where(cut, counted, first_known(cores[rows], counted))
        requested_only[rows] = np.isnan(cpus)
        wanted = first_known(_count(asked["cpu"]), positive(old.numbers("reqcpus", _count)))
        cores[rows] = cpus = first_known(cpus, np.where(wanted < nodes, nodes, wanted))
        memory[rows] = first_known(
            memory[rows], _gib(asked["mem"], MIB), _req_mem(old["reqmem"], cpus, nodes)
        )
    gpus, shape["gpu_model"] = read_gpus(fields, hosts, gpus[kind], model.take(kind))
    shape |= {"num_cores": cores, "num_hosts": hosts, "requested_mem_gb": memory, "num_gpus": gpus}
    return shape, requested_only


def _req_mem(text: Text, cores: Array, hosts: Array) -> Array:
    """Up to 20.11 it ends in c (per CPU) or n (per node); since then it is the job's total."""
    size, rest = text.sizes(MIB)
    per = rest.sole_letter()
    flagged = (size >= _PER_CPU_FLAG_BYTES) & (size < 2 * _PER_CPU_FLAG_BYTES)
    times = np.select(
        [flagged | (per == ord("c")), per == ord("n"), ~rest.present], [cores, np.fmax(hosts, 1), 1], np.inf
    )
    return np.asarray(positive(size - flagged * _PER_CPU_FLAG_BYTES) * times / GIB)


def _peaks_gb(fields: Fields) -> tuple[Array, Array]:
    """The sum over tasks, and the least that it can be: a log may have only the largest task."""
    total = fields.numbers("tresusageintot", lambda usage: _gib(usage.pairs(b",", ("mem",))["mem"], 1))
    rows = np.flatnonzero(np.isnan(total))
    rest = fields.where(rows)
    largest, mean = _gib(rest["maxrss"], 1), _gib(rest["averss"], 1)
    tasks = np.fmax(_count(rest["ntasks"]), 1)
    total[rows] = np.fmax(largest, first_known(mean, largest) * tasks)
    least = total.copy()
    least[rows] = np.where(np.isnan(mean), largest, total[rows])
    return total, least


def _fold_steps(
    steps: Fields, family: Array, jobs: Fields, job_family: Array, known: dict[str, Array], timezone: str
) -> tuple[Array, Array, Array]:
    """Each job's peak, the jobs that `_PEAK_NOTE` applies to, and the steps whose run is not the row above."""
    (peaks, least), (step_peaks, step_least) = _peaks_gb(jobs), _peaks_gb(steps)
    measured = np.isfinite(step_peaks)
    steps, family, step_peaks = steps.where(measured), family[measured], step_peaks[measured]
    began = to_utc(_clock(steps, "start"), timezone)
    owner = np.searchsorted(jobs.rows, steps.rows) - 1
    stray = owner < 0
    if len(jobs):
        stray |= job_family[owner] != family
        stray |= (began < known["start_time"][owner]) | (began > known["finish_time"][owner])
    np.fmax.at(peaks, owner[~stray], step_peaks[~stray])
    np.fmax.at(least, owner[~stray], step_least[measured][~stray])
    loose = (peaks > known["requested_mem_gb"]) & (least <= known["requested_mem_gb"])
    peaks[loose] = np.nan
    parts = np.zeros(stray.sum(), PART)
    parts["family"], parts["mem_gb"], parts["time"] = family[stray], step_peaks[stray], began[stray]
    parts["identity"] = step_peaks[stray].view(np.uint64)
    return peaks, loose, parts
