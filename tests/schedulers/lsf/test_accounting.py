import pytest

from tests.logs.builders import T0, lsf, utc

GIB_KB = 2**20


def test_an_ordinary_job(parse):
    job = parse(lsf(7, index=3, peak_kb=GIB_KB, limit=7200, pending=20, effective="rusage[mem=4096.00]")).job
    assert job == job | {
        "job_id": "7[3]",
        "num_cores": 1,
        "num_gpus": 0,
        "num_hosts": 1,
        "max_mem_gb": 4,
        "requested_mem_gb": 4,
        "used_mem_gb": 1,
        "submit_time": utc("2026-03-01T07:59:00"),
        "eligible_time": utc("2026-03-01T07:59:20"),
        "start_time": utc("2026-03-01T08:00:00"),
        "finish_time": utc("2026-03-01T09:00:00"),
        "run_seconds": 3600,
        "cpu_seconds": 120.75,
        "queue": "normal",
        "project": "chips",
        "user": "ann",
        "state": "COMPLETED",
        "time_limit_seconds": 7200,
    }


@pytest.mark.parametrize(
    ("fields", "cores", "hosts"),
    [
        ({"hosts": ["a"] * 16}, 16, 1),
        ({"hosts": ["a", "b", "a", "b", "c"]}, 5, 3),
        ({"hosts": ["16*a", "8*b", "c"]}, 25, 3),
        ({"hosts": ["10-2-3-4", "2*10-2-3-5"]}, 3, 2),
        ({"hosts": ["a"], "asked": ["x", "y", "z"], "processors": 64}, 1, 1),
        ({"hosts": ["2*a"], "slots": ["32*a"]}, 32, 1),
        ({"hosts": [], "processors": 6}, 6, None),
        ({"hosts": [f"n{n}" for n in range(4096)] * 8}, 32768, 4096),
    ],
)
def test_slots_are_entries_and_hosts_are_distinct_names(parse, fields, cores, hosts):
    job = parse(lsf(**fields)).job
    assert (job["num_cores"], job["num_hosts"]) == (cores, hosts)


@pytest.mark.parametrize("version", ["5.1", "10.108", "11.0"])
@pytest.mark.parametrize("until", [59, 78, 96, 102, None])
def test_the_version_label_decides_nothing(parse, version, until):
    job = parse(
        lsf(version=version, until=until, hosts=["4*a"], request="rusage[mem=2048]", peak_kb=GIB_KB)
    ).job
    assert (job["num_cores"], job["requested_mem_gb"], job["used_mem_gb"]) == (4, 2, 1)


def test_openlava_has_no_time_event(parse):
    job = parse(lsf(until=59, index=5, peak_kb=GIB_KB).replace('"" "" 5 ', '"" 5 ').removesuffix(' ""\n')).job
    assert (job["job_id"], job["used_mem_gb"]) == ("1[5]", 1)


def test_index_ranges_in_the_tail_shift_nothing(parse):
    parsed = parse(lsf(1, start=0, hosts=[], index=-1, ranges="2 1 9 1 20 30 2") + lsf(2, ranges="1 1 9 1"))
    assert (parsed.column("job_id"), parsed.ledger.skipped) == (["2"], {"never_started": 1})


@pytest.mark.parametrize(
    "command",
    ['echo "a b" ""', "x" * 200_000, "C:\\dir\\", '#!/bin/sh\n# say hi\n\necho "hi"\nexit', "caf\udce9"],
    ids=["quotes", "long", "backslash", "line breaks", "latin-1"],
)
def test_any_command_is_read_past(parse, command):
    log = lsf(1, command=command, peak_kb=GIB_KB) + lsf(2, peak_kb=GIB_KB)
    parsed = parse(log.encode(errors="surrogateescape"))
    assert (parsed.column("used_mem_gb"), parsed.ledger.records) == ([1, 1], 2)


