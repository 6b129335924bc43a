"""Everything in a report, from one scenario."""

from concurrent.futures import Future, as_completed
from typing import Any

from pipeline.analyses import ways
from pipeline.analyses.licenses import license_use
from pipeline.analyses.regions import about_the_region, near_regions
from pipeline.analyses.report import sensitivity, series
from pipeline.analyses.report.assumptions import assumptions
from pipeline.analyses.report.breakdowns import add_up, breakdowns, presentable
from pipeline.analyses.report.cautions import about_what_ifs, cautions
from pipeline.analyses.report.cluster import describe_cluster, per_job_baseline
from pipeline.analyses.report.job_costs import JobCosts
from pipeline.analyses.report.on_prem import compare_with_own
from pipeline.analyses.report.payments import payments
from pipeline.analyses.report.peaks import quotas
from pipeline.analyses.report.rightsizing import rightsize
from pipeline.analyses.report.unpriced import tally_jobs
from pipeline.analyses.report.waits import waits_by_queue
from pipeline.analyses.results import Report
from pipeline.analyses.sample import RANGE_JOBS, Sample, sample_of
from pipeline.costing.findings import Finding, Say
from pipeline.costing.scenario import Scenario
from pipeline.jobs.columns import FAILED_STATES, RETRIED_STATES
from pipeline.support.memory import release_freed_memory
from pipeline.support.parallel import threads
from pipeline.support.progress import Progress


def build_report(base: Scenario, say: Say, progress: Progress, first: tuple[Finding, ...] = ()) -> Report:
    """`first` are cautions that the caller has."""
    progress("Pricing", 0, None)
    tally = tally_jobs(base, say)  # it places the jobs, which all the threads need
    with threads() as pool:
        cluster = pool.submit(describe_cluster, base)  # it takes longest, so it starts first
        # Before the other what-ifs, so that each can start from these stages.
        purchases = ways.purchases(base)
        own = pool.submit(compare_with_own, base, tally, say)
        rightsizing = pool.submit(rightsize, base)
        changes = list(sensitivity.range_cases(base))
        sample = sample_of(base, RANGE_JOBS) if changes else Sample(base, base)
        cases = [pool.submit(case.run, sample) for case in changes]
        hourly, regions = series.hourly(base), pool.submit(near_regions, base)
        sums = pool.submit(add_up, base)
        backtest = pool.submit(sensitivity.backtest, base)
        curve = pool.submit(sensitivity.commitment_curve, base)
        quota_table = pool.submit(quotas, base)
        per_job, by_queue = pool.submit(per_job_baseline, base), pool.submit(waits_by_queue, base)
        pending: list[Future[Any]] = [cluster, own, rightsizing, sums, backtest, curve, quota_table, *cases]
        pending += [per_job, by_queue, regions]  # leaving the pool cancels what was not waited for
        for done, future in enumerate(as_completed(pending), 1):
            future.result()
            release_freed_memory()
            progress("Pricing", done, len(pending))
    totals, outcomes = sums.result(), [case.result() for case in cases]
    tables = breakdowns(base, totals)
    findings = (*first, *cautions(base, tally.counts), *about_what_ifs(base, outcomes))
    findings += tuple(about_the_region(base, regions.result()))
    by_state = tables["state"].set_index("name")["cost"].rename(str.upper)
    return Report(
        config=base.config,
        prices=ways.price_source(base),
        ledger=base.ledger,
        synthetic=bool(base.ledger and base.ledger.synthetic),
        period=base.period,
        jobs=tally.counts,
        core_hours=tally.core_hours,
        gpu_hours=totals.gpu_hours,
        purchases=purchases,
        bill=ways.bill(base, say),
        payments=payments(base),
        on_prem=own.result(),
        range=sensitivity.summarize_range(base, outcomes, say),
        near_regions=regions.result(),
        backtest=backtest.result(),
        rightsizing=rightsizing.result(),
        cluster=cluster.result(),
        per_job=per_job.result(),
        waits=base.waits,
        licenses=license_use(base),
        waits_by_queue=by_queue.result(),
        outside_period_cost=totals.outside_period_cost,
        unrequested_gpu_cost=totals.unrequested_gpu_cost,
        failed_cost=float(by_state[by_state.index.isin(FAILED_STATES)].sum()),
        retried_cost=float(by_state[by_state.index.isin(RETRIED_STATES)].sum()),
        hourly=hourly,
        monthly=series.monthly(base),
        commitment_curve=curve.result(),
        plan_usage=base.priced.plans,
        breakdowns=tables,
        memory_by_runtime=presentable(totals.by_bands),
        rates=series.rates(base),
        quotas=quota_table.result(),
        unpriced=tally.reasons,
        findings=findings,
        warnings=tuple(map(say, findings)),
        assumptions=tuple(assumptions(base, say)),
        job_cost_batches=JobCosts(base, say),
        scenario=base,
    )
