"""Stage one: accounting logs to the job table. The formats come from `pipeline.schedulers`."""

from pipeline.logs.driver import ParsedLogs, read_logs

__all__ = ["ParsedLogs", "read_logs"]
