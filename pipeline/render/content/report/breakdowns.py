"""Where the bill goes, in the headline's unit and with the headline as the total."""

from collections.abc import Iterable

from pipeline.analyses.results import Report
from pipeline.costing.placement.offers import OWNED
from pipeline.render.content import tables
from pipeline.render.content.answer import basis, main_figure
from pipeline.render.content.blocks import Column, Row, Table
from pipeline.render.content.columns import columns
from pipeline.render.content.text import sentence, words

TOP = 10  # rows of a breakdown; the workbook and summary.json have more
OWNED_NAME = "Your own nodes"
INSTANCE_SHARE = Column("cost_share", "Share of instance bill", "share")
_LABELS = {"hosts": "Hosts per job", "memory": "Memory per job", "runtime": "Run time"}
_OF_INSTANCES = ("hardware", "family", "instance_type")  # these have rows for owned nodes and unpriced jobs


def scaled(report: Report, cost: float) -> float:
    """A cost for the period, in the headline's unit."""
    return main_figure(cost, report.period.yearly(cost))


def amount_column(report: Report, what: str = "Cost") -> Column:
    return Column("amount", f"{what} {basis(report)}", "money")


def informative(report: Report, *kinds: str) -> list[str]:
    """The breakdowns that say more than the total does."""
    return [kind for kind in kinds if len(report.breakdowns.get(kind, ())) > 1]


def _money(report: Report, cost: float | str) -> Row:
    """The cells `cost`, for the period, and `amount`, in the headline's unit. Text says why there is no number."""
    return {"cost": cost, "amount": cost if isinstance(cost, str) else scaled(report, cost)}


def _row(report: Report, row: Row) -> Row:
    """Work that rents nothing is not free, so its row says why it has no cost."""
    if row["unpriced_jobs"] == row["jobs"]:
        return {**row, **_money(report, "unpriced"), "cost_share": None}
    if not row["cost"] and row["core_hours"] and report.config.placement.owned_cores:
        return {**row, **_money(report, "on your nodes"), "cost_share": None}
    return {**row, **_money(report, row["cost"])}


def _up_to_the_headline(report: Report, work: Iterable[Row], *, of_instances: bool = False) -> list[Row]:
    """Rows of instance costs, then the rest of the bill and its total."""
    rows, bill = [_row(report, row) for row in work], report.bill
    owned = bill.part("owned_nodes", "owned_fixed", "owned_extras")
    parts = {OWNED_NAME: owned, "The rest of the bill": bill.cost - bill.part("instances", "spot") - owned}
    rest = {name: {"name": name, **_money(report, cost)} for name, cost in parts.items() if abs(cost) > 1e-6}
    if of_instances:
        rows = [{**row, "name": "Unpriced"} if row["name"] == "unpriced" else row for row in rows]
        if on_owned := next((row for row in rows if row["name"] == OWNED), None):
            # One row holds both the owned nodes' work and their cost.
            cost = rest.pop(OWNED_NAME, _money(report, tables.NOT_INCLUDED))
            rows = [*(row for row in rows if row is not on_owned), {**on_owned, **cost, "name": OWNED_NAME}]
    total = {"name": "Total", "cost": bill.cost, "amount": main_figure(bill.cost, bill.yearly)}
    return [*rows, *rest.values(), total]


def _label(kind: str) -> str:
    return _LABELS.get(kind, sentence(words(kind)))


def _rows(report: Report, kind: str, limit: int) -> list[Row]:
    work = tables.top_rows(report.breakdowns[kind], limit)
    return _up_to_the_headline(report, work, of_instances=kind in _OF_INSTANCES)


def breakdown(report: Report, kind: str) -> Table:
    """For the page."""
    some_unpriced = report.breakdowns[kind]["unpriced_jobs"].any() and kind not in _OF_INSTANCES
    work, label = "jobs unpriced_jobs core_hours" if some_unpriced else "jobs core_hours", _label(kind)
    shown = [Column("name", label), *columns(work, minor=work), amount_column(report), INSTANCE_SHARE]
    return Table(f"By {label.lower()}", shown, _rows(report, kind, TOP), total=True, bar="cost_share")


def _in_full(report: Report, label: str, rows: list[Row]) -> Table:
    shown = [Column("name", label), *columns("jobs core_hours run_hours mean_wait_hours cost cost_share")]
    yearly = [amount_column(report)] if report.period.representative else []
    return Table(f"By {label.lower()}", shown + yearly, rows, total=True)


def full_breakdown(report: Report, kind: str, limit: int) -> Table:
    """For the workbook, which has room for the period's figures beside the year's."""
    return _in_full(report, _label(kind), _rows(report, kind, limit))


def bands_breakdown(report: Report) -> Table:
    """The heat map's cells, like a `full_breakdown`."""
    cells = [row for row in tables.records(report.memory_by_runtime) if row["jobs"]]
    work = [{**row, "name": f"{row['memory']}, {row['runtime']}"} for row in cells]
    return _in_full(report, "Memory and run time", _up_to_the_headline(report, work))


def rightsizing_tables(report: Report, limit: int, *, with_period: bool = False) -> list[Table]:
    figures = columns("jobs saving" if with_period and report.period.representative else "jobs")
    return [
        Table(
            f"Right-sizing by {kind}",
            [Column("name", sentence(kind)), *figures, amount_column(report, "Saving")],
            [{**row, "amount": scaled(report, row["saving"])} for row in tables.top_rows(frame, limit)],
        )
        for kind, frame in (report.rightsizing.by.items() if report.rightsizing else ())
        if (frame["name"] != "").any()
    ]
