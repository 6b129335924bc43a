"""Finding, launching, filling and stopping nodes.

A tree per pool keeps the most room under each branch, so the lowest node with room is found in logarithmic
time. It is stored in order (node `n` of a pool is at `2n + 1`), so it grows without moving.
"""

from typing import Any

from pipeline.costing.placement.replay.billing import MIN_BILLED_SECONDS
from pipeline.costing.placement.replay.records import NONE, Cluster, Size
from pipeline.support.arrays import Array
from pipeline.support.jit import step

# A branch holds the most free cores, memory and GPUs of a running node; the most free cores of one that is not
# reserved; and 2 if a stopped node is not reserved, or else 1 if a node is stopped.
TREE_COLUMNS = 5


@step
def units_in(room: Size, demand: Any) -> int:
    units = room[0] // demand.cores
    if units * demand.mem > room[1]:
        units = room[1] // demand.mem
    if units * demand.gpus > room[2]:
        units = room[2] // demand.gpus
    return int(units)


@step
def running_node(tree: Array, pool: Any, demand: Any, keep_off: bool, first: int) -> int:
    """The lowest from `first` on with room for one unit. `keep_off` leaves out the reserved nodes."""
    cores = demand.cores
    return _find(tree, pool, (cores, demand.mem, demand.gpus, cores if keep_off else 0, 0), first)


@step
def stopped_node(cluster: Cluster, pool_number: int, keep_off: bool) -> int:
    number = _find(cluster.tree, cluster.pools[pool_number], (0, 0, 0, 0, 2 if keep_off else 1), 0)
    return open_node(cluster, pool_number) if number == NONE else number


@step
def _find(tree: Array, pool: Any, least: tuple[int, int, int, int, int], first: int) -> int:
    at = pool.root
    while True:
        row, low_bit = 2 * pool.first_node + at, at & -at
        if (
            tree[row, 0] >= least[0]
            and tree[row, 1] >= least[1]
            and tree[row, 2] >= least[2]
            and tree[row, 3] >= least[3]
            and tree[row, 4] >= least[4]
            and pool.first_node + ((at + low_bit) >> 1) > first
        ):
            if low_bit == 1:
                return int(pool.first_node + (at >> 1))
            at -= low_bit >> 1
        else:
            while at != pool.root and at & (low_bit << 1):  # a right branch: its parent is done too
                at -= low_bit
                low_bit <<= 1
            if at == pool.root:
                return NONE
            at += low_bit << 1


@step
def _count(pool: Any, node: Any, sign: int) -> None:
    """Take a node out of its pool's totals before it changes, and put it back after."""
    pool.free_cores += sign * node.cores
    pool.running += sign * node.up
    if not node.reserved:
        pool.unreserved_cores += sign * node.cores
        pool.unreserved_stopped += sign * (not node.up)


@step
def _publish(tree: Array, pool: Any, node: Any, number: int) -> None:
    """Update the search tree after a node changes.

    A node without a free core offers nothing, which keeps searches short.
    """
    _count(pool, node, 1)
    base, at = 2 * pool.first_node, 2 * (number - pool.first_node) + 1
    has_room = node.up and node.cores > 0
    tree[base + at, 0] = node.cores if has_room else 0
    tree[base + at, 1] = node.mem if has_room else 0
    tree[base + at, 2] = node.gpus if has_room else 0
    tree[base + at, 3] = node.cores if has_room and not node.reserved else 0
    tree[base + at, 4] = 0 if node.up else 1 if node.reserved else 2
    changed, low_bit = True, 1
    while changed and at != pool.root:
        at += -low_bit if at & (low_bit << 1) else low_bit
        row, changed = base + at, False
        for column in range(TREE_COLUMNS):
            most = max(tree[row - low_bit, column], tree[row + low_bit, column])
            changed |= most != tree[row, column]
            tree[row, column] = most
        low_bit <<= 1


@step
def open_node(cluster: Cluster, pool_number: int) -> int:
    """The pool's next node that has never been used."""
    pool = cluster.pools[pool_number]
    if pool.opened == pool.root:  # the tree is full: a new root doubles it
        row = 2 * pool.first_node + pool.root
        for column in range(TREE_COLUMNS):
            cluster.tree[row + pool.root, column] = cluster.tree[row, column]
        pool.root *= 2
    number = int(pool.first_node + pool.opened)
    pool.opened += 1
    node = cluster.nodes[number]
    node.pool, node.cores, node.mem, node.gpus = pool_number, pool.cores, pool.mem, pool.gpus
    return number


