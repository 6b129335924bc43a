"""A folder for each scheduler: the forms of its logs, its whole-log rules and its script directives."""

from pipeline.schedulers.directives import read_script
from pipeline.schedulers.registry import FORMATS
from pipeline.schedulers.request import Request

__all__ = ["FORMATS", "Request", "read_script"]
