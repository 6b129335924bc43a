import csv
import gzip
import json
import shutil
import socket

import pytest

from benchmarks.offer_file import ec2_row, write_offer, write_offer_files
from instance_types import PLAN_COLUMNS
from instance_types.aws import offer_csv, offers
from instance_types.aws.downloads import open_file
from instance_types.columns import PRICE_COLUMNS
from pipeline import HpccostError, load_config, show_prices, update_prices
from pipeline.prices import load_prices
from pipeline.prices.price_file import read_price_file
from pipeline.support.output_folder import RECORD
from pipeline.support.progress import silent


def prices_in(path):
    rows = read_price_file(path).select(["instance_type", *PRICE_COLUMNS]).to_pylist()
    return [{name: value for name, value in row.items() if value is not None} for row in rows]


@pytest.mark.parametrize("region", ["us-east-1", "us-east-2"])
def test_only_plain_linux_gets_in(mirror, facts, data_file, region):
    (update,) = update_prices(region, base_url=mirror.url).regions
    assert prices_in(data_file) == facts[:-1]
    assert update.unspecified_types == ("zz9.large",)
    assert read_price_file(data_file)["spot_interruption"].to_pylist() == ["<5%", ">20%", None, None, None]


def test_later_runs_use_the_refreshed_prices(mirror, data_file):
    update_prices(base_url=mirror.url + "/")
    catalog = load_prices(load_config())
    assert (catalog.as_of, catalog.source, catalog.path) == ("2026-10-22", "AWS offer files", data_file)
    (note,) = catalog.notes
    assert "Spot Advisor" in note
    assert load_prices(load_config(None, ["region=us-west-2"])).source == "embedded snapshot"


def test_the_command_prints_what_changed(cli, mirror, write_offers, tmp_path):
    new_region = tmp_path / "new"
    write_offers(new_region, ["eusc-de-east-1"])
    code, out, _ = cli("prices", "update", "--base-url", mirror.url)
    assert code == 0
    assert (
        "New (5): c7a.large" in cli("prices", "update", "--from", new_region, "--region", "eusc-de-east-1")[1]
    )
    assert "No longer listed" in out
    assert "no known specification (1): zz9.large" in out
    moves = [line.split() for line in out.splitlines() if "->" in line]
    assert moves[:2] == [
        ["c7a.large", "0.1026", "->", "0.2000", "+94.9%"],
        ["m5.metal", "4.6080", "->", "4.0000", "-13.2%"],
    ]
    assert "No on-demand price changed" in cli("prices", "update", "--base-url", mirror.url)[1]


@pytest.mark.parametrize("output", [(), ("-o", "mine.csv")])
def test_other_regions_are_kept(cli, mirror, data_file, tmp_path, output):
    for regions in (["--region", "us-east-1", "--region", "eu-west-1"], [], ["--region", "us-east-1"]):
        assert cli("prices", "update", "--base-url", mirror.url, *regions, *output)[0] == 0
    table = read_price_file(tmp_path / "mine.csv" if output else data_file)
    assert table["region"].to_pylist() == ["eu-west-1"] * 5 + ["us-east-1"] * 5 + ["us-east-2"] * 5
    assert data_file.exists() != bool(output)


def test_an_output_that_is_no_price_file_is_kept(mirror):
    before = mirror.files.ec2.read_bytes()
    with pytest.raises(HpccostError, match="choose another output"):
        update_prices(folder=mirror.root, output=mirror.files.ec2, force=True)
    assert mirror.files.ec2.read_bytes() == before


def test_prices_older_than_the_snapshot_are_not_used(tmp_path, write_offers, caplog):
    write_offers(tmp_path / "old", published="2023-01-01T00:00:00Z")
    update_prices(folder=tmp_path / "old")
    assert "date from 2023-01-01" in caplog.text
    assert load_prices(load_config()).source == "embedded snapshot"


def fails_and_keeps_prices(cli, mirror, data_file, spoil):
    update_prices(base_url=mirror.url)
    before = data_file.read_bytes()
    spoil()
    code, out, err = cli("prices", "update", "--base-url", mirror.url, "--region", "us-east-1,us-east-2")
    assert (code, out) == (2, "")
    assert data_file.read_bytes() == before
    assert [each for each in data_file.parent.iterdir() if each.name != RECORD] == [data_file]
    return err


