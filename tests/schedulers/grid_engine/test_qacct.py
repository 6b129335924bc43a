import pytest

from tests.logs.builders import picked


def qacct_record(start, end, **changed):
    attributes = {
        **{"qname": "all.q", "hostname": "n1", "jobnumber": 4, "taskid": "undefined"},
        **{"qsub_time": "Mon Mar  2 11:00:00 2026", "granted_pe": "mpi", "slots": 8, "failed": 0},
        **{"start_time": f"Mon Mar  2 12:{start:02}:00 2026", "end_time": f"Mon Mar  2 12:{end:02}:00 2026"},
        **{"ru_maxrss": "2.000MB", "cpu": "10.000s", "maxvmem": "3.000GB"},
    } | changed
    return "=" * 62 + "\n" + "".join(f"{key:<13}{value}\n" for key, value in attributes.items())


def test_qacct_tells_tasks_from_reruns_across_files(parse):
    tasks = qacct_record(1, 4, hostname="n2") + qacct_record(5, 10, hostname="n3")
    parsed = parse(tasks, qacct_record(0, 10, failed="25  : rescheduling") + qacct_record(20, 25))
    assert parsed.ledger.skipped == {"step": 2}
    assert (parsed.column("run_seconds"), parsed.column("state")) == ([600, 300], ["REQUEUED", "COMPLETED"])
    assert (parsed.column("num_hosts"), parsed.column("cpu_seconds")) == ([3, None], [30, 10])


@pytest.mark.parametrize("printed", ["2.000MB", "2097152"])
def test_qacct_prints_ru_maxrss_as_a_count_of_kilobytes(parse, printed):
    assert parse(qacct_record(0, 1, ru_maxrss=printed)).job["used_mem_gb"] == 2


@pytest.mark.parametrize("start", ["03/02/2026 12:00:00.250", "2026-03-02 12:00:00.250000"])
def test_qacct_of_univa_and_open_cluster_scheduler(parse, start):
    log = qacct_record(0, 5, start_time=start, pe_taskid="NONE", maxrss="1.500G")
    parsed = parse(log + qacct_record(0, 6, pe_taskid="1.n1", ru_maxrss=0) + "Total System Usage\n")
    assert picked(parsed, "run_seconds", "used_mem_gb") == (300, 1.5)
