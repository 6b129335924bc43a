import pytest

import pipeline
from tests.costing.support import DAY, configure, job, random_jobs, table
from tests.render.support import FULL_BILL, HOSTILE


@pytest.fixture(scope="session")
def fortnight():
    """Two weeks of every kind of job, a few of which fit no instance."""
    jobs = random_jobs(6, 1100, 14 * DAY)
    usual = [
        row for row in jobs if row["max_mem_gb"] < 1000 and row["gpu_model"] != "H100" and row["num_gpus"] < 9
    ]
    return table(*usual, *[job(DAY, mem=9000)] * 2)


@pytest.fixture(scope="session")
def full(fortnight, tmp_path_factory):
    """A report with every section, and its folder."""
    folder = tmp_path_factory.mktemp("full")
    return pipeline.report(fortnight, folder, configure(tmp_path_factory.mktemp("prices"), FULL_BILL)), folder


@pytest.fixture(scope="session")
def hostile(fortnight, tmp_path_factory):
    """A folder of every output, from jobs and scenarios whose names try to be markup."""
    folder = tmp_path_factory.mktemp("hostile")
    names = [HOSTILE[row % len(HOSTILE)] for row in range(len(fortnight))]
    jobs = fortnight.assign(queue=names, project=names, state=names, job_id="=2+2")
    config = configure(tmp_path_factory.mktemp("prices"), {"sensitivity.enabled": False})
    report = pipeline.report(jobs, folder, config)
    return report, pipeline.compare(jobs, dict.fromkeys(HOSTILE, config), folder), folder
