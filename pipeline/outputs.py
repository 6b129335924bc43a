"""Output files that appear together or not at all, and never in place of an input."""

import contextlib
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path
from types import TracebackType

from pipeline.errors import HpccostError


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


class Outputs:
    """Write to `stage(path)`; leaving the `with` block cleanly moves every file into place."""

    def __init__(self, inputs: Iterable[Path] = ()) -> None:
        self._inputs: set[tuple[int, int] | None] = set()
        self._staged: dict[Path, Path] = {}
        self._stale: list[Path] = []
        self.protect(inputs)

    def protect(self, inputs: Iterable[Path]) -> None:
        """Name more files that must survive."""
        self._inputs |= {_identity(path) for path in inputs} - {None}

    def check(self, path: Path) -> None:
        """Refuse a destination that cannot be replaced. Call it early to fail before long work."""
        if _identity(path) in self._inputs:
            raise HpccostError(f"{path} is an input and would be overwritten. Choose another output with -o.")
        if path.exists() and not path.is_file():
            raise HpccostError(f"{path} is not a regular file. Choose another output with -o.")

    def stage(self, path: Path) -> Path:
        """A fresh temporary path beside `path`, with the same extension, such as .csv.gz."""
        self.check(path)
        target = path.resolve()  # write through a symbolic link instead of replacing it
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = target.with_name(f".hpccost-{uuid.uuid4().hex}{''.join(path.suffixes[-2:])[-20:]}")
        return self._staged.setdefault(target, temporary)

    def remove(self, path: Path) -> None:
        """Delete an earlier run's file once the new ones are in place."""
        self._stale.append(path)

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if kind is None:
                self._commit()
        finally:
            for temporary in self._staged.values():
                with contextlib.suppress(OSError):
                    temporary.unlink()

    def _commit(self) -> None:
        for target in self._staged:
            self.check(target)
        for target, temporary in self._staged.items():
            if target.exists():
                shutil.copymode(target, temporary)  # a file that was made private stays private
            temporary.replace(target)
        for path in self._stale:
            if path.resolve() not in self._staged and _identity(path) not in self._inputs:
                path.unlink(missing_ok=True)
