"""What the fields of Grid Engine's accounting records mean. They have the names of accounting(5).

- Cores: `slots` of the master record, or `num_proc` for a job of one slot.
- Hosts: one for serial jobs and single-host environments. Else the hosts of the task records, or unknown
  without those.
- Memory, GPUs and time limit: the hard `-l` resources in `category`, else in the submit command. `g` is
  1000^3 and `G` is 1024^3. Memory under `-scope master` is for one slot, and under `-scope slave` for the
  others.
- Run time: end minus start. Times may be in seconds, milliseconds or microseconds.
- Peak: Univa's `maxrss`, else `ru_maxrss`, summed over the hosts of task records. `ru_maxrss` is one
  process, so a parallel job gets it only if it has no request.
- Exclusive: such a job holds the master's host and those of its task records.
"""

from fnmatch import fnmatchcase

import numpy as np
import pyarrow.compute as pc

from pipeline.jobs.columns import RUSAGE_COUNTERS
from pipeline.logs.merge.hosts import Grants
from pipeline.logs.records import PART, Fields, Note, Options, Runs
from pipeline.logs.scan.kernels import LOWER
from pipeline.logs.scan.text import Array, Text, choose, first_known, positive
from pipeline.schedulers.grid_engine.category import held_licenses, read_requests, with_commands
from pipeline.schedulers.licenses import per_distinct
from pipeline.schedulers.unread_gpus import mention_gpus
from pipeline.settings.model import GridEngine
from pipeline.support.units import GIB, KIB

_AS_LOGGED = {"queue": "qname", "user": "owner", "group": "group", "hosts": "hostname"}
_AS_LOGGED |= {name: name for name in RUSAGE_COUNTERS}
_MIGRATED, _RESCHEDULED, _LIMIT_ENFORCED, _KILLED = 24, 25, 37, 100
_PROCESSORS_NOTE = Note("", "A job of one slot that asked for num_proc was given that many cores.")
_UNREAD_GPUS_NOTE = Note(
    "site.grid_engine.gpu_resources",
    "Some jobs ask for a resource that sounds like a GPU but is not in site.grid_engine.gpu_resources. "
    "They are priced without GPUs until it is named there, or site.gpus gives them some.",
)
_PEAK_NOTE = Note(
    "", "The log has only the peak memory of a parallel job's largest process, which may be too low."
)


