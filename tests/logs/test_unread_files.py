"""A file that may hold jobs is read to its end, or the ledger says that it was not."""

import errno
import gzip
import os
from pathlib import Path

import pytest
from rich.console import Console

from pipeline.logs import driver
from pipeline.logs.formats import Reader
from pipeline.render.content.ledger import ledger_summary
from pipeline.support.errors import HpccostError
from tests.logs.builders import log, lsf

FORMATS = ["slurm", "lsf", "pbs", "sge"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/README").write_text("Logs of the cluster.\n\n| State |\n|---|\n| COMPLETED |\n")
    (tmp_path / "logs/good").write_text(lsf(9999))
    return tmp_path / "logs"


def unread(parsed):
    assert parsed.ledger.incomplete == bool(parsed.ledger.unread_files)
    return {Path(file.path).name: file.note for file in parsed.ledger.unread_files}


def test_a_readme_and_an_empty_file_leave_the_result_complete(parse, folder):
    (folder / "empty").touch()
    assert unread(parse(folder)) == {}


@pytest.mark.parametrize("zeroed", [4096, 2**21])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("format", FORMATS)
def test_a_zeroed_head(parse, folder, format, pack, zeroed):
    (folder / "bad").write_bytes(bytes(zeroed) + pack(log(format, range(1, 3000)).encode())[4096:])
    assert list(unread(parse(folder))) == ["bad"]


def test_zeros_that_end_where_a_record_begins(parse):
    parsed = parse(bytes(4096) + lsf().encode())
    assert (parsed.ledger.jobs, list(unread(parsed))) == (1, ["log0"])


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(gzip.compress(lsf().encode())),
        b"7z\xbc\xaf\x27\x1c",
        log("slurm", range(9))[150:].encode(),
    ],
    ids=["packed twice", "7z", "second part of a split export"],
)
def test_a_log_in_a_form_that_is_not_read(parse, folder, content):
    (folder / "bad").write_bytes(content)
    assert list(unread(parse(folder))) == ["bad"]


def test_links_that_lead_nowhere(parse, folder):
    (folder / "broken").symlink_to("unmounted/acct")
    (folder / "loop").symlink_to("loop")
    parsed = parse(folder)
    assert (parsed.ledger.jobs, list(unread(parsed))) == (1, ["broken", "loop"])
    console = Console(record=True, width=400)
    console.print(ledger_summary(parsed.ledger))
    quiet, _, missing = console.export_text().partition("Jobs may be missing")
    assert "README" in quiet and "broken link" in missing and "README" not in missing


def test_a_file_and_a_folder_that_cannot_be_opened(parse, folder, monkeypatch):
    def refusing(call):  # since root may open anything
        def guarded(path, *more, **options):
            if "private" in os.path.basename(str(path)):  # noqa: PTH119
                raise PermissionError(errno.EACCES, "Permission denied")
            return call(path, *more, **options)

        return guarded

    (folder / "private file").write_text(lsf(1))
    (folder / "private folder").mkdir()
    monkeypatch.setattr(Path, "open", refusing(Path.open))
    monkeypatch.setattr(os, "scandir", refusing(os.scandir))
    names = ("private file", "private folder")
    assert unread(parse(folder)) == dict.fromkeys(names, "It cannot be read: Permission denied.")
    for name in names:
        with pytest.raises(HpccostError, match=r"Cannot read .*Permission denied"):
            parse(folder / name)


@pytest.mark.parametrize("lines_left", [0, 500])
def test_a_log_that_shrinks_while_it_is_read(parse, folder, small_chunks, lines_left):
    small_chunks()
    (path := folder / "bad").write_text(log("sge", range(1, 9000)))
    size = len(log("sge", range(1, lines_left + 1)))
    parsed = parse(folder, progress=lambda *_: os.truncate(path, size))
    assert "shrank" in unread(parsed)["bad"]


@pytest.mark.parametrize("format", FORMATS)
def test_many_short_lines_are_read_a_few_at_a_time(parse, monkeypatch, format):
    lines = log(format, range(1, 301)).splitlines(keepends=True)
    text = "".join([*lines[:150], "xy\n" * 50_000, *lines[150:]])
    whole, sizes, enter = parse(text), [], driver._enter
    monkeypatch.setattr(Reader, "chunk_lines", 15_000)
    monkeypatch.setattr(driver, "_enter", lambda *given: (sizes.append(sum(given[1].lines)), enter(*given)))
    parts = parse(text)
    assert (parts.ledger.jobs, parts.ledger.invalid, max(sizes) < 20_000) == (300, 50_000, True)
    assert (parts.table, parts.sidecars) == (whole.table, whole.sidecars)


def test_too_many_invalid_records_are_refused(parse, monkeypatch):
    monkeypatch.setattr(driver, "MAX_INVALID_RECORDS", 1000)
    assert parse(lsf() + "x\n" * 1000).ledger.invalid == 1000
    with pytest.raises(HpccostError, match=r"log0 is over the limit of 1,000 invalid records \(line 2"):
        parse(lsf() + "x\n" * 1001)


def test_bad_lines_in_a_listing_do_not_join_one_endless_record(parse):
    record = (
        "Job Id: {}.srv\n    job_state = F\n    stime = 1772352000\n    resources_used.walltime = 01:00:00\n"
        "    exec_host = a/0*8\n    Resource_List.mem = 4gb\n    queue = normal\n\n"
    )
    parsed = parse(record.format(1) + "x\n" * 1_000_000 + record.format(2))
    assert (parsed.column("job_id"), parsed.ledger.incomplete) == (["1.srv", "2.srv"], True)
