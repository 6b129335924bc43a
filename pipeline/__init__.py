"""hpccost: what an HPC cluster's workload would cost on AWS. See docs/library.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.api.collecting import collect as collect
    from pipeline.api.deciding import decide as decide
    from pipeline.api.estimating import demo as demo
    from pipeline.api.estimating import estimate as estimate
    from pipeline.api.explaining import explain as explain
    from pipeline.api.explaining import quote as quote
    from pipeline.api.initializing import init as init
    from pipeline.api.loading import scenario as scenario
    from pipeline.api.parsing import parse as parse
    from pipeline.api.prices import show_prices as show_prices
    from pipeline.api.prices import update_prices as update_prices
    from pipeline.api.reporting import compare as compare
    from pipeline.api.reporting import optimize as optimize
    from pipeline.api.reporting import report as report
    from pipeline.settings import Config as Config
    from pipeline.settings import load_config as load_config
    from pipeline.support.errors import HpccostError as HpccostError

# Loaded on first use, so that `hpccost --help` does not wait for pandas.
_EXPORTS = {
    "api.collecting": ("collect",),
    "api.deciding": ("decide",),
    "api.estimating": ("demo", "estimate"),
    "api.explaining": ("explain", "quote"),
    "api.initializing": ("init",),
    "api.loading": ("scenario",),
    "api.parsing": ("parse",),
    "api.prices": ("show_prices", "update_prices"),
    "api.reporting": ("compare", "optimize", "report"),
    "support.errors": ("HpccostError",),
    "settings": ("Config", "load_config"),
}
__all__ = [name for names in _EXPORTS.values() for name in names]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    module = next((module for module, names in _EXPORTS.items() if name in names), None)
    if module is None:
        raise AttributeError(name)
    return getattr(import_module(f"pipeline.{module}"), name)
