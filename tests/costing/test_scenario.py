import pickle
import random
import re
from pathlib import Path

import pytest

import pipeline
from pipeline.api.loading import load_scenario
from pipeline.render.content.sentences import SENTENCES
from pipeline.settings import override
from pipeline.support.progress import silent
from tests.costing.support import DAY, configure, random_jobs, table

CHANGES = [
    {"prices.discount": 0.2},
    {"cloud.root_volume.gib": 50},
    {"savings_plans.commitments": {"compute": 3}},
    {"savings_plans.commitments": "none"},
    {"spot.max_minutes": 600},
    {"spot.interruptions_per_hour": 0.2},
    {"placement.mode": "shared"},
    {"placement.mode": "per_job"},
    {"placement.boot_seconds": 400},
    {"site.cpu_unit": "thread"},
    {"site.cores_per_host": 8},
    {"instances.speed": {"c7a": 0.8}},
    {"instances.default_gpu": "T4"},
    {"instances.memory_reserved": 0.2},
    {"workload.queues": ["long"]},
    {"workload.default_max_mem_gb": 30},
    {"workload.starttime": "2026-03-03"},
]


@pytest.fixture(scope="module")
def jobs():
    return table(*random_jobs(2, 400, 10 * DAY))


@pytest.mark.parametrize("seed", range(3))
def test_a_varied_scenario_costs_what_a_fresh_one_does(tmp_path, jobs, seed):
    config = configure(tmp_path)
    varied = load_scenario(jobs, config, silent)
    for change in random.Random(seed).sample(CHANGES, len(CHANGES)):
        config, varied = override(config, change), varied.vary(change)
        assert varied.cost == load_scenario(jobs, config, silent).cost


@pytest.mark.parametrize("change", CHANGES[:4])
def test_a_change_of_money_places_no_job_again(tmp_path, jobs, change):
    base = pipeline.scenario(jobs, configure(tmp_path))
    cost, varied = base.cost, base.vary(change)
    assert varied.cost != cost
    assert varied.usage is base.usage


def test_results_pickle_and_print_briefly(tmp_path, jobs):
    config = configure(tmp_path)
    report, plan = pipeline.report(jobs, config=config), pipeline.optimize(jobs, config=config)
    comparison = pipeline.compare(jobs, {"<b>": config})
    for result in (report, plan, comparison):
        copy = pickle.loads(pickle.dumps(result))
        assert repr(copy) == repr(result) and len(repr(copy)) < 300
        assert copy._repr_html_().startswith("<table>") and "<b>" not in copy._repr_html_()
    copy = pickle.loads(pickle.dumps(report))
    assert copy.job_costs.equals(report.job_costs)
    assert copy.scenario.vary({"prices.discount": 0.5}).cost < report.bill.cost


def test_every_finding_that_is_named_has_words():
    sources = "".join(path.read_text() for path in Path(pipeline.__file__).parent.rglob("*.py"))
    codes = set(re.findall(r'\bfound\(\s*"([\w.]+)"', sources))
    assert len(codes) > 50 and codes <= set(SENTENCES)
