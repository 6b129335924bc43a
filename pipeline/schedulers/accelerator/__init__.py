"""Altair Accelerator."""

from pipeline.schedulers.accelerator import vovsql
from pipeline.schedulers.contract import Scheduler

SCHEDULER = Scheduler("accelerator", {"vovsql": vovsql.recognise})
