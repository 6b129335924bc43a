"""An open log, cut into pieces that each end where a record does."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.logs.formats import BYTE_ORDER_MARK, HEAD_BYTES, MAX_RECORD_BYTES, Reader
from pipeline.support import archives
from pipeline.support.errors import HpccostError

CHUNK_BYTES = 8 * 2**20
_EXCERPT_BYTES = 1024
_UNPACKED_STEP_BYTES = 2**18  # damage loses at most this much of the good data before it
_SAMPLE_STEP = 1009  # a prime, so that samples do not fall on the same column of every line


@dataclass(frozen=True)
class Piece:
    """Whole records of one file."""

    file: int
    data: bytes | bytearray
    place: tuple[Path, int] | None = None  # the file and offset, unless the bytes had to be unpacked
    length: int = 0  # of the whole piece, where `data` is only its start
    damage: str | None = None  # why `data` is no more than the excerpt of an invalid record

    @property
    def lines(self) -> int:
        """An estimate from a sample, since counting would slow every log down."""
        return self.data[_SAMPLE_STEP::_SAMPLE_STEP].count(b"\n") * _SAMPLE_STEP

    def split(self, reader: Reader) -> Iterator[Piece]:
        """Halved between records, until no part has too many lines."""
        if self.lines > reader.chunk_lines and (
            cut := reader.cut(bytearray(self.data[: len(self.data) // 2]))
        ):
            later = self.place and (self.place[0], self.place[1] + cut)
            yield from Piece(self.file, self.data[:cut], self.place).split(reader)
            yield from Piece(self.file, self.data[cut:], later).split(reader)
        else:
            yield self

    def by_reference(self) -> Piece:
        """Without the bytes that another machine can read for itself."""
        if self.place is None:
            return self
        return replace(self, data=bytes(self.data[:_EXCERPT_BYTES]), length=len(self.data))

    def load(self) -> bytes | bytearray:
        if self.place is None or not self.length:
            return self.data
        path, offset = self.place
        try:
            with path.open("rb") as file:
                file.seek(offset)
                data = file.read(self.length)
        except OSError as error:
            raise HpccostError(
                f"A Dask worker cannot read {path}: {error.strerror}. Put the logs on a shared file system."
            ) from error
        if len(data) != self.length or not data.startswith(self.data):
            raise HpccostError(
                f"{path} changed, or is another file on a Dask worker. Parse a copy on a shared disk."
            )
        return data


def damage_of(error: BaseException) -> str:
    fault = getattr(error, "strerror", None)
    return f"reading failed ({fault})" if fault else "the archive is damaged or cut short"


class Stream:
    """An open log. If it ends early, `damage` says why."""

    def __init__(self, member: archives.Member) -> None:
        self._member = member
        self.damage: str | None = None
        self._ended = self._returns_end_lines = False
        self._buffer = self._filled(b"", HEAD_BYTES)
        # Excel's "CSV (Macintosh)" ends its lines with a carriage return alone.
        if self._buffer.find(b"\n", 0, -1) < 0 and self._buffer.find(b"\r", 0, -2) >= 0:
            self._returns_end_lines, self._buffer = True, self._buffer.replace(b"\r", b"\n")
        self._offset = len(BYTE_ORDER_MARK) if self._buffer.startswith(BYTE_ORDER_MARK) else 0
        self.head = bytes(self._buffer[self._offset :])

    def _filled(self, start: bytes | bytearray, more: int) -> bytearray:
        content, expected = self._member.content, self._member.size
        if expected is not None:  # a small file gets a small buffer
            more = min(more, max(expected + 1, content.consumed_bytes))
        step = more if self._member.in_place else _UNPACKED_STEP_BYTES
        buffer, size = bytearray(len(start) + more), len(start)
        buffer[:size] = start
        with memoryview(buffer) as view:
            while size < len(buffer) and not self._ended:
                try:
                    with view[size : size + step] as window:
                        count = content.readinto(window)
                except archives.READ_ERRORS as error:
                    count, self.damage = 0, damage_of(error)
                if not count and not self.damage and content.consumed_bytes < (expected or 0):
                    self.damage = "the file shrank while it was read"
                size, self._ended = size + count, count == 0
        del buffer[size:]
        return buffer.replace(b"\r", b"\n") if self._returns_end_lines else buffer

    def pieces(self, file: int, reader: Reader) -> Iterator[Piece]:
        path = self._member.path.absolute() if self._member.in_place and not self._returns_end_lines else None
        offset, buffer = self._offset + reader.offset, self._buffer
        del buffer[:offset]
        chunk_bytes = int(CHUNK_BYTES * reader.chunk_scale)
        while not self._ended:
            if len(buffer) >= chunk_bytes and (cut := reader.cut(buffer)):
                rest = buffer[cut:]
                del buffer[cut:]
                yield from Piece(file, buffer, (path, offset) if path else None).split(reader)
                offset, buffer = offset + cut, rest
            elif len(buffer) > MAX_RECORD_BYTES:
                excerpt = bytes(buffer[:_EXCERPT_BYTES])
                yield Piece(
                    file, excerpt, damage=f"longer than {MAX_RECORD_BYTES >> 20} MiB; only its start is shown"
                )
                offset, buffer = offset + len(buffer), bytearray()
                while b"\n" not in buffer and not self._ended:
                    offset, buffer = offset + len(buffer), self._filled(b"", chunk_bytes)
                dropped = buffer.find(b"\n") if b"\n" in buffer else len(buffer)
                offset, buffer = offset + dropped, buffer[dropped:]
            buffer = self._filled(
                buffer, chunk_bytes - len(buffer) if len(buffer) < chunk_bytes else chunk_bytes
            )
        cut = max(reader.cut(buffer), buffer.rfind(b"\n") + 1) if self.damage else len(buffer)
        if cut:
            whole = buffer[:cut] if self.damage else buffer
            yield from Piece(file, whole, (path, offset) if path else None).split(reader)
        if self.damage:
            excerpt = bytes(buffer[cut : cut + _EXCERPT_BYTES])
            yield Piece(file, excerpt, damage=f"{self.damage}, and anything after this is lost")
