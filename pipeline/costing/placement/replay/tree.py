"""Finding the lowest block of a pool that has room, in logarithmic time.

A tree per pool keeps the most room under each branch. It is stored in order (the block that begins at node
`n` is at `2n + 1`), so it grows without moving.
"""

from typing import Any

from pipeline.costing.placement.replay.records import NONE
from pipeline.support.arrays import Array
from pipeline.support.jit import step

# A branch holds the most free cores, memory and GPUs of a running node; the most free cores and memory of one that
# is not reserved; and STOPPED_AND_FREE if a stopped node is not reserved, or else STOPPED if a node is stopped.
COLUMNS = 6
STOPPED, STOPPED_AND_FREE = 1, 2


@step
def running_block(tree: Array, pool: Any, demand: Any, keep_off: bool, after: int) -> int:
    """The lowest that follows block `after`, or NONE, and has room for one unit. `keep_off` leaves out the reserved."""
    cores, mem = demand.cores, demand.mem
    return _find(tree, pool, (cores, mem, demand.gpus, cores * keep_off, mem * keep_off, 0), after)


@step
def stopped_block(tree: Array, pool: Any, keep_off: bool) -> int:
    return _find(tree, pool, (0, 0, 0, 0, 0, STOPPED_AND_FREE if keep_off else STOPPED), NONE)


@step
def _find(tree: Array, pool: Any, least: tuple[int, ...], after: int) -> int:
    """A search goes on from where the last one ended, so listing all that fit takes one pass."""
    is_new = after == NONE
    at = pool.root if is_new else 2 * (after - pool.first_node) + 1
    while True:
        row, low_bit = 2 * pool.first_node + at, at & -at
        if (
            is_new
            & (tree[row, 0] >= least[0])
            & (tree[row, 1] >= least[1])
            & (tree[row, 2] >= least[2])
            & (tree[row, 3] >= least[3])
            & (tree[row, 4] >= least[4])
            & (tree[row, 5] >= least[5])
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
            at, is_new = at + (low_bit << 1), True


@step
def reach(tree: Array, pool: Any, number: int) -> None:
    """Grow the tree until it holds this node. Each new root doubles it."""
    while number - pool.first_node >= pool.root:
        row = 2 * pool.first_node + pool.root
        for column in range(COLUMNS):
            tree[row + pool.root, column] = tree[row, column]
        pool.root *= 2


@step
def publish(tree: Array, pool: Any, block: Any, number: int) -> None:
    """Update the tree after a block changes. One without a free core offers nothing, which keeps searches short."""
    base, at = 2 * pool.first_node, 2 * (number - pool.first_node) + 1
    has_room = block.up and block.cores > 0 and block.nodes > 0
    tree[base + at, 0] = block.cores if has_room else 0
    tree[base + at, 1] = block.mem if has_room else 0
    tree[base + at, 2] = block.gpus if has_room else 0
    tree[base + at, 3] = block.cores if has_room and not block.reserved else 0
    tree[base + at, 4] = block.mem if has_room and not block.reserved else 0
    tree[base + at, 5] = 0 if block.up else STOPPED if block.reserved else STOPPED_AND_FREE
    changed, low_bit = True, 1
    while changed and at != pool.root:
        at += -low_bit if at & (low_bit << 1) else low_bit
        row, changed = base + at, False
        for column in range(COLUMNS):
            most = max(tree[row - low_bit, column], tree[row + low_bit, column])
            changed |= most != tree[row, column]
            tree[row, column] = most
        low_bit <<= 1
