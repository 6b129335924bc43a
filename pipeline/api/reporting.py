"""Stage two as library calls. Each writes its folder only when it is given one."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from pipeline.analyses.compare import compare_configs
from pipeline.analyses.optimize import find_plan
from pipeline.analyses.report.assembly import build_report
from pipeline.analyses.results import Comparison, Plan, Report
from pipeline.api.loading import Table, load_scenario, outputs_from, scenario
from pipeline.api.publishing import Audience, Folder, at_public_prices
from pipeline.jobs import parse_settings
from pipeline.prices import load_prices
from pipeline.render.content.sentences import wording
from pipeline.render.files import COMPARISON_FILES, PLAN_FILES, write_comparison, write_plan, write_report
from pipeline.settings import Config, Overrides, load_config
from pipeline.support.errors import HpccostError
from pipeline.support.outputs import Outputs
from pipeline.support.parallel import dask_cluster
from pipeline.support.progress import Progress, silent


def report(
    table: Table,
    output_dir: Folder = None,
    config: Config | None = None,
    *,
    anonymize: bool = False,
    show_costs: bool = False,
    force: bool = False,
    progress: Progress = silent,
) -> Report:
    """Price a job table."""
    config, audience = config or load_config(), Audience(anonymize, show_costs)
    with outputs_from(table, [config], "report", force) as outputs:
        folder = audience.claim(output_dir, audience.report_files, "report", outputs)
        result = build_report(scenario(table, config, progress=progress), wording(config), progress)
        if folder:
            shown = audience.report(result, progress)
            progress("Writing the report", 0, None)
            write_report(shown, folder, outputs, anonymize=anonymize)
            _warn_of_another_table(folder, outputs)
    return result


def compare(
    table: Table,
    configs: Mapping[str, Config] | Iterable[str | Path],
    output_dir: Folder = None,
    *,
    base: str | Path | None = None,
    overrides: Overrides = (),
    dask: str | None = None,
    anonymize: bool = False,
    show_costs: bool = False,
    force: bool = False,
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
    if len(currencies := {config.currency for config in configs.values()}) > 1:
        raise HpccostError(
            f"The scenarios are in different currencies ({', '.join(sorted(currencies))}), so their bills do not "
            "compare. Give them all one finance.currency, and type their costs in it."
        )
    parse_settings.refuse_differences(configs.values())
    audience = Audience(anonymize, show_costs)
    with dask_cluster(dask), outputs_from(table, configs.values(), "comparison", force) as outputs:
        folder = audience.claim(output_dir, COMPARISON_FILES, "comparison", outputs)
        for config in configs.values():  # a misspelt region fails before the long work
            load_prices(config)
        first = load_scenario(table, next(iter(configs.values())), progress)
        say = wording(first.config)
        result = shown = compare_configs(first, configs, say, progress)
        if folder and anonymize:
            numbered = {f"scenario {n}": audience.config(each) for n, each in enumerate(configs.values(), 1)}

            def price() -> Comparison:
                return compare_configs(first.vary(numbered["scenario 1"]), numbered, say, progress)

            shown = price() if list(numbered.values()) == list(configs.values()) else at_public_prices(price)
        if folder:
            write_comparison(shown, folder, outputs, anonymize=anonymize)
    return result


def optimize(
    table: Table,
    output_dir: Folder = None,
    config: Config | None = None,
    *,
    dask: str | None = None,
    anonymize: bool = False,
    show_costs: bool = False,
    force: bool = False,
    progress: Progress = silent,
) -> Plan:
    """Search for the cheapest plan that the config allows."""
    config, audience = config or load_config(), Audience(anonymize, show_costs)
    with dask_cluster(dask), outputs_from(table, [config], "report", force) as outputs:
        folder = audience.claim(output_dir, audience.report_files + PLAN_FILES, "report", outputs)
        for region in config.optimize.regions:  # a misspelt one fails before the long work
            load_prices(replace(config, region=region))
        given = load_scenario(table, config, progress)

        def search(settings: Config) -> Plan:
            return find_plan(given.vary(settings), wording(settings), progress)

        plan = search(config)
        if folder:
            write_plan(audience.priced(plan, config, search), folder, outputs, anonymize=anonymize)
            _warn_of_another_table(folder, outputs)
    return plan


def _warn_of_another_table(folder: Path, outputs: Outputs) -> None:
    """Warn of a job table left by an earlier run. It is never removed, since its logs may be gone."""
    table = folder / "jobs.csv"
    if table.exists() and not outputs.is_input(table):
        logging.getLogger("hpccost").warning(
            "%s is from an earlier run, and is not this report's input.", table
        )
