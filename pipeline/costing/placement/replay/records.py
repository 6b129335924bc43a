"""The records that the replay's compiled steps share. Sizes are cores, MiB and GPUs; times are seconds."""

from typing import Any, NamedTuple

import numpy as np

from pipeline.support.arrays import Array

Size = tuple[int, int, int]
NONE = -1  # no job, node, piece or pool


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
    # The rest changes as the replay runs.
    first_node=np.int64,
    root=np.int64,  # of its tree
    opened=np.int64,  # nodes that have been used
    running=np.int64,
    empty=np.int64,
    peak=np.int64,
    head=np.int64,  # of its queue
    tail=np.int64,
)
# What a job asks of one pool: whole nodes, and a part of one more.
DEMAND = _record(**_SMALL_SIZE, pool=np.int32, whole=np.int32)
NODE = _record(
    **_SIZE,  # what is free
    pool=np.int64,
    jobs=np.int64,
    up=np.bool_,
    launched=np.float64,
    horizon=np.float64,  # when the time limits of its jobs end
    idle_since=np.float64,
    idle_before=np.int64,  # its neighbours in the line of idle nodes
    idle_after=np.int64,
)
# What one job holds on one node. A job's pieces are chained, and so are the unused ones.
PIECE = _record(**_SMALL_SIZE, node=np.int32, next=np.int32)
FINISH = _record(time=np.float64, job=np.int32, piece=np.int32)
LEASE = _record(pool=np.int32, count=np.int32, start=np.float64, end=np.float64)
# A job takes part of a node, or gives it back with a negative size. A node that stops has no job.
CHANGE = _record(time=np.float64, node=np.int32, pool=np.int32, job=np.int32, **_SMALL_SIZE)
STATE = _record(
    now=np.float64,
    idle_seconds=np.float64,
    **dict.fromkeys(("arrived", "queued", "finishes", "pieces", "leases", "changes"), np.int64),  # counts
    free_piece=np.int64,
    first_idle=np.int64,
    last_idle=np.int64,
    next_pool=np.int64,  # the pools from here to `end_pool` may have a job to start
    end_pool=np.int64,
    keeps_changes=np.bool_,
)


class Work(NamedTuple):
    """By job, but for the last two, which are by route."""

    order: Array  # the jobs that can run, as they arrive
    arrival: Array
    route: Array
    run_seconds: Array
    limit_seconds: Array  # 0 for none
    demands: Array  # on the owned nodes, then in the home pool
    lenders: Array  # a bit for each other pool that can hold it


class Cluster(NamedTuple):
    state: Array  # one record
    pools: Array
    nodes: Array
    tree: Array
    pieces: Array
    finishes: Array  # a heap
    behind: Array  # by job: the next in its queue
    leases: Array  # this and the next are emptied whenever they fill
    changes: Array


class Placed(NamedTuple):
    """By job."""

    pool: Array
    nodes: Array  # how many
    wait_seconds: Array  # from arrival to start
