"""HTCondor: the history file, `condor_history -long` and `-json`, and submit files."""

from pipeline.schedulers.contract import Dialect, Scheduler
from pipeline.schedulers.htcondor import history, history_json, script

SCHEDULER = Scheduler(
    "htcondor",
    {"htcondor": history.recognise, "htcondor-json": history_json.recognise},
    dialect=Dialect("HTCondor", script.read, statements=script.statements),
)