def test_doubled_blanks(parse):
    line = lsf(hosts=["2*a", "b"], effective="rusage[mem=1024]")
    assert parse(line.replace(" ", "  ")).table == parse(line).table


@pytest.mark.parametrize(
    ("request_text", "gib"),
    [
        ("rusage[mem=1024]", 2),
        ("select[mem>8000] rusage[swp=9:tmp_mem=7,mem=1024.00:duration=5]", 2),
        ("rusage[mem=1024/task]", 8),
        ("rusage[mem=1024/job]", 1),
        ("rusage[mem=3GB/host]", 6),
        ("rusage[mem=1.5T]", 3072),
        ("rusage[mem=(2048 1024):duration=(5 5)]", 4),
        ("rusage[mem=1024:lic=1||mem=4096]", 2),
        ("rusage[lic=1] rusage[mem=1024]", 2),
        ("2*{rusage[mem=4096/task]} + 6*{rusage[mem=1024/task]}", 14),
        ("select[mem>8000]", None),
    ],
)
def test_memory_on_two_hosts_with_eight_tasks(parse, request_text, gib):
    assert parse(lsf(hosts=["4*a", "4*b"], effective=request_text)).job["requested_mem_gb"] == gib


def test_the_effective_request_comes_first_and_the_peak_last(parse):
    parsed = parse(
        lsf(1, request="rusage[mem=1024]", effective="rusage[mem=2048]", peak_kb=GIB_KB)
        + lsf(2, request="rusage[mem=1024]", peak_kb=GIB_KB)
        + lsf(3, peak_kb=3 * GIB_KB)
    )
    assert parsed.column("max_mem_gb") == [2, 1, 3]
    assert parsed.assumed("workload.default_max_mem_gb") == 1


@pytest.mark.parametrize(("scope", "gib"), [("host", 2), ("task", 8), ("job", 1)])
def test_the_memory_scope_is_a_stated_setting(parse, scope, gib):
    parsed = parse(
        lsf(hosts=["4*a", "4*b"], effective="rusage[mem=1024]"), settings=[f"site.lsf.memory_scope={scope}"]
    )
    assert (parsed.job["max_mem_gb"], parsed.assumed("site.lsf.memory_scope")) == (gib, 1)


@pytest.mark.parametrize(
    ("number", "peak_gib", "setting", "unit", "gib"),
    [
        (4096, 0.5, "auto", "MB", 4),
        (6291456, 2.9, "auto", "KB", 6),
        (524288, 0.3, "auto", "KB", 0.5),
        (8, 3, "auto", "GB", 8),
        (8192, 0.002, "auto", "MB", 8),  # jobs that did next to nothing
        (262144, 1, "auto", "MB", 256),
        (100, 0, "auto", "MB", 100 / 1024),
        (100, 105 / 1024, "auto", "MB", 100 / 1024),
        (8, 0, "auto", "GB", 8),
        (16, 100 / 1024, "auto", "GB", 16),
        (128, 4, "auto", "GB", 128),
        (1048576, 0, "auto", "KB", 1),
        (1000000, 3, "auto", "KB", 1000000 / 2**20),
        (1048576, 700, "auto", "MB", 1024),
        (8, 3, "MB", "MB", 8 / 1024),
        (8, 0, "GB", "GB", 8),
    ],
)
def test_the_memory_unit_is_checked_against_peaks(parse, number, peak_gib, setting, unit, gib):
    log = "".join(lsf(n, effective=f"rusage[mem={number}]", peak_kb=int(peak_gib * GIB_KB)) for n in range(5))
    parsed = parse(log + lsf(9, effective="rusage[mem=2G]"), settings=[f"site.lsf.memory_unit={setting}"])
    assert parsed.column("requested_mem_gb") == [gib] * 5 + [2]
    (stated,) = (each for each in parsed.ledger.assumptions if each.setting == "site.lsf.memory_unit")
    assert (stated.jobs, f"read as {unit}" in stated.text) == (5, True)


