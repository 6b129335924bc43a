"""A pool's waiting jobs. Slurm looks at only the first few, so those are kept sorted and the rest in a heap."""

import math

from pipeline.costing.placement.replay import heap
from pipeline.costing.placement.replay.records import BACKFILL_DEPTH, NO_LIMIT_SECONDS, Cluster, Work
from pipeline.support.arrays import Array
from pipeline.support.jit import step


@step
def enqueue(cluster: Cluster, work: Work, job: int) -> int:
    """Returns the job's place in its queue, which is BACKFILL_DEPTH for any place further back."""
    home = work.home[work.route[job]]
    pool, front = cluster.pools[home], cluster.front[home]
    rank = work.arrival[job] + cluster.state[0].size_delay_seconds * math.log2(work.cores[work.route[job]])
    if pool.in_front == BACKFILL_DEPTH:
        last, rest = front[pool.head + BACKFILL_DEPTH - 1], cluster.further_back[pool.first_job :]
        pool.further_back += 1
        if (last.rank, last.job) < (rank, job):
            heap.push(rest, pool.further_back - 1, rank, job)
            return BACKFILL_DEPTH
        heap.push(rest, pool.further_back - 1, last.rank, last.job)
        pool.in_front -= 1
    return _insert(cluster, work, rank, job)


@step
def dequeue(cluster: Cluster, work: Work, home: int, place: int) -> None:
    pool, front = cluster.pools[home], cluster.front[home]
    for at in range(pool.head + place, pool.head, -1):
        front[at] = front[at - 1]
    pool.in_front -= 1
    pool.head = pool.head + 1 if pool.in_front else 0
    if pool.further_back:
        rest = cluster.further_back[pool.first_job :]
        _insert(cluster, work, rest[0].time, rest[0].job)
        heap.pop(rest, pool.further_back)
        pool.further_back -= 1


@step
def _insert(cluster: Cluster, work: Work, rank: float, job: int) -> int:
    route = work.route[job]
    pool, front = cluster.pools[work.home[route]], cluster.front[work.home[route]]
    if pool.head + pool.in_front == len(front):  # the queue has crept to the end of its array
        for place in range(pool.in_front):
            front[place] = front[pool.head + place]
        pool.head = 0
    at = pool.head + _place_for(front[pool.head : pool.head + pool.in_front], rank, job)
    if pool.head and 2 * (at - pool.head) < pool.in_front:  # fewer jobs stand before it than behind
        for place in range(pool.head, at):
            front[place - 1] = front[place]
        pool.head, at = pool.head - 1, at - 1
    else:
        for place in range(pool.head + pool.in_front, at, -1):
            front[place] = front[place - 1]
    entry = front[at]
    entry.rank, entry.job, entry.route = rank, job, route
    entry.cores, entry.limit_seconds = work.cores[route], work.limit_seconds[job] or NO_LIMIT_SECONDS
    entry.needs_cores = entry.needs_mem = entry.kept_off_by = 0
    pool.in_front += 1
    return int(at - pool.head)


@step
def _place_for(queue: Array, rank: float, job: int) -> int:
    low, high = 0, len(queue)
    while low < high:
        middle = (low + high) >> 1
        if (rank, job) < (queue[middle].rank, queue[middle].job):
            high = middle
        else:
            low = middle + 1
    return low
