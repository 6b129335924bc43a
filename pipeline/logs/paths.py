"""From the paths that a user names to the files that may be logs."""

import contextlib
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pipeline.jobs.ledger import SIDECAR_SUFFIX
from pipeline.support.errors import HpccostError

STDIN = Path("-")


@dataclass(frozen=True)
class Source:
    path: Path
    named: bool  # by the user, rather than found in a folder
    size: int | None  # None for a stream
    unreachable: str | None = None  # why a file or folder inside a folder cannot be opened

    def open(self) -> contextlib.AbstractContextManager[BinaryIO]:
        return contextlib.nullcontext(sys.stdin.buffer) if self.path == STDIN else self.path.open("rb")


def find_sources(paths: Sequence[Path], ignore: Collection[Path]) -> list[Source]:
    ignored = {path.resolve() for path in ignore}
    sources = []
    for path in paths:
        if path == STDIN:
            sources.append(Source(path, True, None))
        elif path.is_dir():
            try:
                sources += _walk(path, ignored, set())
            except OSError as error:
                raise HpccostError(f"Cannot read the folder {path}: {error.strerror}.") from error
        elif path.exists():
            sources.append(Source(path, True, path.stat().st_size if path.is_file() else None))
        else:
            raise HpccostError(
                f"{path} does not exist. Give a log file, a folder of them, or - for standard input."
            )
    return sources


def _walk(folder: Path, ignored: set[Path], visited: set[Path]) -> Iterator[Source]:
    real = folder.resolve()
    if real in visited:  # by way of a symbolic link
        return
    visited.add(real)
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if (
            real / entry.name in ignored
            or entry.name.endswith(SIDECAR_SUFFIX)
            or entry.name.startswith(".hpccost-")
        ):
            continue
        path = folder / entry.name
        try:
            size = entry.stat().st_size
            if entry.is_dir():
                yield from _walk(path, ignored, visited)
            else:
                yield Source(path, False, size if entry.is_file() else None)
        except OSError as error:
            broken = entry.is_symlink() and isinstance(error, FileNotFoundError)
            yield Source(path, False, None, "it is a broken link" if broken else error.strerror)
