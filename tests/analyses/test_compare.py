import pytest

import pipeline
from pipeline.render.content.comparison import comparison_answer
from tests.costing.support import SHARED, configure, job, steady, table, warned


def test_another_speed_in_a_window_is_the_same_work(tmp_path):
    window = {"workload.starttime": "2026-03-05", "workload.endtime": "2026-03-15"}
    slow = window | {"instances.speed": {"r7i": 0.5}}
    configs = {"base": configure(tmp_path, window), "slow": configure(tmp_path, slow)}
    assert pipeline.compare(table(*steady(20)), configs).scenarios["same_work"].all()


@pytest.mark.parametrize(
    "less",
    [
        {"workload.queues": ["small"]},
        {"workload.endtime": "2026-03-03"},
        SHARED | {"placement.owned": {"nodes": 1, "cores": 8, "memory_gib": 64}},
    ],
)
def test_a_scenario_with_less_work_is_not_the_cheapest(tmp_path, less):
    jobs = table(*steady(10, cores=2, queue="small"), *steady(10, cores=8, queue="large"))
    configs = {"base": configure(tmp_path), "less": configure(tmp_path, less)}
    assert "for the same work, “base”" in comparison_answer(pipeline.compare(jobs, configs)).lead


def test_a_comparison_names_the_scenario_with_a_mistake(tmp_path):
    configs = {"base": configure(tmp_path), "typo": configure(tmp_path, {"instances.speed": {"c7x": 2}})}
    assert warned(pipeline.compare(table(job()), configs), "In typo: instances.speed: c7x matches no type")
