"""A binary heap of jobs, earliest first, in an array of `TIMED` records. The caller keeps the count."""

from typing import Any

from pipeline.support.arrays import Array
from pipeline.support.jit import step


@step
def is_before(one: Any, other: Any) -> bool:
    """Without a branch, which the processor would guess wrong half of the time."""
    return bool((one.time < other.time) | ((one.time == other.time) & (one.job < other.job)))


@step
def push(heap: Array, count: int, time: float, job: int) -> None:
    at = count
    while at and (time, job) < (heap[(at - 1) >> 1].time, heap[(at - 1) >> 1].job):
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at].time, heap[at].job = time, job


@step
def pop(heap: Array, count: int) -> None:
    """Remove the earliest."""
    last, at = heap[count - 1], 0
    while 2 * at + 2 < count:
        child = 2 * at + 1
        child += is_before(heap[child + 1], heap[child])
        if not is_before(heap[child], last):
            break
        heap[at] = heap[child]
        at = child
    heap[at] = last
