"""A binary heap of jobs, earliest first, in an array of `TIMED` records. The caller keeps the count."""

from pipeline.support.arrays import Array
from pipeline.support.jit import step


@step
def push(heap: Array, count: int, time: float, job: int) -> None:
    at = count
    while at and (time, job) < (heap[(at - 1) >> 1].time, heap[(at - 1) >> 1].job):
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at].time, heap[at].job = time, job


@step
def pop(heap: Array, count: int) -> None:
    """Move the earliest to the end, which is then past the heap."""
    time, job = heap[count - 1].time, heap[count - 1].job
    heap[count - 1] = heap[0]
    at = 0
    while 2 * at + 2 < count:
        child = 2 * at + 1
        left, right = heap[child], heap[child + 1]
        if child + 2 < count and (right.time, right.job) < (left.time, left.job):
            child += 1
        if (time, job) < (heap[child].time, heap[child].job):
            break
        heap[at] = heap[child]
        at = child
    heap[at].time, heap[at].job = time, job
