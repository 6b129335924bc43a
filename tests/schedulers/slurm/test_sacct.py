import pytest

from pipeline.schedulers.slurm.fields import EXPORT_COLUMNS, EXPORT_COMMAND
from pipeline.support.errors import HpccostError
from tests.logs.builders import T0, noted, sacct, utc

NEVER = {"Elapsed": "00:00:00", "End": "2026-03-01T08:00:00"}


def test_columns_are_found_by_name_and_optional_ones_may_be_missing(parse):
    job = parse("ncpus|END|jobid|Start\n4|2026-03-01T09:00:00|12_7|2026-03-01T08:00:00\n").job
    assert job == job | {"job_id": "12_7", "num_cores": 4, "run_seconds": 3600, "max_mem_gb": 0}
    assert job["requested_mem_gb"] is job["num_hosts"] is job["submit_time"] is None


@pytest.mark.parametrize(
    ("columns", "gib"),
    [
        ({"ReqMem": "1Gc"}, 20),
        ({"ReqMem": "1Gn"}, 2),
        ({"ReqMem": "8G"}, 8),
        ({"ReqMem": "1.50T"}, 1536),
        ({"ReqMem": "512"}, 0.5),
        ({"ReqMem": f"{2**31 + 1024}Mn"}, 20),
        ({"ReqMem": "1G", "ReqTRES": "cpu=1,mem=2G"}, 2),
        ({"ReqMem": "1G", "ReqTRES": "mem=2G", "AllocTRES": "cpu=20,gres/gpumem=9G,mem=3G,node=2"}, 3),
        *(({"ReqMem": text}, None) for text in ("", "0n", "0c", "0", "n", "0?", "16?")),
        ({"AllocTRES": "cpu=20,mem=0,node=2"}, None),
    ],
)
def test_memory_of_twenty_cpus_on_two_nodes(parse, columns, gib):
    assert parse(sacct({"NCPUS": 20, "NNodes": 2, **columns})).job["requested_mem_gb"] == gib


def test_an_unreadable_optional_value_is_emptied_and_reported(parse):
    parsed = parse(sacct({"ReqMem": "16?"}, {"JobID": 2, "ReqMem": "1G"}))
    assert [each.jobs for each in parsed.ledger.assumptions if "unreadable" in each.text] == [1]


@pytest.mark.parametrize(
    ("columns", "gpus", "model"),
    [
        ({"AllocTRES": "cpu=1,gres/gpu:a100=2,gres/gpu=2"}, 2, "a100"),
        ({"AllocTRES": "cpu=1,gres/gpu:a100=2,gres/gpu:t4=1"}, 3, "a100"),
        ({"AllocTRES": "cpu=1,gres/gpumem=80G,gres/gpuutil=99"}, 0, None),
        ({"AllocTRES": "cpu=1,gres/shard=4"}, 1, None),
        ({"AllocTRES": "cpu=1,gres/gpu=4", "ReqTRES": "gres/gpu:v100=1"}, 4, "v100"),
        ({"ReqTRES": "cpu=1,gres/gpu=2"}, 2, None),
        ({"AllocGRES": "gpu:2"}, 2, None),
        ({"AllocGRES": "hbm:0,gpu:tesla:3(IDX:0,1,3)"}, 3, "tesla"),
        ({"ReqGRES": "gpu:2", "NNodes": 3, "NCPUS": 3}, 6, None),
    ],
)
def test_gpus(parse, columns, gpus, model):
    job = parse(sacct(columns)).job
    assert (job["num_gpus"], job["gpu_model"]) == (gpus, model)


def test_hosts_come_from_any_column_that_has_them(parse):
    rows = [{"NNodes": "1.50K"}, {"NNodes": "", "NodeList": "a[1-3,7],b,r[1-2]n[01-03]"}]
    log = sacct(*({"JobID": n, "NCPUS": 4096, **row} for n, row in enumerate(rows)))
    assert parse(log).column("num_hosts") == [1536, 11]


