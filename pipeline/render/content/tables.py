"""A report's tables. The page, the workbook and the terminal each draw them in their own way."""

import json
import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from pipeline.analyses.results import OnPremCost, Purchase, Report
from pipeline.costing.placement.offers import OWNED
from pipeline.jobs.ledger import Ledger
from pipeline.jobs.parse_settings import applied_settings
from pipeline.render.content.answer import committed, main_figure
from pipeline.render.content.blocks import Column, Row, Table
from pipeline.render.content.columns import columns
from pipeline.render.content.ledger import record_counts
from pipeline.render.content.text import count, counted, sentence
from pipeline.settings import flatten

NOT_INCLUDED = "not included"
NO_NAME = "(none logged)"
WAY_LABELS = {
    "on_demand": "On demand",
    "spot": "Spot",
    "savings_plans": "Savings Plans",
    "spot_and_savings_plans": "Spot and Savings Plans",
}


def records(frame: pd.DataFrame) -> list[Row]:
    return list(frame.to_dict("records"))


def without_zeros(rows: Iterable[Row], key: str) -> list[Row]:
    """For a column in which zero means that there is nothing to show."""
    return [{**row, key: row[key] or None} for row in rows]


def money_columns(report: Report, missing: str = "") -> list[Column]:
    """The period's cost and, where there is one, the year's."""
    yearly = report.period.representative
    period = Column("cost", "For the period", "money", minor=yearly, missing=missing)
    return [period, Column("yearly", "A year", "money", missing=missing)] if yearly else [period]


def ways_shown(report: Report) -> dict[str, Purchase]:
    """By label. A way whose Spot or Savings Plans go unused would only repeat another."""
    planned = any(way.commitments and way.commitments.total for way in report.purchases.values())
    costs = report.compute_cost
    spotted = report.headline.spot_part or not math.isclose(costs["spot"], costs["on_demand"])
    ways = [way for way in WAY_LABELS if (planned or "plans" not in way) and (spotted or "spot" not in way)]
    return {WAY_LABELS[way]: report.purchases[way] for way in ways}


def ways_table(report: Report) -> Table:
    rows = [{"way": label, **vars(way)} for label, way in ways_shown(report).items()]
    shown = [Column("way", "Way of buying"), *money_columns(report), *columns("saving_share")]
    return Table("Instances, by way of buying", shown, rows, total=True)


def baseline_table(report: Report) -> Table:
    """The whole bill beside what it would be if no instance were shared."""
    rows: list[Row] = []
    if alone := report.per_job:
        rows = [
            {"name": "One instance per job", "cost": alone.bill_cost, "yearly": alone.bill_yearly},
            {"name": "This cluster", "cost": report.bill.cost, "yearly": report.bill.yearly},
        ]
    shown = [Column("name", "Whole bill"), *money_columns(report)]
    return Table("Against one instance per job", shown, rows, total=True)


def with_market(pools: pd.DataFrame) -> list[Row]:
    return [{**pool, "market": "Spot" if pool["spot"] else "On demand"} for pool in records(pools)]


def plan_label(family: str | None) -> str:
    return f"EC2 Instance plan, {family} family" if family else "Compute plan, any family"


def commitments_table(report: Report) -> Table:
    plans = report.headline.commitments
    amounts = [*plans.instance.items(), (None, plans.compute)] if plans else []
    amounts.sort(key=lambda item: -item[1])
    rows: list[dict[str, Any]] = [
        {"plan": plan_label(family), "hourly": amount} for family, amount in amounts if amount > 0
    ]
    if several := len(rows) > 1:
        rows.append({"plan": "Total", "hourly": committed(report)})
    shown = [Column("plan", "Savings Plan"), Column("hourly", "Commitment per hour", "rate")]
    if report.currency != "USD":
        rows = [row | {"dollars": row["hourly"] / report.config.finance.per_dollar} for row in rows]
        shown.append(Column("dollars", "In US dollars, as AWS sells it", "dollar_rate"))
    return Table("Commitments to buy", shown, rows, total=several)


