"""Open Cluster Scheduler's `accounting.jsonl`: Grid Engine's accounting records, one JSON object a line."""

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.jobs.columns import RUSAGE_COUNTERS
from pipeline.logs.formats import Block, Head, Reader, Unreadable
from pipeline.logs.records import Fields, Options, Runs
from pipeline.logs.scan.json_records import find_objects, floats, read_values
from pipeline.schedulers.grid_engine.fields import runs_of

_WORDS = ("qname", "hostname", "group", "owner", "account", "project", "granted_pe", "category")
_IDS = ("job_number", "task_number")
_NUMBERS = ("submission_time", "start_time", "end_time", "slots", "failed", "exit_status")
_TASK_IDS = ("pe_taskid", "pe_task_id")  # as the code and as the manual spell it
_USAGE_GROUPS = ("usage.eusage", "usage.usage")  # the second up to 9.0.5
_REPORTING = re.compile(rb'\{\s*"time"\s*:\s*\d+\s*,\s*"type"')


def recognise(head: Head) -> Reader | None:
    if any(_REPORTING.match(line) for _, line in head.lines()):
        raise Unreadable("is Open Cluster Scheduler's reporting file. Give accounting.jsonl beside it.")
    offset = head.find_records(
        lambda line: line[:1] == b"{" and b'"job_number"' in line and b'"qname"' in line
    )
    return None if offset is None else JsonLines(offset=offset)


@dataclass(frozen=True)
class JsonLines(Reader):
    chunk_scale = 1.5

    def read(self, block: Block, options: Options) -> Runs:
        lines = block.lines()
        records = find_objects(block, lines.start[lines.starts_with(b"{")], b'"job_number"')
        counters = RUSAGE_COUNTERS if options.all_columns else ("ru_maxrss",)
        usage = {name: [f"usage.rusage.{name}"] for name in counters}
        usage |= {name: [f"{group}.{name}" for group in _USAGE_GROUPS] for name in ("cpu", "maxrss")}
        wanted = {
            **dict.fromkeys((*_WORDS, *_TASK_IDS, "submit_cmd_line"), pa.string()),
            **dict.fromkeys((*_IDS, *_NUMBERS), pa.int64()),
            **{path: pa.float64() for paths in usage.values() for path in paths},
        }
        rows, values = read_values(records, wanted)
        columns = {name: values[name] for name in (*_WORDS, *_IDS)}
        columns |= {name: floats(values[name]) for name in _NUMBERS}
        columns["submit_cmd"] = values["submit_cmd_line"]
        columns["pe_taskid"] = pc.coalesce(*(values[name] for name in _TASK_IDS))
        for name, paths in usage.items():  # to the microsecond, as the classic file has them
            columns[name] = floats(pc.coalesce(*(values[path] for path in paths))).round(6)
        return runs_of(Fields.of(records, columns, rows), options)
