"""Running sacct here, and storing what it prints.

Without a start time, a call begins an hour before the last one ended. Each slice is one transaction, so the
next call continues after the last stored slice.

A run is identified by its cluster, job id, submit time and start. A finished record replaces the running
one even if its start has moved, and the row is removed if Slurm later says that the job never started. With
a node list, stored running jobs are also asked for by id: sacct leaves them out once the cluster's nodes
change.

In the ledger, a run that is read again is a duplicate. Steps and waiting jobs count each time that they are
read, and an invalid record is kept once.
"""

import itertools
import logging
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.jobs.stores.collection import Store
from pipeline.logs import read_logs
from pipeline.schedulers.registry import FORMATS
from pipeline.schedulers.slurm.fields import EXPORT_COLUMNS
from pipeline.settings import load_config
from pipeline.settings.window import utc_text
from pipeline.support.errors import HpccostError

_COLUMNS = f"{EXPORT_COLUMNS},Constraints"
_IDS_PER_QUERY = 500
_SACCT_TIMEOUT_SECONDS = 3600
# Some versions report these and still exit with 0.
_FAILED_QUERY = re.compile(r"error.*(slurmdbd|database|connect|query|date range)", re.IGNORECASE)
# What is stored must not depend on one slice or on the config: stage two applies those to the whole table.
_AS_LOGGED = {"site.gpus": "none"}


class Collector:
    def __init__(self, slurm_root: str | Path | None, nodelist: str | None) -> None:
        self._command = [_find_sacct(slurm_root), "--allusers", "--duplicates", "--parsable2", "--noconvert"]
        self._command += [f"--format={_COLUMNS}", *([f"--nodelist={nodelist}"] if nodelist else [])]
        self._nodelist = nodelist
        self._warned: set[str] = set()
        self._config = load_config(overrides=_AS_LOGGED)

    def add_slice(self, store: Store, start: int, end: int) -> None:
        # sacct leaves out the steps outside a window, and their usage with them, so ask for such runs whole.
        partly_seen = self._add(store, utc_text(start), utc_text(end))
        # Once the cluster's nodes have changed, --nodelist finds a job only in a window with its start.
        if self._nodelist:
            partly_seen += store.running_before(utc_text(end))
        for runs in itertools.batched(partly_seen, _IDS_PER_QUERY, strict=False):
            ids, starts, finishes = zip(*runs, strict=True)
            self._add(store, min(starts), max(finishes), sorted(set(ids)))
        store.cover(start, end)

    def _add(self, store: Store, start: str, end: str, ids: Sequence[str] = ()) -> list[tuple[str, str, str]]:
        with tempfile.TemporaryDirectory(prefix="hpccost-") as folder:
            export = Path(folder, "sacct")
            if not self._export(export, start, end, ids):
                return []
            with read_logs([export], self._config, FORMATS, allow_empty=True) as logs:
                store.account(logs.ledger, logs.invalid_records())
                if "never_started" in logs.ledger.skipped:
                    store.withdraw(_never_placed(export))
                return store.add(logs.batches(), start, end)

    def _export(self, path: Path, start: str, end: str, ids: Sequence[str] = ()) -> bool:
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
            logging.getLogger("hpccost").warning("%s", said)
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


def _never_placed(export: Path) -> Iterator[tuple[str, str]]:
    """The id and submit time of each record without a start or without nodes."""
    with export.open(encoding="utf-8", errors="replace") as file:
        titles = next(file).rstrip().split("|")
        for line in file:
            record = dict(zip(titles, line.rstrip().split("|"), strict=False))
            if record.get("Start") in ("None", "Unknown") or record.get("NodeList") == "None assigned":
                yield record.get("JobID", ""), f"{record.get('Submit')}Z"


def _find_sacct(slurm_root: str | Path | None) -> str:
    folders = None if slurm_root is None else os.pathsep.join((str(Path(slurm_root, "bin")), str(slurm_root)))
    if found := shutil.which("sacct", path=folders):
        return found
    where = "on the PATH" if slurm_root is None else f"in {Path(slurm_root, 'bin')}"
    raise HpccostError(f"There is no sacct {where}. Give --slurm-root the folder that holds bin/sacct.")
