import json

import pytest

from tests.baselines.figures import EXPECTED, NAMES, demo_jobs, figures


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    return demo_jobs(tmp_path_factory.mktemp("demo"))


@pytest.mark.parametrize("name", NAMES)
def test_the_demos_figures_have_not_drifted(jobs, name):
    assert figures(jobs, name) == pytest.approx(json.loads(EXPECTED.read_text())[name], rel=1e-6, abs=1e-6)
