"""Adding a running cluster's jobs to a SQLite table, a slice of time at a time."""

import getpass
import logging
import os
import time
from dataclasses import dataclass
from pathlib import Path

from pipeline.jobs.ledger import SIDECAR_SUFFIX, Ledger, ledger_path
from pipeline.jobs.stores import collection, database
from pipeline.schedulers.slurm.collector import Collector
from pipeline.settings import Config, load_config
from pipeline.settings.window import utc_text, window_seconds
from pipeline.support.errors import HpccostError
from pipeline.support.outputs import Outputs
from pipeline.support.progress import Progress, silent

FIRST_REACH_SECONDS = 90 * 86_400  # enough for commitments that are not provisional
OVERLAP_SECONDS = 3600  # a record can reach Slurm's database some time after the event

_log = logging.getLogger("hpccost")


@dataclass(frozen=True)
class Collection:
    table: Path
    starttime: str  # the window of this call, as 2026-03-01T08:00:00Z
    endtime: str
    added: int  # runs that the table did not have
    invalid: int  # invalid records not seen before
    running: int  # rows that a later call will complete
    ledger: Ledger  # of the whole table


def collect(
    output: str | Path,
    config: Config | None = None,
    *,
    slurm_root: str | Path | None = None,
    nodelist: str | None = None,
    slice_hours: float = 24,
    progress: Progress = silent,
) -> Collection:
    """Add the config's window to the table. By default it runs from the last collection until now.

    Each slice is stored whole or not at all, so an interrupted call is continued by the next one.
    """
    table, config = Path(output), config or load_config()
    if table.suffix.lower() not in database.EXTENSIONS:
        raise HpccostError(f"{table}: collect adds to a SQLite table. Give -o a name that ends in .db.")
    if not 1 <= slice_hours <= 24 * 366:
        raise HpccostError("--slice-hours must be between 1 and 8,784.")
    collector = Collector(slurm_root, nodelist)
    sidecar = table.with_name(table.name + SIDECAR_SUFFIX)
    for path in (table, ledger_path(table), sidecar):
        Outputs(config.files).check(path)
    table.parent.mkdir(parents=True, exist_ok=True)
    with collection.updating(table, nodelist) as store:
        start, end = _window(config, store.spans)
        before = store.ledger(sidecar.name)
    step = round(slice_hours * 3600)
    for low in range(start, end, step):
        high = min(low + step, end)
        with Outputs() as outputs, collection.updating(table, nodelist) as store:
            collector.add_slice(store, low, high)
            ledger = store.ledger(sidecar.name)
            outputs.protect([table], hold_jobs=True)
            outputs.stage(ledger_path(table)).write_text(ledger.to_json(), encoding="utf-8")
            if ledger.invalid:
                outputs.stage(sidecar).write_bytes(b"".join(map(b"".join, store.invalid_records())))
            else:
                outputs.remove(sidecar)
        progress("Collecting from sacct", high - start, end - start)
    with collection.updating(table, nodelist) as store:
        _warn_of_missing_jobs(store, ledger)
        running = store.running()
    added, invalid = ledger.jobs - before.jobs, ledger.invalid - before.invalid
    return Collection(table, utc_text(start), utc_text(end), added, invalid, running, ledger)


def _window(config: Config, spans: list[list[int]]) -> tuple[int, int]:
    start, end = window_seconds(config)
    now = int(time.time())
    end = now if end is None else min(end, now)  # or the next call would pass over the time between
    if start is None:
        start = (
            max(spans[0][0], spans[0][1] - OVERLAP_SECONDS) if spans else max(0, end - FIRST_REACH_SECONDS)
        )
    if start >= end:
        raise HpccostError(
            f"There is nothing to collect from {utc_text(start)} to {utc_text(end)}. Set --starttime earlier."
        )
    return start, end


def _warn_of_missing_jobs(store: collection.Store, ledger: Ledger) -> None:
    if len(store.spans) > 1:
        gap = utc_text(store.spans[0][1]), utc_text(store.spans[1][0])
        _log.warning("The table has a gap from %s to %s. Collect without --starttime to fill it.", *gap)
    if not ledger.jobs:
        _log.warning("sacct has shown no jobs yet. Check --starttime, --nodelist and your rights in Slurm.")
    elif os.getuid() and store.only_user() == getpass.getuser():
        _log.warning(
            "Every job is your own. If Slurm hides the others (PrivateData), collect as an operator."
        )
