"""Output files that appear together or not at all, and never in place of an input or of a user's work."""

import contextlib
import logging
import os
import stat
import sys
from collections.abc import Iterable
from pathlib import Path

from pipeline.support import output_folder
from pipeline.support.errors import HpccostError
from pipeline.support.output_folder import RECORD, Written, as_written


def _status(path: Path) -> os.stat_result | None:
    try:
        return os.fstat(sys.stdin.fileno()) if path == Path("-") else path.stat()
    except OSError, ValueError:
        return None


class Outputs:
    """Write to `stage(path)`; leaving the `with` block cleanly moves every file into place.

    `kind` says what the files are, such as "job table". Without `force`, a file is replaced only if it was written
    as that kind and is unchanged. With no kind, the caller answers for what is replaced, and no record is kept.
    """

    def __init__(self, inputs: Iterable[Path] = (), kind: str | None = None, *, force: bool = False) -> None:
        self._kind, self._force = kind, force
        self._inputs: set[tuple[int, int]] = set()
        self._job_sources: list[os.stat_result] = []
        self._claimed: dict[Path, str | None] = {}  # the kind of each destination
        self._staged: dict[Path, Path] = {}
        self._summaries: set[Path] = set()
        self._stale: dict[Path, str | None] = {}
        self._anonymous_folder: Path | None = None
        self._anonymity: str | None = None
        self._workspaces: dict[Path, Path] = {}
        self._cleanup = contextlib.ExitStack()
        self.protect(inputs)

    def protect(self, inputs: Iterable[Path], *, hold_jobs: bool = False) -> None:
        """Name more files that must survive. Those that `hold_jobs` also limit who may read the outputs."""
        # A log inside an archive has a path such as logs.tar/jan.
        stored = (
            path if _status(path) else next(filter(os.path.isfile, path.parents), path) for path in inputs
        )
        for status in filter(None, map(_status, stored)):
            self._inputs.add((status.st_dev, status.st_ino))
            if hold_jobs and stat.S_ISREG(status.st_mode):
                self._job_sources.append(status)

    def is_input(self, path: Path) -> bool:
        status = _status(path.absolute())
        return status is not None and (status.st_dev, status.st_ino) in self._inputs

    def check(self, path: Path, kind: str | None = None) -> None:
        """Refuse a destination that may not be replaced. Call it early to fail before long work."""
        kind = self._claimed.setdefault(path.resolve(), kind or self._kind)
        if self.is_input(path):
            raise HpccostError(f"{path} is an input and would be overwritten. Choose another output with -o.")
        if path.exists() and not path.is_file():
            raise HpccostError(f"{path} is not a regular file. Choose another output with -o.")
        if kind is None or self._force or not path.exists() or not path.stat().st_size:
            return
        written = as_written(path)
        if written is None or written.kind != kind:
            reason = (
                f"was written as part of a {written.kind}"
                if written
                else "has been changed, or was not written by this command"
            )
            raise HpccostError(f"{path} {reason}. Choose another output with -o, or replace it with --force.")

    def keep_anonymous(self, folder: Path, anonymity: str) -> None:
        """The folder is sent whole: beside the files checked so far, it may hold only ones as anonymous."""
        self._anonymous_folder, self._anonymity = folder, anonymity
        others = [
            path.name
            for path in sorted(folder.glob("*"))
            if not path.name.startswith(output_folder.PREFIX)
            and path.resolve() not in self._claimed
            and not ((written := as_written(path)) and written.anonymity == anonymity)
        ]
        if others:
            more = f" and {len(others) - 3:,} more" if len(others) > 3 else ""
            raise HpccostError(
                f"{folder} holds other files, which are not anonymous: {', '.join(others[:3])}{more}. "
                "Give --anonymize a new folder with -o."
            )

    def stage(self, path: Path, *, job_level: bool = True) -> Path:
        """A temporary path with the same extensions. A `job_level` file is as private as the jobs' sources."""
        self.check(path)
        target = path.resolve()  # write through a symbolic link instead of replacing it
        if not job_level:
            self._summaries.add(target)
        if (folder := target.parent) not in self._workspaces:
            self._workspaces[folder] = self._cleanup.enter_context(output_folder.workspace(folder))
        extensions = "".join(path.suffixes[-2:])
        return self._staged.setdefault(target, self._workspaces[folder] / f"{len(self._staged)}{extensions}")

    def remove(self, path: Path, kind: str | None = None) -> None:
        """Delete an earlier run's file once the new ones are in place, unless it is an input or was changed."""
        self._stale[path] = kind or self._kind

    def __enter__(self) -> Outputs:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._cleanup, contextlib.ExitStack() as locks:
            if error_type is None:
                for folder in sorted(self._workspaces):  # in one order, so that two runs cannot deadlock
                    locks.enter_context(output_folder.locked(folder))
                self._commit()

    def _commit(self) -> None:
        if self._anonymous_folder and self._anonymity:
            self.keep_anonymous(self._anonymous_folder, self._anonymity)
        for target, temporary in self._staged.items():
            self.check(target)
            temporary.chmod(self._mode(target, temporary))
        stale = [path for path, kind in self._stale.items() if self._may_remove(path, kind)]
        moves = self._staged | (self._stage_records(stale) if self._kind else {})

        def move() -> None:
            for target, temporary in moves.items():
                if temporary.exists():
                    temporary.replace(target)
            for path in stale:
                path.unlink(missing_ok=True)

        try:
            move()
        except KeyboardInterrupt:  # too late to stop: half of the files would be another run's
            move()

    def _mode(self, target: Path, temporary: Path) -> int:
        new = temporary.stat()
        mode = stat.S_IMODE((target.stat() if target.exists() else new).st_mode)  # private stays private
        for source in () if target in self._summaries else self._job_sources:
            others = source.st_mode & 0o007
            # To the source, the members of another group are "others".
            group = source.st_mode & 0o070 if source.st_gid == new.st_gid else others << 3
            mode &= 0o700 | (0o070 if group & stat.S_IRGRP else 0) | (0o007 if others & stat.S_IROTH else 0)
        return mode

    def _may_remove(self, path: Path, kind: str | None) -> bool:
        if not path.is_file() or path.resolve() in self._staged or self.is_input(path):
            return False
        if kind is None or ((written := as_written(path)) and written.kind == kind):
            return True
        logging.getLogger("hpccost").warning("%s is not from this run. It is kept, as it may be yours.", path)
        return False

    def _stage_records(self, stale: list[Path]) -> dict[Path, Path]:
        records = {folder: output_folder.read_record(folder) for folder in self._workspaces}
        for path in stale:
            records.get(path.parent.resolve(), {}).pop(path.name, None)
        for target, temporary in self._staged.items():
            written = Written(str(self._claimed[target]), output_folder.checksum(temporary), self._anonymity)
            records[target.parent][target.name] = written
        for folder, workspace in self._workspaces.items():
            (workspace / RECORD).write_text(output_folder.record_json(records[folder]), encoding="utf-8")
        return {folder / RECORD: workspace / RECORD for folder, workspace in self._workspaces.items()}
