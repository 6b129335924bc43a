"""Launching, filling and stopping nodes.

Neighbouring nodes that are alike in every way form a block, which is kept under its first node's number. So a
job on thousands of nodes takes a few steps. A block is split when only some of its nodes change, and blocks are
joined again when a job that spanned them ends.
"""

from typing import Any

from numba import int64, uint32

from pipeline.costing.placement.replay import lines, tree
from pipeline.costing.placement.replay.billing import MIN_BILLED_SECONDS
from pipeline.costing.placement.replay.records import JOIN, NONE, SPLIT, STOP, Cluster, Size
from pipeline.support.jit import step


@step
def times(part: int, whole: int) -> int:
    """How often one fits in the other. Dividing 32 bits is several times quicker than dividing 64."""
    return int(int64(uint32(whole) // uint32(part)))


@step
def units_in(room: Size, demand: Any) -> int:
    units = times(demand.cores, room[0])
    if units * demand.mem > room[1]:
        units = times(demand.mem, room[1])
    if units * demand.gpus > room[2]:
        units = times(demand.gpus, room[2])
    return units


@step
def split(cluster: Cluster, number: int, nodes: int) -> None:
    """Cut a block down to this many nodes, if it has more. The rest become the next block."""
    block, rest = cluster.blocks[number], number + nodes
    if block.nodes <= nodes:
        return
    pool = cluster.pools[block.pool]
    cluster.blocks[rest] = block
    cluster.blocks[rest].nodes, cluster.blocks[rest].pieces_begun = block.nodes - nodes, 0
    block.nodes = nodes
    _record_change(cluster, cluster.state[0].now, SPLIT, number, (0, 0, 0))
    if _is_idle(block, pool):
        lines.join(cluster.idle, rest, number)
    if block.reserved:
        lines.join(cluster.reserved, rest, number)
    if block.up:
        _note_freed(cluster, rest)  # in case the first was
    tree.reach(cluster.tree, pool, rest)
    tree.publish(cluster.tree, pool, cluster.blocks[rest], rest)


@step
def set_reserved(cluster: Cluster, number: int, reserved: bool) -> None:
    block = cluster.blocks[number]
    pool = cluster.pools[block.pool]
    _count(pool, block, -1)
    block.reserved = reserved
    _count(pool, block, 1)
    tree.publish(cluster.tree, pool, block, number)
    if reserved:
        lines.join(cluster.reserved, number, len(cluster.blocks) + block.pool)
    else:
        lines.leave(cluster.reserved, number)


@step
def take(cluster: Cluster, job: int, number: int, size: Size) -> None:
    """Give a job the same part of every node in a block, launching them if need be."""
    state, block = cluster.state[0], cluster.blocks[number]
    pool = cluster.pools[block.pool]
    if not block.up:
        block.launched = state.now
        pool.launches += 0 if pool.owned else block.nodes
    elif _is_idle(block, pool):
        lines.leave(cluster.idle, number)
    block.jobs += 1
    _change(cluster, job, number, size)
    pool.peak = max(pool.peak, pool.running)
    if cluster.first_piece[job] != NONE:
        last = cluster.pieces[cluster.first_piece[job]]
        if last.first + last.nodes == number and last.cores == size[0]:
            last.nodes += block.nodes
            return
    index = state.free_piece
    if index == NONE:
        index = state.pieces
    else:
        state.free_piece = cluster.pieces[index].next
    state.pieces += 1
    block.pieces_begun += 1
    piece = cluster.pieces[index]
    piece.first, piece.nodes = number, block.nodes
    piece.next, cluster.first_piece[job] = cluster.first_piece[job], index
    piece.cores, piece.mem, piece.gpus = size


@step
def release(cluster: Cluster, job: int) -> int:
    """Give back all that a job holds, and return its pool."""
    state, block = cluster.state[0], cluster.blocks[0]
    while cluster.first_piece[job] != NONE:
        index = cluster.first_piece[job]
        piece = cluster.pieces[index]
        cluster.blocks[piece.first].pieces_begun -= 1
        number, end = piece.first, piece.first + piece.nodes
        while number < end:
            block = cluster.blocks[number]
            while number + block.nodes < end and _are_alike(cluster, number, number + block.nodes):
                _join_next(cluster, number)
            block.jobs -= 1
            if _is_idle(block, cluster.pools[block.pool]):
                # Rented nodes all idle equally long, so they stop in the order of this line.
                block.idle_since = state.now
                lines.join(cluster.idle, number, cluster.idle[len(cluster.blocks)].before)
            _change(cluster, job, number, (-piece.cores, -piece.mem, -piece.gpus))
            _note_freed(cluster, number)
            number += block.nodes
        cluster.first_piece[job], piece.next, state.free_piece = piece.next, state.free_piece, index
        state.pieces -= 1
    return int(block.pool)


@step
def longest_idle(cluster: Cluster) -> int:
    number = cluster.idle[len(cluster.blocks)].after
    return NONE if number == len(cluster.blocks) else int(number)


@step
def stop(cluster: Cluster, number: int) -> None:
    block = cluster.blocks[number]
    pool = cluster.pools[block.pool]
    lines.leave(cluster.idle, number)
    _count(pool, block, -1)
    block.up = False
    _count(pool, block, 1)
    tree.publish(cluster.tree, pool, block, number)
    end = max(cluster.state[0].now, block.launched + MIN_BILLED_SECONDS)
    _record_change(cluster, end, STOP, number, (0, 0, 0))
    _record_lease(cluster, block, end)


@step
def _is_idle(block: Any, pool: Any) -> bool:
    return bool(block.up and not block.jobs and not pool.owned)


@step
def _are_alike(cluster: Cluster, number: int, following: int) -> bool:
    """Whether two busy neighbours run the same jobs. A launch stops mattering once its least time is paid for."""
    first, second = cluster.blocks[number], cluster.blocks[following]
    paid_for = cluster.state[0].now >= max(first.launched, second.launched) + MIN_BILLED_SECONDS
    same_jobs = first.jobs == second.jobs and not second.pieces_begun
    return bool(
        same_jobs and first.reserved == second.reserved and (paid_for or first.launched == second.launched)
    )


@step
def _join_next(cluster: Cluster, number: int) -> None:
    """The joined block counts as launched when the later of the two was. The time before that is billed now."""
    block = cluster.blocks[number]
    following = number + block.nodes
    other, pool = cluster.blocks[following], cluster.pools[block.pool]
    later = max(block.launched, other.launched)
    if not pool.owned and block.launched != other.launched:
        _record_lease(cluster, block if block.launched < later else other, later)
    if other.reserved:
        lines.leave(cluster.reserved, following)
    _record_change(cluster, cluster.state[0].now, JOIN, number, (0, 0, 0))
    block.launched, block.nodes, other.nodes = later, block.nodes + other.nodes, 0
    tree.publish(cluster.tree, pool, other, following)


@step
def _count(pool: Any, block: Any, sign: int) -> None:
    """Take a block out of its pool's totals before it changes, and put it back after."""
    nodes = sign * block.nodes
    pool.free_cores += nodes * block.cores
    pool.running += nodes * block.up
    if not block.reserved:
        pool.unreserved_cores += nodes * block.cores
        pool.unreserved_stopped += nodes * (not block.up)


@step
def _change(cluster: Cluster, job: int, number: int, size: Size) -> None:
    block = cluster.blocks[number]
    pool = cluster.pools[block.pool]
    _count(pool, block, -1)
    block.up = True
    block.cores -= size[0]
    block.mem -= size[1]
    block.gpus -= size[2]
    _count(pool, block, 1)
    tree.publish(cluster.tree, pool, block, number)
    _record_change(cluster, cluster.state[0].now, job, number, size)


@step
def _note_freed(cluster: Cluster, number: int) -> None:
    cluster.freed[min(cluster.state[0].freed, len(cluster.freed) - 1)] = number
    cluster.state[0].freed += 1


@step
def _record_change(cluster: Cluster, time: float, job: int, number: int, size: Size) -> None:
    state, block = cluster.state[0], cluster.blocks[number]
    if state.keeps_changes:
        change = cluster.changes[state.changes]
        change.time, change.job, change.pool = time, job, block.pool
        change.first, change.nodes = number, block.nodes
        change.cores, change.mem, change.gpus = size
    state.changes += 1


@step
def _record_lease(cluster: Cluster, block: Any, end: float) -> None:
    state = cluster.state[0]
    last = cluster.leases[max(state.leases - 1, 0)]
    if state.leases and last.pool == block.pool and last.start == block.launched and last.end == end:
        last.count += block.nodes
    else:
        lease = cluster.leases[state.leases]
        lease.pool, lease.count, lease.start, lease.end = block.pool, block.nodes, block.launched, end
        state.leases += 1
