"""The event loop of an autoscaling cluster, compiled.

Each pool numbers its instances by slot, and a new instance takes the lowest free one. A tree per pool keeps
the most free cores, memory and GPUs under each node, so the lowest slot with room is found in logarithmic
time. The tree is stored in order (slot `s` is node `2s + 1`), so it grows without moving.

Everything here must stay in one file: see `pipeline.support.jit.kernel`.
"""

import heapq
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.costing.placement.fleet import MIN_BILLED_SECONDS
from pipeline.support.arrays import Array
from pipeline.support.jit import inner, kernel

# Columns of `pools`, which is all floats. BASE is a pool's first slot in the arrays that pools share.
CORES, MEM, GPUS, LIMIT, BOOT, IDLE, SPEED, BASE = range(8)
# Columns of `demands`: the part that goes on one instance (CORES, MEM, GPUS), its pool, and whole instances.
POOL, WHOLE = 3, 4
# The second index of `demands`: a route's size on the owned nodes, and in its home pool.
OWNED, HOME = range(2)
# Columns of the time that `replay` returns by pool, in instance-seconds within the period.
BUSY, STRANDED, BOOTING, IDLING = range(4)

# Tree nodes: free CORES, MEM, GPUS; when the time limits of the jobs on it end (0 when idle); stopped or not.
_HORIZON, _STOPPED = 3, 4
# Slots: free CORES, MEM, GPUS and _HORIZON, then these. A job's weight is its share of the instance, and
# _INSIDE and _OUTSIDE integrate the seconds that one unit of weight has had to pay for.
_WEIGHT, _INSIDE, _OUTSIDE, _TOUCHED, _LAUNCHED, _LAST_JOB, _NEXT = range(4, 11)
# Pools' changing state.
_ROOT, _OPENED, _RUNNING, _EMPTY, _PEAK, _HEAD, _TAIL = range(7)

_NO_LIMIT = 2.0**40
_WEIGHT_UNITS = 2.0**24  # weights are whole numbers, so that adding and removing them is exact
_NO_NEED = (0.0, 0.0, 0.0)

_index: Any = np.int64  # Numba's int() keeps a narrow type, which would compile each helper twice

Size = tuple[float, float, float]


@inner
def _find(tree: Array, base: int, root: int, need: Size, horizon: float, stopped: float) -> int:
    """The lowest slot with at least this much of everything, or -1."""
    node = root
    while True:
        at, low_bit = 2 * base + node, node & -node
        if (
            tree[at, CORES] >= need[0]
            and tree[at, MEM] >= need[1]
            and tree[at, GPUS] >= need[2]
            and tree[at, _HORIZON] >= horizon
            and tree[at, _STOPPED] >= stopped
        ):
            if low_bit == 1:
                return base + (node >> 1)
            node -= low_bit >> 1
        else:
            while node != root and node & (low_bit << 1):  # a right child: its parent is done too
                node -= low_bit
                low_bit <<= 1
            if node == root:
                return -1
            node += low_bit << 1


@inner
def _publish(tree: Array, slots: Array, base: int, root: int, slot: int, stopped: float) -> None:
    """Copy a slot's room into the tree. Without a free core it offers nothing, which keeps searches short."""
    node = 2 * (slot - base) + 1
    is_open = slots[slot, CORES] > 0 and not stopped
    for column in range(_STOPPED):
        tree[2 * base + node, column] = slots[slot, column] if is_open else 0.0
    tree[2 * base + node, _STOPPED] = stopped
    changed, low_bit = True, 1
    while changed and node != root:
        node += -low_bit if node & (low_bit << 1) else low_bit
        at, changed = 2 * base + node, False
        for column in range(_STOPPED + 1):
            left, right = tree[at - low_bit, column], tree[at + low_bit, column]
            most = left if left > right else right
            changed |= most != tree[at, column]
            tree[at, column] = most
        low_bit <<= 1


@inner
def _within(clock: Array, start: float, end: float) -> float:
    """Seconds of an interval that lie in the period, whose pieces `clock` bounds in pairs."""
    seconds = 0.0
    for piece in range(0, len(clock), 2):
        low = start if start > clock[piece] else clock[piece]
        high = end if end < clock[piece + 1] else clock[piece + 1]
        if high > low:
            seconds += high - low
    return seconds


