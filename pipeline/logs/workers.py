"""Running the chunk function on threads or on a Dask cluster, a few chunks at a time and in order."""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from pipeline.logs.chunks import Chunk, Result, parse_chunk
from pipeline.logs.records import Options
from pipeline.support import parallel

_MOST_THREADS = 6  # more would wait on each other for the interpreter, and each holds a chunk
_MOST_DASK_CHUNKS = 64


@dataclass(frozen=True)
class Workers:
    submit: Callable[[Chunk], Any]  # returns a future
    in_flight: int

    def parse(self, chunks: Iterable[Chunk]) -> Iterator[tuple[Chunk, Result]]:
        pending: deque[tuple[Chunk, Any]] = deque()

        def oldest() -> tuple[Chunk, Result]:
            chunk, future = pending.popleft()
            return chunk, future.result()

        for chunk in chunks:
            pending.append((chunk, self.submit(chunk)))
            if len(pending) >= self.in_flight:
                yield oldest()
        while pending:
            yield oldest()


@contextlib.contextmanager
def threads(options: Options) -> Iterator[Workers]:
    count = min(os.process_cpu_count() or 1, _MOST_THREADS)
    pool = ThreadPoolExecutor(count)
    try:
        yield Workers(lambda chunk: pool.submit(parse_chunk, chunk, options), count + 2)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextlib.contextmanager
def dask_cluster(address: str, options: Options) -> Iterator[Workers]:
    with parallel.dask_cluster(address) as client:
        in_flight = min(max(2 * sum(client.nthreads().values()), 16), _MOST_DASK_CHUNKS)
        yield Workers(
            lambda chunk: parallel.submit(client, parse_chunk, chunk.by_reference(), options), in_flight
        )
