"""What stage two finds. Every output is drawn from these objects, and no renderer computes a cost.

Money is in `finance.currency`, unrounded. A `cost` is for the period; a `yearly` figure is None when the period is
too short to stand for a year. Times are seconds since the epoch. Text that a user's log supplied appears
only in the breakdowns, the job-level tables, the ledger's paths and the config.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from pipeline.analyses.report.job_costs import JobCosts
from pipeline.aws.parallelcluster import Deployment
from pipeline.aws.savings_plans import PlanUsage
from pipeline.aws.services import SupportPlan
from pipeline.costing.demand.period import Period
from pipeline.costing.findings import Finding
from pipeline.costing.placement.waits import Waits
from pipeline.costing.scenario import Scenario
from pipeline.jobs.ledger import Assumption, Ledger
from pipeline.settings.model import Commitments, Config
from pipeline.support.overview import Overview

WAYS = ("on_demand", "spot", "savings_plans", "spot_and_savings_plans")
HEADLINE_WAY = WAYS[-1]
MAX_UNPRICED_SHARE = 0.05


@dataclass(frozen=True)
class Purchase:
    """The instance bill under one way of buying, before any negotiated discount."""

    cost: float
    yearly: float | None
    saving_share: float  # against on demand
    on_demand_part: float  # the three parts sum to `cost`
    spot_part: float
    commitment_part: float
    commitments: Commitments | None  # None for a way without plans, or with too short a period to size them
    term_total: float | None  # what the commitments come to over the plans' whole term
    upfront: float | None  # the part of that due on purchase
    utilization: float | None  # share of the commitments that was used
    coverage: float | None  # share of non-Spot usage that they covered, at on-demand value


@dataclass(frozen=True)
class BillLine:
    key: str  # instances, spot, root_volumes, ..., discount, support, staff, software, migration
    label: str
    cost: float | None  # None is "not included", never zero. The discount is negative
    yearly: float | None
    basis: str  # how it was worked out, or the setting that would include it
    paid_to_aws: bool = True  # support is charged on these lines, before the discount
    discounted: bool = True


@dataclass(frozen=True)
class Bill:
    """The whole cloud bill with Spot and commitments. `yearly` is the headline."""

    lines: tuple[BillLine, ...]
    cost: float
    yearly: float | None
    support: SupportPlan | None

    def part(self, *keys: str) -> float:
        """What these lines cost for the period."""
        return sum(line.cost or 0 for line in self.lines if line.key in keys)


@dataclass(frozen=True)
class Payments:
    """The cloud's lines as cash, after discount and tax. Owned nodes and licences are not in them."""

    cloud_yearly: float  # as in the bill; with owned nodes, what bursting adds
    day_one: float  # upfront payments and migration
    committed_yearly: float
    committed_total: float  # over the plans' terms
    uncommitted_yearly: float | None  # the whole bill without the commitments; None if there are none
    by_year: pd.DataFrame  # year (from 1), upfront, migration, running, total; for the longest term


@dataclass(frozen=True)
class Hybrid:
    """Owning some cores and bursting the rest."""

    curve: pd.DataFrame  # owned_cores, burst_share, owned_yearly, cloud_yearly, total_yearly
    best_cores: int
    best_yearly: float
    best_burst_share: float


@dataclass(frozen=True)
class OnPremCost:
    lines: Mapping[str, float | None]  # label: amount a year; None is "not included"
    annual_cost: float
    sunk_per_year: float  # hardware that is already bought
    avoidable_per_year: float
    utilization: float
    utilization_measured: bool
    used_core_hours_per_year: float
    cost_per_used_core_hour: float | None  # None where nothing was used
    cloud_cost_per_core_hour: float | None
    break_even_utilization: float | None  # busier than this, owning is cheaper; may be above 1
    cloud_minus_on_prem_yearly: float | None
    cloud_minus_avoidable_yearly: float | None
    caveats: tuple[str, ...]  # such as storage or staff counted on one side only
    hybrid: Hybrid | None
    findings: tuple[Finding, ...]  # the caveats, as data


