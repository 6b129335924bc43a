"""Damaged, overlapping and misleading records that could pass for a plausible job."""

import pytest

from tests.logs.builders import T0, lsf, pbs, sacct, sge

RECORDS = {
    "lsf": lambda job, cores: lsf(job, hosts=[f"{cores}*a"]),
    "pbs": lambda job, cores: pbs(job, exec_host=f"a/0*{cores}"),
    "sge": lambda job, cores: sge(job, slots=cores, pe="smp"),
    "jobcomp": lambda job, cores: (
        f"JobId={job} UserId=u(1) GroupId=g(1) Name=x JobState=COMPLETED StartTime=2026-03-01T08:00:00 "
        f"EndTime=2026-03-01T09:00:00 NodeCnt=1 ProcCnt={cores} WorkDir=/x\n"
    ),
    "vovsql": lambda job, cores: f" {job} {T0} {T0} {T0 + 60} {{CORES/{cores} RAM/9}} 0 9 1 1 0\n",
}


def noted(parsed, words):
    return sum(each.jobs for each in parsed.ledger.assumptions if words in each.text)


@pytest.mark.parametrize("form", RECORDS)
def test_a_lost_newline_loses_no_job(parse, form):
    record = RECORDS[form]
    parsed = parse(record(1, 4).rstrip() + record(2, 64) + record(3, 1))
    assert (parsed.column("num_cores"), parsed.ledger.invalid) == ([4, 64, 1], 0)


@pytest.mark.parametrize("hole", ["", "\0" * 9])
@pytest.mark.parametrize("form", RECORDS)
def test_a_whole_record_survives_a_cut_one_before_it(parse, form, hole):
    record = RECORDS[form]
    cut, cuts = record(2, 4), range(12, len(record(2, 4)))
    log = record(1, 4) + "".join(cut[:size] + hole + record(1000 + size, 64) for size in cuts)
    cores = parse(log).column("num_cores")
    assert (cores.count(64), set(cores)) == (len(cuts), {4, 64})


def test_exclusive_jobs_take_the_size_of_like_hosts(parse):
    log = "".join(lsf(n, options=0x40, hosts=[host]) for n, host in enumerate(["n01", "n03", "big1"], 1))
    parsed = parse(log + lsf(4, hosts=["64*n02"]) + lsf(5, hosts=["16*n03"]))
    assert parsed.column("num_cores") == [64, 16, 1, 64, 16]
    assert (noted(parsed, "given whole hosts"), noted(parsed, "do not show how large")) == (2, 1)


def test_an_exclusive_job_holds_the_hosts_of_its_tasks(parse):
    job = {"slots": 2, "pe": "mpi", "category": "-l exclusive=true"}
    log = sge(1, slots=32, pe="smp") + sge(2, host="b", slots=16, pe="smp")
    assert parse(log + sge(3, host="b", pe_task="1.b", **job) + sge(3, **job)).column("num_cores")[2] == 48


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("ending", [pbs(), "03/01/2026 09:00:00;R;1.srv;\n"])
def test_a_late_empty_rerun_does_not_lengthen_a_run(parse, small_chunks, chunked, ending):
    if chunked:
        small_chunks()
    gap = "".join(pbs(job, kind="Q") for job in range(2, 100))
    started = pbs(kind="S", stamp="03/01/2026 08:00:00", end=None)
    assert parse(gap.join([started, ending, "03/03/2026 09:00:00;R;1.srv;\n"])).job["run_seconds"] == 3600


def test_a_job_deleted_after_its_requeue_ran_only_until_the_requeue(parse):
    job = {"asked": {"select": "1:ncpus=1"}, "used": {"walltime": "01:00:00"}}
    assert parse(pbs(kind="R", **job) + pbs(end=T0 + 86_400, **job)).job["run_seconds"] == 3600


def test_the_domain_of_a_pbs_server_makes_no_second_run(parse):
    assert parse(pbs("1.srv.example.org") + pbs("1.srv") + pbs("1.other")).ledger.jobs == 2


