"""The files that one stored file holds, decompressed and as UTF-8. Nothing is unpacked to disk."""

import codecs
import io
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from pipeline.support import streams
from pipeline.support.errors import HpccostError
from pipeline.support.units import GIB, MIB

MAX_RATIO = 1000  # of unpacked to stored bytes; logs reach a few hundred
ALWAYS_ALLOWED_BYTES = 256 * MIB
MAX_UNPACKED_BYTES = 256 * GIB
MAX_MEMBERS = 100_000
MAX_DEPTH = 3
READ_ERRORS = (*streams.READ_ERRORS, tarfile.TarError, zipfile.BadZipFile)

_STEP_BYTES = 2**16
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}


class _Allowance:
    """What may still come out of one stored file."""

    def __init__(self, path: Path, size: int | None) -> None:
        by_ratio = MAX_UNPACKED_BYTES if size is None else max(size * MAX_RATIO, ALWAYS_ALLOWED_BYTES)
        self._path, self._limit = path, min(by_ratio, MAX_UNPACKED_BYTES)
        self._unpacked_bytes = self._declared_bytes = self._members = 0

    def spend(self, size: int) -> None:
        self._unpacked_bytes += size
        self._check()

    def declare(self, size: int, members: int) -> None:
        """An archive states its members' sizes, so it can be refused before they are unpacked."""
        self._declared_bytes, self._members = self._declared_bytes + size, self._members + members
        self._check()

    def _check(self) -> None:
        too_large = max(self._unpacked_bytes, self._declared_bytes) > self._limit
        if too_large or self._members > MAX_MEMBERS:
            limit = f"{self._limit // MIB:,} MiB" if too_large else f"{MAX_MEMBERS:,} files"
            raise HpccostError(
                f"{self._path} unpacks to more than its limit of {limit}. If you trust it, unpack it yourself."
            )


class Content(io.RawIOBase):
    """A stream that shows its first bytes, and counts what is read."""

    def __init__(self, file: Any, allowance: _Allowance | None = None) -> None:
        self.first = self._unread = file.read(tarfile.BLOCKSIZE)
        self._file, self._allowance, self.consumed_bytes = file, allowance, len(self.first)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._unread:
            data, self._unread = self._unread[: len(buffer)], self._unread[len(buffer) :]
        else:
            # Not `readinto1`, which drops the good bytes in its buffer when damage follows them.
            data = self._file.read1(min(len(buffer), MIB))
            self.consumed_bytes += len(data)
            if self._allowance:
                self._allowance.spend(len(data))
        buffer[: len(data)] = data
        return len(data)


@dataclass(frozen=True)
class Member:
    path: Path  # as in logs.tar/2026/jan; the stored file's own, if that is no archive
    content: Content
    size: int | None = None  # of the content, where it is known
    in_place: bool = False  # the content is the stored file, byte for byte
    unreachable: str | None = None  # why there is no content


def members(file: Any, path: Path, size: int | None) -> Iterator[Member]:
    """Each can be read until the next is asked for. `size` is None for a pipe. Damage raises `READ_ERRORS`."""
    return _members(file, path, size, _Allowance(path, size), 0)


def _members(file: Any, path: Path, size: int | None, allowance: _Allowance, depth: int) -> Iterator[Member]:
    content = Content(file)
    if unpack := streams.unpacker(content.first):
        content, size = Content(unpack(io.BufferedReader(content, _STEP_BYTES)), allowance), None
    if content.first[257:262] == b"ustar" and depth < MAX_DEPTH:
        entries = _tar_entries(content, allowance)
    elif content.first.startswith(b"PK\x03\x04") and size and not depth and _is_plain_zip(file):
        entries = _zip_entries(file, allowance)
    else:
        if content.first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            text = io.TextIOWrapper(io.BufferedReader(content), "utf-16", "replace", newline="")
            parts = map(str.encode, iter(partial(text.read, _STEP_BYTES), ""))
            content, size = Content(streams.joined(parts)), None
        yield Member(path, content, size, in_place=size is not None and not depth)
        return
    for name, length, inner in entries:
        if PurePosixPath(name).name.startswith("._"):  # macOS adds one beside each file
            continue
        if isinstance(inner, str):
            yield Member(Path(f"{path}/{name}"), Content(io.BytesIO()), unreachable=inner)
        else:
            yield from _members(inner, Path(f"{path}/{name}"), length, allowance, depth + 1)


_Entries = Iterator[tuple[str, int, Any]]  # a name, a size, and an open file or why there is none


def _tar_entries(content: Content, allowance: _Allowance) -> _Entries:
    with tarfile.open(fileobj=content, mode="r|", bufsize=_STEP_BYTES, errors="replace") as archive:
        for entry in archive:
            allowance.declare(entry.size, 1)
            if entry.isfile():
                yield entry.name, entry.size, archive.extractfile(entry)
            elif entry.issym() and entry.linkname.startswith(("/", "..")):
                yield entry.name, 0, "it is a link that was packed without its file"
        # tarfile takes a damaged or missing header for the end, which is marked by zeros alone.
        if {any(rest) for rest in iter(partial(archive.fileobj.read, _STEP_BYTES), b"")} != {False}:
            raise tarfile.ReadError("it has no proper end")


def _is_plain_zip(file: Any) -> bool:
    """A workbook is a zip archive too."""
    plain = _WORKBOOK_PARTS.isdisjoint(zipfile.ZipFile(file).namelist())
    file.seek(tarfile.BLOCKSIZE)
    return plain


def _zip_entries(file: Any, allowance: _Allowance) -> _Entries:
    with zipfile.ZipFile(file) as archive:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        allowance.declare(sum(entry.file_size for entry in entries), len(entries))
        for entry in sorted(entries, key=lambda entry: entry.filename):
            try:
                inner: Any = archive.open(entry)
            except RuntimeError:
                inner = "it has a password, or a kind of compression that needs unzip"
            yield entry.filename, entry.file_size, inner
