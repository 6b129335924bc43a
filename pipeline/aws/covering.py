"""The compiled loop that applies Savings Plans. A search for commitments runs it hundreds of times.

It takes a block of hours at a time, so that its working figures stay in the processor's cache.
"""

from typing import Any, NamedTuple

import numpy as np

from pipeline.support.arrays import Array
from pipeline.support.jit import kernel, step

BLOCK_HOURS = 256
_DUST = 1e-9  # dollars

# A plan's turn to cover a row. Plan 0 is the Compute plan, and the rest are EC2 Instance plans.
TURN = np.dtype([("plan", np.int64), ("row", np.int64), ("ratio", np.float64), ("compute_ratio", np.float64)])


class Block(NamedTuple):
    """Dollars, with a column for each hour of a block. The sums run on from block to block."""

    # By plan:
    budget: Array
    worth: Array  # what one more dollar of it would save
    worth_sum: Array
    # By row:
    after_instance: Array  # what the EC2 Instance plans leave
    left: Array  # what the Compute plan leaves of that
    left_sum: Array
    spent_sum: Array  # of commitments


def empty_block(plans: int, rows: int) -> Block:
    return Block(*np.zeros((3, plans, BLOCK_HOURS)), *np.zeros((4, rows, BLOCK_HOURS)))


@step
def _spend(block: Block, left: Array, turn: Any, hours: int) -> None:
    plan, row, ratio = turn.plan, turn.row, turn.ratio
    for hour in range(hours):
        covered = min(left[row, hour], block.budget[plan, hour] / ratio)
        left[row, hour] -= covered
        block.spent_sum[row, hour] += covered * ratio
        block.budget[plan, hour] = max(block.budget[plan, hour] - covered * ratio, 0.0)


@step
def _note_compute_worth(block: Block, turn: Any, hours: int) -> None:
    """One more dollar of a plan goes to the uncovered row where it saves most."""
    row, saved = turn.row, 1 / turn.ratio
    for hour in range(hours):
        block.worth[0, hour] = max(block.worth[0, hour], saved if block.left[row, hour] > _DUST else 0.0)


@step
def _note_instance_worth(block: Block, turn: Any, hours: int) -> None:
    """Covering a row saves its on-demand price, or frees Compute commitment, whichever paid for it."""
    plan, row, reach, compute_ratio = turn.plan, turn.row, 1 / turn.ratio, turn.compute_ratio
    for hour in range(hours):
        freed = block.worth[0, hour] * compute_ratio  # NaN where the Compute plan is not sold
        saved = (freed if freed < 1 else 1.0) * reach if block.after_instance[row, hour] > _DUST else 0.0
        block.worth[plan, hour] = max(block.worth[plan, hour], saved)


@kernel
def cover(
    on_demand: Array,
    hour_shares: Array,
    amounts: Array,
    instance_turns: Array,
    compute_turns: Array,
    block: Block,
    left_by_hour: Array,
) -> None:
    """Fills `left_by_hour` and the block's sums. `amounts` are by plan, in dollars an hour."""
    for first in range(0, len(hour_shares), BLOCK_HOURS):
        shares, left = hour_shares[first : first + BLOCK_HOURS], left_by_hour[first : first + BLOCK_HOURS]
        hours = len(shares)
        for plan in range(len(amounts)):
            for hour in range(hours):
                block.budget[plan, hour], block.worth[plan, hour] = amounts[plan] * shares[hour], 0
        for row in range(len(on_demand)):
            used = on_demand[row, first:]
            for hour in range(hours):
                block.after_instance[row, hour] = used[hour]
        for turn in instance_turns:
            _spend(block, block.after_instance, turn, hours if amounts[turn.plan] else 0)
        for row in range(len(on_demand)):
            for hour in range(hours):
                block.left[row, hour] = block.after_instance[row, hour]
        for turn in compute_turns:
            _spend(block, block.left, turn, hours if amounts[0] else 0)
            _note_compute_worth(block, turn, hours)
        for turn in instance_turns:
            _note_instance_worth(block, turn, hours)
        for row in range(len(on_demand)):
            for hour in range(hours):
                left[hour] += block.left[row, hour]
                block.left_sum[row, hour] += block.left[row, hour]
        for plan in range(len(amounts)):
            for hour in range(hours):
                block.worth_sum[plan, hour] += block.worth[plan, hour] * shares[hour]
