"""Licence tokens. A job that has nodes but no token steps out of its queue, and back in when one is free."""

from pipeline.costing.placement.replay import heap
from pipeline.costing.placement.replay.queue import enqueue
from pipeline.costing.placement.replay.records import NONE, Cluster, Work
from pipeline.support.jit import step


@step
def are_free(cluster: Cluster, work: Work, token_set: int) -> bool:
    for feature in range(len(cluster.free_tokens) if token_set else 0):
        if work.tokens[token_set, feature] > cluster.free_tokens[feature]:
            return False
    return True


@step
def hold(cluster: Cluster, work: Work, token_set: int, times: int) -> None:
    """Take a set of tokens `times` times. A negative count gives them back."""
    for feature in range(len(cluster.free_tokens) if token_set else 0):
        cluster.free_tokens[feature] -= times * work.tokens[token_set, feature]


@step
def step_out(cluster: Cluster, token_set: int, rank: float, job: int) -> None:
    line = cluster.token_lines[token_set]
    heap.push(cluster.without_token[line.first :], line.count, rank, job)
    line.count += 1
    cluster.state[0].without_token += 1


@step
def step_in(cluster: Cluster, work: Work) -> bool:
    """Put back in their queues as many waiting jobs as there are tokens for, earliest first.

    The tokens are not held until the jobs start.
    """
    state, lines, called = cluster.state[0], cluster.token_lines, False
    while state.without_token:
        best, earliest = NONE, cluster.without_token[0]
        for token_set in range(len(lines)):
            if lines[token_set].count and are_free(cluster, work, token_set):
                first = cluster.without_token[lines[token_set].first]
                if best == NONE or (first.time, first.job) < (earliest.time, earliest.job):
                    best, earliest = token_set, first
        if best == NONE:
            break
        enqueue(cluster, work, earliest.job)
        heap.pop(cluster.without_token[lines[best].first :], lines[best].count)
        hold(cluster, work, best, 1)
        lines[best].count -= 1
        lines[best].called += 1
        state.without_token -= 1
        called = True
    for token_set in range(len(lines) if called else 0):
        if lines[token_set].called:
            hold(cluster, work, token_set, -lines[token_set].called)
            lines[token_set].called = 0
    return called
