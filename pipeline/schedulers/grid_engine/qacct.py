"""`qacct -j`: Grid Engine's accounting records, printed one attribute a line.

Son of Grid Engine prints `ru_maxrss` 1,024 times too small (`4.445KB` for 4,552 KB), which is corrected. It
also omits `pe_taskid`. Overlapping records of one parallel job are then one run: the one that ends last is
billed, and it comes last in the table.

Given this output and the accounting file of the same jobs, the CPU time of tasks can count twice. No cost
depends on it.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from pipeline.jobs.columns import RUSAGE_COUNTERS
from pipeline.logs import limits
from pipeline.logs.formats import LISTING_CHUNK_LINES, Block, Head, Reader
from pipeline.logs.merge.joins import mix
from pipeline.logs.records import Fields, Options, Records, Runs
from pipeline.logs.scan import blocks, clocks
from pipeline.logs.scan.text import Array, Text
from pipeline.schedulers.grid_engine.fields import runs_of
from pipeline.support.clock import run_to_utc, to_utc
from pipeline.tables.characters import plain

_AS_LOGGED = (
    "qname",
    "hostname",
    "group",
    "owner",
    "project",
    "account",
    "granted_pe",
    "slots",
    "category",
    "submit_cmd",
)
_WITH_REMARKS = ("failed", "exit_status", "cpu", *(name for name in RUSAGE_COUNTERS if name != "ru_maxrss"))
_NAMES = (
    *_AS_LOGGED,  # a record opens with the first
    *("jobnumber", "taskid", "pe_taskid", "qsub_time", "start_time", "end_time"),
    *("ru_wallclock", "ru_maxrss", "maxrss", "maxvmem", *_WITH_REMARKS),
)
_OPENING = b"qname "


def recognise(head: Head) -> Reader | None:
    text = plain(head.data)
    if b"\njobnumber " not in text and not head.forced:
        return None
    offset = head.find_records(lambda line: line.startswith(_OPENING))
    if offset is None:
        return None
    return Qacct("category" if b"\ncategory " in text else "maxvmem", offset=offset)


def _attributes(block: Block) -> tuple[Records, dict[str, Text]]:
    lines = block.lines(comment=b"#=")
    keys, values = lines.partition(b" ")
    return blocks.gather(block, lines, keys, values.strip(b" "), _NAMES)


@dataclass(frozen=True)
class Qacct(Reader):
    chunk_lines = LISTING_CHUNK_LINES
    joinable = False  # damage at the start of one file would pass for the end of another's last record

    last: str  # the attribute without which a record is cut short; old versions print no category

    def cut(self, data: bytearray) -> int:
        return blocks.cut_before_line(data, _OPENING)

    def read(self, block: Block, options: Options) -> Runs:
        records, found = _attributes(block)
        records.reject(~found[self.last].present, f"no {self.last}; the record may be cut short")
        timezone, span = options.site.timezone, found["ru_wallclock"].leading_numbers()
        submit = to_utc(clocks.read_calendar(found["qsub_time"]), timezone)
        began, ended = (clocks.read_calendar(found[name]) for name in ("start_time", "end_time"))
        start, end = run_to_utc(submit, began, ended, span, timezone)
        never = found["start_time"].starts_with(b"-") | (np.abs(start) < 86_400)  # -/- or a date in 1970
        columns = {
            **{name: found[name] for name in (*_AS_LOGGED, "pe_taskid")},
            **{name: found[name].leading_numbers() for name in _WITH_REMARKS},
            "job_number": found["jobnumber"],
            "task_number": found["taskid"],
            "submission_time": np.where(submit < 86_400, np.nan, submit),
            "start_time": np.where(never, 0, start),
            "end_time": np.where(found["end_time"].starts_with(b"-"), 0, end),
            # Son of Grid Engine scales this count of KB as if of bytes: 4.445KB is 4,552 KB.
            "ru_maxrss": found["ru_maxrss"].sizes()[0].round(),
            "maxrss": found["maxrss"].sizes()[0].round(),
        }
        fields = Fields.of(records, columns)
        runs = runs_of(fields, options)
        runs.notes[clocks.zone_note(timezone)] = began.local

        # Without pe_taskid, a parallel job's tasks look like jobs until all its records are seen together.
        parallel = (found["slots"].numbers() > 1) & ~found["pe_taskid"].present
        if parallel.any():
            limits.enforce(replace(runs, columns=dict(runs.columns), notes={}))
            parallel &= records.codes == 0
            records.skip(parallel, "other_event")
            runs.leftovers = records.text.take(parallel)
        return runs

    def rejoin(self, leftovers: Callable[[], Iterable[tuple[Array, Text]]]) -> Iterator[tuple[int, bytes]]:
        """Give each record of a parallel job its pe_taskid."""
        tasks = iter(_task_ids(*np.concatenate([_outline(text) for _, text in leftovers()], axis=1)).tolist())
        for files, text in leftovers():
            for file, record, task in zip(files.tolist(), text.binary().to_pylist(), tasks, strict=False):
                yield file, b"%s\npe_taskid %s\n" % (record, b"%x" % task if task else b"NONE")


def _outline(records: Text) -> Array:
    """For each record: a hash of its job, its start, its end, and a hash that only a copy of it shares."""
    _, found = _attributes(Block(b"\n".join(records.binary().to_pylist())))
    job = mix(found["jobnumber"].hashes(), found["taskid"].hashes())
    start, end = (
        clocks.read_calendar(found[name]).seconds.astype(np.uint64) for name in ("start_time", "end_time")
    )
    return np.stack([job, start, end, mix(job, *(found[name].hashes() for name in _NAMES))])


def _task_ids(job: Array, start: Array, end: Array, identity: Array) -> Array:
    """0 for masters. Records of a job that overlap are one run, and its master is the one that spans the rest."""
    number = np.unique(job, return_inverse=True)[1].astype(np.uint64) << np.uint64(32)
    order = np.argsort(number + start, kind="stable")
    reach = np.maximum.accumulate((number + end)[order])
    run = np.empty(len(job), np.int64)
    run[order] = np.cumsum(np.append(False, (number + start)[order][1:] > reach[:-1]))
    ranked = np.lexsort((~start, end, run))  # on a tie the later record wins, as masters are written last
    master = ranked[np.append(run[ranked][1:] != run[ranked][:-1], True)]
    return np.where(identity == identity[master][run], np.uint64(0), identity | np.uint64(1))
