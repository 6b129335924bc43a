"""The event loop. At one moment jobs finish, then jobs arrive, then jobs may burst, then nodes stop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.costing.placement.replay import heap, records, tokens, tree
from pipeline.costing.placement.replay.nodes import longest_idle, release, stop
from pipeline.costing.placement.replay.queue import enqueue
from pipeline.costing.placement.replay.records import BACKFILL_DEPTH, NONE, Cluster, Placed, Work
from pipeline.costing.placement.replay.scheduler import start_next_job
from pipeline.support.arrays import Array, count_codes, sparse_zeros
from pipeline.support.jit import kernel, step
from pipeline.support.parallel import stop_if_unwanted

_STEPS = 1 << 15  # and changes to nodes, between returns to Python, which notices Ctrl-C
_FREED_BLOCKS = 16  # past this many, every waiting job gets another look
_WHOLE_QUEUE = 1 << 62


@dataclass(frozen=True)
class Setup:
    work: Work
    pools: Array
    idle_seconds: float
    size_delay_seconds: float  # each doubling of a job's cores ranks it as if it had come this much later
    burst_seconds: float  # that a job waits for the owned nodes
    token_limits: Array


@dataclass(frozen=True)
class Replay:
    placed: Placed
    leases: Array
    peak_nodes: Array  # by pool
    launches: Array


@step
def _look_at(state: Any, first_pool: int, end_pool: int) -> None:
    state.next_pool, state.end_pool, state.next_place, state.end_place = first_pool, end_pool, 0, _WHOLE_QUEUE


@step
def _finish(cluster: Cluster, work: Work) -> None:
    state, job = cluster.state[0], cluster.finishes[0].job
    number, token_set = release(cluster, job), work.token_set[job]
    tokens.hold(cluster, work, token_set, -1)
    heap.pop(cluster.finishes, state.finishes)
    state.finishes -= 1
    pool = cluster.pools[number]
    deadlines = cluster.deadlines[pool.first_job :]
    while pool.deadlines and cluster.first_piece[deadlines[0].job] == NONE:
        heap.pop(deadlines, pool.deadlines)
        pool.deadlines -= 1
    if (token_set and tokens.step_in(cluster, work)) or pool.owned:  # jobs of any queue may now start
        _look_at(state, 0, len(cluster.pools))
    elif pool.in_front:
        _look_at(state, number, number + 1)


@step
def _arrive(cluster: Cluster, work: Work) -> None:
    """Only the new job can start, since nothing has been freed."""
    state = cluster.state[0]
    job = work.order[state.arrived]
    state.arrived += 1
    state.next_pool, state.next_place = work.home[work.route[job]], enqueue(cluster, work, job)
    state.end_pool, state.end_place = state.next_pool + 1, state.next_place + 1


@step
def _fall_due(cluster: Cluster, work: Work, placed: Placed) -> None:
    """A job has waited long enough to burst."""
    state = cluster.state[0]
    job = work.order[state.due]
    state.due += 1
    if placed.pool[job] == NONE:
        _look_at(state, work.home[work.route[job]], work.home[work.route[job]] + 1)


@kernel
def _advance(cluster: Cluster, work: Work, placed: Placed, widest: int) -> bool:
    """Run events until a buffer might overflow in the next step. False once the replay is over."""
    state = cluster.state[0]
    for _ in range(_STEPS):
        if state.pieces + widest > len(cluster.pieces) or max(state.changes, state.leases) > _STEPS:
            break
        if state.next_pool < state.end_pool:
            if not start_next_job(cluster, work, placed, state.next_pool):
                _look_at(state, state.next_pool + 1, state.end_pool)
            continue
        finish = cluster.finishes[0].time if state.finishes else np.inf
        arrival = work.arrival[work.order[state.arrived]] if state.arrived < len(work.order) else np.inf
        idle = longest_idle(cluster)
        idle_end = np.inf if idle == NONE else cluster.blocks[idle].idle_since + state.idle_seconds
        waited = state.burst_seconds and state.due < state.arrived
        due = work.arrival[work.order[state.due]] + state.burst_seconds if waited else np.inf
        state.now = min(finish, arrival, due, idle_end)
        if state.now == np.inf:
            return False
        state.freed = 0
        if state.now == finish:
            _finish(cluster, work)
        elif state.now == arrival:
            _arrive(cluster, work)
        elif state.now == due:
            _fall_due(cluster, work, placed)
        else:
            stop(cluster, idle)
    return True


def node_room(pools: Array) -> Array:
    """How many node numbers each pool takes."""
    return np.asarray(2 ** np.ceil(np.log2(pools["cap"].clip(1))), np.int64)


def _empty_lines(nodes: int, count: int) -> Array:
    links = sparse_zeros(nodes + count, records.LINK)
    links["before"][nodes:] = links["after"][nodes:] = np.arange(nodes, nodes + count)
    return links


def _empty_cluster(setup: Setup, widest: int) -> Cluster:
    jobs, room = len(setup.work.arrival), node_room(setup.pools)
    pools, state = setup.pools.copy(), np.zeros(1, records.STATE)
    pools["first_node"], pools["first_job"] = room.cumsum() - room, pools["jobs"].cumsum() - pools["jobs"]
    pools["root"], pools["reserved_for"], pools["unreserved_stopped"] = 1, NONE, pools["cap"]
    pools["free_cores"] = pools["unreserved_cores"] = pools["cap"] * pools["cores"]
    state["idle_seconds"], state["size_delay_seconds"] = setup.idle_seconds, setup.size_delay_seconds
    state["free_piece"], state["owned_pools"] = NONE, pools["owned"].sum()
    state["burst_seconds"] = setup.burst_seconds
    lines = np.zeros(len(setup.work.tokens), records.TOKEN_LINE)
    holders = count_codes(setup.work.token_set, len(lines))
    lines["first"] = holders.cumsum() - holders
    blocks, branches = (
        sparse_zeros(room.sum(), records.BLOCK),
        sparse_zeros(2 * room.sum(), (np.int32, tree.COLUMNS)),
    )
    for name, values in {"pool": np.arange(len(pools)), "nodes": pools["cap"]}.items():
        blocks[name][pools["first_node"]] = values  # each pool begins as one stopped block
    for name in ("cores", "mem", "gpus"):
        blocks[name][pools["first_node"]] = pools[name]
    branches[2 * pools["first_node"] + 1, -1] = tree.STOPPED_AND_FREE
    return Cluster(
        state=state,
        pools=pools,
        blocks=blocks,
        tree=branches,
        idle=_empty_lines(len(blocks), 1),
        reserved=_empty_lines(len(blocks), len(pools)),
        pieces=sparse_zeros(_STEPS + widest, records.PIECE),
        first_piece=np.full(jobs, NONE, np.int32),
        finishes=sparse_zeros(jobs, records.TIMED),
        deadlines=sparse_zeros(pools["jobs"].sum(), records.TIMED),
        sorted_deadlines=sparse_zeros(pools["jobs"].sum(), records.TIMED),
        passed=sparse_zeros(jobs, records.TIMED),
        freed=np.zeros(_FREED_BLOCKS, np.int32),
        with_room=sparse_zeros(room.max(initial=1), records.TIMED),
        front=np.zeros((len(pools), 4 * BACKFILL_DEPTH), records.WAITING),
        further_back=sparse_zeros(pools["jobs"].sum(), records.TIMED),
        free_tokens=setup.token_limits.copy(),
        token_lines=lines,
        without_token=sparse_zeros(jobs, records.TIMED),
        leases=sparse_zeros(_STEPS + widest + 1, records.LEASE),
        # A step may also split a block for each pool's reservation, and two for its job.
        changes=sparse_zeros(_STEPS + widest + len(pools) + 2, records.CHANGE),
    )


def replay(setup: Setup, watch: Callable[[Array], None] | None = None) -> Replay:
    """`watch` is given every change on every node, in batches."""
    work, jobs = setup.work, len(setup.work.arrival)
    widest = min(int(work.demands["units"].max()), int(setup.pools["cap"].max(initial=1)))
    cluster = _empty_cluster(setup, widest)
    state = cluster.state
    state["keeps_changes"] = watch is not None
    placed = Placed(np.full(jobs, NONE, np.int16), np.zeros(jobs, np.float32))
    leases, going = bytearray(), True  # it grows in place; joining parts would take twice the memory
    while going:
        stop_if_unwanted()
        going = _advance(cluster, work, placed, widest)
        leases += cluster.leases[: state["leases"][0]].tobytes()
        if watch:
            watch(cluster.changes[: state["changes"][0]])
        state["leases"] = state["changes"] = 0
        if state["pieces"][0] + widest > len(cluster.pieces):
            cluster = cluster._replace(pieces=np.resize(cluster.pieces, 2 * len(cluster.pieces)))
    return Replay(
        placed, np.frombuffer(leases, records.LEASE), cluster.pools["peak"], cluster.pools["launches"]
    )