def test_exec_vnode_is_the_last_source_of_memory_and_gpus(parse):
    job = parse(pbs(exec_vnode="(a:ncpus=1:mem=8gb:ngpus=2)+(b[0]:ngpus=1+b[1]:mem=4194304kb)")).job
    assert (job["max_mem_gb"], job["num_gpus"]) == (12, 3)


def test_grid_engine_scopes_and_num_proc(parse):
    scoped = sge(1, slots=32, pe="mpi", category="-scope master -l h_vmem=64G -scope slave -l h_vmem=1G")
    parsed = parse(scoped + sge(2, category="-l num_proc=16,h_vmem=1G"))
    assert (parsed.column("num_cores"), parsed.column("max_mem_gb")) == ([32, 16], [95, 1])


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


@pytest.mark.parametrize("before", ["+b/0", "    Resource_List.mem", "    Resource_List.ngpus"])
def test_a_cut_qstat_listing_gives_no_smaller_job(parse, before):
    block = (
        f"Job Id: 1.srv\n    job_state = F\n    stime = {T0}\n    resources_used.walltime = 01:00:00\n"
        "    exec_host = a/0*8+b/0*8\n    Resource_List.mem = 4gb\n    Resource_List.ngpus = 2\n\n"
    )
    parsed = parse(block + block.replace("1.srv", "2.srv").partition(before)[0])
    assert (parsed.column("num_cores"), parsed.ledger.invalid) == ([16], 1)


