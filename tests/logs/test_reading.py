import gzip
import io
import tempfile

import pytest

from pipeline.logs import read_logs
from pipeline.schedulers import FORMATS
from pipeline.settings import load_config
from pipeline.support.errors import HpccostError
from pipeline.support.outputs import Outputs
from tests.logs.builders import log, lsf, pbs, sacct, sge


@pytest.fixture
def folder(tmp_path):
    def make(files):
        for name, text in files.items():
            (tmp_path / "logs" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "logs" / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / "logs"

    return make


def test_folders_are_searched_and_other_files_are_listed(parse, folder):
    files = {"a/b/lsb.acct": lsf(1), "a/empty": "", "notes.txt": "Hello\n", "z": lsf(2), "out/old": lsf(3)}
    root = folder(files | {"z.invalid_records.txt": lsf(4), "sacct": sacct({}, without=["Start", "Elapsed"])})
    (root / "a/loop").symlink_to(root)
    parsed = parse(root, ignore=[root / "out"])
    assert parsed.column("job_id") == ["1", "2"]
    assert [(file.format, file.note) for file in parsed.ledger.files] == [
        ("lsf", None),
        (None, "It is empty."),
        (None, "It is not an accounting log."),
        (None, "It is sacct output without these columns: Start or Elapsed, so it cannot be priced."),
        ("lsf", None),
    ]


def test_many_small_files_keep_their_own_accounts(parse, folder):
    parsed = parse(
        folder({f"{n:03}": pbs(n) + pbs(n, kind="Q") * n + "junk" * (n == 77) for n in range(100)})
    )
    assert [file.records for file in parsed.ledger.files] == [1 + n + (n == 77) for n in range(100)]
    assert parsed.sidecars["077.invalid_records.txt"].startswith(b"# line 79\n")


def test_logs_of_one_name_get_a_sidecar_each_and_a_clean_rerun_removes_them(folder, tmp_path):
    def sidecars(junk):
        root = folder({"a/acct": sge(1) + junk, "b/acct": sge(2) + junk})
        with read_logs([root], load_config(), FORMATS) as parsed, Outputs() as outputs:
            parsed.stage_sidecars(outputs, tmp_path)
        written = sorted(path.name for path in tmp_path.glob("*.txt"))
        assert written == [file.sidecar for file in parsed.ledger.files if file.sidecar]
        return written

    assert sidecars("junk\n") == ["acct.invalid_records.txt", "acct~2.invalid_records.txt"]
    assert sidecars("") == []


def test_mixed_schedulers_name_their_clusters(parse):
    parsed = parse(*(log(format, [1]) for format in ("lsf", "pbs", "sge")), sacct({"Cluster": "north"}))
    assert parsed.column("cluster") == ["lsf", "pbs", "sge", "north"]


def test_an_export_without_a_cluster_column_overlaps_one_with_it(parse):
    both = sacct({"Cluster": "north"}, {"Cluster": "south"})
    assert parse(sacct({}), both).column("cluster") == ["north", "south"]


def test_an_export_without_submit_times_overlaps_one_with_them(parse):
    assert parse(sacct({}, without=["Submit"]), sacct({})).job["submit_time"] is not None
    resized = sacct(
        {"State": "RESIZING", "End": "2026-03-01T08:30:00", "Elapsed": "30:00"}, {}, without=["Submit"]
    )
    assert parse(resized, resized).column("state") == ["RESIZING", "COMPLETED"]


def test_of_two_copies_the_one_that_says_more_is_kept(parse):
    assert parse(sacct({}), sacct({}, {"JobID": "1.0", "MaxRSS": "2G"})).job["used_mem_gb"] == 2
    asked, held = {"ReqTRES": "mem=1G", "Cluster": "a", "Timelimit": "05:00"}, {"AllocTRES": "cpu=1,mem=8G"}
    assert parse(sacct(asked), sacct(held)).job["max_mem_gb"] == 8


def test_gpus_are_assumed_only_for_clusters_that_record_none(parse):
    north = sacct({"Partition": "gpu", "NNodes": 2, "NCPUS": 2}, {"JobID": 2})
    south = sacct({"Partition": "gpu"}, {"JobID": 2, "AllocTRES": "gres/gpu=4"})
    clusters = "site.clusters={north: log0, south: log1}"
    parsed = parse(north, south, settings=[clusters])
    assert (parsed.column("num_gpus"), parsed.assumed("site.gpus")) == ([2, 0, 0, 4], 1)
    assert parse(north, south, settings=[clusters, "site.gpus=none"]).column("num_gpus") == [0, 0, 0, 4]


@pytest.mark.parametrize(
    ("exclusive", "large"),
    [
        (lsf(1, options=0x42), lsf(2, hosts=["24*a", "40*b"])),
        (
            pbs(1, asked={"select": "1", "place": "scatter:exclhost"}),
            pbs(2, exec_host="a/0*12+a/1*12+b/0*40"),
        ),
        (pbs(1, asked={"naccesspolicy": "singlejob"}), pbs(2, exec_host="a/0-23")),
        (sge(1, category="-l exclusive=TRUE"), sge(2, pe="smp", slots=24) + sge(3, pe="mpi", slots=512)),
    ],
    ids=["lsf", "pbs pro", "torque", "sge"],
)
def test_an_exclusive_job_holds_its_host(parse, exclusive, large):
    parsed = parse(exclusive, large)
    assert (parsed.column("num_cores")[0], parsed.assumed("site.host_cores")) == (24, 1)
    assert parse(exclusive, large, settings=["site.host_cores={'A*': 32}"]).column("num_cores")[0] == 32


def test_all_columns_add_hosts_and_counters_but_no_command(parse):
    job = parse(
        lsf(hosts=["2*a", "b", "a"], effective="span[ptile=2]", command="secret"), all_columns=True
    ).job
    assert job == job | {
        "hosts": "a,b",
        "resource_request": "span[ptile=2]",
        "ru_utime": 100.5,
        "ru_maxrss": 7,
    }
    assert "secret" not in str(job)


def test_batches_can_be_read_twice(folder):
    with read_logs([folder({"a": log("sge", range(50))})], load_config(), FORMATS) as parsed:
        assert list(parsed.batches()) == list(parsed.batches())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (sacct(), "empty"),
        (bytes(range(256)) * 50, "not an accounting log"),
        (gzip.compress(lsf().encode())[:20], "damaged"),
        (lsf()[:90], "line 1: "),
        ("a|b|1|" + "key=value" * 500 + " =" + "|x" * 8, "not an accounting log"),
    ],
    ids=range(6),
)
def test_nothing_readable_is_an_error_that_names_the_cause(parse, content, cause):
    with pytest.raises(HpccostError, match=cause):
        parse(content)


def test_a_named_file_must_exist_and_be_a_log(parse, tmp_path):
    with pytest.raises(HpccostError, match="does not exist"):
        parse(tmp_path / "absent")
    with pytest.raises(HpccostError, match="log1 is not an accounting log"):
        parse(lsf(), "Hello\n")
    assert parse(lsf(command="run --num_cores 4"), "").ledger.jobs == 1


def test_a_full_temporary_disk_is_named(parse, monkeypatch):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Full())
    with pytest.raises(HpccostError, match=r"No space left.*TMPDIR"):
        parse(lsf())


def test_allow_empty_accounts_for_a_log_of_only_invalid_records(parse):
    parsed = parse("JobID|Start|End|NCPUS\n1|2026-03-01T08:00:00|2026-03-01T07:30:00|4\n", allow_empty=True)
    assert (parsed.ledger.records, parsed.ledger.invalid, len(parsed.table)) == (1, 1, 0)
    assert b"finishes before it starts" in parsed.sidecars["log0.invalid_records.txt"]
