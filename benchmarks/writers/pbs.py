"""A PBS Pro accounting log in UTC: Q, S and E records, and R for an attempt that is requeued."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.writers.fields import per_host
from pipeline.synthetic.fields import Fields
from pipeline.synthetic.text import duration, fill, iso_time, lookup, optional

_EXIT_STATUS = {
    "COMPLETED": 0, "FAILED": 1, "CANCELLED": 271, "REQUEUED": -11, "OUT_OF_MEMORY": -27, "TIMEOUT": -29,
}  # fmt: skip
_GRANT = (
    "user={user} group=users account={project} project={project} jobname={name} queue={queue} "
    "ctime={submit} qtime={submit} etime={eligible} start={start} exec_host={exec_host} "
    "exec_vnode={exec_vnode} {memory}Resource_List.ncpus={cores} {devices}Resource_List.nodect={hosts} "
    "Resource_List.place=scatter Resource_List.select={hosts}:{chunk} Resource_List.walltime={limit}"
)
_QUEUED = "{stamp};Q;{id};queue={queue}\n"
_STARTED = "{stamp};S;{id};{grant} resource_assigned.ncpus={cores}\n"
_ENDED = (
    "{stamp};{letter};{id};{grant} session={first_host} end={finish} Exit_status={status} "
    "resources_used.cpupercent={cpu_percent} resources_used.cput={cpu_text} resources_used.mem={used_kib}kb "
    "resources_used.ncpus={cores} resources_used.vmem={virtual_kib}kb resources_used.walltime={elapsed} "
    "eligible_time={waited} run_count=1\n"
)


def job_fields(fields: Fields) -> Fields:
    """`fields` with PBS's spellings added."""
    extras = {"memory": optional(":mem={host_mib}mb", fields), "gpu": optional(":ngpus={host_gpus}", fields)}
    chunk = fill("ncpus={host_cores}{memory}{gpu}", fields | extras)
    width = pc.if_else(fields["host_cores"] > 1, fill("*{host_cores}", fields), "")
    return fields | {
        "id": fill("{number}{index}.{cluster}", fields | {"index": optional("[{task}]", fields)}),
        "chunk": chunk,
        "exec_host": per_host("{host}/0{width}", "+", fields, width=width),
        "exec_vnode": per_host("({host}:{chunk})", "+", fields, chunk=chunk),
        "limit": duration(fields["time_limit_seconds"]),
        "waited": duration(fields["start"] - fields["eligible"]),
        "elapsed": duration(fields["run_seconds"]),
        "cpu_text": duration(fields["cpu"]),
        "cpu_percent": 100 * fields["cpu"] // fields["run_seconds"].to_numpy(),
        "status": lookup(fields["state"], _EXIT_STATUS),
    }


def _stamp(epoch_seconds: Any) -> pa.Array:
    text = iso_time(epoch_seconds).cast(pa.binary())
    spans = {"year": (0, 4), "month": (5, 7), "day": (8, 10), "time": (11, 19)}
    return fill("{month}/{day}/{year} {time}", {name: pc.binary_slice(text, *spans[name]) for name in spans})


def records(fields: Fields) -> pa.Array:
    """The batch's records in the order of their stamps."""
    job = job_fields(fields)
    requeued = pc.equal(job["state"], "REQUEUED")
    job["memory"] = optional("Resource_List.mem={mib}mb ", job)
    job["devices"] = optional("Resource_List.ngpus={gpus} ", job)
    job |= {"grant": fill(_GRANT, job), "letter": pc.if_else(requeued, "R", "E")}
    moments = [job["submit"], job["start"], job["finish"]]
    queued, started, ended = (
        fill(template, job | {"stamp": _stamp(moment)})
        for template, moment in zip((_QUEUED, _STARTED, _ENDED), moments, strict=True)
    )
    lines = pa.concat_arrays([pc.if_else(requeued, "", queued), started, ended])  # a job is queued once
    return lines.take(np.argsort(np.concatenate(moments), kind="stable"))
