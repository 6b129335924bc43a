"""Logs, submit files and expressions against a real HTCondor pool on loopback."""

import math
import os
import re
import subprocess
from pathlib import Path

import pytest

from pipeline.schedulers import read_script
from pipeline.schedulers.htcondor.classad import number
from pipeline.settings import load_config

ROOT = "/opt/hpccost-htcondor"  # where .ci/run unpacks it
SLEEP = "executable = /bin/sleep\ntransfer_executable = false\nlog = events\narguments = 2\n"
JOBS = [
    "request_cpus = 4\nrequest_memory = 8G\nrequest_gpus = 1\n"
    "concurrency_limits = VCS:2, verdi\naccounting_group = chips",
    "request_memory = ifThenElse(MemoryUsage =!= undefined, max({MemoryUsage, 1024}), 2048)\n"
    "on_exit_remove = NumJobStarts > 1",
    "arguments = wrong",
    "universe = local",
    "hold = true",
]
SUBMIT_FILES = [
    "n = 2\nRequest_CPUs = $(n) * 2\nrequest_memory = 1.5 GB\nn = 3\nqueue 3\nrequest_cpus = 9",
    "RequestCpus = $(n:5)\nrequest_memory = \\\n  RequestCpus * 1000\nrequest_GPUs = 2\nqueue 2 x in (a b, c)",
    "m = 1\nm = $(m)00\n# request_cpus = 7\nrequest_memory = $(m)\nqueue a,b from (\n1 2\n3 4\n)",
    "+RequestCpus = 5\nrequest_cpus = 2\nrequest_memory = 1500K\nqueue\nqueue 2",
    "request_memory = ifThenElse(isUndefined(MemoryUsage), 2000, MemoryUsage * 2)\nqueue",
    "universe = parallel\nmachine_count = 3\nrequest_cpus = 2\nrequest_memory = 1g\nqueue",
]
EXPRESSIONS = [
    "1 + 2 * 3 - 4 - 1", "-7 / 2", "7 / 2.0", "-7 % 2", "1.5e3", "Absent + 1", "Absent ?: 3", "2 * Absent ?: 3",
    "Absent || true ? 1 : 2", "Absent && true ? 1 : 2", "false ? 1 / 0 : false ? 2 : 3", "1 =?= 1.0 ? 1 : 2",
    "Absent isnt undefined ? 1 : 2", '"a" == "A" && !(2 < 1) ? 1 : 2', "max({1, Absent, 2.5})", "min({3, 2})",
    "quantize(1000, {128, 512})", "quantize(100, {128, 512})", "quantize(3, 8)", "pow(2, 5) / 3", "pow(2, -1)",
    "int(2.9) + floor(-0.5) + ceiling(0.1)", "round(2.5)", "real(1) / 4",
]  # fmt: skip
# Each wait is for a state that must come, so a slow machine only makes the test slower.
SCRIPT = """
for file in job?; do condor_submit $file; done
condor_rm 5
until [ "$(condor_history -af ClusterId | wc -l)" = 5 ]; do sleep 0.2; done
condor_history -long >long; condor_history -json >json; condor_history -jsonl >jsonl
condor_history 2 -af RemoteWallClockTime >wall
for file in dry?; do
  condor_submit $file hold=true -batch-name $file
  condor_q -constraint "JobBatchName == \\"$file\\"" \\
    -af MinHosts RequestCpus RequestMemory 'RequestGPUs ?: 0' >$file.out
done
while read -r expression; do condor_history -limit 1 -af "($expression)"; done <expressions >values
cat /proc/net/route /proc/net/tcp >network
"""


@pytest.fixture(scope="module")
def pool(program, tmp_path_factory):
    """The folder in which the pool ran. Nothing of the pool is left running."""
    program(f"{ROOT}/usr/sbin/condor_master")
    if os.getuid():
        pytest.skip("the pool's namespaces need root")
    folder = tmp_path_factory.mktemp("pool")
    files = {f"job{n}": f"{SLEEP}{text}\nqueue" for n, text in enumerate(JOBS)}
    files |= {f"dry{n}": SLEEP + text for n, text in enumerate(SUBMIT_FILES)}
    for name, text in (files | {"script": SCRIPT, "expressions": "\n".join(EXPRESSIONS)}).items():
        (folder / name).write_text(text + "\n")
    subprocess.run(["bash", Path(__file__).with_name("pool.sh"), ROOT, folder], check=True, timeout=300)
    return folder


def test_the_pool_knew_no_address_but_loopback(pool):
    addresses = set(re.findall(r"\s([0-9A-F]{8})[:\t]", (pool / "network").read_text()))
    assert addresses == {"0100007F", "00000000"}  # 127.0.0.1, and the peer of a listening socket


def test_the_history_file_has_what_was_submitted(parse, pool):
    parsed = parse(pool / "spool/history")
    assert (parsed.ledger.skipped, parsed.ledger.invalid) == ({"never_started": 1, "outside_pool": 1}, 0)
    sized, earlier, last, failed = parsed.table.sort_by("job_id").to_pylist()
    names = ("num_cores", "max_mem_gb", "num_gpus", "licenses", "project", "user", "state")
    assert [sized[name] for name in names] == [4, 8, 1, "vcs=2,verdi=1", "chips", "alice", "COMPLETED"]
    assert (earlier["state"], last["state"], last["max_mem_gb"]) == ("REQUEUED", "COMPLETED", 1)
    assert earlier["run_seconds"] + last["run_seconds"] == float((pool / "wall").read_text())
    assert min(earlier["run_seconds"], last["run_seconds"]) >= 2
    assert (failed["state"], failed["exit_status"]) == ("FAILED", 1)


@pytest.mark.parametrize("form", ["long", "json", "jsonl"])
def test_every_form_gives_the_same_jobs(parse, pool, form):
    found, wanted = (parse(pool / name, all_columns=True).table for name in (form, "spool/history"))
    assert found.sort_by("job_id") == wanted.sort_by("job_id")


@pytest.mark.parametrize("n", range(len(SUBMIT_FILES)))
def test_a_submit_file_asks_for_what_condor_submit_queued(pool, n):
    asked = read_script(pool / f"dry{n}", load_config())
    queued = [map(int, line.split()) for line in (pool / f"dry{n}.out").read_text().splitlines()]
    sizes = [(hosts, hosts * cores, hosts * mib / 1024, hosts * gpus) for hosts, cores, mib, gpus in queued]
    assert [(asked.num_hosts, asked.num_cores, asked.mem_gb, asked.num_gpus)] * asked.array_tasks == sizes


def test_expressions_have_the_values_that_htcondor_gives(pool):
    values = (
        math.nan if each == "undefined" else float(each) for each in (pool / "values").read_text().split()
    )
    found = {text: number({"a": text}.get, "a") for text in EXPRESSIONS}
    assert found == pytest.approx(dict(zip(EXPRESSIONS, values, strict=True)), nan_ok=True)
