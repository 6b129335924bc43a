"""hpccost: what an HPC cluster's workload would cost on AWS. See docs/library.md."""

# Lazy, so that `hpccost --help` does not wait for pandas.
lazy from pipeline.api.collecting import collect
lazy from pipeline.api.deciding import decide
lazy from pipeline.api.estimating import demo, estimate
lazy from pipeline.api.explaining import explain, quote
lazy from pipeline.api.initializing import init
lazy from pipeline.api.loading import scenario
lazy from pipeline.api.parsing import parse
lazy from pipeline.api.prices import show_prices, update_prices
lazy from pipeline.api.reporting import compare, optimize, report
lazy from pipeline.settings import Config, load_config
lazy from pipeline.support.errors import HpccostError

__all__ = [
    "Config",
    "HpccostError",
    "collect",
    "compare",
    "decide",
    "demo",
    "estimate",
    "explain",
    "init",
    "load_config",
    "optimize",
    "parse",
    "quote",
    "report",
    "scenario",
    "show_prices",
    "update_prices",
]
__version__ = "0.1.0"
