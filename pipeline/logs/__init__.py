"""Stage one: accounting logs to the job table."""

from pipeline.logs.driver import ParsedLogs, read_logs
from pipeline.schedulers.registry import FORMATS

__all__ = ["FORMATS", "ParsedLogs", "read_logs"]
