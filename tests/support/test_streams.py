"""Compressed logs and job tables: every stream is read, or the loss is reported."""

import bz2
import gzip
import io
import lzma
import random

import pytest

import pipeline
from pipeline.jobs.files import read_table
from pipeline.settings import load_config
from pipeline.support import streams
from pipeline.support.errors import HpccostError
from tests.logs.builders import log

PACKERS = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
DAMAGE = {
    "first byte": lambda packed: b"?" + packed[1:],
    "body": lambda packed: packed[:20] + b"?" * 20 + packed[40:],
    "zeroed head": lambda packed: bytes(40) + packed[40:],
    "cut in its header": lambda packed: packed[:3],
    "cut in its trailer": lambda packed: packed[:-2],
}
LOGS = [log("lsf", jobs).encode() for jobs in (range(1, 101), range(101, 201))]
TABLES = [
    b"job_id,num_cores,num_hosts,max_mem_gb,submit_time,start_time,finish_time\n"
    + b"".join(
        b"%d,1,1,1,2026-03-01T08:00:00Z,2026-03-01T08:00:00Z,2026-03-01T09:00:00Z\n" % job for job in jobs
    )
    for jobs in (range(1, 101), range(101, 201))
]


def rows(path):
    return sum(map(len, read_table(path, load_config())))


@pytest.fixture(params=PACKERS)
def suffix(request):
    return request.param


def test_any_streams_and_padding_unpack_to_their_content(suffix):
    rng = random.Random(1)
    for _ in range(10):
        parts = [rng.randbytes(rng.choice([0, 9, 70_000])) for _ in range(3)]
        data = b"".join(PACKERS[suffix].compress(part) + bytes(rng.choice([0, 4, 2**17])) for part in parts)
        assert streams.unpacker(data)(io.BytesIO(data)).read() == b"".join(parts)


def test_padding_between_streams_loses_no_job(tmp_path, suffix):
    for name, parts in (("log", LOGS), ("table", TABLES)):
        (tmp_path / name).write_bytes(b"".join(PACKERS[suffix].compress(part) + bytes(8) for part in parts))
    ledger = pipeline.parse(tmp_path / "log").ledger
    assert (ledger.jobs, ledger.incomplete, rows(tmp_path / "table")) == (200, False, 200)


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_later_stream_is_reported(tmp_path, suffix, damage):
    for name, parts in (("log", LOGS), ("table", TABLES)):
        first, second = map(PACKERS[suffix].compress, parts)
        (tmp_path / name).write_bytes(first + DAMAGE[damage](second))
    ledger = pipeline.parse(tmp_path / "log").ledger
    assert ledger.jobs >= 100 and "damaged" in ledger.unread_files[0].note
    with pytest.raises(HpccostError, match="the archive is damaged"):
        rows(tmp_path / "table")


@pytest.mark.parametrize("form", [".csv", ".jsonl"])
def test_a_table_is_written_as_its_name_says(tmp_path, suffix, form):
    (tmp_path / "log").write_bytes(LOGS[0])
    plain, packed = tmp_path / f"j{form}", tmp_path / f"j{form}{suffix}"
    for table in (plain, packed):
        pipeline.parse(tmp_path / "log", table)
    assert PACKERS[suffix].decompress(packed.read_bytes()) == plain.read_bytes()
    assert rows(packed) == 100


@pytest.mark.parametrize("name", ["j.parquet.gz", "j.db.xz", "j.csv.zst", "j.tar.gz"])
def test_a_name_that_cannot_be_made_true_is_refused(tmp_path, name):
    (tmp_path / "log").write_bytes(LOGS[0])
    with pytest.raises(HpccostError, match=r"\.csv"):
        pipeline.parse(tmp_path / "log", tmp_path / name)
    assert not (tmp_path / name).exists()
