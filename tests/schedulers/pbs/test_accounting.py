import pytest

from tests.logs.builders import T0, pbs


@pytest.mark.parametrize(
    ("fields", "cores", "hosts"),
    [
        ({"exec_host": "a/7+a/6+b/0", "asked": {"nodes": "2", "ncpus": 1}}, 3, 2),
        ({"exec_host": "a/0-3,7+b/0-7"}, 13, 2),
        ({"exec_host": "a/0*8+a/1*8+b/3", "asked": {"select": "2:ncpus=8+1", "nodect": 3}}, 17, 2),
        ({"exec_host": "a/0", "asked": {"ncpus": 16}}, 16, 1),
        ({"exec_host": "a/0", "total_execution_slots": 20}, 20, 1),
        ({"exec_host": None, "asked": {"nodes": "2:ppn=8:fast+n7:ppn=4"}}, 20, 3),
        ({"exec_host": None, "asked": {"procs": 12}}, 12, None),
    ],
)
def test_cores_and_hosts(parse, fields, cores, hosts):
    job = parse(pbs(**fields)).job
    assert (job["num_cores"], job["num_hosts"]) == (cores, hosts)


def test_a_slot_number_is_one_core_and_a_mismatch_is_reported(parse):
    parsed = parse(pbs(exec_host="a/4", asked={"nodes": "1:ppn=4"}))
    assert parsed.job["num_cores"] == 1
    assert [each.jobs for each in parsed.ledger.assumptions if "exec_host" in each.text] == [1]


@pytest.mark.parametrize(
    ("asked", "gib"),
    [
        ({"mem": "16gb"}, 16),
        ({"mem": 2**30}, 1),
        ({"mem": "128MW"}, 1),
        ({"mem": "512M"}, 0.5),
        ({"mem": "2gb", "pmem": "1gb"}, 4),
        ({"mem": "8gb", "pmem": "1gb"}, 8),
        ({"select": "2:ncpus=2:mem=16GB", "mem": "32gb"}, 32),
        ({"select": "3:ncpus=1:mem=2gb+ncpus=1:mem=1gb"}, 7),
        ({"select": "1:ncpus=4", "pmem": "1gb"}, None),
    ],
)
def test_memory_of_four_cores(parse, asked, gib):
    assert parse(pbs(exec_host="a/0-3", asked=asked)).job["requested_mem_gb"] == gib


@pytest.mark.parametrize(
    ("fields", "gpus"),
    [
        ({"asked": {"ngpus": 4, "select": "2:ncpus=1:ngpus=2"}}, 4),
        ({"asked": {"select": "2:ncpus=8:ngpus=1+1:ncpus=4"}}, 2),
        ({"asked": {"nodes": "2:ppn=1:gpus=2:shared"}}, 4),
        ({"asked": {"gpu": 2}}, 2),
        ({"exec_gpus": "a-gpu/0+a-gpu/1+b-gpu/0"}, 3),
        ({"asked": {"ngpus": 0}}, 0),
    ],
)
def test_gpus(parse, fields, gpus):
    assert parse(pbs(**fields)).job["num_gpus"] == gpus


def test_each_duration_has_its_own_form(parse):
    job = parse(pbs(used={"cput": 5400, "walltime": "01:00:00"}, asked={"walltime": "100:00:00"})).job
    assert (job["cpu_seconds"], job["time_limit_seconds"]) == (5400, 360_000)


@pytest.mark.parametrize(
    ("fields", "project"),
    [
        ({"project": '"deep sea start=1"'}, "deep sea start=1"),
        ({"project": "_pbs_project_default", "account": '"A1"'}, "A1"),
        ({"account": "two words", "jobname": "it's;here"}, "two words"),
        ({"jobname": '"open', "account": "A1"}, "A1"),
    ],
)
def test_quotes_and_blanks(parse, fields, project):
    job = parse(pbs(**fields)).job
    assert (job["project"], job["run_seconds"]) == (project, 3600)


def test_only_runs_are_billed(parse):
    parsed = parse(
        "".join(pbs(kind=kind) for kind in "QDACTaMzrsLucePpUYBFKk")
        + pbs("2[].srv")
        + pbs("2[7].srv")
        + pbs("3.srv", start=0)
        + pbs("4.srv", exec_host=None, session=0)
    )
    assert parsed.column("job_id") == ["2[7].srv"]
    assert parsed.ledger.skipped == {"other_event": 22, "array_parent": 1, "never_started": 2}


def test_pbs_pro_reruns_are_billed_once_each(parse):
    rerun = pbs(kind="R", end=T0 + 100)
    parsed = parse(rerun + rerun + pbs(start=T0 + 600))
    assert (parsed.column("state"), parsed.column("run_seconds")) == (["REQUEUED", "COMPLETED"], [100, 3000])


@pytest.mark.parametrize("files", [1, 2])
def test_a_torque_rerun_lasts_from_its_start_record_to_its_empty_one(parse, small_chunks, files):
    small_chunks()
    started = pbs(kind="S", stamp="03/01/2026 23:50:00", exec_host="a/0-7", end=None, Exit_status=None)
    others = "".join(pbs(job) for job in range(2, 100))
    rest = "03/02/2026 00:10:00;R;1.srv;\n03/02/2026 00:10:00;R;777.srv;\n"
    rest += pbs(kind="S", stamp="03/02/2026 00:20:00", start=T0 + 1800, end=None)
    rest += pbs(stamp="03/02/2026 00:50:00", start=T0 + 1800)
    parsed = parse(*([started + others + rest] if files == 1 else [started + others, rest]))
    runs = parsed.jobs.query("job_id == '1.srv'")[["state", "num_cores", "run_seconds"]]
    assert runs.to_numpy().tolist() == [["COMPLETED", 1, 1800], ["REQUEUED", 8, 1200]]
    assert parsed.ledger.skipped == {"other_event": 3}


