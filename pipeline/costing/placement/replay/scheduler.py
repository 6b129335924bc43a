"""Which waiting job starts next, and on which nodes, as Slurm decides under the config that we write.

Jobs start in the order of their queue. When the first cannot, nodes are reserved for it, and a later job may
start only if its time limit ends before they are due, or on other nodes.
"""

from typing import Any

from pipeline.costing.placement.replay import backfill, heap, tokens
from pipeline.costing.placement.replay.billing import interrupted_seconds
from pipeline.costing.placement.replay.nodes import running_node, stopped_node, take, units_in
from pipeline.costing.placement.replay.queue import dequeue
from pipeline.costing.placement.replay.records import NONE, Cluster, Placed, Work
from pipeline.support.jit import step

_interrupted_seconds = step(interrupted_seconds)


@step
def start_next_job(cluster: Cluster, work: Work, placed: Placed, home: int) -> bool:
    """The first job that has room, from `next_place` to `end_place` of a pool's queue."""
    state, pool, front = cluster.state[0], cluster.pools[home], cluster.front[home]
    # Most jobs of a long queue are ruled out by their cores alone.
    elsewhere = 0
    for owned in range(state.owned_pools):
        elsewhere = max(elsewhere, cluster.pools[owned].free_cores if owned != home else 0)
    any_cores = max(pool.free_cores, elsewhere)
    long_cores, long_seconds, failed_route, failed_seconds = any_cores, 0.0, NONE, 0
    for place in range(state.next_place, min(state.end_place, pool.in_front) if any_cores else 0):
        job = front[pool.head + place]
        if job.cores > (long_cores if job.limit_seconds > long_seconds else any_cores):
            continue
        if (
            state.burst_seconds
            and not pool.owned
            and job.cores > elsewhere
            and not _may_burst(cluster, work, job)
        ):
            continue
        if job.route == failed_route and job.limit_seconds >= failed_seconds:
            continue
        if _try_to_start(cluster, work, placed, job):
            dequeue(cluster, work, home, place)
            state.next_place, state.end_place = place, state.end_place - 1
            return True
        if not state.burst_seconds:  # or else a like job may have waited long enough
            failed_route, failed_seconds = job.route, job.limit_seconds
        if backfill.is_current(pool, front[pool.head].job, state.now):
            long_cores, long_seconds = max(pool.unreserved_cores, elsewhere), pool.reserved_from - state.now
    return False


@step
def _may_burst(cluster: Cluster, work: Work, job: Any) -> bool:
    """Once it has waited long enough, or at once if no owned node can hold it."""
    state = cluster.state[0]
    for option in range(state.owned_pools):
        if work.demands[job.route, option].pool != NONE:
            return bool(state.now >= work.arrival[job.job] + state.burst_seconds)
    return True


@step
def _try_to_start(cluster: Cluster, work: Work, placed: Placed, job: Any) -> bool:
    """On the owned nodes, or else in the job's rented pool. True also if it steps out to wait for a token."""
    for option in range(work.demands.shape[1]):
        demand = work.demands[job.route, option]
        if demand.pool == NONE or not _has_room(cluster, demand, False):
            continue
        pool, keep_off = cluster.pools[demand.pool], False
        if not pool.owned and not _may_burst(cluster, work, job):
            continue
        if pool.may_fill and pool.in_front and cluster.front[demand.pool, pool.head].job != job.job:
            backfill.reserve(cluster, work, demand.pool + 0)
            keep_off = job.limit_seconds > pool.reserved_from - cluster.state[0].now
            if keep_off and not _has_room(cluster, demand, True):
                continue
        else:
            pool.reserved_for = NONE  # the first job may take nodes that were reserved for another
        token_set = work.token_set[job.job] + 0
        if tokens.are_free(cluster, work, token_set):
            tokens.hold(cluster, work, token_set, 1)
            _start(cluster, work, placed, job, demand, keep_off)
        else:
            tokens.step_out(cluster, token_set, job.rank, job.job + 0)
        return True
    return False


@step
def _has_room(cluster: Cluster, demand: Any, keep_off: bool) -> bool:
    """`keep_off` leaves out the reserved nodes."""
    pool = cluster.pools[demand.pool]
    if demand.units * demand.cores > (pool.unreserved_cores if keep_off else pool.free_cores):
        return False
    stopped = pool.unreserved_stopped if keep_off else pool.cap - pool.running
    left, number = demand.units - stopped * units_in((pool.cores, pool.mem, pool.gpus), demand), NONE
    while left > 0:
        number = running_node(cluster.tree, pool, demand, keep_off, number + 1)
        if number == NONE:
            return False
        node = cluster.nodes[number]
        left -= units_in((node.cores, node.mem, node.gpus), demand)
    return True


@step
def _start(cluster: Cluster, work: Work, placed: Placed, job: Any, demand: Any, keep_off: bool) -> None:
    """Fill running nodes in order, then launch more. The job starts when they have all booted."""
    state, pool = cluster.state[0], cluster.pools[demand.pool]
    start, left = state.now, demand.units + 0
    while left:
        number = running_node(cluster.tree, pool, demand, keep_off, NONE + 1)
        if number == NONE:
            number = stopped_node(cluster, demand.pool + 0, keep_off)
        node = cluster.nodes[number]
        units = min(left, units_in((node.cores, node.mem, node.gpus), demand))
        take(cluster, job.job + 0, number, (units * demand.cores, units * demand.mem, units * demand.gpus))
        start, left = max(start, node.launched + pool.boot_seconds), left - units
        placed.nodes[job.job] += 1
    placed.pool[job.job], placed.wait_seconds[job.job] = demand.pool, start - work.arrival[job.job]
    seconds = _interrupted_seconds(work.run_seconds[job.job] / pool.speed, pool.interruptions_per_hour)
    heap.push(cluster.finishes, state.finishes, start + seconds, job.job + 0)
    state.finishes += 1
    if pool.may_fill:
        heap.push(cluster.deadlines[pool.first_job :], pool.deadlines, start + job.limit_seconds, job.job + 0)
        pool.deadlines += 1