def test_steps_give_their_largest_peak_and_are_never_jobs(parse):
    parsed = parse(
        sacct(
            {"JobID": "5+0", "TotalCPU": "1-00:00:01", "CPUTimeRAW": 99},
            {"JobID": "5+0.batch", "MaxRSS": "1G"},
            {"JobID": "5+0.interactive", "MaxRSS": "1G", "NTasks": 3},
            {"JobID": "5+1", "TotalCPU": "01:30.500"},
            {"JobID": "5+1.0", "MaxRSS": "1G", "NTasks": 8, "TRESUsageInTot": "vmem=9G,mem=2G"},
            {"JobID": "5+1.1", "MaxRSS": 2**30},
            {"JobID": "6.0", "MaxRSS": "50G"},
        )
    )
    assert parsed.jobs[["job_id", "used_mem_gb", "cpu_seconds"]].to_numpy().tolist() == [
        ["5+0", 3, 86_401],
        ["5+1", 2, 90.5],
    ]
    assert parsed.ledger.skipped == {"step": 5}


@pytest.mark.parametrize("order", [1, -1])
def test_steps_find_their_attempt_across_chunks(parse, small_chunks, order):
    small_chunks(700)
    later = {"Submit": "2026-03-01T09:00:00", "Start": "2026-03-01T12:00:00", "End": "2026-03-01T13:00:00"}
    rows = [
        {"JobID": f"{job}{step}", **times, "MaxRSS": f"{job + attempt}G" if step else ""}
        for job in range(1, 100)
        for attempt, times in enumerate(({}, later))
        for step in ("", ".0")[::order]
    ]
    assert parse(sacct(*rows)).column("used_mem_gb") == [job + n for job in range(1, 100) for n in (0, 1)]


@pytest.mark.parametrize(
    "row",
    [
        {"State": "PENDING", "Start": "Unknown", "End": "Unknown"},
        {"State": "CANCELLED by 12", "Start": "None", "ReqMem": ""},
        {"State": "CANCELLED", "NodeList": "None assigned"},
        {"State": "CANCELLED", "AllocNodes": 0},
        {"State": "PENDING", "JobID": "1_[8-99%4]", "Start": "Unknown"},
    ],
)
def test_jobs_that_never_started(parse, row):
    assert parse(sacct(NEVER | row)).ledger.skipped == {"never_started": 1}


def test_every_run_counts_whatever_its_state(parse):
    states = ["CANCELLED by 12", "NODE_FAIL", "PREEMPTED", "SOMETHING_NEW"]
    log = sacct(*({"JobID": n, "State": state} for n, state in enumerate(states)))
    assert parse(log).column("state") == ["CANCELLED", *states[1:]]


def test_odd_optional_values_cost_no_job(parse):
    limits = ["Partition_Limit", "UNLIMITED", "", "2-00:00:00"]
    rows = (
        {"JobID": n, "Timelimit": text, "Partition": "", "TotalCPU": "999-00:00:00"}
        for n, text in enumerate(limits)
    )
    assert parse(sacct(*rows)).column("time_limit_seconds") == [None, None, None, 172_800]


def test_suspension_is_not_run_time(parse):
    assert parse(sacct({"Elapsed": "00:40:00", "Suspended": "00:20:00"})).job["run_seconds"] == 2400
    assert parse(sacct({"Suspended": "00:20:00"}, without=["Elapsed"])).job["run_seconds"] == 2400


def test_a_running_job_counts_as_far_as_it_is_known_to_have_run(parse):
    running = {"State": "RUNNING", "End": "Unknown", "Elapsed": "00:10:00"}
    assert parse(sacct(running)).job["finish_time"] == utc("2026-03-01T08:10:00")
    assert parse(sacct(running, without=["Elapsed"])).ledger.skipped == {"still_running": 1}
    for logs in ([sacct(running), sacct({})], [sacct({}), sacct(running)]):
        assert parse(*logs).job["state"] == "COMPLETED"
    assert parse(sacct(running), sacct(running | {"Elapsed": "00:20:00"})).job["run_seconds"] == 1200


@pytest.mark.parametrize(
    "row",
    [
        {"Start": "2026-02-30T08:00:00"},
        {"Start": "soon"},
        {"Start": "None"},
        {"End": "2026-03-01T07:30:00"},
        {"End": "2926-03-01T09:00:00"},
        {"Elapsed": "9999-00:00:00", "End": "Unknown"},
        {"NCPUS": "many"},
        {"NCPUS": 10**12},
        {"JobID": "x"},
    ],
)
def test_a_row_that_cannot_be_priced_is_invalid(parse, row):
    ledger = parse(sacct({"JobID": 9}, row)).ledger
    assert (ledger.jobs, ledger.invalid) == (1, 1)


