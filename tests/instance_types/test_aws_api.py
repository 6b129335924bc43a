import http.server
import json
import random
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from botocore.stub import Stubber
from moto import mock_aws

from benchmarks.offer_file import PUBLISHED, plan_rows
from instance_types.aws import api
from instance_types.aws.normalise import describe
from instance_types.embedded import specifications
from pipeline import HpccostError, load_config, show_prices, update_prices
from pipeline.prices import load_prices
from pipeline.prices.price_file import read_price_file

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)
CALLS = {
    "describe_instance_types": "ec2",
    "get_products": "pricing",
    "describe_savings_plans_offering_rates": "savings_plans",
    "describe_spot_price_history": "ec2",
}


def product(name, price, **attributes):
    dimension = {"unit": "Hrs", "pricePerUnit": {"USD": f"{price:.10f}"}}
    return json.dumps(
        {
            "product": {"attributes": {"instanceType": name, "regionCode": "us-east-2", **attributes}},
            "terms": {"OnDemand": {"term": {"priceDimensions": {"rate": dimension}}}},
            "publicationDate": PUBLISHED,
        }
    )


def plan_rate(row):
    return {
        "rate": str(row["DiscountedRate"]),
        "unit": "Hrs",
        "usageType": row["DiscountedUsageType"],
        "operation": row["DiscountedOperation"],
        "savingsPlanOffering": {
            "planType": row["Product Family"].removesuffix("SavingsPlans"),
            "paymentOption": row["PurchaseOption"],
            "durationSeconds": {1: 31536000, 3: 94608000}[row["LeaseContractLength"]],
            "currency": "USD",
        },
    }


def change(name, price, at=LONG_AGO, zone="us-east-2a"):
    return {"InstanceType": name, "AvailabilityZone": zone, "SpotPrice": str(price), "Timestamp": at}


def instance_type(name):
    return {
        "InstanceType": name,
        "VCpuInfo": {"DefaultVCpus": 2, "DefaultCores": 2},
        "MemoryInfo": {"SizeInMiB": 4096},
        "ProcessorInfo": {"SupportedArchitectures": ["x86_64"]},
    }


@pytest.fixture
def pages(facts):
    """The facts as the four calls return them, with an empty page among the full ones."""
    products = [product(each["instance_type"], each["on_demand"]) for each in facts]
    products += [product("p5e.48xlarge", 0), product("c7a.large", 9, tenancy="Dedicated")]
    rates = [plan_rate(row) for each in facts for row in plan_rows(each)]
    rates += [
        rates[0] | {"rate": "9", "usageType": "USE2-UnusedBox:c7a.large"},
        rates[0] | {"rate": "9", "properties": [{"name": "region", "value": "us-east-2-mci-1"}]},
    ]
    changes = [change(each["instance_type"], each["spot"]) for each in facts if "spot" in each]

    def paged(key, items, token="NextToken"):
        return [{key: items[:1], token: "second"}, {key: [], token: "third"}, {key: items[1:]}]

    return {
        "describe_instance_types": paged("InstanceTypes", [instance_type("c7a.large"), {}]),
        "get_products": paged("PriceList", products),
        "describe_savings_plans_offering_rates": paged("searchResults", rates, "nextToken"),
        "describe_spot_price_history": paged("SpotPriceHistory", changes),
    }


@pytest.fixture
def stub(monkeypatch):
    """Answer the given calls from botocore's stubber. A page that is a string is an error code."""
    connect = api.connect

    def install(pages):
        clients, requests = connect("us-east-2", None), []
        stubbers = {name: Stubber(getattr(clients, name)) for name in {CALLS[call] for call in pages}}
        for call, answers in pages.items():
            for page in answers:
                stubber = stubbers[CALLS[call]]
                (stubber.add_client_error if isinstance(page, str) else stubber.add_response)(call, page)
        for stubber in stubbers.values():
            stubber.client.meta.events.register(
                "provide-client-params",
                lambda params, model, **_: requests.append((model.name, dict(params))),
            )
            stubber.activate()
        monkeypatch.setattr(api, "connect", lambda region, profile: clients)
        return requests

    return install


