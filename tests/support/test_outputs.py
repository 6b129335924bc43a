import errno
import fcntl
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pipeline.support.errors import HpccostError
from pipeline.support.output_folder import RECORD
from pipeline.support.outputs import Outputs


def test_a_failure_leaves_earlier_outputs_and_no_temporary_files(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), Outputs() as outputs:
        outputs.stage(tmp_path / "a").write_text("new")
        outputs.stage(tmp_path / "b").write_text("new")
        outputs.remove(tmp_path / "a")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_safe_under_another_name(tmp_path, link):
    (tmp_path / "log").write_text("records")
    link(tmp_path / "log", tmp_path / "alias")
    with pytest.raises(HpccostError, match="is an input"), Outputs([tmp_path / "log"]) as outputs:
        outputs.stage(tmp_path / "alias")


def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "a").touch(0o600)
    with Outputs() as outputs:
        outputs.stage(tmp_path / "a").write_text("new")
    assert ((tmp_path / "a").read_text(), (tmp_path / "a").stat().st_mode & 0o777) == ("new", 0o600)


def write(folder, text, names="ab"):
    with Outputs(kind="report") as outputs:
        for name in names:
            outputs.stage(folder / name).write_text(text)


def test_an_edit_made_during_the_work_is_kept(tmp_path):
    write(tmp_path, "old")
    with pytest.raises(HpccostError, match="--force"), Outputs(kind="report") as outputs:
        outputs.stage(tmp_path / "a").write_text("new")
        outputs.stage(tmp_path / "b").write_text("new")
        (tmp_path / "b").write_text("mine")
    assert [(tmp_path / name).read_text() for name in "ab"] == ["old", "mine"]


@pytest.mark.parametrize("damage", ["", "[]", '{"a": 1}', '{"a": {"kind": "report"}}', "\xff"])
def test_a_damaged_record_vouches_for_nothing(tmp_path, damage):
    write(tmp_path, "old")
    (tmp_path / RECORD).write_text(damage, "latin-1")
    with pytest.raises(HpccostError, match="--force"):
        write(tmp_path, "new")


def test_runs_at_the_same_time_leave_the_files_of_one(tmp_path, monkeypatch):
    replace = Path.replace
    monkeypatch.setattr(Path, "replace", lambda *paths: (time.sleep(0.005), replace(*paths)))
    together = threading.Barrier(4, timeout=60)

    def run(number):
        with Outputs(kind="report") as outputs:
            for name in random.Random(number).sample("abcdef", 6):
                outputs.stage(tmp_path / name).write_text(str(number))
            together.wait()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(4)))
    assert len({(tmp_path / name).read_text() for name in "abcdef"}) == 1
    write(tmp_path, "the record matches them", "abcdef")


def test_an_interrupt_between_two_moves_does_not_mix_runs(tmp_path, monkeypatch):
    write(tmp_path, "old")
    replace = Path.replace

    def interrupted(*paths):
        replace(*paths)
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    write(tmp_path, "new")
    assert [(tmp_path / name).read_text() for name in "ab"] == ["new", "new"]


def test_a_file_system_without_locks_is_written_and_live_runs_are_spared(tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    with Outputs(kind="report") as outputs:
        outputs.stage(tmp_path / "c").write_text("slow")
        write(tmp_path, "quick")
    assert [(tmp_path / name).read_text() for name in "abc"] == ["quick", "quick", "slow"]