def bill_table(report: Report) -> Table:
    bill = report.bill
    rows = [*map(vars, bill.lines), {"label": "Total", "cost": bill.cost, "yearly": bill.yearly}]
    shown = columns("label basis", minor="basis") + money_columns(report, NOT_INCLUDED)
    return Table("The whole cloud bill", shown, rows, total=True)


def on_prem_table(own: OnPremCost) -> Table:
    lines = {**own.lines, "Total": own.annual_cost}
    rows = [{"label": label, "yearly": cost} for label, cost in lines.items()]
    shown = [*columns("label"), Column("yearly", "A year", "money", missing=NOT_INCLUDED)]
    return Table("Your own cluster", shown, rows, total=True)


def top_rows(frame: pd.DataFrame, limit: int) -> list[Row]:
    """The first rows of a breakdown, and one that adds up the rest."""
    frame = frame.assign(name=frame["name"].astype(str).replace("", NO_NAME))
    if len(frame) <= limit + 1:
        return records(frame)
    # Unpriced work and work on owned nodes have no cost and so sort last, but must not vanish among the others.
    apart = frame["name"].isin((OWNED, "unpriced"))
    if "unpriced_jobs" in frame and (unpriced := frame["unpriced_jobs"] == frame["jobs"]).sum() <= limit:
        apart |= unpriced
    rest = frame[~apart][limit:].drop(columns=["name", "mean_wait_hours"], errors="ignore")
    others = [{"name": counted(len(rest), "other"), **rest.sum()}] if len(rest) else []
    return [*records(frame[~apart][:limit]), *others, *records(frame[apart])]


def range_table(report: Report) -> Table:
    shown = [Column("factor", "Assumption"), Column("case", "Case"), *money_columns(report)]
    rows = [*records(report.range.cases), *records(report.range.beyond)] if report.range else []
    return Table("One change at a time", shown + columns("change_share"), rows)


def rates_table(report: Report) -> Table:
    shown = columns("instance_type cores memory_gib gpus on_demand spot instance_plan compute_plan")
    shown += columns("instance_hours spot_instance_hours")
    return Table("Prices per hour of the types in use", shown, records(report.rates))


def quotas_table(report: Report) -> Table:
    shown = columns("quota peak_vcpus default_vcpus request_vcpus", minor="default_vcpus")
    return Table("Quotas", shown, without_zeros(records(report.quotas), "request_vcpus"))


def unpriced_table(report: Report) -> Table:
    shown = columns("reason jobs core_hours core_hour_share", minor="core_hours")
    return Table("Unpriced jobs", shown, records(report.unpriced))


def assumptions_table(report: Report) -> Table:
    shown = [Column("text", "Assumption"), *columns("jobs setting", minor="jobs")]
    return Table("Assumptions", shown, without_zeros(map(vars, report.assumptions), "jobs"))


def settings_table(report: Report) -> Table:
    rows = [
        {"setting": key, "value": value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}
        for key, value in flatten(applied_settings(report.config, report.assumptions)).items()
    ]
    return Table("Settings", [*columns("setting"), Column("value", "Value", "code")], rows)


def ledger_tables(ledger: Ledger, limit: int | None = None) -> list[Table]:
    counts = [*record_counts(ledger), ("records read", ledger.records)]
    fates = [{"fate": sentence(label), "records": number} for label, number in counts]
    # Files with something to say come first, so that a limit never hides them behind clean ones.
    ordered = sorted(ledger.files, key=lambda file: not (file.invalid or file.note))
    files = [vars(file) for file in ordered[:limit]]
    if rest := ordered[len(files) :]:
        sums = {key: sum(getattr(file, key) for file in rest) for key in ("records", "jobs", "invalid")}
        files.append({"path": f"{count(len(rest))} more", "format": "", **sums})
    note = "note" if any(file.note for file in ledger.files) else ""
    return [
        Table("Records", [Column("fate", "Counted as"), *columns("records")], fates, total=True),
        Table(
            "Files", columns(f"path format {note} records jobs invalid", minor="format note records"), files
        ),
    ]


def main_costs(frame: pd.DataFrame) -> list[float]:
    """A frame's yearly costs or, where there are none, the period's."""
    pairs = zip(frame["cost"], frame["yearly"], strict=True)
    return [main_figure(cost, None if pd.isna(yearly) else yearly) for cost, yearly in pairs]
