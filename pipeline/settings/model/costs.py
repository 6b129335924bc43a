"""Settings about money: how instances are bought, the rest of the cloud bill, and the site's own cluster."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf
from typing import Literal

from pipeline.settings.section import REQUIRED, Section, setting

Tiers = tuple[tuple[float, float], ...]
Payment = Literal["all_upfront", "partial_upfront", "no_upfront"]
ControllerSize = Literal["small", "medium", "large"]

_LISTED = "null is the region's list price once `prices update` has fetched it, and until then us-east-1's:"


class Prices(Section):
    catalog: str | None = setting(
        None,
        "A price file, relative to this config. null is the newer of the embedded and the refreshed prices.",
    )
    discount: float = setting(
        0,
        "Negotiated discount, as a fraction. It is its own line of the bill and does not apply to Spot.",
        within=(0, 1),
    )
    os_fee_per_vcpu_hour: float = setting(0, "For a system such as RHEL. No plan or Spot price lowers it.")


class Spot(Section):
    max_minutes: float = setting(60, "Runs with a time limit up to this. 0, with no queues, turns Spot off.")
    queues: tuple[str, ...] = setting(
        (), "Queues whose runs all may use Spot, as in workload.queues but matching the whole name."
    )
    judge_by: Literal["time_limit", "run_time"] = setting(
        "time_limit", "run_time decides with hindsight, which is a best case."
    )
    interruptions_per_hour: float = setting(
        0.01, "An assumption: AWS publishes no such rate.", within=(0, 10)
    )

    def unused(self) -> Spot:
        return replace(self, max_minutes=0, queues=())


class Commitments(Section):
    """Per hour, in finance.currency."""

    compute: float = setting(0, "Compute Savings Plan.")
    instance: Mapping[str, float] = setting({}, "EC2 Instance Savings Plans by family.", within=(0, 1e9))

    @property
    def total(self) -> float:
        return self.compute + sum(self.instance.values())

    def __add__(self, other: Commitments) -> Commitments:
        families = {**self.instance, **other.instance}
        amounts = {name: self.instance.get(name, 0) + other.instance.get(name, 0) for name in families}
        return Commitments(self.compute + other.compute, amounts)


class OwnedPlan(Section):
    kind: Literal["compute", "instance"] = setting(REQUIRED, "compute or instance.")
    per_hour: float = setting(REQUIRED, "What is left of it for this work.")
    family: str | None = setting(None, "Of an instance plan, such as c7a.")
    ends: str | None = setting(None, "The date on which it ends. null is a whole term from now.")


class Terms(Section):
    term_years: Literal[3, 1] | None = setting(None, "null is savings_plans.term_years.")
    payment: Payment | None = setting(None, "null is savings_plans.payment.")


class SavingsPlans(Section):
    term_years: Literal[3, 1] = setting(3, "Term: 3 or 1.")
    payment: Payment = setting("all_upfront", "Payment option.")
    commitments: Literal["optimal", "cheapest", "none"] | Commitments = setting(
        "optimal",
        "optimal: the cheapest that are worth taking. cheapest: whatever the risk. none. Or amounts "
        "per hour such as {compute: 10, instance: {c7a: 25}}.",
    )
    compute: Terms = setting(Terms(), "The term and payment of the Compute plan, where they differ.")
    instance: Terms = setting(Terms(), "The same for EC2 Instance plans.")
    owned: tuple[OwnedPlan, ...] = setting(
        (), "Plans already bought, as a list of {kind, family, per_hour, ends}. Advice is then the top-up."
    )

    def terms(self, kind: str) -> tuple[int, Payment]:
        """The years and payment of "compute" or "instance" plans."""
        own: Terms = getattr(self, kind)
        return own.term_years or self.term_years, own.payment or self.payment


class RootVolume(Section):
    gib: float | None = setting(None, "Size. ParallelCluster's image takes about 40.")
    price_per_gb_month: float | None = setting(None, f"Of gp3. {_LISTED} 0.08.")


class FsxLustre(Section):
    gib: float | None = setting(
        None, "Provisioned size; it is rounded up to 1,200 or a multiple of 2,400, as AWS sells it."
    )
    price_per_gb_month: float | None = setting(
        None, f"{_LISTED} 0.14 for scratch. Persistent at 125 MB/s/TiB is 0.145 there."
    )


class S3(Section):
    gib: float | None = setting(None, "Data stored.")
    tiers: Tiers | None = setting(
        None,
        f"A list of [from GiB, price per GB-month]. {_LISTED} from 0.023.",
        within=(0, inf),
        entries=(1, inf),
    )


class Egress(Section):
    gib_per_month: float | None = setting(None, "Volume.")
    free_gib_per_month: float = setting(100, "AWS's free allowance, 2026.")
    tiers: Tiers | None = setting(
        None,
        f"A list of [from GiB a month, price per GB]. {_LISTED} from 0.09.",
        within=(0, inf),
        entries=(1, inf),
    )


class HeadNode(Section):
    instance_type: str | None = setting(None, "Such as m7a.2xlarge.")
    count: int = setting(1, "How many.", within=(1, 20_000_000))


class NatGateway(Section):
    count: int | None = setting(
        None,
        "null is one if a pool's type has several network cards or data is stated, and otherwise none.",
        within=(0, 1000),
    )
    gib_per_month: float = setting(0, "Data that passes through them.")


class Pcs(Section):
    controller: ControllerSize | None = setting(None, "Controller size: small, medium or large.")
    controller_per_hour: Mapping[ControllerSize, float] = setting(
        {"small": 0.5825, "medium": 3.2579, "large": 6.5426}, "List prices, October 2026.", within=(0, inf)
    )
    node_per_hour: float = setting(0.08, "Fee per instance-hour; approximate, October 2026.")
    p_node_per_hour: float = setting(0.64, "Fee per instance-hour of the P and Trn families, October 2026.")


class Migration(Section):
    cost: float | None = setting(None, "What it costs.")
    years: float = setting(3, "Years to spread it over in the yearly bill.", within=(0.1, 100))


class Cloud(Section):
    root_volume: RootVolume = setting(RootVolume(), "The EBS root disk of each instance.")
    fsx_lustre: FsxLustre = setting(FsxLustre(), "FSx for Lustre.")
    s3: S3 = setting(S3(), "S3 Standard.")
    egress: Egress = setting(Egress(), "Data sent to the internet.")
    head_node: HeadNode = setting(
        HeadNode(), "Head and login nodes, always on, at the catalogue's on-demand price."
    )
    nat_gateway: NatGateway = setting(NatGateway(), "How instances in a private subnet reach the internet.")
    pcs: Pcs = setting(Pcs(), "AWS Parallel Computing Service.")
    support: Literal["basic", "business_plus", "enterprise"] | None = setting(
        None, "Support plan at the list prices of October 2026: basic (free), business_plus or enterprise."
    )
    staff_per_year: float | None = setting(None, "People who run the cloud cluster.")
    software_per_year: float | None = setting(None, "Software licences.")
    migration: Migration = setting(Migration(), "The one-off cost of moving.")
    other: Mapping[str, float] = setting(
        {}, "Any other yearly cost, by name, such as {Direct Connect: 24000}."
    )
    burst_lines: tuple[str, ...] = setting(
        (),
        "Beside owned nodes, a fixed line is borne by the share of the work that bursts. Name here those that "
        "bursting needs in full, such as fsx_lustre, head_node or a name from cloud.other.",
    )
    only_months_in_use: tuple[str, ...] = setting(
        (), "Fixed lines to pay only in months in which instances run."
    )


class OnPrem(Section):
    cores: int = setting(REQUIRED, "Scheduler CPUs in the cluster.", within=(1, 20_000_000))
    purchase_price: float = setting(0, "Hardware, network, storage and installation.")
    service_years: float = setting(5, "Years that the purchase is spread over.", within=(0.1, 100))
    cost_of_capital: float = setting(0, "Yearly interest on the purchase, as a fraction.", within=(0, 1))
    includes_storage: bool = setting(True, "Whether these figures cover shared storage.")
    maintenance_per_year: float | None = setting(None, "Maintenance contracts.")
    staff_per_year: float | None = setting(None, "People who run the cluster.")
    facility_per_year: float | None = setting(None, "Floor space or colocation.")
    software_per_year: float | None = setting(None, "Software licences.")
    power_per_year: float | None = setting(
        None, "Power and cooling. Or give power_kw, pue and price_per_kwh."
    )
    power_kw: float | None = setting(None, "Average IT load.")
    pue: float | None = setting(None, "Total facility power over IT power.", within=(1, 10))
    price_per_kwh: float | None = setting(None, "Of electricity.")
    utilization: float | None = setting(
        None, "Share of all core-hours that jobs use. null measures it from the log.", within=(0.0001, 1)
    )
    years_left: float = setting(0, "How long today's nodes can still serve, for `decide`.", within=(0, 100))