def test_both_sources_give_the_same_catalogue(stub, pages, mirror, tmp_path):
    stub(pages)
    by_api = update_prices(source="api", output=tmp_path / "api.csv")
    public = update_prices(base_url=mirror.url, output=tmp_path / "public.csv")
    # Only the Spot Advisor has interruption bands.
    tables = [
        read_price_file(each.path).drop_columns(["source", "spot_interruption"]) for each in (by_api, public)
    ]
    assert tables[0].num_rows == 5
    assert tables[0].to_pylist() == tables[1].to_pylist()
    assert by_api.regions[0].unspecified_types == ("zz9.large",)


def test_requests_filter_and_follow_tokens(stub, pages):
    requests = stub(pages)
    update_prices(source="api")
    tokens = [params.get("NextToken") or params.get("nextToken") for _, params in requests]
    assert tokens == [None, "second", "third"] * 4
    sent = dict(requests)
    filters = {each["Field"]: each["Value"] for each in sent["GetProducts"]["Filters"]}
    assert (
        filters.items()
        >= {"regionCode": "us-east-2", "marketoption": "OnDemand", "tenancy": "Shared"}.items()
    )
    assert {"name": "region", "values": ["us-east-2"]} in sent["DescribeSavingsPlansOfferingRates"]["filters"]
    assert sent["DescribeSpotPriceHistory"]["ProductDescriptions"] == ["Linux/UNIX"]
    catalog = load_prices(load_config())
    assert (catalog.source, len(catalog.notes)) == ("AWS API", 1)


def test_the_documented_policy_allows_exactly_the_calls_made(stub, pages):
    requests = stub(pages)
    update_prices(source="api")
    docs = (Path(__file__).parents[2] / "docs/prices.md").read_text()
    (statement,) = json.loads(re.search(r"```json\n(.*?)```", docs, re.S)[1])["Statement"]
    assert {action.split(":")[1] for action in statement["Action"]} == set(dict(requests))


def test_the_api_describes_types_that_the_embedded_table_lacks(stub, pages):
    stub(pages | {"describe_instance_types": [{"InstanceTypes": [instance_type("zz9.large")]}]})
    assert update_prices(source="api").regions[0].unspecified_types == ()
    assert show_prices("zz9").cores.tolist() == [2]


@pytest.mark.parametrize(
    ("call", "answers", "message"),
    [
        ("describe_instance_types", ["RequestExpired"], "expired"),
        ("describe_instance_types", ["AuthFailure"], "Sign in again"),
        ("describe_instance_types", [{"InstanceTypes": []}], "returned nothing"),
        ("get_products", [{"PriceList": [], "NextToken": "more"}, "ExpiredTokenException"], "expired"),
        ("get_products", ["ThrottlingException"], "throttling requests"),
        ("get_products", ["AccessDeniedException"], "Allow pricing:GetProducts"),
        ("get_products", [{"PriceList": []}], "returned nothing"),
        ("get_products", [{"PriceList": ['{"product": {}}']}], "unknown format"),
        ("get_products", [{"PriceList": [product("c5.large", 1), product("c5.large", 2)]}], "two on_demand"),
        (
            "describe_savings_plans_offering_rates",
            [{"searchResults": [], "nextToken": ""}],
            "returned nothing",
        ),
        ("describe_savings_plans_offering_rates", [{"nextToken": "same"}] * 2, "same page twice"),
        ("describe_spot_price_history", ["RequestLimitExceeded"], "throttling requests"),
        ("describe_spot_price_history", [{"SpotPriceHistory": [], "NextToken": ""}], "returned nothing"),
    ],
)
def test_a_failure_keeps_the_previous_prices(cli, stub, pages, mirror, data_file, call, answers, message):
    update_prices(folder=mirror.root)
    before = data_file.read_bytes()
    stub(pages | {call: answers})
    code, _, err = cli("prices", "update", "--source", "api")
    assert code == 2
    assert message in err
    assert data_file.read_bytes() == before


