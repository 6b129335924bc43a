"""hpccost as a process: signals, closed pipes, old terminals and a full disk."""

import errno
import importlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core import caching

import pipeline
from benchmarks.writers.logs import write_log
from pipeline.support.output_folder import RECORD
from pipeline.synthetic import generate

ENVIRONMENT = {"PYTHONPATH": str(Path(__file__).parents[2])}
# The command line, which stops itself with a signal once the job table is staged.
SIGNALLED = """
import os, sys
from pipeline.cli import main
from pipeline.jobs.ledger import Ledger
to_json = Ledger.to_json
Ledger.to_json = lambda ledger: os.kill(os.getpid(), int(sys.argv[1])) or to_json(ledger)
main(["parse", "lsb.acct", "-o", "out/jobs.csv"])
"""


@pytest.fixture(autouse=True)
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_log(Path("lsb.acct"), "lsf", generate(60, days=2))


def python(*arguments, env=(), **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | ENVIRONMENT | dict(env), timeout=300, **options)


def signalled(number, on_hangup=signal.SIG_DFL):
    before = signal.signal(signal.SIGHUP, on_hangup)  # the child inherits it
    try:
        return python("-c", SIGNALLED, int(number)).returncode
    finally:
        signal.signal(signal.SIGHUP, before)


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM])
def test_a_stopped_run_leaves_nothing(number):
    assert (signalled(number), list(Path("out").iterdir())) == (130, [])


def test_parsing_starts_without_pandas():
    arguments = ("-X", "importtime", "-m", "pipeline", "parse", "lsb.acct", "-o", "jobs.csv")
    imports = python(*arguments, capture_output=True, text=True, check=True).stderr
    assert "pyarrow.compute" in imports and "pandas.core" not in imports


def test_parsing_loads_pandas_for_a_time_zone_and_a_spelt_date():
    Path("own.csv").write_text("id,cpus,begin,end\n7,2,1.3.2026 08:00,1.3.2026 09:00\n")
    columns = "{job_id: id, num_cores: cpus, start_time: begin, finish_time: end}"
    Path("site.yaml").write_text(f"site: {{timezone: Europe/Berlin, columns: {columns}}}")
    python("-m", "pipeline", "parse", "own.csv", "-o", "jobs.csv", "--config", "site.yaml", check=True)
    assert "2026-03-01T07:00:00Z,2026-03-01T08:00:00Z" in Path("jobs.csv").read_text()


def test_under_nohup_a_hangup_changes_nothing():
    assert (signalled(signal.SIGHUP, signal.SIG_IGN), Path("out/jobs.csv").exists()) == (0, True)


def test_what_a_killed_run_leaves_is_private_and_the_next_run_removes_it():
    assert signalled(signal.SIGKILL) == -signal.SIGKILL
    (left,) = Path("out").iterdir()
    assert left.stat().st_mode & 0o077 == 0
    Path("out", f".hpccost-{'0f' * 16}.csv").write_text("as 0.1.0 left it")
    pipeline.estimate("lsb.acct", "out", anonymize=True)
    assert [path.name for path in Path("out").glob(".*")] == [RECORD]


@pytest.mark.parametrize(
    ("command", "code"),
    [("--help", 0), ("prices show", 0), ("estimate lsb.acct", 0), ("report absent.csv", 2)],
)
def test_a_closed_pipe_changes_no_exit_code(command, code):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        assert python("-m", "pipeline", *command.split(), stdout=pipe, stderr=pipe).returncode == code


@pytest.mark.parametrize("encoding", ["latin-1", "ascii"])
def test_a_terminal_without_unicode_gets_the_summary(encoding):
    pipeline.parse("lsb.acct", "jobs.csv")
    Path("東 base.yaml").write_text("region: us-east-2\n")
    arguments = ("-m", "pipeline", "compare", "jobs.csv", "東 base.yaml")
    done = python(*arguments, env={"PYTHONIOENCODING": encoding}, capture_output=True)
    assert (done.returncode, '"? base"' in done.stdout.decode(encoding)) == (0, True)


def test_a_terminal_without_unicode_keeps_signs_and_currencies():
    pipeline.parse("lsb.acct", "jobs.csv")
    Path("base.yaml").write_text("finance: {currency: EUR, per_dollar: 0.9}\n")
    Path("half.yaml").write_text("extends: base.yaml\nprices: {discount: 0.5}\n")
    arguments = ("-m", "pipeline", "compare", "jobs.csv", "base.yaml", "half.yaml")
    text = python(*arguments, env={"PYTHONIOENCODING": "ascii"}, capture_output=True).stdout.decode("ascii")
    assert re.search(r"half[ |]+EUR [\d,.]+[ |]+-50%", text)
    assert "?" not in text


def test_a_full_disk_under_the_compile_cache_costs_only_time(tmp_path, monkeypatch):
    def run(factor):
        source = f"from pipeline.support.jit import kernel\n@kernel\ndef scale(x):\n    return x * {factor}\n"
        if not Path("scaling.py").exists() or Path("scaling.py").read_text() != source:
            Path("scaling.py").write_text(source)
        sys.modules.pop("scaling", None)
        importlib.invalidate_caches()
        return importlib.import_module("scaling").scale(1)

    def full(*_):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    monkeypatch.syspath_prepend(tmp_path)
    assert run(2) == 2
    with monkeypatch.context() as patch:
        patch.setattr(caching.IndexDataCacheFile, "_save_data", full)
        assert run(30) == 30
    assert run(30) == 30  # and not the machine code that the failed save left in place
    assert sum(sys.modules["scaling"].scale.stats.cache_misses.values()) == 1
    assert run(30) == 30
    assert sum(sys.modules["scaling"].scale.stats.cache_hits.values()) == 1
