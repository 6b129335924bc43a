"""Stage one as a library call."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from pipeline.api.parsed import Parsed
from pipeline.jobs.columns import SCHEMA
from pipeline.jobs.files import read_table, to_frame, write_table
from pipeline.jobs.ledger import Ledger, ledger_path, read_ledger
from pipeline.settings import Config, load_config
from pipeline.support.errors import HpccostError
from pipeline.support.outputs import Outputs
from pipeline.support.progress import Progress, silent
lazy from pipeline.logs import ParsedLogs, read_logs
lazy from pipeline.schedulers import FORMATS

Logs = str | Path | Iterable[str | Path]


def parse(
    logs: Logs,
    output: str | Path | None = None,
    config: Config | None = None,
    *,
    format: str | None = None,
    all_columns: bool = False,
    dask: str | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> Parsed:
    """Read accounting logs. With `output`, write the job table there, with its ledger and sidecars."""
    settings, paths = config or load_config(), log_paths(logs)
    table = None if output is None else Path(output)
    ours = [table, ledger_path(table)] if table else []
    with Outputs([*paths, *config_files(settings)], "job table", force=force) as outputs:
        if table:
            claim_table(table, outputs)
        with read_logs(
            paths,
            settings,
            FORMATS,
            format=format,
            all_columns=all_columns,
            dask=dask,
            ignore=ours,
            progress=progress,
        ) as parsed:
            if table is None:
                frame = to_frame(parsed.batches(), parsed.schema)
                return Parsed(parsed.ledger, lambda: frame)
            stage_table(parsed, parsed.ledger, table, outputs)
    written = table.resolve()
    return Parsed(parsed.ledger, lambda: to_frame(read_table(written, settings), SCHEMA))


def log_paths(logs: Logs) -> list[Path]:
    paths = [Path(logs)] if isinstance(logs, str | Path) else [Path(log) for log in logs]
    if not paths:
        raise HpccostError("Name at least one log: a file, a folder, or - for standard input.")
    return paths


def config_files(config: Config) -> list[Path]:
    named = (config.prices.catalog, config.site.cost_centers)
    return [*config.files, *(Path(path) for path in named if path and isinstance(path, str))]


def claim_table(table: Path, outputs: Outputs) -> None:
    outputs.check(table)
    outputs.check(ledger_path(table))


def stage_table(parsed: ParsedLogs, ledger: Ledger, table: Path, outputs: Outputs) -> None:
    outputs.protect([Path(file.path) for file in parsed.ledger.files], hold_jobs=True)
    with contextlib.suppress(HpccostError):  # with force, what stands there need not be a ledger
        earlier = read_ledger(table)
        for file in earlier.files if earlier else ():
            if file.sidecar:
                outputs.remove(table.parent / file.sidecar)
    write_table(outputs.stage(table), parsed.batches(), parsed.schema)
    outputs.stage(ledger_path(table)).write_text(ledger.to_json(), encoding="utf-8")
    parsed.stage_sidecars(outputs, table.parent)