@step
def set_reserved(cluster: Cluster, number: int, reserved: bool) -> None:
    node = cluster.nodes[number]
    if node.reserved != reserved:
        _count(cluster.pools[node.pool], node, -1)
        node.reserved = reserved
        _publish(cluster.tree, cluster.pools[node.pool], node, number)


@step
def take(cluster: Cluster, job: int, number: int, size: Size) -> None:
    """Give a job part of a node, launching it if need be."""
    state, node = cluster.state[0], cluster.nodes[number]
    if not node.up:
        node.launched = state.now
    elif not node.jobs:
        _end_idling(cluster, number)
    node.jobs += 1
    _change(cluster, job, number, size)
    index = state.free_piece
    if index == NONE:
        index = state.pieces
    else:
        state.free_piece = cluster.pieces[index].next
    state.pieces += 1
    piece = cluster.pieces[index]
    piece.node, piece.next, cluster.first_piece[job] = number, cluster.first_piece[job], index
    piece.cores, piece.mem, piece.gpus = size


@step
def release(cluster: Cluster, job: int) -> int:
    """Give back all that a job holds, and return its pool."""
    state, node = cluster.state[0], cluster.nodes[0]
    while cluster.first_piece[job] != NONE:
        index = cluster.first_piece[job]
        piece = cluster.pieces[index]
        node = cluster.nodes[piece.node]
        node.jobs -= 1
        if not node.jobs:
            _begin_idling(cluster, piece.node)
        _change(cluster, job, piece.node, (-piece.cores, -piece.mem, -piece.gpus))
        cluster.first_piece[job], piece.next, state.free_piece = piece.next, state.free_piece, index
        state.pieces -= 1
        cluster.freed[min(state.freed, len(cluster.freed) - 1)] = piece.node
        state.freed += 1
    return int(node.pool)


@step
def stop_longest_idle(cluster: Cluster) -> None:
    state = cluster.state[0]
    number = state.first_idle
    node = cluster.nodes[number]
    _end_idling(cluster, number)
    _count(cluster.pools[node.pool], node, -1)
    node.up = False
    _publish(cluster.tree, cluster.pools[node.pool], node, number)
    end = max(state.now, node.launched + MIN_BILLED_SECONDS)
    _record_change(cluster, end, NONE, number, (0, 0, 0))
    last = cluster.leases[max(state.leases - 1, 0)]
    if state.leases and last.pool == node.pool and last.start == node.launched and last.end == end:
        last.count += 1
    else:
        lease = cluster.leases[state.leases]
        lease.pool, lease.count, lease.start, lease.end = node.pool, 1, node.launched, end
        state.leases += 1


@step
def _change(cluster: Cluster, job: int, number: int, size: Size) -> None:
    node = cluster.nodes[number]
    pool = cluster.pools[node.pool]
    _count(pool, node, -1)
    node.up = True
    node.cores -= size[0]
    node.mem -= size[1]
    node.gpus -= size[2]
    _publish(cluster.tree, pool, node, number)
    pool.peak = max(pool.peak, pool.running)
    _record_change(cluster, cluster.state[0].now, job, number, size)


@step
def _record_change(cluster: Cluster, time: float, job: int, number: int, size: Size) -> None:
    state = cluster.state[0]
    if state.keeps_changes:
        change = cluster.changes[state.changes]
        change.time, change.node, change.pool, change.job = time, number, cluster.nodes[number].pool, job
        change.cores, change.mem, change.gpus = size
    state.changes += 1


@step
def _begin_idling(cluster: Cluster, number: int) -> None:
    """Put a node at the end of the idle line.

    Rented nodes all idle equally long, so they stop in that order.
    """
    state, node = cluster.state[0], cluster.nodes[number]
    if cluster.pools[node.pool].owned:
        return
    node.idle_since, node.idle_before, node.idle_after = state.now, state.last_idle, NONE
    if state.last_idle == NONE:
        state.first_idle = number
    else:
        cluster.nodes[state.last_idle].idle_after = number
    state.last_idle = number


@step
def _end_idling(cluster: Cluster, number: int) -> None:
    state, node = cluster.state[0], cluster.nodes[number]
    if cluster.pools[node.pool].owned:
        return
    if node.idle_before == NONE:
        state.first_idle = node.idle_after
    else:
        cluster.nodes[node.idle_before].idle_after = node.idle_after
    if node.idle_after == NONE:
        state.last_idle = node.idle_before
    else:
        cluster.nodes[node.idle_after].idle_before = node.idle_before
