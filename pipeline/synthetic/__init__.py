"""A seeded, synthetic workload, and the logs that each scheduler would write for it."""

from pipeline.synthetic.logs import FORMATS, write_log
from pipeline.synthetic.workload import generate

__all__ = ["FORMATS", "generate", "write_log"]
