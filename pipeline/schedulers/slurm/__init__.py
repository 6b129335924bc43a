"""Slurm: sacct in its forms, the job completion log, and #SBATCH directives."""

from pipeline.schedulers.contract import Dialect, Scheduler
from pipeline.schedulers.slurm import jobcomp, sacct, sacct_fixed, sacct_json, script, whole_log

SCHEDULER = Scheduler(
    "slurm",
    {
        "slurm": sacct.recognise,
        "sacct-fixed": sacct_fixed.recognise,
        "sacct-json": sacct_json.recognise,
        "jobcomp": jobcomp.recognise,
    },
    whole_log.SlurmRules(),
    dialect=Dialect("#SBATCH", script.read, stops_at_first_command=True),
)
