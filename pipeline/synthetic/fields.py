"""A batch of the job table as the values that log records are made of."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.synthetic.text import fill

Fields = dict[str, Any]  # Arrow or NumPy columns of one length

_HOSTS = 4096
HOST_NAMES = pa.array(f"node{host:04d}" for host in range(1, 10_000))


def record_fields(jobs: pa.Table) -> Fields:
    """The table's columns, and more in the logs' units. `task`, `gpus` and `mib` are null for none."""
    fields: Fields = {name: jobs[name].combine_chunks() for name in jobs.column_names}

    def whole(name: str, scale: int = 1) -> pa.Array:
        return pc.multiply(fields[name], scale).cast(pa.int64())

    identity = pc.extract_regex(fields["job_id"], r"(?P<number>\d+)_?(?P<task>\d*)")
    number = identity.field("number").cast(pa.int64()).to_numpy()
    task = pc.if_else(pc.equal(identity.field("task"), ""), None, identity.field("task")).cast(pa.int64())
    cores, hosts, cpu = (whole(name).to_numpy() for name in ("num_cores", "num_hosts", "cpu_seconds"))
    gpus = pc.if_else(pc.greater(fields["num_gpus"], 0), whole("num_gpus"), None)
    mib, used_kib = whole("requested_mem_gb", 2**10), whole("used_mem_gb", 2**20).to_numpy()
    first_host = (number * 61 + task.fill_null(0).to_numpy()) % _HOSTS
    fields |= {
        name: fields[f"{name}_time"].cast(pa.int64()).to_numpy()
        for name in ("submit", "eligible", "start", "finish")
    }
    fields |= {
        "number": number,
        "task": task,
        "cores": cores,
        "hosts": hosts,
        "gpus": gpus,
        "mib": mib,
        "host_cores": cores // hosts,
        "host_gpus": pc.divide(gpus, hosts),
        "host_mib": pc.divide(mib, hosts),
        "used_kib": used_kib,
        "virtual_kib": used_kib * 3 // 2,
        "cpu": cpu,
        "page_faults": used_kib // 4,
        "first_host": first_host,
        "host": HOST_NAMES.take(first_host),
        "last_host": HOST_NAMES.take(first_host + hosts - 1),
    }
    return fields | {"name": fill("{queue}_case{first_host}", fields)}
