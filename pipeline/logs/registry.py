"""Every format that can be read, by its `--format` name."""

from pipeline.logs import (
    jobcomp,
    lsf_acct,
    ocs,
    pbs_accounting,
    qacct,
    qstat,
    qstat_json,
    sacct,
    sacct_fixed,
    sacct_json,
    sge_accounting,
    swf,
    vovsql,
)
from pipeline.logs.formats import Format

FORMATS: dict[str, Format] = {
    "lsf": Format("LSF lsb.acct", lsf_acct.recognise),
    "slurm": Format("Slurm sacct --parsable", sacct.recognise),
    "pbs": Format("Torque and PBS Pro accounting logs", pbs_accounting.recognise),
    "sge": Format("Grid Engine accounting", sge_accounting.recognise),
    "jobcomp": Format("Slurm job completion log", jobcomp.recognise),
    "sacct-json": Format("Slurm sacct --json", sacct_json.recognise),
    "qstat": Format("Torque and PBS Pro qstat -f", qstat.recognise),
    "qstat-json": Format("PBS Pro qstat -f -F json", qstat_json.recognise),
    "qacct": Format("Grid Engine qacct -j", qacct.recognise),
    "ocs": Format("Open Cluster Scheduler accounting.jsonl", ocs.recognise),
    "swf": Format("Standard Workload Format", swf.recognise),
    "vovsql": Format("Altair Accelerator vovsql_query", vovsql.recognise),
    "sacct-fixed": Format("Slurm sacct in fixed-width columns", sacct_fixed.recognise),
}
