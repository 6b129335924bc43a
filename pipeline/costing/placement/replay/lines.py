"""Lines of blocks that any block can leave. Each is a ring through a head of its own, in an array of `LINK`s."""

from pipeline.support.arrays import Array
from pipeline.support.jit import step


@step
def join(links: Array, number: int, behind: int) -> None:
    after = links[behind].after
    links[number].before, links[number].after = behind, after
    links[behind].after = links[after].before = number


@step
def leave(links: Array, number: int) -> None:
    before, after = links[number].before, links[number].after
    links[before].after, links[after].before = after, before