@pytest.mark.parametrize("file", ["index", "ec2", "plans", "advisor"])
@pytest.mark.parametrize(
    ("fault", "message"),
    [("cut", "cut short"), ("hang up", "no answer"), (429, "throttling"), (503, "throttling"), (500, "500")],
)
def test_network_faults(cli, mirror, data_file, file, fault, message):
    path = getattr(mirror.files, file)
    err = fails_and_keeps_prices(cli, mirror, data_file, lambda: mirror.faults.update({path: fault}))
    assert message in err


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("ec2", lambda text: "", "is empty"),
        ("ec2", lambda text: "<html>Sign in to the proxy</html>", "not AWS's EC2 offer file"),
        ("ec2", lambda text: "".join(text.splitlines(True)[:6]), "no price for Linux"),
        ("ec2", lambda text: text.replace("MarketOption", "Market"), "no column 'MarketOption'"),
        ("ec2", lambda text: text.replace('"USD"', '"CNY"'), "'CNY'"),
        ("ec2", lambda text: text.replace('"Hrs"', '"Seconds"'), "'Seconds'"),
        ("ec2", lambda text: text.replace("0.2000000000", "n/a"), "c7a.large in us-east-2 reads 'n/a'"),
        ("ec2", lambda text: text.replace('"Dedicated"', '"Shared"'), "two on_demand prices"),
        ("ec2", lambda text: text[:-100], "cut short or damaged"),
        ("plans", lambda text: text.replace("DiscountedRate", "Rate"), "no column 'DiscountedRate'"),
        ("plans", lambda text: text.replace("BoxUsage", "Usage"), "no price for Linux"),
        ("index", lambda text: "{}", "not the index"),
        ("advisor", lambda text: text.replace('"s"', '"saving"'), "not Spot Advisor data"),
    ],
)
def test_changed_content(cli, mirror, data_file, file, change, message):
    path = getattr(mirror.files, file)
    err = fails_and_keeps_prices(cli, mirror, data_file, lambda: path.write_text(change(path.read_text())))
    assert message in err


def test_a_mirror_that_is_down(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(HpccostError, match=r"Cannot reach.*--from"):
            update_prices(base_url=f"http://127.0.0.1:{closed.getsockname()[1]}")


def test_earlier_discounts_stand_in_for_absent_spot_data(cli, mirror):
    before = show_prices("c7a.large").iloc[0]
    mirror.files.advisor.unlink()
    code, _, err = cli("prices", "update", "--base-url", mirror.url)
    assert code == 0
    assert "No Spot Advisor data" in err
    after = show_prices("c7a.large")
    assert after.spot[0] == pytest.approx(0.2 * before.spot / before.on_demand)
    (note,) = after.attrs["notes"]
    assert note.startswith("Spot prices are stand-ins")


def test_earlier_discounts_stand_in_for_an_absent_plan_file(mirror):
    before = show_prices("c7a.large").iloc[0]
    mirror.files.plans.unlink()
    update_prices(folder=mirror.root)
    after = show_prices("c7a.large")
    for column in PLAN_COLUMNS:
        assert after[column][0] == pytest.approx(0.2 * before[column] / before.on_demand)
    assert after.attrs["notes"][0].startswith("Savings Plan rates are stand-ins")


def test_earlier_discounts_stand_in_for_one_missing_kind_of_plan(mirror, caplog):
    before = show_prices("c7a.large").iloc[0]
    mirror.files.plans.write_text(
        mirror.files.plans.read_text().replace("EC2InstanceSavingsPlans", "Renamed")
    )
    update_prices(folder=mirror.root)
    after = show_prices("c7a.large").iloc[0]
    assert after.compute_sp_1y_no_upfront == 0.15
    assert after.instance_sp_3y_all_upfront == pytest.approx(
        0.2 * before.instance_sp_3y_all_upfront / before.on_demand
    )
    assert (
        "Found no EC2 Instance Savings Plan rates" in caplog.text
        and "types that us-east-2 had are gone" in caplog.text
    )


def test_prices_older_than_the_embedded_are_not_said_to_be_in_use(cli, tmp_path, write_offers):
    write_offers(tmp_path / "old", published="2020-01-01T00:00:00Z")
    assert "name it in the setting prices.catalog" in cli("prices", "update", "--from", "old")[1]


def test_an_export_never_replaces_the_refreshed_prices(mirror, data_file):
    update_prices(folder=mirror.root)
    with pytest.raises(HpccostError, match="is an input"):
        show_prices(regions="us-west-2", output=data_file)


def test_a_folder_is_read_by_content(mirror, tmp_path, write_offers):
    carried = tmp_path / "carried"
    write_offers(
        carried / "z", published="2025-01-01T00:00:00Z", more=[ec2_row("c5.large", 1)]
    ).advisor.unlink()
    (carried / "a").write_bytes(gzip.compress(mirror.files.ec2.read_bytes()))
    (carried / "b.json").write_bytes(mirror.files.plans.read_bytes().replace(b"\n", b"\r\n"))
    shutil.copy(mirror.files.advisor, carried / "c.csv")
    (carried / "photo").write_bytes(bytes(range(256)) * 100)
    update_prices(folder=carried, output=tmp_path / "carried.csv")
    update_prices(base_url=mirror.url, output=tmp_path / "downloaded.csv")
    assert (tmp_path / "carried.csv").read_bytes() == (tmp_path / "downloaded.csv").read_bytes()


def test_a_folder_for_another_region_says_which(mirror):
    with pytest.raises(HpccostError, match="It has prices for eu-west-1, us-east-1, us-east-2"):
        update_prices("us-west-2", folder=mirror.root)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--region", "us-west-2-lax-1"], "Local and Wavelength"),
        (["--region", "us-eats-2"], "Nearest: us-east-2"),
        (["--region", "cn-north-1"], "yuan"),
        (["--profile", "work"], "needs --source api"),
        (["--from", "."], "only one of"),
    ],
)
def test_bad_requests(cli, mirror, arguments, message):
    code, _, err = cli("prices", "update", "--base-url", mirror.url, *arguments)
    assert code == 2
    assert message in err


