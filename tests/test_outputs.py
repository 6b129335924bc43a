import os

import pytest

from pipeline.errors import HpccostError
from pipeline.outputs import Outputs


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
