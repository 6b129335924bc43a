"""What hpccost keeps in a folder that it writes to: a record of its files, and a workspace for each live run."""

import contextlib
import fcntl
import functools
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import xxhash

PREFIX = ".hpccost-"  # log readers pass over such names
RECORD = f"{PREFIX}written.json"
_WORKSPACES = PREFIX + "[0-9a-f]" * 32 + "*"


class Written(NamedTuple):
    kind: str
    checksum: str
    anonymity: str | None


def read_record(folder: Path) -> dict[str, Written]:
    """By file name, for the files that are still there. A lost or damaged record vouches for nothing."""
    try:
        stored = json.loads((folder / RECORD).read_bytes())
        return {name: Written(**entry) for name, entry in stored.items() if (folder / name).exists()}
    except OSError, ValueError, TypeError, AttributeError, RecursionError:
        return {}


def record_json(record: dict[str, Written]) -> str:
    return json.dumps({name: record[name]._asdict() for name in sorted(record)}, indent=1) + "\n"


def as_written(path: Path) -> Written | None:
    """The file's entry in the record, unless it has changed since."""
    path = path.resolve()
    entry = read_record(path.parent).get(path.name)
    return entry if entry and path.is_file() and entry.checksum == checksum(path) else None


def checksum(path: Path) -> str:
    """It has to notice an edit, not withstand a forger, and SHA-256 would take a tenth of a parse."""
    status = path.stat()
    return _checksum(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@functools.lru_cache(maxsize=64)  # a large table is checked before the work and again after it
def _checksum(path: Path, _version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Waits until no other run is changing the folder."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # some cluster file systems are mounted without locks
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def workspace(folder: Path) -> Iterator[Path]:
    """A hidden folder inside `folder` that only this user can enter. Those of killed runs are removed."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{PREFIX}{uuid.uuid4().hex}"
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, path, ignore_errors=True)
        with locked(folder):
            for other in folder.glob(_WORKSPACES):
                _remove_if_abandoned(other)
            path.mkdir(0o700)
            alive = stack.enter_context((path / "lock").open("w"))
            with contextlib.suppress(OSError):
                fcntl.flock(alive, fcntl.LOCK_EX)  # held until the process ends, however it does
        yield path


def _remove_if_abandoned(path: Path) -> None:
    with contextlib.suppress(OSError):  # its run is alive, or it is another user's
        if path.is_symlink() or path.is_file():  # 0.1.0 left single files
            path.unlink()
            return
        with (path / "lock").open("w") as alive:
            fcntl.flock(alive, fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(path)
