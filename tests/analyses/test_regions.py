"""What a report says when nobody chose its region."""

import pandas as pd
import pytest

import pipeline
from pipeline.aws.regions import regions_near
from tests.costing.support import BARE, configure, job, steady, table, warned
from tests.render.support import readable, summary

BRUSSELS = BARE | {"site.timezone": "Europe/Brussels", "sensitivity.enabled": False}


@pytest.mark.parametrize(
    ("zone", "nearest"),
    [
        ("Europe/Stockholm", ["eu-north-1"]),
        ("US/Pacific", ["us-west-1"]),
        ("Australia/Sydney", ["ap-southeast-2"]),
        ("UTC", []),
    ],
)
def test_the_nearest_region(zone, nearest):
    assert regions_near(zone)[:1] == nearest


def three_regions(folder, settings):
    """Frankfurt costs half as much again. Paris costs half, but sells no GPU."""
    config = configure(folder, settings)
    ohio = pd.read_csv(folder / "prices.csv")
    prices = [column for column in ohio if column in ("on_demand", "spot") or "_sp_" in column]
    frankfurt = ohio.assign(region="eu-central-1", **{column: ohio[column] * 1.5 for column in prices})
    paris = ohio.assign(region="eu-west-3", **{column: ohio[column] / 2 for column in prices})
    pd.concat([ohio, frankfurt, paris[paris["gpus"] == 0]]).to_csv(folder / "prices.csv", index=False)
    return config


def test_near_regions_are_priced_and_one_that_leaves_work_out_is_marked(tmp_path):
    jobs, config = table(*steady(10), job(num_gpus=1)), three_regions(tmp_path, BRUSSELS)
    report = pipeline.report(jobs, tmp_path / "own", config)
    near = {row["region"]: row for row in summary(tmp_path / "own")["near_regions"]}
    assert near["eu-central-1"]["yearly"] == pytest.approx(1.5 * report.bill.yearly, rel=1e-3)
    assert (len(near), near["eu-west-3"]["more_unpriced_jobs"]) == (2, 1)
    assert warned(report, "about 50% higher in eu-central-1") and warned(report, "incomplete in eu-west-3")
    assert not warned(report, "lower in")

    pipeline.report(jobs, tmp_path / "vendor", config, anonymize=True, show_costs=True)
    assert not [path for path in (tmp_path / "vendor").iterdir() if "eu-central-1" in readable(path)]


@pytest.mark.parametrize(("settings", "says"), [({}, True), ({"region": "us-east-2"}, False)])
def test_a_stated_default_counts_as_chosen_and_init_keeps_it(tmp_path, settings, says):
    config = pipeline.init(tmp_path / "site.yaml", three_regions(tmp_path, BARE | settings)).config
    report = pipeline.report(table(job()), config=config)
    assert warned(report, "No region was chosen") == says and not warned(report, "nearest")
