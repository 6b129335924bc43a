"""Stage one from end to end.

1. `paths` finds the files that the user named, in name order.
2. `recognition` tells each file's format by its content, and packs small files into one chunk.
3. `pieces` cuts a file between records, once `support/archives.py` has opened it.
4. `workers` and `chunks` turn each chunk into an Arrow table, on a thread or a Dask worker. `limits`
   rejects records that are out of range.
5. `merge/spool` keeps those tables in a temporary file.
6. `merge/assembly` settles what needs the whole log, and yields the job table in batches.

Bytes that are not UTF-8 are replaced. Two records on one line, after a lost newline or a crash, are read
apart, except in delimited exports. Compressed files may be joined end to end, with or without zero bytes between
them. A second log of the same name gets the sidecar `<log name>~2`.
"""

import contextlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa

from pipeline.jobs import parse_settings
from pipeline.jobs.ledger import SIDECAR_SUFFIX, FileLedger, Ledger
from pipeline.logs import workers
from pipeline.logs.chunks import Chunk, Origin, Result
from pipeline.logs.formats import Format
from pipeline.logs.merge.assembly import Assembly
from pipeline.logs.merge.spool import Extent, Spool, open_spool
from pipeline.logs.paths import STDIN, find_sources
from pipeline.logs.pieces import Piece
from pipeline.logs.recognition import LogFile, Recogniser
from pipeline.logs.records import Options
from pipeline.logs.scan.text import Array, Text
from pipeline.settings.model import Config, Site
from pipeline.settings.window import utc_text, window_seconds
from pipeline.support.errors import HpccostError
from pipeline.support.outputs import Outputs
from pipeline.support.progress import Progress, silent

MAX_INVALID_RECORDS = 1_000_000  # in one log
_REJOINED_PER_CHUNK = 5000
_Invalid = tuple[int | None, str, bytes]  # a line, a reason and a record; a rejoined record has no line


class ParsedLogs:
    """The jobs of some logs. It can be used until the `with` block of `read_logs` ends."""

    def __init__(self, assembly: Assembly, spool: Spool, logs: Sequence[LogFile], ledger: Ledger) -> None:
        self._assembly, self._spool, self._logs = assembly, spool, logs
        self.ledger = ledger
        self.schema = assembly.schema
        self.files = tuple(log.source.path for log in logs if log.source.path != STDIN)

    def batches(self) -> Iterator[pa.Table]:
        """The job table in input order; at least one batch. May be called more than once."""
        return self._assembly.batches()

    def invalid_records(self) -> Iterator[tuple[bytes, bytes]]:
        """The heading and the text of each, as a sidecar has them."""
        return itertools.chain.from_iterable(map(self._entries, self._logs))

    def _entries(self, log: LogFile) -> Iterator[tuple[bytes, bytes]]:
        for table in map(self._spool.table, log.invalid_records):
            for line, reason, record in zip(*table.to_pydict().values(), strict=True):
                yield f"# {_where(line)}\n# {reason}\n".encode(), record + b"\n"

    def stage_sidecars(self, outputs: Outputs, folder: Path) -> None:
        """Write each log's invalid records, and remove what an earlier run wrote for a log that has none."""
        for log, name in zip(self._logs, _sidecar_names(self._logs), strict=True):
            if log.invalid:
                with outputs.stage(folder / name).open("wb") as file:
                    file.writelines(map(b"".join, self._entries(log)))
            else:
                outputs.remove(folder / name)


@contextlib.contextmanager
def read_logs(
    paths: Sequence[Path],
    config: Config,
    formats: Mapping[str, Format],
    *,
    format: str | None = None,
    all_columns: bool = False,
    dask: str | None = None,
    ignore: Collection[Path] = (),
    allow_empty: bool = False,
    progress: Progress = silent,
) -> Iterator[ParsedLogs]:
    """Read log files, folders of them, and standard input as `Path("-")`.

    `ignore` names outputs that are left out when they turn up inside a folder, unless they hold a log.
    With `allow_empty`, logs that hold no readable record give a ledger and sidecars instead of an error.
    """
    options = Options(parse_settings.site_for_parsing(config), all_columns, window_seconds(config))
    # A log that stands where an output would go is an input all the same, and must not be replaced.
    probe = Recogniser(formats, config.site)
    searched = any(path.is_dir() for path in paths)
    ignore = [path for path in ignore if searched and not (path.is_file() and probe.holds_records(path))]
    sources = find_sources(paths, ignore)
    recogniser = Recogniser(formats, config.site, format)
    logs = recogniser.files
    with open_spool() as spool:
        assembly = Assembly(spool, config, options.schema)
        leftovers: dict[Origin, list[Extent]] = defaultdict(list)
        with workers.dask_cluster(dask, options) if dask else workers.threads(options) as pool:
            for chunk, result in pool.parse(recogniser.chunks(sources, progress)):
                _enter(chunk, result, logs, spool)
                assembly.add(chunk.origin, result)
                if result.leftovers is not None:
                    leftovers[chunk.origin].append(spool.put(result.leftovers))
            for chunk, result in pool.parse(_rejoined(leftovers, spool)):
                _reclassify(chunk, result, logs, spool)
                assembly.add(chunk.origin, result)
        for log in logs:
            if log.invalid and not log.invalid_records:  # damaged before its first record
                _keep_invalid(log, [(1, log.first_invalid or "", b"")], spool)
        if (file := assembly.file_with_startless_copies()) is not None:
            raise HpccostError(
                f"{logs[file].source.path} has no start times and shares jobs with a log that has them, so "
                "they would be billed twice. Leave it out, or export it again with start times."
            )
        ledger = _ledger(logs, assembly, options, config.site)
        if ledger.records == ledger.invalid and not allow_empty:
            raise HpccostError(_why_nothing(logs, paths, formats))
        yield ParsedLogs(assembly, spool, logs, ledger)


