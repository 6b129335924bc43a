"""Standard output and error that cannot stop a run, whatever their encoding and whoever stops reading."""

import codecs
import io
import sys
from typing import Any

_PLAIN = {
    "“": '"', "”": '"', "·": "-", "─": "-", "…": "...", "█": "#",
    "\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": " ", "€": "EUR ", "£": "GBP ",
}  # fmt: skip


def _in_plain_characters(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(_PLAIN.get(each, "?") for each in error.object[error.start : error.end]), error.end


class _Pipe(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:  # as after `| head`: the work and its exit code do not depend on a reader
            return len(data)


def make_forgiving() -> None:
    codecs.register_error("plain", _in_plain_characters)
    for name, stream in (("stdout", sys.__stdout__), ("stderr", sys.__stderr__)):
        if stream and getattr(sys, name) is stream:
            pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(pipe, stream.encoding, "plain", line_buffering=True))
