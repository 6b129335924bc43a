"""The lines of the cloud bill: instances, and what the `cloud` section sizes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from instance_types import Catalog
from pipeline.aws import services
from pipeline.aws.parallelcluster import has_several_network_cards
from pipeline.aws.savings_plans import obligations
from pipeline.costing.buying.usage import Priced, Usage
from pipeline.costing.demand.period import HOURS_PER_YEAR
from pipeline.costing.finance.lines import EVERY_YEAR, Kind, Line, Timing, yearly_total
from pipeline.costing.findings import found
from pipeline.costing.placement.offers import region_of, type_row
from pipeline.settings import Config
from pipeline.settings.model import Cloud, Commitments
from pipeline.support.errors import HpccostError


def cloud_lines(
    priced: Priced, hours: float, catalog: Catalog, config: Config, fixed_share: float
) -> list[Line]:
    """The cloud's yearly lines.

    `priced` covers `hours` hours, and the work pays `fixed_share` of each fixed line.
    """
    cloud, usage, per_year, discount = (
        config.cloud,
        priced.usage,
        HOURS_PER_YEAR / hours,
        config.prices.discount,
    )
    vcpu_hours = float(usage.hours_by_offer @ usage.offers.by_offer(usage.offers.vcpus))
    fee = config.prices.os_fee_per_vcpu_hour

    def borne(line: Line) -> Line:
        share = _borne_share(line.name or line.key, fixed_share, cloud, usage)
        if line.kind != "fixed" or not line.amount or share == 1:
            return line
        return replace(
            line, amount=line.amount * share, basis=found("basis.share", basis=line.basis, share=share)
        )

    charges = [
        _line("instances", "by_use", priced.coverage.cost * per_year),
        _line("spot", "by_use", priced.spot_cost * per_year),
        *([_line("os_fee", "by_use", vcpu_hours * fee * per_year, price=fee)] if fee else []),
        *map(borne, _storage(catalog, cloud, float(usage.hours_by_offer.sum()) / hours)),
        borne(_head_node(catalog, cloud)),
        *map(borne, _nat_gateway(catalog, cloud, usage)),
        _pcs(cloud, usage, per_year, _borne_share("pcs", fixed_share, cloud, usage), catalog.per_dollar),
    ]
    saved = discount * yearly_total(line for line in charges if line.key in services.DISCOUNTED)
    plan = services.support_plan(cloud.support, catalog.per_dollar, fixed_share)
    support = 12 * services.support_per_month(yearly_total(charges) / 12, plan) if plan else None
    tax = config.finance.tax * (yearly_total(charges) - saved + (support or 0))
    capital = cost_of_capital(priced.advice.commitments, config) * (1 - discount) * (1 + config.finance.tax)
    return [
        *charges,
        _line("discount", "by_use", -saved if discount else None, "prices.discount", share=discount),
        _line("support", "by_use", support, "cloud.support", plan=plan and plan.label),
        *([_line("tax", "by_use", tax, share=config.finance.tax)] if config.finance.tax else []),
        *([_line("capital", "by_use", capital, share=config.interest)] if capital else []),
        *map(borne, _own_spending(config)),
    ]


def _borne_share(name: str, fixed_share: float, cloud: Cloud, usage: Usage) -> float:
    share = 1 if fixed_share and name in cloud.burst_lines else fixed_share
    if name in cloud.only_months_in_use:
        _, month = np.unique(usage.period.months, return_inverse=True)
        in_use = np.bincount(month, usage.instance_hours.sum(axis=0)) > 0
        share *= float(np.average(in_use[month], weights=usage.period.hour_shares))
    return share


def cost_of_capital(commitments: Commitments, config: Config) -> float:
    """Money paid upfront to AWS is tied up just as that for hardware is."""
    return sum(
        yearly * years * upfront * (Timing(years, interest=config.interest).yearly_share - 1 / years)
        for yearly, years, upfront in obligations(commitments, config.savings_plans)
    )


def _own_spending(config: Config) -> Iterator[Line]:
    """Staff, software, migration and other lines.

    Beside owned nodes, only staff and software beyond `on_prem`'s count.
    """
    cloud, own = config.cloud, config.on_prem if config.placement.owned_cores else None
    for key in ("staff", "software"):
        amount, already = (getattr(side, f"{key}_per_year", None) for side in (cloud, own))
        yield _line(key, "fixed", amount and max(amount - (already or 0), 0), f"cloud.{key}_per_year")
    move = cloud.migration
    once = Timing(move.years, renews=False, interest=config.interest)
    yield _line(
        "migration", "fixed", move.cost, "cloud.migration.cost", once, cost=move.cost, years=move.years
    )
    yield from (replace(_line("other", "fixed", amount), name=name) for name, amount in cloud.other.items())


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


def _pcs(cloud: Cloud, usage: Usage, per_year: float, controller_share: float, per_dollar: float) -> Line:
    pcs, listed, yearly = cloud.pcs, Cloud().pcs, None

    def price(stated: float, default: float) -> float:
        return stated * per_dollar if stated == default else stated  # the defaults are in dollars

    if size := pcs.controller:
        dearer = [services.has_dearer_pcs_fee(usage.offers.offer_names[offer]) for offer in usage.used]
        fees = (
            price(pcs.p_node_per_hour, listed.p_node_per_hour),
            price(pcs.node_per_hour, listed.node_per_hour),
        )
        yearly = float(np.where(dearer, *fees) @ usage.hours_by_offer[usage.used]) * per_year
        controller = price(pcs.controller_per_hour[size], listed.controller_per_hour[size])
        yearly += controller * HOURS_PER_YEAR * controller_share
    return _line("pcs", "by_use", yearly, "cloud.pcs.controller", controller=pcs.controller)
