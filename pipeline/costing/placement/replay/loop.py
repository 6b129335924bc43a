"""The event loop. At one moment jobs finish, then jobs arrive, then nodes stop."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pipeline.costing.placement.replay import heap, records
from pipeline.costing.placement.replay.nodes import TREE_COLUMNS, release, stop_longest_idle
from pipeline.costing.placement.replay.records import NONE, Cluster, Placed, Work
from pipeline.costing.placement.replay.scheduler import enqueue, start_next_job
from pipeline.support.arrays import Array
from pipeline.support.jit import kernel, step

_STEPS = 1 << 17  # between returns to Python, which empties the buffers and notices Ctrl-C


@dataclass(frozen=True)
class Replay:
    placed: Placed
    leases: Array
    peak_nodes: Array  # by pool


@step
def _finish(cluster: Cluster) -> None:
    state, first = cluster.state[0], cluster.finishes[0]
    job, piece = first.job + 0, first.piece + 0
    heap.pop(cluster.finishes, state.finishes)
    state.finishes -= 1
    while piece != NONE:
        piece = release(cluster, job, piece)
    if state.queued:
        state.next_pool, state.end_pool = 0, len(cluster.pools)


@kernel
def _advance(cluster: Cluster, work: Work, placed: Placed, widest: int) -> bool:
    """Until a buffer may not hold the next step. False once all is over."""
    state = cluster.state[0]
    for _ in range(_STEPS):
        if state.pieces + widest > len(cluster.pieces) or state.changes + widest > len(cluster.changes):
            break
        if state.next_pool < state.end_pool:
            if not start_next_job(cluster, work, placed, state.next_pool):
                state.next_pool += 1
            continue
        finish = cluster.finishes[0].time if state.finishes else np.inf
        arrival = work.arrival[work.order[state.arrived]] if state.arrived < len(work.order) else np.inf
        stop = (
            np.inf
            if state.first_idle == NONE
            else cluster.nodes[state.first_idle].idle_since + state.idle_seconds
        )
        state.now = min(finish, arrival, stop)
        if state.now == np.inf:
            return False
        if state.now == finish:
            _finish(cluster)
        elif state.now == arrival:
            enqueue(cluster, work, work.order[state.arrived] + 0)
            state.arrived += 1
        else:
            stop_longest_idle(cluster)
    return True


def node_room(pools: Array) -> Array:
    """How many node numbers each pool takes. Zeroed memory costs nothing until it is touched."""
    return np.asarray(2 ** np.ceil(np.log2(pools["cap"].clip(1))), np.int64)


def replay(
    work: Work, pools: Array, idle_seconds: float, watch: Callable[[Array], None] | None = None
) -> Replay:
    """`watch` is given every change on every node, in batches."""
    jobs, room, widest = len(work.arrival), node_room(pools), int(work.demands["whole"].max()) + 1
    pools, state = pools.copy(), np.zeros(1, records.STATE)
    pools["first_node"], pools["root"], pools["head"] = room.cumsum() - room, 1, NONE
    state["idle_seconds"], state["keeps_changes"] = idle_seconds, watch is not None
    state[["free_piece", "first_idle", "last_idle"]] = NONE
    cluster = Cluster(
        state=state,
        pools=pools,
        nodes=np.zeros(room.sum(), records.NODE),
        tree=np.zeros((2 * room.sum(), TREE_COLUMNS)),
        pieces=np.zeros(_STEPS + widest, records.PIECE),
        finishes=np.zeros(jobs, records.FINISH),
        behind=np.zeros(jobs, np.int32),
        leases=np.zeros(_STEPS, records.LEASE),
        changes=np.zeros(_STEPS + widest, records.CHANGE),
    )
    placed = Placed(np.full(jobs, NONE, np.int16), np.zeros(jobs, np.int32), np.zeros(jobs, np.float32))
    leases, going = [], True
    while going:
        going = _advance(cluster, work, placed, widest)
        leases.append(cluster.leases[: state["leases"][0]].copy())
        if watch:
            watch(cluster.changes[: state["changes"][0]])
        state["leases"] = state["changes"] = 0
        if state["pieces"][0] + widest > len(cluster.pieces):
            cluster = cluster._replace(pieces=np.resize(cluster.pieces, 2 * len(cluster.pieces)))
    return Replay(placed, np.concatenate(leases), pools["peak"])
