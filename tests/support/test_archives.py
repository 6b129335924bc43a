"""Logs and job tables give the same jobs however they are packed or encoded."""

import gzip
import io
import stat
import tarfile
import zipfile

import pyarrow as pa
import pytest

import pipeline
from pipeline.jobs.files import read_table
from pipeline.settings import load_config
from pipeline.support import archives
from pipeline.support.errors import HpccostError
from tests.logs.builders import log


def tar(files, mode="w"):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=mode) as archive:
        for name, data in files.items():
            (entry := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def each(change, files):
    return {name: change(data) for name, data in files.items()}


ARCHIVES = {
    "tar": tar,
    "tar.gz": lambda files: tar(files, "w:gz"),
    "tar.xz": lambda files: tar(files, "w:xz"),
    "tar.zst": lambda files: zstd(tar(files)),
    "zip": zipped,
    "tar of gzip files": lambda files: tar(each(gzip.compress, files)),
    "tar.gz in a zip": lambda files: zipped({"inner.tgz": tar(files, "w:gz")}),
    "UTF-16 in a zip": lambda files: zipped(each(lambda data: data.decode().encode("utf-16"), files)),
}
SINGLE = {
    "zstd": zstd,
    "zstd in two frames": lambda data: zstd(data[:999]) + zstd(data[999:]),
    "old Mac line ends": lambda data: data.replace(b"\n", b"\r"),
    "UTF-16": lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big end first": lambda data: ("\ufeff" + data.decode()).encode("utf-16-be"),
}
OTHERS = {"README": b"Our jobs.\n", "__MACOSX/._a": b"\0\5\26\7"}
HALVES = {"a": range(1, 101), "2026/b": range(101, 201)}


def table(jobs):
    rows = b"".join(b"%d,1,1,1.5,,2026-03-01T08:00:00Z,2026-03-01T09:00:00Z\n" % job for job in jobs)
    return b"job_id,num_cores,num_hosts,max_mem_gb,submit_time,start_time,finish_time\n" + rows


def ids(path):
    return sorted(
        int(job) for batch in read_table(path, load_config()) for job in batch["job_id"].to_pylist()
    )


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "packed").write_bytes(data)
        return tmp_path / "packed"

    return save


@pytest.mark.parametrize("form", ARCHIVES)
def test_an_archive_is_read_as_a_folder(saved, form, monkeypatch):
    logs = each(lambda jobs: log("slurm", jobs).encode(), HALVES)
    parsed = pipeline.parse(saved(ARCHIVES[form](logs | OTHERS)))
    assert sorted(map(int, parsed.jobs.job_id)) == list(range(1, 201)) and not parsed.ledger.incomplete
    assert {file.path.rpartition("/")[2]: file.jobs for file in parsed.ledger.files} == {
        "a": 100,
        "b": 100,
        "README": 0,
    }
    monkeypatch.setattr("pipeline.tables.files.BLOCK_BYTES", 2000)
    assert ids(saved(ARCHIVES[form](OTHERS | each(table, HALVES)))) == list(range(1, 201))


@pytest.mark.parametrize("form", SINGLE)
def test_one_file(saved, form):
    assert pipeline.parse(saved(SINGLE[form](log("pbs", range(1, 101)).encode()))).ledger.jobs == 100
    assert ids(saved(SINGLE[form](table(range(100))))) == list(range(100))


def test_a_parquet_table_and_its_ledger_in_a_zip(saved, tmp_path):
    pipeline.parse(saved(log("slurm", range(1, 4)).encode()), tmp_path / "jobs.parquet")
    assert ids(saved(zipped({path.name: path.read_bytes() for path in tmp_path.glob("jobs.*")}))) == [1, 2, 3]


@pytest.mark.parametrize("form", ["tar", "tar.gz", "tar.zst", "zip"])
def test_an_archive_that_is_cut_anywhere_is_never_taken_for_whole(saved, form):
    whole = ARCHIVES[form](each(lambda jobs: log("sge", jobs).encode(), HALVES))
    end = len(whole.rstrip(b"\0"))
    for size in range(512, end, 512 if form != "tar" else 1024):
        try:
            assert pipeline.parse(saved(whole[:size])).ledger.incomplete
        except HpccostError as error:
            assert "damaged" in str(error)


def test_a_damaged_header_does_not_pass_for_the_end_of_a_tar(saved):
    damaged = tar(each(table, HALVES)).replace(b"2026/b", b"2026/?")
    with pytest.raises(HpccostError, match="the archive is damaged"):
        ids(saved(damaged))


@pytest.mark.parametrize(
    "pack", [zstd, lambda data: zipped({"a": data}), lambda data: zstd(tar({"a": data}))]
)
def test_the_limit_on_what_a_file_unpacks_to(saved, monkeypatch, pack):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 2**20)
    monkeypatch.setattr(archives, "MAX_RATIO", 10)
    for read, start in ((pipeline.parse, log("slurm", [1]).encode()), (ids, table([1]))):
        with pytest.raises(HpccostError, match="more than its limit of 1 MiB"):
            read(saved(pack(start + b"\n" * 2**21)))


def test_a_table_is_as_private_as_its_archive_and_names_lead_nowhere(saved, tmp_path):
    (path := saved(tar({"/etc/a": log("sge", [1]).encode() + b"x:y\n"}))).chmod(0o600)
    pipeline.parse(path, tmp_path / "out/jobs.csv")
    assert stat.S_IMODE((tmp_path / "out/jobs.csv").stat().st_mode) == 0o600
    assert (tmp_path / "out/a.invalid_records.txt").exists()
