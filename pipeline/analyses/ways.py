"""A scenario's instances under the four ways of buying, and its bill as results show it."""

from pipeline.analyses.results import WAYS, Bill, BillLine, PriceSource, Purchase
from pipeline.aws.savings_plans import obligations
from pipeline.aws.services import DISCOUNTED, PAID_TO_AWS, support_plan
from pipeline.costing.buying.usage import Priced
from pipeline.costing.finance.lines import Line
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
        owed = obligations(bought, plans) if bought else None
        return Purchase(
            cost=priced.cost,
            yearly=scenario.period.yearly(priced.cost),
            saving_share=float(ratio(on_demand - priced.cost, on_demand)),
            on_demand_part=left,
            spot_part=priced.spot_cost,
            commitment_part=float(priced.coverage.owed.sum()),
            commitments=bought,
            term_total=None if owed is None else sum(yearly * years for yearly, years, _ in owed),
            upfront=None if owed is None else sum(yearly * years * share for yearly, years, share in owed),
            utilization=priced.coverage.utilization,
            coverage=1 - left / eligible if bought and eligible else None,
        )

    return {way: purchase(priced) for way, priced in by_way.items()}


def line_label(line: Line, say: Say) -> str:
    return line.name or say(found(f"line.{line.key}"))


def bill(scenario: Scenario, say: Say) -> Bill:
    period, support = scenario.period, scenario.config.cloud.support
    lines = tuple(
        BillLine(
            key=line.key,
            label=line_label(line, say),
            cost=None if line.yearly is None else period.share_of(line.yearly),
            yearly=line.yearly if period.representative else None,
            basis=say(line.basis) if line.basis else "",
            paid_to_aws=line.key in PAID_TO_AWS,
            discounted=line.key in DISCOUNTED,
        )
        for line in scenario.lines
    )
    return Bill(
        lines,
        scenario.cost,
        scenario.yearly,
        support_plan(support, scenario.catalog.per_dollar, scenario.fixed_share),
    )


def price_source(scenario: Scenario) -> PriceSource:
    catalog = scenario.catalog
    return PriceSource(scenario.config.region, catalog.as_of, catalog.source, catalog.notes)
