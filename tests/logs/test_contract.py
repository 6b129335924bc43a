"""What holds for each scheduler's main format."""

import bz2
import gzip
import io
import lzma
import random
import re
import sys

import pytest

from pipeline.logs import formats, pieces
from pipeline.logs.paths import STDIN
from pipeline.support.errors import HpccostError
from tests.logs.builders import T0, log

ONE_LINE_A_JOB = ["lsf", "slurm", "pbs", "sge"]
every_format = pytest.mark.parametrize("format", [*ONE_LINE_A_JOB, "htcondor"])
one_line_formats = pytest.mark.parametrize("format", ONE_LINE_A_JOB)
JOBS = range(1, 201)
IDS = [str(job) for job in JOBS]

SAVED_AS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "title": lambda data: b"Jobs of March 2026\nExported by: ann\n\n" + data,
    "blank rows": lambda data: b"\n" + data.replace(b"\n", b"\n \n\n"),
    "no last newline": bytes.rstrip,
    "zero bytes after a crash": lambda data: re.sub(rb"(?m)^(?!\w+ = ).*\n", b"\\g<0>\0\0\0", data, count=5),
    "gzip": gzip.compress,
    "gzip in two members": lambda data: gzip.compress(data[:999]) + gzip.compress(data[999:]),
    "bzip2": bz2.compress,
    "xz": lzma.compress,
}


def numbers(parsed):
    return [job.removesuffix(".0") for job in parsed.column("job_id")]


@pytest.mark.parametrize("way", SAVED_AS)
@every_format
def test_a_file_as_users_save_it(parse, small_chunks, format, way):
    data = log(format, JOBS).encode()
    clean = parse(data)
    small_chunks(9000)
    saved = parse(SAVED_AS[way](data))
    assert saved.table == clean.table
    assert (numbers(saved), saved.ledger.records, saved.ledger.files[0].format) == (IDS, 200, format)


@every_format
def test_standard_input(parse, monkeypatch, format):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(log(format, JOBS).encode()))))
    assert numbers(parse(STDIN)) == IDS


@every_format
def test_overlapping_exports_bill_each_run_once(parse, format):
    parsed = parse(log(format, JOBS[:120]), log(format, JOBS[100:]), log(format, JOBS))
    assert numbers(parsed) == IDS
    assert [(file.jobs, file.skipped) for file in parsed.ledger.files] == [
        (120, {}),
        (80, {"duplicate": 20}),
        (0, {"duplicate": 200}),
    ]


@every_format
def test_a_second_attempt_or_another_cluster_is_no_duplicate(parse, format):
    assert parse(log(format, [1]), log(format, [1], T0 + 4000, T0 + 5000)).ledger.jobs == 2
    parsed = parse(log(format, [1]), log(format, [1]), settings=["site.clusters={a: '*/log0', b: log1}"])
    assert parsed.column("cluster") == ["a", "b"]


@every_format
def test_the_window_keeps_the_runs_that_overlap_it(parse, format):
    spans = [(0, 100), (0, 101), (100, 100), (199, 900), (200, 900), (0, 900)]
    logs = (log(format, [job], T0 + start, T0 + end) for job, (start, end) in enumerate(spans))
    parsed = parse(
        *logs, settings=["workload.starttime=2026-03-01T08:01:40", "workload.endtime=2026-03-01T08:03:20"]
    )
    assert (numbers(parsed), parsed.ledger.skipped) == (["1", "2", "3", "5"], {"outside_window": 2})
    assert (parsed.ledger.starttime, parsed.ledger.endtime) == (
        "2026-03-01T08:01:40Z",
        "2026-03-01T08:03:20Z",
    )


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@one_line_formats
def test_bad_records_go_to_the_sidecar_byte_for_byte(parse, small_chunks, format, ending):
    small_chunks(3000)
    lines = log(format, JOBS).encode().splitlines()
    bad = {7: lines[7][:25], 90: b'  \xff\xfe\x01 "junk ', 180: lines[180][:60]}
    parsed = parse(b"Title" + ending + b"".join(bad.get(n, line) + ending for n, line in enumerate(lines)))
    assert (parsed.ledger.jobs, parsed.ledger.invalid) == (197, 3)
    written = parsed.sidecars["log0.invalid_records.txt"].split(b"\n")
    assert written[0:9:3] == [b"# line %d" % (n + 2) for n in bad]
    assert written[2:9:3] == [line + ending[:-1] for line in bad.values()]


@one_line_formats
def test_a_first_record_without_its_start_is_no_title(parse, format):
    lines = log(format, JOBS).splitlines(keepends=True)
    first = format == "slurm"
    parsed = parse("".join([*lines[:first], lines[first][22:], *lines[first + 1 :]]))
    assert (parsed.ledger.jobs, parsed.ledger.invalid) == (199, 1)


@every_format
def test_a_damaged_archive_keeps_its_good_records(parse, format):
    packed = gzip.compress(log(format, range(1, 5000)).encode())
    parsed = parse(packed[: len(packed) // 2])
    assert 1500 < parsed.ledger.jobs < 3500
    assert numbers(parsed) == [str(job + 1) for job in range(parsed.ledger.jobs)]
    assert (parsed.ledger.invalid, "damaged" in parsed.ledger.files[0].note) == (1, True)
    assert parsed.ledger.incomplete and parsed.ledger.unread_files == parsed.ledger.files


@one_line_formats
def test_a_line_past_the_limit_is_one_invalid_record(parse, small_chunks, monkeypatch, format):
    small_chunks(10_000)
    for module in (formats, pieces):
        monkeypatch.setattr(module, "MAX_RECORD_BYTES", 50_000)
    lines = log(format, JOBS).splitlines(keepends=True)
    parsed = parse("".join([*lines[:50], "x" * 300_000 + "\n", *lines[50:], "junk\n"]))
    assert (numbers(parsed), parsed.ledger.invalid) == (IDS, 2)
    sidecar = parsed.sidecars["log0.invalid_records.txt"]
    assert len(sidecar) < 2000
    assert [line for line in sidecar.split(b"\n") if line.startswith(b"# line")] == [
        b"# line 51",
        b"# line %d" % (len(lines) + 2),
    ]


@one_line_formats
def test_damage_to_some_records_leaves_the_others_alone(parse, format):
    chance = random.Random(format)
    lines = log(format, range(1, 2001)).encode().splitlines()
    damaged = range(len(lines) - 1998, len(lines), 2)
    for number in damaged:
        line = bytearray(lines[number])
        at = chance.randrange(len(line))
        line[at : at + chance.choice([0, 1, 9, 999])] = bytes(
            chance.choices(b' "|:;=*9-.e\xff\0', k=chance.randrange(4))
        )
        lines[number] = bytes(line)
    found = set(parse(b"\n".join(lines), all_columns=True).column("job_id"))
    assert found >= {str(job) for job in range(2, 2001, 2)}


@every_format
def test_the_default_memory_is_per_host(parse, format):
    job = parse(log(format, [1]), settings=["workload.default_max_mem_gb=3"]).job
    assert (job["max_mem_gb"], job["requested_mem_gb"]) == (3, None)


@every_format
def test_format_overrides_recognition(parse, format):
    other = "sge" if format == "lsf" else "lsf"
    assert parse(log(format, [1]), format=format.upper()).ledger.jobs == 1
    with pytest.raises(HpccostError, match="log0"):
        parse(log(other, [1]), format=format)
