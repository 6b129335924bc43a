"""`sacct --json`, from Slurm 21.08 on.

Steps give their job its peak memory and CPU time, and are not counted as records. Slurm 22.05 reports an
ordinary non-zero exit as SUCCESS with code 0, so such a job is FAILED with no exit status. A job takes
about 10 kB, twenty times as much as in parsable output.
"""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.formats import LISTING_CHUNK_LINES, Block, Head, Reader
from pipeline.logs.records import Fields, Options, Runs
from pipeline.logs.scan.json_records import find_objects, floats, read_values
from pipeline.logs.scan.text import Array, Text, first_known, positive
from pipeline.schedulers.slurm.fields import refusal, runs_of
from pipeline.support.units import GIB

_JOBS = re.compile(rb'"jobs"\s*:\s*\[\s*(?:(\{)\s*("\w+")|\])')
_LOOK_BACK_BYTES = 80
_WHOLE, _REAL, _WORD = pa.int64(), pa.float64(), pa.string()
_TRES = pa.list_(pa.struct({"type": _WORD, "name": _WORD, "count": _REAL}))
_COUNTS = pa.list_(pa.struct({"id": _WHOLE, "count": _REAL}))
_CPU_TIME = pa.struct({"seconds": _REAL, "microseconds": _REAL})
_CPU_COLUMNS = {"total": "totalcpu", "user": "usercpu", "system": "systemcpu"}
_MEMORY_ID = 2
# What Slurm calls a step's requested resources is their measured use.
_STEP = {
    "tres": pa.struct({"requested": pa.struct({"total": _COUNTS, "max": _COUNTS})}),
    "tasks": pa.struct({"count": _REAL}),
    "time": pa.struct(dict.fromkeys(_CPU_COLUMNS, _CPU_TIME)),
}
# Paths, and the columns of plain sacct that they stand for.
_WORDS = {
    **{
        name: name for name in ("account", "cluster", "constraints", "group", "licenses", "partition", "user")
    },
    "nodes": "nodelist",
    "submit_line": "submitline",
    "state.current": "state",
}
_NUMBERS = {
    **{f"time.{name}": name for name in ("eligible", "start", "end", "suspended")},
    "time.submission": "submit",
    "time.elapsed": "elapsedraw",
    "time.limit": "timelimitraw",
    "required.CPUs": "reqcpus",
}
_IDS = ("job_id", "array.job_id", "array.task_id", "het.job_id", "het.job_offset")
_EXIT = ("exit_code.return_code", "exit_code.signal.signal_id", "exit_code.signal.id")
_WANTED = {
    **dict.fromkeys(_WORDS, _WORD),
    **dict.fromkeys((*_NUMBERS, *_IDS, *_EXIT), _WHOLE),
    **{f"time.{name}": _CPU_TIME for name in _CPU_COLUMNS},
    "tres.allocated": _TRES,
    "tres.requested": _TRES,
    "steps": pa.list_(pa.struct(_STEP)),
}


def recognise(head: Head) -> Reader | None:
    found = _JOBS.search(head.data)
    if not found or not (b'"allocation_nodes"' in head.data or re.search(rb'(?i)"slurm"', head.data)):
        if head.forced:
            raise refusal('has no list of "jobs", as sacct --json writes')
        return None
    if b'"job_state"' in head.data and b'"allocation_nodes"' not in head.data:
        raise refusal("is JSON from squeue or scontrol, which know only the current jobs")
    if not found[1]:  # the list is empty, so there is nothing to read
        return SacctJson(b'"account"', offset=len(head.data))
    return SacctJson(found[2], offset=found.start(1))


