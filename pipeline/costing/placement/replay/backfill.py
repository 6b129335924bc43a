"""The reservation for the first job of a queue: when time limits make room for it, and on which nodes."""

from typing import Any

from pipeline.costing.placement.replay import heap
from pipeline.costing.placement.replay.nodes import running_node, set_reserved, stopped_node, units_in
from pipeline.costing.placement.replay.records import NONE, Cluster, Work
from pipeline.support.jit import step

# Slurm plans again in every backfill cycle. Doing so after this share of the wait changes little and costs far less.
_REPLAN_SHARE = 1 / 32
_REPLAN_SECONDS = (1.0, 3600.0)


@step
def is_current(pool: Any, first_job: int, now: float) -> bool:
    return bool(pool.reserved_for == first_job and now < pool.replan_at)


@step
def reserve(cluster: Cluster, work: Work, pool_number: int) -> None:
    state, pool = cluster.state[0], cluster.pools[pool_number]
    first = cluster.front[pool_number, pool.head]
    if is_current(pool, first.job, state.now):
        return
    while pool.last_reserved != NONE:
        set_reserved(cluster, pool.last_reserved, False)
        pool.last_reserved = cluster.nodes[pool.last_reserved].reserved_before
    demand = work.demands[first.route, work.home_option[first.route]]
    pool.reserved_for, pool.reserved_from = first.job, _release_by_limits(cluster, pool, demand)
    pool.plan, wait_seconds = state.plans, pool.reserved_from - state.now
    pool.replan_at = state.now + min(
        max(wait_seconds * _REPLAN_SHARE, _REPLAN_SECONDS[0]), _REPLAN_SECONDS[1]
    )
    left = demand.units
    while left > 0:  # as the job would be placed: running nodes in order, then stopped ones
        if state.with_room:
            number = cluster.with_room[0].job
            heap.pop(cluster.with_room, state.with_room)
            state.with_room -= 1
        else:
            number = stopped_node(cluster, pool_number, True)
        node = _soon(cluster, number)
        left -= _units_soon(node, demand)
        set_reserved(cluster, number, True)
        node.reserved_before, pool.last_reserved = pool.last_reserved, number


@step
def _release_by_limits(cluster: Cluster, pool: Any, demand: Any) -> float:
    """Suppose that jobs end at their limits, until there is room. Lists the running nodes that then have some."""
    state = cluster.state[0]
    state.plans, state.with_room = state.plans + 1, 0
    room, number = (pool.cap - pool.running) * units_in((pool.cores, pool.mem, pool.gpus), demand), NONE
    while True:
        number = running_node(cluster.tree, pool, demand, False, number + 1)
        if number == NONE:
            break
        room += _units_soon(_soon(cluster, number), demand)
        _note_room(cluster, number)
    deadlines, count, when = cluster.deadlines[pool.first_job :], pool.deadlines, state.now
    while room < demand.units:
        index = cluster.first_piece[deadlines[0].job]
        when = when if index == NONE else max(when, deadlines[0].time)
        while index != NONE:
            piece = cluster.pieces[index]
            node = _soon(cluster, piece.node)
            before = _units_soon(node, demand)
            node.soon_cores += piece.cores
            node.soon_mem += piece.mem
            node.soon_gpus += piece.gpus
            after = _units_soon(node, demand)
            if after and not before:
                _note_room(cluster, piece.node)
            room, index = room + after - before, piece.next
        heap.pop(deadlines, count)
        count -= 1
    for at in range(count, pool.deadlines):  # put back those that still run
        if cluster.first_piece[deadlines[at].job] != NONE:
            heap.push(deadlines, count, deadlines[at].time, deadlines[at].job)
            count += 1
    pool.deadlines = count
    return float(when)


@step
def _note_room(cluster: Cluster, number: int) -> None:
    heap.push(cluster.with_room, cluster.state[0].with_room, 0.0, number)
    cluster.state[0].with_room += 1


@step
def _soon(cluster: Cluster, number: int) -> Any:
    """The node, for planning ahead.

    The first time that a plan looks at it, its future room is set to its present room.
    """
    node = cluster.nodes[number]
    if node.plan != cluster.state[0].plans:
        node.plan, node.soon_cores, node.soon_mem, node.soon_gpus = (
            cluster.state[0].plans,
            node.cores,
            node.mem,
            node.gpus,
        )
    return node


@step
def _units_soon(node: Any, demand: Any) -> int:
    return units_in((node.soon_cores, node.soon_mem, node.soon_gpus), demand)
