"""`summary.json`, `compare.json` and `decision.json`: a result as plain data, declared field by field."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pipeline import __version__
from pipeline.analyses.owning.results import Decision, Option
from pipeline.analyses.results import Comparison, Plan, Report
from pipeline.jobs.parse_settings import applied_settings
from pipeline.render.privacy import AnonymousReport, time_text
from pipeline.settings import to_dict

SCHEMA_VERSION = 1
PLAN_WAYS = ("savings_plans", "spot_and_savings_plans")
_WAYS = "on_demand spot savings_plans spot_and_savings_plans"
_WAITS = ("mean_hours", "median_hours", "p95_hours", "longest_hours")
_WORK = "jobs unpriced_jobs core_hours run_hours mean_wait_hours on_demand_cost cost cost_share"
# The fields of each record and the columns of each table that are written, by the key that holds it.
# They reach anonymous output too, so one that can hold the site's text needs a rule in privacy.py.
FIELDS = {
    "report": "prices ledger gpu_hours purchases bill range backtest rightsizing cluster per_job waits waits_by_queue "
    "payments monthly outside_period_cost "
    "unrequested_gpu_cost failed_cost retried_cost commitment_curve breakdowns memory_by_runtime rates "
    "near_regions quotas unpriced warnings assumptions",
    "jobs": "total priced unpriced filtered_out on_spot unpriced_core_hour_share unpriced_gpu_hour_share",
    "commitments": "compute instance",
    "on_prem": "lines annual_cost sunk_per_year avoidable_per_year utilization utilization_measured "
    "used_core_hours_per_year cost_per_used_core_hour cloud_cost_per_core_hour break_even_utilization "
    "cloud_minus_on_prem_yearly cloud_minus_avoidable_yearly caveats hybrid",
    "hybrid": "curve best_cores best_yearly best_burst_share",
    "curve": "owned_cores burst_share owned_yearly cloud_yearly total_yearly "  # the hybrid's, then the plan's
    "max_instances cost yearly mean_wait_hours p95_wait_hours meets_max_wait chosen",
    "plan": "steps curve lower_bound lower_bound_yearly gap_share plans_tried pools",
    "steps": "step cost yearly saving saving_yearly",
    "pools": "instance_type spot efa gpus smt max_instances peak_instances launches jobs cost yearly",
    "prices": "region as_of source notes",
    # Not setting_digests: a guessed name could be checked against them.
    "ledger": "records jobs invalid skipped files assumptions starttime endtime synthetic covers_starttime "
    "covers_endtime",
    "files": "path format records jobs invalid skipped note sidecar unpriceable unread",
    "assumptions": "setting text jobs",
    "purchases": "cost yearly saving_share on_demand_part spot_part commitment_part commitments term_total "
    "upfront utilization coverage",
    "bill": "lines cost yearly support",
    "lines": "key label cost yearly basis paid_to_aws discounted",
    "support": "label minimum_per_month tiers",
    "range": "cases low high low_yearly high_yearly beyond",
    "payments": "cloud_yearly day_one committed_yearly committed_total uncommitted_yearly by_year",
    "by_year": "year upfront migration running total",
    "monthly": "month hours instance_hours cost",
    "licenses": "jobs token_hours peak_tokens tokens planned_peak_tokens utilization yearly enough_tokens",
    **dict.fromkeys(("cases", "beyond"), "factor case cost yearly change_share"),
    "near_regions": "region cost yearly change_share more_unpriced_jobs",
    "backtest": "commitments cost hindsight_cost uncommitted_cost regret_share utilization",
    "rightsizing": "headroom jobs measured_share saving saving_yearly saving_share by",
    "by": "name jobs saving",
    "cluster": "cost yearly bill_cost bill_yearly parts pools idle_seconds size_delay_hours owned_core_hour_share "
    "logged_wait_hours replayed_wait_hours wait_removed_hours",
    "per_job": "cost yearly bill_cost bill_yearly",
    "waits": "logged planned",
    **dict.fromkeys(("logged", "planned"), " ".join(_WAITS)),
    "waits_by_queue": " ".join(
        ["name jobs", *(f"{side}_{key}" for side in ("logged", "planned") for key in _WAITS)]
    ),
    "commitment_curve": "commitment_per_hour cost yearly chosen",
    "breakdowns": f"name {_WORK}",
    "memory_by_runtime": f"memory runtime {_WORK}",
    "rates": "instance_type family cores memory_gib gpus on_demand spot instance_plan compute_plan "
    "instance_hours spot_instance_hours",
    "quotas": "quota spot peak_vcpus default_vcpus request_vcpus",
    "unpriced": "reason jobs core_hours core_hour_share",
    "hourly": "hour cores gpus instances on_demand_cost spot_cost savings_plans_cost "
    "spot_and_savings_plans_cost spot_part commitment_part on_demand_part usage_at_plan_rates",
    "decision": "currency recommended runner_up margin too_close ahead_from_year discount_rate reasons "
    "switch_points jobs prices synthetic warnings",
    "option": "present_cost cash_by_year nodes waits same_as due_on_day_one locked_in bought_by_year burst_share "
    "pools plans owned_kwh_by_year rented_kwh_by_year co2_tonnes_by_year",
    "switch_points": "key input change_share winner",
    "plans": "year family per_hour term_years yearly total upfront",
    "scenarios": f"name yearly cost change_share {_WAYS} commitment_per_hour unpriced_jobs "
    "unpriced_core_hour_share period_hours on_prem_yearly price_date same_work mean_wait_hours p95_wait_hours "
    "term_years committed_yearly committed_total upfront",
    "ranking": "name cost is_owning",
    "causes": "name settings change line",
}


def declared_columns(frame: pd.DataFrame, key: str) -> pd.DataFrame:
    return frame[[column for column in frame if column in FIELDS[key].split()]]


def _plain(value: Any, key: str) -> Any:
    """Only what is declared and what JSON can hold; a missing number is null."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, pd.DataFrame):
        value = declared_columns(value, key).to_dict("records")
    if isinstance(value, Mapping):
        return {str(name): _plain(item, key) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, key) for item in value]
    if isinstance(value, str | int):
        return value
    if pd.isna(value):
        return None
    return {name: _plain(getattr(value, name), name) for name in FIELDS[key].split()}


