"""Everything in a report, from one job table and one config."""

from concurrent.futures import Future, as_completed
from typing import Any

import numpy as np

from instance_types import Catalog
from pipeline.costing import listings, uncertainty
from pipeline.costing.arrays import ratio, release_freed_memory, threads
from pipeline.costing.assumptions import assumptions
from pipeline.costing.bill import cloud_bill
from pipeline.costing.breakdowns import add_up, breakdowns, presentable
from pipeline.costing.cautions import cautions
from pipeline.costing.cluster import describe_cluster
from pipeline.costing.on_prem import compare_with_own
from pipeline.costing.peaks import quotas
from pipeline.costing.period import HOUR, Period
from pipeline.costing.result import WAYS, JobCounts, Report
from pipeline.costing.rightsizing import rightsize
from pipeline.costing.selection import select
from pipeline.costing.study import Study, price_source, study, unpriced_by_shape
from pipeline.costing.workload import Workload
from pipeline.jobs.columns import FAILED_STATES, RETRIED_STATES
from pipeline.jobs.ledger import Ledger
from pipeline.progress import Progress
from pipeline.settings import Config


def analyze(
    workload: Workload, ledger: Ledger | None, catalog: Catalog, config: Config, progress: Progress
) -> Report:
    progress("Pricing", 0, None)
    release_freed_memory()
    return build_report(study(select(workload, ledger, config), catalog, config), ledger, progress)


def build_report(base: Study, ledger: Ledger | None, progress: Progress) -> Report:
    config, jobs, offers = base.config, base.matching.jobs, base.matching.offers
    bill = cloud_bill(base.headline, base.catalog, config)
    with threads() as pool:
        # The replay and right-sizing hold the most memory, so they are kept apart.
        cluster = pool.submit(describe_cluster, base)
        hourly = listings.hourly(base)
        missed_jobs, missed_hours, core_hours = unpriced_by_shape(base.matching, base.fleet, base.period)
        own = pool.submit(
            compare_with_own, base, bill, hourly["cores"].to_numpy(), core_hours, float(missed_hours.sum())
        )
        case_costs = [pool.submit(uncertainty.run_case, case) for case in uncertainty.range_cases(base)]
        rightsizing = pool.submit(rightsize, base)
        sums = pool.submit(add_up, base)
        backtest = pool.submit(uncertainty.backtest, base)
        curve = pool.submit(uncertainty.commitment_curve, base)
        quota_table = pool.submit(quotas, base)
        pending: list[Future[Any]] = [
            cluster,
            own,
            *case_costs,
            rightsizing,
            sums,
            backtest,
            curve,
            quota_table,
        ]
        for done, future in enumerate(as_completed(pending), 1):
            future.result()
            progress("Pricing", done, len(pending))
    totals = sums.result()
    counts = JobCounts(
        total=len(jobs),
        priced=len(jobs) - int(missed_jobs.sum()),
        unpriced=int(missed_jobs.sum()),
        filtered_out=len(base.selection.everything) - len(jobs),
        on_spot=int(totals.by_offer["jobs"][len(offers) : offers.unpriced].sum()),
        unpriced_core_hour_share=float(ratio(missed_hours.sum(), core_hours)),
    )
    tables = breakdowns(base, totals)
    by_state = tables["state"].set_index("name")["cost"].rename(str.upper)
    return Report(
        config=config,
        prices=price_source(base.catalog, config),
        ledger=ledger,
        synthetic=bool(ledger and ledger.synthetic),
        period=_with_silences(base),
        jobs=counts,
        core_hours=core_hours,
        gpu_hours=totals.gpu_hours,
        purchases={way: base.purchase(way) for way in WAYS},
        bill=bill,
        on_prem=own.result(),
        range=uncertainty.summarize_range(base, bill, [case.result() for case in case_costs]),
        backtest=backtest.result(),
        rightsizing=rightsizing.result(),
        cluster=cluster.result(),
        outside_period_cost=totals.outside_period_cost,
        unrequested_gpu_cost=totals.unrequested_gpu_cost,
        failed_cost=float(by_state[by_state.index.isin(FAILED_STATES)].sum()),
        retried_cost=float(by_state[by_state.index.isin(RETRIED_STATES)].sum()),
        hourly=hourly,
        commitment_curve=curve.result(),
        plan_usage=base.headline.usage.plans,
        breakdowns=tables,
        memory_by_runtime=presentable(totals.by_bands),
        rates=listings.rates(base),
        quotas=quota_table.result(),
        unpriced=listings.unpriced(base, missed_jobs, missed_hours, core_hours),
        warnings=tuple(cautions(base, counts, ledger)),
        assumptions=tuple(assumptions(base, ledger)),
        job_cost_batches=listings.job_costs(base),
    )


def _with_silences(base: Study) -> Period:
    """Judged on the whole log: a quiet week in one queue is no outage."""
    period, jobs = base.period, base.selection.everything
    if not period.representative:
        return period
    edges = np.append(period.grid, period.grid[-1] + HOUR)
    finishes, _ = np.histogram(jobs.finish, len(period.grid), (edges[0], edges[-1]))
    return period.with_silences(listings.busy_by_hour(jobs, period, "num_cores"), finishes[period.kept])
