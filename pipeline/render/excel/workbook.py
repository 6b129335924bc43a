"""`report.xlsx`: the report's tables with native charts, and the hourly usage behind a live bill."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from xlsxwriter.utility import xl_range_abs

from pipeline.analyses.results import Plan, Report
from pipeline.aws.savings_plans import PlanUsage
from pipeline.costing.demand.period import HOUR
from pipeline.render.content import cluster, tables
from pipeline.render.content.answer import basis, unpriced_notes
from pipeline.render.content.blocks import CAUTIONS_TITLE, Brief
from pipeline.render.content.charts import BLUE, GREY
from pipeline.render.content.currency import in_its_currency
from pipeline.render.content.plan import curve_table, pools_table, steps_table
from pipeline.render.content.report.breakdowns import bands_breakdown, full_breakdown, rightsizing_tables
from pipeline.render.content.report.brief import operators_brief
from pipeline.render.content.text import SYNTHETIC
from pipeline.render.excel import what_if
from pipeline.render.excel.long_rows import LongColumn
from pipeline.render.excel.sheet import Book, Tab, open_book
from pipeline.render.privacy import AnonymousReport
from pipeline.support.arrays import Array

# Types of one family whose discounts differ by less than this, as rounding leaves them, share a column.
RATIO_TOLERANCE = 0.0005
MAX_BREAKDOWN_ROWS = 1000
MAX_FAMILIES_DRAWN = 10
MAX_FILES = 1000
EXCEL_DAY_OF_EPOCH = 25569


@in_its_currency
def write_workbook(path: Path, report: Report, plan: Plan | None = None) -> None:
    answer = operators_brief(report, planned=plan is not None)
    usage = report.plan_usage.merged(RATIO_TOLERANCE) if report.period.representative else None
    notices = [*([SYNTHETIC] if report.synthetic else []), *unpriced_notes(report)]
    with open_book(path, answer.title, notices) as book:
        _summary(book, report, answer, plan)
        model = Tab(book, "What if", "Try other commitments, or a discount", [40, 20, 20, 20])
        inputs = what_if.write_what_if(model, report, usage)
        _hourly(book, report, usage)
        _daily(book, report)
        _cluster(book, report, plan)
        _breakdowns(book, report)
        title = f"Rates in {report.prices.region}, {report.prices.as_of}"
        Tab(book, "Rates", title, [22, *[13] * 9]).table(tables.rates_table(report))
        _assumptions(book, report)
        if usage and usage.families:
            what_if.write_plan_order(book, usage, report, inputs)


def _bars(sheet: Tab, rows: range, column: int, title: str, unit: str, at_column: int) -> None:
    series = sheet.series(rows, column, gap=60, fill={"color": BLUE})
    chart = sheet.book.chart("bar", title, unit, [series])
    sheet.cells.insert_chart(rows[0] - 2, at_column, chart, {"x_offset": 20})


def _summary(book: Book, report: Report, answer: Brief, plan: Plan | None) -> None:
    sheet = Tab(book, "Summary", answer.title, [54, 17, 17, 17])
    sheet.paragraph(answer.scope, "soft")
    sheet.heading(answer.recommendation)
    sheet.paragraph(answer.reason)
    sheet.heading(f"{answer.lead} {answer.figure} {answer.unit}")
    sheet.paragraph(answer.detail)
    for tile in answer.tiles:
        sheet.heading(f"{tile.label}: {tile.figure}")
        sheet.paragraph(tile.detail)
    if answer.cautions:
        sheet.heading(CAUTIONS_TITLE)
    for caution in answer.cautions:
        sheet.paragraph(f"{caution.text} {caution.remedy}")
    ways = sheet.table(tables.ways_table(report))
    _bars(sheet, ways, len(tables.money_columns(report)), "Instances, by way of buying", basis(report), 4)
    bill = tables.bill_table(report)
    sheet.table(tables.commitments_table(report))
    sheet.table(replace(bill, columns=[column for column in bill.columns if column.key != "basis"]))
    if report.on_prem:
        sheet.table(tables.on_prem_table(report.on_prem))
    if plan:
        sheet.table(steps_table(plan))
    sheet.tables(tables.quotas_table(report), tables.unpriced_table(report))


def _days(report: Report) -> Array:
    """When each hour starts, in days as spreadsheets count them, or from day 1 where dates are hidden."""
    origin = 1 if isinstance(report, AnonymousReport) else EXCEL_DAY_OF_EPOCH
    return np.asarray(report.period.grid[report.period.kept] / (24 * HOUR) + origin)


def _hourly(book: Book, report: Report, usage: PlanUsage | None) -> None:
    hourly = report.hourly
    sheet = Tab(book, "Hourly", "Usage and instance cost, hour by hour", [17, *[13] * 6])

    def rounded(label: str, style: str, key: str) -> LongColumn:
        return LongColumn(label, style, hourly[key].to_numpy().round(6))

    columns = [
        LongColumn("Hour of the period", "count", report.period.kept)
        if isinstance(report, AnonymousReport)
        else LongColumn("Hour (UTC)", "time", _days(report)),
        rounded("Cores in use", "number", "cores"),
        rounded("Instances running", "number", "instances"),
        rounded("All on demand", "money", "on_demand_cost"),
        rounded("As reported", "money", "spot_and_savings_plans_cost"),
    ]
    live = len(columns)
    if usage and usage.families:
        sheet.paragraph(
            "The columns named after families hold the usage that Savings Plans may cover, at "
            "on-demand prices. “Left on demand” is what the commitments on the What if sheet do not cover.",
            "soft",
        )
        amounts = usage.on_demand.round(6)
        amounts[amounts == 0] = np.nan
        formula = what_if.on_demand_formula(live + 1, len(usage.families))
        columns += [
            LongColumn("Left on demand", "money", hourly["on_demand_part"].to_numpy(), formula),
            LongColumn("Share of the hour", "share", usage.hour_shares),
            *(LongColumn(family, "money", row) for family, row in zip(usage.families, amounts, strict=True)),
        ]
    sheet.row += 1
    rows = sheet.long_columns(columns)
    sheet.cells.freeze_panes(rows[0], 1)
    if usage:
        sheet.name_cells("OnDemandByHour", xl_range_abs(rows[0], live, rows[-1], live))


def _daily(book: Book, report: Report) -> None:
    """Few enough points for a chart."""
    relative = isinstance(report, AnonymousReport)
    ways = {"on_demand_cost": ("All on demand", GREY), "spot_and_savings_plans_cost": ("As reported", BLUE)}
    days = report.hourly[list(ways)].groupby(np.floor(_days(report))).sum().reset_index(names="day")
    sheet = Tab(book, "Daily", "Instance cost, day by day", [17, 17, 17])
    sheet.row += 1
    day_label, day_style = ("Day of the period", "count") if relative else ("Day (UTC)", "date")
    sheet.head(day_label, *(label for label, _ in ways.values()))
    rows = range(sheet.row, sheet.row + len(days))
    for values in days.to_numpy().tolist():
        for column, value in enumerate(values):
            sheet.put(column, value, "money" if column else day_style)
        sheet.row += 1
    series = [
        sheet.series(rows, index, name=label, line={"color": colour, "width": 1.5})
        for index, (label, colour) in enumerate(ways.values(), 1)
    ]
    if len(days) > 1:
        chart = book.chart("line", "Instance cost, day by day", "a day", series)
        chart.set_x_axis({"date_axis": not relative, "num_format": "0" if relative else "d mmm yy"})
        book.workbook.get_worksheet_by_name("Summary").insert_chart(1, 4, chart, {"x_offset": 20})


def _cluster(book: Book, report: Report, plan: Plan | None) -> None:
    sheet = Tab(book, "Cluster", "The cluster, and how long jobs wait", [34, *[17] * 6])
    sheet.paragraph(cluster.placement_sentence(report))
    if plan:
        sheet.tables(pools_table(plan, MAX_BREAKDOWN_ROWS), curve_table(plan))
    else:
        sheet.tables(cluster.pools_table(report, cluster.rented_pools(report), MAX_BREAKDOWN_ROWS))
    waits = cluster.waits_table(report), cluster.queue_waits_table(report, MAX_BREAKDOWN_ROWS)
    sheet.tables(tables.baseline_table(report), *waits)


def _breakdowns(book: Book, report: Report) -> None:
    sheet = Tab(book, "Breakdowns", "Where the bill goes", [34, *[17] * 7])
    families = full_breakdown(report, "family", MAX_BREAKDOWN_ROWS)
    rows = sheet.table(families)
    rented = int((report.breakdowns["family"]["cost"] > 0).sum())  # their rows come first
    if charted := rows[: min(rented, MAX_FAMILIES_DRAWN)]:
        keys = [column.key for column in families.columns]
        column = keys.index("amount" if report.period.representative else "cost")
        _bars(sheet, charted, column, "The dearest families", basis(report), len(keys))
    sheet.tables(
        *(full_breakdown(report, kind, MAX_BREAKDOWN_ROWS) for kind in report.breakdowns if kind != "family"),
        bands_breakdown(report),
        *rightsizing_tables(report, MAX_BREAKDOWN_ROWS, with_period=True),
    )


def _assumptions(book: Book, report: Report) -> None:
    sheet = Tab(book, "Assumptions", "What the figures rest on", [70, 34, 34, 14, 14, 14])
    for text in (f"Prices of {report.prices.as_of}, from: {report.prices.source}", *report.prices.notes):
        sheet.paragraph(text)
    sheet.tables(tables.assumptions_table(report), tables.range_table(report))
    if report.ledger:
        sheet.tables(*tables.ledger_tables(report.ledger, MAX_FILES))
    sheet.table(tables.settings_table(report))