def test_against_moto(stub, pages, facts):
    """moto has EC2 but neither price service."""
    with mock_aws():
        stub({call: answers for call, answers in pages.items() if CALLS[call] != "ec2"})
        update_prices(source="api")
    frame = show_prices().set_index("instance_type")
    assert frame.on_demand.to_dict() == {each["instance_type"]: each["on_demand"] for each in facts[:-1]}
    assert frame.loc["hpc7a.96xlarge", ["cores", "memory_gib", "efa"]].tolist() == [192, 768, True]
    assert frame.spot["c7a.large"] == 0.00001  # moto's one Spot price


@pytest.fixture
def endpoint(serve, monkeypatch):
    """Point boto3 at a server on loopback that throttles or hangs up; returns the requests it gets."""

    def start(throttle):
        requests = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                requests.append(self.rfile.read(int(self.headers["Content-Length"])))
                if throttle:
                    self.send_response(503)
                    self.end_headers()
                    error = b"<Error><Code>RequestLimitExceeded</Code><Message>Slow down</Message></Error>"
                    self.wfile.write(b"<Response><Errors>" + error + b"</Errors></Response>")

        monkeypatch.setenv("AWS_ENDPOINT_URL", serve(Handler))
        monkeypatch.setattr(api, "MAX_ATTEMPTS", 2)
        return requests

    return start


@pytest.mark.parametrize(
    ("throttle", "message"), [(True, "throttling requests"), (False, "lost its connection")]
)
def test_a_call_is_retried_before_it_fails(endpoint, throttle, message):
    requests = endpoint(throttle)
    with pytest.raises(HpccostError, match=message):
        update_prices(source="api")
    assert len(requests) == 2


def test_unknown_profile(endpoint):
    requests = endpoint(throttle=False)
    with pytest.raises(HpccostError, match=r"profile \(nobody\) could not be found"):
        update_prices(source="api", profile="nobody")
    assert not requests


def test_real_responses(shared, stub, pages):
    def sample(name):
        return json.loads((shared / "aws-samples" / name).read_text())

    history = sample("DescribeSpotPriceHistory_m5_large.json")["SpotPriceHistory"]
    history = [each | {"Timestamp": datetime.fromisoformat(each["Timestamp"])} for each in history]
    stub(
        pages
        | {
            "get_products": [{"PriceList": [json.dumps(sample("GetProducts_m5_large.json"))]}],
            "describe_spot_price_history": [{"SpotPriceHistory": history}],
        }
    )
    (row,) = read_price_file(update_prices(source="api").path).to_pylist()
    last = {each["AvailabilityZone"]: float(each["SpotPrice"]) for each in reversed(history)}
    assert (row["instance_type"], row["on_demand"], row["as_of"]) == ("m5.large", 0.096, "2021-02-05")
    assert row["spot"] == pytest.approx(sum(last.values()) / len(last))

    described = describe(sample("DescribeInstanceTypes_25_instances.json")["InstanceTypes"])
    assert described["a1.2xlarge"]["memory_gib"] == 16
    for name, each in described.items():
        assert [each[key] for key in ("vcpus", "arch")] == [
            specifications()[name][key] for key in ("vcpus", "arch")
        ]


@pytest.mark.parametrize("seed", range(5))
def test_spot_average_equals_an_hour_by_hour_count(seed):
    rng = random.Random(seed)
    zones = {zone: {hour: rng.randint(1, 99) for hour in rng.sample(range(-20, 60), 8)} for zone in "abc"}
    hourly = [
        prices[max(at for at in prices if at <= hour)]
        for prices in zones.values()
        for hour in range(48)
        if min(prices) <= hour
    ]
    changes = [
        change("c5.large", price, LONG_AGO + timedelta(hours=hour), zone)
        for zone, prices in zones.items()
        for hour, price in prices.items()
    ]
    average = api.average_spot_prices(changes, LONG_AGO, LONG_AGO + timedelta(hours=48))
    assert average == {"c5.large": pytest.approx(sum(hourly) / len(hourly))}
