"""Every format that can be read, by its `--format` name."""

from pipeline.logs.formats import Format
from pipeline.schedulers.accelerator import vovsql
from pipeline.schedulers.grid_engine import accounting as sge_accounting
from pipeline.schedulers.grid_engine import accounting_json as ocs
from pipeline.schedulers.grid_engine import qacct
from pipeline.schedulers.lsf import accounting as lsf_acct
from pipeline.schedulers.pbs import accounting as pbs_accounting
from pipeline.schedulers.pbs import qstat, qstat_json
from pipeline.schedulers.slurm import jobcomp, sacct, sacct_fixed, sacct_json
from pipeline.schedulers.swf import trace as swf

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
