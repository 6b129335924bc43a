"""The two terminal streams: results on standard output; progress, warnings and errors on standard error."""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import rich.progress
from rich.console import Console

from pipeline.cli.command import Outcome
from pipeline.support.progress import Progress

# Users' text is printed as it is, never read as markup.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)


def say(message: str, style: str | None = None) -> None:
    """A line on standard error. It may quote a file, so control characters are shown, not obeyed."""
    err.print(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda m: ascii(m[0])[1:-1], message), style=style)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            say(f"Warning: {record.getMessage()}", "yellow")
        else:
            say(record.getMessage())


@contextmanager
def working() -> Iterator[Progress]:
    """Around a library call: shows what it logs, and its progress when standard error is a terminal."""
    logger, handler = logging.getLogger("hpccost"), _Messages()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    columns = (
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
    )
    display = rich.progress.Progress(*columns, console=err, transient=True, disable=not err.is_terminal)
    tasks: dict[str, rich.progress.TaskID] = {}
    lock = threading.Lock()

    def update(task: str, done: float, total: float | None) -> None:
        with lock:
            if task not in tasks:
                tasks[task] = display.add_task(task, total=total)
            display.update(tasks[task], completed=done, total=total)

    try:
        with display:
            yield update
    finally:
        logger.removeHandler(handler)


def show(outcome: Outcome) -> None:
    if outcome.preface:
        err.print(outcome.preface, "")
    if isinstance(outcome.summary, str):
        print(outcome.summary)
    else:
        out.print(outcome.summary)
    if outcome.wrote:
        print(f"\nWrote {' and '.join(map(str, outcome.wrote))}")
