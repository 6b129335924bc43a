"""Configuration: one JSON Schema, its loader, and the typed result."""

from pipeline.settings.loader import Overrides, flatten, load_config, override, to_dict
from pipeline.settings.model import Config

__all__ = ["Config", "Overrides", "flatten", "load_config", "override", "to_dict"]
