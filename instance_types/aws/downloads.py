"""A URL or a file as a stream of bytes that fails, rather than ends, when it is cut short."""

import gzip
import io
import zlib
from collections.abc import Buffer, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import HTTPError, ProtocolError, ReadTimeoutError

from instance_types.errors import PriceError

# (task, done, total)
Progress = Callable[[str, float, float | None], None]

TIMEOUT_SECONDS = 60
_ABSENT = (403, 404, 410)  # S3 answers 403 for a missing key
_THROTTLED = (429, 503)
RETRIES = urllib3.Retry(
    3,
    backoff_factor=1,
    status_forcelist=(*_THROTTLED, 500, 502, 504),
    raise_on_status=False,
    respect_retry_after_header=False,  # it may ask for hours
)


class UnavailableError(PriceError):
    """There is no such file, or its host cannot be reached."""


class CutShortError(PriceError):
    """The stream broke off partway."""


@contextmanager
def open_file(path: Path, progress: Progress) -> Iterator[IO[bytes]]:
    size = path.stat().st_size
    with (
        path.open("rb") as file,
        _unpacked(file, str(path), lambda done: progress(path.name, done, size)) as stream,
    ):
        yield stream


@contextmanager
def open_url(url: str, task: str, progress: Progress) -> Iterator[IO[bytes]]:
    try:
        response = _client(url).request(
            "GET", url, preload_content=False, timeout=TIMEOUT_SECONDS, retries=RETRIES
        )
    except HTTPError as error:
        cause = getattr(error, "reason", error)
        if isinstance(cause, ProtocolError | ReadTimeoutError):
            raise PriceError(f"{url} gave no answer: {cause}. Try again.") from error
        raise UnavailableError(
            f"Cannot reach {url}: {cause}. Set HTTPS_PROXY if this site needs a proxy, "
            "or download the files elsewhere and use --from DIR."
        ) from error
    with response:
        answer = f"{url} answered {response.status} {response.reason}."
        if response.status in _THROTTLED:
            raise PriceError(f"{answer} The server is throttling requests: try again later.")
        if response.status != 200:
            raise (UnavailableError if response.status in _ABSENT else PriceError)(answer)
        size = response.length_remaining
        with _unpacked(response, url, lambda done: progress(task, done, size)) as stream:
            yield stream


def _client(url: str) -> urllib3.PoolManager:
    """urllib3 does not look for proxies in the environment."""
    target = urllib3.util.parse_url(url)
    proxy = getproxies().get(target.scheme or "")
    if not proxy or proxy_bypass(target.netloc or ""):
        return urllib3.PoolManager()
    address = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
    login = urllib3.make_headers(proxy_basic_auth=address.auth and unquote(address.auth))
    return urllib3.ProxyManager(address._replace(auth=None).url, proxy_headers=login)


class _Watched(io.RawIOBase):
    """Tells `report` how many bytes have been read."""

    def __init__(self, source: Any, report: Callable[[int], None]) -> None:
        self._source, self._report = source, report

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        count: int = self._source.readinto(buffer)
        self._report(self._source.tell())
        return count


@contextmanager
def _unpacked(source: Any, name: str, report: Callable[[int], None]) -> Iterator[IO[bytes]]:
    try:
        stream = io.BufferedReader(_Watched(source, report), 1 << 16)
        yield cast(IO[bytes], gzip.open(stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream)  # noqa: SIM115
    except (OSError, EOFError, zlib.error, HTTPError) as error:
        raise CutShortError(f"{name} was cut short: {error}. Download it again.") from error
