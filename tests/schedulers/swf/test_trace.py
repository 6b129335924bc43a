import pytest

from pipeline.support.errors import HpccostError
from tests.logs.builders import NOON, epochs, picked


def swf(job=1, submit=100, wait=20, run=600, allocated=4, requested=4, status=1):
    return f"{job} {submit} {wait} {run} {allocated} 500 1024 {requested} 3600 2097152 {status} 7 8 -1 2 -1 -1 -1\n"


SWF_HEADER = f"; UnixStartTime: {NOON}\n; MaxNodes: 10\n; MaxProcs: 160\n"


@pytest.mark.parametrize("blank", [" ", "\t", "   "])
def test_swf_amounts_are_per_processor(parse, blank):
    parsed = parse(SWF_HEADER + swf().replace(" ", blank))
    names = ("num_cores", "requested_mem_gb", "used_mem_gb", "cpu_seconds", "cores_per_host", "num_hosts")
    assert picked(parsed, *names) == (4, 8, 4 / 1024, 2000, 16, None)
    assert picked(parsed, "user", "project", "queue", "partition") == ("7", "8", "2", None)
    assert (epochs(parsed, "start_time"), epochs(parsed, "finish_time")) == ([NOON + 120], [NOON + 720])


def test_swf_settings(parse):
    settings = ["site.swf.cores_per_processor=8", "site.swf.start_date='2026-03-02T12:00:00'"]
    parsed = parse("; MaxNodes: 10\n; MaxProcs: 10\n" + swf(wait=-1), settings=settings)
    assert picked(parsed, "num_cores", "cores_per_host", "requested_mem_gb") == (32, 8, 8)
    assert epochs(parsed, "start_time") == [NOON + 100]
    assert parsed.assumed("site.swf.start_date") == parsed.assumed("site.swf.cores_per_processor") == 1


def test_swf_epoch_times_get_no_offset(parse):
    assert epochs(parse(SWF_HEADER + swf(submit=NOON)), "submit_time") == [NOON]


def test_swf_unknowns(parse):
    lines = [swf(1, allocated=-1, requested=6), swf(2, run=-1, status=5), swf(3, allocated=-1, requested=-1)]
    parsed = parse(SWF_HEADER + "".join(lines) + swf(4, run="x"))
    assert (parsed.job["num_cores"], parsed.ledger.invalid) == (6, 1)
    assert parsed.ledger.skipped == {"never_started": 1, "size_not_logged": 1}


@pytest.mark.parametrize("preemption", ["Double", "Yes", "No"])
def test_a_preempted_swf_job_is_billed_once(parse, small_chunks, preemption):
    small_chunks()
    log = f"; Preemption: {preemption}\n{SWF_HEADER}"
    for job in range(1, 201):
        log += "" if preemption == "Yes" else swf(job, run=600)
        log += swf(job, run=400, status=2) + swf(job, submit=-1, wait=50, run=200, status=3)
    parsed = parse(log)
    assert sum(parsed.column("run_seconds")) == 200 * 600
    assert max(epochs(parsed, "finish_time")) == NOON + 720 + 50 * (preemption == "Yes")


def test_joined_swf_logs_with_different_origins_are_refused(parse):
    with pytest.raises(HpccostError, match="begin at different times"):
        parse(SWF_HEADER + swf() + "; UnixStartTime: 1500000000\n" + swf())
