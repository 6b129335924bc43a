"""Recognising each file, and dealing the files out as chunks."""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import BinaryIO

from pipeline.jobs.ledger import SIDECAR_SUFFIX
from pipeline.logs import own_tables, pieces
from pipeline.logs.chunks import Chunk, Origin
from pipeline.logs.formats import HEAD_BYTES, Format, Head, Reader, Unreadable
from pipeline.logs.merge.spool import Extent
from pipeline.logs.paths import Source
from pipeline.logs.pieces import Piece, Stream
from pipeline.settings.model import Site
from pipeline.support import archives
from pipeline.support.errors import HpccostError
from pipeline.support.progress import Progress, silent

_TASK = "Reading logs"
# What else users bring, by its first bytes.
_NOT_LOGS = {
    rb"PK\x03\x04": "is a workbook, or a zip archive in a pipe or another archive. Save it as CSV, or unpack it.",
    rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18|LZIP\x01|\x89LZO|\x5d\0\0|\x1f[\x8b\x9d]|BZh\d1AY|\xfd7zXZ"
    rb"|\x28\xb5\x2f\xfd|[\0-\xff]{257}ustar": (
        "is packed too many times, or not with tar, zip, gzip, bzip2, xz or zstd. Unpack it."
    ),
}
_ZEROED = bytes(64)  # as a crash or a failed copy leaves it
_JOB_TABLE = re.compile(rb"PAR1|SQLite format|.{0,2000}\bnum_cores\b")


@dataclass
class LogFile:
    """One input, and its running account."""

    source: Source
    format: str | None = None
    note: str | None = None
    unpriceable: bool = False
    unread: bool = False
    refusal: str | None = None  # why a file in a folder was passed over although it is some kind of log
    line: int = 1  # where its next piece begins
    invalid: int = 0
    first_invalid: str | None = None
    skipped: Counter[str] = field(default_factory=Counter)
    invalid_records: list[Extent] = field(default_factory=list)

    def mark_unread(self, note: str) -> None:
        self.unread, self.note = True, note

    def mark_damaged(self, damage: str, *, partly_read: bool) -> None:
        kept = "the records before that were kept" if partly_read else "no record could be read from it"
        self.mark_unread(f"{damage[0].upper()}{damage[1:]}; {kept}.")
        if not partly_read and not self.refusal:
            self.invalid, self.first_invalid = 1, damage


