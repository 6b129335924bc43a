"""One config priced under the four ways of buying: what a report, a comparison and a search start from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from instance_types import Catalog
from instance_types.names import family
from pipeline.analyses.results import HEADLINE_WAY, WAYS, Bill, PriceSource, Purchase
from pipeline.aws.savings_plans import utilization
from pipeline.costing.buying.usage import Priced, build_fleet, buy, close_period, measure
from pipeline.costing.demand.period import HOUR, HOURS_PER_YEAR, Period
from pipeline.costing.demand.selection import Selection
from pipeline.costing.finance.bill import cloud_bill
from pipeline.costing.placement.fleet import Charges, Fleet
from pipeline.costing.placement.matching import Matching, match
from pipeline.costing.placement.offers import allowed_offers
from pipeline.settings import Config
from pipeline.settings.model import Commitments
from pipeline.support.arrays import Array, ratio, threads
from pipeline.support.errors import HpccostError

_UPFRONT_SHARE = {"all_upfront": 1, "partial_upfront": 0.5, "no_upfront": 0}


@dataclass(frozen=True)
class Study:
    selection: Selection
    catalog: Catalog
    matching: Matching
    period: Period  # with both ends closed, unlike the selection's
    plain_fleet: Fleet  # without Spot
    fleet: Fleet
    ways: dict[str, Priced]

    @property
    def config(self) -> Config:
        return self.matching.config

    @property
    def headline(self) -> Priced:
        return self.ways[HEADLINE_WAY]

    def bill(self, priced: Priced) -> Bill:
        """Over this study's period: on a short log a what-if's own stretches with its runs, and salaries do not."""
        return cloud_bill(priced, self.catalog, self.config, self.period)

    @cached_property
    def _unborne_per_job(self) -> float:
        """A commitment with no usage at all has no instance time to fall on, so the jobs bear it evenly."""
        if self.headline.usage.hours_by_offer.any() or not self.headline.cost:
            return 0
        return self.headline.cost / (int(self.fleet.priced().sum()) or len(self.matching.jobs))

    def job_cost(self, charged: Charges) -> Array:
        """Each job's share of the headline's instance bill."""
        if not self._unborne_per_job:
            return self.headline.job_cost(charged)
        priced = charged.offer != self.matching.offers.unpriced
        return np.asarray(self._unborne_per_job * (priced | (not self.fleet.priced().any())))

    def purchase(self, way: str) -> Purchase:
        priced, plans = self.ways[way], self.config.savings_plans
        left, eligible = float(priced.coverage.left.sum()), float(priced.usage.plans.on_demand.sum())
        bought = priced.commitments
        term_total = bought.total * HOURS_PER_YEAR * plans.term_years if bought else None
        on_demand = self.ways["on_demand"].cost
        return Purchase(
            cost=priced.cost,
            yearly=self.period.yearly(priced.cost),
            saving_share=float(ratio(on_demand - priced.cost, on_demand)),
            on_demand_part=left,
            spot_part=priced.spot_cost,
            commitment_part=float(priced.coverage.owed.sum()),
            commitments=bought,
            term_total=term_total,
            upfront=None if term_total is None else term_total * _UPFRONT_SHARE[plans.payment],
            utilization=utilization(priced.usage.plans, priced.coverage),
            coverage=1 - left / eligible if bought and eligible else None,
        )


def study(selection: Selection, catalog: Catalog, config: Config) -> Study:
    _check_families(catalog, config)
    matching = match(selection.jobs, allowed_offers(catalog, config), config)
    fleet = build_fleet(matching, selection.period, use_spot=True)
    uses_spot = matching.may_use_spot.any()
    plain_fleet = build_fleet(matching, selection.period, use_spot=False) if uses_spot else fleet
    period = close_period(selection.period, matching, fleet, plain_fleet)
    with threads() as pool:
        fleets = [fleet, plain_fleet] if uses_spot else [fleet]
        bought = list(
            pool.map(lambda each: buy(measure(each, matching.offers, period), config.savings_plans), fleets)
        )
    with_spot, plain = bought[0], bought[-1]
    priced = (Priced(plain.usage, None), Priced(with_spot.usage, None), plain, with_spot)
    return Study(
        selection, catalog, matching, period, plain_fleet, fleet, dict(zip(WAYS, priced, strict=True))
    )


def price_source(catalog: Catalog, config: Config) -> PriceSource:
    return PriceSource(config.region, catalog.as_of, catalog.source, catalog.notes)


def core_hours(matching: Matching, period: Period, rows: slice) -> Array:
    """Of each job, within the period."""
    jobs = matching.jobs
    cores = matching.needs.shapes.cores.take(matching.needs.shape[rows])
    return np.asarray(cores * period.seconds_between(*jobs.interval(rows)) / HOUR)


def _check_families(catalog: Catalog, config: Config) -> None:
    """A plan for a misspelt family would be billed and cover nothing."""
    commitments = config.savings_plans.commitments
    known = {family(name) for name in catalog.table["instance_type"].to_pylist()}
    if isinstance(commitments, Commitments) and (unknown := sorted(set(commitments.instance) - known)):
        raise HpccostError(
            f"savings_plans.commitments.instance: {unknown[0]} is no family in the prices of {config.region}. "
            "Name a family such as c7a, in lower case and without a size."
        )
