"""The work on one chunk, the same on a thread and on a Dask worker."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.jobs.columns import SCHEMA
from pipeline.logs import limits
from pipeline.logs.formats import PADDING, Block, Format, Reader, Unreadable
from pipeline.logs.merge.joins import INDEX, mix
from pipeline.logs.pieces import Piece
from pipeline.logs.records import PART, Note, Options, Records, Runs
from pipeline.logs.scan.clocks import zone_note
from pipeline.logs.scan.text import Array, Text
from pipeline.tables.characters import plain

# A run outside the window. `key` is the index's, so that one logged twice counts once.
OUTSIDE = np.dtype([("key", "u8"), ("finish", "u4"), ("core_hours", "f4")])
_MOST_PADDING_BYTES = 1024
_UNFINISHED = pa.array(["RUNNING", "SUSPENDED"])
EXCLUSIVE_NOTE = Note(
    "site.host_cores",
    "Exclusive jobs were given whole hosts, sized by the config or else by the largest grant seen there "
    "or on hosts of like name.",
)
NO_REQUEST_NOTE = Note(
    "workload.default_max_mem_gb",
    "Jobs with no memory request were sized by their measured peak, or by the default where that is larger.",
)
LICENSES_NOTE = Note("", "These resources were taken for licences: {}.")


class Origin(NamedTuple):
    """What the files of one chunk have in common."""

    format: Format
    reader: Reader
    cluster: str | None  # from `site.clusters`


@dataclass(frozen=True)
class Chunk:
    """A piece of a large file, or several small files."""

    origin: Origin
    pieces: tuple[Piece, ...]
    label: str  # names the file in a message

    def by_reference(self) -> Chunk:
        return replace(self, pieces=tuple(piece.by_reference() for piece in self.pieces))


@dataclass
class Result:
    lines: list[int]  # line breaks in each piece
    invalid: list[tuple[int, int, str, bytes]]  # piece, line within it, reason and record
    skipped: Counter[tuple[int, str]] = field(default_factory=Counter)  # by file and reason
    jobs: pa.Table | None = None
    index: Array = field(default_factory=lambda: np.empty(0, INDEX))
    notes: tuple[Note, ...] = ()  # by bit of the index's `notes`
    clusters: tuple[str | None, ...] = (None,)  # by the index's `cluster`
    gpu_clusters: frozenset[str | None] = frozenset()
    license_names: frozenset[str] = frozenset()
    beyond_window: frozenset[tuple[str, str | None]] = frozenset()  # "start" or "end", and a cluster
    outside: Array = field(default_factory=lambda: np.empty(0, OUTSIDE))
    parts: Array = field(default_factory=lambda: np.empty(0, PART))
    suspended: Array = field(default_factory=lambda: np.empty(0, np.uint64))  # families
    largest_grants: pa.Table | None = None
    evidence: Array | int = 0
    leftovers: pa.Table | None = None


def parse_chunk(chunk: Chunk, options: Options) -> Result:
    if damage := chunk.pieces[0].damage:
        return Result([0], [(0, 0, damage, bytes(chunk.pieces[0].data))])
    loaded = [piece.load() for piece in chunk.pieces]
    if not chunk.origin.reader.padded:
        loaded = [plain(data) for data in loaded]
    block = Block(loaded[0] if len(loaded) == 1 else b"\n".join(loaded))
    sizes = np.array([len(data) for data in loaded])
    starts = np.cumsum(sizes + 1) - sizes - 1
    first_lines = np.searchsorted(block.newlines, starts)
    files = np.array([piece.file for piece in chunk.pieces])

    def piece_of(text: Text) -> Array:
        return np.searchsorted(starts, text.start, "right") - 1

    result = Result((np.searchsorted(block.newlines, starts + sizes) - first_lines).tolist(), [])
    with np.errstate(all="ignore"):  # unknown and unreadable values are NaN and infinity
        try:
            runs = chunk.origin.reader.read(block, options)
        except Unreadable as error:
            raise Unreadable(f"{chunk.label} {error}") from None
        records = runs.fields.records
        piece = piece_of(records.text)
        _tabulate(runs, chunk.origin, options, files[piece[runs.fields.rows]], result)
    _account(records, block, piece, first_lines, files, result)
    if runs.leftovers is not None and len(runs.leftovers):
        result.leftovers = pa.table(
            {"file": files[piece_of(runs.leftovers)], "text": runs.leftovers.binary()}
        )
    return result


def _account(
    records: Records, block: Block, piece: Array, first_lines: Array, files: Array, result: Result
) -> None:
    """Put the skipped and the invalid records in `result`. `piece` gives each record's piece."""
    for verdict, code in records.verdicts.items():
        if not verdict.invalid:
            counts = np.bincount(piece[records.codes == code]).tolist()
            for file, count in zip(files.tolist(), counts, strict=False):
                result.skipped[file, verdict.reason] += count
    reasons = {code: verdict.reason for verdict, code in records.verdicts.items()}
    rows = records.rejected()
    text, data = records.text.take(rows), block.data
    before = np.searchsorted(block.newlines, text.start)
    breaks = np.concatenate([[-1], block.newlines, [len(data)]])
    spans = (breaks[before] + 1, text.start, text.end, breaks[np.searchsorted(block.newlines, text.end) + 1])
    columns = (piece[rows], before - first_lines[piece[rows]], records.codes[rows], *spans)
    for where, line, code, line_start, start, end, line_end in zip(
        *(each.tolist() for each in columns), strict=True
    ):
        # Give a record back the padding that was trimmed, unless it shares its line with others.
        near = max(start - line_start, line_end - end) < _MOST_PADDING_BYTES
        if near and not (data[line_start:start] + data[end:line_end]).strip(PADDING):
            start, end = line_start, line_end
        result.invalid.append((where, line, reasons[code], bytes(data[start:end])))