def _where(line: int | None) -> str:
    return "put together from several records" if line is None else f"line {line}"


def _keep_invalid(log: LogFile, entries: Sequence[_Invalid], spool: Spool) -> None:
    columns = list(zip(*entries, strict=True))
    log.invalid_records.append(spool.put(pa.table(columns, ["line", "reason", "record"])))


def _count_invalid(log: LogFile, entries: Sequence[_Invalid], spool: Spool) -> None:
    _keep_invalid(log, entries, spool)
    log.invalid += len(entries)
    line, reason, _ = entries[0]
    log.first_invalid = log.first_invalid or f"{_where(line)}: {reason}"


def _enter(chunk: Chunk, result: Result, logs: Sequence[LogFile], spool: Spool) -> None:
    """Add a chunk's skipped and invalid records to the accounts of its files."""
    for (file, reason), count in result.skipped.items():
        logs[file].skipped[reason] += count
    invalid = {piece: list(group) for piece, group in itertools.groupby(result.invalid, lambda each: each[0])}
    for number, (piece, lines) in enumerate(zip(chunk.pieces, result.lines, strict=True)):
        log = logs[piece.file]
        if found := invalid.get(number):
            _count_invalid(log, [(log.line + line, why, record) for _, line, why, record in found], spool)
        if log.invalid > MAX_INVALID_RECORDS:
            raise HpccostError(
                f"{log.source.path} is over the limit of {MAX_INVALID_RECORDS:,} invalid records "
                f"({log.first_invalid}). Export it again, or leave it out."
            )
        log.line += lines


def _rejoined(leftovers: dict[Origin, list[Extent]], spool: Spool) -> Iterator[Chunk]:
    def load(extents: list[Extent]) -> Iterator[tuple[Array, Text]]:
        for table in map(spool.table, extents):
            yield table["file"].to_numpy(), Text.of(table["text"])

    for origin, extents in leftovers.items():
        pieces = (Piece(int(file), record) for file, record in origin.reader.rejoin(partial(load, extents)))
        for some in itertools.batched(pieces, _REJOINED_PER_CHUNK, strict=False):
            yield Chunk(origin, some, "A log")


def _reclassify(chunk: Chunk, result: Result, logs: Sequence[LogFile], spool: Spool) -> None:
    """Count a rejoined record in place of the one that was skipped as another event."""
    for file in result.index["file"].tolist():
        logs[file].skipped["other_event"] -= 1
    for (file, reason), count in result.skipped.items():
        logs[file].skipped["other_event"] -= count
        logs[file].skipped[reason] += count
    for piece, _, reason, record in result.invalid:
        log = logs[chunk.pieces[piece].file]
        log.skipped["other_event"] -= 1
        _count_invalid(log, [(None, reason, record)], spool)


def _sidecar_names(logs: Sequence[LogFile]) -> list[str]:
    """The second log of one name gets `name~2`, whether or not the first has invalid records."""
    taken: set[str] = set()
    copies: Counter[str] = Counter()
    names = []
    for log in logs:
        name = base = "stdin" if log.source.path == STDIN else log.source.path.name[:200]
        while name.lower() in taken:
            copies[base] += 1
            name = f"{base}~{copies[base] + 1}"
        taken.add(name.lower())
        names.append(name + SIDECAR_SUFFIX)
    return names


def _ledger(logs: Sequence[LogFile], assembly: Assembly, options: Options, site: Site) -> Ledger:
    jobs, duplicates = assembly.settle(len(logs))
    files = []
    total: Counter[str] = Counter()
    for log, name, kept, twice in zip(
        logs, _sidecar_names(logs), jobs.tolist(), duplicates.tolist(), strict=True
    ):
        skipped = log.skipped + Counter(duplicate=twice)
        total.update(skipped)
        files.append(
            FileLedger(
                path=str(log.source.path),
                format=log.format,
                records=kept + log.invalid + skipped.total(),
                jobs=kept,
                invalid=log.invalid,
                skipped=dict(sorted(skipped.items())),
                note=log.note,
                sidecar=name if log.invalid else None,
                unpriceable=log.unpriceable,
                unread=log.unread,
            )
        )
    starttime, endtime = (None if seconds is None else utc_text(seconds) for seconds in options.window)
    outside_core_hours, log_hours = assembly.outside_window()
    return Ledger(
        records=sum(file.records for file in files),
        jobs=int(jobs.sum()),
        invalid=sum(log.invalid for log in logs),
        skipped=dict(sorted(total.items())),
        files=tuple(files),
        assumptions=assembly.assumptions(),
        starttime=starttime,
        endtime=endtime,
        covers_starttime=assembly.all_clusters_reach("start"),
        covers_endtime=assembly.all_clusters_reach("end"),
        outside_core_hours=outside_core_hours,
        log_hours=log_hours,
        setting_digests=parse_settings.digests(site),
    )


def _why_nothing(logs: Sequence[LogFile], paths: Sequence[Path], formats: Collection[str]) -> str:
    for log in logs:
        if log.invalid:
            return f"No record of {log.source.path} could be read: {log.first_invalid}."
    for log in logs:
        if log.refusal:
            return f"{log.source.path} {log.refusal}"
        if log.unread:
            return f"{log.source.path}: {log.note}"
    where = ", ".join(map(str, paths[:3])) + (", ..." if len(paths) > 3 else "")
    if logs and all(log.source.named or log.format for log in logs):
        return f"There are no records in {where}: the log is empty. Check the dates of the export."
    return f"No accounting log was found in {where}. Known formats: {', '.join(formats)}."