@dataclass(frozen=True)
class Backtest:
    """Commitments sized on the first half of the period and costed on the second. Costs are that half's."""

    commitments: Commitments
    cost: float
    hindsight_cost: float  # with the best commitments for the second half
    uncommitted_cost: float
    regret_share: float  # cost over hindsight_cost, less one
    utilization: float | None


@dataclass(frozen=True)
class Range:
    """The headline under one change at a time."""

    cases: pd.DataFrame  # factor, case, cost, yearly, change_share; factors with the widest swing first
    low: float
    high: float
    low_yearly: float | None
    high_yearly: float | None
    beyond: pd.DataFrame  # as `cases`: risks that `low` and `high` leave out


@dataclass(frozen=True)
class RightSizing:
    """The headline's instance bill if memory requests followed measured peaks."""

    headroom: float
    jobs: int  # whose request would shrink
    measured_share: float  # of core-hours, with a measured peak
    saving: float
    saving_yearly: float | None
    saving_share: float
    by: Mapping[str, pd.DataFrame]  # queue, project: name, jobs, saving; largest first


@dataclass(frozen=True)
class Cluster:
    """The replay on an autoscaling cluster, with Spot and commitments."""

    cost: float  # the instance bill
    yearly: float | None
    bill_cost: float  # the whole bill
    bill_yearly: float | None
    parts: Mapping[str, float]  # busy, stranded, booting, idle: they sum to `cost`
    pools: pd.DataFrame  # instance_type, spot, max_instances, peak_instances, launches, jobs, cost
    idle_seconds: float
    size_delay_hours: float  # as the setting; 0 is first come, first served
    owned_core_hour_share: float
    logged_wait_hours: float  # mean per job, from eligible to start, on the site's cluster
    replayed_wait_hours: float  # mean per job, from arrival to start: booting and queueing
    wait_removed_hours: float | None  # summed over jobs; None unless jobs arrive when eligible


@dataclass(frozen=True)
class PerJob:
    """The same work with instances of its own for every job, and a minute of idle time."""

    cost: float  # the instance bill
    yearly: float | None
    bill_cost: float  # the whole bill
    bill_yearly: float | None


@dataclass(frozen=True)
class JobCounts:
    total: int  # after the filters and the window
    priced: int
    unpriced: int
    filtered_out: int
    on_spot: int
    unpriced_core_hour_share: float  # to be shown beside every total
    unpriced_gpu_hour_share: float

    @property
    def incomplete(self) -> bool:
        """Whether the bill cannot stand for the whole cluster. GPU jobs hold few cores but cost much."""
        return max(self.unpriced_core_hour_share, self.unpriced_gpu_hour_share) > MAX_UNPRICED_SHARE


