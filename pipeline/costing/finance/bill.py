"""The whole cloud bill: instances, and the lines that the `cloud` section sizes."""

import numpy as np

from instance_types import Catalog
from instance_types.names import quota_group
from pipeline.analyses.results import DISCOUNT_LINE, Bill, BillLine, SupportPlan
from pipeline.costing.buying.usage import Priced, Usage
from pipeline.costing.demand.period import HOURS_PER_YEAR, Period
from pipeline.costing.finance.owning import yearly_cost_per_core
from pipeline.settings import Config
from pipeline.settings.model import Cloud, Tiers
from pipeline.support.errors import HpccostError

HOURS_PER_MONTH = 730
MIN_FSX_GIB = 1200

# List prices of October 2026.
SUPPORT_PLANS = {
    "basic": SupportPlan("Basic", 0, ((0, 0),)),
    "business_plus": SupportPlan(
        "Business Support+", 29, ((0, 0.09), (1e4, 0.07), (8e4, 0.05), (25e4, 0.03))
    ),
    "enterprise": SupportPlan("Enterprise", 5000, ((0, 0.10), (15e4, 0.07), (5e5, 0.05), (1e6, 0.03))),
}

# Dollars a month and how they were worked out, or None and the setting that would size the line.
Monthly = tuple[float | None, str]


def tiered(amount: float, tiers: Tiers) -> float:
    """Each part of `amount` at the rate of its own tier."""
    ends = [*(start for start, _ in tiers[1:]), amount]
    return sum(
        max(min(amount, end) - start, 0) * rate for (start, rate), end in zip(tiers, ends, strict=True)
    )


def support_per_month(charges_per_month: float, plan: SupportPlan) -> float:
    return max(plan.minimum_per_month, tiered(charges_per_month, plan.tiers))


def cloud_bill(priced: Priced, catalog: Catalog, config: Config, period: Period) -> Bill:
    cloud, usage = config.cloud, priced.usage
    months = period.hours / HOURS_PER_MONTH
    lines: list[BillLine] = []

    def add(key: str, label: str, line: Monthly, *, aws: bool = True, discounted: bool = True) -> None:
        cost = None if line[0] is None else line[0] * months
        yearly = None if cost is None else period.yearly(cost)
        lines.append(BillLine(key, label, cost, yearly, line[1], aws, aws and discounted))

    instance_hours_per_month = float(usage.hours_by_offer.sum()) / months
    add("instances", "Instances", (priced.coverage.cost / months, "Commitments and on-demand use"))
    add(
        "spot",
        "Spot instances",
        (priced.spot_cost / months, "Runs that may be interrupted"),
        discounted=False,
    )
    add("root_volumes", "Root volumes", _root_volumes(cloud, instance_hours_per_month))
    add("fsx_lustre", "Shared storage (FSx for Lustre)", _fsx(cloud))
    add("s3", "Object storage (S3)", _s3(cloud))
    add("egress", "Data sent to the internet", _egress(cloud))
    add("head_node", "Head and login nodes", _head_node(catalog, config))
    add("pcs", "AWS Parallel Computing Service", _pcs(cloud, usage, months))
    charges = sum(line.cost or 0 for line in lines) / months
    discount = config.prices.discount
    saved = -discount * sum(line.cost or 0 for line in lines if line.discounted) / months
    basis = f"{discount:.1%} off the AWS lines above, but not Spot"
    add(
        "discount",
        DISCOUNT_LINE,
        (saved, basis) if discount else _unsized("prices.discount"),
        aws=False,
    )
    plan = SUPPORT_PLANS[cloud.support] if cloud.support else None
    support = plan and (support_per_month(charges, plan), f"{plan.label}, on AWS charges before the discount")
    add("support", "AWS support", support or _unsized("cloud.support"), aws=False)
    add("staff", "Cloud staff", _per_year(cloud.staff_per_year, "cloud.staff_per_year"), aws=False)
    add(
        "software",
        "Software licences",
        _per_year(cloud.software_per_year, "cloud.software_per_year"),
        aws=False,
    )
    add("migration", "Migration", _migration(cloud), aws=False)
    if owned_cores(config):
        add("owned_nodes", "Your own nodes", _owned_nodes(config), aws=False)
    total = sum(line.cost or 0 for line in lines)
    return Bill(tuple(lines), total, period.yearly(total), plan)


