"""The Standard Workload Format of published traces."""

from pipeline.schedulers.contract import Scheduler
from pipeline.schedulers.swf import trace

SCHEDULER = Scheduler("swf", {"swf": trace.recognise})
