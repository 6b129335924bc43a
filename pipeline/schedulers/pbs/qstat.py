"""`qstat -f` of Torque and PBS Pro: a snapshot of the jobs that the server still remembers.

A running job counts up to its used walltime, and so does a finished one without `obittime` or `comp_time`.
The last job is invalid if it stops inside its Resource_List with no empty line after it.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.formats import LISTING_CHUNK_LINES, Block, Head, Reader, Unreadable
from pipeline.logs.records import Fields, Note, Options, Records, Runs
from pipeline.logs.scan import blocks, clocks
from pipeline.logs.scan.text import Text, first_known
from pipeline.schedulers.pbs.fields import TASK_GROUPS, is_array_parent, keys, runs_of
from pipeline.settings.model import Site
from pipeline.support.clock import run_to_utc, to_utc

EXPORT_COMMAND = "TZ=UTC qstat -f -t -x"
TORQUE_EXPORT_COMMAND = "TZ=UTC qstat -f -t"
# qstat's names for what the accounting log has under other ones. Of several, the first with a value counts.
_RENAMED = {
    "user": ("euser", "Job_Owner"),
    "group": ("egroup",),
    "account": ("Account_Name",),
    "session": ("session_id",),
    "start": ("stime", "start_time"),
    "end": ("obittime", "comp_time"),
    "Exit_status": ("Exit_status", "exit_status"),
}
# Torque lists each -L by its number.
_GROUP_ITEMS = {"tasks": "task_count", "lprocs": "lprocs", "memory": "memory", "gpus": "gpus"}
_GROUPS = [{key: f"req_information.{name}.{n}" for key, name in _GROUP_ITEMS.items()} for n in range(4)]
_OPENING = b"Job Id:"
_WRAP = r"[\r\n]+(\t| {8})"
_SNAPSHOT_NOTE = Note(
    "",
    "qstat shows only the jobs that the server still remembers, and only their last attempt; "
    "the accounting logs hold them all.",
)


def attribute_names(site: Site) -> tuple[str, ...]:
    return ("job_state", *(name for key in keys(site) for name in _RENAMED.get(key, (key,))))


def recognise(head: Head) -> Reader | None:
    if head.data.lstrip().startswith((b"<Data><Job>", b'<?xml version="1.0"?><Data>')):
        raise Unreadable(f"is Torque's qstat output in XML. Export it again with:\n  {TORQUE_EXPORT_COMMAND}")
    offset = head.find_records(re.compile(_OPENING + rb" *\d").match)
    return None if offset is None else Qstat(offset=offset)


@dataclass(frozen=True)
class Qstat(Reader):
    chunk_lines = LISTING_CHUNK_LINES
    joinable = False  # damage at the start of one file would pass for the end of another's last record

    def cut(self, data: bytearray) -> int:
        return blocks.cut_before_line(data, _OPENING)

    def read(self, block: Block, options: Options) -> Runs:
        lines = block.raw_lines().strip(b"\r\0")
        lines = lines.take(lines.strip(b" ").present)
        wrapped = lines.starts_with(b"\t") | (lines.strip(b" ").start - lines.start >= 8)
        wrapped[:1] = False
        heads = np.flatnonzero(~wrapped)
        tails = np.append(heads[1:], len(lines))[: len(heads)] - 1
        lines = block.spans(lines.start[heads], lines.end[tails]).strip(b" ")

        names = attribute_names(options.site)
        labels, rest = lines.partition(b" ")
        values = rest.partition(b" ")[1]  # past "=", or past the "Id:" of a record's first line
        records, found = blocks.gather(
            block,
            lines,
            labels,
            values.strip(b" "),
            ("Job", *names, *(name for group in _GROUPS for name in group.values())),
        )
        found[TASK_GROUPS] = _task_groups(found).only(~found["Resource_List.nodes"].present)
        if len(records.text) and _is_cut(block.data[records.text.start[-1] :]):
            records.reject(np.array([len(records.text) - 1]), "cut short before the end of Resource_List")
        return runs(
            records, _unwrapped(found["Job"]), {name: _unwrapped(found[name]) for name in names}, options
        )


def _task_groups(found: Mapping[str, Text]) -> Text:
    """As the accounting log has them: `tasks=4:lprocs=16:memory=32gb:gpus=1`."""
    words: list[str | pa.Array] = []
    for group in _GROUPS:
        for key, name in group.items():
            words += [" tasks=" if key == "tasks" else f":{key}=", found[name].strings().fill_null("0")]
    return Text.of(pc.binary_join_element_wise(*words, ""))


def _is_cut(last: bytes | bytearray) -> bool:
    """qstat ends a record with an empty line. Without one, it must at least go on past its resources."""
    resources = re.search(rb"\n *Resource_List\.", last)
    goes_on = resources and re.search(rb"\n {0,7}\w+ =", last[resources.end() :])
    return not goes_on and last.count(b"\n", len(last.rstrip())) < 2


def _unwrapped(text: Text) -> Text:
    """Long values are broken in mid-word."""
    return (
        Text.of(pc.replace_substring_regex(text.strings(), _WRAP, "")) if text.contains(b"\n").any() else text
    )


def runs(records: Records, job_id: Text, attributes: Mapping[str, Text], options: Options) -> Runs:
    """Put `attribute_names`, one value for each record, in the accounting log's terms."""
    values = {key: attributes[key] for key in keys(options.site) if key not in _RENAMED}
    for key, names in _RENAMED.items():
        values[key] = Text.of(pc.coalesce(*(attributes[name].strings() for name in names)))
    state, timezone = attributes["job_state"], options.site.timezone
    walltime = values["resources_used.walltime"].seconds()
    submit, eligible = (to_utc(clocks.read_calendar(values[key]), timezone) for key in ("ctime", "etime"))
    began, ended = (clocks.read_calendar(values[key]) for key in ("start", "end"))
    start, end = run_to_utc(submit, began, ended, walltime, timezone)
    unused = ~(walltime > 0) & ~values["exec_host"].present
    running = state.starts_with(b"RESU")
    end = first_known(np.where(running, np.nan, end), start + walltime)

    records.reject(~state.present, "no job_state; the record may be cut short")
    records.skip(is_array_parent(job_id), "array_parent")
    records.skip(state.starts_with(b"M"), "other_event")  # moved to another server, which has its record
    records.skip(state.starts_with(b"QHWT") | (np.isnan(start) & unused), "never_started")
    records.skip(running & np.isnan(end), "still_running")

    columns = {
        **values,
        "ctime": submit,
        "etime": eligible,
        "start": start,
        "end": end.round(),
        "id": job_id,
        "user": values["user"].partition(b"@")[0],
        "state": pc.if_else(running, "RUNNING", pa.scalar(None, pa.string())),
    }
    fields = Fields.of(records, columns).undecided()
    found = runs_of(fields, options)
    found.notes |= {
        clocks.zone_note(timezone): began.local[fields.rows],
        _SNAPSHOT_NOTE: np.ones(len(fields), bool),
    }
    return found
