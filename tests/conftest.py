import datetime
import gc
import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"

os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
)
os.environ.pop("AWS_PROFILE", None)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin against the other workers


def pytest_collection_finish():
    """What has been imported by now is never garbage, so the collector need not look at it again."""
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test is `real` if it needs one of these fixtures, even through another."""
    for item in items:
        if {"program", "ricc"} & set(item.fixturenames):
            item.add_marker("real")


@pytest.fixture(scope="session", autouse=True)
def _no_refreshed_prices(tmp_path_factory):
    """Prices that a developer refreshed must not reach the tests."""
    os.environ["HPCCOST_DATA_DIR"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session", autouse=True)
def _fixed_today():
    """Prices must not grow old between two runs of the tests."""

    class Date(datetime.date):
        @classmethod
        def today(cls):
            return cls(2027, 1, 4)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("instance_types.provenance.date", Date)
        yield


def _missing(reason):
    """`.ci/run` sets the variable, so that no test is skipped there for want of logs or programs."""
    (pytest.fail if os.environ.get("HPCCOST_NO_SKIPS") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        _missing("the real logs and samples in ../shared are absent")
    return SHARED


@pytest.fixture(scope="session")
def program():
    """Find a system program. `.ci/run` installs them all."""

    def find(name):
        path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
        if path is None:
            _missing(f"{name} is not installed")
        return path

    return find


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run the command line in this process, inside `tmp_path`: returns (exit code, stdout, stderr)."""
    from pipeline.cli import console, main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(console.out, "width", 200)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return (stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def ricc(shared):
    """The jobs of five months at RIKEN, from the Parallel Workloads Archive."""
    import pipeline

    return pipeline.parse(shared / "logs/swf/RICC-2010-2.swf.gz").jobs


@pytest.fixture
def slurm_from(program):
    """Start a real Slurm from the text of parallelcluster.yaml and job_submit.lua. It ends with the test."""
    from benchmarks.validate.slurm import running_slurm

    for name in ("slurmctld", "slurmd", "sbatch", "munged", "ip"):
        program(name)
    if os.getuid():
        pytest.skip("the cluster's namespaces need root")
    with ExitStack() as stack:
        yield lambda *files: stack.enter_context(running_slurm(*files))
