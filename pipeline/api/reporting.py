"""Stage two as library calls. Each writes its folder only when it is given one."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from pipeline.api.loading import Table, input_files, load_table
from pipeline.costing.analysis import analyze
from pipeline.costing.comparison import compare_configs
from pipeline.costing.result import Comparison, Plan, Report
from pipeline.costing.search import find_plan
from pipeline.costing.selection import select
from pipeline.errors import HpccostError
from pipeline.outputs import Outputs
from pipeline.prices import load_prices
from pipeline.progress import Progress, silent
from pipeline.render.folder import (
    PLAN_FILES,
    SHAREABLE_FILES,
    refuse_other_files,
    write_comparison,
    write_plan,
    write_report,
)
from pipeline.settings import Config, Overrides, load_config

Folder = str | Path | None


def report_folder(output_dir: Folder, anonymize: bool, more_files: tuple[str, ...] = ()) -> Path | None:
    """Refuses an unfit folder before the long work."""
    if output_dir is None:
        return None
    folder = Path(output_dir)
    if folder.exists() and not folder.is_dir():
        raise HpccostError(f"{folder} is a file, and the report needs a folder. Choose another with -o.")
    if anonymize:
        refuse_other_files(folder, SHAREABLE_FILES + more_files)
    return folder


def report(
    table: Table,
    output_dir: Folder = None,
    config: Config | None = None,
    *,
    anonymize: bool = False,
    progress: Progress = silent,
) -> Report:
    """Price a job table."""
    config, folder = config or load_config(), report_folder(output_dir, anonymize)
    catalog = load_prices(config)
    result = analyze(*load_table(table, config, progress), catalog, config, progress)
    if folder:
        progress("Writing the report", 0, None)
        with Outputs(input_files(table, config)) as outputs:
            write_report(result, folder, outputs, anonymize=anonymize)
    return result


def compare(
    table: Table,
    configs: Mapping[str, Config] | Iterable[str | Path],
    output_dir: Folder = None,
    *,
    base: str | Path | None = None,
    overrides: Overrides = (),
    progress: Progress = silent,
) -> Comparison:
    """Price one table under several configs: named ones, or files, each read over `base` and under `overrides`."""
    if not isinstance(configs, Mapping):
        paths = [Path(path) for path in configs]
        stems = [path.stem for path in paths]
        # Files of one name are told apart by position: a page must not show paths.
        names = [stem if stems.count(stem) == 1 else f"{stem} ({at})" for at, stem in enumerate(stems, 1)]
        configs = {
            name: load_config(path, overrides, base=base) for name, path in zip(names, paths, strict=True)
        }
    if not configs:
        raise HpccostError("Name at least one config to compare.")
    if len({config.site.timezone for config in configs.values()}) > 1:
        raise HpccostError("The table is read once, so every scenario needs the same site.timezone.")
    catalogs = {name: load_prices(config) for name, config in configs.items()}
    workload, ledger = load_table(table, next(iter(configs.values())), progress)
    result = compare_configs(workload, ledger, configs, catalogs, progress)
    if output_dir is not None:
        with Outputs(input_files(table, *configs.values())) as outputs:
            write_comparison(result, Path(output_dir), outputs)
    return result


def optimize(
    table: Table,
    output_dir: Folder = None,
    config: Config | None = None,
    *,
    anonymize: bool = False,
    progress: Progress = silent,
) -> Plan:
    """Search for the cheapest plan that the config allows."""
    config, folder = config or load_config(), report_folder(output_dir, anonymize, PLAN_FILES)
    for region in (config.region, *config.optimize.regions):  # a misspelt region fails before the long work
        load_prices(replace(config, region=region))
    workload, ledger = load_table(table, config, progress)
    plan = find_plan(select(workload, ledger, config), ledger, load_prices, config, progress)
    if folder:
        with Outputs(input_files(table, config)) as outputs:
            write_plan(plan, folder, outputs, anonymize=anonymize)
    return plan
