"""Derived prices, against AWS's own feeds and against published prices that are left out."""

import json
import lzma
from pathlib import Path
from statistics import median

import pandas as pd
import pytest

from instance_types.aws.derive import Patterns
from instance_types.embedded import snapshot, specifications
from instance_types.gpus import gpu_class
from instance_types.names import family, is_accelerated
from instance_types.zones import zones
from pipeline import load_config, show_prices
from pipeline.costing.placement.offers import exclusion

RELEASED = Path(__file__).parents[1] / "released/4e74d30/prices.csv"


def allowed(name, config=load_config()):  # noqa: B008
    """By its name, whatever its architecture."""
    return exclusion(name, "x86_64", config.instances) is None


def feed(shared, name):
    return json.loads(lzma.decompress((shared / "aws-samples" / name).read_bytes()))


@pytest.fixture(scope="module")
def rows():
    return {(row["region"], row["instance_type"]): row for row in snapshot().to_pylist()}


def test_on_demand_prices_match_the_feed_of_august_2026(shared, rows):
    (listed,) = feed(shared, "on-demand-us-east-1-2026-08.json.xz")["regions"].values()
    sold = {each["Instance Type"]: float(each["price"]) for each in listed.values()}
    wanted = [name for name in sold if allowed(name)]
    errors = [
        rows[key]["on_demand"] / sold[name] - 1 for name in wanted if (key := ("us-east-1", name)) in rows
    ]
    assert len(errors) >= 0.9 * len(wanted) > 400
    assert sum(abs(error) <= 0.005 for error in errors) >= 0.97 * len(errors)


def test_regional_prices_agree_with_the_spot_feed(shared, rows):
    """Spot costs from a tenth of the on-demand price to all of it."""
    shares, errors = [], []
    for region in feed(shared, "spot-2026-08.json.xz")["config"]["regions"]:
        for size in (size for group in region["instanceTypes"] for size in group["sizes"]):
            row, price = rows.get((region["region"], size["size"])), size["valueColumns"][0]["prices"]["USD"]
            if row and row["derived"] and row["spot"] and allowed(size["size"]) and price[0].isdigit():
                shares.append(float(price) / row["on_demand"])
                errors.append(row["spot"] / float(price))
    assert sum(0.098 <= share <= 1.01 for share in shares) >= 0.995 * len(shares) > 3000
    assert 1 < median(errors) < 1.35  # docs/prices.md says how much too high they are


def test_a_family_left_out_of_a_region_is_priced_from_its_relatives(rows):
    one_size = {}
    for (region, name), row in rows.items():
        if not row["derived"] and ("us-east-1", name) in rows and name.endswith((".4xlarge", ".32xlarge")):
            one_size[region, family(name), name.endswith(".4xlarge")] = row
    published = [row for (*key, small), row in one_size.items() if small or (*key, True) not in one_size]
    errors = []
    for row in published:
        name, region = row["instance_type"], row["region"]
        if allowed(name) and not is_accelerated(name) and row["arch"] == "x86_64" and region[:3] != "us-":
            patterns = Patterns(each for each in published if each is not row)
            found = patterns.prices(name, region, rows["us-east-1", name]["on_demand"])
            errors.append(abs(found["on_demand"] / row["on_demand"] - 1))
    assert sum(error <= 0.01 for error in errors) >= 0.95 * len(errors) > 150


def test_new_families_are_priced_only_where_they_are_sold(rows):
    derived = [key for key, row in rows.items() if row["derived"] and not key[1].startswith(("p4", "p5."))]
    assert all(zones(*key) for key in derived)
    wanted = "c8a m8i r8id c8g hpc8a m8azn x8i u7i-6tb g6e g7e p5en p6-b200"
    assert {family(name) for _, name in derived} >= set(wanted.split())
    assert rows["eu-north-1", "hpc8a.96xlarge"]["on_demand"] == pytest.approx(8.49769, rel=1e-4)


def test_every_gpu_that_is_allowed_has_a_class():
    cards = {each["gpu_model"] for name, each in specifications().items() if each["gpus"] and allowed(name)}
    assert len(cards) > 8
    assert [card for card in cards if gpu_class(card) is None] == []


def test_marks_survive_an_export_and_leave_with_an_edit(cli, tmp_path):
    assert cli("prices", "show", "c8a.large", "m5.large", "--region", "us-east-1", "-o", "mine.csv")[0] == 0
    mine = ("prices", "show", "--set", "prices.catalog=mine.csv", "--set", "region=us-east-1")

    def marks():
        lines = [line.split() for line in cli(*mine)[1].splitlines() if line.startswith(("c8a.", "m5."))]
        return [[cell.startswith("~") for cell in cells[-4:]] for cells in lines]

    assert marks() == [[True, True, False, True], [False] * 4]
    pd.read_csv(tmp_path / "mine.csv").assign(on_demand=0.5).to_csv(tmp_path / "mine.csv", index=False)
    assert marks() == [[False, True, False, True], [False] * 4]


def test_a_released_export_is_not_called_edited(tmp_path):
    frame = pd.read_csv(RELEASED)
    cut = frame.tail(1).assign(
        instance_type="p4de.24xlarge", source=frame.source[0] + " (derived after a price cut)"
    )
    pd.concat([frame, cut]).to_csv(tmp_path / "old.csv", index=False)
    prices = show_prices(config=load_config(None, {"prices.catalog": str(tmp_path / "old.csv")}))
    notes = " ".join(prices.attrs["notes"])
    assert "edited" not in notes
    assert "too low" in notes
    assert "on_demand" in prices.set_index("instance_type").derived["p4de.24xlarge"]