def _tabulate(runs: Runs, origin: Origin, options: Options, files: Array, result: Result) -> None:
    """Put the jobs, their index and what they show about the site in `result`. `files` gives each run's file."""
    columns, fields = runs.columns, runs.fields
    ids = (Text.of(columns["job_id"]) if runs.identity is None else runs.identity).hashes()
    scheduler = Text.of([origin.format.scheduler]).hashes()
    # Copies are matched by the submit time as logged, so it is taken before `enforce` corrects it.
    submit = np.nan_to_num(columns.get("submit_time", 0), posinf=0).clip(0, 2**32 - 1)
    limits.enforce(runs)
    valid = fields.is_undecided()
    start, finish = columns["start_time"], columns["finish_time"]
    opens, closes = options.window
    before = valid & (finish <= opens) & (start < opens) if opens is not None else np.zeros_like(valid)
    after = valid & (start >= closes) if closes is not None else np.zeros_like(valid)
    fields.skip(before | after, "outside_window")
    kept = fields.is_undecided()

    codes, names = Text.of(columns.pop("cluster", pa.nulls(len(fields)))).distinct()
    result.clusters = tuple(name or origin.cluster for name in names.to_pylist())
    result.evidence = origin.format.rules.evidence(runs, valid)
    extra = _site_evidence(runs, valid, result)
    result.gpu_clusters = frozenset(
        result.clusters[code] for code in np.unique(codes[valid & (columns["num_gpus"] > 0)])
    )
    result.beyond_window = frozenset(
        (end, result.clusters[code])
        for end, past in (("start", before), ("end", after))
        for code in np.unique(codes[past])
    )
    salt = mix(scheduler, Text.of([origin.cluster]).hashes())
    result.parts = runs.parts
    result.parts["family"] = mix(runs.parts["family"], salt)
    if runs.suspended is not None:
        result.suspended = mix(runs.suspended.hashes(), salt)

    arrays = {
        each.name: _typed(columns[each.name], each.type) for each in options.schema if each.name in columns
    }
    if "licenses" in arrays:
        runs.notes[LICENSES_NOTE] = np.asarray(arrays["licenses"].is_valid())
        held = ",".join(arrays["licenses"].filter(kept).drop_null().unique().to_pylist())
        result.license_names = frozenset(re.findall("([^,=]+)=", held))
    notes = {note: mask for note, mask in runs.notes.items() if mask.any()}
    state = arrays.get("state", pa.nulls(len(fields), pa.string()))
    index = np.zeros(len(fields), INDEX)
    index["resized"], index["id_kind"] = runs.resized, runs.id_kind
    # The rows of a resized job share their start. Without submit times, only their ends tell them apart.
    resized = np.where(index["resized"] & (submit == 0), finish, 0)
    index["key"], index["submit"] = mix(ids, scheduler, start, resized), submit
    index["family"] = mix(ids if runs.family is None else runs.family, salt)
    index["start"], index["finish"], index["file"], index["cluster"] = start, finish, files, codes
    index["notes"] = sum(mask.astype(np.uint32) << bit for bit, mask in enumerate(notes.values()))
    index["finished"] = ~(np.asarray(pc.is_in(state, _UNFINISHED)) | runs.doubtful)
    index["local"] = runs.notes.get(zone_note(options.site.timezone), False)
    index["detail"] = np.array([name is not None for name in result.clusters])[codes]
    index["detail"] += sum(_filled(array) for name, array in arrays.items() if name in SCHEMA.names)
    index["detail"][runs.exact] += len(SCHEMA)
    dropped, core_hours = before | after, columns["num_cores"] * columns["run_seconds"] / 3600
    result.outside = np.zeros(dropped.sum(), OUTSIDE)
    for name, values in (("key", index["key"]), ("finish", finish), ("core_hours", core_hours)):
        result.outside[name] = values[dropped]
    result.notes, result.index = tuple(notes), index if kept.all() else index[kept]
    filled = {name: array for name, array in (arrays | extra).items() if array.null_count < len(array)}
    if kept.any():
        result.jobs = pa.table(filled) if kept.all() else pa.table(filled).filter(kept)


