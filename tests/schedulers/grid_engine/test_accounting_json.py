import json

import pytest

from tests.logs.builders import NOON, picked


@pytest.mark.parametrize("group", ["usage", "eusage"])
def test_ocs_tasks_and_usage(parse, group):
    job = {"job_number": 3, "qname": "q", "hostname": "n1", "granted_pe": "mpi", "slots": 4}
    job |= {"start_time": NOON * 10**6 + 999_999, "end_time": (NOON + 60) * 10**6}
    job["usage"] = {group: {"cpu": 1.25, "maxrss": 2.0**34}}
    parsed = parse(
        f"# Version: 9\n{json.dumps(job | {'pe_taskid': '1.n2', 'hostname': 'n2'})}\n{json.dumps(job)}\n"
    )
    assert picked(parsed, "num_cores", "run_seconds", "cpu_seconds", "used_mem_gb") == (4, 60, 2.5, 32)
