"""Synthetic input files, written once and kept. Delete the folder after changing a writer."""

import gzip
import itertools
import re
import shutil
import sqlite3
import sys
import tarfile
import tempfile
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmarks import workloads
from benchmarks.forms import FORMS
from benchmarks.offer_file import write_offer_files
from pipeline.settings.window import utc_text
from pipeline.synthetic import slurm
from pipeline.synthetic.fields import record_fields
from pipeline.synthetic.text import iso_time
from pipeline.synthetic.workload import START_EPOCH_SECONDS


@dataclass(frozen=True)
class Input:
    path: Path
    jobs: int
    delimiter: str | None  # for the baseline; None where the file is not text
    invalid: int = 0
    facts: Mapping[str, str] = field(default_factory=dict)

    @property
    def _files(self) -> list[Path]:
        return [file for file in [self.path, *self.path.glob("*")] if file.is_file()]

    @property
    def megabytes(self) -> float:
        return sum(file.stat().st_size for file in self._files) / 1e6

    def warmed(self) -> Input:
        """Read into the page cache, so that a case and its baseline both time the work and not the disk."""
        for path in self._files:
            with path.open("rb") as file:
                while file.read(1 << 20):
                    pass
        return self


Source = Callable[[Path, int], Input]  # from the data folder and a job count

# The lines that each stand for one run.
_RUN_LINES = {"lsf": rb'"JOB_FINISH"', "slurm": rb"[\d_]+\|", "pbs": rb".{19};[ER];", "sge": rb"[^#]"}


def cached(path: Path, write: Callable[[Path], object]) -> Path:
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:  # so that no half-written file is kept
            write(Path(scratch, path.name))
            Path(scratch, path.name).replace(path)
    return path


def written(name: str, workload: workloads.JobGenerator | None = None) -> Source:
    """A workload in one of `FORMS`."""
    form = FORMS[name]
    batches = workload or form.workload

    def source(data: Path, jobs: int) -> Input:
        path = data / f"{name}-{batches.__name__}-{jobs}{form.suffix}"
        return Input(cached(path, lambda new: form.write(new, batches(jobs))), jobs, form.delimiter)

    return source


def wide(name: str) -> Source:
    """Jobs on 4,096 hosts, in a log of about the ordinary one's bytes."""
    return lambda data, jobs: written(name, workloads.wide_jobs)(data, max(1, jobs // 250))


def gzipped(name: str) -> Source:
    def source(data: Path, jobs: int) -> Input:
        plain = written(name)(data, jobs)

        def write(path: Path) -> None:
            with plain.path.open("rb") as log, gzip.open(path, "wb", compresslevel=6) as packed:
                shutil.copyfileobj(log, packed)

        return Input(cached(data / f"{plain.path.name}.gz", write), jobs, plain.delimiter)

    return source


def damaged(name: str) -> Source:
    """The record of every twentieth run is cut short."""

    def source(data: Path, jobs: int) -> Input:
        plain = written(name)(data, jobs)

        def write(path: Path) -> None:
            is_run, runs = re.compile(_RUN_LINES[name]).match, itertools.count(1)
            with plain.path.open("rb") as log, path.open("wb") as cut:
                cut.writelines(
                    line[:50] + b"\n" if is_run(line) and next(runs) % 20 == 0 else line for line in log
                )

        path = cached(data / f"{name}-damaged-{jobs}.log", write)
        return Input(path, jobs - jobs // 20, plain.delimiter, invalid=jobs // 20)

    return source


def daily_files(data: Path, jobs: int) -> Input:
    """Ten years of PBS logs, one file a day."""

    def write(folder: Path) -> None:
        whole = folder.with_suffix(".log")
        FORMS["pbs"].write(whole, workloads.ten_years(jobs))
        folder.mkdir()
        with whole.open("rb") as log:
            for date, lines in itertools.groupby(log, lambda line: line[:10]):
                month, day, year = date.decode().split("/")
                with (folder / f"{year}{month}{day}").open("ab") as daily:
                    daily.writelines(lines)

    return Input(cached(data / f"pbs-daily-{jobs}", write), jobs, FORMS["pbs"].delimiter)


def daily_archive(data: Path, jobs: int) -> Input:
    """The daily files in one tar.gz."""
    daily = daily_files(data, jobs)

    def write(path: Path) -> None:
        with tarfile.open(path, "w:gz", compresslevel=6) as archive:
            archive.add(daily.path, "accounting")

    return replace(daily, path=cached(data / f"pbs-daily-{jobs}.tar.gz", write))


def table_and_job(data: Path, jobs: int) -> Input:
    """The ordinary table, and the id of a job in it."""
    job_id = next(workloads.ordinary(jobs))["job_id"][-1].as_py()
    return replace(written("table")(data, jobs), facts={"job_id": job_id})


def offer_files(data: Path, jobs: int) -> Input:
    """AWS's public price files, of 300 MB at the size of a million jobs."""
    megabytes = 300 * jobs / 1_000_000
    return Input(cached(data / f"offers-{jobs}", lambda folder: write_offer_files(folder, megabytes)), 0, ",")


def slurm_root(data: Path, jobs: int) -> Input:
    """A folder whose `bin/sacct` answers for a cluster that finishes a million jobs a year."""
    days = -(-365 * jobs // 1_000_000)

    def write(root: Path) -> None:
        (root / "bin").mkdir(parents=True)
        with closing(sqlite3.connect(root / "runs.db")) as database, database:
            database.execute("CREATE TABLE header AS SELECT ? AS text", [slurm.HEADER])
            database.execute("CREATE TABLE runs (id, start, finish, text)")
            for fields in map(record_fields, workloads.ordinary(jobs, days=days)):
                span = iso_time(fields["start"]), iso_time(fields["finish"])
                columns = [column.to_pylist() for column in (fields["job_id"], *span, slurm.records(fields))]
                database.executemany("INSERT INTO runs VALUES (?, ?, ?, ?)", zip(*columns, strict=True))
            database.execute("CREATE INDEX by_id ON runs (id)")
            database.execute("CREATE INDEX by_time ON runs (finish, start)")

    root = cached(data / f"slurm-root-{jobs}", write)
    program = root / "bin/sacct"
    program.write_text(f"#!{sys.executable} -IS\n" + Path(__file__).with_name("sacct.py").read_text())
    program.chmod(0o755)
    window = {"start": utc_text(START_EPOCH_SECONDS), "end": utc_text(START_EPOCH_SECONDS + days * 86_400)}
    return Input(root, jobs, None, facts=window)
