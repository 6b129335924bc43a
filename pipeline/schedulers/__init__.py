"""What a job script asks its scheduler for. Only the directives are read; the script is never run."""

from pipeline.schedulers.directives import read_script
from pipeline.schedulers.request import Request

__all__ = ["Request", "read_script"]