def test_rows_across_many_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(offer_csv, "_CHUNK_BYTES", 100_003)
    before = show_prices()
    assert write_offer_files(tmp_path / "offers", 3).stat().st_size == pytest.approx(3e6, rel=0.1)
    update_prices(folder=tmp_path / "offers")
    columns = ["instance_type", "on_demand", *PLAN_COLUMNS]
    assert show_prices()[columns].equals(before[columns])


def read_sample(path, regions):
    with open_file(path, silent) as stream:
        return offer_csv.read_offers(stream, path.name, offer_csv.read_preamble(stream, path.name), regions)


def test_real_ec2_sample_has_no_plain_linux(shared):
    assert read_sample(shared / "aws-samples/ec2-offer-sample.csv", ["us-east-1", "us-west-2"]) == ({}, set())


def test_real_savings_plan_sample(shared):
    quotes, _ = read_sample(shared / "aws-samples/savings-plan-offer-sample.csv", ["ap-east-2"])
    assert quotes["ap-east-2"].as_of == "2025-09-11"
    assert quotes["ap-east-2"].prices == {
        "r7g.2xlarge": {"instance_sp_3y_partial_upfront": 0.1954},
        "r7g.12xlarge": {"instance_sp_3y_partial_upfront": 1.1721},
    }


def test_real_header_index_and_advisor(shared, mirror):
    samples = shared / "aws-samples"
    with (samples / "ec2-offer-sample.csv").open() as file:
        rows = list(csv.DictReader(file.readlines()[5:]))
    real = next(row for row in rows if (row["Operating System"], row["Region Code"]) == ("RHEL", "us-east-1"))
    linux = real | {"Operating System": "Linux", "operation": "RunInstances", "Pre Installed S/W": "NA"}
    linux |= {"Region Code": "us-east-2", "Instance Type": "d3.8xlarge", "PricePerUnit": "4.0000000000"}
    write_offer(mirror.files.ec2, "AmazonEC2", list(real), [*rows, linux])
    shutil.copyfile(samples / "spot-advisor-data.json.gz", mirror.files.advisor)
    shutil.copyfile(samples / "savings-plan-region-index.json", mirror.files.index)
    version = mirror.files.plans.parents[1]
    version.rename(version.with_name("20250911184447"))
    update_prices(base_url=mirror.url)
    (row,) = show_prices().itertuples()
    assert (row.on_demand, row.spot, row.spot_interruption) == (4, 1.56, "5-10%")  # 61% saved, band 1
    index = json.loads((samples / "offers-index.json").read_text())
    assert index["offers"]["AmazonEC2"]["currentSavingsPlanIndexUrl"] == offers.PLAN_INDEX_PATH
