"""What the work would cost near the site, when nobody chose the region."""

from collections.abc import Iterator
from itertools import islice

import pandas as pd

from pipeline.aws.regions import regions_near
from pipeline.costing.buying.advice import Advice
from pipeline.costing.findings import Finding, found
from pipeline.costing.placement.layout import Layout
from pipeline.costing.scenario import Scenario
from pipeline.settings.model import Commitments
from pipeline.support.errors import HpccostError

MAX_REGIONS = 3


def near_regions(base: Scenario) -> pd.DataFrame | None:
    """As `Report.near_regions`."""
    if base.config.region_is_chosen or not base.priced.cost:
        return None
    rows = list(islice(_priced_regions(base), MAX_REGIONS))
    return pd.DataFrame(rows, columns=["region", "cost", "yearly", "change_share", "more_unpriced_jobs"])


def _priced_regions(base: Scenario) -> Iterator[tuple[str, float, float | None, float, int]]:
    """Price each region and the report's own roughly, and scale the headline by their ratio."""
    config = base.config
    fixed = isinstance(config.savings_plans.commitments, Commitments)
    # Another region sells other types, so pools and commitments are chosen again.
    reopened = {"placement.pools": "auto", **({"savings_plans.commitments": "optimal"} if fixed else {})}
    home = base.vary(reopened, layout=Layout(), near=Advice(), billed_period=base.period)
    for region in regions_near(config.site.timezone):
        if region == config.region:
            continue
        try:
            home_cost, there = home.cost, home.vary({"region": region})
            factor, missed = there.cost / home_cost, int((home.fleet.priced() & ~there.fleet.priced()).sum())
        except HpccostError:  # the prices lack the region, or a type that the config names
            continue
        yield region, base.cost * factor, base.period.yearly(base.cost * factor), factor - 1, missed


def about_the_region(base: Scenario, near: pd.DataFrame | None) -> Iterator[Finding]:
    if near is None:
        return
    yield found("no_region", region=base.config.region)
    regions = [
        found("near_regions.partial", region=row.region, jobs=row.more_unpriced_jobs)
        if row.more_unpriced_jobs
        else found(
            "near_regions.more" if row.change_share >= 0 else "near_regions.less",
            region=row.region,
            share=abs(row.change_share),
        )
        for row in near.itertuples()
    ]
    if regions:
        yield found("near_regions", regions=regions)
