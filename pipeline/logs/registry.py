"""Every format that can be read, by its `--format` name."""

from pipeline.logs import lsf_acct, pbs_accounting, sacct, sge_accounting, swf
from pipeline.logs.formats import Format

FORMATS: dict[str, Format] = {
    "lsf": Format("LSF lsb.acct", lsf_acct.recognise),
    "slurm": Format("Slurm sacct --parsable", sacct.recognise),
    "pbs": Format("Torque and PBS Pro accounting logs", pbs_accounting.recognise),
    "sge": Format("Grid Engine accounting", sge_accounting.recognise),
    "swf": Format("Standard Workload Format", swf.recognise),
}
