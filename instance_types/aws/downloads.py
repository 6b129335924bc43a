"""A URL or a file as a stream of bytes that fails, rather than ends, when it is cut short."""

import gzip
import http.client
import io
import urllib.error
import urllib.request
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from instance_types.errors import PriceError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# (task, done, total)
Progress = Callable[[str, float, float | None], None]

TIMEOUT_SECONDS = 60
_ABSENT = (403, 404, 410)  # S3 answers 403 for a missing key
_THROTTLED = (429, 503)


class UnavailableError(PriceError):
    """There is no such file, or its host cannot be reached."""


class _Counted(io.RawIOBase):
    def __init__(self, source: io.BufferedIOBase, size: int | None, task: str, progress: Progress) -> None:
        self._source, self._size, self._task, self._progress = source, size, task, progress
        self._done = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        count = self._source.readinto(buffer)
        self._done += count
        # http.client reports a dropped connection as a normal end of file.
        if not count and self._done < (self._size or 0):
            raise EOFError(f"it ended after {self._done:,} of {self._size:,} bytes")
        self._progress(self._task, self._done, self._size)
        return count


@contextmanager
def _reading(counted: _Counted, name: str) -> Iterator[IO[bytes]]:
    try:
        stream = io.BufferedReader(counted, 1 << 16)
        yield cast(IO[bytes], gzip.open(stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream)  # noqa: SIM115
    except (OSError, EOFError, zlib.error, http.client.HTTPException) as error:
        raise PriceError(f"{name} was cut short: {error}. Download it again.") from error


@contextmanager
def open_file(path: Path, progress: Progress) -> Iterator[IO[bytes]]:
    with (
        path.open("rb") as file,
        _reading(_Counted(file, path.stat().st_size, path.name, progress), str(path)) as stream,
    ):
        yield stream


@contextmanager
def open_url(url: str, task: str, progress: Progress) -> Iterator[IO[bytes]]:
    try:
        response = urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS)
    except urllib.error.HTTPError as error:
        error.close()
        answer = f"{url} answered {error.code} {error.reason}."
        if error.code in _THROTTLED:
            raise PriceError(f"{answer} The server is throttling requests: try again later.") from error
        raise (UnavailableError if error.code in _ABSENT else PriceError)(answer) from error
    except urllib.error.URLError as error:
        raise UnavailableError(
            f"Cannot reach {url}: {error.reason}. Set HTTPS_PROXY if this site needs a proxy, "
            "or download the files elsewhere and use --from DIR."
        ) from error
    except (OSError, http.client.HTTPException) as error:
        raise PriceError(f"{url} gave no answer: {error}. Try again.") from error
    with response, _reading(_Counted(response, response.length, task, progress), url) as stream:
        yield stream
