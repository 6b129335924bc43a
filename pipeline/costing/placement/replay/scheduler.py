"""Which waiting job starts next, and on which nodes, as Slurm decides under the config that we write.

Jobs start in the order of their queue. When the first cannot, nodes are reserved for it, and a later job may
start only if its time limit ends before they are due, or on other nodes.
"""

from typing import Any

from pipeline.costing.placement.replay import backfill, heap, tokens
from pipeline.costing.placement.replay.billing import interrupted_seconds
from pipeline.costing.placement.replay.nodes import split, take, times, units_in
from pipeline.costing.placement.replay.queue import dequeue
from pipeline.costing.placement.replay.records import NONE, Cluster, Placed, Work
from pipeline.costing.placement.replay.tree import running_block, stopped_block
from pipeline.support.jit import step

_ANY_SIZE = 2**31 - 1


@step
def start_next_job(cluster: Cluster, work: Work, placed: Placed, home: int) -> bool:
    """The first job that has room, from `next_place` to `end_place` of a pool's queue."""
    state, pool, front = cluster.state[0], cluster.pools[home], cluster.front[home]
    if state.next_place >= min(state.end_place, pool.in_front):
        return False
    elsewhere = 0  # the most free cores on other nodes that these jobs may use
    for owned in range(state.owned_pools):
        elsewhere = max(elsewhere, cluster.pools[owned].free_cores if owned != home else 0)
    any_cores = max(pool.free_cores, elsewhere)
    freed, unreserved_freed = _freed_room(cluster, False), _freed_room(cluster, True)
    plan = _current_plan(cluster, home)
    for place in range(state.next_place, min(state.end_place, pool.in_front) if any_cores else 0):
        job = front[pool.head + place]
        # A job that found no room needs another look only when a node that it could use has been freed.
        cores, mem = unreserved_freed if job.kept_off_by else freed
        if (job.needs_cores > cores or job.needs_mem > mem) and (
            job.kept_off_by == plan or not job.kept_off_by
        ):
            continue
        job.needs_cores = job.needs_mem = job.kept_off_by = 0
        is_long = plan and _is_long(cluster, pool, job)
        if job.cores > (max(pool.unreserved_cores, elsewhere) if is_long and place else any_cores):
            continue
        if job.cores > elsewhere and not pool.owned and not _may_burst(cluster, work, job):
            continue
        if _try_to_start(cluster, work, placed, job):
            dequeue(cluster, work, home, place)
            state.next_place, state.end_place = place, state.end_place - 1
            return True
        plan = _current_plan(cluster, home)
    return False


@step
def _freed_room(cluster: Cluster, keep_off: bool) -> tuple[int, int]:
    """The most cores and memory still free on a node that the last event freed."""
    cores = mem = _ANY_SIZE if cluster.state[0].freed > len(cluster.freed) else 0
    for at in range(min(cluster.state[0].freed, len(cluster.freed))):
        block = cluster.blocks[cluster.freed[at]]
        if block.cores and not (keep_off and block.reserved and not cluster.pools[block.pool].owned):
            cores, mem = max(cores, block.cores), max(mem, block.mem)
    return cores, mem


@step
def _current_plan(cluster: Cluster, home: int) -> int:
    pool = cluster.pools[home]
    return (
        int(pool.plan)
        if backfill.is_current(pool, cluster.front[home, pool.head].job, cluster.state[0].now)
        else 0
    )


@step
def _is_long(cluster: Cluster, pool: Any, job: Any) -> bool:
    """Whether its time limit would end after the reserved nodes are due."""
    return bool(job.limit_seconds > pool.reserved_from - cluster.state[0].now)


@step
def _may_burst(cluster: Cluster, work: Work, job: Any) -> bool:
    """Whether a job may be rented for: once it has waited long enough, or at once if no owned node can hold it."""
    state = cluster.state[0]
    for option in range(state.owned_pools):
        if work.demands[job.route, option].pool != NONE:
            return bool(state.now >= work.arrival[job.job] + state.burst_seconds)
    return True


@step
def _try_to_start(cluster: Cluster, work: Work, placed: Placed, job: Any) -> bool:
    """Start a job on the owned nodes, or else in its rented pool.

    True also if it leaves the queue to wait for a token.
    """
    needs_cores, needs_mem, kept_off_by = _ANY_SIZE, _ANY_SIZE, 0
    for option in range(work.demands.shape[1]):
        demand = work.demands[job.route, option]
        if demand.pool == NONE:
            continue
        needs_cores, needs_mem = min(needs_cores, demand.cores), min(needs_mem, demand.mem)
        pool, at_home = cluster.pools[demand.pool], demand.pool == work.home[job.route]
        is_behind = (
            pool.may_fill and pool.in_front > 0 and cluster.front[demand.pool, pool.head].job != job.job
        )
        # Only a job that has room makes Slurm plan again. One that a current plan keeps off is checked below.
        kept_off = (
            is_behind and at_home and _current_plan(cluster, demand.pool) > 0 and _is_long(cluster, pool, job)
        )
        if not kept_off and not _has_room(cluster, demand, False):
            continue
        if not pool.owned and not _may_burst(cluster, work, job):
            needs_cores = needs_mem = 0
            continue
        if is_behind:
            backfill.reserve(cluster, work, demand.pool)
        else:
            pool.reserved_for = NONE  # the first job may take nodes that were reserved for another
        keep_off = is_behind and _is_long(cluster, pool, job)
        if keep_off and not _has_room(cluster, demand, True):
            if at_home:
                kept_off_by = pool.plan
            else:  # another queue's plan may change unseen
                needs_cores = needs_mem = 0
            continue
        token_set = work.token_set[job.job]
        if tokens.are_free(cluster, work, token_set):
            tokens.hold(cluster, work, token_set, 1)
            _start(cluster, work, placed, job, demand, keep_off)
        else:
            tokens.step_out(cluster, token_set, job.rank, job.job)
        return True
    job.needs_cores, job.needs_mem, job.kept_off_by = needs_cores, needs_mem, kept_off_by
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
        number = running_block(cluster.tree, pool, demand, keep_off, number)
        if number == NONE:
            return False
        block = cluster.blocks[number]
        left -= block.nodes * units_in((block.cores, block.mem, block.gpus), demand)
    return True


@step
def _start(cluster: Cluster, work: Work, placed: Placed, job: Any, demand: Any, keep_off: bool) -> None:
    """Fill running nodes in order, then launch more. The job starts when they have all booted."""
    state, pool = cluster.state[0], cluster.pools[demand.pool]
    start, left, number, launching = state.now, demand.units, NONE, False
    while left:
        if not launching:
            number = running_block(cluster.tree, pool, demand, keep_off, number)
            launching = number == NONE
        if launching:
            number = stopped_block(cluster.tree, pool, keep_off)
        block = cluster.blocks[number]
        units = min(left, units_in((block.cores, block.mem, block.gpus), demand))  # on each node
        split(cluster, number, times(units, left))
        take(cluster, job.job, number, (units * demand.cores, units * demand.mem, units * demand.gpus))
        start, left = max(start, block.launched + pool.boot_seconds), left - units * block.nodes
    placed.pool[job.job], placed.wait_seconds[job.job] = demand.pool, start - work.arrival[job.job]
    seconds = interrupted_seconds(work.run_seconds[job.job] / pool.speed, pool.interruptions_per_hour)
    heap.push(cluster.finishes, state.finishes, start + seconds, job.job)
    state.finishes += 1
    if pool.may_fill:
        heap.push(cluster.deadlines[pool.first_job :], pool.deadlines, start + job.limit_seconds, job.job)
        pool.deadlines += 1
