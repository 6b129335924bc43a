"""Grid Engine's `accounting` file, with memory per slot and one summary record for a parallel job."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.synthetic.fields import Fields
from pipeline.synthetic.text import fill, lookup, optional

HEADER = "# Version: 8.1.9\n# \n# DO NOT MODIFY THIS FILE MANUALLY!\n# \n"

_FAILED = {"COMPLETED": 0, "FAILED": 0, "REQUEUED": 25, "TIMEOUT": 37, "OUT_OF_MEMORY": 37, "CANCELLED": 100}

# Each line ends with the position of its last field.
_RECORD = (
    "{queue}:{host}:users:{user}:{name}:{number}:sge:0:{submit}:{start}:{finish}:{failed}:"  # 12
    "{exit_status}:{run_seconds}:{user_cpu}.000:{system_cpu}.000:{host_used_kib}:0:0:0:0:{page_faults}:"  # 22
    "0:0:576:8:0:0:0:190:21:{project}:defaultdepartment:{pe}:{cores}:{task_or_zero}:{cpu}.000:"  # 37
    "{gb_seconds}.000:0.204:{category}:0:NONE:{virtual_bytes}:0:0\n"  # 45
)


def job_fields(fields: Fields) -> Fields:
    """`fields` with Grid Engine's spellings added."""
    pe = pc.if_else(fields["hosts"] > 1, "mpi", pc.if_else(fields["cores"] > 1, "smp", None))
    requests = {
        "gpu": optional("gpu={gpus},", fields),
        "memory": optional(",h_vmem={core_mib}M", fields),
        "parallel": optional(" -pe {pe} {cores}", fields | {"pe": pe}),
    }
    return fields | {
        "pe": pe.fill_null("NONE"),
        "failed": lookup(fields["state"], _FAILED),
        "category": fill("-l {gpu}h_rt={time_limit_seconds}{memory}{parallel}", fields | requests),
        "gb_seconds": (fields["cpu"] * (fields["used_kib"] / 2**20)).astype(np.int64),
        "virtual_bytes": fields["virtual_kib"] * 1024,
    }


def records(fields: Fields) -> pa.Array:
    return fill(_RECORD, job_fields(fields))
