"""Any table of jobs, whatever ran them, read by `site.columns`."""

from pipeline.schedulers.contract import Scheduler
from pipeline.schedulers.table import mapped

SCHEDULER = Scheduler("table", {"table": mapped.recognise})