@dataclass(frozen=True)
class SacctJson(Reader):
    chunk_lines = 2 * LISTING_CHUNK_LINES
    chunk_scale = 2
    joinable = False

    first_key: bytes  # every job opens with the same key, and no other object in a list does

    def _opening(self, data: bytes | bytearray, key_at: int) -> int:
        """The brace of the job whose first key is at `key_at`; -1 if the key is not that."""
        first = max(key_at - _LOOK_BACK_BYTES, 0)
        before = data[first:key_at].rstrip()
        if before.endswith(b"{") and not before[:-1].rstrip().endswith(b":"):
            return first + len(before) - 1
        return -1

    def cut(self, data: bytearray) -> int:
        at = len(data)
        while (at := data.rfind(self.first_key, 0, at)) >= 0:
            if (opening := self._opening(data, at)) >= 0:
                return opening
        return 0

    def read(self, block: Block, options: Options) -> Runs:
        openings, at = [], -1
        while (at := block.data.find(self.first_key, at + 1)) >= 0:
            openings.append(self._opening(block.data, at))
        records = find_objects(
            block, np.array([each for each in openings if each >= 0], np.int64), b'"job_id"'
        )
        rows, values = read_values(records, _WANTED)
        columns = {
            **{name: values[path] for path, name in _WORDS.items()},
            **{name: floats(values[path]) for path, name in _NUMBERS.items()},
            **_usage(values),
            "jobid": _job_ids(values),
            "exitcode": _exit_codes(values),
            "alloctres": _tres(values["tres.allocated"]),
            "reqtres": _tres(values["tres.requested"]),
        }
        fields = Fields.of(records, columns, rows)
        # A job that has only just started is in the database before its resources are.
        sized = fields["alloctres"].present | fields["reqtres"].present | (fields.numbers("reqcpus") > 0)
        begun = fields["state"].matches("^(pending|running)$") & (fields.numbers("elapsedraw") > 0)
        fields.skip(begun & ~sized, "still_running")
        return runs_of(fields, options)


def _joined(*parts: pa.Array | str) -> pa.Array:
    words = (part if isinstance(part, str) else part.cast(_WORD) for part in parts)
    return pc.binary_join_element_wise(*words, "")


def _job_ids(values: dict[str, pa.Array]) -> pa.Array:
    own, array, task, het, offset = (values[path] for path in _IDS)
    return pc.coalesce(
        pc.if_else(pc.greater(array, 0), _joined(array, "_", task), None),
        pc.if_else(pc.greater(het, 0), _joined(het, "+", offset), None),
        own.cast(_WORD),
    )


def _exit_codes(values: dict[str, pa.Array]) -> Text:
    code, signal = values[_EXIT[0]].fill_null(0), pc.coalesce(*(values[path] for path in _EXIT[1:]), 0)
    # Up to 22.05 an ordinary exit code is lost, and a job that failed with one reads SUCCESS and 0.
    lost = Text.of(values["state.current"]).matches("^failed$") & (floats(code) + floats(signal) == 0)
    return Text.of(_joined(code, ":", signal)).only(~lost)


def _tres(lists: pa.Array) -> pa.Array:
    """As plain sacct prints it. Memory stays in MiB, which is what a bare number means."""
    items, job = lists.flatten(), pc.list_parent_indices(lists).to_numpy()
    kind, name, count = (pc.struct_field(items, key) for key in ("type", "name", "count"))
    label = pc.coalesce(_joined(kind, "/", Text.of(name).strings()), kind)
    whole = pa.array(positive(floats(count)).clip(max=2**62).round(), from_pandas=True).cast(
        _WHOLE, safe=False
    )
    text = _joined(label, "=", whole)
    offsets = np.searchsorted(job[np.asarray(text.is_valid())], np.arange(len(lists) + 1)).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, text.drop_null()), ",")


def _usage(values: dict[str, pa.Array]) -> dict[str, Array]:
    """The largest step's memory, and CPU times, which old versions give only for steps."""
    jobs, steps = len(values["steps"]), values["steps"].flatten()
    job = pc.list_parent_indices(values["steps"]).to_numpy()

    def step_bytes(statistic: str) -> Array:
        lists = pc.struct_field(steps, ["tres", "requested", statistic])
        kind, count = (floats(pc.struct_field(lists.flatten(), key)) for key in ("id", "count"))
        memory, found = (kind == _MEMORY_ID) & (count < 2**62), np.full(len(steps), np.nan)
        found[pc.list_parent_indices(lists).to_numpy()[memory]] = count[memory]
        return positive(found)

    def seconds(times: pa.Array) -> Array:
        whole, micro = (floats(pc.struct_field(times, key)) for key in ("seconds", "microseconds"))
        return np.asarray(np.nan_to_num(whole + micro / 1e6))

    tasks = np.fmax(floats(pc.struct_field(steps, ["tasks", "count"])), 1)
    peak = np.full(jobs, np.nan)
    np.fmax.at(peak, job, first_known(step_bytes("total"), step_bytes("max") * tasks))
    columns = {"tresusageintot": peak / GIB}
    for key, name in _CPU_COLUMNS.items():
        of_steps = np.bincount(job, seconds(pc.struct_field(steps, ["time", key])), jobs)
        # To the millisecond, as plain sacct prints it.
        columns[name] = np.floor(np.fmax(seconds(values[f"time.{key}"]), of_steps) * 1000 + 1e-6) / 1000
    return columns