def _site_evidence(runs: Runs, valid: Array, result: Result) -> dict[str, pa.Array]:
    """Gather evidence for a site's facts, from runs of all dates.

    Returns the columns that cannot be filled until those facts are settled.
    """
    extra = {name: _typed(values, pa.float64()) for name, values in runs.pending.items()}
    if runs.grants is not None:
        result.largest_grants = runs.grants.largest(valid, valid & ~runs.exclusive)
        if (exclusive := np.asarray(runs.exclusive)).any():
            extra["whole_hosts"] = runs.grants.host_lists(exclusive)
            runs.notes[EXCLUSIVE_NOTE] = exclusive
    if runs.active_seconds is not None:
        extra["active_seconds"] = _typed(runs.active_seconds, pa.int64())
    if runs.host is not None:
        extra["own_host"] = pa.array(runs.host)
    runs.notes[NO_REQUEST_NOTE] = np.isnan(runs.columns["requested_mem_gb"]) & ~runs.asks_memory
    return extra


def _typed(values: Array | pa.Array, kind: pa.DataType) -> pa.Array:
    if isinstance(values, pa.Array):
        return values
    numbers = values if kind == pa.float64() else values.round().astype(f"i{kind.bit_width // 8}")
    valid = pa.py_buffer(np.packbits(~np.isnan(values), bitorder="little"))
    return pa.Array.from_buffers(kind, len(values), [valid, pa.py_buffer(np.ascontiguousarray(numbers))])


def _filled(array: pa.Array) -> Array | np.uint8:
    if array.null_count in (0, len(array)):
        return np.uint8(array.null_count == 0)
    return np.asarray(array.is_valid()).view(np.uint8)
