"""A scenario's instances under the four ways of buying, and its bill as results show it."""

from pipeline.analyses.results import WAYS, Bill, BillLine, PriceSource, Purchase
from pipeline.aws.savings_plans import UPFRONT_SHARE, utilization
from pipeline.aws.services import DISCOUNTED, PAID_TO_AWS, SUPPORT_PLANS
from pipeline.costing.buying.usage import Priced
from pipeline.costing.demand.period import HOURS_PER_YEAR
from pipeline.costing.findings import Say, found
from pipeline.costing.scenario import Scenario
from pipeline.support.arrays import ratio


def ways(scenario: Scenario) -> dict[str, Priced]:
    plain, priced = scenario.priced_without_spot, scenario.priced
    return dict(
        zip(WAYS, (Priced(plain.usage, None), Priced(priced.usage, None), plain, priced), strict=True)
    )


def purchases(scenario: Scenario) -> dict[str, Purchase]:
    by_way, plans = ways(scenario), scenario.config.savings_plans
    on_demand = by_way["on_demand"].cost

    def purchase(priced: Priced) -> Purchase:
        left, eligible = float(priced.coverage.left.sum()), float(priced.usage.plans.on_demand.sum())
        bought = priced.commitments
        term_total = bought.total * HOURS_PER_YEAR * plans.term_years if bought else None
        return Purchase(
            cost=priced.cost,
            yearly=scenario.period.yearly(priced.cost),
            saving_share=float(ratio(on_demand - priced.cost, on_demand)),
            on_demand_part=left,
            spot_part=priced.spot_cost,
            commitment_part=float(priced.coverage.owed.sum()),
            commitments=bought,
            term_total=term_total,
            upfront=None if term_total is None else term_total * UPFRONT_SHARE[plans.payment],
            utilization=utilization(priced.usage.plans, priced.coverage),
            coverage=1 - left / eligible if bought and eligible else None,
        )

    return {way: purchase(priced) for way, priced in by_way.items()}


def bill(scenario: Scenario, say: Say) -> Bill:
    period, support = scenario.period, scenario.config.cloud.support
    lines = tuple(
        BillLine(
            key=line.key,
            label=say(found(f"line.{line.key}")),
            cost=None if line.yearly is None else period.share_of(line.yearly),
            yearly=line.yearly if period.representative else None,
            basis=say(line.basis) if line.basis else "",
            paid_to_aws=line.key in PAID_TO_AWS,
            discounted=line.key in DISCOUNTED,
        )
        for line in scenario.lines
    )
    return Bill(lines, scenario.cost, scenario.yearly, SUPPORT_PLANS[support] if support else None)


def price_source(scenario: Scenario) -> PriceSource:
    catalog = scenario.catalog
    return PriceSource(scenario.config.region, catalog.as_of, catalog.source, catalog.notes)
