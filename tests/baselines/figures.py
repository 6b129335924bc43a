"""The figures that the baselines pin. `python -m tests.baselines.figures` records them again.

They guard against drift, and prove nothing right. Record them only for a change that is meant to move them.
"""

import json
from pathlib import Path

import yaml

import pipeline

HERE = Path(__file__).parent
CONFIGS = yaml.safe_load((HERE / "configs.yaml").read_text())
NAMES = [*CONFIGS, "optimize"]
EXPECTED = HERE / "expected.json"


def demo_jobs(folder):
    from pipeline.api.estimating import DEMO_DAYS, DEMO_JOBS
    from pipeline.synthetic import generate, write_sacct_log

    write_sacct_log(Path(folder) / "sacct.txt", generate(DEMO_JOBS, days=DEMO_DAYS))
    return pipeline.parse(Path(folder) / "sacct.txt")


def figures(jobs, name):
    config = pipeline.load_config(None, {"prices.catalog": str(HERE / "prices.csv"), **CONFIGS.get(name, {})})
    plan = pipeline.optimize(jobs, config=config) if name == "optimize" else None
    report = plan.report if plan else pipeline.report(jobs, config=config)
    own, cluster, cases = report.on_prem, report.cluster, report.range.cases
    found = {
        "yearly": report.bill.yearly,
        "period_hours": report.period.hours,
        "core_hours": report.core_hours,
        "unpriced": report.jobs.unpriced,
        "on_spot": report.jobs.on_spot,
        **report.compute_cost,
        "committed": report.headline.commitments.total,
        **{f"line {line.key}": line.cost for line in report.bill.lines if line.cost},
        **{f"range {row.factor} {row.case}": row.cost for row in cases.itertuples()},
        **{f"queue {row.name}": row.cost for row in report.breakdowns["queue"].itertuples()},
        **{f"cluster {part}": cost for part, cost in cluster.parts.items()},
        "wait_hours": cluster.replayed_wait_hours,
        "peak_vcpus": int(report.quotas["peak_vcpus"].sum()),
        "rightsizing": report.rightsizing.saving,
        "backtest": report.backtest and report.backtest.cost,
        "owning": own and own.annual_cost,
        "break_even": own and own.break_even_utilization,
        "hybrid": own and own.hybrid and own.hybrid.best_yearly,
        "lower_bound": plan and plan.lower_bound,
    }
    return {key: float(f"{value:.10g}") for key, value in found.items() if value is not None}


if __name__ == "__main__":
    import tempfile

    with tempfile.TemporaryDirectory() as scratch:
        parsed = demo_jobs(scratch)
    EXPECTED.write_text(json.dumps({name: figures(parsed, name) for name in NAMES}, indent=1) + "\n")
