"""The Standard Workload Format of the Parallel Workloads Archive: 18 numbers a line, -1 for unknown.

- Memory and CPU time are per processor, and are multiplied up.
- The group is the project.
- There is no host count, so MaxProcs / MaxNodes fills `cores_per_host`.
- Without UnixStartTime, times count from `site.swf.start_date`, or else from 2001-01-01.
- A preempted job is billed by its summary line or, without one, by its partial lines.
"""

import re
from dataclasses import dataclass, replace

import numpy as np

from pipeline.jobs.columns import EARLIEST_EPOCH_SECONDS
from pipeline.logs.formats import Block, Head, Reader, Unreadable, cut_before
from pipeline.logs.merge.joins import is_in
from pipeline.logs.records import Fields, Note, Options, Records, Runs
from pipeline.logs.scan.cells import Cells
from pipeline.logs.scan.text import Array, Text, choose, first_known, positive
from pipeline.settings.window import epoch_seconds
from pipeline.support.units import GIB, KIB
from pipeline.tables.characters import plain

_NAMES = """
    job submit wait run allocated cpu used_kb requested limit requested_kb status user group executable queue
    partition preceding think
""".split()  # noqa: SIM905
_RECORD = re.compile(rb"\s*\d+(?:\s+-?\d+(?:\.\d*)?(?:e[+-]\d\d)?){17}\s*$")
_FAILED, _COMPLETED, _CONTINUED, _LAST_COMPLETED, _LAST_FAILED, _CANCELLED = range(6)
_DEFAULT_START_DATE = "2001-01-01"  # a Monday
_DATES_NOTE = Note(
    "site.swf.start_date",
    "The log does not say when it begins, so its dates are synthetic: they count from the start date.",
)
_WAIT_NOTE = Note("", "The log has no wait time, so the job was taken to start when it was submitted.")


def recognise(head: Head) -> Reader | None:
    offset = replace(head, data=head.data.replace(b";", b"#")).find_records(_RECORD.match)
    if offset is None:
        return None
    text = plain(head.data)
    nodes, processors = (_header_number(text, key) for key in (b"MaxNodes", b"MaxProcs"))
    return Trace(
        _header_number(text, b"UnixStartTime"),
        max(round(processors / nodes), 1) if nodes and processors else 0,
        bool(re.search(rb"(?i);\s*Preemption:\s*Double", plain(head.data[:offset]))),
        offset=offset,
    )


def _header_number(header: bytes, key: bytes) -> int:
    found = re.search(rb"(?i);[ \t]*%s:[ \t]*(\d{1,12})" % key, header)
    return int(found[1]) if found else 0


@dataclass(frozen=True)
class Trace(Reader):
    chunk_scale = 0.5
    joinable = False  # every file numbers its jobs from 1

    origin_seconds: int  # 0 where the header does not say
    processors_per_node: int  # likewise
    summarised: bool  # every preempted job has a line for the whole beside those for its parts

    def cut(self, data: bytearray) -> int:
        """The lines of a preempted job follow one another, and stay together."""
        return cut_before(data, _opens_job)

    def read(self, block: Block, options: Options) -> Runs:
        fields = self._fields(block)
        values = {name: fields.numbers(name) for name in _NAMES[: _NAMES.index("status") + 1]}
        fields.reject(~np.isfinite(sum(values.values())), "a field is no number")
        job, run, status = values["job"], values["run"], values["status"]
        partial = (status >= _CONTINUED) & (status <= _LAST_FAILED)
        if partial.any():
            fields.skip(partial & (self.summarised | is_in(job, job[~partial])), "step")
        processors = first_known(positive(values["allocated"]), positive(values["requested"]))
        fields.skip(
            (status == _CANCELLED) & ((run < 0) | (run == 0) & (values["allocated"] <= 0)), "never_started"
        )
        fields.skip((run < 0) | np.isnan(processors), "size_not_logged")

        site = options.site
        origin = self.origin_seconds or epoch_seconds(
            site.swf.start_date or _DEFAULT_START_DATE, site.timezone, "site.swf.start_date"
        )
        relative = values["submit"] < EARLIEST_EPOCH_SECONDS  # some converters write epoch times
        submit = _known(values["submit"]) + origin * relative
        start = _starts(job, submit, values["wait"].clip(0), run, partial).round()
        per_processor = site.swf.cores_per_processor
        columns = {
            "job_id": fields["job"].strings(),
            "num_cores": processors * per_processor,
            "cores_per_host": positive(np.full(len(fields), self.processors_per_node * per_processor)),
            "requested_mem_gb": positive(values["requested_kb"]) * processors * KIB / GIB,
            "submit_time": submit,
            "start_time": start,
            "finish_time": start + run.round(),
            "used_mem_gb": positive(values["used_kb"]) * processors * KIB / GIB,
            "cpu_seconds": _known(values["cpu"]) * processors,
            "queue": _label(fields["queue"]).strings(),
            "partition": _label(fields["partition"]).strings(),
            "project": _label(fields["group"]).strings(),
            "user": _label(fields["user"]).strings(),
            "state": _states(status).strings(),
            "time_limit_seconds": positive(values["limit"]),
        }
        processor_note = Note(
            "site.swf.cores_per_processor",
            f"The log counts processors, which may be whole nodes; each was taken as {per_processor} core(s).",
        )
        notes = {
            _DATES_NOTE: relative & (not self.origin_seconds),
            _WAIT_NOTE: values["wait"] < 0,
            processor_note: np.full(len(fields), self.processors_per_node <= 1 or per_processor > 1),
        }
        return Runs(fields, columns, notes)

    def _fields(self, block: Block) -> Fields:
        lines = (Block(block.data.replace(b"\t", b" ")) if b"\t" in block.data else block).lines()
        comment = lines.starts_with(b";")
        for row in np.flatnonzero(comment):
            if _header_number(lines[row], b"UnixStartTime") not in (0, self.origin_seconds):
                raise Unreadable(
                    "joins SWF logs that begin at different times. Give each as a file of its own."
                )
        records = Records(lines.take(~comment))
        cells, _ = Cells.words(records.text)
        records.reject(cells.count != len(_NAMES), f"not {len(_NAMES)} fields")
        cells = cells.take(rows := records.undecided())
        read = _NAMES[: _NAMES.index("partition") + 1]
        return Fields.of(records, {name: cells.cell(n).strip(b" ") for n, name in enumerate(read)}, rows)


def _opens_job(line: bytes) -> bool:
    words = line.split(None, len(_NAMES))
    return len(words) == len(_NAMES) and words[_NAMES.index("status")] not in (b"2", b"3", b"4")


def _starts(job: Array, submit: Array, wait: Array, run: Array, partial: Array) -> Array:
    """A later part of a preempted job has no submit time, and waits from the end of the part before it."""
    start = submit + wait
    for row in np.flatnonzero(partial[1:] & np.isnan(submit[1:]) & (job[1:] == job[:-1])).tolist():
        start[row + 1] = start[row] + run[row] + wait[row + 1]
    return np.asarray(start)


def _states(status: Array) -> Text:
    cases = [
        ((status == _COMPLETED) | (status == _LAST_COMPLETED), "COMPLETED"),
        ((status == _FAILED) | (status == _LAST_FAILED), "FAILED"),
        (status == _CONTINUED, "PREEMPTED"),
        (status == _CANCELLED, "CANCELLED"),
    ]
    return Text.of(choose(cases, ""))


def _known(values: Array) -> Array:
    return np.where(values >= 0, values, np.nan)


def _label(text: Text) -> Text:
    return text.only(text.byte(0) != ord("-"))
