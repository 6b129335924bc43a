import pytest

import pipeline
from tests.costing.support import DAY, configure, random_jobs, table
from tests.render.support import FULL_BILL, HOSTILE


@pytest.fixture(scope="session")
def fortnight():
    """Two weeks of every kind of job, a few of which fit no instance."""
    return table(*random_jobs(6, 900, 14 * DAY))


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