def test_a_log_passed_over_in_a_folder_is_flagged(parse, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    files = [sacct({}).encode(), sacct({}).encode("utf-16"), b"PK\x03\x04", b"PAR1"]
    for number, data in enumerate(files):
        (folder / str(number)).write_bytes(data)
    assert [file.unpriceable for file in parse(folder).ledger.files] == [False, True, True, False]


def daily(jobs, hour=8, **more):
    """sacct rows: job n runs for an hour on day n."""
    names = ("Submit", "Start", "End")
    return sacct(
        *(
            {
                "JobID": n,
                **{name: f"2026-03-{n:02}T{hour + at:02}:00:00" for at, name in enumerate(names, -1)},
                **more,
            }
            for n in jobs
        )
    )


@pytest.mark.parametrize(("named", "unnamed"), [([3, 4], range(1, 7)), ([5, 6], range(1, 5))])
def test_an_export_without_the_cluster_column_is_no_second_cluster(parse, named, unnamed):
    assert parse(daily(named, Cluster="north"), daily(unnamed)).column("cluster") == ["north"] * 6


def test_the_unnamed_export_keeps_its_assumed_gpus(parse):
    parsed = parse(
        daily([1], Partition="gpu"), daily([2], Cluster="north", AllocTRES="cpu=1,gres/gpu=2,node=1")
    )
    assert (parsed.column("num_gpus"), parsed.column("cluster")) == ([1, 2], ["north"] * 2)


def test_a_name_from_the_config_is_not_lent_to_other_logs(parse):
    parsed = parse(daily([1]), daily([2]), settings=["site.clusters={north: '*log0'}"])
    assert parsed.column("cluster") == ["north", None]


def test_exports_of_the_same_days_that_share_no_job_are_two_clusters(parse):
    parsed = parse(daily([1, 3], Cluster="north"), daily([2, 4]))
    assert parsed.column("cluster") == ["north", "north", None, None]


def test_exports_made_in_two_zones_are_billed_once(parse):
    parsed = parse(daily(range(1, 6)), daily(range(2, 8), hour=3))
    assert sorted(parsed.column("job_id")) == list("1234567")
    assert parsed.ledger.skipped == {"duplicate": 4} and noted(parsed, "different time zones") == 4


def test_the_live_dumps_in_two_zones_are_billed_once(parse, shared):
    utc, new_york = (shared / f"logs/slurm/live/sacct_P_fields{name}.txt" for name in ("", "_tz_new_york"))
    assert parse(utc, new_york).ledger.jobs == parse(utc).ledger.jobs


def test_jobs_that_recur_on_the_hour_are_no_copies(parse):
    files = ("".join(daily(range(1, 6), hour) for hour in hours) for hours in ((8, 10), (12, 14)))
    assert parse(*files).ledger.jobs == 20


def test_a_few_like_reruns_among_other_jobs_are_no_copies(parse):
    reruns = [1, 10, 20]
    assert parse(daily([*reruns, 2, 3, 4, 5]), daily([*reruns, 6, 7, 8, 9], 12)).ledger.jobs == 14


def test_exports_in_three_zones_and_a_run_that_has_since_finished(parse):
    running = daily(range(1, 6), 2) + daily([6], 2, State="RUNNING", End="Unknown", Elapsed="00:10:00")
    parsed = parse(running, daily(range(1, 7), 9), daily(range(1, 7), 19))
    assert parsed.column("run_seconds") == [3600] * 6


def test_a_task_joins_a_job_that_waited(parse):
    job = {"slots": 8, "pe": "mpi"}
    task = sge(host="b", pe_task="1.b", submit=T0 + 5, start=T0 + 6, cpu=500, **job)
    found = parse(task + sge(submit=T0 - 9000, **job)).job
    assert (found["num_hosts"], found["cpu_seconds"]) == (2, 510)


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


def test_a_logged_suspension_is_not_billed_in_pbs_pro(parse):
    def ran(job):
        return pbs(job, end=T0 + 39_600, used={"walltime": "01:00:00"}, asked={"select": "1:ncpus=1"})

    parsed = parse(
        "03/01/2026 08:30:00;z;1.srv;resources_used.walltime=00:30:00\n", ran("1.srv") + ran("2.srv")
    )
    assert parsed.column("run_seconds") == [3600, 39_600]


@pytest.mark.parametrize(
    ("record", "shape"),
    [
        (pbs(exec_host="a/0-3+b/0-3", asked={"gres": "scratch:9%gpu:2"}), (8, 2, 4)),
        (pbs(asked={"mppwidth": 48, "mppdepth": 2, "mppnppn": 12}), (96, 4, 0)),
        (pbs(node_exclusive="True"), (32, 1, 0)),
        (pbs(asked={"nodes": "1:ppn=1#excl"}), (32, 1, 0)),
    ],
)
def test_rarer_torque_requests(parse, record, shape):
    job = parse(record, settings=["site.host_cores={a: 32}"]).job
    assert (job["num_cores"], job["num_hosts"], job["num_gpus"]) == shape


def test_sacct_saved_by_a_spreadsheet_with_commas(parse):
    job = parse(sacct({"AllocTRES": '"cpu=4,mem=8G,node=1"', "JobName": '"a,""b"""'}, delimiter=",")).job
    assert (job["num_cores"], job["requested_mem_gb"]) == (4, 8)


def test_unquoted_commas_late_in_an_export_make_the_row_invalid(parse):
    rows = [{"JobID": n, "NodeList": "n[1,3]" if n == 30 else "n1", "JobName": "x"} for n in range(1, 31)]
    parsed = parse(sacct(*rows, delimiter=","))
    assert (parsed.ledger.jobs, parsed.ledger.invalid) == (29, 1)


def test_a_token_default_request_does_not_turn_megabytes_into_gigabytes(parse):
    asked = [100] * 6 + [16_384] * 4
    log = "".join(lsf(n, effective=f"rusage[mem={mb}]", peak_kb=2 * 2**20) for n, mb in enumerate(asked, 1))
    assert parse(log).column("requested_mem_gb") == [mb / 1024 for mb in asked]


def test_a_tasks_absurd_cpu_time_is_left_empty(parse):
    job = {"slots": 2, "pe": "mpi"}
    assert parse(sge(pe_task="1.b", cpu=10**25, **job) + sge(**job)).job["cpu_seconds"] is None