@inner
def _share(pools: Array, pool: int, size: Size) -> float:
    share = size[0] / pools[pool, CORES]
    if size[1] > share * pools[pool, MEM]:
        share = size[1] / pools[pool, MEM]
    if size[2] > share * pools[pool, GPUS]:
        share = size[2] / pools[pool, GPUS]
    return float(share)


@inner
def _advance(
    slots: Array, slot: int, pools: Array, pool: int, now: float, clock: Array, paid: Array, spent: Array
) -> None:
    """Account for an instance's time since it last changed. Idle time falls on the last job to leave."""
    since = slots[slot, _TOUCHED]
    inside = _within(clock, since, now)
    slots[slot, _TOUCHED] = now
    if slots[slot, _WEIGHT] == 0:
        paid[int(slots[slot, _LAST_JOB]), 0] += inside
        paid[int(slots[slot, _LAST_JOB]), 1] += now - since - inside
        spent[pool, IDLING] += inside
        return
    slots[slot, _INSIDE] += inside / slots[slot, _WEIGHT]
    slots[slot, _OUTSIDE] += (now - since - inside) / slots[slot, _WEIGHT]
    ready = slots[slot, _LAUNCHED] + pools[pool, BOOT]
    booting = _within(clock, since, ready if ready < now else now)
    taken = (
        pools[pool, CORES] - slots[slot, CORES],
        pools[pool, MEM] - slots[slot, MEM],
        pools[pool, GPUS] - slots[slot, GPUS],
    )
    busy = (inside - booting) * _share(pools, pool, taken)
    spent[pool, BOOTING] += booting
    spent[pool, BUSY] += busy
    spent[pool, STRANDED] += inside - booting - busy


@inner
def _hold(
    slots: Array, slot: int, pools: Array, pool: int, size: Size, sign: float, job: int, paid: Array
) -> None:
    """Put a job on an instance (`sign` 1) or take it off (-1). It pays for the integrals' rise between."""
    weight = sign * (int(_share(pools, pool, size) * _WEIGHT_UNITS) + 1)
    slots[slot, CORES] -= sign * size[0]
    slots[slot, MEM] -= sign * size[1]
    slots[slot, GPUS] -= sign * size[2]
    slots[slot, _WEIGHT] += weight
    slots[slot, _LAST_JOB] = job
    paid[job, 0] -= weight * slots[slot, _INSIDE]
    paid[job, 1] -= weight * slots[slot, _OUTSIDE]
    if slots[slot, _WEIGHT] == 0:
        slots[slot, _HORIZON] = slots[slot, _INSIDE] = slots[slot, _OUTSIDE] = 0.0


@inner
def _choose(
    tree: Array, pools: Array, state: Array, demands: Array, lenders: int, route: int, deadline: float
) -> tuple[int, int, int]:
    """Where a job goes: OWNED or HOME, the pool, and the busy slot for its part (-1 for an empty instance).

    The pool is -1 when the job must queue. `lenders` has a bit for each other pool that can hold it.
    """
    for option in range(2):
        pool = _index(demands[route, option, POOL])
        if pool < 0:
            continue
        whole = demands[route, option, WHOLE]
        need = _part(demands, route, option)
        spare = pools[pool, LIMIT] - state[pool, _RUNNING] + state[pool, _EMPTY]
        if whole <= spare:
            base, root = int(pools[pool, BASE]), state[pool, _ROOT]
            # First an instance that time limits keep running anyway, in any pool; then any busy one at home.
            slot = _find(tree, base, root, need, deadline, 0.0)
            other = 0
            while slot < 0 and option == HOME and lenders >> other:
                if (lenders >> other) & 1 and state[other, _HEAD] < 0:
                    lent = _find(tree, int(pools[other, BASE]), state[other, _ROOT], need, deadline, 0.0)
                    if lent >= 0:
                        return option, other, lent
                other += 1
            if slot < 0:
                slot = _find(tree, base, root, need, 1.0, 0.0)
            if slot >= 0 or whole < spare:
                return option, int(pool), slot
    return HOME, -1, -1