@pytest.mark.parametrize("delimiter", ["|", "!", "#", "|#", ";", "\t", "^|^"])
@pytest.mark.parametrize("first", [[], ["JobName"], ["JobID", "JobName"]])
@pytest.mark.parametrize("trailing", [False, True])
def test_delimiters_inside_names(parse, delimiter, first, trailing):
    names = ["plain", f"a{delimiter}b", f"#{delimiter}7{delimiter}"]
    rows = ({"JobID": n, "NCPUS": n + 1, "JobName": name} for n, name in enumerate(names))
    log = sacct(*rows, delimiter=delimiter, first=first)
    parsed = parse(log.replace("\n", delimiter + "\n") if trailing else log)
    assert (parsed.column("num_cores"), parsed.ledger.invalid) == ([1, 2, 3], 0)
    assert set(parsed.column("user")) == {"ann"}


@pytest.mark.parametrize("first", [["JobID", "JobName"], ["JobID", "JobName", "State", "SubmitLine"]])
def test_line_breaks_inside_free_text(parse, small_chunks, first):
    small_chunks(600)
    text = {"JobName": "a\nb|c", "SubmitLine": "sbatch --wrap=x | y\n\n# note\nz"}
    parsed = parse(
        sacct(*({"JobID": n, "NCPUS": n, **(text if n % 3 else {})} for n in range(1, 200)), first=first)
    )
    assert (parsed.column("num_cores"), parsed.ledger.invalid) == (list(range(1, 200)), 0)


def test_a_row_that_lines_up_in_two_ways_is_not_guessed_at(parse):
    rows = {"JobName": "a|64", "Comment": "c"}, {"JobID": 2}
    ledger = parse(sacct(*rows, first=["JobID", "JobName", "NCPUS", "Comment"])).ledger
    assert (ledger.jobs, ledger.invalid) == (1, 1)


def test_free_text_never_reaches_another_column(parse):
    row = {"JobName": "secret|name", "Constraints": "intel"}
    assert parse(sacct(row)).job["features"] is None
    assert parse(sacct({"Constraints": "[intel|amd]&ib*2"})).job["features"] == "intel,amd,ib"


def test_a_headerless_row_may_lack_its_partition_and_hold_a_delimiter(parse):
    row = (
        "COMPLETED|{}|1|1G|1|{}|2026-03-01T07:59:00|2026-03-01T07:59:00|2026-03-01T08:00:00|01:00:00|00:00:00|"
        "2026-03-01T09:00:00|0:0|0:0|1|4||||||04:00:00|00:01.000|00:01.000|00:02.000{}\n"
    )
    cases = [("a|b", ""), ("", "|q"), ("", ""), ("a|b", "|q")]
    parsed = parse("".join(row.format(n, *case) for n, case in enumerate(cases)))
    assert (parsed.column("num_cores"), parsed.column("queue")) == ([4] * 4, [None, "q", None, "q"])


@pytest.mark.parametrize("form", ['"{}"', " {} "])
def test_quotes_or_blanks_around_every_cell(parse, form):
    log = sacct({"JobName": "a", "AllocTRES": "cpu=4,mem=2G"})
    saved = "".join("|".join(map(form.format, line.split("|"))) + "\n" for line in log.splitlines())
    assert parse(saved).table == parse(log).table


def test_a_file_that_is_cut_short_takes_nothing_from_the_next(parse):
    first = ["JobID", "JobName"]
    parsed = parse(sacct({}, first=first) + "2|cut", sacct({"JobID": 3}, first=first))
    assert parsed.column("job_id") == ["1", "3"]
    assert parsed.sidecars["log0.invalid_records.txt"].endswith(b"\n2|cut\n")


def test_joined_exports(parse):
    parsed = parse(sacct({"JobID": 1}) + "\ufeff" + sacct({"JobID": 2}))
    assert (parsed.ledger.records, parsed.ledger.jobs) == (2, 2)
    with pytest.raises(HpccostError, match="different columns"):
        parse(sacct({"JobID": 1}) + sacct({"JobID": 2}, first=["NCPUS"]))


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (sacct({}, without=["Start", "Elapsed"]), "without these columns: Start"),
        (sacct({}, without=["NCPUS"]), "NCPUS"),
        (sacct({"Start": "Ystday 08:00"}), "relative"),
        (sacct({"Start": "03/01-08:00:00"}), "lack the year"),
        (sacct({}).partition("\n")[2], "header"),
        (sacct({"AllocTRES": "cpu=1,node=1"}, delimiter=","), "commas"),
    ],
)
def test_an_export_that_cannot_be_priced_is_refused_with_the_right_command(parse, log, cause):
    with pytest.raises(HpccostError, match=cause) as refusal:
        parse(log)
    assert EXPORT_COMMAND in str(refusal.value)


