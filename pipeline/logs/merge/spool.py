"""A temporary file that holds chunk results until all logs have been read.

It takes about 200 bytes a job. The index that stays in memory takes about 50 bytes a job, 48 more for each
record of a parallel job's task, and up to 60 more for each job that is logged twice.
"""

import contextlib
import os
import tempfile
import threading
from collections.abc import Iterator
from typing import IO, NamedTuple

import pyarrow as pa

from pipeline.support.errors import HpccostError


class Extent(NamedTuple):
    offset: int
    size: int


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, threading.Lock()

    def put(self, table: pa.Table) -> Extent:
        with self._lock, _disk_errors():
            offset = self._file.seek(0, os.SEEK_END)
            with pa.ipc.new_stream(self._file, table.schema) as writer:
                writer.write_table(table)
            self._file.flush()
            return Extent(offset, self._file.tell() - offset)

    def table(self, extent: Extent) -> pa.Table:
        with self._lock:
            self._file.seek(extent.offset)
            return pa.ipc.open_stream(self._file.read(extent.size)).read_all()


@contextlib.contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HpccostError(
            f"Cannot write temporary data: {error.strerror}. It takes about 200 bytes a job; "
            "set TMPDIR to a folder with room."
        ) from error


@contextlib.contextmanager
def open_spool() -> Iterator[Spool]:
    """The file has no name, so that it vanishes however the process ends."""
    with _disk_errors():
        file = tempfile.TemporaryFile(prefix="hpccost-")  # noqa: SIM115
    try:
        yield Spool(file)
    finally:
        with contextlib.suppress(OSError):  # closing retries a write that a full disk refused
            file.close()
