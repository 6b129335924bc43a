import pytest

from tests.logs.builders import T0, sge, utc


@pytest.mark.parametrize(
    ("category", "gib"),
    [
        ("-l h_vmem=2G -pe smp 2-8", 8),
        ("-l h_vmem=1g", 4e9 / 2**30),
        ("-l h_vmem=1073741824", 4),
        ("-l h_vmem=8G,m_mem_free=1.5G", 6),
        ("-l h_vmem=INFINITY,s_vmem=1G", 4),
        ("-l h_rt=1:00:00,arch=x:y,h_vmem=1G", 4),
        ("-soft -l h_vmem=9G -hard -l mem=1G", 4),
        ("-scope global -hard -l h_vmem=1G -soft -l m_mem_free=5G", 4),
        ("-U h_vmem=2G", None),
    ],
)
def test_memory_of_four_slots(parse, category, gib):
    job = parse(sge(slots=4, pe="smp", category=category)).job
    assert (job["num_cores"], job["requested_mem_gb"]) == (4, gib)


def test_resource_names_and_scopes_are_stated_settings(parse):
    log = sge(slots=4, pe="smp", category="-l h_vmem=9G,ram=2G,gpu=1,cuda=2")
    default = parse(log)
    assert (default.job["max_mem_gb"], default.job["num_gpus"]) == (36, 1)
    chosen = {
        "memory_resources": "[ram]",
        "memory_scope": "job",
        "gpu_resources": "[cuda]",
        "gpu_scope": "slot",
    }
    parsed = parse(log, settings=[f"site.grid_engine.{key}={value}" for key, value in chosen.items()])
    assert (parsed.job["max_mem_gb"], parsed.job["num_gpus"]) == (2, 8)
    assert [parsed.assumed(f"site.grid_engine.{key}") for key in chosen] == [1] * 4


def test_a_file_may_hold_seconds_milliseconds_and_microseconds(parse):
    scales = [1, 1000, 10**6]
    log = "".join(sge(n, submit=T0 * n, start=T0 * n, finish=(T0 + 60) * n + n // 2) for n in scales)
    assert parse(log).column("finish_time") == [utc("2026-03-01T08:01:00")] * 3


def test_old_lines_and_univa_lines(parse):
    univa = ":0:0:NONE:NONE:2147483648:5:host:/w:qsub a\xffb:60.5"
    log = sge(1, tail="", peak_kb=2**20) + sge(2, tail=univa, peak_kb=1, category="-l h_rt=0:10:00")
    parsed = parse(log.encode("latin-1"))
    assert (parsed.column("used_mem_gb"), parsed.column("time_limit_seconds")) == ([1, 2], [None, 600])


def test_hosts_are_known_only_where_the_log_shows_them(parse):
    log = sge(1) + sge(2, pe="smp", slots=8) + sge(3, pe="mpi", slots=8)
    assert parse(log).column("num_hosts") == [1, 1, None]


def test_tasks_add_usage_and_hosts_once_and_no_cost(parse):
    job = {"pe": "mpi", "slots": 12, "peak_kb": 2**20, "task": 3}
    tasks = "".join(sge(host=host, pe_task=f"1.{host}", start=T0 + 1, cpu=100, **job) for host in "bc")
    rerun = sge(start=T0 + 9000, finish=T0 + 9100, **job)
    parsed = parse(tasks, sge(**job) + rerun, tasks)
    columns = ["job_id", "num_cores", "num_hosts", "cpu_seconds", "used_mem_gb"]
    assert parsed.jobs[columns].fillna(0).to_numpy().tolist() == [
        ["1.3", 12, 3, 210, 3],
        ["1.3", 12, 0, 10, 1],
    ]
    assert parsed.ledger.skipped == {"step": 4}


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({"exit_status": 3}, "FAILED"),
        ({"failed": 25}, "REQUEUED"),
        ({"failed": 100}, "CANCELLED"),
        ({"failed": 37, "category": "-l h_rt=3600"}, "TIMEOUT"),
        ({"failed": 37, "category": "-l h_rt=86400"}, "FAILED"),
    ],
)
def test_states(parse, fields, state):
    assert parse(sge(**fields)).job["state"] == state


def test_a_start_of_zero_is_not_a_run(parse):
    assert parse(sge(start=0, failed=26)).ledger.skipped == {"never_started": 1}


def test_grid_engine_scopes_and_num_proc(parse):
    scoped = sge(1, slots=32, pe="mpi", category="-scope master -l h_vmem=64G -scope slave -l h_vmem=1G")
    parsed = parse(scoped + sge(2, category="-l num_proc=16,h_vmem=1G"))
    assert (parsed.column("num_cores"), parsed.column("max_mem_gb")) == ([32, 16], [95, 1])


def test_a_task_joins_a_job_that_waited(parse):
    job = {"slots": 8, "pe": "mpi"}
    task = sge(host="b", pe_task="1.b", submit=T0 + 5, start=T0 + 6, cpu=500, **job)
    found = parse(task + sge(submit=T0 - 9000, **job)).job
    assert (found["num_hosts"], found["cpu_seconds"]) == (2, 510)


def test_a_tasks_absurd_cpu_time_is_left_empty(parse):
    job = {"slots": 2, "pe": "mpi"}
    assert parse(sge(pe_task="1.b", cpu=10**25, **job) + sge(**job)).job["cpu_seconds"] is None


@pytest.mark.parametrize("name", ["a:b", "v0:aero:post", "run:1:2", "12:30:00", "::"])
def test_colons_in_a_job_name(parse, name):
    cells = sge(7, slots=4).split(":")
    assert (
        parse(":".join([*cells[:4], name, *cells[5:]]) + sge(8)).table
        == parse(sge(7, slots=4) + sge(8)).table
    )


def test_a_record_without_a_submit_time_is_not_shifted(parse):
    assert parse(sge(7, submit=0)).job["job_id"] == "7"