def test_each_cluster_has_its_own_memory_unit(parse):
    logs = (
        lsf(n, effective=f"rusage[mem={number}]", peak_kb=3 * GIB_KB) for n, number in enumerate((4, 4096))
    )
    parsed = parse(*logs, settings=["site.clusters={north: log0, south: log1}"])
    assert parsed.column("requested_mem_gb") == [4, 4]


@pytest.mark.parametrize(
    ("request_text", "gpus", "model"),
    [
        ("rusage[mem=1:ngpus_physical=2.00]", 4, None),
        ("rusage[ngpus_physical=1.00/task]", 8, None),
        ("select[gpu_model0=='TeslaV100'] rusage[ngpus_excl_p=1]", 2, "TeslaV100"),
        ("select[ngpus>0]", 0, None),
    ],
)
def test_gpus(parse, request_text, gpus, model):
    job = parse(lsf(hosts=["4*a", "4*b"], effective=request_text)).job
    assert (job["num_gpus"], job["gpu_model"]) == (gpus, model)


@pytest.mark.parametrize(
    ("fields", "state", "code"),
    [
        ({"exit_status": 33280}, "FAILED", 130),
        ({"exit_status": 9, "exit_info": 14}, "CANCELLED", 137),
        ({"exit_info": 5}, "TIMEOUT", 0),
        ({"exit_info": 10}, "REQUEUED", 0),
        ({"exit_info": 16}, "OUT_OF_MEMORY", 0),
    ],
)
def test_states(parse, fields, state, code):
    job = parse(lsf(status=32, **fields)).job
    assert (job["state"], job["exit_status"]) == (state, code)


def test_suspension_is_not_run_time_but_dispatch_delay_is(parse):
    assert parse(lsf(1, ran=3000) + lsf(2, ran=3597) + lsf(3, ran=0)).column("run_seconds") == [
        3000,
        3600,
        3600,
    ]


def test_a_start_before_the_submit_time_is_no_negative_wait(parse):
    job = parse(lsf(submit=T0 + 5)).job
    assert job["submit_time"] == job["eligible_time"] == job["start_time"] == utc("2026-03-01T08:00:00")


def test_other_record_types_are_counted(parse):
    ledger = parse(lsf() + '"JOB_RESIZE" "10.1" 1 2\n"EVENT_ADRSV_FINISH" "10.1" 1\n').ledger
    assert (ledger.invalid, ledger.skipped) == (0, {"other_event": 2})


def test_a_line_cut_anywhere_is_invalid_or_right(parse):
    fields = {"hosts": ["4*a", "4*b"], "request": "rusage[mem=1024]", "peak_kb": GIB_KB, "limit": 7200}
    cuts = range(1, len(lsf(1000, **fields)))
    parsed = parse(lsf(1, **fields) + "".join(lsf(1000 + cut, **fields)[:cut] + "\n" for cut in cuts))
    jobs = parsed.jobs[["num_cores", "max_mem_gb", "used_mem_gb", "run_seconds"]].drop_duplicates()
    assert jobs.to_numpy().tolist() == [[8, 2, 1, 3600]]
    assert set(parsed.column("time_limit_seconds")) == {7200, None}
    assert parsed.ledger.jobs + parsed.ledger.invalid == len(cuts) + 1


def test_a_token_default_request_does_not_turn_megabytes_into_gigabytes(parse):
    asked = [100] * 6 + [16_384] * 4
    log = "".join(lsf(n, effective=f"rusage[mem={mb}]", peak_kb=2 * 2**20) for n, mb in enumerate(asked, 1))
    assert parse(log).column("requested_mem_gb") == [mb / 1024 for mb in asked]


def test_a_large_request_without_peaks_is_still_megabytes(parse):
    assert parse(lsf(effective="rusage[mem=300000]")).job["requested_mem_gb"] == 300_000 / 1024
