"""When the cloud's bill is paid, and what it would be with nothing committed."""

import pandas as pd

from pipeline.analyses.results import Payments
from pipeline.aws.savings_plans import NO_COMMITMENTS, obligations
from pipeline.costing.finance.lines import yearly_total
from pipeline.costing.scenario import Scenario


def payments(scenario: Scenario) -> Payments | None:
    if not scenario.period.representative:
        return None
    config, bought = scenario.config, scenario.priced.commitments or NO_COMMITMENTS
    payable = (1 - config.prices.discount) * (1 + config.finance.tax)
    owed = obligations(bought, config.savings_plans)
    plans = [(payable * yearly, term, share) for yearly, term, share in owed if yearly]
    cloud = [line for line in scenario.lines if line.owner == "cloud"]
    once = sum(line.amount or 0 for line in cloud if not line.timing.renews)
    # The cost of capital is no payment.
    recurring = yearly_total(line for line in cloud if line.timing.renews and line.key != "capital")
    running = recurring - sum(yearly * share for yearly, _, share in plans)
    rows = []
    for year in range(max((term for _, term, _ in plans), default=2)):
        upfront = sum(yearly * term * share for yearly, term, share in plans if year % term == 0)
        rows.append((year + 1, upfront, 0 if year else once, running))
    by_year = pd.DataFrame(rows, columns=["year", "upfront", "migration", "running"])
    by_year["total"] = by_year["upfront"] + by_year["migration"] + by_year["running"]
    return Payments(
        cloud_yearly=yearly_total(cloud),
        day_one=float(by_year["upfront"][0] + once),
        committed_yearly=sum(yearly for yearly, _, _ in plans),
        committed_total=sum(yearly * term for yearly, term, _ in plans),
        uncommitted_yearly=scenario.vary({"savings_plans.commitments": "none"}).yearly if plans else None,
        by_year=by_year,
    )
