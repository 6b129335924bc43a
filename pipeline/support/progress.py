"""How long work tells its caller where it is, without printing."""

from collections.abc import Callable

# (task, done, total). The total is None while it is unknown. May be called from any thread.
Progress = Callable[[str, float, float | None], None]


def silent(task: str, done: float, total: float | None) -> None:
    """Ignore progress."""
