"""Running the chunk function on threads or on a Dask cluster, a few chunks at a time and in order."""

import contextlib
import functools
import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from pipeline.logs.chunks import Chunk, Result, parse_chunk
from pipeline.logs.records import Options
from pipeline.support.errors import HpccostError

_MOST_THREADS = 6  # more would wait on each other for the interpreter, and each holds a chunk
_MOST_DASK_CHUNKS = 64
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    submit: Callable[[Chunk], Any]  # returns a future
    in_flight: int

    def parse(self, chunks: Iterable[Chunk]) -> Iterator[tuple[Chunk, Result]]:
        pending: deque[tuple[Chunk, Any]] = deque()
        for chunk in chunks:
            pending.append((chunk, self.submit(chunk)))
            if len(pending) >= self.in_flight:
                yield pending[0][0], pending.popleft()[1].result()
        while pending:
            yield pending[0][0], pending.popleft()[1].result()


@contextlib.contextmanager
def threads(options: Options) -> Iterator[Workers]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = min(cores, _MOST_THREADS)
    pool = ThreadPoolExecutor(count)
    try:
        yield Workers(lambda chunk: pool.submit(parse_chunk, chunk, options), count + 2)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextlib.contextmanager
def dask_cluster(address: str, options: Options) -> Iterator[Workers]:
    try:
        import distributed
    except ImportError:
        raise HpccostError('--dask needs Dask. In hpccost\'s folder, run: pip install ".[dask]"') from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HpccostError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        if not (count := sum(client.nthreads().values())):
            logging.getLogger("hpccost").info("Waiting for the Dask cluster's first worker.")

        def submit(chunk: Chunk) -> Any:
            # As a partial, so that Dask does not search the arguments for tasks of its own.
            return client.submit(functools.partial(parse_chunk, chunk.by_reference(), options), pure=False)

        try:
            yield Workers(submit, min(max(2 * count, 16), _MOST_DASK_CHUNKS))
        except (distributed.KilledWorker, CancelledError, ImportError) as error:
            raise HpccostError(
                f"The Dask cluster could not finish: {error}. Check that the scheduler is running and that "
                "its workers have this version of hpccost and 1 GB of memory for each thread."
            ) from error
