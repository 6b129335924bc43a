"""Prices with credentials, through boto3."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import boto3
from botocore import exceptions
from botocore.config import Config

from instance_types.aws.downloads import Progress
from instance_types.aws.normalise import Quotes, describe
from instance_types.aws.plain_linux import (
    ON_DEMAND_FILTERS,
    PLAIN_LINUX,
    add_hourly,
    plain_linux_type,
    rate_column,
)
from instance_types.errors import PriceError
from instance_types.provenance import API

SPOT_WINDOW = timedelta(days=7)
MAX_ATTEMPTS = 10

_PRICING_REGION = "us-east-1"  # where the two price services live, whichever region is priced
_SECONDS_PER_YEAR = 365 * 86400
_PLANS = {"EC2Instance": "instance", "Compute": "compute"}
_SIGN_IN = "Sign in again, choose another --profile, or leave out --source api to use the public files."


class Clients(NamedTuple):
    ec2: Any
    pricing: Any
    savings_plans: Any


def connect(region: str, profile: str | None) -> Clients:
    session = boto3.Session(profile_name=profile)
    config = Config(retries={"mode": "adaptive", "total_max_attempts": MAX_ATTEMPTS})
    return Clients(
        session.client("ec2", region, config=config),
        session.client("pricing", _PRICING_REGION, config=config),
        session.client("savingsplans", _PRICING_REGION, config=config),
    )


def fetch(profile: str | None, regions: Sequence[str], progress: Progress) -> list[Quotes]:
    return [_fetch_region(region, profile, progress) for region in regions]


def _fetch_region(region: str, profile: str | None, progress: Progress) -> Quotes:
    now = datetime.now(UTC)
    quotes = Quotes(region, now.date().isoformat(), API)
    with _calling("Connecting to AWS"):
        clients = connect(region, profile)
    steps: dict[str, Callable[[], bool]] = {
        "ec2:DescribeInstanceTypes": lambda: _add_specifications(quotes, clients.ec2),
        "pricing:GetProducts": lambda: _add_on_demand(quotes, clients.pricing),
        "savingsplans:DescribeSavingsPlansOfferingRates": lambda: _add_plans(quotes, clients.savings_plans),
        "ec2:DescribeSpotPriceHistory": lambda: _add_spot(quotes, clients.ec2, now),
    }
    for done, (action, step) in enumerate(steps.items()):
        progress(region, done, len(steps))
        with _calling(action):
            if not step():
                raise PriceError(f"{action} returned nothing usable for {region}. Check the region's name.")
    progress(region, len(steps), len(steps))
    return quotes


@contextmanager
def _calling(action: str) -> Iterator[None]:
    try:
        yield
    except exceptions.ClientError as error:
        code = error.response.get("Error", {}).get("Code", "")
        raise PriceError(f"{action} failed: {str(error).rstrip('.')}. {_advice(action, code)}") from error
    except (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError) as error:
        raise PriceError(f"{action} lost its connection: {str(error).rstrip('.')}. Try again.") from error
    except exceptions.PaginationError as error:
        raise PriceError(f"{action} sent the same page twice. Try again.") from error
    except exceptions.BotoCoreError as error:
        raise PriceError(f"{action} failed: {str(error).rstrip('.')}. {_SIGN_IN}") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise PriceError(
            f"{action} answered in an unknown format ({type(error).__name__}: {error}). "
            "Leave out --source api, or try a newer hpccost."
        ) from error


def _advice(action: str, code: str) -> str:
    if "Throttl" in code or code in ("RequestLimitExceeded", "TooManyRequestsException"):
        return "AWS is throttling requests: try again later."
    if "AccessDenied" in code or code == "UnauthorizedOperation":
        return f"Allow {action} in the IAM policy of these credentials."
    if code.startswith(("ExpiredToken", "RequestExpired", "AuthFailure", "InvalidClient", "Unrecognized")):
        return f"The credentials have expired or are not valid in this region. {_SIGN_IN}"
    return "Try again."


def _paginate(client: Any, operation: str, key: str, **request: Any) -> Iterator[Any]:
    # A page may be empty and still have a successor.
    for page in client.get_paginator(operation).paginate(**request):
        yield from page.get(key, ())


def _add_specifications(quotes: Quotes, ec2: Any) -> bool:
    records = _paginate(ec2, "describe_instance_types", "InstanceTypes", MaxResults=100)
    quotes.specifications = describe(records)
    return bool(quotes.specifications)


def _add_on_demand(quotes: Quotes, pricing: Any) -> bool:
    wanted = {"regionCode": quotes.region} | {each.attribute: each.value for each in ON_DEMAND_FILTERS}
    filters = [{"Type": "TERM_MATCH", "Field": name, "Value": value} for name, value in wanted.items()]
    request = {"ServiceCode": "AmazonEC2", "Filters": filters, "MaxResults": 100}
    for text in _paginate(pricing, "get_products", "PriceList", **request):
        offer = json.loads(text)
        attributes = offer["product"]["attributes"]
        if any(attributes.get(name, value) != value for name, value in wanted.items()):
            continue
        quotes.as_of = min(quotes.as_of, offer.get("publicationDate", quotes.as_of)[:10])
        for term in offer["terms"].get("OnDemand", {}).values():
            for dimension in term["priceDimensions"].values():
                for currency, price in dimension["pricePerUnit"].items():
                    name = attributes["instanceType"]
                    add_hourly(quotes, name, "on_demand", price, dimension["unit"], currency)
    return bool(quotes.prices)


def _plan_rates(client: Any, region: str) -> Iterator[Mapping[str, Any]]:
    """botocore has no paginator for this call."""
    filters = {"region": region, "tenancy": "shared", "productDescription": "Linux/UNIX"}
    request: dict[str, Any] = {
        "products": ["EC2"],
        "serviceCodes": ["AmazonEC2"],
        "savingsPlanTypes": list(_PLANS),
        "operations": [PLAIN_LINUX],
        "filters": [{"name": name, "values": [value]} for name, value in filters.items()],
        "maxResults": 1000,
    }
    while True:
        page = client.describe_savings_plans_offering_rates(**request)
        yield from page.get("searchResults", ())
        if not page.get("nextToken"):
            return
        if page["nextToken"] == request.get("nextToken"):
            raise exceptions.PaginationError(message="The same next token was received twice.")
        request["nextToken"] = page["nextToken"]


def _add_plans(quotes: Quotes, client: Any) -> bool:
    found = False
    for rate in _plan_rates(client, quotes.region):
        offering = rate["savingsPlanOffering"]
        properties = {each["name"]: each["value"] for each in rate.get("properties", ())}
        name = plain_linux_type(rate["usageType"], rate["operation"])
        years = offering["durationSeconds"] // _SECONDS_PER_YEAR
        column = rate_column(_PLANS.get(offering["planType"]), years, offering["paymentOption"])
        if name and column and properties.get("region", quotes.region) == quotes.region:
            add_hourly(quotes, name, column, rate["rate"], rate["unit"], offering["currency"])
            found = True
    return found


def _add_spot(quotes: Quotes, ec2: Any, end: datetime) -> bool:
    start = end - SPOT_WINDOW
    request = {"ProductDescriptions": ["Linux/UNIX"], "StartTime": start, "EndTime": end}
    changes = _paginate(ec2, "describe_spot_price_history", "SpotPriceHistory", **request)
    averages = average_spot_prices(changes, start, end)
    for name, price in averages.items():
        quotes.add(name, "spot", price)
    return bool(averages)


def average_spot_prices(
    changes: Iterable[Mapping[str, Any]], start: datetime, end: datetime
) -> dict[str, float]:
    """By type, over all zones. A record is a change of price, so it counts for as long as it held."""
    by_zone = defaultdict(list)
    for change in changes:
        zone = change.get("AvailabilityZone") or change["AvailabilityZoneId"]
        by_zone[change["InstanceType"], zone].append((change["Timestamp"], float(change["SpotPrice"])))
    dollar_seconds: dict[str, float] = defaultdict(float)
    seconds: dict[str, float] = defaultdict(float)
    for (name, _), history in by_zone.items():
        until = end
        for since, price in sorted(history, reverse=True):
            held = (until - max(since, start)).total_seconds()
            if held > 0:
                dollar_seconds[name] += price * held
                seconds[name] += held
            until = min(until, since)
    return {name: dollar_seconds[name] / seconds[name] for name in seconds}
