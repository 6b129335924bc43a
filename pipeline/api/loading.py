"""A job table, in any of the forms that the library takes, made ready for stage two."""

from pathlib import Path
from typing import TypeAlias

import pandas as pd

from pipeline.api.parsed import Parsed
from pipeline.costing.repeats import load_distinct_runs
from pipeline.costing.workload import Workload
from pipeline.jobs.files import from_frame, read_table
from pipeline.jobs.ledger import Ledger, ledger_path, read_ledger
from pipeline.progress import Progress
from pipeline.settings import Config

Table: TypeAlias = str | Path | pd.DataFrame | Parsed


def load_table(table: Table, config: Config, progress: Progress) -> tuple[Workload, Ledger | None]:
    if isinstance(table, str | Path):
        return load_distinct_runs(read_table(Path(table), config, progress)), read_ledger(Path(table))
    frame, ledger = (table.jobs, table.ledger) if isinstance(table, Parsed) else (table, None)
    return load_distinct_runs(from_frame(frame, config)), ledger


def input_files(table: Table | None, *configs: Config) -> list[Path]:
    """What a run reads, and so must not write."""
    files = [Path(table), ledger_path(Path(table))] if isinstance(table, str | Path) else []
    for config in configs:
        files += [*config.files, *([Path(config.prices.catalog)] if config.prices.catalog else [])]
    return files
