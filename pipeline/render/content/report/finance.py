"""For finance: what the bill holds, when it is paid, who causes it, and how sure it is."""

from datetime import datetime

from pipeline.analyses.results import Report
from pipeline.costing.demand.period import HOURS_PER_YEAR
from pipeline.costing.findings import found
from pipeline.render.content import charts, tables
from pipeline.render.content.answer import committed, has_finding, main_figure, main_sum, terms
from pipeline.render.content.blocks import Column, Row, Section, Table
from pipeline.render.content.columns import columns
from pipeline.render.content.report.breakdowns import (
    INSTANCE_SHARE,
    amount_column,
    breakdown,
    informative,
    scaled,
)
from pipeline.render.content.report.verdict import bill_range
from pipeline.render.content.sentences import say
from pipeline.render.content.text import about, counted, quoted, share
from pipeline.render.privacy import AnonymousReport

MAX_MONTHS_DRAWN = 48


def whole_bill(report: Report) -> Section:
    bill, total = report.bill, main_figure(report.bill.cost, report.bill.yearly)
    sized = sorted((line for line in bill.lines if line.cost), key=lambda line: -(line.cost or 0))
    rows: list[Row] = [
        {**vars(line), "amount": scaled(report, line.cost or 0), "cost_share": (line.cost or 0) / bill.cost}
        for line in sized
        if bill.cost
    ]
    shown = [*columns("label basis", minor="basis"), amount_column(report), *columns("cost_share")]
    table = Table("The whole bill", shown, [*rows, {"label": "Total", "amount": total}], True, "cost_share")
    system = say(found("paid_system" if report.config.prices.os_fee_per_vcpu_hour else "free_system"))
    paragraphs, subject = [f"An instance is a rented computer. {system}"], "The whole bill comes"
    if unsized := [line.label for line in bill.lines if line.cost is None and line.key != "discount"]:
        subject = "The lines sized so far come"
        paragraphs.append(
            f"Not included, because nobody has sized them yet: {'; '.join(unsized)}. "
            "They are unknown, not free, and would come on top of the bill and its range."
        )
    finding = f"{subject} to {main_sum(report, bill.cost, bill.yearly)}"
    return Section("The bill", finding, paragraphs, tables=[table])


def how_sure(report: Report) -> Section | None:
    if report.range is None or not (ends := bill_range(report)):
        return None
    finding = f"The bill could be from {' to '.join(map(about, ends))} a year"
    explained = "Each bar changes one assumption and keeps the rest. Several could go wrong at once."
    if has_finding(report, "unknown_speed"):
        explained += " Until your processor is known, core speed could be further out than its bar shows."
    rows = tables.records(report.range.cases)
    for row in tables.records(report.range.beyond):
        rows.append({**row, "case": f"{row['case']} (outside the range)"} if row["yearly"] > ends[1] else row)
    shown = [Column("factor", "Assumption"), Column("case", "Case"), Column("yearly", "Bill a year", "money")]
    table = Table("One change at a time", shown + columns("change_share"), rows)
    return Section("Range", finding, [explained], charts.tornado(report, report.range), [table])


def cash(report: Report) -> Section | None:
    paid = report.payments
    if paid is None or not (paid.day_one or paid.committed_yearly):
        return None
    years, paragraphs = paid.by_year, []
    if committed(report):
        paragraphs.append(
            f"A Savings Plan is a promise to spend a fixed sum with AWS, in return for lower rates. These are "
            f"{terms(report)}: {about(paid.committed_yearly)} a year, and {about(paid.committed_total)} in all."
        )
    paragraphs.append(
        "The table has what the cloud takes in cash, if the work stays as it is. The yearly bill spreads the "
        "one-off payments over the years that they serve."
    )
    labels = {"upfront": "Paid upfront to AWS", "migration": "Migration", "running": "Paid through the year"}
    parts = [Column(key, label, "money", minor=True) for key, label in labels.items() if years[key].any()]
    shown = [Column("year", "Year"), *parts, Column("total", "Cash out", "money")]
    table = Table(
        "Cash by year", shown, [*tables.records(years), {**years.sum(), "year": "Total"}], total=True
    )
    finding = f"The cloud takes {about(years['total'][0])} in cash in the first year"
    if len(years) > 1:
        finding += f", and {about(years['total'][1])} in the second"
    return Section("Cash by year", finding, paragraphs, tables=[table])


