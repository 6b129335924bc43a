"""`report.xlsx`: the report's tables with native charts, and the hourly usage behind a live bill."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import xlsxwriter
from xlsxwriter.utility import xl_range_abs, xl_rowcol_to_cell

from pipeline.costing.period import HOUR
from pipeline.costing.result import Plan, Report
from pipeline.costing.savings_plans import PlanUsage
from pipeline.render import tables, what_if
from pipeline.render.answer import basis, report_answer, unpriced_notes
from pipeline.render.blocks import Answer, Table
from pipeline.render.charts import BLUE, ORANGE, SKY
from pipeline.render.plan import plan_answer, pools_table, steps_table
from pipeline.render.privacy import AnonymousReport
from pipeline.render.sheet import Book, Sheet
from pipeline.render.text import SYNTHETIC
from pipeline.settings.model import Commitments

# Types of one family whose discounts differ by less than this, as rounding leaves them, share a column.
RATIO_TOLERANCE = 0.0005
MAX_BREAKDOWN_ROWS = 1000
MAX_FILES = 1000
EXCEL_DAY_OF_EPOCH = 25569


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Cells are many and hold no cycles; looking for cycles among them takes a third of the time."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


@_collector_paused()
def write_workbook(path: Path, report: Report, plan: Plan | None = None) -> None:
    answer = plan_answer(plan) if plan else report_answer(report)
    usage = report.plan_usage.merged(RATIO_TOLERANCE) if report.period.representative else None
    with path.open("wb") as file, xlsxwriter.Workbook(file, {"in_memory": True}) as workbook:
        # A fixed date, so that the same report gives the same bytes.
        workbook.set_properties({"title": answer.title, "created": datetime(2000, 1, 1)})
        book = Book(workbook, [SYNTHETIC] * report.synthetic + unpriced_notes(report))
        _summary(
            book, report, answer, [steps_table(plan), pools_table(plan, MAX_BREAKDOWN_ROWS)] if plan else []
        )
        model = Sheet(book, "What if", "Try other commitments, or a discount", [40, 20, 20, 20])
        rows = what_if.write_what_if(model, report, usage)
        _hourly(book, report, usage)
        _breakdowns(book, report)
        Sheet(
            book, "Rates", f"Rates in {report.prices.region}, {report.prices.as_of}", [22, *[13] * 9]
        ).table(tables.rates_table(report))
        _assumptions(book, report)
        if usage and usage.families:
            inputs = {
                str(key): f"'{model.name}'!{xl_rowcol_to_cell(row, what_if.LIVE)}"
                for key, row in rows.items()
            }
            what_if.write_plan_order(book, usage, report.headline.commitments or Commitments(0, {}), inputs)


def _bars(sheet: Sheet, rows: range, column: int, title: str, unit: str, at_column: int) -> None:
    series = {"categories": sheet.series(rows, 0), "values": sheet.series(rows, column), "gap": 60}
    chart = sheet.book.chart("bar", title, f"US dollars {unit}", [series | {"fill": {"color": BLUE}}])
    sheet.cells.insert_chart(rows[0] - 2, at_column, chart, {"x_offset": 20})


def _summary(book: Book, report: Report, answer: Answer, plan_tables: list[Table]) -> None:
    sheet = Sheet(book, "Summary", answer.title, [54, 17, 17, 17])
    sheet.paragraph(answer.scope, "soft")
    sheet.heading(f"{answer.lead} {answer.figure} {answer.unit}")
    sheet.paragraph(answer.detail)
    for tile in answer.tiles:
        sheet.heading(f"{tile.label}: {tile.figure}")
        sheet.paragraph(tile.detail)
    if answer.cautions:
        sheet.heading("Before you rely on this")
    for caution in answer.cautions:
        sheet.paragraph(f"{caution.text} {caution.remedy}")
    ways = sheet.table(tables.ways_table(report))
    _bars(sheet, ways, len(tables.money_columns(report)), "Instances, by way of buying", basis(report), 4)
    bill = tables.bill_table(report)
    for table in (
        tables.commitments_table(report),
        replace(bill, columns=[column for column in bill.columns if column.key != "basis"]),
        *([tables.on_prem_table(report.on_prem)] if report.on_prem else []),
        *plan_tables,
        tables.quotas_table(report),
        tables.unpriced_table(report),
    ):
        sheet.table(table)


def _hourly(book: Book, report: Report, usage: PlanUsage | None) -> None:
    period, hourly, relative = report.period, report.hourly, isinstance(report, AnonymousReport)
    columns = {
        "Hour of the period" if relative else "Hour (UTC)": (
            period.kept if relative else period.grid[period.kept] / (24 * HOUR) + EXCEL_DAY_OF_EPOCH,
            "count" if relative else "time",
        ),
        "Cores in use": (hourly["cores"].round(2), "number"),
        "All on demand": (hourly["on_demand_cost"].round(4), "money"),
        "As reported": (hourly["spot_and_savings_plans_cost"].round(4), "money"),
    }
    groups = usage.families if usage else ()
    live = len(columns)
    sheet = Sheet(book, "Hourly", "Usage and instance cost, hour by hour", [17, *[13] * (live + 1)])
    if groups:
        sheet.paragraph(
            "The columns named after families hold the usage that Savings Plans may cover, in dollars at "
            "on-demand prices. “Left on demand” is what the commitments on the What if sheet do not cover.",
            "soft",
        )
    sheet.row += 1
    sheet.head(*columns, *(["Left on demand", "Share of the hour", *groups] if groups else []))
    rows, cells = range(sheet.row, sheet.row + len(hourly)), sheet.cells
    cells.freeze_panes(rows[0], 1)
    for column, (values, kind) in enumerate(columns.values()):
        style = book.style(kind)
        for row, value in zip(rows, values.tolist(), strict=True):
            cells.write_number(row, column, value, style)
    if usage:
        book.workbook.define_name("OnDemandByHour", f"=Hourly!{xl_range_abs(rows[0], live, rows[-1], live)}")
    if usage and groups:
        formula, money = what_if.on_demand_formula(live + 1, len(groups)), book.style("money")
        for row, left, share in zip(
            rows, hourly["on_demand_part"].tolist(), usage.hour_shares.tolist(), strict=True
        ):
            cells.write_array_formula(row, live, row, live, formula.format(row=row + 1), money, left)
            cells.write_number(row, live + 1, share)
        dollars = usage.on_demand.round(6)
        group, hour = np.nonzero(dollars)  # empty hours take no cell
        for row, column, value in zip(
            (hour + rows[0]).tolist(), (group + live + 2).tolist(), dollars[group, hour].tolist(), strict=True
        ):
            cells.write_number(row, column, value, money)
    series = [
        {"name": name, "values": sheet.series(rows, column), "line": {"color": colour, "width": 1}}
        for column, name, colour in ((2, "All on demand", SKY), (3, "As reported", ORANGE))
    ]
    chart = book.chart("line", "Instance cost, hour by hour", "US dollars per hour", series)
    tick = 24 * max(1, len(rows) // (24 * 8))
    chart.set_x_axis(
        {
            "name": "Hour of the period",
            "name_font": {"bold": False},
            "interval_unit": tick,
            "interval_tick": tick,
        }
    )
    book.workbook.get_worksheet_by_name("Summary").insert_chart(1, 4, chart, {"x_offset": 20})


def _breakdowns(book: Book, report: Report) -> None:
    sheet = Sheet(book, "Breakdowns", "Where the instance bill goes", [34, *[17] * 5])
    for kind in dict.fromkeys(("family", *report.breakdowns)):
        rows = sheet.table(tables.breakdown_table(report, kind, MAX_BREAKDOWN_ROWS))
        if kind == "family" and rows:
            _bars(sheet, rows[:10], 4, "The dearest families", "for the period", 6)
    for table in tables.rightsizing_tables(report, MAX_BREAKDOWN_ROWS):
        sheet.table(table)


def _assumptions(book: Book, report: Report) -> None:
    sheet = Sheet(book, "Assumptions", "What the figures rest on", [70, 34, 34, 14, 14, 14])
    for text in (f"Prices of {report.prices.as_of}, from: {report.prices.source}", *report.prices.notes):
        sheet.paragraph(text)
    for table in (
        tables.assumptions_table(report),
        tables.range_table(report),
        *(tables.ledger_tables(report.ledger, MAX_FILES) if report.ledger else []),
        tables.settings_table(report),
    ):
        sheet.table(table)
