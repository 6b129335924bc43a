"""A seeded, synthetic workload, and the log that Slurm would write for it."""

from pipeline.synthetic.farm import generate_farm
from pipeline.synthetic.slurm import write_sacct_log
from pipeline.synthetic.workload import generate

__all__ = ["generate", "generate_farm", "write_sacct_log"]
