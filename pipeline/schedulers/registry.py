"""Every scheduler that can be read."""

from importlib import import_module

from pipeline.logs.formats import Format
from pipeline.schedulers.contract import Scheduler

# The first to recognise a file reads it, and `site.columns` overrules the rest.
_FOLDERS = ("table", "slurm", "pbs", "lsf", "grid_engine", "swf", "accelerator", "htcondor")

SCHEDULERS: list[Scheduler] = [import_module(f"pipeline.schedulers.{name}").SCHEDULER for name in _FOLDERS]
FORMATS = {
    name: Format(scheduler.name, recognise, scheduler.rules)
    for scheduler in SCHEDULERS
    for name, recognise in scheduler.formats.items()
}
DIALECTS = [scheduler.dialect for scheduler in SCHEDULERS if scheduler.dialect]
