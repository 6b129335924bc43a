"""Torque and PBS Pro: accounting logs, qstat, and #PBS directives."""

from pipeline.schedulers.contract import Dialect, Scheduler
from pipeline.schedulers.pbs import accounting, qstat, qstat_json, script

SCHEDULER = Scheduler(
    "pbs",
    {"pbs": accounting.recognise, "qstat": qstat.recognise, "qstat-json": qstat_json.recognise},
    dialect=Dialect(
        "#PBS",
        script.read,
        stops_at_first_command=True,
        may_be_indented=True,
        comments_need_a_blank=True,
        continues_after_backslash=True,
    ),
)
