"""The history file and `condor_history -long`: one attribute a line, and a banner or a gap after each job."""

import itertools
import re
from dataclasses import dataclass
from functools import partial

import numpy as np

from pipeline.logs.formats import BYTE_ORDER_MARK, PADDING, Block, Head, Reader, Unreadable
from pipeline.logs.records import Fields, Options, Records, Runs
from pipeline.logs.scan.text import Text
from pipeline.schedulers.htcondor.fields import ATTRIBUTES, runs_of
from pipeline.tables.characters import plain

_JOB_ID = re.compile(rb"^ProcId = \d", re.MULTILINE | re.IGNORECASE)
_ATTRIBUTE = re.compile(rb"\w+ = ")
_BANNER = rb"\*\*\*(?<=\n\*\*\*).*"  # opens with the stars, which are quick to search for
_CUT_SEARCH_BYTES = 2**16
_KEYS = tuple(f"{name} " for name in ATTRIBUTES)


def recognise(head: Head) -> Reader | None:
    text = plain(head.data)
    if not (head.forced or _JOB_ID.search(text)):
        return None
    if (offset := head.find_records(_ATTRIBUTE.match)) is None:
        return None
    if b"\n*** EPOCH " in text:
        raise Unreadable("is HTCondor's epoch history. Give the history file, which covers every attempt.")
    if b"\n***" in head.data:
        return History(_BANNER, offset=offset)
    # Some editors put an empty line after every line. Jobs are then further apart than that.
    starts = [start for start, _ in head.lines(offset)]
    spacing = min((head.data.count(b"\n", *pair) for pair in itertools.pairwise(starts)), default=1)
    return History(rb"\n(?:[ \r]*+\n){%d,}+" % spacing, offset=offset)


@dataclass(frozen=True)
class History(Reader):
    chunk_scale = 2
    chunk_lines = 1_000_000
    joinable = False  # a job that is cut short would run into the next file's first

    closing: bytes  # the pattern of what follows each job

    def cut(self, data: bytearray) -> int:
        for first in (max(len(data) - _CUT_SEARCH_BYTES, 0), 0):
            ends = (found.end() for found in re.compile(self.closing).finditer(data, first))
            if cut := max((end for end in ends if end < len(data)), default=0):
                return cut
        return 0

    def read(self, block: Block, options: Options) -> Runs:
        edges = [edge for found in re.finditer(self.closing, block.data) for edge in found.span()]
        ads = block.spans([0, *edges[1::2]], [*edges[::2], len(block.data)])
        ads = ads.strip(PADDING + BYTE_ORDER_MARK + b"\n")
        unclosed = (np.arange(len(ads)) == len(ads) - 1)[ads.present]
        ads = ads.take(ads.present)
        records = Records(ads)
        values = {key.strip(): text.strip(b' "\r\n') for key, text in ads.pairs(b"\n", _KEYS).items()}
        # The gap after the last job is often trimmed. That job counts as whole if it goes on past
        # RequestMemory, the last attribute that its price depends on.
        if self.closing != _BANNER:
            unclosed &= ~values["RequestMemory"].present | (values["RequestMemory"].end == len(block.data))
        records.reject(unclosed | ads.contains(b"\0"), "the record is cut short or damaged")
        before_id = Text(
            ads.data, ads.start, np.maximum(values["ClusterId"].start - len("ClusterId = "), ads.start)
        )
        records.reject(
            before_id.pairs(b"\n", ("ClusterId ",))["ClusterId "].present, "two records run together"
        )
        return runs_of(Fields.of(records, values), lambda row: partial(_attribute, ads[row]), options)


def _attribute(ad: bytes, name: str) -> str | None:
    _, found, rest = (b"\n" + ad.lower()).rpartition(b"\n%s = " % name.encode())
    return rest.partition(b"\n")[0].decode(errors="replace") if found else None
