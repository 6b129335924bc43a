import pytest

from tests.jobs.builders import read


@pytest.fixture
def sheet(tmp_path):
    def write_and_read(*lines, settings=()):
        (tmp_path / "jobs.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return read(tmp_path / "jobs.csv", *settings)

    return write_and_read
