"""Which waiting job starts next, and on which nodes."""

from typing import Any

from pipeline.costing.placement.replay import heap
from pipeline.costing.placement.replay.billing import interrupted_seconds
from pipeline.costing.placement.replay.nodes import find, open_node, take
from pipeline.costing.placement.replay.records import NONE, Cluster, Placed, Work
from pipeline.support.jit import step

_NO_LIMIT = 2.0**40
_interrupted_seconds = step(interrupted_seconds)


@step
def enqueue(cluster: Cluster, work: Work, job: int) -> None:
    state, home = cluster.state[0], work.demands[work.route[job], 1].pool
    pool = cluster.pools[home]
    cluster.behind[job] = NONE
    if pool.head == NONE:
        pool.head = job
    else:
        cluster.behind[pool.tail] = job
    pool.tail = job
    state.queued += 1
    state.next_pool, state.end_pool = home, home + 1


@step
def start_next_job(cluster: Cluster, work: Work, placed: Placed, home: int) -> bool:
    """The first in a pool's queue, on the owned nodes or else at home, if there is room."""
    state, job = cluster.state[0], cluster.pools[home].head
    if job == NONE:
        return False
    deadline = state.now + work.limit_seconds[job] if work.limit_seconds[job] else _NO_LIMIT
    for option in range(2):
        demand = work.demands[work.route[job], option]
        if demand.pool == NONE:
            continue
        pool = cluster.pools[demand.pool]
        spare = pool.cap - pool.running + pool.empty
        busy = _busy_node(cluster, demand, work.lenders[work.route[job]] * option, deadline)
        if demand.whole + (busy == NONE) <= spare:
            cluster.pools[home].head = cluster.behind[job]
            state.queued -= 1
            _start(cluster, work, placed, job, demand, busy, deadline)
            return True
    return False


@step
def _busy_node(cluster: Cluster, demand: Any, lenders: int, deadline: float) -> int:
    """First one that time limits keep running anyway, in any pool; then any at home."""
    lasting = (demand.cores + 0, demand.mem + 0, demand.gpus + 0, deadline, 0)
    number, other = find(cluster.tree, cluster.pools[demand.pool], lasting), 0
    while number == NONE and lenders >> other:
        if (lenders >> other) & 1 and cluster.pools[other].head == NONE:
            number = find(cluster.tree, cluster.pools[other], lasting)
        other += 1
    if number == NONE:
        number = find(cluster.tree, cluster.pools[demand.pool], (lasting[0], lasting[1], lasting[2], 1.0, 0))
    return number


@step
def _empty_node(cluster: Cluster, pool_number: int) -> int:
    """The lowest idle one, or else the lowest stopped one."""
    pool = cluster.pools[pool_number]
    number = find(cluster.tree, pool, (pool.cores, 0, 0, 0.0, 0) if pool.empty else (0, 0, 0, 0.0, 1))
    return open_node(cluster, pool_number) if number == NONE else number


@step
def _start(
    cluster: Cluster, work: Work, placed: Placed, job: int, demand: Any, busy: int, deadline: float
) -> None:
    state, pool_number = cluster.state[0], demand.pool + 0 if busy == NONE else cluster.nodes[busy].pool
    pool, start, chain = cluster.pools[pool_number], state.now, NONE
    for left in range(demand.whole, -1, -1):
        number = busy if busy != NONE and not left else _empty_node(cluster, pool_number)
        size = (
            (pool.cores, pool.mem, pool.gpus) if left else (demand.cores + 0, demand.mem + 0, demand.gpus + 0)
        )
        node = cluster.nodes[number]
        node.horizon = max(node.horizon, deadline)
        chain = take(cluster, job, number, size, chain)
        start = max(start, node.launched + pool.boot_seconds)
    placed.pool[job], placed.nodes[job] = pool_number, demand.whole + 1
    placed.wait_seconds[job] = start - work.arrival[job]
    seconds = _interrupted_seconds(work.run_seconds[job] / pool.speed, pool.interruptions_per_hour)
    heap.push(cluster.finishes, state.finishes, start + seconds, job, chain)
    state.finishes += 1
