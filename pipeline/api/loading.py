"""A job table, in any of the forms that the library takes, made ready for stage two."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from pipeline.analyses.design import recommend
from pipeline.api.parsed import Parsed
from pipeline.api.parsing import config_files
from pipeline.costing.demand.jobs import load_jobs
from pipeline.costing.demand.repeats import load_distinct_runs
from pipeline.costing.scenario import Scenario
from pipeline.jobs import parse_settings
from pipeline.jobs.files import from_frame, read_table
from pipeline.jobs.ledger import Ledger, ledger_path, read_ledger
from pipeline.prices import load_prices
from pipeline.settings import Config, load_config
from pipeline.support.memory import release_freed_memory
from pipeline.support.outputs import Outputs
from pipeline.support.progress import Progress, silent
lazy from pipeline.logs import read_logs
lazy from pipeline.logs.formats import Format
lazy from pipeline.logs.recognition import Recogniser
lazy from pipeline.schedulers import FORMATS

type Table = str | Path | pd.DataFrame | Parsed


def scenario(table: Table, config: Config | None = None, *, progress: Progress = silent) -> Scenario:
    """A job table under a config, on the cluster that a report would recommend."""
    return recommend(load_scenario(table, config, progress), progress)


def load_scenario(table: Table, config: Config | None, progress: Progress) -> Scenario:
    config = config or load_config()
    catalog = load_prices(config)  # a misspelt region fails before the long work
    ledger: Ledger | None
    if isinstance(table, str | Path) and _has_own_columns(Path(table), config):
        with read_logs([Path(table)], config, _own_columns(), progress=progress) as parsed:
            jobs, ledger = load_jobs(parsed.batches()), parsed.ledger
    elif isinstance(table, str | Path):
        jobs, ledger = load_distinct_runs(read_table(Path(table), config, progress)), read_ledger(Path(table))
    else:
        frame, ledger = (table.jobs, table.ledger) if isinstance(table, Parsed) else (table, None)
        jobs = load_distinct_runs(from_frame(frame, config))
    parse_settings.refuse_changes(config, ledger)
    release_freed_memory()
    return Scenario(jobs, ledger, config, load_prices).with_catalog(catalog)


def _own_columns() -> dict[str, Format]:
    return {"table": FORMATS["table"]}


def _has_own_columns(table: Path, config: Config) -> bool:
    if not (config.site.columns or config.site.header) or not table.is_file() or read_ledger(table):
        return False
    return Recogniser(_own_columns(), config.site).holds_records(table)


def outputs_from(table: Table, configs: Iterable[Config], kind: str, force: bool) -> Outputs:
    """Outputs that spare what the run reads, and are as private as its table."""
    outputs = Outputs([path for config in configs for path in config_files(config)], kind, force=force)
    if isinstance(table, str | Path):
        outputs.protect([ledger_path(Path(table))])
        outputs.protect([Path(table)], hold_jobs=True)
    elif isinstance(table, Parsed):
        outputs.protect([Path(file.path) for file in table.ledger.files], hold_jobs=True)
    return outputs
