"""The reservation for the first job of a queue: when time limits make room for it, and on which nodes."""

from typing import Any

from pipeline.costing.placement.replay import heap
from pipeline.costing.placement.replay.nodes import set_reserved, split, units_in
from pipeline.costing.placement.replay.records import NONE, Cluster, Work
from pipeline.costing.placement.replay.tree import running_block, stopped_block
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
    line = len(cluster.blocks) + pool_number
    while cluster.reserved[line].after != line:
        set_reserved(cluster, cluster.reserved[line].after, False)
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
            number = stopped_block(cluster.tree, pool, True)
        block = _soon(cluster, number)
        units = _units_soon(block, demand)
        split(cluster, number, (left + units - 1) // units)
        set_reserved(cluster, number, True)
        left -= units * block.nodes


@step
def _release_by_limits(cluster: Cluster, pool: Any, demand: Any) -> float:
    """Suppose that jobs end at their limits, until there is room. Lists the running blocks that then have some."""
    state = cluster.state[0]
    state.plans, state.with_room = state.plans + 1, 0
    room, number = (pool.cap - pool.running) * units_in((pool.cores, pool.mem, pool.gpus), demand), NONE
    while True:
        number = running_block(cluster.tree, pool, demand, False, number)
        if number == NONE:
            break
        room += cluster.blocks[number].nodes * _units_soon(_soon(cluster, number), demand)
        _note_room(cluster, number)
    passed, when = 0, state.now
    while room < demand.units:
        deadline = cluster.passed[passed]
        _take_earliest(cluster, pool, deadline)
        index = cluster.first_piece[deadline.job]
        if index != NONE:  # it still runs
            passed, when = passed + 1, max(when, deadline.time)
        while index != NONE:
            room += _release_soon(cluster, cluster.pieces[index], demand)
            index = cluster.pieces[index].next
    for at in range(passed - 1, -1, -1):  # the next plan will most likely need the same ones
        cluster.sorted_deadlines[pool.first_job + pool.sorted_deadlines] = cluster.passed[at]
        pool.sorted_deadlines += 1
    return float(when)


@step
def _take_earliest(cluster: Cluster, pool: Any, into: Any) -> None:
    unsorted = cluster.deadlines[pool.first_job :]
    top = cluster.sorted_deadlines[pool.first_job + max(pool.sorted_deadlines - 1, 0)]
    if pool.sorted_deadlines and not (pool.deadlines and heap.is_before(unsorted[0], top)):
        into.time, into.job = top.time, top.job
        pool.sorted_deadlines -= 1
    else:
        into.time, into.job = unsorted[0].time, unsorted[0].job
        heap.pop(unsorted, pool.deadlines)
        pool.deadlines -= 1


@step
def _release_soon(cluster: Cluster, piece: Any, demand: Any) -> int:
    """How many more units there will be room for once a piece is given back."""
    number, gained = piece.first, 0
    while number < piece.first + piece.nodes:
        block = _soon(cluster, number)
        before = _units_soon(block, demand)
        block.soon_cores += piece.cores
        block.soon_mem += piece.mem
        block.soon_gpus += piece.gpus
        after = _units_soon(block, demand)
        if after and not before:
            _note_room(cluster, number)
        number, gained = number + block.nodes, gained + (after - before) * block.nodes
    return int(gained)


@step
def _note_room(cluster: Cluster, number: int) -> None:
    heap.push(cluster.with_room, cluster.state[0].with_room, 0.0, number)
    cluster.state[0].with_room += 1


@step
def _soon(cluster: Cluster, number: int) -> Any:
    """The block, for planning ahead.

    The first time that a plan looks at it, its future room is set to its present room.
    """
    block = cluster.blocks[number]
    if block.plan != cluster.state[0].plans:
        block.plan = cluster.state[0].plans
        block.soon_cores, block.soon_mem, block.soon_gpus = block.cores, block.mem, block.gpus
    return block


@step
def _units_soon(block: Any, demand: Any) -> int:
    return units_in((block.soon_cores, block.soon_mem, block.soon_gpus), demand)
