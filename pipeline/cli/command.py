"""What every command shares: the config options, the progress display, and how it ends."""

import functools
import inspect
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args, is_typeddict

from typer import Exit
lazy from rich.console import RenderableType

import pipeline
from pipeline.cli.options import Common
from pipeline.support.progress import Progress
lazy from pipeline.cli import console


@dataclass(frozen=True)
class Run:
    """The first argument of every command. `workload` stands for flags that are `workload` settings."""

    config_file: Path | None
    sets: Sequence[str]
    progress: Progress

    def config(self, **workload: Any) -> pipeline.Config:
        return pipeline.load_config(self.config_file, self.overrides(**workload))

    def overrides(self, **workload: Any) -> list[str]:
        """`--set`, then the flags, written the same way."""
        overrides = list(self.sets)
        for key, value in workload.items():
            if isinstance(value, list):  # of expressions; a comma inside {1,3} or [a,b] belongs to its own
                value = [
                    each.strip() for text in value for each in re.split(r",(?![^{\[]*[}\]])", text) if each
                ]
            if value is not None:
                overrides.append(f"workload.{key}={json.dumps(value, ensure_ascii=False)}")
        return overrides


@dataclass(frozen=True)
class Outcome:
    """What a command prints once its work is done."""

    summary: RenderableType  # plain text is never wrapped or cut to fit the terminal
    wrote: Sequence[Path] = ()
    preface: RenderableType | None = None  # for standard error
    incomplete: bool = False  # jobs may be missing, or none was priced, so the exit code is 1


def for_typer(command: Callable[..., Outcome]) -> Callable[..., None]:
    """Typer knows no groups of options, so a parameter typed as a `TypedDict` is spread into its keys."""
    _, *parameters = inspect.signature(command).parameters.values()
    groups = {each.name: each.annotation for each in parameters if is_typeddict(each.annotation)}

    @functools.wraps(command)
    def call(config: Path | None, sets: list[str] | None, debug: bool, **arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = {key: arguments.pop(key) for key in group.__annotations__}
        with console.working() as progress:
            outcome = command(Run(config, sets or (), progress), **arguments)
        console.show(outcome)
        raise Exit(1 if outcome.incomplete else 0)

    spread: list[inspect.Parameter] = []
    for each in parameters:
        spread += _options_of(each.annotation) if each.name in groups else [each]
    spread += _options_of(Common)
    call.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    call.__annotations__ = {each.name: each.annotation for each in spread}
    return call


def _options_of(group: type) -> Iterator[inspect.Parameter]:
    for name, option in group.__annotations__.items():
        default = False if get_args(option)[0] is bool else None
        yield inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=option, default=default)
