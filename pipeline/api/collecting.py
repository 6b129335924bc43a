"""Running sacct here, and adding its jobs to a SQLite table."""

import getpass
import logging
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.jobs.ledger import Ledger, ledger_path
from pipeline.jobs.stores import collection, database
from pipeline.logs import read_logs
from pipeline.logs.paths import SIDECAR_SUFFIX
from pipeline.schedulers.slurm.fields import EXPORT_COLUMNS
from pipeline.settings import Config, load_config
from pipeline.settings.window import utc_text, window_seconds
from pipeline.support.errors import HpccostError
from pipeline.support.outputs import Outputs
from pipeline.support.progress import Progress, silent

FIRST_REACH_SECONDS = 90 * 86_400  # enough for commitments that are not provisional
OVERLAP_SECONDS = 3600  # a record can reach Slurm's database some time after the event

_COLUMNS = f"{EXPORT_COLUMNS},Constraints"
_IDS_PER_QUERY = 500
_SACCT_TIMEOUT_SECONDS = 3600
# Some versions report these and still exit with 0.
_FAILED_QUERY = re.compile(r"error.*(slurmdbd|database|connect|query|date range)", re.IGNORECASE)
_SIDECAR_ENTRY = re.compile(rb"(?ms)^(# line \d+\n# [^\n]*\n)(.*?\n)(?=# line \d+\n|\Z)")
# What is stored must not depend on one slice or on the config: stage two applies those to the whole table.
_AS_LOGGED = {"site.gpus": "none"}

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
    sacct = _Sacct(_find_sacct(slurm_root), nodelist)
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
            _add_slice(store, sacct, low, high)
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


def _find_sacct(slurm_root: str | Path | None) -> str:
    folders = None if slurm_root is None else os.pathsep.join((str(Path(slurm_root, "bin")), str(slurm_root)))
    if found := shutil.which("sacct", path=folders):
        return found
    where = "on the PATH" if slurm_root is None else f"in {Path(slurm_root, 'bin')}"
    raise HpccostError(f"There is no sacct {where}. Give --slurm-root the folder that holds bin/sacct.")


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


class _Sacct:
    def __init__(self, program: str, nodelist: str | None) -> None:
        self._command = [program, "--allusers", "--duplicates", "--parsable2", "--noconvert"]
        self._command += [f"--format={_COLUMNS}", *([f"--nodelist={nodelist}"] if nodelist else [])]
        self.nodelist = nodelist
        self._warned: set[str] = set()
        self.config = load_config(overrides=_AS_LOGGED)

    def export(self, path: Path, start: str, end: str, ids: Sequence[str] = ()) -> bool:
        """Write the window's records to `path`. Returns whether there are any."""
        command = [*self._command, f"--starttime={start.rstrip('Z')}", f"--endtime={end.rstrip('Z')}"]
        command += [f"--jobs={','.join(ids)}"] if ids else []
        environment = os.environ | {"TZ": "UTC", "SLURM_TIME_FORMAT": "standard"}
        with path.open("wb") as file:
            try:
                done = subprocess.run(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=file,
                    stderr=subprocess.PIPE,
                    env=environment,
                    timeout=_SACCT_TIMEOUT_SECONDS,
                )
            except subprocess.TimeoutExpired as error:
                raise _failure(start, end, "no answer in an hour; try a smaller --slice-hours") from error
        said = " ".join(done.stderr.decode(errors="replace").split())[-500:]
        if done.returncode or _FAILED_QUERY.search(said):
            raise _failure(start, end, said or f"exit status {done.returncode}")
        if said and said not in self._warned:
            self._warned.add(said)
            _log.warning("%s", said)
        with path.open("rb") as file:
            header = file.readline(10_000)
            has_rows = bool(file.read(1000).strip())
            file.seek(max(0, path.stat().st_size - 1))
            if b"jobid" not in header.lower() or file.read() != b"\n":
                raise _failure(start, end, "its output has no header or is cut short")
        return has_rows


def _failure(start: str, end: str, reason: str) -> HpccostError:
    return HpccostError(
        f"sacct failed for {start} to {end} ({reason}). What was collected before is kept; "
        "run the same command again to continue."
    )


def _add_slice(store: collection.Store, sacct: _Sacct, start: int, end: int) -> None:
    def add(first: str, last: str, ids: Sequence[str] = ()) -> list[tuple[str, str, str]]:
        with tempfile.TemporaryDirectory(prefix="hpccost-") as folder:
            export = Path(folder, "sacct")
            if not sacct.export(export, first, last, ids):
                return []
            with read_logs([export], sacct.config, allow_empty=True) as logs:
                with Outputs() as outputs:
                    logs.stage_sidecars(outputs, Path(folder))
                sidecar = Path(f"{export}{SIDECAR_SUFFIX}")
                store.account(
                    logs.ledger, _SIDECAR_ENTRY.findall(sidecar.read_bytes()) if sidecar.exists() else ()
                )
                if "never_started" in logs.ledger.skipped:
                    store.withdraw(_never_placed(export))
                return store.add(logs.batches(), first, last)

    # sacct leaves out the steps outside a window, and their usage with them, so ask for such runs whole.
    partly_seen = add(utc_text(start), utc_text(end))
    if (
        sacct.nodelist
    ):  # once the cluster's nodes have changed, it finds a job only in a window with its start
        partly_seen += store.running_before(utc_text(end))
    for at in range(0, len(partly_seen), _IDS_PER_QUERY):
        ids, starts, finishes = zip(*partly_seen[at : at + _IDS_PER_QUERY], strict=True)
        add(min(starts), max(finishes), sorted(set(ids)))
    store.cover(start, end)


def _never_placed(export: Path) -> Iterator[tuple[str, str]]:
    """The id and submit time of each record without a start or without nodes."""
    with export.open(encoding="utf-8", errors="replace") as file:
        titles = next(file).rstrip().split("|")
        for line in file:
            record = dict(zip(titles, line.rstrip().split("|"), strict=False))
            if record.get("Start") in ("None", "Unknown") or record.get("NodeList") == "None assigned":
                yield record.get("JobID", ""), f"{record.get('Submit')}Z"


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
