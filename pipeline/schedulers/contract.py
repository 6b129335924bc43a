"""What a scheduler's folder supplies, as `SCHEDULER` in its `__init__.py`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pipeline.logs.formats import Recognise
from pipeline.logs.merge.rules import WholeLogRules
from pipeline.schedulers.request import Request, Script


@dataclass(frozen=True)
class Dialect:
    """How directives are written in a job script."""

    prefix: str
    read: Callable[[Script], Request]
    stops_at_first_command: bool = False
    may_be_indented: bool = False
    comments_need_a_blank: bool = False  # as in nodes=2#excl
    continues_after_backslash: bool = False
    # For a file in the scheduler's own language, with no prefix: finds its statements, by line number.
    statements: Callable[[list[str]], dict[int, str]] | None = None


@dataclass(frozen=True)
class Scheduler:
    name: str  # also names its cluster, where logs of several schedulers name none
    formats: Mapping[str, Recognise]  # by `--format` name
    rules: WholeLogRules = field(default_factory=WholeLogRules)
    dialect: Dialect | None = None
