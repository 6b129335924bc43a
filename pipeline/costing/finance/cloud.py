"""The lines of the cloud bill: instances, and what the `cloud` section sizes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from instance_types import Catalog
from pipeline.aws import services
from pipeline.aws.parallelcluster import has_several_network_cards
from pipeline.costing.buying.usage import Priced, Usage
from pipeline.costing.demand.period import HOURS_PER_YEAR
from pipeline.costing.finance.lines import EVERY_YEAR, Kind, Line, Timing, yearly_total
from pipeline.costing.findings import found
from pipeline.costing.placement.offers import region_of, type_row
from pipeline.settings.model import Cloud
from pipeline.support.errors import HpccostError


def cloud_lines(priced: Priced, hours: float, catalog: Catalog, cloud: Cloud, discount: float) -> list[Line]:
    """`priced` is the use of `hours` hours."""
    per_year = HOURS_PER_YEAR / hours
    charges = [
        _line("instances", "by_use", priced.coverage.cost * per_year),
        _line("spot", "by_use", priced.spot_cost * per_year),
        *_storage(catalog, cloud, float(priced.usage.hours_by_offer.sum()) / hours),
        _head_node(catalog, cloud),
        *_nat_gateway(catalog, cloud, priced.usage),
        _pcs(cloud, priced.usage, per_year),
    ]
    saved = discount * yearly_total(line for line in charges if line.key in services.DISCOUNTED)
    plan = services.SUPPORT_PLANS[cloud.support] if cloud.support else None
    support = 12 * services.support_per_month(yearly_total(charges) / 12, plan) if plan else None
    move = cloud.migration
    once = Timing(move.years, renews=False)
    return [
        *charges,
        _line("discount", "by_use", -saved if discount else None, "prices.discount", share=discount),
        _line("support", "by_use", support, "cloud.support", plan=plan and plan.label),
        _line("staff", "fixed", cloud.staff_per_year, "cloud.staff_per_year"),
        _line("software", "fixed", cloud.software_per_year, "cloud.software_per_year"),
        _line(
            "migration", "fixed", move.cost, "cloud.migration.cost", once, cost=move.cost, years=move.years
        ),
    ]


def _line(
    key: str,
    kind: Kind,
    amount: float | None,
    setting: str = "",
    timing: Timing = EVERY_YEAR,
    **basis: object,
) -> Line:
    how = found("unsized", key=setting) if amount is None else found(f"basis.{key}", **basis)
    return Line(key, "cloud", kind, amount, how, timing)


def _storage(catalog: Catalog, cloud: Cloud, mean_instances: float) -> Iterator[Line]:
    gib, rate = cloud.root_volume.gib, services.rate(catalog, "gp3", cloud.root_volume.price_per_gb_month)
    yearly = gib and 12 * gib * rate.price * mean_instances
    yield _line("root_volumes", "by_use", yearly, "cloud.root_volume.gib", gib=gib, **_about(rate))

    rate = services.rate(catalog, "fsx_lustre", cloud.fsx_lustre.price_per_gb_month)
    gib = cloud.fsx_lustre.gib and services.fsx_sold_gib(cloud.fsx_lustre.gib)
    yearly = gib and 12 * gib * rate.price
    yield _line("fsx_lustre", "fixed", yearly, "cloud.fsx_lustre.gib", gib=gib, **_about(rate))

    gib, rate = cloud.s3.gib, services.rate(catalog, "s3", cloud.s3.tiers)
    yearly = gib and 12 * services.tiered(gib, rate.tiers)
    yield _line("s3", "fixed", yearly, "cloud.s3.gib", gib=gib, **_about(rate))

    gib, free_gib = cloud.egress.gib_per_month, cloud.egress.free_gib_per_month
    rate = services.rate(catalog, "egress", cloud.egress.tiers)
    yearly = gib and 12 * services.tiered(gib - free_gib, rate.tiers)
    yield _line(
        "egress", "fixed", yearly, "cloud.egress.gib_per_month", gib=gib, free_gib=free_gib, **_about(rate)
    )


def _about(rate: services.Rate) -> dict[str, Any]:
    borrowed = [found("basis.borrowed", region=rate.borrowed_from)] if rate.borrowed_from else []
    return {"price": rate.price, "borrowed": borrowed}


def _head_node(catalog: Catalog, cloud: Cloud) -> Line:
    node, key, yearly = cloud.head_node, "cloud.head_node.instance_type", None
    if node.instance_type:
        if not (price := type_row(catalog, node.instance_type).get("on_demand")):
            raise HpccostError(f"{key}: {node.instance_type} has no price in {region_of(catalog)}.")
        yearly = node.count * price * HOURS_PER_YEAR
    return _line("head_node", "fixed", yearly, key, count=node.count, instance_type=node.instance_type)


def _nat_gateway(catalog: Catalog, cloud: Cloud, usage: Usage) -> Iterator[Line]:
    count, gib = cloud.nat_gateway.count, cloud.nat_gateway.gib_per_month
    if count is None:
        names = (usage.offers.offer_names[offer] for offer in usage.used)
        count = 1 if gib or any(map(has_several_network_cards, names)) else 0
    if count:
        hourly, per_gb = (services.rate(catalog, f"nat_gateway_{unit}", None) for unit in ("hour", "gb"))
        yearly = count * hourly.price * HOURS_PER_YEAR + 12 * services.tiered(gib, per_gb.tiers)
        yield _line("nat_gateway", "fixed", yearly, count=count, gib=gib, **_about(hourly))


def _pcs(cloud: Cloud, usage: Usage, per_year: float) -> Line:
    pcs, yearly = cloud.pcs, None
    if pcs.controller:
        dearer = [services.has_dearer_pcs_fee(usage.offers.offer_names[offer]) for offer in usage.used]
        fees = np.where(dearer, pcs.p_node_per_hour, pcs.node_per_hour) @ usage.hours_by_offer[usage.used]
        yearly = pcs.controller_per_hour[pcs.controller] * HOURS_PER_YEAR + float(fees) * per_year
    return _line("pcs", "by_use", yearly, "cloud.pcs.controller", controller=pcs.controller)
