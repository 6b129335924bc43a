"""Who pays for each option."""

import pytest

import pipeline
from tests.analyses.test_decide import BASE, NODE, decided
from tests.costing.support import configure, steady, table

GPU = {"name": "gpu", "cores": 4, "memory_gib": 32, "gpus": 1, "price": 5000, "watts": 300}
WORK = (
    steady(8, cores=32, project="PHYS-1", user="ann") * 2
    + steady(8, cores=32, project="other", user="bob")
    + steady(8, cores=4, num_gpus=1, queue="gpu")
)
SETTINGS = {"new_cluster.nodes": [NODE, GPU], "finance.growth.gpu": 1, "cloud.staff_per_year": 5000}


def test_centres_share_the_whole_bill_by_their_instances_and_grow_with_their_work(tmp_path):
    centers = {"phys*": "Physics", "ann": "Nobody", "gpu": "Learning"}
    decision = decided(tmp_path, SETTINGS | {"site.cost_centers": centers}, WORK)
    for year, gpus in enumerate((1, 2, 4)):
        costs = {"Physics": 2 * 1.63, "(no cost centre)": 1.63, "Learning": gpus * 1.21, "Nobody": 0}
        expected = {name: cost / sum(costs.values()) for name, cost in costs.items()}
        assert decision.center_shares[year].to_dict() == pytest.approx(expected, rel=0.002)
    for option in decision.options.values():
        assert tuple(decision.cost_centers(option).sum()) == pytest.approx(option.cash_by_year)


def test_work_that_must_stay_is_not_free(tmp_path):
    settings = {"site.cost_centers": {"s": "Staying"}, "placement.rules": [{"stay": True, "queues": ["s"]}]}
    decision = decided(tmp_path, settings, steady(8, cores=32) * 3 + steady(8, cores=32, queue="s"))
    assert decision.center_shares.loc["Staying", 0] == pytest.approx(0.25, rel=0.002)


def test_a_saved_file_beside_the_config_is_read_and_spared(tmp_path):
    (tmp_path / "decision.json").write_text(
        "Faculties\n\nName; Pattern\r\nPhysics ; phys*\r\n;\r\n", "utf-8-sig"
    )
    (tmp_path / "site.yaml").write_text("site: {cost_centers: decision.json}")
    path = pipeline.load_config(tmp_path / "site.yaml").site.cost_centers
    config = configure(tmp_path, BASE | SETTINGS | {"site.cost_centers": path})
    assert list(pipeline.decide(table(*WORK), config=config).center_shares.index) == [
        "Physics",
        "(no cost centre)",
    ]
    with pytest.raises(pipeline.HpccostError, match="is an input"):
        pipeline.decide(table(*WORK), tmp_path, config, force=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "centres.csv"),
        ("a,b\n1,2\n", "pattern"),
        ("pattern,name\nx,\n", "empty"),
        ("pattern,name\nx,A\nX,B\n", "two"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, cause):
    if text:
        (tmp_path / "centres.csv").write_text(text)
    with pytest.raises(pipeline.HpccostError, match=cause):
        decided(tmp_path, {"site.cost_centers": str(tmp_path / "centres.csv")})
