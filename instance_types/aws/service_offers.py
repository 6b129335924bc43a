"""Which rows of AWS's offer files are the rates in `instance_types.services`."""

import logging
import re
from collections.abc import Mapping

from instance_types.aws.normalise import Quotes
from instance_types.services import FALLBACK_RATES, Rates, is_ladder

OFFER_CODES = ("AmazonS3", "AmazonFSx", "AWSDataTransfer")  # EBS and NAT gateways are in the EC2 file
PRODUCT_FAMILIES = ("Storage", "NAT Gateway", "Data Transfer")

_PREFIX = "([A-Z0-9]+-)?"  # the region's; a Local Zone has two
# By offer code and service: a pattern for each column.
_ROWS = {
    "AmazonEC2": {
        "gp3": {"usageType": _PREFIX + r"EBS:VolumeUsage\.gp3", "Unit": "GB-Mo"},
        "nat_gateway_hour": {"usageType": _PREFIX + "NatGateway-Hours", "Unit": "Hrs"},
        "nat_gateway_gb": {"usageType": _PREFIX + "NatGateway-Bytes", "Unit": "GB"},
    },
    "AmazonS3": {"s3": {"usageType": _PREFIX + "TimedStorage-ByteHrs", "Unit": "GB-Mo"}},
    "AWSDataTransfer": {"egress": {"usageType": _PREFIX + "DataTransfer-Out-Bytes", "Unit": "GB"}},
    "AmazonFSx": {
        "fsx_lustre": {
            "File system type": "Lustre",
            "Storage type": "SSD",
            "Deployment option": "Single-AZ|Scratch",
            "Unit": "GB-Mo",
        }
    },
}
COLUMNS = {"Region Code", "From Region Code", "Currency", "StartingRange", "PricePerUnit"}
COLUMNS |= {column for services in _ROWS.values() for patterns in services.values() for column in patterns}

log = logging.getLogger("hpccost")


def add_rate(by_region: Mapping[str, Quotes], offer_code: str, row: Mapping[str, str]) -> None:
    quotes = by_region.get(row.get("From Region Code") or row.get("Region Code", ""))
    numbers = row.get("StartingRange", ""), row.get("PricePerUnit", "")
    if (
        quotes
        and row.get("Currency") == "USD"
        and all(re.fullmatch(r"\d+(\.\d+)?", each) for each in numbers)
    ):
        for service, patterns in _ROWS.get(offer_code, {}).items():
            if all(re.fullmatch(pattern, row.get(column, "")) for column, pattern in patterns.items()):
                quotes.services.setdefault(service, set()).add((float(numbers[0]), float(numbers[1])))


def sound_rates(quotes: Quotes) -> Rates:
    """A rate that is missing or ambiguous does not stop an update: the earlier one stands."""
    found = {service: tiers for service, tiers in quotes.services.items() if is_ladder(tiers)}
    if missing := [service for service in FALLBACK_RATES if service not in found]:
        log.warning(
            "Found no clear rate in %s for %s. The earlier rates stand.", quotes.region, ", ".join(missing)
        )
    return {(quotes.region, service): tuple(sorted(tiers)) for service, tiers in found.items()}
