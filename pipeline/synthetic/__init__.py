"""A seeded, synthetic workload, and the log that Slurm would write for it."""

from pipeline.synthetic.slurm import write_sacct_log
from pipeline.synthetic.workload import generate

__all__ = ["generate", "write_sacct_log"]