def test_the_recommended_export_suits_slurm_after_20_11():
    assert not {"ReqGRES", "AllocGRES"} & set(EXPORT_COLUMNS.split(","))


@pytest.mark.parametrize(
    ("start", "end", "elapsed", "utc_start", "utc_end"),
    [
        ("2026-07-01T12:00:00", "2026-07-01T13:00:00", "01:00:00", "07-01T10:00", "07-01T11:00"),
        ("2026-03-29T01:30:00", "2026-03-29T03:30:00", "01:00:00", "03-29T00:30", "03-29T01:30"),
        ("2026-10-25T02:45:00", "2026-10-25T02:15:00", "00:30:00", "10-25T00:45", "10-25T01:15"),
        ("2026-10-25T02:30:00", "2026-10-25T03:30:00", "01:00:00", "10-25T01:30", "10-25T02:30"),
        ("2026-10-25T02:30:00", "2026-10-25T03:30:00", "02:00:00", "10-25T00:30", "10-25T02:30"),
        ("2026-10-25T01:30:00", "2026-10-25T02:30:00", "02:00:00", "10-24T23:30", "10-25T01:30"),
        ("2026-07-01T12:00:00-0400", "2026-07-01T17:00:00Z", "01:00:00", "07-01T16:00", "07-01T17:00"),
        ("1782900000", "1782903600", "01:00:00", "07-01T10:00", "07-01T11:00"),
    ],
)
def test_times_in_brussels(parse, start, end, elapsed, utc_start, utc_end):
    parsed = parse(
        sacct({"Start": start, "End": end, "Elapsed": elapsed}), settings=["site.timezone=Europe/Brussels"]
    )
    assert (parsed.job["start_time"], parsed.job["finish_time"]) == (
        utc(f"2026-{utc_start}"),
        utc(f"2026-{utc_end}"),
    )
    assert parsed.assumed("site.timezone") == (len(start) == 19)


def test_a_run_across_the_autumn_change_survives_the_wrong_zone(parse):
    job = parse(
        sacct({"Start": "2026-10-25T02:45:00", "End": "2026-10-25T02:15:00", "Elapsed": "00:30:00"})
    ).job
    assert (job["run_seconds"], job["finish_time"]) == (1800, utc("2026-10-25T03:15:00"))


@pytest.mark.parametrize("middle_start", ["08:00", "08:10"])
@pytest.mark.parametrize("without", [["Elapsed"], ["Elapsed", "Submit"]])
@pytest.mark.parametrize("apart", [False, True], ids=["one export", "an export for each row"])
def test_a_resized_job_is_billed_once_at_each_size(parse, middle_start, without, apart):
    def row(state, cores, *times):
        named = zip(("Submit", "Start", "End"), times, strict=True)
        return {"State": state, "NCPUS": cores} | {name: f"2026-03-01T{time}:00" for name, time in named}

    rows = [
        row("RESIZING", 8, "07:00", "08:00", "08:10"),
        row("RESIZING", 4, "08:10", middle_start, "08:30"),
        row("COMPLETED", 2, "08:30", "08:00", "09:00"),
        row("COMPLETED", 1, "07:00", "08:00", "09:00") | {"JobID": 2},
        row("COMPLETED", 3, "10:00", "10:00", "11:00"),  # the id is used again
    ]
    exports = [[each] for each in rows] if apart else [rows]
    jobs = parse(*(sacct(*export, without=without) for export in exports)).jobs
    minutes = dict(zip(jobs.num_cores, jobs.run_seconds / 60, strict=True))
    assert minutes == {8: 10, 4: 20, 2: 30, 1: 60, 3: 60}
    rest = jobs.set_index("num_cores").loc[2]
    assert rest.submit_time == rest.start_time == utc("2026-03-01T08:30:00")


RUNNING = {"State": "RUNNING", "End": "Unknown", "Elapsed": "90-00:00:00"}


