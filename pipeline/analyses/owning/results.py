"""What `decide` finds. Money is in `finance.currency`, and is paid at the start of its year."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from pipeline.analyses.results import JobCounts, PriceSource
from pipeline.costing.demand.period import Period
from pipeline.costing.finance.cash import CashRow
from pipeline.costing.findings import Finding
from pipeline.costing.placement.waits import Waits
from pipeline.costing.scenario import Scenario
from pipeline.settings import Config
from pipeline.support.overview import Overview

OPTIONS = ("own", "cloud", "hybrid")  # of two that cost the same, the simpler is recommended


@dataclass(frozen=True)
class Option:
    rows: tuple[CashRow, ...]
    labels: tuple[str, ...]  # of the rows
    cash_by_year: tuple[float, ...]  # the last is less the life left in nodes and prepaid plans
    present_cost: float
    due_on_day_one: float  # nodes, their installation, upfront payments and migration
    locked_in: float  # that, and all else that the first year's plans oblige
    nodes: Mapping[str, int]  # bought in all years, by kind
    bought_by_year: Mapping[str, tuple[int, ...]]
    owned_kwh_by_year: tuple[float, ...]  # with cooling
    rented_kwh_by_year: tuple[float, ...]
    co2_tonnes_by_year: tuple[float, ...] | None  # None where the grid's carbon is not known
    pools: (
        pd.DataFrame
    )  # rented in the first year: instance_type, spot, max_instances, peak_instances, yearly
    # year (from 1), family (None for a Compute plan), per_hour (as AWS sells it), term_years, and with
    # discount and tax: yearly, total, upfront.
    plans: pd.DataFrame
    waits: Waits  # in the first year
    burst_share: float  # of the first year's core-hours
    # Each year's cluster. Its usage is that year's; its jobs and nodes may be fewer, by that year's scale.
    scenarios: tuple[Scenario, ...]
    keeps_todays: bool  # whether today's nodes serve while they last
    same_as: str | None = None  # for a hybrid that is best with all or none of the nodes


@dataclass(frozen=True, repr=False)
class Decision(Overview):
    config: Config
    currency: str
    discount_rate: float
    options: Mapping[str, Option | None]  # by OPTIONS; None for one that cannot run the work
    reasons: Mapping[str, str]  # for each that is None
    recommended: str
    runner_up: str | None
    margin: float | None  # of present cost, over the runner-up
    too_close: tuple[str, ...]  # the options that tie with the recommended one
    ahead_from_year: int | None  # from 1: since when it has cost less in all than the runner-up
    # How far one input must move for another option to win, at the same sizes; nearest first:
    # input, change_share (for the discount rate, the change in the rate), winner.
    switch_points: pd.DataFrame
    center_shares: pd.DataFrame  # a row for each cost centre and a column for each year, which sums to 1
    jobs: JobCounts
    period: Period
    prices: PriceSource
    synthetic: bool
    findings: tuple[Finding, ...]
    warnings: tuple[str, ...]
    cloud_only: bool = False  # for readers outside the site: nothing is recommended, and the rest is withheld

    @property
    def distinct(self) -> dict[str, Option]:
        """The options that can run the work, without a hybrid that is only one of the others."""
        return {name: option for name, option in self.options.items() if option and not option.same_as}

    def cost_centers(self, option: Option) -> pd.DataFrame:
        """The option's cash, with a row for each cost centre and a column for each year."""
        return self.center_shares * list(option.cash_by_year)

    def overview(self) -> dict[str, object]:
        costs = {name: option and round(option.present_cost) for name, option in self.options.items()}
        return {"recommended": self.recommended, "currency": self.currency, **costs}