def _started(job, stamp="03/01/2026 08:00:00", **more):
    return pbs(job, "S", stamp, end=None, Exit_status=None, **more)


@pytest.mark.parametrize("chunk_bytes", [300, 2000, 10**6])
def test_a_start_without_an_end_is_a_running_job(parse, small_chunks, chunk_bytes):
    small_chunks(chunk_bytes)
    log = "".join(
        map(_started, ("1.running", "2.deleted", "3.ended", "4.restarted", "5.rerun", "6[].parent"))
    )
    log += _started("7.lost", asked={"walltime": "02:00:00"}) + "".join(pbs(job) for job in range(10, 40))
    log += "03/01/2026 09:00:00;D;2.deleted;requestor=ann\n03/01/2026 09:00:00;D;3.ended;requestor=ann\n"
    log += pbs("3.ended") + pbs("5.rerun", "R") + _started("5.rerun", "03/01/2026 09:00:00", start=T0 + 3600)
    log += _started("4.restarted", "03/01/2026 09:30:00", start=T0 + 5400)
    log += pbs("4.restarted", stamp="03/01/2026 10:00:00", start=T0 + 5400, end=T0 + 7200)
    parsed = parse("03/03/2026 08:00:00;Q;99.srv;queue=normal\n", log)
    runs = parsed.jobs.query("job_id.str.contains('[a-z]')")[["job_id", "state", "run_seconds"]]
    assert sorted(runs.to_numpy().tolist()) == [
        ["1.running", "RUNNING", 48 * 3600],
        ["2.deleted", "CANCELLED", 3600],
        ["3.ended", "COMPLETED", 3600],
        ["4.restarted", "COMPLETED", 1800],
        ["5.rerun", "REQUEUED", 3600],
        ["5.rerun", "RUNNING", 47 * 3600],
        ["7.lost", "RUNNING", 7200],
    ]


def test_torque_asks_for_memory_by_vmem_or_by_task_groups(parse):
    groups = "-L tasks=2:lprocs=4:memory=8gb:gpus=1:usecores -L tasks=1:memory=1gb"
    log = pbs(1, asked={"vmem": "6gb"}) + pbs(2, exec_host="a/0-3", asked={"pvmem": "2gb"})
    log += pbs(3, asked={"vmem": "6gb", "mem": "2gb"})
    log += pbs(4, exec_host="a/0-8", asked={"walltime": 9999}, **{"Resource_Request_2.0": groups})
    listing = {"job_state": "R", "start_time": "Sun Mar  1 08:00:00 2026", "exec_host": "a/0-8"}
    listing |= {"resources_used.walltime": "01:00:00", "req_information.task_count.0": 2}
    listing |= {"req_information.memory.0": "8388608kb", "req_information.gpus.0": 1}
    parsed = parse(
        log, "Job Id: 5\n" + "".join(f"    {key} = {value}\n" for key, value in listing.items()) + "\n"
    )
    assert parsed.column("requested_mem_gb") == [6, 8, 2, 17, 16]
    assert parsed.column("num_gpus") == [0, 0, 0, 2, 2]


@pytest.mark.parametrize(
    ("status", "torque", "pro"),
    [
        (0, "COMPLETED", "COMPLETED"),
        (-11, "TIMEOUT", "REQUEUED"),
        (-29, "FAILED", "TIMEOUT"),
        (271, "CANCELLED", "CANCELLED"),
    ],
)
def test_states_by_dialect(parse, status, torque, pro):
    log = pbs(1, Exit_status=status) + pbs(2, Exit_status=status, asked={"select": "1"})
    assert parse(log).column("state") == [torque, pro]


def test_partition_and_features_can_name_gpus(parse):
    log = pbs(1, asked={"partition": "gpu:x=1"}) + pbs(2, asked={"nodes": "1:ppn=1:K40c", "feature": "big"})
    parsed = parse(log, settings=["site.gpus={k40c: {count: 2, model: K40}}"])
    assert parsed.column("partition") == ["gpu", None]
    assert parsed.column("features") == [None, "K40c,big"]
    assert (parsed.column("num_gpus"), parsed.assumed("site.gpus")) == ([0, 2], 1)


def test_a_record_cut_before_its_end_time_is_invalid(parse):
    line = pbs(2)
    cuts = range(1, line.index(" Exit_status"))
    ledger = parse(pbs(1) + "".join(line[:cut] + "\n" for cut in cuts)).ledger
    assert (ledger.jobs, ledger.invalid) == (1, len(cuts))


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


def test_a_start_with_no_end_that_cannot_be_priced_is_invalid(parse):
    started = pbs(1, "S", stamp="03/01/2026 08:00:00", end=None, exec_host="a/0*x")
    parsed = parse(pbs(3), started + pbs(2))
    assert (parsed.column("job_id"), parsed.ledger.skipped) == (["3", "2"], {})
    assert [file.invalid for file in parsed.ledger.files] == [0, 1] and parsed.ledger.incomplete
    heading, reason, record = parsed.sidecars["log1.invalid_records.txt"].splitlines()
    assert heading == b"# put together from several records"
    assert b"core count" in reason and b"exec_host=a/0*x" in record
