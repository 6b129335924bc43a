"""What a user installs, run outside the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from benchmarks.writers.logs import write_log
from pipeline.synthetic import generate

pytestmark = pytest.mark.real

NO_NETWORK = """
import sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and sys.exit("used the network"))
import pipeline.cli
assert pipeline.__file__.startswith(sys.argv[1]), pipeline.__file__
pipeline.cli.main(sys.argv[2:])
"""


def test_the_wheel_runs_the_main_job_offline_with_nowhere_to_cache(tmp_path):
    [wheel] = WheelBuilder(str(Path(__file__).parents[1])).build(
        directory=str(tmp_path), versions=["standard"]
    )
    site = tmp_path / "site"
    zipfile.ZipFile(wheel).extractall(site)
    # Root ignores permissions, so files stand where the cache folders would go.
    for folder in {path.parent for path in site.rglob("*.py")}:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    write_log(tmp_path / "accounting", "sge", generate(200, days=9))
    environment = {"PYTHONPATH": str(site), "HOME": str(tmp_path / "home"), "PATH": os.defpath}
    command = [sys.executable, "-c", NO_NETWORK, str(site), "estimate", "accounting"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, "Compiling" in done.stderr) == (0, True), done.stderr
    assert json.loads((tmp_path / "reports/summary.json").read_text())["jobs"]["priced"] == 200