@inner
def _part(demands: Array, route: int, option: int) -> Size:
    return (
        float(demands[route, option, CORES]),
        float(demands[route, option, MEM]),
        float(demands[route, option, GPUS]),
    )


@inner
def _empty_instance(tree: Array, slots: Array, pools: Array, state: Array, pool: int, now: float) -> int:
    """The lowest idle instance, or else a new one in the lowest free slot."""
    base, root = int(pools[pool, BASE]), state[pool, _ROOT]
    if state[pool, _EMPTY]:
        state[pool, _EMPTY] -= 1
        return _find(tree, base, root, (pools[pool, CORES], 0.0, 0.0), 0.0, 0.0)
    slot = _find(tree, base, root, _NO_NEED, 0.0, 1.0)
    if slot < 0:
        slot = base + state[pool, _OPENED]
        if state[pool, _OPENED] == root:  # the tree is full: a new root doubles it
            for column in range(_STOPPED + 1):
                tree[2 * (base + root), column] = tree[2 * base + root, column]
            state[pool, _ROOT] *= 2
        state[pool, _OPENED] += 1
    for column in range(_HORIZON):
        slots[slot, column] = pools[pool, column]
    slots[slot, _TOUCHED] = slots[slot, _LAUNCHED] = now
    state[pool, _RUNNING] += 1
    if state[pool, _RUNNING] > state[pool, _PEAK]:
        state[pool, _PEAK] = state[pool, _RUNNING]
    return slot


@kernel
def _run(
    order: Array, arrival: Array, route: Array, home_seconds: Array, run_seconds: Array, limit_seconds: Array,
    demands: Array, lenders: Array, pools: Array, clock: Array, min_billed_seconds: float,
    tree: Array, slots: Array, state: Array, behind: Array,
    placed: Array, waited: Array, paid: Array, spent: Array,
) -> Array:  # fmt: skip
    # (time, job, pool, option, last slot taken). A stop has no job, and sorts after finishes of its time.
    events = [(np.inf, 0, 0, 0, 0)]
    no_job = len(arrival)
    leases = [(-1.0, 0.0, 0.0, 0.0)]  # pool, count, launch, stop
    arrived = queued = 0
    while arrived < len(order) or len(events) > 1:
        now, job, pool, option, slot = events[0]
        due = float(arrival[order[arrived]]) if arrived < len(order) else np.inf
        first_pool, end_pool = 0, len(pools)
        if due < now or (due == now and job == no_job):
            now, job = due, _index(order[arrived])
            arrived += 1
            first_pool = _index(demands[route[job], HOME, POOL])
            end_pool = first_pool + 1
            behind[job] = -1
            if state[first_pool, _HEAD] < 0:
                state[first_pool, _HEAD] = job
            else:
                behind[state[first_pool, _TAIL]] = job
            state[first_pool, _TAIL] = job
            queued += 1
        elif job == no_job:
            heapq.heappop(events)
            end_pool = 0
            # An instance that took a job since, or that stopped already, leaves a stale event.
            if slots[slot, CORES] == pools[pool, CORES] and slots[slot, _TOUCHED] + pools[pool, IDLE] == now:
                launched = slots[slot, _LAUNCHED]
                end = now if now > launched + min_billed_seconds else launched + min_billed_seconds
                _advance(slots, slot, pools, pool, end, clock, paid, spent)
                slots[slot, CORES] = 0.0
                _publish(tree, slots, int(pools[pool, BASE]), state[pool, _ROOT], slot, 1.0)
                state[pool, _RUNNING] -= 1
                state[pool, _EMPTY] -= 1
                last = leases[-1]
                if last[0] == pool and last[2] == launched and last[3] == end:
                    leases[-1] = (last[0], last[1] + 1, launched, end)
                else:
                    leases.append((float(pool), 1.0, launched, end))
        else:
            heapq.heappop(events)
            size = _part(demands, route[job], option)
            link = _index(behind[job])
            while slot >= 0:
                _advance(slots, slot, pools, pool, now, clock, paid, spent)
                _hold(slots, slot, pools, pool, size, -1.0, job, paid)
                _publish(tree, slots, int(pools[pool, BASE]), state[pool, _ROOT], slot, 0.0)
                if slots[slot, _WEIGHT] == 0:
                    state[pool, _EMPTY] += 1
                    if pools[pool, IDLE] < np.inf:
                        heapq.heappush(events, (now + pools[pool, IDLE], no_job, pool, 0, slot))
                size = (pools[pool, CORES], pools[pool, MEM], pools[pool, GPUS])
                slot = link
                link = int(slots[slot, _NEXT]) if slot >= 0 else -1

        for home in range(first_pool, end_pool if queued else 0):
            while state[home, _HEAD] >= 0:
                job = state[home, _HEAD]
                deadline = now + limit_seconds[job] if limit_seconds[job] else _NO_LIMIT
                its_route = _index(route[job])
                option, pool, busy = _choose(
                    tree, pools, state, demands, lenders[its_route], its_route, deadline
                )
                if pool < 0:
                    break
                state[home, _HEAD] = behind[job]
                queued -= 1
                # Whole instances are chained through their slots; `behind`, free now, holds the chain's head.
                start, behind[job] = now, -1
                for left in range(demands[its_route, option, WHOLE], -1, -1):
                    slot = (
                        busy
                        if busy >= 0 and not left
                        else _empty_instance(tree, slots, pools, state, pool, now)
                    )
                    size = _part(demands, its_route, option)
                    if left:
                        size = (pools[pool, CORES], pools[pool, MEM], pools[pool, GPUS])
                        slots[slot, _NEXT], behind[job] = behind[job], slot
                    _advance(slots, slot, pools, pool, now, clock, paid, spent)
                    _hold(slots, slot, pools, pool, size, 1.0, job, paid)
                    if deadline > slots[slot, _HORIZON]:
                        slots[slot, _HORIZON] = deadline
                    _publish(tree, slots, int(pools[pool, BASE]), state[pool, _ROOT], slot, 0.0)
                    if slots[slot, _LAUNCHED] + pools[pool, BOOT] > start:
                        start = slots[slot, _LAUNCHED] + pools[pool, BOOT]
                seconds = home_seconds[job] if pool == home else run_seconds[job] / pools[pool, SPEED]
                placed[job], waited[job] = pool, start - arrival[job]
                heapq.heappush(events, (start + seconds, job, pool, option, slot))
    return np.array(leases)


