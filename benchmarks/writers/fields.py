"""What other logs hold beyond the fields of the demo's Slurm log."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.synthetic.fields import HOST_NAMES, Fields, record_fields
from pipeline.synthetic.text import fill


def all_fields(jobs: pa.Table) -> Fields:
    fields = record_fields(jobs)
    return fields | {
        "task_or_zero": fields["task"].fill_null(0),
        "core_mib": pc.divide(fields["mib"], fields["cores"]),
        "host_used_kib": fields["used_kib"] // fields["hosts"],
        "user_cpu": fields["cpu"] - fields["cpu"] // 50,
        "system_cpu": fields["cpu"] // 50,
    }


def per_host(template: str, separator: str, fields: Fields, **columns: Any) -> pa.Array:
    """Fill `template` from `{host}` and `columns` once for each host of a job, and join the results."""
    offsets = np.r_[0, np.cumsum(fields["hosts"])]
    job = np.repeat(np.arange(len(offsets) - 1), fields["hosts"])
    host = HOST_NAMES.take(fields["first_host"][job] + np.arange(len(job)) - offsets[job])
    entries = fill(template, {"host": host} | {name: pc.take(value, job) for name, value in columns.items()})
    return pc.binary_join(pa.ListArray.from_arrays(offsets, entries), separator)
