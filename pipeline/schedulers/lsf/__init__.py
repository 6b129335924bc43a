"""LSF: lsb.acct, and #BSUB directives."""

from pipeline.schedulers.contract import Dialect, Scheduler
from pipeline.schedulers.lsf import accounting, script, whole_log

SCHEDULER = Scheduler(
    "lsf",
    {"lsf": accounting.recognise},
    whole_log.LsfRules(),
    dialect=Dialect("#BSUB", script.read, may_be_indented=True),
)
