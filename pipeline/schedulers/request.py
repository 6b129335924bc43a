"""A request, the options that it is read from, and the rules that all schedulers share."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from pipeline.settings.model import Site
from pipeline.support.errors import HpccostError

_COUNTED = re.compile(r"\W*(n|num[-_]?)?((?P<gpu>gpu)|cpu|core|proc|node|task|slot|ppn|tpn)s?", re.IGNORECASE)


@dataclass(frozen=True)
class Request:
    """One task of the job. Cores, GPUs and memory are totals over its hosts."""

    scheduler: str  # its name in the registry
    num_cores: int
    num_hosts: int | None  # None where the scheduler is free to choose
    num_gpus: int
    gpu_model: str | None
    mem_gb: float | None
    time_limit_seconds: int | None
    queue: str | None
    array_tasks: int  # 1 for a plain job
    features: str | None = None  # as in the job table, for `site.gpus`
    project: str | None = None  # as in the job table, for `placement.rules`
    licenses: str | None = None  # as in the job table
    notes: tuple[str, ...] = ()  # what was assumed or passed over


@dataclass(frozen=True)
class Directive:
    where: str  # file and line
    words: Sequence[str]


@dataclass(frozen=True)
class Option:
    where: str
    name: str
    value: str

    def fail(self, problem: str) -> NoReturn:
        hint = " Directives are not expanded: write the value itself." if "$" in self.value else ""
        raise HpccostError(f"{self.where}: {self.name} {self.value[:60]!r} {problem}.{hint}")

    def match(self, pattern: str, expected: str) -> re.Match[str]:
        found = re.fullmatch(pattern, self.value, re.IGNORECASE | re.ASCII) if len(self.value) < 200 else None
        return found or self.fail(f"is not {expected}")

    def count(self, least: int = 1) -> int:
        number = int(self.match(r"\d{1,9}", "a whole number")[0])
        return number if number >= least else self.fail(f"must be at least {least}")

    def readable(self, *amounts: float) -> None:
        """The log readers give infinity for text that they cannot read."""
        if any(map(math.isinf, amounts)):
            self.fail("has a number or size that cannot be read")


class Given(dict[str, Option]):
    """The options or resources that count, by name."""

    def text(self, *names: str) -> str:
        """The value of the first that is given; empty if none is."""
        return next((self[name].value for name in names if name in self), "")

    def count(self, name: str, least: int = 1) -> int | None:
        return self[name].count(least) if name in self else None


@dataclass(frozen=True)
class Script:
    """The directives of one scheduler in a script, and the notes made while reading them."""

    directives: Sequence[Directive]
    site: Site
    notes: list[str]

    def note(self, text: str) -> None:
        self.notes.append(text)

    def pass_over(self, option: Option) -> None:
        """Every option is read, is known to have no bearing on size, or comes here."""
        text = f"{option.name}{' ' if option.name.startswith('-') else '='}{option.value}".rstrip(" =")
        self.note(f"{text[:60]!r} was passed over, so whatever it asks for is not in the price.")

    def pass_over_resource(self, resource: Option, advice: str) -> None:
        """Without a count of cores, hosts or GPUs the size would be plainly wrong, so those are refused."""
        counted = _COUNTED.fullmatch(resource.name)
        if counted and re.match(r"[1-9]" if counted["gpu"] else r"[2-9]|1\d", resource.value):
            resource.fail(f"is not read in this place, and the size would be wrong without it. {advice}")
        self.pass_over(resource)

    def dash_options(self) -> list[Option]:
        """`-name value` in order. The words up to the next option are its value."""
        options = []
        for directive in self.directives:
            starts = [
                at for at, word in enumerate(directive.words) if not at or re.match("--?[A-Za-z]", word)
            ]
            for start, end in zip(starts, [*starts[1:], None], strict=False):
                name, *value = directive.words[start:end]
                options.append(Option(directive.where, name, " ".join(value)))
        return options

    def largest(self, option: Option, ends: Sequence[str | None]) -> int:
        """The upper end of a range.

        Schedulers grant as much of it as they can, and a cloud can grant it all.
        """
        low, high = ends
        size = max(int(low or 1), int(high or 0))
        if high and size != int(low or 1):
            self.note(f"{option.name} {option.value} is a range; its upper end was taken.")
        elif high == "":
            self.note(f"{option.name} {option.value} has no upper end; its lower end was taken.")
        return size or option.fail("must be at least 1")

    def assumed_hosts(self, hosts: int | None, cores: int) -> int:
        """The hosts that amounts per host are multiplied by."""
        if hosts is None:
            hosts = math.ceil(cores / self.site.cores_per_host)
            self.note(
                f"The script leaves the number of hosts open. Amounts per host were counted for {hosts}, "
                f"at {self.site.cores_per_host} cores each (site.cores_per_host)."
            )
        return hosts

    def exclusive_cores(self, hosts: int | None, cores: int) -> int:
        whole = self.assumed_hosts(hosts, cores) * self.site.cores_per_host
        if whole > cores:
            self.note(
                f"The job holds whole hosts, taken to have {self.site.cores_per_host} cores (site.cores_per_host)."
            )
        return max(whole, cores)


def array_size(option: Option | None) -> int:
    """Distinct tasks in a list such as `1,4,10-99:2%5`."""
    if option is None:
        return 1
    indices: set[int] = set()
    budget = 5_000_000  # above every scheduler's largest array
    for part in option.value.partition("%")[0].split(","):
        found = re.fullmatch(r" ?(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)? ?", part, re.ASCII)
        span = range(int(found[1]), int(found[2] or found[1]) + 1, int(found[3] or 1)) if found else range(0)
        budget -= len(span)
        if not span or budget < 0:
            option.fail("is not a list of at most 5 million array indices, such as 1-100")
        indices.update(span)
    return len(indices)