def months(report: Report) -> Section | None:
    monthly, paid, bursts = report.monthly, report.payments, report.config.placement.owned_cores
    # A month that the log covers in part would look cheap.
    whole = monthly["hours"] >= 0.9 * HOURS_PER_YEAR / 12
    if paid is None or (whole.sum() < 2 and not bursts):
        return None
    names = list(monthly["month"])
    if not isinstance(report, AnonymousReport):
        names = [f"{datetime.strptime(name, '%Y-%m'):%b %Y}" for name in names]
    rows = [
        {**row, "name": name if full else f"{name} (part)", "days": row["hours"] / 24}
        for row, name, full in zip(tables.records(monthly), names, whole, strict=True)
    ]
    dearest = max(rows, key=lambda row: row["cost"])
    finding = f"Instances cost most in {dearest['name']}: {about(dearest['cost'])}"
    paragraphs = ["These are the months of the log, for instances alone, with commitments spread evenly."]
    if bursts:
        finding = (
            f"Renting for the peaks adds {about(paid.cloud_yearly)} a year to the cost of your own nodes"
        )
        used = [row["name"] for row in rows if row["instance_hours"]]
        when = "every month" if len(used) == len(rows) else ", ".join(used) or "no month"
        paragraphs.insert(0, f"Instances are rented in {when}.")
    shown = [Column("name", "Month"), Column("days", "Days", "number"), Column("cost", "Instances", "money")]
    table = Table("Cost by month", shown, rows)
    if not 1 < len(rows) <= MAX_MONTHS_DRAWN:
        return Section("Months", finding, paragraphs, tables=[table])
    return Section("Months", finding, paragraphs, charts.months(table))


def who_spends(report: Report) -> Section | None:
    kinds = informative(report, "queue", "project", "cluster", "user")
    if not kinds or not report.headline.cost:
        return None
    first = report.breakdowns[kinds[0]].iloc[0]
    name = f"The {kinds[0]} {quoted(first['name'])}" if first["name"] else f"Work with no {kinds[0]}"
    finding = f"{name} accounts for {share(first['cost_share'])} of the instance bill"
    explained = (
        "A queue is a line that jobs wait in; a project is who they are charged to. Commitments are shared out "
        "by use. Jobs and core-hours are as in the log."
    )
    shown = [breakdown(report, kind) for kind in kinds]
    return Section("Who spends", finding, [explained], tables=shown)


def waste(report: Report) -> Section | None:
    costs = {
        "Jobs that failed or ran out of time": report.failed_cost,
        "Attempts that were requeued or preempted": report.retried_cost,
        "GPUs that no job asked for": report.unrequested_gpu_cost,
    }
    rows: list[Row] = [
        {"name": name, "amount": scaled(report, cost), "cost_share": cost / report.headline.cost}
        for name, cost in sorted(costs.items(), key=lambda item: -item[1])
        if cost > 0.001 * report.headline.cost > 0
    ]
    if not rows:
        return None
    finding = f"{rows[0]['name']} take {share(rows[0]['cost_share'])} of the instance bill"
    explained = (
        "These are in the bill already, and may overlap. A job that ran out of time may have saved its work."
    )
    shown = [Column("name", "Spent on"), amount_column(report), INSTANCE_SHARE]
    table = Table("Spending that may yield nothing", shown, rows, bar="cost_share")
    return Section("Waste", finding, [explained], tables=[table])


def licenses(report: Report) -> Section | None:
    if (features := report.licenses).empty:
        return None
    first, known = features.iloc[0], features.columns[features.notna().any()]
    finding = f"The most used licence, {quoted(first['name'])}, keeps {share(first['utilization'])} of its tokens busy"
    explained = (
        f"Jobs hold tokens of {counted(len(features), 'licence')}, which cost the same wherever the jobs run. "
        "Where the number that you have is not known, it is taken to be the peak in the log."
    )
    shown = [
        Column("name", "Licence"),
        Column("tokens", "Tokens", "count"),
        Column("peak_tokens", "Peak in the log", "count"),
        Column("token_hours", "Token-hours", "number", minor=True),
        Column("utilization", "Use", "share"),
        Column("enough_tokens", "Tokens that keep today's waits", "count"),
        Column("yearly", "Cost a year", "money", minor=True, missing=tables.NOT_INCLUDED),
    ]
    table = Table("Licences", [column for column in shown if column.key in known], tables.records(features))
    return Section("Licences", finding, [explained], tables=[table])
