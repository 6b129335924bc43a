"""The workbook's live model: change a commitment or the discount, and formulas recompute the bill.

A cell for each plan, instance type and hour would be millions of formulas, so one array formula an hour
applies both kinds of plan, with two small matrices that hold AWS's order. docs/reports.md derives it.
"""

import numpy as np
from xlsxwriter.utility import xl_col_to_name, xl_range_abs, xl_rowcol_to_cell

from pipeline.analyses.results import Report
from pipeline.aws.savings_plans import PlanUsage
from pipeline.aws.services import HOURS_PER_MONTH, SupportPlan
from pipeline.costing.demand.period import HOURS_PER_YEAR
from pipeline.render.content.answer import TOO_SHORT, terms
from pipeline.render.content.currency import currency_name
from pipeline.render.content.tables import NOT_INCLUDED, plan_label
from pipeline.render.excel.sheet import Book, Tab
from pipeline.settings.model import Commitments

REPORTED, LIVE, YEARLY = 1, 2, 3  # the columns of the sheet


def _cell(row: int, column: int = LIVE) -> str:
    return str(xl_rowcol_to_cell(row, column, row_abs=True, col_abs=True))


def _held(report: Report) -> Commitments:
    return report.headline.commitments or Commitments(0, {})


def on_demand_formula(share_column: int, groups: int) -> str:
    """What one hour leaves at on-demand prices, with `{row}` to fill in.

    `share_column` holds how much of the hour is in the period, and the columns after it the usage by group.
    """
    share = f"{xl_col_to_name(share_column)}{{row}}"
    first, last = (xl_col_to_name(share_column + offset) for offset in (1, groups))
    usage = f"{first}{{row}}:{last}{{row}}+0"  # MMULT refuses empty cells
    excess = f"MMULT({usage},InstanceOrder)-{share}*InstanceReach"
    after_instance = f"IF({excess}<0,0,IF({excess}>{usage},{usage},{excess}))"
    return f"MAX(MMULT({after_instance},ComputeOrder)-{share}*ComputeCommitment*ComputeReach)"


def _input(sheet: Tab, label: str, value: float, kind: str, most: float) -> int:
    sheet.put(0, label)
    sheet.put(REPORTED, value, kind, "soft")
    sheet.put(LIVE, value, kind, "input")
    rule = {"validate": "decimal", "criteria": "between", "minimum": 0, "maximum": most}
    message = {"error_message": f"Enter a number from 0 to {'100%' if kind == 'share' else f'{most:,.0f}'}."}
    sheet.cells.data_validation(sheet.row, LIVE, sheet.row, LIVE, rule | message)
    sheet.row += 1
    return sheet.row - 1


def _commitment_inputs(sheet: Tab, held: Commitments, usage: PlanUsage) -> dict[str | None, int]:
    """The row of each family's commitment, and of the Compute plan's under None."""
    families = sorted(
        {*held.instance, *usage.instance_order}, key=lambda name: (-held.instance.get(name, 0), name)
    )
    amounts = {None: held.compute} | {family: held.instance.get(family, 0) for family in families}
    rows = {key: _input(sheet, plan_label(key), amount, "rate", 1e9) for key, amount in amounts.items()}
    sheet.name_cells("ComputeCommitment", _cell(rows[None]))
    return rows


def _support_formula(plan: SupportPlan, charges: str, hours: str) -> str:
    """Marginal tiers: each threshold changes the rate on everything above it."""
    monthly = f"({charges})*{HOURS_PER_MONTH}/{hours}"
    steps = zip(plan.tiers, np.diff([0, *(rate for _, rate in plan.tiers)]), strict=True)
    tiers = "".join(f"{step:+.10g}*MAX(0,{monthly}-{start:.10g})" for (start, _), step in steps).lstrip("+")
    return f"=MAX({plan.minimum_per_month:.10g},{tiers})*{hours}/{HOURS_PER_MONTH}"


