"""Altair Accelerator's job history, as `vovsql_query` prints it: one Tcl list a line, with no header.

The first ten columns of the export command are required. User, project, job class (read as the queue) and
host may follow, in that order. Those four have not been checked against a sample.

- Cores: `CORES/n` or `CPUS/n`, else one. `#` may stand for `/`. Of alternatives, the first counts.
- Memory: `RAM/n`, in MiB for the whole job.
- GPUs: `GPU/n` or `GPUS/n`.
- `cputime` is in milliseconds. `susptime` is in seconds, and is taken off the run time.
"""

import functools
import math
import re
from dataclasses import dataclass

import numpy as np

from pipeline.logs.formats import Block, Head, Reader, Unreadable, split_run_together
from pipeline.logs.records import Fields, Note, Options, Records, Runs
from pipeline.logs.scan.cells import Cells
from pipeline.logs.scan.text import Array, Text, as_bytes, choose, first_known, positive
from pipeline.schedulers.licenses import license_text
from pipeline.schedulers.unread_gpus import UNREAD_GPUS_NOTE, mention_gpus
from pipeline.support.units import GIB, MIB, unit_gib

EXPORT_COMMAND = (
    'nc cmd vovsql_query -e "select jobs.id, jobs.submittime, jobs.starttime, jobs.endtime, resources.name, '
    "jobs.exitstatus, jobs.maxram, jobs.maxvm, jobs.cputime, jobs.susptime, users.name from jobs "
    'left join resources on jobs.resourcesid = resources.id left join users on jobs.userid = users.id"'
)
_NEEDED = ("id", "submit", "start", "end", "resources", "exit", "maxram", "maxvm", "cputime", "susptime")
_NAMES = (*_NEEDED, "user", "project", "jobclass", "host")
_AS_LOGGED = {
    "job_id": "id",
    "queue": "jobclass",
    "project": "project",
    "user": "user",
    "hosts": "host",
    "resource_request": "resources",
}
_TIMES = rb"\d+ +\d{9,10} +(?:\d+|\{\}) +(?:\d+|\{\}) +"
_RECORD = re.compile(_TIMES + rb"(?:\{.*\}|[^\s\d]\S*)(?: +(?:-?[\d.]+(?:e[+-]\d\d)?|\{\})){5}(?: |$)")
_OPENING = r"\d{1,12} +\d{10} +\d{10} +(?:\d{10}|0|\{\}) +[^\d ]"
_TERM = re.compile(
    r"(?<![^\s(&|{])(CORES|CPUS|RAM|GPUS?)[/#](\d+\.?\d*)([KMGT]?)B?(?![^\s)&|}])", re.IGNORECASE
)
_LICENSE = re.compile(r"\bLicense:([\w.@-]+)(?:[/#](\d+))?", re.IGNORECASE)
_CORES_NOTE = Note("", "The job's resources name no CORES, so it was given one core.")
_SUSPENDED_NOTE = Note("", "The suspended time was read as seconds and taken off the run time.")


def recognise(head: Head) -> Reader | None:
    offset = head.find_records(lambda line: len(line) < 2**14 and _RECORD.match(line))
    if offset is None and any(re.match(_TIMES + rb"[{A-Za-z]", line) for _, line in head.lines()):
        raise Unreadable(
            f"looks like vovsql_query output, but with other columns. Export it again with:\n  {EXPORT_COMMAND}"
        )
    return None if offset is None else Query(offset=offset)


@dataclass(frozen=True)
class Query(Reader):
    chunk_scale = 0.5

    def read(self, block: Block, options: Options) -> Runs:
        fields = _fields(block)
        number = {name: fields.numbers(name) for name in _NEEDED if name != "resources"}
        unreadable = np.isinf(np.stack(list(number.values()))).any(axis=0) | np.isnan(number["id"])
        fields.reject(unreadable, "a field is no number")
        start, finish = positive(number["start"]), positive(number["end"])
        fields.skip(np.isnan(start), "never_started")
        fields.skip(np.isnan(finish), "still_running")
        cores, memory_gb, gpus, licenses = fields["resources"].apply(_request, float, float, float, str)
        suspended = (number["susptime"] > 0) & (number["susptime"] <= finish - start)
        columns = {
            **fields.as_logged(_AS_LOGGED, options),
            "num_cores": first_known(cores, np.ones(len(fields))),
            "num_gpus": gpus,
            "licenses": licenses,
            "num_hosts": np.ones(len(fields)),
            "requested_mem_gb": memory_gb,
            "submit_time": number["submit"],
            "start_time": start,
            "finish_time": finish,
            "run_seconds": finish - start - np.where(suspended, number["susptime"], 0),
            "used_mem_gb": positive(number["maxram"]) * MIB / GIB,
            "cpu_seconds": number["cputime"] / 1000,
            "state": choose([(np.abs(number["exit"]) > 0, "FAILED")], "COMPLETED"),
            "exit_status": number["exit"],
        }
        return Runs(
            fields,
            columns,
            {
                _CORES_NOTE: np.isnan(cores),
                _SUSPENDED_NOTE: suspended,
                UNREAD_GPUS_NOTE: mention_gpus(fields["resources"].only(gpus == 0)),
            },
        )


def _words(block: Block, lines: Text) -> tuple[Cells, Array]:
    # With each outermost pair of braces turned into quotes, a Tcl list splits as any quoted line does.
    data = np.frombuffer(bytearray(block.data).replace(b'"', b"'"), np.uint8)
    braces = np.flatnonzero((data == ord("{")) | (data == ord("}")))
    step = np.where(data[braces] == ord("{"), 1, -1)
    before = np.cumsum(step) - step
    line = np.searchsorted(lines.start, braces, "right")
    depth = before - before[np.searchsorted(line, line)]
    data[braces[depth == (step < 0)]] = ord('"')
    return Cells.words(Text(as_bytes(data), lines.start, lines.end))


def _fields(block: Block) -> Fields:
    lines = block.lines()
    cells, unclosed = _words(block, lines)
    usual = cells.count.min(where=cells.count >= len(_NEEDED), initial=len(_NAMES))
    suspects = lines.only(unclosed | (cells.count != usual)).partition(b" ")[1]
    if (apart := split_run_together(lines, suspects, _OPENING)) is not None:
        lines = apart
        cells, unclosed = _words(block, lines)
    records = Records(lines)
    records.reject(cells.count >= 2 * len(_NEEDED) - 1, "two records run together")
    records.reject(unclosed | (cells.count < len(_NEEDED)), f"fewer than {len(_NEEDED)} fields")
    cells = cells.take(rows := records.undecided())
    return Fields.of(records, {name: cells.cell(n).strip(b' "') for n, name in enumerate(_NAMES)}, rows)


@functools.lru_cache(maxsize=2**14)
def _request(resources: str) -> tuple[float, float, float, str | None]:
    """Cores, GiB, GPUs and licences. Of alternatives, the first is taken."""
    asked: dict[str, float] = {}
    for name, amount, unit in _TERM.findall(resources.upper()):
        asked.setdefault(name.rstrip("S"), float(amount) * (unit_gib(unit or "M") if name == "RAM" else 1))
    cores = asked.get("CORE") or asked.get("CPU") or math.nan
    tokens = _LICENSE.findall(re.sub(r"(\||\bOR\b)\s*License:\S+", "", resources))
    licenses = license_text((name, float(count or 1)) for name, count in tokens)
    return float(np.ceil(cores)), asked.get("RAM") or math.nan, float(np.ceil(asked.get("GPU", 0))), licenses
