"""The job completion log that slurmctld writes under `JobCompType=jobcomp/filetxt`.

- Cores and hosts are those granted (ProcCnt, NodeCnt).
- Memory and GPUs are those requested (Tres, Gres), so an exclusive job may have held more.
- A requeued run is logged as PENDING, and read as REQUEUED.
- A resized job loses its time before the resize. Its start then differs from sacct's, so the two do not
  match as copies.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.formats import Block, Head, Reader, split_run_together
from pipeline.logs.records import Fields, Note, Options, Records, Runs
from pipeline.logs.scan import delimited, respelling
from pipeline.logs.scan.text import Text
from pipeline.schedulers.slurm.fields import runs_of
from pipeline.tables.titles import column_key

_RECORD = re.compile(rb"JobId=\d+ UserId=", re.IGNORECASE)
_HEADER = re.compile(rb"Proc[ _]?Cnt(?!=)", re.IGNORECASE)
_TITLES = {"jobid", "starttime", "endtime", "proccnt"}
_OPENING = r"JobId=\d+ UserId=[^ ]* GroupId="
# Each key, and the column of sacct that it stands for. `Tres` is the request; ProcCnt is what was granted.
_COLUMNS = {
    "Partition": "partition",
    "TimeLimit": "timelimitraw",
    "SubmitTime": "submit",
    "EligibleTime": "eligible",
    "StartTime": "start",
    "EndTime": "end",
    "NodeList": "nodelist",
    "NodeCnt": "allocnodes",
    "ProcCnt": "ncpus",
    "Tres": "reqtres",
    "Gres": "reqgres",
    "Licenses": "licenses",
    "Account": "account",
    "Cluster": "cluster",
    "ExitCode": "exitcode",
}
_KEYS = (
    *_COLUMNS,
    *("UserId", "GroupId", "JobState", "WorkDir", "ReservationName"),
    *("ArrayJobId", "ArrayTaskId", "HetJobId", "HetJobOffset"),
)
_NOTE = Note(
    "",
    "The job completion log has no suspensions, and its memory and GPUs are those requested; "
    "exclusive jobs may have held more.",
)


def recognise(head: Head) -> Reader | None:
    if _HEADER.search(head.data, 0, 10_000) and (
        found := delimited.find_header(head.data, lambda titles: _TITLES.issubset(map(column_key, titles)))
    ):
        return CompletionTable(found[0], respelling.short_dates(head.data), offset=found[1])
    offset = head.find_records(_RECORD.match)
    return None if offset is None else Completions(offset=offset)


@dataclass(frozen=True)
class Completions(Reader):
    def read(self, block: Block, options: Options) -> Runs:
        lines = block.lines()
        raw_id, values = _values(lines)
        # Of two keys the later counts, so that UserId is out of its place in a line of two records.
        odd = (values["UserId"].start != raw_id.end + len(" UserId=")) | ~np.isfinite(raw_id.numbers())
        if (apart := split_run_together(lines, lines.only(odd).slice(1), _OPENING)) is not None:
            lines = apart
            raw_id, values = _values(lines)
        records = Records(lines)
        records.reject(~raw_id.present, "does not begin with JobId=")
        # Old versions end with WorkDir, and those that go on end with ExitCode.
        whole = np.where(
            values["ReservationName"].end > 0, values["ExitCode"].present, values["WorkDir"].present
        )
        records.reject(~whole | ~values["EndTime"].present, "cut short")
        return _runs(records, raw_id, values, options)


@dataclass(frozen=True)
class CompletionTable(Reader):
    """The log as CSV, with its keys for titles."""

    table: delimited.Delimited
    days: tuple[str, ...]

    def read(self, block: Block, options: Options) -> Runs:
        fields = self.table.fields(block)
        fields = replace(fields, rows=(rows := np.arange(len(fields.records.text))), positions=rows)
        values = {key: respelling.names(fields[key.lower()]) for key in ("JobId", *_KEYS)}
        values |= {
            key: respelling.times(text, self.days) for key, text in values.items() if key.endswith("Time")
        }
        values |= {
            key: respelling.digits(values[key], pa.int64()) for key in ("ProcCnt", "NodeCnt", "TimeLimit")
        }
        return _runs(fields.records, values["JobId"], values, options)


def _runs(records: Records, raw_id: Text, values: dict[str, Text], options: Options) -> Runs:
    states = values["JobState"]
    requeued = states.matches("^pending$")  # the line is written once the job is back in the queue
    records.skip(values["NodeCnt"].numbers() == 0, "never_started")
    columns = {name: values[key] for key, name in _COLUMNS.items()} | {
        "jobid": Text.of(
            pc.coalesce(
                _joined(values["ArrayJobId"], values["ArrayTaskId"], "_").strings(),
                _joined(values["HetJobId"], values["HetJobOffset"], "+").strings(),
                raw_id.strings(),
            )
        ),
        "state": Text.of(pc.if_else(requeued, "REQUEUED", states.strings())),
        "user": values["UserId"].partition(b"(")[0],
        "group": values["GroupId"].partition(b"(")[0],
    }
    runs = runs_of(Fields.of(records, columns).undecided(), options)
    runs.notes[_NOTE] = np.ones(len(runs.fields), bool)
    return runs


def _values(lines: Text) -> tuple[Text, dict[str, Text]]:
    first, rest = lines.partition(b" ")  # taken by position, since a job's name may hold "JobId="
    return first.pairs(b" ", ("JobId",))["JobId"], rest.pairs(b" ", _KEYS)


def _joined(job: Text, part: Text, separator: str) -> Text:
    # What is left of an array when its last task starts has the task number "none", which is 2**32 - 2.
    named = part.only(part.numbers() < 2**32 - 2)
    return Text.of(pc.binary_join_element_wise(job.strings(), named.strings(), separator))
