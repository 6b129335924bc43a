"""Everything in a report, from one job table and one config."""

from concurrent.futures import Future, as_completed
from typing import Any

from instance_types import Catalog
from pipeline.analyses.report import sensitivity as uncertainty
from pipeline.analyses.report import series as listings
from pipeline.analyses.report.assumptions import assumptions
from pipeline.analyses.report.breakdowns import add_up, breakdowns, presentable
from pipeline.analyses.report.cautions import about_what_ifs, cautions
from pipeline.analyses.report.cluster import describe_cluster
from pipeline.analyses.report.on_prem import compare_with_own
from pipeline.analyses.report.peaks import quotas
from pipeline.analyses.report.rightsizing import rightsize
from pipeline.analyses.report.unpriced import tally_jobs
from pipeline.analyses.results import WAYS, Report
from pipeline.costing.demand.jobs import Workload
from pipeline.costing.demand.selection import select
from pipeline.costing.scenario import Study, price_source, study
from pipeline.jobs.columns import FAILED_STATES, RETRIED_STATES
from pipeline.jobs.ledger import Ledger
from pipeline.settings import Config
from pipeline.support.arrays import threads
from pipeline.support.memory import release_freed_memory
from pipeline.support.progress import Progress


def analyze(
    workload: Workload, ledger: Ledger | None, catalog: Catalog, config: Config, progress: Progress
) -> Report:
    progress("Pricing", 0, None)
    release_freed_memory()
    return build_report(study(select(workload, ledger, config), catalog, config), ledger, progress)


def build_report(base: Study, ledger: Ledger | None, progress: Progress) -> Report:
    config = base.config
    bill = base.bill(base.headline)
    with threads() as pool:
        # The replay takes longest, so it starts first.
        cluster = pool.submit(describe_cluster, base)
        hourly = listings.hourly(base)
        tally = tally_jobs(base)
        own = pool.submit(compare_with_own, base, bill, tally)
        case_costs = [pool.submit(uncertainty.run_case, case) for case in uncertainty.range_cases(base)]
        no_hpc = pool.submit(uncertainty.hpc_case, base)
        rightsizing = pool.submit(rightsize, base)
        sums = pool.submit(add_up, base)
        backtest = pool.submit(uncertainty.backtest, base)
        curve = pool.submit(uncertainty.commitment_curve, base)
        quota_table = pool.submit(quotas, base)
        pending: list[Future[Any]] = [cluster, own, no_hpc, rightsizing, sums, backtest, curve, quota_table]
        pending += case_costs
        for done, future in enumerate(as_completed(pending), 1):
            future.result()
            progress("Pricing", done, len(pending))
    totals = sums.result()
    tables = breakdowns(base, totals)
    cases, yearly_without_hpc = no_hpc.result()
    cases += [case.result() for case in case_costs]
    warnings = (
        *cautions(base, tally.counts, ledger),
        *about_what_ifs(base, cluster.result(), cases, yearly_without_hpc),
    )
    by_state = tables["state"].set_index("name")["cost"].rename(str.upper)
    return Report(
        config=config,
        prices=price_source(base.catalog, config),
        ledger=ledger,
        synthetic=bool(ledger and ledger.synthetic),
        period=listings.period_with_silences(base),
        jobs=tally.counts,
        core_hours=tally.core_hours,
        gpu_hours=totals.gpu_hours,
        purchases={way: base.purchase(way) for way in WAYS},
        bill=bill,
        on_prem=own.result(),
        range=uncertainty.summarize_range(base, bill, cases),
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
        unpriced=tally.reasons,
        warnings=warnings,
        assumptions=tuple(assumptions(base, ledger)),
        job_cost_batches=listings.job_costs(base),
    )
