"""The records that the replay's compiled steps share. Sizes are cores, MiB and GPUs; times are seconds."""

from typing import Any, NamedTuple

import numpy as np

from pipeline.support.arrays import Array

Size = tuple[int, int, int]
NONE = -1  # no job, block, piece or pool
STOP, SPLIT, JOIN = -1, -2, -3  # what a change that has no job does
BACKFILL_DEPTH = 500  # how many jobs of a queue Slurm looks at: bf_max_job_part
NO_LIMIT_SECONDS = 365 * 86_400  # what backfill takes for a job without a time limit


def _record(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


_SIZE = {"cores": np.int64, "mem": np.int64, "gpus": np.int64}
_SMALL_SIZE = dict.fromkeys(_SIZE, np.int32)

POOL = _record(
    **_SIZE,  # of one node
    cap=np.int64,
    boot_seconds=np.float64,
    speed=np.float64,
    interruptions_per_hour=np.float64,
    owned=np.bool_,
    may_fill=np.bool_,  # whether its jobs could reach the cap
    jobs=np.int64,  # that may use it
    # The rest is the replay's own. Pools share arrays, in which each has a part.
    first_node=np.int64,
    first_job=np.int64,
    root=np.int64,  # of its tree
    launches=np.int64,
    running=np.int64,
    peak=np.int64,
    free_cores=np.int64,  # those of stopped nodes too
    unreserved_cores=np.int64,
    unreserved_stopped=np.int64,
    head=np.int64,  # where its queue begins in `front`
    **dict.fromkeys(("in_front", "further_back", "deadlines", "sorted_deadlines"), np.int64),  # counts
    plan=np.int64,  # the number of its reservation
    reserved_for=np.int64,  # a job
    reserved_from=np.float64,
    replan_at=np.float64,
)
# What a job asks of one pool: units of one size, each on one node. Alone it takes `nodes`, and fills `share`.
DEMAND = _record(**_SMALL_SIZE, units=np.int32, pool=np.int32, nodes=np.int32, share=np.float32)
# Neighbouring nodes that are alike. Sizes are of each.
BLOCK = _record(
    **_SMALL_SIZE,  # what is free
    **{f"soon_{name}": np.int32 for name in _SIZE},  # what will be, when the reservation is due
    **dict.fromkeys(("pool", "nodes", "jobs"), np.int32),
    pieces_begun=np.int32,  # at its first node
    up=np.bool_,
    reserved=np.bool_,
    plan=np.int64,  # which one its `soon_` room is from
    launched=np.float64,
    idle_since=np.float64,
)
LINK = _record(before=np.int32, after=np.int32)
WAITING = _record(
    rank=np.float64,
    **dict.fromkeys(("job", "route", "cores"), np.int32),
    limit_seconds=np.uint32,
    # Once it has found no room: what a freed node must have for another look to be worth taking. Else 0.
    needs_cores=np.int32,
    needs_mem=np.int32,
    kept_off_by=np.int64,  # the plan whose reserved nodes were its only room, or 0
)
# What one job holds on each of some neighbouring nodes. A job's pieces are chained, and so are the unused ones.
PIECE = _record(**_SMALL_SIZE, first=np.int32, nodes=np.int32, next=np.int32)
TOKEN_LINE = _record(
    first=np.int64, count=np.int64, called=np.int64
)  # the jobs that wait for one set of tokens
TIMED = _record(time=np.float64, job=np.int32)
LEASE = _record(pool=np.int32, count=np.int32, start=np.float64, end=np.float64)
# A job takes part of each node in a block, or gives it back with a negative size. A block that is split or joined
# has the first `nodes` of the two parts.
CHANGE = _record(time=np.float64, **dict.fromkeys(("first", "nodes", "pool", "job"), np.int32), **_SMALL_SIZE)
STATE = _record(
    now=np.float64,
    idle_seconds=np.float64,
    size_delay_seconds=np.float64,
    burst_seconds=np.float64,
    **dict.fromkeys(
        ("arrived", "owned_pools", "due", "without_token", "finishes", "pieces", "leases", "changes"),
        np.int64,
    ),  # counts
    plans=np.int64,  # reservations worked out so far
    with_room=np.int64,
    freed=np.int64,  # blocks that the last event freed
    free_piece=np.int64,
    # What is left to look at for a job to start: some places in the queue of `next_pool`, then whole queues.
    **dict.fromkeys(("next_pool", "end_pool", "next_place", "end_place"), np.int64),
    keeps_changes=np.bool_,
)


class Work(NamedTuple):
    """By job, and from `cores` on by route."""

    order: Array  # the jobs that can run, as they arrive
    arrival: Array
    route: Array
    run_seconds: Array
    limit_seconds: Array  # 0 for none
    token_set: Array
    cores: Array
    demands: Array  # on each group of owned nodes, then in the rented pool
    home: Array  # the pool in which it queues
    home_option: Array
    tokens: Array  # by set and feature


class Cluster(NamedTuple):
    state: Array  # one record
    pools: Array
    blocks: Array  # by first node
    tree: Array
    idle: Array  # a line of blocks, whose head comes after the last node
    reserved: Array  # the same, with a line for each pool
    pieces: Array
    first_piece: Array  # by job; NONE unless it runs
    finishes: Array  # a heap
    deadlines: Array  # a heap for each pool: when its jobs' time limits end
    sorted_deadlines: (
        Array  # a stack for each pool: those that a plan has taken off the heap, earliest on top
    )
    passed: Array  # those that the plan in hand has looked at
    freed: Array  # the first few of those blocks
    with_room: Array  # a heap of blocks, while a reservation is worked out
    front: Array  # by pool: the first jobs of its queue, in order
    further_back: Array  # a heap for each pool
    free_tokens: Array  # by feature
    token_lines: Array  # by set
    without_token: Array  # a heap for each set
    leases: Array  # this and the next are emptied whenever they fill
    changes: Array


class Placed(NamedTuple):
    """By job."""

    pool: Array
    wait_seconds: Array  # from arrival to start
