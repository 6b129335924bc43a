"""`summary.json` and `compare.json`: a result as plain data."""

import dataclasses
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pipeline import __version__
from pipeline.analyses.results import Comparison, Plan, Report
from pipeline.costing.demand.period import Span
from pipeline.jobs.parse_settings import applied_settings
from pipeline.render.privacy import AnonymousReport, time_text
from pipeline.settings import Config, to_dict

SCHEMA_VERSION = 1
PLAN_WAYS = ("savings_plans", "spot_and_savings_plans")
# In files of their own, or, like the config, written in another form.
_ELSEWHERE = ("hourly", "plan_usage", "job_cost_batches", "period")
_PRIVATE = ("setting_digests",)  # a guessed name could be checked against them


def _plain(value: Any) -> Any:
    """Only what JSON can hold; a missing number is null."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int):
        return value
    if isinstance(value, Config):
        return to_dict(value)
    if isinstance(value, pd.DataFrame):
        return _plain(value.to_dict("records"))
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value) if field.name not in _PRIVATE)
        return {name: _plain(getattr(value, name)) for name in names}
    return None if pd.isna(value) else str(value)


def _document(content: dict[str, Any]) -> str:
    stamped = {"schema_version": SCHEMA_VERSION, "version": __version__} | content
    return json.dumps(_plain(stamped), indent=1, allow_nan=False) + "\n"


def summary_json(report: Report, plan: Plan | None = None) -> str:
    period = report.period

    def spans(pairs: tuple[Span, ...]) -> list[list[str]]:
        return [[time_text(report, seconds) for seconds in pair] for pair in pairs]

    content: dict[str, Any] = {
        "synthetic": report.synthetic,
        "anonymized": isinstance(report, AnonymousReport),
        "price_date": report.prices.as_of,
        "period": {
            "start": time_text(report, period.start),
            "end": time_text(report, period.end),
            "hours": int(period.hours) if period.hours.is_integer() else period.hours,
            "representative": period.representative,
            "provisional": period.provisional,
            "excluded": spans(period.excluded),
            "silences": spans(period.silences),
        },
        "jobs": report.jobs,
        "core_hours": report.core_hours,
        "yearly_cost": report.bill.yearly if report.jobs.priced else None,
        "compute_cost": report.compute_cost,
        "commitments": {way: report.purchases[way].commitments for way in PLAN_WAYS},
        "on_prem": report.on_prem,
    }
    if plan:
        content["plan"] = {key: value for key, value in vars(plan).items() if key not in ("config", "report")}
    rest = {key: value for key, value in vars(report).items() if key not in (*content, *_ELSEWHERE, "config")}
    return _document(content | rest | {"config": applied_settings(report.config, report.assumptions)})


def comparison_json(comparison: Comparison) -> str:
    return _document(
        vars(comparison)
        | {"bills": comparison.bills.to_dict(), "differences": comparison.differences.to_dict("index")}
    )
