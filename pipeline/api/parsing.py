"""Stage one as a library call."""

from collections.abc import Iterable
from pathlib import Path

from pipeline.api.parsed import Parsed
from pipeline.errors import HpccostError
from pipeline.jobs.columns import SCHEMA
from pipeline.jobs.files import read_table, to_frame, write_table
from pipeline.jobs.ledger import Ledger, ledger_path
from pipeline.logs import ParsedLogs, read_logs
from pipeline.outputs import Outputs
from pipeline.progress import Progress, silent
from pipeline.settings import Config, load_config

Logs = str | Path | Iterable[str | Path]


def parse(
    logs: Logs,
    output: str | Path | None = None,
    config: Config | None = None,
    *,
    format: str | None = None,
    all_columns: bool = False,
    dask: str | None = None,
    progress: Progress = silent,
) -> Parsed:
    """Read accounting logs. With `output`, write the job table there, with its ledger and sidecars."""
    settings, paths = config or load_config(), log_paths(logs)
    table = None if output is None else Path(output)
    ours = [table, ledger_path(table)] if table else []
    with Outputs([*paths, *settings.files]) as outputs:
        if table:
            outputs.check(table)
        with read_logs(
            paths, settings, format=format, all_columns=all_columns, dask=dask, ignore=ours, progress=progress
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


def stage_table(parsed: ParsedLogs, ledger: Ledger, table: Path, outputs: Outputs) -> None:
    outputs.protect(parsed.files)
    write_table(outputs.stage(table), parsed.batches(), parsed.schema)
    outputs.stage(ledger_path(table)).write_text(ledger.to_json(), encoding="utf-8")
    parsed.stage_sidecars(outputs, table.parent)