def runs_of(fields: Fields, options: Options) -> Runs:
    """`category` is the option text; `ru_maxrss` is in KB and `maxrss` in bytes."""
    settings = options.site.grid_engine
    fields.reject(~np.isfinite(fields.numbers("job_number")), "job_number is no number")
    submit, start, finish = (
        _epoch(fields.numbers(name)) for name in ("submission_time", "start_time", "end_time")
    )
    failed, exit_status = fields.numbers("failed"), fields.numbers("exit_status")
    task_number = fields["task_number"]
    job_id = pc.binary_join_element_wise(
        fields["job_number"].strings().fill_null(""),
        task_number.only(np.isfinite(positive(task_number.numbers()))).strings(),
        ".",
        null_handling="skip",
    )
    # A task has a submit time of its own, so only the id and the start tie it to its job.
    family, host = Text.of(job_id).hashes(), fields["hostname"].hashes()
    slots, category = fields.numbers("slots"), _named(fields["category"])
    others, gpus, limit, exclusive, gpu_model, master, processors, tokens, unread = read_requests(
        with_commands(category, fields["submit_cmd"]), options.site
    )
    if settings.memory_scope == "slot":
        memory = positive(np.fmax(master, 0) + np.where(slots > 1, np.fmax(others, 0) * (slots - 1), 0))
    else:
        memory = np.fmax(master, others)
    by_processors = (slots == 1) & (processors > 1)
    cores = np.where(by_processors, np.ceil(processors), slots)
    # ru_maxrss is one process. For a parallel job that is better than nothing, but no ground to cut a request.
    whole_job_gb = positive(fields.numbers("maxrss")) / GIB
    process_gb = np.where(
        (slots > 1) & (memory > 0), np.nan, positive(fields.numbers("ru_maxrss")) * KIB / GIB
    )
    peak_gb = first_known(whole_job_gb, process_gb)
    cpu = fields.numbers("cpu")

    # Every task of a parallel job repeats the job's slots, so only the master record is billed.
    task_id = _named(fields["pe_taskid"])
    tasks = task_id.present & fields.is_undecided()
    parts = np.zeros(tasks.sum(), PART)
    parts["family"], parts["identity"], parts["host"] = family[tasks], task_id.hashes()[tasks], host[tasks]
    parts["time"], parts["mem_gb"], parts["cpu"] = start[tasks], peak_gb[tasks], cpu[tasks]
    fields.skip(tasks, "step")
    fields.skip((start == 0) | ((finish == 0) & (failed > 0)), "never_started")

    environment = _named(fields["granted_pe"])
    (shared_memory,) = environment.apply(lambda name: (stays_on_one_host(name, settings),), bool)
    one_host = shared_memory | (slots == 1) | ~environment.present
    # One code serves every enforced limit. A queue's limits are not logged, and time is the usual one.
    out_of_time = np.where(np.isnan(limit), failed == _LIMIT_ENFORCED, finish - start >= limit - 1)
    account = fields["account"]
    columns = {
        **fields.as_logged(_AS_LOGGED, options),
        "job_id": job_id,
        "num_cores": cores,
        "num_hosts": np.where(one_host, 1, np.nan),
        "num_gpus": np.ceil(gpus * (slots if settings.gpu_scope == "slot" else 1)),
        "gpu_model": gpu_model,
        "licenses": per_distinct(
            held_licenses, tokens, slots if settings.license_scope == "slot" else np.ones(len(fields))
        ),
        "requested_mem_gb": memory / GIB,
        "submit_time": submit,
        "start_time": start,
        "finish_time": finish,
        "used_mem_gb": peak_gb,
        "cpu_seconds": cpu,
        "project": pc.coalesce(
            _named(fields["project"]).strings(), account.only(~account.matches("^(sge|none)$")).strings()
        ),
        "state": choose(
            [
                ((failed == _MIGRATED) | (failed == _RESCHEDULED), "REQUEUED"),
                (((failed == _LIMIT_ENFORCED) | (failed == _KILLED)) & out_of_time, "TIMEOUT"),
                (failed == _KILLED, "CANCELLED"),
                ((failed > 0) | (exit_status > 0), "FAILED"),
            ],
            "COMPLETED",
        ),
        "exit_status": exit_status,
        "time_limit_seconds": limit,
    }
    if options.all_columns:
        columns["resource_request"] = category.strings()
    grants = Grants.of(len(fields), np.arange(len(fields)), fields["hostname"], np.where(one_host, cores, 0))
    notes = _notes(settings, memory > 0, gpus > 0, tokens.present, slots > 1, shared_memory)
    notes[_UNREAD_GPUS_NOTE] = unread | mention_gpus(environment.only(gpus == 0))
    notes[_PROCESSORS_NOTE] = by_processors
    notes[_PEAK_NOTE] = (slots > 1) & (peak_gb > 0) & np.isnan(whole_job_gb)
    return Runs(fields, columns, notes, grants, exclusive, parts=parts, family=family, host=host)


def _notes(
    settings: GridEngine, memory: Array, gpus: Array, licenses: Array, parallel: Array, one_host: Array
) -> dict[Note, Array]:
    def note(key: str, text: str) -> Note:
        return Note(f"site.grid_engine.{key}", text)

    def scope(what: str, per: str) -> str:
        return (
            f"The log does not say what a {what} request covers; in parallel jobs it was taken as per {per}."
        )

    memory_names, gpu_names = ", ".join(settings.memory_resources), ", ".join(settings.gpu_resources)
    return {
        note("memory_resources", f"The memory request was read from the first of {memory_names}."): memory,
        note("memory_scope", scope("memory", settings.memory_scope)): memory & parallel,
        note("gpu_resources", f"The GPU count was read from the first of {gpu_names}."): gpus,
        note("gpu_scope", scope("GPU", settings.gpu_scope)): gpus & parallel,
        note("license_scope", scope("licence", settings.license_scope)): licenses & parallel,
        note(
            "single_host_pes", "Parallel jobs were placed on one host because of their environment's name."
        ): one_host & parallel,
    }


def _epoch(values: Array) -> Array:
    """Seconds, Univa's milliseconds or Open Cluster Scheduler's microseconds. A file can hold several."""
    return np.asarray(np.floor(values / np.select([values > 1e14, values > 1e11], [1e6, 1e3], 1)))


def _named(text: Text) -> Text:
    """Without the placeholder NONE."""
    placeholder = text.lengths == 4
    for index, letter in enumerate(b"none"):
        placeholder &= (text.byte(index) | LOWER) == letter
    return text.only(~placeholder)


def stays_on_one_host(environment: str, settings: GridEngine) -> bool:
    return any(fnmatchcase(environment.lower(), glob.lower()) for glob in settings.single_host_pes)
