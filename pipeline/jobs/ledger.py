"""The account of every record that stage one read."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pipeline.support.errors import HpccostError

LEDGER_SUFFIX = ".ledger.json"
SIDECAR_SUFFIX = ".invalid_records.txt"


@dataclass(frozen=True)
class FileLedger:
    path: str
    format: str | None  # None for a file that was passed over
    records: int = 0
    jobs: int = 0
    invalid: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    note: str | None = None  # why it was passed over or ended early; holds no path and no record text
    sidecar: str | None = None  # base name of its invalid-records file
    unpriceable: bool = False  # passed over although it is an export of jobs
    unread: bool = False  # it may hold jobs, and could not be read, or not to its end


@dataclass(frozen=True)
class Assumption:
    """A fact that the logs left out."""

    setting: str  # the config key that decides it
    text: str  # one sentence, with no user, host or queue name, since reports print it unless anonymous
    jobs: int


@dataclass(frozen=True)
class Ledger:
    """`records = jobs + invalid + sum(skipped.values())`."""

    records: int
    jobs: int
    invalid: int
    skipped: dict[str, int]
    files: tuple[FileLedger, ...]
    assumptions: tuple[Assumption, ...] = ()
    starttime: str | None = None  # stage one's window, as 2026-03-01T08:00:00Z
    endtime: str | None = None
    synthetic: bool = False
    # Whether every cluster's log reaches past that end of the window, which the cut table no longer shows.
    covers_starttime: bool = False
    covers_endtime: bool = False
    # What a window left out, and the whole log's first to last finish. They tell whether the window is a peak.
    outside_core_hours: float = 0
    log_hours: float = 0
    setting_digests: dict[str, str] = field(default_factory=dict)  # see `parse_settings`

    @property
    def unread_files(self) -> tuple[FileLedger, ...]:
        """The files that may hold jobs and were not read, or not read to their end."""
        return tuple(file for file in self.files if file.unread or file.unpriceable)

    @property
    def incomplete(self) -> bool:
        """Whether jobs may be missing from the table."""
        return bool(self.invalid or self.unread_files)

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1) + "\n"


def ledger_path(table: Path) -> Path:
    return table.with_name(table.name + LEDGER_SUFFIX)


def read_ledger(table: Path) -> Ledger | None:
    """The ledger beside a job table, if there is one."""
    path = ledger_path(table)
    if not path.is_file():
        return None
    try:
        stored = json.loads(path.read_bytes())
        stored["files"] = tuple(FileLedger(**entry) for entry in stored["files"])
        stored["assumptions"] = tuple(Assumption(**entry) for entry in stored.get("assumptions", ()))
        return Ledger(**stored)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise HpccostError(
            f"{path} is not a ledger ({error}). Parse the logs again, or delete it."
        ) from error
