"""Run a command through the command line or the library, and check that it did its work."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.harness import Bench, CaseFailed, Result, Run
from benchmarks.inputs import Input, Source
from pipeline.jobs.files import read_table
from pipeline.settings import load_config

Check = Callable[[Path, Run, Input | None], None]  # of the working folder, the run and its input

_LIBRARY = "import sys, pipeline\nfrom pathlib import Path\nINPUT = Path(sys.argv[-1])\n"


@dataclass(frozen=True)
class Command:
    """In both spellings, INPUT is the input's path, and `{name}` is one of the input's `facts`."""

    arguments: str
    call: str
    check: Check
    source: Source | None = None
    files: Mapping[str, str] = field(default_factory=dict)  # put in the working folder first

    def by_command_line(self, bench: Bench, jobs: int, **variables: str) -> Result:
        source = self._prepare(bench, jobs)
        words = self.arguments.format_map(source.facts if source else {}).split()
        arguments = [source.path if word == "INPUT" else word for word in words]
        exit_code = 1 if source and source.invalid else 0
        return self._checked(
            bench, bench.python("-m", "pipeline", *arguments, exit_code=exit_code, **variables), source
        )

    def by_library(self, bench: Bench, jobs: int) -> Result:
        source = self._prepare(bench, jobs)
        program = _LIBRARY + self.call.format_map(source.facts if source else {})
        return self._checked(bench, bench.python("-c", program, source.path if source else ""), source)

    def _prepare(self, bench: Bench, jobs: int) -> Input | None:
        for name, text in self.files.items():
            (bench.scratch / name).write_text(text)
        return self.source(bench.data, jobs).warmed() if self.source else None

    def _checked(self, bench: Bench, run: Run, source: Input | None) -> Result:
        try:
            self.check(bench.scratch, run, source)
        except FileNotFoundError as error:
            raise CaseFailed(f"it wrote no {Path(error.filename).name}") from error
        return Result(run, source)


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise CaseFailed(f"{what}: {found}, not {wanted}")


def parsed(table: str) -> Check:
    """The table and its ledger hold every job of the input."""

    def check(folder: Path, run: Run, source: Input) -> None:
        ledger = json.loads((folder / f"{table}.ledger.json").read_text())
        expect("jobs and invalid records", (ledger["jobs"], ledger["invalid"]), (source.jobs, source.invalid))
        expect("jobs in the table", sum(map(len, read_table(folder / table, load_config()))), source.jobs)

    return check


def decided(folder: Path, run: Run, source: Input | None) -> None:
    """The decision in `out` has five years of all three options."""
    options = json.loads((folder / "out/decision.json").read_text())["options"].values()
    expect("years of each option", [option and len(option["cash_by_year"]) for option in options], [5] * 3)


def priced(folder: Path, run: Run, source: Input | None) -> None:
    """The report in `out` priced every job of the input."""
    summary = json.loads((folder / "out/summary.json").read_text())
    jobs = summary["jobs"]
    expect("jobs priced", jobs["priced"], source.jobs if source else max(1, jobs["total"]))
    expect("a cost above zero", summary["compute_cost"]["on_demand"] > 0, True)


def printed(*texts: str) -> Check:
    def check(folder: Path, run: Run, source: Input | None) -> None:
        for text in texts:
            wanted = text.format_map(source.facts if source else {})
            expect(f"printed {wanted}", wanted in run.stdout, True)

    return check


def wrote(name: str, text: str) -> Check:
    def check(folder: Path, run: Run, source: Input | None) -> None:
        expect(f"{name} holds {text}", text in (folder / name).read_text(), True)

    return check
