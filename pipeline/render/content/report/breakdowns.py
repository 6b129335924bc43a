"""Where the bill goes, in the headline's unit and with the headline as the total."""

from pipeline.analyses.results import Report
from pipeline.costing.placement.offers import OWNED
from pipeline.render.content import tables
from pipeline.render.content.answer import basis, main_figure
from pipeline.render.content.blocks import Column, Row, Table
from pipeline.render.content.columns import columns
from pipeline.render.content.text import sentence

TOP = 10  # rows of a breakdown; the workbook and summary.json have them all


def scaled(report: Report, cost: float) -> float:
    """A cost for the period, in the headline's unit."""
    return main_figure(cost, report.period.yearly(cost))


def amount_column(report: Report, what: str = "Cost") -> Column:
    return Column("amount", f"{what} {basis(report)}", "money")


def informative(report: Report, *kinds: str) -> list[str]:
    """The breakdowns that say more than the total does."""
    return [kind for kind in kinds if len(report.breakdowns.get(kind, ())) > 1]


def _row(report: Report, row: Row) -> Row:
    """Work that rents nothing is not free, so its row says why it has no cost."""
    if row["unpriced_jobs"] == row["jobs"]:
        return {**row, "amount": "unpriced", "cost_share": None}
    if not row["cost"] and row["core_hours"] and report.config.placement.owned_cores:
        return {**row, "amount": "on your nodes", "cost_share": None}
    return {**row, "amount": scaled(report, row["cost"])}


def rest_of_the_bill(report: Report) -> list[Row]:
    """The rows that take a table of instance costs up to the headline."""
    owned = report.bill.part("owned_nodes", "owned_fixed", "owned_extras")
    rest = report.bill.cost - report.bill.part("instances", "spot") - owned
    parts = {"Your own nodes": owned, "The rest of the bill": rest}
    rows = [
        {"name": name, "amount": scaled(report, cost)} for name, cost in parts.items() if abs(cost) > 1e-6
    ]
    return [*rows, {"name": "Total", "amount": main_figure(report.bill.cost, report.bill.yearly)}]


def breakdown(report: Report, kind: str) -> Table:
    frame, label = report.breakdowns[kind], tables.breakdown_label(kind)
    rows, rest = [_row(report, row) for row in tables.top_rows(frame, TOP)], rest_of_the_bill(report)
    if owned := next((row for row in rows if row["name"] == OWNED and kind in tables.OF_INSTANCES), None):
        # One row for the owned nodes' work and their cost.
        cost = rest.pop(0)["amount"] if rest[0]["name"] == "Your own nodes" else tables.NOT_INCLUDED
        rows = [
            *(row for row in rows if row is not owned),
            {**owned, "name": "Your own nodes", "amount": cost},
        ]
    if kind in tables.OF_INSTANCES:
        rows = [{**row, "name": sentence(row["name"])} if row["name"] == "unpriced" else row for row in rows]
    unpriced = "unpriced_jobs" if frame["unpriced_jobs"].any() and kind not in tables.OF_INSTANCES else ""
    work = f"jobs {unpriced} core_hours"
    shown = [Column("name", label), *columns(work, minor=work), amount_column(report)]
    shown.append(Column("cost_share", "Share of instance bill", "share"))
    return Table(f"By {label.lower()}", shown, [*rows, *rest], total=True, bar="cost_share")
