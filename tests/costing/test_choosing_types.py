from pathlib import Path

import pytest

import pipeline
from instance_types.processors import clock_ghz
from tests.costing.support import TYPES, configure, job, priced, table, warned


def chosen(row, settings=None, file=None):
    [found] = pipeline.explain(table(row), "1", pipeline.load_config(file, settings or {}))
    return found


@pytest.mark.parametrize("family", ["r7iz", "m5zn", "m8azn", "c6id", "r8id"])
def test_a_fast_family_wins_under_the_default_allow(family):
    assert chosen(job(), {"instances.speed": {family: 10}}).instance_type.startswith(family)


@pytest.mark.parametrize("row", [job(), job(cores=8, mem=120), job(cores=64, mem=900)])
def test_the_chip_design_config_uses_fast_cores(row):
    found = chosen(row, file=Path(__file__).parents[2] / "config/chip-design.yaml")
    assert clock_ghz(found.instance_type) >= 3.9
    assert any("min_ghz" in reason for reason in found.losers["reason"])


def test_explain_lists_a_cheaper_type_that_is_only_not_allowed():
    found = chosen(job(cores=4, mem=8), {"instances.allow": ["r7iz"]})
    barred = found.losers[found.losers["reason"] == "not in instances.allow"]
    assert barred["hourly_rate"].min() < found.hourly_rate / 3


@pytest.mark.parametrize(
    ("model", "family"),
    [("h200", "p5en"), ("NVIDIA B200", "p6-b200"), ("a100_1g.10gb", "g4dn"), ("3g.40gb", "g6e")],
)
def test_new_cards_and_slices_are_priced(model, family):
    assert chosen(job(num_gpus=1, gpu_model=model)).instance_type.startswith(f"{family}.")


def test_a_speed_for_a_barred_family_is_pointed_out(tmp_path):
    speed = {"instances.speed": {"r7i": 2}}
    assert warned(
        priced(tmp_path, [job()], speed | {"instances.allow": ["c7a"]}), "r7i matches no type that may"
    )
    assert not warned(priced(tmp_path, [job()], speed), "instances.speed")


@pytest.mark.parametrize(("as_of", "old"), [("2026-01-03", True), ("2026-01-04", False), (None, False)])
def test_old_prices_are_the_first_caution(tmp_path, as_of, old):
    config = configure(tmp_path, types=[each | {"as_of": as_of} for each in TYPES])
    assert ("over a year ago" in pipeline.report(table(job()), config=config).warnings[0]) == old


@pytest.mark.parametrize("command", ["estimate", "report", "optimize"])
def test_pricing_nothing_is_no_success(cli, command):
    released = Path(__file__).parents[1] / "released/4e74d30"
    source = released / ("sacct.txt" if command == "estimate" else "jobs.csv")
    assert cli(command, source, "--set", "instances.allow=[inf2]")[0] == 1
