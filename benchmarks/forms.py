"""Every form of input that the benchmarks can write."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from benchmarks import workloads
from benchmarks.writers import htcondor, json_forms, text_forms
from benchmarks.writers.logs import FORMATS
from pipeline.jobs.columns import SCHEMA
from pipeline.jobs.files import write_table


@dataclass(frozen=True)
class Form:
    write: Callable[[Path, Iterable[pa.Table]], None]
    suffix: str = ".log"
    delimiter: str | None = " "  # for the baseline; None where the file is not text
    workload: workloads.JobGenerator = workloads.ordinary


def _write_table(path: Path, batches: Iterable[pa.Table]) -> None:
    write_table(path, batches, SCHEMA)


FORMS = {
    "lsf": Form(FORMATS["lsf"]),
    "slurm": Form(FORMATS["slurm"], delimiter="|"),
    "pbs": Form(FORMATS["pbs"]),
    "sge": Form(FORMATS["sge"], delimiter=":"),
    "sacct-fixed": Form(text_forms.SACCT_FIXED.write, delimiter="|"),
    "jobcomp": Form(text_forms.JOBCOMP.write),
    "vovsql": Form(text_forms.VOVSQL.write, workload=workloads.plain_ids),
    "swf": Form(text_forms.SWF.write, ".swf", workload=workloads.plain_ids),
    "qstat": Form(text_forms.QSTAT.write, delimiter="=", workload=workloads.plain_ids),
    "qacct": Form(text_forms.QACCT.write, delimiter="|"),
    "sacct-json": Form(json_forms.SACCT_JSON.write, ".json", ","),
    "qstat-json": Form(json_forms.QSTAT_JSON.write, ".json", ",", workloads.plain_ids),
    "ocs": Form(json_forms.OCS.write, ".jsonl", ","),
    "htcondor": Form(htcondor.HISTORY.write, delimiter="=", workload=workloads.plain_ids),
    "htcondor-long": Form(htcondor.LONG.write, delimiter="=", workload=workloads.plain_ids),
    "htcondor-json": Form(htcondor.JSON.write, ".json", ",", workloads.plain_ids),
    "table": Form(_write_table, ".csv", ","),
    "parquet": Form(_write_table, ".parquet", None),
    "sqlite": Form(_write_table, ".db", None),
    "jsonl": Form(_write_table, ".jsonl", ","),
}
