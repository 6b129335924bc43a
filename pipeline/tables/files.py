"""The text of a table, which may be compressed or lie in an archive, in blocks of whole rows."""

import codecs
import contextlib
import io
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pipeline.support import archives
from pipeline.support.errors import HpccostError
from pipeline.support.progress import Progress, silent

BLOCK_BYTES = 4 << 20
MAX_LINE_BYTES = 4 << 20

_MAX_CELL_LINES = 200  # how far back a block's end looks for the start of a quoted cell


@dataclass(frozen=True)
class TableFile:
    """A file, or a member of an archive, that can be read more than once."""

    path: Path
    stored: Path  # the file on disk
    number: int  # among that file's members
    in_place: bool
    head: bytes  # the first block
    is_whole: bool  # `head` is all of it, so that an archive of many small tables is unpacked only once

    def blocks(self, progress: Progress = silent) -> Iterator[bytes]:
        if self.is_whole:
            yield self.head
            return
        with _opened(self.stored) as (stored, members):
            member, size = next(itertools.islice(members, self.number, None)), self.stored.stat().st_size
            for block in iter(partial(io.BufferedReader(member.content).read, BLOCK_BYTES), b""):
                yield block
                progress(f"Reading {self.path.name}", stored.tell(), size)
            if member.content.consumed_bytes < (member.size or 0):
                raise HpccostError(f"{self.path} shrank while it was read. Try again once it is written.")

    def line_blocks(self, progress: Progress = silent) -> Iterator[tuple[bytes, int]]:
        """Blocks of whole rows, each with the number of its first line."""
        blocks = self.blocks(progress)
        line, data = 1, next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        for more in blocks:
            if end := last_row_end(data):
                yield (block := data[:end]), line
                line += count_lines(block)
            elif len(data) >= MAX_LINE_BYTES:
                raise HpccostError(
                    f"{self.path}, line {line} is over the limit of {MAX_LINE_BYTES >> 20} MiB."
                )
            data = data[end:] + more
        yield data, line


def table_files(path: Path) -> Iterator[TableFile]:
    """The file itself, or those in it if it is an archive."""
    with _opened(path) as (_, members):
        for number, member in enumerate(members):
            if member.unreachable:
                raise HpccostError(f"Cannot read {member.path}: {member.unreachable}.")
            head = io.BufferedReader(member.content).read(BLOCK_BYTES)
            is_whole = len(head) < BLOCK_BYTES
            yield TableFile(
                member.path, path, number, member.in_place, head.removeprefix(codecs.BOM_UTF8), is_whole
            )


def only_file(path: Path) -> TableFile:
    if len(files := list(itertools.islice(table_files(path), 2))) != 1:
        raise HpccostError(f"{path} must hold exactly one file. Unpack it, and name the table itself.")
    return files[0]


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[BinaryIO, Iterator[archives.Member]]]:
    try:
        if path.exists() and not path.is_file():
            raise HpccostError(f"{path} is not a regular file. Name the table itself.")
        with path.open("rb") as stored:
            yield stored, archives.members(stored, path, path.stat().st_size)
    except archives.READ_ERRORS as error:
        reason = getattr(error, "strerror", None) or f"the archive is damaged ({error})"
        raise HpccostError(f"Cannot read {path}: {reason}.") from error


def count_lines(data: bytes) -> int:
    returns = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))) + returns


def last_row_end(data: bytes | bytearray) -> int:
    """The end of the last line that is followed by more, and is not inside a quoted cell; 0 if there is none."""
    newline = b"\n" if b"\n" in data else b"\r"
    last = end = data.rfind(newline, 0, -1) + 1
    quotes = data.count(b'"', 0, end) if b'"' in data else 0
    for _ in range(_MAX_CELL_LINES):
        if quotes % 2 == 0:
            return end or last
        start = data.rfind(newline, 0, end - 1) + 1
        quotes, end = quotes - data.count(b'"', start, end), start
    return last  # a stray quote, such as an inch mark