@dataclass(frozen=True)
class PriceSource:
    region: str
    as_of: str
    source: str
    notes: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Report(Overview):
    config: Config
    prices: PriceSource
    ledger: Ledger | None
    synthetic: bool
    period: Period
    jobs: JobCounts
    core_hours: float  # within the period, unpriced jobs included
    gpu_hours: float
    purchases: Mapping[str, Purchase]  # by WAYS
    bill: Bill
    payments: Payments | None  # None without a yearly figure
    on_prem: OnPremCost | None  # without it, `bill.yearly` is the break-even cost of the site's cluster
    range: Range | None
    # None if a region was chosen. Else the whole bill, roughly, in those nearest to site.timezone: region, cost,
    # yearly, change_share, more_unpriced_jobs (a bill that leaves any out is not for the same work).
    near_regions: pd.DataFrame | None
    backtest: Backtest | None
    rightsizing: RightSizing | None
    cluster: Cluster | None  # the report's own placement in shared mode; in per-job mode, the alternative
    per_job: PerJob | None  # the baseline, in shared mode
    waits: Waits
    # By feature: name, jobs, token_hours, peak_tokens (logged), tokens (the limit), planned_peak_tokens,
    # utilization (of the limit), yearly (its cost, if priced), enough_tokens (from `optimize`: the fewest that
    # keep its jobs' waits).
    licenses: pd.DataFrame
    # name, jobs, then each of WaitFigures' fields as logged_<field> and planned_<field>.
    waits_by_queue: pd.DataFrame

    outside_period_cost: float  # at on-demand prices; in no other figure
    unrequested_gpu_cost: float  # the part of the headline's instance bill for GPUs that no job asked for
    failed_cost: float  # failed and timed-out runs; part of the headline's instance bill, as is the next
    retried_cost: float  # attempts that were requeued or preempted

    # One row per hour of the period: hour (UTC), cores, gpus, instances, then for each of WAYS `<way>_cost`
    # (on_demand_cost, ...), then the headline's parts: spot_part, commitment_part, on_demand_part, and
    # usage_at_plan_rates (all non-Spot usage at plan rates, comparable with the commitment).
    hourly: pd.DataFrame
    # By calendar month (UTC): month, hours, instance_hours, cost (the headline's instance bill).
    monthly: pd.DataFrame
    # The headline's instance bill with all commitments scaled: commitment_per_hour, cost, yearly, chosen.
    commitment_curve: pd.DataFrame | None
    # The headline's non-Spot usage, for a spreadsheet that recomputes the bill.
    plan_usage: PlanUsage

    # By queue, project, cluster, user (opt-in), hardware, family, instance_type, state, hosts, memory and runtime:
    # name, jobs, unpriced_jobs, core_hours, run_hours, mean_wait_hours, on_demand_cost, cost, cost_share.
    # `cost` sums to the headline's instance bill. Dearest first, but bands in their own order. "" is "none logged".
    breakdowns: Mapping[str, pd.DataFrame]
    # The same columns with `memory` and `runtime` (ordered categories) in place of `name`.
    memory_by_runtime: pd.DataFrame
    # The types in use: instance_type, family, cores, memory_gib, gpus, on_demand, spot, instance_plan,
    # compute_plan (per hour), instance_hours, spot_instance_hours.
    rates: pd.DataFrame
    # quota (AWS's name), spot, peak_vcpus, default_vcpus, request_vcpus (with headroom; 0 where the default is enough).
    quotas: pd.DataFrame
    unpriced: pd.DataFrame  # reason, jobs, core_hours, core_hour_share

    findings: tuple[Finding, ...]  # what could make the figures misleading; near silences are in `period`
    warnings: tuple[str, ...]  # the same, in words
    assumptions: tuple[Assumption, ...]  # both stages'; `jobs` is 0 for one that concerns no count of jobs
    job_cost_batches: JobCosts
    scenario: Scenario  # `scenario.vary(changes)` asks "what if"

    def overview(self) -> dict[str, object]:
        return {
            "jobs priced": f"{self.jobs.priced:,} of {self.jobs.total:,}",
            "days": round(self.period.hours / 24, 1),
            "bill.cost": round(self.bill.cost),
            "bill.yearly": self.bill.yearly and round(self.bill.yearly),
            "warnings": len(self.warnings),
        }

    @property
    def currency(self) -> str:
        return self.config.currency

    @property
    def compute_cost(self) -> dict[str, float]:
        return {way: purchase.cost for way, purchase in self.purchases.items()}

    @property
    def headline(self) -> Purchase:
        return self.purchases[HEADLINE_WAY]

    @property
    def job_costs(self) -> pd.DataFrame:
        """The rows of `job_costs.csv`."""
        return pa.concat_tables(self.job_cost_batches.batches()).to_pandas()


