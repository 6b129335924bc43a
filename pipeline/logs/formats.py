"""What a format supplies: how it is recognised, where it may be cut, and how a chunk of it is read."""

import itertools
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from pipeline.logs.merge.rules import WholeLogRules
from pipeline.logs.records import Options, Runs
from pipeline.logs.scan.cells import Cells
from pipeline.logs.scan.text import Array, Text, as_bytes
from pipeline.settings.model import Site
from pipeline.support.errors import HpccostError
from pipeline.tables.characters import plain

HEAD_BYTES = 2**20
HEAD_LINES = 200
MAX_RECORD_BYTES = 32 * 2**20
LISTING_CHUNK_LINES = 400_000  # for the forms in which a record has many lines
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
PADDING = b" \r\0"  # a crash can leave a run of zero bytes before the next record
_LINE = re.compile(rb"[^\n]+")
_TITLE = re.compile(rb"(?!.*\d{9})[^\0-\x08\x0e-\x1f]{1,200}")  # short, printable, and with no epoch time
_FIELD = re.compile(rb'[|;!#"][^|;!#"]|:[^:]*:[^:]*:')  # a few of these mark a broken record, not a title


class Unreadable(HpccostError):
    """A file is of this format but cannot be priced. The message follows the file's name: "has no ..."."""


@dataclass(frozen=True)
class Head:
    """The start of a file, decompressed and without a byte order mark."""

    data: bytes
    site: Site
    forced: bool = False  # the user named this file's format

    def lines(self, offset: int = 0) -> Iterator[tuple[int, bytes]]:
        """The first lines that are neither blank nor `#` comments, each `plain` and with its offset."""
        lines = (
            (found.start(), plain(found[0]).strip(PADDING)) for found in _LINE.finditer(self.data, offset)
        )
        return itertools.islice(
            (each for each in lines if each[1].strip() and each[1][:1] != b"#"), HEAD_LINES
        )

    def find_records(self, is_record: Callable[[bytes], object]) -> int | None:
        """Where the records begin, past any title; None if no line is one.

        Lines that look like neither stay in, to be reported as invalid.
        """
        begin = None
        for offset, line in self.lines():
            if is_record(line):
                return offset if begin is None else begin
            if begin is None and (not _TITLE.fullmatch(line) or len(_FIELD.findall(line)) > 2):
                begin = offset
        return 0 if self.forced else None


class Block:
    """The bytes of a chunk. They begin where a record does."""

    def __init__(self, data: bytes | bytearray) -> None:
        self.data = data
        self._array = as_bytes(data)
        self.newlines = Cells.split(self.spans([0], [len(data)]), b"\n").separators()

    def spans(self, start: ArrayLike, end: ArrayLike) -> Text:
        return Text(self._array, np.array(start, np.int64), np.array(end, np.int64))

    def raw_lines(self) -> Text:
        return self.spans(np.append(0, self.newlines + 1), np.append(self.newlines, len(self.data)))

    def lines(self, comment: bytes = b"#") -> Text:
        """Lines without their padding, except blank ones and those that open with a byte of `comment`."""
        lines = self.raw_lines().strip(PADDING)
        for row in np.flatnonzero(lines.byte(0) == BYTE_ORDER_MARK[0]):  # where files were joined
            if lines[row].startswith(BYTE_ORDER_MARK):
                lines.start[row] += len(BYTE_ORDER_MARK)
        return lines.take(lines.present & ~lines.starts_with(comment) if comment else lines.present)


@dataclass(frozen=True)
class Reader(ABC):
    """Reads the chunks of one file. Subclasses add, as fields, what they need from its header.

    Readers are sent to other machines, and small files whose readers are equal share a chunk.
    """

    joinable: ClassVar[bool] = True  # whether two files, end to end, can be read as one
    padded: ClassVar[bool] = False  # columns lie at byte offsets, which making the text `plain` would move
    # A chunk has a fixed cost, and takes memory by the job, so long records get larger chunks.
    chunk_scale: ClassVar[float] = 1
    chunk_lines: ClassVar[int] = 120_000  # each may be a record, which takes memory however short it is

    offset: int = field(default=0, compare=False, kw_only=True)  # where the file's first chunk begins

    def cut(self, data: bytearray) -> int:
        """A late offset at which a record begins, or 0 to ask for more. `data` begins with a record.

        Past `MAX_RECORD_BYTES` without a cut, all up to the next line is dropped as one invalid record.
        """
        return data.rfind(b"\n") + 1

    @abstractmethod
    def read(self, block: Block, options: Options) -> Runs:
        """Find the records, name their fields, and pass those to the scheduler's `runs_of`."""

    def rejoin(self, leftovers: Callable[[], Iterable[tuple[Array, Text]]]) -> Iterator[tuple[int, bytes]]:
        """Make whole records out of `Runs.leftovers` of all chunks. Each comes and goes with its file."""
        return iter(())


def cut_before(data: bytearray, opens_record: Callable[[bytes], object]) -> int:
    """The start of the last whole line that opens a record; without one nearby, the last line's end."""
    end = last = data.rfind(b"\n")
    for _ in range(10_000):
        start = data.rfind(b"\n", 0, max(end, 0)) + 1
        if start == 0:
            return 0 if len(data) < MAX_RECORD_BYTES // 2 else last + 1
        if opens_record(bytes(data[start:end])):
            return start
        end = start - 1
    return last + 1


def split_run_together(lines: Text, suspects: Text, opening: str) -> Text | None:
    """Break lines wherever the pattern `opening` is found in `suspects`; None if it is found nowhere.

    A lost newline, or a crash in mid-line, puts two records on one line. `suspects` are the parts worth
    searching, past their line's own opening. The part before a break may be cut short, like any line.
    """
    suspects = suspects.take(suspects.present)
    if not len(suspects):
        return None
    suspects = suspects.take(np.asarray(pc.match_substring_regex(suspects.binary(), opening)))
    pattern = re.compile(opening.encode())
    breaks = [
        start + found.start()
        for row, start in enumerate(suspects.start.tolist())
        for found in pattern.finditer(suspects[row])
    ]
    if not breaks:
        return None
    start, end = (np.sort(np.append(edges, breaks)) for edges in (lines.start, lines.end))
    return Text(lines.data, start, end).strip(PADDING)


# The reader for a file of one format, else None. Raises Unreadable for one that cannot be priced.
Recognise = Callable[[Head], Reader | None]


@dataclass(frozen=True)
class Format:
    scheduler: str  # forms of one scheduler can hold duplicates of each other's jobs
    recognise: Recognise
    rules: WholeLogRules
