import http.server
import json
import threading
from types import SimpleNamespace

import pytest

from benchmarks.offer_file import PLAN_HEADER, PUBLISHED, ec2_row, plan_rows, write_offer
from instance_types.aws import downloads

# Synthetic prices. zz9 stands for a family that is newer than the embedded specifications.
FACTS = [
    {
        "instance_type": "c7a.large",
        "on_demand": 0.2,
        "spot": 0.05,
        "instance_sp_3y_all_upfront": 0.08,
        "instance_sp_1y_partial_upfront": 0.13,
        "compute_sp_1y_no_upfront": 0.15,
    },
    {"instance_type": "c8g.xlarge", "on_demand": 0.16, "spot": 0.08, "compute_sp_3y_no_upfront": 0.09},
    {"instance_type": "g6f.large", "on_demand": 0.202},
    {"instance_type": "hpc7a.96xlarge", "on_demand": 7.2, "compute_sp_3y_all_upfront": 4.2},
    {"instance_type": "m5.metal", "on_demand": 4.0},
    {"instance_type": "zz9.large", "on_demand": 1.0},
]


@pytest.fixture(autouse=True)
def data_file(tmp_path, monkeypatch):
    """Where refreshed prices go."""
    monkeypatch.setenv("HPCCOST_DATA_DIR", str(tmp_path / "data"))
    return tmp_path / "data" / "prices.csv"


@pytest.fixture(autouse=True)
def retries_do_not_wait(monkeypatch):
    monkeypatch.setattr(downloads, "RETRIES", downloads.RETRIES.new(backoff_factor=0))


@pytest.fixture
def facts():
    return FACTS


@pytest.fixture
def write_offers():
    """Lay FACTS out as AWS's site does, among rows that must be passed over."""

    def write(root, regions=("us-east-2",), published=PUBLISHED, more=()):
        plans = "savingsPlan/v1.0/aws/AWSComputeSavingsPlan"
        files = SimpleNamespace(index=root / plans / "current/region_index.json")
        files.advisor = root / "spot-advisor-data.json"
        for region in regions:
            files.ec2 = root / f"offers/v1.0/aws/AmazonEC2/current/{region}/index.csv"
            files.plans = root / plans / f"20261022231453/{region}/index.csv"
            for path in vars(files).values():
                path.parent.mkdir(parents=True, exist_ok=True)
            rows = [ec2_row(each["instance_type"], each["on_demand"], region) for each in FACTS]
            other = ec2_row("c7a.large", 9, region)
            rows += [
                ec2_row("p5e.48xlarge", 0, region) | {"MarketOption": "CapacityBlock"},
                ec2_row("p5en.48xlarge", 0, region),
                other | {"MarketOption": "CapacityBlock"},
                other | {"TermType": "Reserved"},
                other | {"Tenancy": "Dedicated"},
                other | {"Operating System": "RHEL"},
                other | {"Pre Installed S/W": "SQL Web"},
                other | {"License Model": "Bring your own license"},
                other | {"CapacityStatus": "UnusedCapacityReservation"},
                other | {"Location Type": "AWS Outposts"},
                other | {"Region Code": f"{region}-lax-1"},
                *more,
            ]
            write_offer(files.ec2, "AmazonEC2", list(other), rows, published)
            rates = [rate for each in FACTS for rate in plan_rows(each, region)]
            other = rates[0] | {"DiscountedRate": 9}
            rates += [
                other | {"DiscountedUsageType": "USE2-DedicatedUsage:c7a.large"},
                other | {"DiscountedUsageType": "USE2-UnusedBox:c7a.large"},
                other | {"DiscountedOperation": "RunInstances:0010"},
                other | {"DiscountedRegionCode": f"{region}-lax-1"},
                other | {"DiscountedServiceCode": "AWSLambda"},
            ]
            write_offer(files.plans, "AmazonComputeSavingsPlan", PLAN_HEADER, rates, published)
        links = [{"regionCode": r, "versionUrl": f"/{plans}/20261022231453/{r}/index.json"} for r in regions]
        files.index.write_text(json.dumps({"regions": links}))
        linux = {"c7a.large": {"s": 75, "r": 0}, "c8g.xlarge": {"s": 50, "r": 4}}
        linux["hpc7a.96xlarge"] = {"s": 60, "r": 0}  # EC2 sells no hpc type as Spot
        systems = {"Linux": linux, "Windows": {"c7a.large": {"s": 10, "r": 1}}}
        files.advisor.write_text(json.dumps({"spot_advisor": dict.fromkeys(regions, systems)}))
        return files

    return write


@pytest.fixture
def serve(monkeypatch):
    """Start a server on loopback with a handler class; returns its URL."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(handler):
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def mirror(tmp_path, serve, write_offers):
    """AWS's public files on loopback. `faults` maps a file to a status code, "cut" or "hang up"."""
    root, faults = tmp_path / "mirror", {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            path = root / self.path.lstrip("/")
            fault = faults.get(path, None if path.is_file() else 404)
            if isinstance(fault, int):
                self.send_error(fault)
            elif fault != "hang up":
                body = path.read_bytes()
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                # A cut between two rows leaves a file that would parse.
                self.wfile.write(body[: body.rfind(b"\n", 0, -1) + 1] if fault == "cut" else body)

        def log_message(self, *arguments):
            pass

    files = write_offers(root, ("us-east-1", "eu-west-1", "us-east-2"))
    return SimpleNamespace(url=serve(Handler), root=root, faults=faults, files=files)