@dataclass(frozen=True)
class Replay:
    placed: Array  # by job: its pool, or -1 for one that was not in `order`
    waited: Array  # seconds from arrival to start
    paid: Array  # instance-seconds inside and outside the period
    spent: Array  # by pool: BUSY, STRANDED, BOOTING, IDLING
    peak_instances: Array
    leases: Array  # rows of pool, count, launch, stop


def replay(
    order: Array, arrival: Array, route: Array, home_seconds: Array, run_seconds: Array, limit_seconds: Array,
    demands: Array, lenders: Array, pools: Array, clock: Array,
) -> Replay:  # fmt: skip
    """Run the jobs in `order`. Jobs of one route have the same `demands` and `lenders`."""
    # Room for every pool at its limit; zeroed memory costs nothing until it is touched.
    room = 2 ** np.ceil(np.log2(pools[:, LIMIT].clip(1)))
    pools = np.column_stack([pools[:, :BASE], room.cumsum() - room])
    tree, slots = np.zeros((2 * int(room.sum()), _STOPPED + 1)), np.zeros((int(room.sum()), _NEXT + 1))
    state = np.zeros((len(pools), _TAIL + 1), np.int64)
    state[:, _ROOT], state[:, _HEAD] = 1, -1
    jobs = len(arrival)
    placed, waited = np.full(jobs, -1, np.int16), np.zeros(jobs, np.float32)
    paid, spent = np.zeros((jobs, 2)), np.zeros((len(pools), IDLING + 1))
    leases = _run(
        order, arrival, route, home_seconds, run_seconds, limit_seconds, demands, lenders, pools, clock,
        float(MIN_BILLED_SECONDS), tree, slots, state, np.empty(jobs, np.int32), placed, waited, paid, spent,
    )  # fmt: skip
    return Replay(placed, waited, paid, spent, state[:, _PEAK], leases[1:])
