"""What every form beyond the four accounting logs must do, on synthetic logs."""

import functools
import gzip
import random
import re
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from benchmarks.forms import FORMS
from pipeline.schedulers.accelerator import vovsql
from pipeline.schedulers.pbs import qstat
from pipeline.schedulers.registry import FORMATS
from pipeline.schedulers.slurm import fields as slurm
from pipeline.support.errors import HpccostError

JOBS = 120
SHAPE = ["num_cores", "requested_mem_gb", "submit_time", "start_time", "finish_time", "run_seconds"]
PLACED = [*SHAPE, "num_gpus", "queue", "project", "user", "time_limit_seconds"]
USED = ["used_mem_gb", "cpu_seconds"]
# The columns that each form holds.
HELD = {
    "sacct-fixed": [*PLACED, "job_id", "num_hosts", "state", "gpu_model"],
    "jobcomp": [*PLACED, "job_id", "num_hosts", "state", "gpu_model", "eligible_time", "cluster"],
    "sacct-json": [*PLACED, *USED, "job_id", "num_hosts", "state", "eligible_time", "cluster"],
    "qstat": [*PLACED, *USED, "num_hosts", "eligible_time"],
    "qstat-json": [*PLACED, *USED, "num_hosts", "eligible_time"],
    "qacct": [*PLACED, "cpu_seconds", "exit_status"],
    "ocs": [*PLACED, *USED, "exit_status"],
    **dict.fromkeys(
        ("htcondor", "htcondor-long", "htcondor-json"),
        (
            *SHAPE,
            "num_gpus",
            "num_hosts",
            "project",
            "user",
            "time_limit_seconds",
            "cpu_seconds",
            "exit_status",
        ),
    ),
    "vovsql": [*SHAPE, "cpu_seconds", "exit_status"],
    "swf": [*SHAPE, "time_limit_seconds"],
}
forms = pytest.mark.parametrize("form", HELD)


@functools.cache
def generated(form, jobs=JOBS):
    table = pa.concat_tables(FORMS[form].workload(jobs, seed=5))
    with tempfile.TemporaryDirectory() as folder:
        FORMS[form].write(path := Path(folder, "log"), [table])
        return path.read_bytes(), table.to_pandas()


def format_of(form):
    return form.removesuffix("-long")


def in_order(jobs, columns):
    return jobs[list(columns)].sort_values(SHAPE, ignore_index=True)


def runs(parsed):
    return set(parsed.jobs[["job_id", "num_cores", "start_time", "finish_time"]].itertuples(index=False))


@forms
@pytest.mark.parametrize("chunk_bytes", [None, 30_000])
def test_a_log_parses_back_to_its_workload(parse, small_chunks, form, chunk_bytes):
    log, wanted = generated(form, 600)
    if chunk_bytes:
        small_chunks(chunk_bytes * (10 if form == "sacct-json" else 1))
    parsed = parse(log, all_columns=bool(chunk_bytes))
    assert (parsed.ledger.files[0].format, parsed.ledger.invalid) == (format_of(form), 0)
    pd.testing.assert_frame_equal(
        in_order(parsed.jobs, HELD[form]), in_order(wanted, HELD[form]), check_exact=True
    )


@forms
@pytest.mark.parametrize(
    "save",
    [
        lambda log: log.replace(b"\n", b"\r\n"),
        lambda log: b"\xef\xbb\xbf" + log,
        lambda log: log.replace(b"\n", b"\n\n"),
        lambda log: b"Jobs of March\n$ ./export.sh\n\n" + log,
        lambda log: log.rstrip(b"\n"),
        gzip.compress,
    ],
    ids=["crlf", "bom", "blank-rows", "title", "no-last-newline", "gzip"],
)
def test_a_log_as_people_save_it(parse, form, save):
    log, _ = generated(form)
    found, wanted = parse(save(log)), parse(log, format=format_of(form))
    assert found.ledger.invalid == 0
    assert found.table == wanted.table


@forms
def test_joined_exports_hold_each_run_once(parse, form):
    log, _ = generated(form)
    parsed = parse(log + log)
    assert (parsed.ledger.jobs, parsed.ledger.invalid, parsed.ledger.skipped["duplicate"]) == (JOBS, 0, JOBS)


@forms
def test_a_truncated_log_keeps_its_whole_records_and_invents_none(parse, form):
    log, _ = generated(form)
    whole, rng, invalid = runs(parse(log)), random.Random(1), 0
    for size in (rng.randrange(len(log) // 2, len(log)) for _ in range(12)):
        parsed = parse(log[:size])
        assert runs(parsed) <= whole
        assert parsed.ledger.jobs >= JOBS * size / len(log) - 10
        assert parsed.ledger.invalid <= 1
        invalid += parsed.ledger.invalid
    assert invalid


@forms
def test_junk_costs_only_the_records_it_touches(parse, form):
    log, _ = generated(form)
    whole, rng = runs(parse(log)), random.Random(2)
    for _ in range(8):
        at = log.index(b"\n", rng.randrange(len(log) // 4, len(log) - 5000)) + 1
        parsed = parse(log[:at] + b"\x80" + rng.randbytes(300) + b"\n" + log[at:])
        assert runs(parsed) <= whole
        assert parsed.ledger.jobs == JOBS or (parsed.ledger.jobs == JOBS - 1 and parsed.ledger.invalid)


@pytest.mark.parametrize(
    ("form", "key"),
    [
        ("sacct-json", b'"qos"'),
        ("qstat-json", b'"queue"'),
        ("ocs", b'"slots"'),
        ("htcondor-json", b'"Owner"'),
    ],
)
@pytest.mark.parametrize(("depth", "invalid"), [(60, 0), (100_000, 1)])
def test_deep_nesting_makes_one_invalid_record(parse, form, key, depth, invalid):
    log, _ = generated(form)
    at = log.rindex(key)
    parsed = parse(log[:at] + b'"deep":' + b"[" * depth + b"]" * depth + b"," + log[at:])
    assert (parsed.ledger.jobs, parsed.ledger.invalid) == (JOBS - invalid, invalid)
    assert all(b"more than 64 levels" in sidecar for sidecar in parsed.sidecars.values())


@forms
def test_a_forced_format_on_other_text_is_a_message(parse, form):
    with pytest.raises(HpccostError):
        parse("one two three\n{[\n", format=format_of(form))


def test_the_manual_has_every_format_and_the_commands_that_refusals_print():
    manual = (Path(__file__).parents[2] / "docs/exporting.md").read_text()
    assert set(re.findall(r"^\| `([a-z-]+)` \|.*\|.*\|", manual, re.MULTILINE)) == set(FORMATS)
    for command in (
        slurm.EXPORT_COMMAND,
        qstat.EXPORT_COMMAND,
        qstat.TORQUE_EXPORT_COMMAND,
        vovsql.EXPORT_COMMAND,
    ):
        assert f"\n{command} > " in manual
