"""A temporary file that holds chunk results until all logs have been read."""

import contextlib
import tempfile
import threading
from collections.abc import Iterator
from typing import IO, NamedTuple

import pyarrow as pa

from pipeline.errors import HpccostError


class Extent(NamedTuple):
    offset: int
    size: int


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._size, self._lock = file, 0, threading.Lock()

    def put(self, data: bytes | pa.Buffer) -> Extent:
        with self._lock, _disk_errors():
            self._file.seek(self._size)
            self._file.write(data)
            self._file.flush()
            self._size += len(data)
            return Extent(self._size - len(data), len(data))

    def get(self, extent: Extent) -> bytes:
        with self._lock:
            self._file.seek(extent.offset)
            return self._file.read(extent.size)

    def table(self, extent: Extent) -> pa.Table:
        return pa.ipc.open_stream(self.get(extent)).read_all()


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
