"""Reading and writing files that are compressed with gzip, bzip2 or xz."""

import bz2
import contextlib
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

MAGIC_BYTES = 6
READ_ERRORS = (EOFError, OSError, zlib.error, lzma.LZMAError)  # damage has no `errno`; a disk's fault has

_PACKED_BYTES = 2**16
_PACKERS: dict[str, Callable[[Any], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),  # the same table gives the same bytes
    ".bz2": partial(bz2.BZ2File, mode="wb"),
    ".xz": partial(lzma.LZMAFile, mode="wb", preset=1),  # the default is many times slower
}


class _EveryStream(io.RawIOBase):
    """`bz2.open` and `lzma.open` stop without a word at padding, or at a later stream that is damaged."""

    def __init__(self, file: Any, new: Callable[[], bz2.BZ2Decompressor | lzma.LZMADecompressor]) -> None:
        self._file, self._new, self._stream = file, new, new()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            packed = b""
            if self._stream.eof:
                packed = self._stream.unused_data
                while not (packed := packed.lstrip(b"\0")):
                    if not (packed := self._file.read(_PACKED_BYTES)):
                        return 0
                self._stream = self._new()
            elif self._stream.needs_input and not (packed := self._file.read(_PACKED_BYTES)):
                raise EOFError("it is cut short")
            data = self._stream.decompress(packed, len(buffer))
        buffer[: len(data)] = data
        return len(data)


def unpacked(file: io.BufferedIOBase, magic: bytes) -> io.BufferedIOBase:
    """The content of a file that begins with `magic`. A plain file is returned as it is."""
    if magic.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=file, mode="rb")
    if magic.startswith(b"BZh"):
        return io.BufferedReader(_EveryStream(file, bz2.BZ2Decompressor))
    if magic.startswith(b"\xfd7zXZ"):
        return io.BufferedReader(_EveryStream(file, lzma.LZMADecompressor))
    return file


def unpacked_name(path: Path) -> Path:
    """`jobs.csv` for `jobs.csv.gz`."""
    return path.with_suffix("") if path.suffix.lower() in _PACKERS else path


@contextlib.contextmanager
def create(path: Path) -> Iterator[io.BufferedIOBase]:
    """A file to write, compressed as its extension says."""
    with path.open("wb") as file, _PACKERS.get(path.suffix.lower(), contextlib.nullcontext)(file) as packer:
        yield packer
