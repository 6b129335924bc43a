"""Configuration: the typed settings, and how files and overrides become them."""

from pipeline.settings.loader import Overrides, flatten, load_config, override, to_dict
from pipeline.settings.model import Config
from pipeline.settings.section import changed_keys

__all__ = ["Config", "Overrides", "changed_keys", "flatten", "load_config", "override", "to_dict"]