def write_what_if(sheet: Tab, report: Report, usage: PlanUsage | None) -> dict[str | None, str]:
    """`usage` is None where the period allows no commitment. Returns the cells of the commitments."""
    bill, yearly = report.bill, report.period.representative
    sheet.paragraph(
        "Change a yellow cell and the bill follows. The Summary sheet keeps the reported figures."
    )
    sheet.paragraph(
        f"Commitments are {currency_name()} per hour in {terms(report)}." if usage else TOO_SHORT, "soft"
    )
    sheet.heading("The whole cloud bill")
    labels = ["Item", "As reported, for the period", "With your changes, for the period"]
    sheet.head(*labels, *(["With your changes, a year"] if yearly else []))
    rows = {line.key: sheet.row + index for index, line in enumerate(bill.lines)}
    total_row = sheet.row + len(rows)

    sheet.row = total_row + 1
    sheet.heading("What you can change")
    sheet.head("Setting", "As reported", "Your value")
    discount = _cell(_input(sheet, "Negotiated discount", report.config.prices.discount, "share", 1))
    inputs = _commitment_inputs(sheet, _held(report), usage) if usage else {}
    sheet.row += 1
    sheet.put(0, "Hours in the period", "soft")
    sheet.put(LIVE, report.period.hours, "number", "soft")
    hours = _cell(sheet.row)

    discounted = "+".join(f"N({_cell(rows[line.key])})" for line in bill.lines if line.discounted)
    formulas = {"discount": f'=IF({discount}=0,"{NOT_INCLUDED}",-{discount}*({discounted}))'}
    if inputs:
        committed = f"SUM({_cell(min(inputs.values()))}:{_cell(max(inputs.values()))})"
        formulas["instances"] = f"={committed}*{hours}+SUM(OnDemandByHour)"
    if bill.support:
        charges = "+".join(f"N({_cell(rows[line.key])})" for line in bill.lines if line.paid_to_aws)
        formulas["support"] = _support_formula(bill.support, charges, hours)
    rows["total"], formulas["total"] = total_row, f"=SUM({_cell(min(rows.values()))}:{_cell(total_row - 1)})"
    figures = [(line.key, line.label, line.cost, line.yearly) for line in bill.lines]
    for key, label, cost, per_year in [*figures, ("total", "Total", bill.cost, bill.yearly)]:
        sheet.row, weight = rows[key], "total" if key == "total" else "text"
        styles, live = ("money", "right", weight), _cell(rows[key])
        shown = NOT_INCLUDED if cost is None else cost
        sheet.put(0, label, weight)
        sheet.put(REPORTED, shown, "soft", *styles)
        sheet.formula(LIVE, formulas.get(key, f"={_cell(rows[key], REPORTED)}"), shown, *styles)
        if yearly:
            scaled = f"=IF(ISNUMBER({live}),{live}*{HOURS_PER_YEAR}/{hours},{live})"
            sheet.formula(YEARLY, scaled, shown if per_year is None else per_year, *styles)
    sheet.name_cells("TotalBill", _cell(total_row))
    return {key: f"'{sheet.name}'!{xl_rowcol_to_cell(row, LIVE)}" for key, row in inputs.items()}


def write_plan_order(book: Book, usage: PlanUsage, report: Report, inputs: dict[str | None, str]) -> None:
    """The named ranges that `on_demand_formula` reads. `inputs` holds the cell of each family's commitment."""
    size, held = len(usage.families), _held(report)
    sheet = Tab(book, "Plan order", "The order in which Savings Plans apply", [34, *[10] * max(size + 1, 8)])
    sheet.paragraph(
        "Working for the Hourly sheet. In each hour AWS applies EC2 Instance plans, then the Compute plan, "
        "each to the usage with the deepest discount first. Usage is grouped by family and discount."
    )
    instance_order = np.eye(size)
    for rows in usage.instance_order.values():
        for turn, row in enumerate(rows):
            instance_order[rows[:turn], row] = usage.instance_ratio[rows[:turn]] / usage.instance_ratio[row]
    # On-demand value covered by the Compute plan's last unit, for each group in which it could run out.
    reach = np.append(1 / usage.compute_ratio[usage.compute_order], 0)
    compute_order = np.fmin(1, np.outer(usage.compute_ratio, reach))

    def block(name: str | None, labels: tuple[str, ...], values: np.ndarray) -> None:
        if name:
            sheet.name_cells(name, xl_range_abs(sheet.row, 1, sheet.row + len(labels) - 1, values.shape[1]))
        for label, line in zip(labels, values, strict=True):
            sheet.put(0, label)
            for column, value in enumerate(line, 1):
                sheet.put(column, "not sold" if np.isnan(value) else value, "ratio", "right")
            sheet.row += 1

    sheet.heading("Plan rates as a share of on demand")
    sheet.head("Group", *usage.families)
    block(None, ("EC2 Instance plan", "Compute plan"), np.array([usage.instance_ratio, usage.compute_ratio]))
    sheet.heading(
        "EC2 Instance plans: what each covers, and how much of that a row uses before a column's turn"
    )
    sheet.head("Group", *usage.families)
    block("InstanceReach", ("On-demand value an hour",), np.zeros((1, size)))
    sheet.row -= 1
    for family, rows in usage.instance_order.items():
        for row in rows:
            ratio = _cell(sheet.row - 5, row + 1)
            covered = held.instance.get(family, 0) / usage.instance_ratio[row]
            sheet.formula(row + 1, f"={inputs[family]}/{ratio}", covered, "ratio")
    sheet.row += 1
    block("InstanceOrder", usage.families, instance_order)
    sheet.heading("Compute plan: the weight of each row if the plan runs out in a column's group")
    sheet.head("Runs out in", *(usage.families[row] for row in usage.compute_order), "none")
    block("ComputeReach", ("On-demand value per unit committed",), reach[None])
    block("ComputeOrder", usage.families, compute_order)
