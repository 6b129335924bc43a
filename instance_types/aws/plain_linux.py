"""Which of AWS's prices are plain Linux on shared hardware. The offer files and the API share these rules."""

import re
from typing import NamedTuple

from instance_types.aws.normalise import Quotes
from instance_types.columns import PLAN_COLUMNS, plan_column
from instance_types.errors import PriceError


class Filter(NamedTuple):
    attribute: str  # its name in the API
    column: str  # its name in the offer file
    value: str


PLAIN_LINUX = "RunInstances"
ON_DEMAND_FILTERS = (
    Filter("operatingSystem", "Operating System", "Linux"),
    Filter("tenancy", "Tenancy", "Shared"),
    Filter("preInstalledSw", "Pre Installed S/W", "NA"),
    Filter("capacitystatus", "CapacityStatus", "Used"),
    Filter("licenseModel", "License Model", "No License required"),
    Filter("marketoption", "MarketOption", "OnDemand"),  # Capacity Blocks are on-demand terms priced at zero
    Filter("locationType", "Location Type", "AWS Region"),
    Filter("operation", "operation", PLAIN_LINUX),
)

# us-east-1 has no prefix; other regions have one, such as APN1-.
_SHARED_USAGE = re.compile(r"(?:[A-Z0-9]+-)?BoxUsage:(.+)")
_HOURLY = ("hrs", "hour", "hours")


def add_hourly(quotes: Quotes, instance_type: str, column: str, price: str, unit: str, currency: str) -> None:
    if currency != "USD" or unit.lower() not in _HOURLY:
        raise PriceError(
            f"AWS quotes {instance_type} in {quotes.region} in {currency!r} per {unit!r}. "
            "Only US dollars per hour can be read."
        )
    quotes.add(instance_type, column, price)


def plain_linux_type(usage_type: str, operation: str) -> str | None:
    """The instance type that a Savings Plan rate covers, or None for any other usage."""
    match = _SHARED_USAGE.fullmatch(usage_type)
    return match[1] if match and operation == PLAIN_LINUX else None


def rate_column(plan: str | None, term_years: int, payment: str) -> str | None:
    """The column of a plan as AWS words it, or None for a kind of plan that has no column."""
    column = plan and plan_column(plan, term_years, payment.lower().replace(" ", "_"))
    return column if column in PLAN_COLUMNS else None
