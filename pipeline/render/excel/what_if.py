"""The workbook's live model: change a commitment or the discount, and formulas recompute the bill.

A cell for each plan, instance type and hour would be millions of formulas, so one array formula an hour
applies both kinds of plan, with two small matrices that hold AWS's order.

`usage` is the hour's on-demand money by group. The types of a family share a group when their discounts
differ by under 0.05 points, as the rounding of published rates leaves them.

1. EC2 Instance plans. `usage * InstanceOrder` is each group's usage plus that of the groups served before
   it, converted to its own rate. Subtract `InstanceReach` and keep the result between zero and the group's
   usage. That is what the family's plan leaves.
2. The Compute plan. Suppose that it runs out in group k. It then leaves the sum of each group's remainder
   times `min(1, its rate / k's rate)`, less the commitment over k's rate. `ComputeOrder` and `ComputeReach`
   hold those weights. A wrong guess at k gives too little, so the largest result is the true one.

Values are stored beside the formulas, so that a viewer which does not calculate shows them too.
"""

import numpy as np
from xlsxwriter.utility import xl_col_to_name, xl_range_abs, xl_rowcol_to_cell

from pipeline.analyses.results import BillLine, Report
from pipeline.aws.savings_plans import PlanUsage
from pipeline.aws.services import DISCOUNTED, HOURS_PER_MONTH, PAID_TO_AWS, TAXED, SupportPlan
from pipeline.costing.demand.period import HOURS_PER_YEAR
from pipeline.costing.finance.cloud import cost_of_capital
from pipeline.render.content.answer import TOO_SHORT
from pipeline.render.content.currency import currency_name
from pipeline.render.content.sentences import SENTENCES
from pipeline.render.content.tables import NOT_INCLUDED, plan_label
from pipeline.render.content.text import plan_terms
from pipeline.render.excel.sheet import Book, Tab
from pipeline.settings.model import Commitments

REPORTED, LIVE, YEARLY = 1, 2, 3  # the columns of the sheet


def _cell(row: int, column: int = LIVE) -> str:
    return str(xl_rowcol_to_cell(row, column, row_abs=True, col_abs=True))


def _advised(report: Report) -> Commitments:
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


def _commitment_inputs(sheet: Tab, advised: Commitments, usage: PlanUsage) -> dict[str | None, int]:
    """The row of each family's commitment, and of the Compute plan's under None."""
    families = sorted(
        {*advised.instance, *usage.instance_order}, key=lambda name: (-advised.instance.get(name, 0), name)
    )
    amounts = {None: advised.compute} | {family: advised.instance.get(family, 0) for family in families}
    return {key: _input(sheet, plan_label(key), amount, "rate", 1e9) for key, amount in amounts.items()}


def _constant(sheet: Tab, label: str, value: float, kind: str) -> str:
    sheet.put(0, label, "soft")
    sheet.put(LIVE, value, kind, "soft")
    sheet.row += 1
    return _cell(sheet.row - 1)


def _support_formula(plan: SupportPlan, charges: str, hours: str) -> str:
    """Marginal tiers: each threshold changes the rate on everything above it."""
    monthly = f"({charges})*{HOURS_PER_MONTH}/{hours}"
    steps = zip(plan.tiers, np.diff([0, *(rate for _, rate in plan.tiers)]), strict=True)
    tiers = "".join(f"{step:+.10g}*MAX(0,{monthly}-{start:.10g})" for (start, _), step in steps).lstrip("+")
    return f"=MAX({plan.minimum_per_month:.10g},{tiers})*{hours}/{HOURS_PER_MONTH}"


def _capital_formula(report: Report, inputs: dict[str | None, int], hours: str, after: str) -> str:
    """`after` is the factor for discount and tax. The cost is in proportion to each kind's commitment."""
    config = report.config
    compute, instance = (
        cost_of_capital(unit, config) for unit in (Commitments(1, {}), Commitments(0, {"": 1}))
    )
    yearly = "+".join(f"{instance if key else compute:.12g}*{_cell(row)}" for key, row in inputs.items())
    yearly = yearly or f"{cost_of_capital(_advised(report), config):.12g}"
    return f"=({yearly})*{hours}/{HOURS_PER_YEAR}*{after}"


def _bill_lines(report: Report) -> list[BillLine]:
    """With the cost of capital even where the report buys no plan, since the reader may type one in."""
    lines = list(report.bill.lines)
    plans_tie_up_capital = cost_of_capital(Commitments(1, {"": 1}), report.config)
    if plans_tie_up_capital and all(line.key != "capital" for line in lines):
        lines.append(
            BillLine("capital", SENTENCES["line.capital"], 0, 0, "", paid_to_aws=False, discounted=False)
        )
    return lines


