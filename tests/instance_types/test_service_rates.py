"""The rows of the offer files are synthetic."""

import botocore.session
import pytest

import pipeline
from benchmarks.offer_file import ec2_row, write_offer
from instance_types.aws import offers
from instance_types.aws.downloads import CutShortError
from instance_types.columns import REGION
from pipeline.aws.services import fsx_sold_gib, rate
from pipeline.prices import load_prices
from tests.costing.support import steady, table

SIZED = {"cloud.s3.gib": 60_000, "cloud.fsx_lustre.gib": 3000}


def offer(product, usage, unit, price, start=0, **more):
    row = {"Product Family": product, "usageType": usage, "Unit": unit, "PricePerUnit": price}
    return row | {"StartingRange": start, "Currency": "USD", "Region Code": "us-east-2"} | more


def publish(root, code, *rows):
    path = root / f"offers/v1.0/aws/{code}/current/us-east-2/index.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    header = list(dict.fromkeys(name for row in rows for name in row))
    write_offer(path, code, header, [dict.fromkeys(header, "") | row for row in rows])


def lines(settings):
    report = pipeline.report(table(*steady(8)), config=pipeline.load_config(None, SIZED | settings))
    return {line.key: line for line in report.bill.lines}


@pytest.mark.parametrize("source", ["base_url", "folder"])
def test_an_update_fetches_the_regions_rates(mirror, source, tmp_path):
    lustre = {"File system type": "Lustre", "Storage type": "SSD", "Deployment option": "Single-AZ"}
    publish(
        mirror.root,
        "AmazonEC2",
        ec2_row("c7a.large", 0.2),
        offer("Storage", "USE2-EBS:VolumeUsage.gp3", "GB-Mo", 0.1),
        offer("Storage", "USE2-LAX1-EBS:VolumeUsage.gp3", "GB-Mo", 9),
        offer("NAT Gateway", "USE2-NatGateway-Hours", "Hrs", 0.05),
        *(offer("NAT Gateway", "USE2-NatGateway-Bytes", "GB", price) for price in (1, 2)),
    )
    tiers = ((0, 0.03), (50_000, 0.02))
    publish(
        mirror.root,
        "AmazonS3",
        *(offer("Storage", "USE2-TimedStorage-ByteHrs", "GB-Mo", p, s) for s, p in tiers),
    )
    publish(
        mirror.root,
        "AmazonFSx",
        offer("Storage", "USE2-Storage", "GB-Mo", 0.2, **lustre),
        offer("Storage", "USE2-Storage", "GB-Mo", 9, **lustre | {"Deployment option": "Persistent"}),
    )
    sent = {"Region Code": "", "From Region Code": "us-east-2"}
    publish(
        mirror.root,
        "AWSDataTransfer",
        offer("Data Transfer", "USE2-DataTransfer-Out-Bytes", "GB", 0.12, **sent),
    )
    pipeline.update_prices(**{source: {"base_url": mirror.url, "folder": mirror.root}[source]})
    pipeline.show_prices(output=tmp_path / "mine.csv")
    for settings in ({}, {"prices.catalog": str(tmp_path / "mine.csv")}):
        catalog = load_prices(pipeline.load_config(None, settings))
        names = ("gp3", "egress", "nat_gateway_hour", "nat_gateway_gb")
        found = [(each.price, each.borrowed_from) for each in (rate(catalog, name) for name in names)]
        assert found == [(0.1, None), (0.12, None), (0.05, None), (0.045, "us-east-1")]
    bill = lines({"cloud.fsx_lustre.price_per_gb_month": 0.14})
    assert (bill["s3"].yearly, bill["fsx_lustre"].yearly) == pytest.approx((12 * 1700, 12 * 4800 * 0.14))
    assert lines({})["fsx_lustre"].basis == "4,800 GiB at $0.2000 per GB-month"


def test_a_borrowed_rate_says_so():
    assert "us-east-1" in lines({"region": "eu-north-1"})["s3"].basis
    assert "us-east-1" not in lines({"region": "us-east-1"})["s3"].basis
    assert "us-east-1" not in lines({"region": "eu-north-1", "cloud.s3.tiers": [[0, 0.02]]})["s3"].basis


@pytest.mark.parametrize(
    "row", ["us-east-2,s4,0,1", "us-east-2,s3,5,1", "us-east-2,s3,0,-1", "us-east-2,s3,0,"]
)
def test_a_faulty_rate_is_refused(data_file, row):
    data_file.parent.mkdir()
    data_file.with_name("prices.services.csv").write_text(f"region,service,from_gib,price\n{row}\n")
    with pytest.raises(pipeline.HpccostError, match=r"prices\.services\.csv"):
        pipeline.show_prices()


def test_lustre_is_sold_in_steps():
    assert [fsx_sold_gib(gib) for gib in (0, 1, 1200, 1201, 2400, 2401, 7300)] == [
        0,
        1200,
        1200,
        2400,
        2400,
        4800,
        9600,
    ]


def test_a_download_that_breaks_off_starts_again(mirror, monkeypatch):
    download, mirror.faults[mirror.files.ec2] = offers._download_offers, "cut"

    def mended_after_the_cut(*arguments):
        try:
            return download(*arguments)
        except CutShortError:
            mirror.faults.clear()
            raise

    monkeypatch.setattr(offers, "_download_offers", mended_after_the_cut)
    assert pipeline.update_prices(base_url=mirror.url).regions[0].types == 5
    assert not mirror.faults


def test_every_region_that_botocore_lists_is_a_region():
    partitions = botocore.session.get_session().get_data("endpoints")["partitions"]
    regions = [region for partition in partitions for region in partition["regions"]]
    assert "eusc-de-east-1" in regions
    assert [region for region in regions if not REGION.fullmatch(region)] == []
