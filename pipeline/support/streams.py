"""Compressed files. gzip, bzip2 and xz are read and written; zstd is read."""

import bz2
import contextlib
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

READ_ERRORS = (EOFError, OSError, zlib.error, lzma.LZMAError)  # damage has no `errno`; a disk's fault has

_STEP_BYTES = 2**16
_PACKERS: dict[str, Callable[[Any], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),  # the same table gives the same bytes
    ".bz2": partial(bz2.BZ2File, mode="wb"),
    ".xz": partial(lzma.LZMAFile, mode="wb", preset=1),  # the default is many times slower
}


class _Joined(io.RawIOBase):
    def __init__(self, parts: Iterator[bytes]) -> None:
        self._parts, self._rest = filter(None, parts), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._parts, b""))
        size = min(len(rest), len(buffer))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


def joined(parts: Iterator[bytes]) -> io.BufferedIOBase:
    """Pieces of bytes as one file."""
    return io.BufferedReader(_Joined(parts))


def _every_stream(
    file: Any, new: Callable[[], bz2.BZ2Decompressor | lzma.LZMADecompressor]
) -> Iterator[bytes]:
    """`bz2.open` and `lzma.open` stop without a word at padding, or at a later stream that is damaged."""
    stream = new()
    while True:
        packed = b""
        if stream.eof:
            packed = stream.unused_data
            while not (packed := packed.lstrip(b"\0")):
                if not (packed := file.read(_STEP_BYTES)):
                    return
            stream = new()
        elif stream.needs_input and not (packed := file.read(_STEP_BYTES)):
            raise EOFError("it is cut short")
        yield stream.decompress(packed, _STEP_BYTES)


def _zstd(file: Any) -> Iterator[bytes]:
    return iter(partial(pa.CompressedInputStream(file, "zstd").read, _STEP_BYTES), b"")


_UNPACKERS: dict[bytes, Callable[[Any], io.BufferedIOBase]] = {
    rb"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file, mode="rb"),
    rb"BZh": lambda file: joined(_every_stream(file, bz2.BZ2Decompressor)),
    rb"\xfd7zXZ": lambda file: joined(_every_stream(file, lzma.LZMADecompressor)),
    rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18": lambda file: joined(_zstd(file)),  # pzstd writes the second
}


def unpacker(first: bytes) -> Callable[[Any], io.BufferedIOBase] | None:
    """What decompresses a file that begins with these bytes; None for a plain one."""
    return next((unpack for magic, unpack in _UNPACKERS.items() if re.match(magic, first)), None)


def unpacked_name(path: Path) -> Path:
    """`jobs.csv` for `jobs.csv.gz`."""
    return path.with_suffix("") if path.suffix.lower() in _PACKERS else path


@contextlib.contextmanager
def create(path: Path) -> Iterator[io.BufferedIOBase]:
    """A file to write, compressed as its extension says."""
    with path.open("wb") as file, _PACKERS.get(path.suffix.lower(), contextlib.nullcontext)(file) as packer:
        yield packer
