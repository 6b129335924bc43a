"""What a scheduler's folder supplies, as `SCHEDULER` in its `__init__.py`.

- A `Reader` for each format finds the records in a chunk and names their fields (`logs/formats.py`). It
  works on whole columns, with the tools in `logs/scan`.
- `runs_of`, in the folder's `fields.py`, says what the fields mean, once for all its formats
  (`logs/records.py`). Steps and tasks that may lie in another chunk than their job go into `Runs.parts`.
- `WholeLogRules` decide what no single chunk can, such as LSF's memory unit. They are optional.
- A `Dialect` reads the directives of a job script, for `quote`. It is optional too.
"""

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
