import pytest

import pipeline
from pipeline.render.content.comparison import comparison_brief, why_sentences
from tests.costing.support import BARE, SHARED, configure, job, steady, table, warned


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
    assert "for the same work, “base”" in comparison_brief(pipeline.compare(jobs, configs)).lead


def test_a_comparison_names_the_scenario_with_a_mistake(tmp_path):
    configs = {"base": configure(tmp_path), "typo": configure(tmp_path, {"instances.speed": {"c7x": 2}})}
    assert warned(pipeline.compare(table(job()), configs), "In typo: instances.speed: c7x matches no type")


PLAN = 1.63 * 0.4 * 8760  # of one c7a.8xlarge, a year
ONE_NODE = BARE | SHARED | {"instances.allow": ["c7a.8xlarge"], "placement.idle_seconds": 0}


def compared(tmp_path, base, **others):
    changes = {"base": {}, **others}
    configs = {name: configure(tmp_path, ONE_NODE | base | each) for name, each in changes.items()}
    return pipeline.compare(table(*steady(8, cores=32)), configs)


def test_a_change_is_split_by_cause_and_commitments_are_totalled(tmp_path):
    found = compared(tmp_path, {}, other={"cloud.staff_per_year": 1000, "savings_plans.commitments": "none"})
    assert dict(zip(found.causes["settings"], found.causes["change"], strict=True)) == pytest.approx(
        {("cloud.staff_per_year",): 1000, ("savings_plans.commitments",): 1.63 * 8760 - PLAN}, rel=0.002
    )
    assert (
        "$1,000 more from storage, staff and services; $8,570 more from the commitments"
        in why_sentences(found)[1]
    )
    plans = found.scenarios[["term_years", "committed_yearly", "committed_total", "upfront"]]
    assert list(plans.iloc[0]) == pytest.approx([3, PLAN, 3 * PLAN, 3 * PLAN], rel=0.002)


@pytest.mark.parametrize(
    ("share", "verdict"),
    [(0.5, "Staying beats every scenario"), (0.98, "Too close to call"), (2, "“base” is the cheapest")],
)
def test_owning_is_ranked_with_the_rest(tmp_path, share, verdict):
    own = {"on_prem": {"cores": 32, "facility_per_year": share * PLAN}}
    found = compared(tmp_path, own, other={"savings_plans.commitments": "none"})
    assert comparison_brief(found).recommendation == verdict


def test_each_scenario_keeps_its_own_cautions():
    allowed = {"plain": "c7a", "arm": "c7g", "hpc": "hpc6a"}
    configs = {
        name: pipeline.load_config(None, {"instances": {"allow": [family], "arch": ["x86_64", "arm64"]}})
        for name, family in allowed.items()
    }
    risks = pipeline.compare(table(job(cores=32)), configs).risks
    assert risks == {"plain": ("old_prices",), "arm": ("arm", "old_prices"), "hpc": ("hpc", "old_prices")}