class Recogniser:
    def __init__(self, formats: Mapping[str, Format], site: Site, forced: str | None = None) -> None:
        if forced is not None and forced.lower() not in formats:
            raise HpccostError(f"--format {forced} is unknown. Choose from {', '.join(formats)}.")
        self._formats, self._site, self._forced = formats, site, forced is not None
        self._candidates = [forced.lower()] if forced else list(formats)
        # It grows as chunks are dealt, since an archive does not say what it holds.
        self.files: list[LogFile] = []

    def chunks(self, sources: Sequence[Source], progress: Progress) -> Iterator[Chunk]:
        """In input order. Small files that are read alike share a chunk."""
        for origin, found in itertools.groupby(self._pieces(sources, progress), lambda each: each[0]):
            for held in _packed((piece for _, piece in found), origin.reader):
                first, last = (str(self.files[piece.file].source.path) for piece in (held[0], held[-1]))
                yield Chunk(origin, tuple(held), first if first == last else f"One of {first} to {last}")

    def holds_records(self, path: Path) -> bool:
        """Whether a file is a log of any format, priceable or not, or may be one and cannot be read."""
        earlier = len(self.files)
        if next(self._pieces([Source(path, False, path.stat().st_size)], silent), None):
            return True
        return any(file.format or file.unpriceable or file.unread for file in self.files[earlier:])

    def _enter(self, source: Source) -> LogFile:
        self.files.append(LogFile(source))
        if source.unreachable:
            self.files[-1].mark_unread(f"It cannot be read: {source.unreachable}.")
        return self.files[-1]

    def _pieces(self, sources: Sequence[Source], progress: Progress) -> Iterator[tuple[Origin, Piece]]:
        streams = any(source.size is None and source.named for source in sources)
        total, done = None if streams else sum(source.size or 0 for source in sources), 0
        for source in sources:
            if source.size is None and not source.named:
                file = self._enter(source)
                file.note = file.note or "It is not a regular file."
                continue
            try:
                with source.open() as stored:
                    for origin, piece in self._stored_pieces(source, stored):
                        yield origin, piece
                        done += len(piece.data) if source.size is None else 0
                        progress(_TASK, done + (stored.tell() if source.size else 0), total)
            except OSError as error:
                if source.named:
                    raise HpccostError(f"Cannot read {source.path}: {error.strerror}.") from error
                self._enter(replace(source, unreachable=error.strerror))
            done += source.size or 0
        progress(_TASK, done, done)

    def _stored_pieces(self, source: Source, stored: BinaryIO) -> Iterator[tuple[Origin, Piece]]:
        """An archive is read as a folder is."""
        earlier = len(self.files)
        try:
            for member in archives.members(stored, source.path, source.size):
                if member.path == source.path:
                    yield from self._file_pieces(
                        self._enter(source), Stream(own_tables.as_csv(member, self._site))
                    )
                elif not member.path.name.endswith(SIDECAR_SUFFIX):
                    file = self._enter(Source(member.path, False, member.size, member.unreachable))
                    if not file.unread:
                        yield from self._file_pieces(file, Stream(member))
        except archives.READ_ERRORS as error:
            file = self._enter(source)
            file.mark_damaged(pieces.damage_of(error), partly_read=len(self.files) > earlier + 1)

    def _file_pieces(self, file: LogFile, stream: Stream) -> Iterator[tuple[Origin, Piece]]:
        if reader := self._reader(file, stream):
            file.line += stream.head.count(b"\n", 0, reader.offset)
            origin = Origin(self._formats[str(file.format)], reader, self._cluster(file.source))
            yield from ((origin, piece) for piece in stream.pieces(len(self.files) - 1, reader))
        if stream.damage:
            file.mark_damaged(stream.damage, partly_read=reader is not None)
        elif stream.head.startswith(_ZEROED):
            file.mark_unread("It begins with zero bytes, where records may have been.")

    def _cluster(self, source: Source) -> str | None:
        if not self._site.clusters:
            return None
        paths = (source.path.as_posix(), source.path.absolute().as_posix(), source.path.name)
        globs = self._site.clusters.items()
        return next((name for name, glob in globs if any(fnmatchcase(path, glob) for path in paths)), None)

    def _reader(self, file: LogFile, stream: Stream) -> Reader | None:
        """The reader for a file; or None, with a note on why it is passed over."""
        head = Head(stream.head, self._site, forced=self._forced and file.source.named)
        try:
            if reader := self._recognise(file, head):
                return reader
            if head.data.startswith(_ZEROED):
                raise Unreadable("begins with zero bytes, where records may have been. Get a fresh copy.")
            if next(head.lines(), None) is None and len(head.data) < HEAD_BYTES and not stream.damage:
                file.note = "It is empty."
                return None
            problem = "is not an accounting log"
        except Unreadable as error:
            problem = file.refusal = str(error)
        if stream.damage and not file.refusal:
            return None
        if file.source.named:
            known = (
                f" in a known format ({', '.join(self._formats)}); docs/exporting.md says how to export one."
            )
            raise HpccostError(f"{file.source.path} {file.refusal or problem + known}")
        # The ledger gets only the first sentence, without any text quoted from the file.
        file.note = "It " + re.split(r" \(['\"]|\. ", problem)[0].rstrip(".") + "."
        # A packed file may hold jobs, unless it is a workbook, which every report's folder has. So may a file
        # whose refusal has a second line: the command that exports it again, or a map of its columns.
        packed = problem in _NOT_LOGS.values() and file.source.path.suffix.lower() != ".xlsx"
        file.unpriceable = packed or "\n" in problem
        if file.unpriceable:
            logging.getLogger("hpccost").warning("Passed over: %s %s", file.source.path, problem)
        return None

    def _recognise(self, file: LogFile, head: Head) -> Reader | None:
        for pattern, problem in _NOT_LOGS.items():
            if re.match(pattern, head.data[:4096]):
                raise Unreadable(problem)
        refusals = []  # one counts only if no format takes the file, so their order does not matter
        for name in self._candidates if next(head.lines(), None) else ():
            try:
                if reader := self._formats[name].recognise(head):
                    file.format = name
                    self._candidates.sort(key=lambda other: other != name)  # the next file is likely the same
                    return reader
            except Unreadable as refusal:
                refusals.append(refusal)
        named = file.source.named and not refusals
        advice = own_tables.advice(head.data, file.source.path, only_if_complete=not named)
        if refusals:
            raise Unreadable(f"{refusals[0]}\n{advice}".strip())
        if advice:
            raise Unreadable(f"is not an accounting log in a known format. {advice}")
        if _JOB_TABLE.match(head.data):
            raise Unreadable("is a job table, not a log. Price it with hpccost report.")
        return None


def _packed(found: Iterable[Piece], reader: Reader) -> Iterator[list[Piece]]:
    """As many pieces at a time as fill a chunk."""
    full = pieces.CHUNK_BYTES * reader.chunk_scale
    held: list[Piece] = []
    size = lines = 0
    for piece in found:
        if held and (
            piece.damage or size + len(piece.data) > full or lines + piece.lines > reader.chunk_lines
        ):
            yield held
            held, size, lines = [], 0, 0
        held.append(piece)
        size, lines = size + len(piece.data), lines + piece.lines
        if piece.damage or not reader.joinable or size > full * 0.9:
            yield held
            held, size, lines = [], 0, 0
    if held:
        yield held
