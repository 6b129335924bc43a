import json

import pytest

from tests.logs.builders import NOON


def sacct_job(job_id, wrap=lambda number: number, **changed):
    def step(peak, seconds):
        used = {"total": [{"type": "mem", "id": 2, "count": peak}]}
        return {"tres": {"requested": used}, "time": {"total": {"seconds": seconds, "microseconds": 500_000}}}

    granted = [
        ("cpu", "", 8),
        ("mem", "", 2048),
        ("energy", "", -2),
        ("gres", "gpu:a100", 2),
        ("gres", "gpu", 2),
    ]
    return {
        "account": 'a "}] lab\\',
        "allocation_nodes": 1,
        "association": {"account": "lab"},
        "array": {"job_id": 5, "task_id": wrap(job_id)},
        "job_id": job_id,
        "time": {"submission": NOON, "start": NOON, "end": NOON + 60, "elapsed": 60, "limit": wrap(10)},
        "steps": [step(2**30, 10), step(2**29, 20)],
        "tres": {
            "allocated": [{"type": kind, "name": name, "count": count} for kind, name, count in granted]
        },
    } | changed


@pytest.mark.parametrize("indent", [None, 2])
def test_sacct_json_of_old_and_new_releases_in_one_file(parse, indent):
    new = sacct_job(2, lambda number: {"set": True, "infinite": False, "number": number})
    parsed = parse(
        "".join(json.dumps({"jobs": [job], "errors": []}, indent=indent) for job in (sacct_job(1), new))
    )
    assert (parsed.column("job_id"), parsed.ledger.invalid) == (["5_1", "5_2"], 0)
    wanted = {"num_cores": 8, "max_mem_gb": 2, "num_gpus": 2, "gpu_model": "a100", "used_mem_gb": 1}
    wanted |= {"cpu_seconds": 31, "time_limit_seconds": 600, "project": 'a "}] lab\\'}
    assert {name: parsed.column(name) for name in wanted} == {
        name: [each] * 2 for name, each in wanted.items()
    }


def test_a_json_value_of_the_wrong_type_costs_one_record(parse):
    parsed = parse(json.dumps({"jobs": [sacct_job(1), sacct_job(2, time="soon"), sacct_job(3)]}))
    assert (parsed.column("job_id"), parsed.ledger.invalid) == (["5_1", "5_3"], 1)