@pytest.mark.parametrize(
    ("row", "hours", "note"),
    [
        ({"Elapsed": "11-00:00:00"}, 1, "End minus Start was used"),
        (RUNNING | {"Timelimit": "02:00:00"}, 2, "billed up to that limit"),
        (RUNNING | {"Timelimit": "UNLIMITED"}, 90 * 24, "over 30 days"),
    ],
)
def test_doubtful_slurm_times_are_stated(parse, row, hours, note):
    parsed = parse(sacct(row))
    assert (parsed.job["run_seconds"], noted(parsed, note)) == (hours * 3600, 1)
    assert parsed.job["finish_time"].timestamp() == T0 + hours * 3600


def test_truncated_exports_bill_their_overlap_once(parse):
    def export(start, end):
        return sacct({"Start": f"2026-03-01T{start}:00", "End": f"2026-03-01T{end}:00"}, without=["Elapsed"])

    parsed = parse(export("08:15", "09:00"), export("08:00", "08:45"), export("08:20", "08:30"))
    assert (parsed.column("run_seconds"), parsed.ledger.skipped) == ([900, 2700], {"duplicate": 1})
    assert (parsed.column("start_time")[0].timestamp(), noted(parsed, "--truncate")) == (T0 + 2700, 1)


def test_ncpus_beats_a_cut_alloctres(parse):
    assert parse(sacct({"NCPUS": 128, "AllocTRES": "billing=128,cpu=12"}).rstrip()).job["num_cores"] == 128


def test_only_cells_with_commas_are_quoted(parse):
    job = parse(sacct({"AllocTRES": '"cpu=32,mem=64G"'}, delimiter="\t")).job
    assert (job["num_cores"], job["max_mem_gb"]) == (32, 64)


@pytest.mark.parametrize(
    ("usage", "peak_gb"),
    [
        ({"MaxRSS": "1G"}, 100),
        ({"MaxRSS": "40G", "AveRSS": "2G"}, 200),
        ({"MaxRSS": "40G"}, None),
        ({"MaxRSS": "500G"}, 50_000),
    ],
)
def test_one_heavy_rank_does_not_stand_for_all(parse, small_chunks, usage, peak_gb):
    small_chunks()
    rows = (
        row
        for n in range(1, 60)
        for row in (
            {"JobID": n, "ReqMem": "480G"},
            {"JobID": f"{n}.batch", "NTasks": 1, "MaxRSS": "1M"},
            {"JobID": f"{n}.0", "NTasks": 100, **usage},
        )
    )
    assert parse(sacct(*rows)).column("used_mem_gb") == [peak_gb] * 59


def test_sacct_saved_by_a_spreadsheet_with_commas(parse):
    job = parse(sacct({"AllocTRES": '"cpu=4,mem=8G,node=1"', "JobName": '"a,""b"""'}, delimiter=",")).job
    assert (job["num_cores"], job["requested_mem_gb"]) == (4, 8)


def test_unquoted_commas_late_in_an_export_make_the_row_invalid(parse):
    rows = [{"JobID": n, "NodeList": "n[1,3]" if n == 30 else "n1", "JobName": "x"} for n in range(1, 31)]
    parsed = parse(sacct(*rows, delimiter=","))
    assert (parsed.ledger.jobs, parsed.ledger.invalid) == (29, 1)


@pytest.mark.parametrize("both_columns", [False, True])
def test_tasks_are_billed_once_when_one_export_has_only_raw_ids(parse, both_columns):
    running = {"State": "RUNNING", "End": "Unknown", "Elapsed": "00:10:00"}
    later = {"Start": "2026-03-01T08:30:00", "Elapsed": "00:30:00"}
    jobs = [("10_1", 11, {}), ("10_2", 12, {}), ("10_3", 10, later), ("20+1", 21, {}), ("30", 30, {})]
    named = [{"JobID": job, **({"JobIDRaw": raw} if both_columns else {}), **rest} for job, raw, rest in jobs]
    raw = [{"JobIDRaw": raw, **rest} for _, raw, rest in [*jobs, ("", 40, {"Submit": "2026-03-01T07:00:00"})]]
    named[0], raw[2] = named[0] | running, raw[2] | running
    parsed = parse(sacct(*named), sacct(*raw, without=["JobID"]))
    assert (parsed.ledger.skipped, set(parsed.column("state"))) == ({"duplicate": 5}, {"COMPLETED"})
    assert sorted(parsed.column("run_seconds")) == [1800, *[3600] * 5]