def owned_cores(config: Config) -> int:
    owned = config.placement.owned
    return owned.nodes * owned.cores if owned and config.placement.mode == "shared" else 0


def _unsized(key: str) -> Monthly:
    return None, f"Set {key}"


def _per_year(dollars: float | None, key: str) -> Monthly:
    return _unsized(key) if dollars is None else (dollars * HOURS_PER_MONTH / HOURS_PER_YEAR, "As configured")


def _root_volumes(cloud: Cloud, instance_hours_per_month: float) -> Monthly:
    disk = cloud.root_volume
    if disk.gib is None:
        return _unsized("cloud.root_volume.gib")
    cost = disk.gib * disk.price_per_gb_month * instance_hours_per_month / HOURS_PER_MONTH
    return cost, f"{disk.gib:,.0f} GiB per running instance at ${disk.price_per_gb_month:g} per GB-month"


def _fsx(cloud: Cloud) -> Monthly:
    store = cloud.fsx_lustre
    if store.gib is None:
        return _unsized("cloud.fsx_lustre.gib")
    gib = max(store.gib, MIN_FSX_GIB) if store.gib else 0
    return gib * store.price_per_gb_month, f"{gib:,.0f} GiB at ${store.price_per_gb_month:g} per GB-month"


def _s3(cloud: Cloud) -> Monthly:
    if cloud.s3.gib is None:
        return _unsized("cloud.s3.gib")
    return tiered(cloud.s3.gib, cloud.s3.tiers), f"{cloud.s3.gib:,.0f} GiB at tiered prices, without requests"


def _egress(cloud: Cloud) -> Monthly:
    egress = cloud.egress
    if egress.gib_per_month is None:
        return _unsized("cloud.egress.gib_per_month")
    basis = f"{egress.gib_per_month:,.0f} GiB a month at tiered prices, the first {egress.free_gib_per_month:,.0f} free"
    return tiered(egress.gib_per_month - egress.free_gib_per_month, egress.tiers), basis


def _head_node(catalog: Catalog, config: Config) -> Monthly:
    node = config.cloud.head_node
    if node.instance_type is None:
        return _unsized("cloud.head_node.instance_type")
    prices = dict(
        zip(*catalog.table.select(["instance_type", "on_demand"]).to_pydict().values(), strict=True)
    )
    if not (price := prices.get(node.instance_type.lower())):
        raise HpccostError(
            f"cloud.head_node.instance_type: {node.instance_type} has no price in {config.region}."
        )
    return node.count * price * HOURS_PER_MONTH, f"{node.count} x {node.instance_type}, always on, on demand"


def _pcs(cloud: Cloud, usage: Usage, months: float) -> Monthly:
    pcs = cloud.pcs
    if pcs.controller is None:
        return _unsized("cloud.pcs.controller")
    advanced = [quota_group(usage.offers.offer_names[offer]) in ("P", "Trn") for offer in usage.used]
    fees = float(
        np.where(advanced, pcs.p_node_per_hour, pcs.node_per_hour) @ usage.hours_by_offer[usage.used]
    )
    cost = pcs.controller_per_hour[pcs.controller] * HOURS_PER_MONTH + fees / months
    return cost, f"A {pcs.controller} controller, and a fee per instance-hour"


def _migration(cloud: Cloud) -> Monthly:
    move = cloud.migration
    if move.cost is None:
        return _unsized("cloud.migration.cost")
    return move.cost / move.years / 12, f"${move.cost:,.0f} once, spread over {move.years:g} years"


def _owned_nodes(config: Config) -> Monthly:
    if config.on_prem is None:
        return _unsized("on_prem")
    cores = owned_cores(config)
    return cores * yearly_cost_per_core(
        config.on_prem
    ) / 12, f"{cores:,} cores at the cost per core of on_prem"
