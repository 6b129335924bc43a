"""The reservation for the first job of a queue: when time limits make room for it, and on which nodes."""

from typing import Any

from pipeline.costing.placement.replay import heap
from pipeline.costing.placement.replay.nodes import open_node, set_reserved, units_in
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
    pool, now = cluster.pools[pool_number], cluster.state[0].now
    first = cluster.front[pool_number, pool.head]
    if is_current(pool, first.job, now):
        return
    demand = work.demands[first.route, work.home_option[first.route]]
    pool.reserved_for, pool.reserved_from = first.job, _release_by_limits(cluster, pool, demand)
    wait_seconds = pool.reserved_from - now
    pool.replan_at = now + min(max(wait_seconds * _REPLAN_SHARE, _REPLAN_SECONDS[0]), _REPLAN_SECONDS[1])
    left = demand.units + 0
    for up in (True, False):  # as the job would be placed: running nodes first
        for number in range(pool.first_node, pool.first_node + pool.opened):
            node = cluster.nodes[number]
            if node.up == up:
                units = _units_soon(node, demand) if left > 0 else 0
                set_reserved(cluster, number, units > 0)
                left -= units
    while left > 0:
        set_reserved(cluster, open_node(cluster, pool_number), True)
        left -= units_in((pool.cores, pool.mem, pool.gpus), demand)


@step
def _release_by_limits(cluster: Cluster, pool: Any, demand: Any) -> float:
    """Suppose that running jobs end at their limits, until there is room. Nodes keep the room they then have."""
    room = (pool.cap - pool.opened) * units_in((pool.cores, pool.mem, pool.gpus), demand)
    for number in range(pool.first_node, pool.first_node + pool.opened):
        node = cluster.nodes[number]
        node.soon_cores, node.soon_mem, node.soon_gpus = node.cores, node.mem, node.gpus
        room += _units_soon(node, demand)
    deadlines, count, when = cluster.deadlines[pool.first_job :], pool.deadlines, cluster.state[0].now
    while room < demand.units:
        index = cluster.first_piece[deadlines[0].job]
        when = when if index == NONE else max(when, deadlines[0].time)
        while index != NONE:
            piece = cluster.pieces[index]
            node = cluster.nodes[piece.node]
            room -= _units_soon(node, demand)
            node.soon_cores += piece.cores
            node.soon_mem += piece.mem
            node.soon_gpus += piece.gpus
            room += _units_soon(node, demand)
            index = piece.next
        heap.pop(deadlines, count)
        count -= 1
    for at in range(count, pool.deadlines):  # put back those that still run
        if cluster.first_piece[deadlines[at].job] != NONE:
            heap.push(deadlines, count, deadlines[at].time, deadlines[at].job + 0)
            count += 1
    pool.deadlines = count
    return float(when)


@step
def _units_soon(node: Any, demand: Any) -> int:
    return units_in((node.soon_cores, node.soon_mem, node.soon_gpus), demand)
