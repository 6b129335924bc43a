"""An open log, decompressed and cut into pieces that each end where a record does."""

import contextlib
import io
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pipeline.logs.formats import BYTE_ORDER_MARK, HEAD_BYTES, MAX_RECORD_BYTES, Reader
from pipeline.logs.paths import STDIN, Source
from pipeline.support import streams
from pipeline.support.errors import HpccostError

CHUNK_BYTES = 8 * 2**20
_EXCERPT_BYTES = 1024
_SAMPLE_STEP = 1009  # a prime, so that it keeps no step with lines of one length


@dataclass(frozen=True)
class Piece:
    """Whole records of one file."""

    file: int
    data: bytes | bytearray
    place: tuple[Path, int] | None = None  # the file and offset, if the bytes are there as they are
    length: int = 0  # set where `data` is only the start of them
    damage: str | None = None  # why `data` is no more than the excerpt of an invalid record

    @property
    def lines(self) -> int:
        """An estimate from a sample, since counting would slow every log down."""
        return self.data[_SAMPLE_STEP::_SAMPLE_STEP].count(b"\n") * _SAMPLE_STEP

    def split(self, reader: Reader) -> Iterator["Piece"]:
        """Halved between records, until no part has too many lines."""
        if self.lines > reader.chunk_lines and (
            cut := reader.cut(bytearray(self.data[: len(self.data) // 2]))
        ):
            later = self.place and (self.place[0], self.place[1] + cut)
            yield from Piece(self.file, self.data[:cut], self.place).split(reader)
            yield from Piece(self.file, self.data[cut:], later).split(reader)
        else:
            yield self

    def by_reference(self) -> "Piece":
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


class _Rewound(io.RawIOBase):
    """A stream whose first bytes were read to tell its compression. It also counts what is consumed."""

    def __init__(self, first: bytes, rest: Any) -> None:
        self._first, self._rest, self.consumed = first, rest, len(first)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := min(len(self._first), len(buffer)):
            buffer[:size], self._first = self._first[:size], self._first[size:]
            return size
        self.consumed += (size := self._rest.readinto(buffer))
        return int(size)


class Stream:
    """An open log. If it ends early, `damage` says why."""

    def __init__(self, source: Source, file: Any) -> None:
        self.source = source
        self.damage: str | None = None
        self._raw = _Rewound(magic := file.read(streams.MAGIC_BYTES), file)
        content = streams.unpacked(stored := io.BufferedReader(self._raw, 2**18), magic)
        self._packed, self._read = content is not stored, content.readinto1
        self._ended = False
        self._buffer = self._filled(b"", HEAD_BYTES)
        self._offset = len(BYTE_ORDER_MARK) if self._buffer.startswith(BYTE_ORDER_MARK) else 0
        self.head = bytes(self._buffer[self._offset :])

    @property
    def consumed_bytes(self) -> int:
        return self._raw.consumed

    def _filled(self, start: bytes | bytearray, more: int) -> bytearray:
        if self.source.size is not None and not self._packed:  # a small file gets a small buffer
            more = min(more, max(self.source.size + 1, self._raw.consumed))
        buffer, size = bytearray(len(start) + more), len(start)
        buffer[:size] = start
        with memoryview(buffer) as view:
            while size < len(buffer) and not self._ended:
                try:
                    with view[size : size + (2**18 if self._packed else more)] as window:
                        count = self._read(window)
                except streams.READ_ERRORS as error:
                    fault = getattr(error, "strerror", None)
                    count = 0
                    self.damage = (
                        f"reading failed ({fault})" if fault else "the archive is damaged or cut short"
                    )
                if not count and not self.damage and self._raw.consumed < (self.source.size or 0):
                    self.damage = "the file shrank while it was read"
                size, self._ended = size + count, count == 0
        del buffer[size:]
        return buffer

    def pieces(self, file: int, reader: Reader) -> Iterator[Piece]:
        path = self.source.path.absolute() if self.source.size is not None and not self._packed else None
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


@contextlib.contextmanager
def open_stream(source: Source) -> Iterator[Stream]:
    with contextlib.nullcontext(sys.stdin.buffer) if source.path == STDIN else source.path.open("rb") as file:
        yield Stream(source, file)
