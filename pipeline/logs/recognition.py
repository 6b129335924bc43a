"""Recognising each file, and dealing the files out as chunks."""

import contextlib
import itertools
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from pipeline.logs import pieces
from pipeline.logs.chunks import Chunk, Origin
from pipeline.logs.formats import HEAD_BYTES, Format, Head, Reader, Unreadable
from pipeline.logs.merge.spool import Extent
from pipeline.logs.paths import Source
from pipeline.logs.pieces import Piece, Stream
from pipeline.settings.model import Site
from pipeline.support.errors import HpccostError
from pipeline.support.progress import Progress

_TASK = "Reading logs"
# What else users bring, by its first bytes.
_NOT_LOGS = {
    rb"PK\x03\x04": "is a zip archive or a workbook. Unpack it, or give the log as the scheduler wrote it.",
    rb"(?s).{257}ustar": "is a tar archive. Unpack it and give the folder.",
    rb"\x28\xb5\x2f\xfd": "is compressed with zstd. Unpack it, or pipe zstdcat into hpccost.",
    rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18|LZIP\x01|\x89LZO|\x5d\0\0|\x1f[\x8b\x9d]|BZh\d1AY|\xfd7zXZ": (
        "is compressed twice, or not with gzip, bzip2 or xz. Unpack it."
    ),
    rb"\xff\xfe|\xfe\xff": "is UTF-16 text. Save it as UTF-8.",
    rb"[^\r\n]*\r[^\n]+\n?\Z": "ends its lines with carriage returns alone. Save it with Unix line ends.",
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


class Recogniser:
    def __init__(self, formats: Mapping[str, Format], site: Site, forced: str | None = None) -> None:
        if forced is not None and forced.lower() not in formats:
            raise HpccostError(f"--format {forced} is unknown. Choose from {', '.join(formats)}.")
        self._formats, self._site, self._forced = formats, site, forced is not None
        self._candidates = [forced.lower()] if forced else list(formats)

    def chunks(self, files: Sequence[LogFile], progress: Progress) -> Iterator[Chunk]:
        """In input order. Small files that are read alike share a chunk."""
        for origin, found in itertools.groupby(self._pieces(files, progress), lambda each: each[0]):
            for held in _packed((piece for _, piece in found), origin.reader):
                first, last = (str(files[piece.file].source.path) for piece in (held[0], held[-1]))
                yield Chunk(origin, tuple(held), first if first == last else f"One of {first} to {last}")

    def holds_records(self, path: Path) -> bool:
        """Whether a file is a log of any format, priceable or not."""
        file = LogFile(Source(path, False, path.stat().st_size))
        with contextlib.suppress(OSError), pieces.open_stream(file.source) as stream:
            return bool(self._reader(file, stream) or file.unpriceable)
        return True  # what cannot be read may be one

    def _pieces(self, files: Sequence[LogFile], progress: Progress) -> Iterator[tuple[Origin, Piece]]:
        streams = any(file.source.size is None and file.source.named for file in files)
        total, done = None if streams else sum(file.source.size or 0 for file in files), 0
        for number, file in enumerate(files):
            if file.source.unreachable:
                file.mark_unread(f"It cannot be read: {file.source.unreachable}.")
                continue
            if file.source.size is None and not file.source.named:
                file.note = "It is not a regular file."
                continue
            try:
                with pieces.open_stream(file.source) as stream:
                    if reader := self._reader(file, stream):
                        file.line += stream.head.count(b"\n", 0, reader.offset)
                        origin = Origin(self._formats[str(file.format)], reader, self._cluster(file.source))
                        for piece in stream.pieces(number, reader):
                            yield origin, piece
                            progress(_TASK, done + stream.consumed_bytes, total)
            except OSError as error:
                if file.source.named:
                    raise HpccostError(f"Cannot read {file.source.path}: {error.strerror}.") from error
                file.mark_unread(f"It cannot be read: {error.strerror}.")
                continue
            if stream.damage:
                kept = "the records before that were kept" if reader else "no record could be read from it"
                file.mark_unread(f"{stream.damage[0].upper()}{stream.damage[1:]}; {kept}.")
            elif stream.head.startswith(_ZEROED):
                file.mark_unread("It begins with zero bytes, where records may have been.")
            done += file.source.size or stream.consumed_bytes
        progress(_TASK, done, done)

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
            file.invalid, file.first_invalid = 1, stream.damage
        elif file.source.named:
            known = (
                f" in a known format ({', '.join(self._formats)}); docs/exporting.md says how to export one."
            )
            raise HpccostError(f"{file.source.path} {file.refusal or problem + known}")
        else:
            file.note = "It " + re.split(r" \(['\"]|\. ", problem)[0].rstrip(".") + "."
            # An export that lacks something comes with the command that makes it again. Reports hold a workbook.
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
        if refusals:
            raise refusals[0]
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
