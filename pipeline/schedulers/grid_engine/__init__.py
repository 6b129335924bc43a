"""Grid Engine and its successors: accounting files, qacct, and #$ directives."""

from pipeline.schedulers.contract import Dialect, Scheduler
from pipeline.schedulers.grid_engine import accounting, accounting_json, qacct, script

SCHEDULER = Scheduler(
    "sge",
    {"sge": accounting.recognise, "qacct": qacct.recognise, "ocs": accounting_json.recognise},
    dialect=Dialect("#$", script.read),
)
