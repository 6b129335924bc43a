"""What a case is, and the bench that measures it."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.inputs import Input

THOUSAND, MILLION, TEN_MILLION, FIFTY_MILLION = 1_000, 1_000_000, 10_000_000, 50_000_000

_HERE = Path(__file__).resolve().parent


class CaseFailed(Exception):
    """The work was not done, so its time means nothing."""


class CaseSkipped(Exception):
    """The case needs something that is not here."""


@dataclass(frozen=True)
class Run:
    """One whole process."""

    seconds: float
    peak_megabytes: float
    stdout: str = ""
    stderr: str = ""


@dataclass(frozen=True)
class Result:
    run: Run
    input: Input | None = None
    figure: float | None = None  # the case's own, for a target to judge


@dataclass(frozen=True)
class Target:
    """`value` gets the bench, the case's result and its size, and may ask the bench for other results."""

    value: Callable[[Bench, Result, int], float]
    unit: str
    limit: float
    at_least: bool = False
    size: int | None = MILLION  # the size that it is stated for; None is any

    def met_by(self, value: float) -> bool:
        return value >= self.limit if self.at_least else value <= self.limit


@dataclass(frozen=True)
class Case:
    """`measure` gets the bench and a job count, and raises `CaseFailed` unless the work was done.

    To add a case, put one in a list of `cases.py`. For a figure of its own, have `measure` run a program
    with `bench.python`, return what it prints as `Result.figure`, and give the case `targets.own_figure`.
    """

    name: str
    measure: Callable[[Bench, int], Result]
    targets: Sequence[Target] = ()
    max_jobs: int = sys.maxsize  # larger sizes are cut to this; 0 where size plays no part


@dataclass
class Bench:
    data: Path
    cases: Mapping[str, Case]
    repeats: int = 1
    _results: dict[tuple[str, int], Result] = field(default_factory=dict)
    _baselines: dict[Path, float] = field(default_factory=dict)
    _compiled: bool = False
    scratch: Path = field(init=False)  # empty at the start of each measurement, and its working folder

    def result(self, name: str, size: int) -> Result:
        """A case's quickest run, measured when first asked for. A run that had to compile does not count."""
        key = name, min(size, self.cases[name].max_jobs)
        if key not in self._results:
            first = self._measure(*key)
            results = [] if self._compiled else [first]
            results += [self._measure(*key) for _ in range(self.repeats - len(results))]
            self._results[key] = min(results, key=lambda result: result.run.seconds)
        return self._results[key]

    def _measure(self, name: str, jobs: int) -> Result:
        before = self._compile_cache()
        with tempfile.TemporaryDirectory(dir=self.data) as scratch:
            self.scratch = Path(scratch)
            result = self.cases[name].measure(self, jobs)
        self._compiled = self._compile_cache() != before
        return result

    def _compile_cache(self) -> dict[Path, float]:
        return {path: path.stat().st_mtime for path in (self.data / "numba").rglob("*.nb?")}

    def forget_baselines(self) -> None:
        """A shared machine's speed drifts, so each case is set against a baseline that is timed next to it."""
        self._baselines.clear()

    def baseline_seconds(self, source: Input) -> float:
        if source.path not in self._baselines:
            with tempfile.TemporaryDirectory(dir=self.data) as scratch:
                self.scratch = Path(scratch)
                command = [_HERE / "baseline.py", source.warmed().path, source.delimiter]
                self._baselines[source.path] = min(self.python(*command).seconds for _ in range(self.repeats))
        return self._baselines[source.path]

    def python(self, *arguments: object, exit_code: int = 0, **variables: str) -> Run:
        """Time Python with these arguments and environment variables."""
        figures = self.scratch / "stopwatch.txt"
        stopwatch = [sys.executable, "-IS", _HERE / "stopwatch.py", figures]
        environment = os.environ | {
            "NUMBA_CACHE_DIR": str(self.data / "numba"),
            "HPCCOST_DATA_DIR": str(self.scratch / "prices"),  # the embedded prices, never refreshed ones
            "AWS_EC2_METADATA_DISABLED": "true",
            "PYTHONDONTWRITEBYTECODE": "",  # an installed package has its bytecode
            "PYTHONPATH": str(_HERE.parent),
            **variables,
        }
        done = subprocess.run(
            [str(part) for part in (*stopwatch, sys.executable, *arguments)],
            cwd=self.scratch,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode != exit_code:
            last_words = " ".join(done.stderr.strip().splitlines()[-2:])
            raise CaseFailed(f"exit code {done.returncode}: {last_words}")
        seconds, peak_bytes = map(float, figures.read_text().split())
        return Run(seconds, peak_bytes / 1e6, done.stdout, done.stderr)
