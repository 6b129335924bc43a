"""Sharing out each node's time between its jobs, after placement has decided everything."""

from typing import Any, NamedTuple

import numpy as np

from pipeline.costing.placement.replay.loop import Replay, Setup, node_room, replay
from pipeline.costing.placement.replay.records import JOIN, SPLIT, STOP, Size
from pipeline.support.arrays import Array, sparse_zeros
from pipeline.support.jit import kernel, step

_WEIGHT_UNITS = 2.0**24  # weights are whole numbers, so that adding and removing them is exact
# Each block has a meter, whose figures are for one of its nodes.
# `inside` and `outside` are the seconds that one unit of weight has paid for since the node was last empty.
_TIMES = ("inside", "outside", "touched", "ready")
_METER = np.dtype(
    [(name, np.int64) for name in ("nodes", "cores", "mem", "gpus", "weight", "last_job", "up")]
    + [(name, np.float64) for name in _TIMES]
)
_SPENT = np.dtype([(name, np.float64) for name in ("busy", "stranded", "booting", "idle")])


class Shares(NamedTuple):
    """Times are node-seconds."""

    nodes: Array  # by job: how many it is on
    inside: Array  # by job: what it pays for within the period
    outside: Array
    spent: Array  # by pool, within the period: busy, stranded, booting and idle


@step
def _charge(shares: Shares, job: int, inside: float, outside: float) -> None:
    shares.inside[job] += inside
    if outside:  # few jobs have any, and a page that is never written takes no memory
        shares.outside[job] += outside


@step
def _within(clock: Array, start: float, end: float) -> float:
    """Seconds of an interval that lie in the period, whose pieces `clock` bounds in pairs."""
    seconds = 0.0
    for piece in range(0, len(clock), 2):
        seconds += max(min(end, clock[piece + 1]) - max(start, clock[piece]), 0.0)
    return seconds


@step
def _fill(pool: Any, size: Size) -> float:
    """The share of a node that the scarcest resource takes."""
    return float(max(size[0] / pool.cores, size[1] / pool.mem, size[2] / max(pool.gpus, 1)))


@step
def _read_meter(meter: Any, pool: Any, now: float, clock: Array, shares: Shares, spent: Any) -> None:
    """Account for a node's time since it last changed. Idle time falls on the last job to leave."""
    inside = _within(clock, meter.touched, now)
    outside = now - meter.touched - inside
    if meter.weight:
        meter.inside += inside / meter.weight
        meter.outside += outside / meter.weight
        booting = _within(clock, meter.touched, min(meter.ready, now))
        busy = (inside - booting) * _fill(pool, (meter.cores, meter.mem, meter.gpus))
        spent.booting += booting * meter.nodes
        spent.busy += busy * meter.nodes
        spent.stranded += (inside - booting - busy) * meter.nodes
    else:
        _charge(shares, meter.last_job, inside * meter.nodes, outside * meter.nodes)
        spent.idle += inside * meter.nodes
    meter.touched = now


@step
def _come_or_go(change: Any, meter: Any, pool: Any, shares: Shares) -> None:
    """A job pays for what the meter gains between its coming and its going."""
    sign = 1 if change.cores > 0 else -1
    fill = _fill(pool, (sign * change.cores, sign * change.mem, sign * change.gpus))
    weight = sign * (int(fill * _WEIGHT_UNITS) + 1)
    _charge(shares, change.job, -weight * meter.inside * meter.nodes, -weight * meter.outside * meter.nodes)
    shares.nodes[change.job] += meter.nodes if sign > 0 else 0
    meter.cores += change.cores
    meter.mem += change.mem
    meter.gpus += change.gpus
    meter.weight += weight
    meter.last_job = change.job
    if not meter.weight:
        meter.inside = meter.outside = 0.0


@step
def _join(meter: Any, other: Any) -> None:
    """The same jobs run on both, so the mean reading leaves each owing what it did."""
    nodes = meter.nodes + other.nodes
    meter.inside += (other.inside - meter.inside) * other.nodes / nodes
    meter.outside += (other.outside - meter.outside) * other.nodes / nodes
    meter.nodes = nodes


@kernel
def _share_out(changes: Array, pools: Array, clock: Array, meters: Array, shares: Shares) -> None:
    for change in changes:
        meter, pool, following = meters[change.first], pools[change.pool], change.first + change.nodes
        if change.job == SPLIT:
            meters[following] = meter
            meters[following].nodes, meter.nodes = meter.nodes - change.nodes, change.nodes
            continue
        if meter.up:
            _read_meter(meter, pool, change.time, clock, shares, shares.spent[change.pool])
        else:
            meter.nodes, meter.touched, meter.ready = (
                change.nodes,
                change.time,
                change.time + pool.boot_seconds,
            )
        meter.up = change.job != STOP
        if change.job == JOIN:
            _read_meter(meters[following], pool, change.time, clock, shares, shares.spent[change.pool])
            _join(meter, meters[following])
        elif meter.up:
            _come_or_go(change, meter, pool, shares)


def replay_and_share(setup: Setup, clock: Array) -> tuple[Replay, Shares]:
    """Sharing goes along with a replay, since keeping all its changes would take more memory than all else."""
    meters = sparse_zeros(node_room(setup.pools).sum(), _METER)
    nodes, inside, outside = (
        sparse_zeros(len(setup.work.arrival), kind) for kind in (np.int32, float, float)
    )
    shares = Shares(nodes, inside, outside, np.zeros(len(setup.pools), _SPENT))
    return replay(setup, lambda changes: _share_out(changes, setup.pools, clock, meters, shares)), shares