def _document(content: dict[str, Any]) -> str:
    plain = {key: _plain(value, key) for key, value in content.items()}
    stamp = {"schema_version": SCHEMA_VERSION, "version": __version__}
    return json.dumps(stamp | plain, indent=1, allow_nan=False) + "\n"


def summary_json(report: Report, plan: Plan | None = None) -> str:
    period = report.period
    content = {
        "synthetic": report.synthetic,
        "anonymized": isinstance(report, AnonymousReport),
        "currency": report.currency,
        "price_date": report.prices.as_of,
        "period": {
            "start": time_text(report, period.start),
            "end": time_text(report, period.end),
            "hours": int(period.hours) if period.hours.is_integer() else period.hours,
            "representative": period.representative,
            "provisional": period.provisional,
            "excluded": [[time_text(report, seconds) for seconds in span] for span in period.excluded],
            "silences": [[time_text(report, seconds) for seconds in span] for span in period.silences],
        },
        "jobs": report.jobs,
        "core_hours": report.core_hours,
        "yearly_cost": report.bill.yearly if report.jobs.priced else None,
        "compute_cost": report.compute_cost,
        "commitments": {way: report.purchases[way].commitments for way in PLAN_WAYS},
        "on_prem": report.on_prem,
        "licenses": declared_columns(report.licenses.set_index("name"), "licenses").to_dict("index"),
        **({"plan": plan} if plan else {}),
        **{name: getattr(report, name) for name in FIELDS["report"].split()},
        "config": applied_settings(report.config, report.assumptions),
    }
    return _document(content)


def comparison_json(comparison: Comparison) -> str:
    content = {
        "currency": comparison.currency,
        "scenarios": comparison.scenarios,
        "ranking": comparison.ranking,
        "causes": comparison.causes,
        "risks": comparison.risks,
        "bills": comparison.bills.to_dict(),
        "differences": comparison.differences.to_dict("index"),
        "configs": {name: to_dict(config) for name, config in comparison.configs.items()},
        "prices": comparison.prices,
        "synthetic": comparison.synthetic,
        "warnings": comparison.warnings,
    }
    return _document(content)


def decision_json(decision: Decision, *, anonymized: bool) -> str:
    def described(option: Option) -> dict[str, Any]:
        lines = [
            {"key": row.key, "label": label, "owner": row.owner, "by_year": row.by_year}
            for row, label in zip(option.rows, option.labels, strict=True)
        ]
        centers = {name: cash.tolist() for name, cash in decision.cost_centers(option).iterrows()}
        return {**_plain(option, "option"), "lines": lines, "cost_centers": centers}

    options = {name: option and described(option) for name, option in decision.options.items()}
    content = _plain(decision, "decision") | {"anonymized": anonymized, "period_hours": decision.period.hours}
    return _document(content | {"options": options} | ({"recommended": None} if decision.cloud_only else {}))
