"""What passes between a form's tokeniser, its scheduler's meaning and the shared machinery."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.jobs.columns import SCHEMA, WIDE_SCHEMA
from pipeline.logs.merge.hosts import Grants
from pipeline.logs.scan.text import Array, Text
from pipeline.settings.model import Site

# A step or task whose job may be in another chunk. `family` and `time` find the job, and `identity` tells
# a second copy. `host` is a hash, or 0 where it is not known.
PART = np.dtype(
    [("family", "u8"), ("identity", "u8"), ("host", "u8"), ("time", "f8"), ("mem_gb", "f8"), ("cpu", "f8")]
)
Mask = Array | np.bool_  # one value stands for all rows


@dataclass(frozen=True)
class Options:
    site: Site
    all_columns: bool = False
    window: tuple[int | None, int | None] = (None, None)

    @property
    def schema(self) -> pa.Schema:
        return WIDE_SCHEMA if self.all_columns else SCHEMA


class Note(NamedTuple):
    """An assumption, before its jobs are counted. `setting` is empty where no setting decides it."""

    setting: str
    text: str


class Verdict(NamedTuple):
    """Why a record is not a job."""

    reason: str
    invalid: bool


class Records:
    """Where each record of a chunk is, and what became of it. A record's first verdict stands."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self.codes = np.zeros(len(text), np.int64)  # 0 while a record may still be a job
        self.verdicts: dict[Verdict, int] = {}

    def skip(self, rows: Array, reason: str) -> None:
        """`rows` is a mask or a list of records; `reason` is a key of the ledger's `skipped`."""
        self._decide(rows, Verdict(reason, invalid=False))

    def reject(self, rows: Array, reason: str) -> None:
        """Send records to the sidecar."""
        self._decide(rows, Verdict(reason, invalid=True))

    def ignore(self, rows: Array) -> None:
        """For text that turns out to be no record, such as a repeated header. This overrules a verdict."""
        self.codes[rows] = -1

    def undecided(self) -> Array:
        return np.flatnonzero(self.codes == 0)

    def rejected(self) -> Array:
        return np.flatnonzero(
            np.isin(self.codes, [code for each, code in self.verdicts.items() if each.invalid])
        )

    def _decide(self, rows: Array, verdict: Verdict) -> None:
        if len(earlier := self.codes[rows]):
            code = self.verdicts.setdefault(verdict, len(self.verdicts) + 1)
            self.codes[rows] = np.where(earlier == 0, code, earlier)


@dataclass(frozen=True)
class Fields:
    """Named columns for some of a chunk's records. A column is fetched when asked for, or is empty."""

    records: Records
    rows: Array  # the record behind each row
    columns: Mapping[str, Callable[[Array], Text]]
    positions: Array  # what to ask the columns for
    parsed: Mapping[str, Array] = field(default_factory=dict)  # columns that a form has as numbers already

    @staticmethod
    def of(
        records: Records, columns: Mapping[str, Text | pa.Array | Array], rows: Array | None = None
    ) -> Fields:
        """From columns with one value for each of `rows`, or else for each record."""
        rows = np.arange(len(records.text)) if rows is None else rows
        parsed = {name: each for name, each in columns.items() if isinstance(each, np.ndarray)}
        texts = {
            name: (each if isinstance(each, Text) else Text.of(each)).take
            for name, each in columns.items()
            if not isinstance(each, np.ndarray)
        }
        return Fields(records, rows, texts, np.arange(len(rows)), parsed)

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return name in self.columns or name in self.parsed

    def __getitem__(self, name: str) -> Text:
        return self.columns[name](self.positions) if name in self else Text.empty(len(self))

    def numbers(self, name: str, parse: Callable[[Text], Array] = Text.numbers) -> Array:
        """`parse` is for the forms that have this column as text."""
        return self.parsed[name][self.positions] if name in self.parsed else parse(self[name])

    def as_logged(self, names: Mapping[str, str], options: Options) -> dict[str, Array | pa.Array]:
        """The job table's columns that need no more than a field's text or number. `names` gives that field."""
        kinds = {each.name: each.type for each in options.schema}
        return {
            column: self[name].strings() if kinds[column] == pa.string() else self.numbers(name)
            for column, name in names.items()
            if column in kinds
        }

    def where(self, mask: Array) -> Fields:
        return replace(self, rows=self.rows[mask], positions=self.positions[mask])

    def is_undecided(self) -> Array:
        """A mask of the rows whose record has no verdict yet."""
        return np.asarray(self.records.codes[self.rows] == 0)

    def undecided(self) -> Fields:
        return self.where(self.is_undecided())

    def skip(self, mask: Array, reason: str) -> None:
        self.records.skip(self.rows[mask], reason)

    def reject(self, mask: Array, reason: str) -> None:
        self.records.reject(self.rows[mask], reason)


@dataclass
class Runs:
    """A chunk's candidate jobs, one for each row of `fields`. Those whose record has a verdict are dropped.

    `columns` has the job table's names: Arrow strings for text, and floats for the rest, with times in epoch
    seconds, NaN for unknown and infinity for unreadable. `job_id`, `num_cores`, `start_time` and
    `finish_time` are required. Later steps check the limits, and fill in `max_mem_gb` and a missing
    `run_seconds`.
    """

    fields: Fields
    columns: dict[str, Array | pa.Array]
    notes: dict[Note, Array] = field(default_factory=dict)  # a mask of the jobs that each applies to
    grants: Grants | None = None
    exclusive: Mask = np.False_  # jobs that hold the whole of each host in `grants`
    pending: dict[str, Array] = field(default_factory=dict)  # more columns, for `WholeLogRules.settled`
    asks_memory: Mask = np.False_  # jobs whose memory request is still in `pending`
    resized: Mask = np.False_  # rows that end because their job changed size
    id_kind: Array | int = 0  # for `WholeLogRules`, where a job has ids of several kinds
    parts: Array = field(default_factory=lambda: np.empty(0, PART))
    family: Array | None = None  # what `parts` know their job by, if not the hash of its id
    host: Array | None = None  # the hash of a job's own host, where `parts` have hosts
    exact: Mask = np.False_  # jobs whose whole allocation is logged; they win over other copies
    doubtful: Mask = np.False_  # jobs whose finish may be too late; they lose to other copies
    identity: Text | None = None  # what copies of a run have in common, if not the whole job id
    suspended: Text | None = None  # the identities of jobs that some record shows suspended
    active_seconds: Array | None = None  # the run time of a job, if it turns out to be `suspended`
    leftovers: Text | None = None  # records for `Reader.rejoin`
