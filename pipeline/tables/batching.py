"""Work on batches in threads, and cheap looks at a column's bytes."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_MAX_THREADS = 4  # each holds a batch in memory


def thread_count() -> int:
    return min(int(pa.cpu_count()), _MAX_THREADS)


def in_order[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on threads, taking only a few items ahead."""
    threads = thread_count()
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            while pending and (len(pending) > threads or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def text_bytes(text: pa.Array) -> NDArray[np.uint8]:
    """All values of a string array end to end, without a copy."""
    _, offsets, data = text.buffers()
    if not len(text) or data is None:
        return np.empty(0, np.uint8)
    ends = np.frombuffer(offsets, np.int32, text.offset + len(text) + 1)
    return np.frombuffer(data, np.uint8)[ends[text.offset] : ends[-1]]


def holds(text: pa.Array, characters: bytes) -> bool:
    """Whether any value has one of these characters. Much quicker than a test of each value."""
    data = text_bytes(text).tobytes()
    return any(character in data for character in characters)