@dataclass(frozen=True, repr=False)
class Comparison(Overview):
    """Several configs on one job table. The first is the base."""

    # name, yearly, cost (the whole bill), change_share (against the first), one column for each of WAYS,
    # commitment_per_hour, mean_wait_hours, p95_wait_hours, unpriced_jobs,
    # unpriced_core_hour_share, period_hours, on_prem_yearly, price_date,
    # term_years (the longest), and with discount and tax committed_yearly, committed_total and upfront,
    # same_work (whether the bill is for the base's core-hours).
    scenarios: pd.DataFrame
    contenders: tuple[str, ...]  # those for the base's work that leave the least of it unpriced
    cheapest: str  # of the contenders
    ranking: pd.DataFrame  # the contenders and the base's own cluster, cheapest first: name, cost, is_owning
    # Why each differs from the base: name, settings (changed together), change, line (the one that moves most).
    causes: pd.DataFrame
    risks: Mapping[str, tuple[str, ...]]  # by name, some of "arm", "hpc" and "old_prices"
    # Yearly (else period) cost: a row per line's label, a column per name; NaN is not included.
    bills: pd.DataFrame
    differences: pd.DataFrame  # a row per dotted setting that differs, a column per name, as text
    configs: Mapping[str, Config]
    prices: Mapping[str, PriceSource]
    synthetic: bool
    warnings: tuple[str, ...]

    @property
    def currency(self) -> str:
        return next(iter(self.configs.values())).currency

    def overview(self) -> dict[str, object]:
        basis = "yearly" if self.scenarios["yearly"].notna().all() else "cost"
        bills = zip(self.scenarios["name"], self.scenarios[basis], strict=True)
        return {"cheapest": self.cheapest} | {f"{name} ({basis})": round(bill) for name, bill in bills}


@dataclass(frozen=True, repr=False)
class Plan(Overview):
    """The cheapest plan that the search found."""

    config: Config  # what plan.yaml holds
    report: Report
    steps: pd.DataFrame  # step, cost, yearly, saving, saving_yearly: instance bills from plain on-demand down
    # The whole bill under other caps, shortest waits first: max_instances (over all pools; empty for no cap), cost,
    # yearly, mean_wait_hours, p95_wait_hours, meets_max_wait, chosen. None where no cap was tried.
    curve: pd.DataFrame | None
    lower_bound: (
        float | None
    )  # no plan in the search's space has a lower instance bill; None with owned nodes
    lower_bound_yearly: float | None
    gap_share: float | None  # the plan's instance bill over the bound, less one
    plans_tried: int
    # To set up, in either mode: instance_type, spot, efa, gpus, smt, peak_instances, cost.
    pools: pd.DataFrame
    deployment: Deployment  # what the files for Slurm or LSF are written from

    @property
    def is_for_lsf(self) -> bool:
        ledger, stated = self.report.ledger, self.config.optimize.scheduler
        formats = {file.format for file in ledger.files if file.jobs} if ledger else set()
        return stated == "lsf" or (stated == "auto" and formats == {"lsf"})

    @property
    def currency(self) -> str:
        return self.config.currency

    def overview(self) -> dict[str, object]:
        return self.report.overview() | {"pools": len(self.pools), "plans_tried": self.plans_tried}


@dataclass(frozen=True)
class Need:
    cores: int
    memory_gib: float
    memory_basis: str  # a phrase, such as "the request"
    gpus: int
    gpu_class: str | None
    several_hosts: bool
    run_seconds: float
    time_limit_seconds: float | None


@dataclass(frozen=True)
class Explanation:
    """Why one run gets its instance, priced on its own. `quote` gives one for a script at its time limit."""

    job_id: str
    need: Need
    instance_type: str | None  # None when unpriced
    num_instances: int
    hourly_rate: float | None  # on demand, for all its instances
    on_demand_cost: float | None  # None also for a script without a time limit
    spot_instance_type: str | None
    spot_cost: float | None
    steps: tuple[str, ...]  # the arithmetic, and why it does or does not go to Spot, a sentence each
    losers: pd.DataFrame  # instance_type, num_instances, cores, memory_gib, gpus, hourly_rate, reason
    notes: tuple[str, ...]
    prices: PriceSource
    currency: str
    tax: float  # a fraction, which the costs above leave out
    os_fee_per_hour: float  # for all its instances, left out too
