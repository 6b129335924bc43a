"""Write synthetic AWS offer files: `python -m benchmarks.offer_file FOLDER MEGABYTES`.

Like the real EC2 file, this one has about ninety columns and rows of about 700 bytes, of which a few in
a thousand are Linux on shared hardware, on demand. Those rows carry the embedded snapshot's prices.
"""

import argparse
import csv
import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from instance_types.columns import PAYMENTS, plan_column
from instance_types.embedded import snapshot

REGION = "us-east-2"
PUBLISHED = "2026-10-22T23:14:53Z"

Row = dict[str, Any]

PLAN_HEADER = [
    "SKU",
    "RateCode",
    "Unit",
    "DiscountedRate",
    "Currency",
    "DiscountedSKU",
    "DiscountedServiceCode",
    "DiscountedUsageType",
    "DiscountedOperation",
    "PurchaseOption",
    "LeaseContractLength",
    "Description",
    "Product Family",
    "DiscountedRegionCode",
    "DiscountedInstanceType",
]
PLAN_FAMILIES = {"instance": "EC2InstanceSavingsPlans", "compute": "ComputeSavingsPlans"}

# Columns that hpccost skips, as many and as full as in the real file.
_PADDING = {f"Attribute {number}": "synthetic attribute" if number % 4 == 0 else "" for number in range(72)}
_NOT_PLAIN_LINUX = (
    {"TermType": "Reserved"},
    {"TermType": "Reserved", "Unit": "Quantity"},
    {"Tenancy": "Dedicated"},
    {"Operating System": "Windows", "operation": "RunInstances:0002"},
    {"Pre Installed S/W": "SQL Web", "operation": "RunInstances:0200"},
    {"CapacityStatus": "UnusedCapacityReservation"},
    {"MarketOption": "CapacityBlock", "operation": "RunInstances:CB", "PricePerUnit": "0.0000000000"},
)


def ec2_row(instance_type: str, price: float, region: str = REGION) -> Row:
    """A row for Linux on shared hardware, on demand."""
    return {
        "SKU": f"{region}/{instance_type}",
        "TermType": "OnDemand",
        "PriceDescription": f"${price} per On Demand Linux {instance_type} Instance Hour, synthetic",
        "Unit": "Hrs",
        "PricePerUnit": f"{price:.10f}",
        "Currency": "USD",
        "Product Family": "Compute Instance",
        "Location Type": "AWS Region",
        "Instance Type": instance_type,
        "Tenancy": "Shared",
        "Operating System": "Linux",
        "License Model": "No License required",
        "usageType": f"USE2-BoxUsage:{instance_type}",
        "operation": "RunInstances",
        "CapacityStatus": "Used",
        "MarketOption": "OnDemand",
        "Pre Installed S/W": "NA",
        "Region Code": region,
    }


def plan_rows(prices: Row, region: str = REGION) -> Iterator[Row]:
    """The Savings Plan rows of one price-file row."""
    name = prices["instance_type"]
    for plan, years, payment in itertools.product(PLAN_FAMILIES, (1, 3), PAYMENTS):
        if rate := prices.get(plan_column(plan, years, payment)):
            yield {
                "SKU": f"{plan}/{years}/{payment}",
                "Unit": "Hrs",
                "DiscountedRate": rate,
                "Currency": "USD",
                "DiscountedSKU": f"{region}/{name}",
                "DiscountedServiceCode": "AmazonEC2",
                "DiscountedUsageType": f"{'' if region == 'us-east-1' else 'USE2-'}BoxUsage:{name}",
                "DiscountedOperation": "RunInstances",
                "PurchaseOption": payment.replace("_", " ").title(),
                "LeaseContractLength": years,
                "Product Family": PLAN_FAMILIES[plan],
                "DiscountedRegionCode": region,
                "DiscountedInstanceType": name,
            }


def write_offer(
    path: Path, offer_code: str, header: list[str], rows: Iterable[Row], published: str = PUBLISHED
) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(
            file,
            quoting=csv.QUOTE_ALL if offer_code == "AmazonEC2" else csv.QUOTE_MINIMAL,
            lineterminator="\n",
        )
        writer.writerows(
            [
                ("FormatVersion", "v1.0"),
                ("Disclaimer", "Synthetic data."),
                ("Publication Date", published),
                ("Version", "".join(filter(str.isdigit, published))),
                ("OfferCode", offer_code),
                header,
            ]
        )
        writer.writerows([row.get(name, "") for name in header] for row in rows)


def write_offer_files(folder: Path, megabytes: float) -> Path:
    """Fill `folder` for `hpccost prices update --from`. Returns the EC2 file, which has the given size."""
    folder.mkdir(parents=True, exist_ok=True)
    prices = [row for row in snapshot().to_pylist() if row["region"] == REGION]
    plain = [ec2_row(row["instance_type"], row["on_demand"]) | _PADDING for row in prices]
    row_bytes = sum(len(value) + 3 for row in plain for value in row.values()) / len(plain)
    others_per_type = max(0, round(megabytes * 1e6 / row_bytes / len(plain)) - 1)

    def ec2_rows() -> Iterator[Row]:
        for row in plain:
            yield row
            for difference in itertools.islice(itertools.cycle(_NOT_PLAIN_LINUX), others_per_type):
                yield row | {"PricePerUnit": "9.9990000000"} | difference

    path = folder / "ec2.csv"
    write_offer(path, "AmazonEC2", list(plain[0]), ec2_rows())
    rates = (rate for row in prices for rate in plan_rows(row))
    write_offer(folder / "savings-plans.csv", "AmazonComputeSavingsPlan", PLAN_HEADER, rates)
    savings = {
        row["instance_type"]: {"s": round(100 * (1 - row["spot"] / row["on_demand"])), "r": 0}
        for row in prices
        if row["spot"]
    }
    (folder / "spot-advisor-data.json").write_text(json.dumps({"spot_advisor": {REGION: {"Linux": savings}}}))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.offer_file", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("megabytes", type=float)
    given = parser.parse_args()
    write_offer_files(given.folder, given.megabytes)


if __name__ == "__main__":
    main()