def write_what_if(sheet: Tab, report: Report, usage: PlanUsage | None) -> dict[str | None, str]:
    """`usage` is None where the period allows no commitment. Returns a formula for each family's whole commitment."""
    bill, yearly = report.bill, report.period.representative
    lines, held = _bill_lines(report), report.plan_usage.held
    sheet.paragraph(
        "Change a yellow cell and the bill follows. The Summary sheet keeps the reported figures."
    )
    sheet.paragraph(
        f"Commitments are {currency_name()} per hour in {plan_terms(report.config.savings_plans)}."
        if usage
        else TOO_SHORT,
        "soft",
    )
    sheet.heading("The whole cloud bill")
    labels = ["Item", "As reported, for the period", "With your changes, for the period"]
    sheet.head(*labels, *(["With your changes, a year"] if yearly else []))
    first_row, total_row = sheet.row, sheet.row + len(lines)

    sheet.row = total_row + 1
    sheet.heading("What you can change")
    sheet.head("Setting", "As reported", "Your value")
    discount = _cell(_input(sheet, "Negotiated discount", report.config.prices.discount, "share", 1))
    rate = report.config.finance.tax
    tax = _cell(_input(sheet, "Tax rate", rate, "share", 1)) if rate else "0"
    inputs = _commitment_inputs(sheet, _advised(report), usage) if usage else {}
    sheet.row += 1
    hours = _constant(sheet, "Hours in the period", report.period.hours, "number")
    bought = {
        key: _constant(sheet, f"Already bought: {plan_label(key)}", amount, "rate")
        for key, amount in ((None, held.compute), *held.instance.items())
        if amount
    }

    def added(keys: tuple[str, ...]) -> str:
        return "+".join(f"N({_cell(row)})" for row, line in enumerate(lines, first_row) if line.key in keys)

    formulas = {
        "discount": f'=IF({discount}=0,"{NOT_INCLUDED}",-{discount}*({added(DISCOUNTED)}))',
        "tax": f"={tax}*({added(TAXED)})",
        "capital": _capital_formula(report, inputs, hours, f"(1-{discount})*(1+{tax})"),
        "total": f"=SUM({_cell(first_row)}:{_cell(total_row - 1)})",
    }
    if inputs:
        committed = ",".join(
            [f"{_cell(min(inputs.values()))}:{_cell(max(inputs.values()))}", *bought.values()]
        )
        formulas["instances"] = f"=SUM({committed})*{hours}+SUM(OnDemandByHour)"
    if bill.support:
        formulas["support"] = _support_formula(bill.support, added(PAID_TO_AWS), hours)
    figures = [(line.key, line.label, line.cost, line.yearly) for line in lines]
    sheet.row = first_row
    for key, label, cost, per_year in [*figures, ("total", "Total", bill.cost, bill.yearly)]:
        weight = "total" if key == "total" else "text"
        styles, live = ("money", "right", weight), _cell(sheet.row)
        shown = NOT_INCLUDED if cost is None else cost
        sheet.put(0, label, weight)
        sheet.put(REPORTED, shown, "soft", *styles)
        sheet.formula(LIVE, formulas.get(key, f"={_cell(sheet.row, REPORTED)}"), shown, *styles)
        if yearly:
            scaled = f"=IF(ISNUMBER({live}),{live}*{HOURS_PER_YEAR}/{hours},{live})"
            sheet.formula(YEARLY, scaled, shown if per_year is None else per_year, *styles)
        sheet.row += 1
    sheet.name_cells("TotalBill", _cell(total_row))
    return {
        key: "+".join(f"'{sheet.name}'!{cell}" for cell in (_cell(row), bought.get(key)) if cell)
        for key, row in inputs.items()
    }


def write_plan_order(book: Book, usage: PlanUsage, report: Report, inputs: dict[str | None, str]) -> None:
    """The named ranges that `on_demand_formula` reads. `inputs` is what `write_what_if` returns."""
    size, whole = len(usage.families), usage.held + _advised(report)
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
            covered = whole.instance.get(family, 0) / usage.instance_ratio[row]
            sheet.formula(row + 1, f"=({inputs[family]})/{ratio}", covered, "ratio")
    sheet.row += 1
    block("InstanceOrder", usage.families, instance_order)
    sheet.heading("Compute plan: the weight of each row if the plan runs out in a column's group")
    sheet.head("Runs out in", *(usage.families[row] for row in usage.compute_order), "none")
    sheet.put(0, "Commitment an hour")
    sheet.formula(1, f"={inputs[None]}", whole.compute, "rate")
    sheet.name_cells("ComputeCommitment", _cell(sheet.row, 1))
    sheet.row += 1
    block("ComputeReach", ("On-demand value per unit committed",), reach[None])
    block("ComputeOrder", usage.families, compute_order)
