"""`decision.xlsx`: each option's cash flows, as formulas of the rates and prices on the first sheet."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from xlsxwriter.utility import quote_sheetname, xl_col_to_name, xl_range, xl_rowcol_to_cell

from pipeline.analyses.owning.results import Decision, Option
from pipeline.costing.finance.cash import CashRow, present_value
from pipeline.render.content.currency import in_its_currency
from pipeline.render.content.sentences import cash_label
from pipeline.render.content.text import SYNTHETIC
from pipeline.render.decision import sections
from pipeline.render.decision.brief import NAMES, decision_brief, operator_notes
from pipeline.render.excel.sheet import Book, Tab, open_book
from pipeline.settings import flatten, to_dict

# By row: the settings that may hold its price, with spaces between them. The first that is stated counts.
_PRICED_BY = {
    "hardware": "new_cluster.nodes.{name}",
    "hardware_left": "new_cluster.nodes.{name}",
    "installation": "new_cluster.fixed_price",
    "installation_left": "new_cluster.fixed_price",
    "power": "new_cluster.price_per_kwh on_prem.price_per_kwh",
    "maintenance": "new_cluster.maintenance_per_year",
    "todays_power": "on_prem.power_per_year on_prem.price_per_kwh",
    "todays_maintenance": "on_prem.maintenance_per_year",
    "own_staff": "new_cluster.staff_per_year on_prem.staff_per_year",
    "facility": "new_cluster.facility_per_year on_prem.facility_per_year",
    "own_software": "on_prem.software_per_year",
    "staff": "cloud.staff_per_year",
    "software": "cloud.software_per_year",
    "migration": "cloud.migration.cost",
    "other": "cloud.other.{name}",
    "licenses": "licenses",
}
# Cloud rows, and the site's own row for the same thing. A mix pays only what the first costs beyond the second.
_ALREADY_OWNED = {"staff": "own_staff", "software": "own_software"}


@dataclass(frozen=True)
class _Input:
    cell: str
    value: float


class _Inputs:
    """The yellow cells."""

    def __init__(self, sheet: Tab, decision: Decision) -> None:
        config, self._sheet, self._cells = decision.config, sheet, dict[str, _Input]()
        nodes = config.new_cluster.nodes if config.new_cluster else ()
        typed = flatten(to_dict(config)) | {f"new_cluster.nodes.{node.name}": node.price for node in nodes}
        rows = [row for option in decision.distinct.values() for row in option.rows]
        typed["licenses"] = next((row.by_year[0] for row in rows if row.key == "licenses"), None)
        self._typed = {key: value for key, value in typed.items() if isinstance(value, int | float)}
        sheet.heading("Change the yellow cells")
        sheet.head("Input", "Value", "Setting", aligns=("text", "right", "indent"))
        self.rate = self._add("Discount rate", "finance.discount_rate", decision.discount_rate, "share")
        self.tax = self._add("Tax on AWS's charges", "finance.tax", config.finance.tax, "share")
        self.discount = self._add("Discount from AWS", "prices.discount", config.prices.discount, "share")
        self.exchange = self._add(
            "Exchange rate", "finance.per_dollar", config.finance.per_dollar or 1, "ratio"
        )
        for row in (*rows, *(CashRow(key, "cloud", ()) for key in _ALREADY_OWNED)):
            if (key := self._setting(row.key, row.name)) and key not in self._cells:
                unit = ", per kWh" if key.endswith("kwh") else ", each" if row.key == "hardware" else ""
                style = "rate" if key.endswith("kwh") else "money"
                self._add(cash_label(row) + unit, key, self._typed[key], style)

    def _add(self, label: str, key: str, value: float, style: str) -> _Input:
        sheet = self._sheet
        sheet.put(0, label)
        sheet.put(1, value, style, "input")
        sheet.put(2, key, "soft", "indent")
        self._cells[key] = _Input(f"{sheet.name}!{xl_rowcol_to_cell(sheet.row, 1, True, True)}", value)
        sheet.row += 1
        return self._cells[key]

    def _setting(self, key: str, name: str | None) -> str | None:
        settings = (each.format(name=name) for each in _PRICED_BY.get(key, "").split())
        return next((each for each in settings if each in self._typed), None)

    def price(self, key: str, name: str | None = None) -> _Input | None:
        return self._cells.get(self._setting(key, name) or "")


def _formula(row: CashRow, year: int, option: Option, inputs: _Inputs) -> str:
    """A row's amount in one year, as a fixed quantity times the yellow cell of its price."""
    amount, price = row.by_year[year], inputs.price(row.key, row.name)
    if price and row.key in _ALREADY_OWNED:
        scenario, own = option.scenarios[year], inputs.price(_ALREADY_OWNED[row.key])
        per_unit = scenario.vary({f"cloud.{row.key}_per_year": 1, "on_prem": None}).lines
        borne = next(line.amount for line in per_unit if (line.owner, line.key) == ("cloud", row.key))
        paid = f"MAX({price.cell}-{own.cell},0)" if own and scenario.placement.owned_cores else price.cell
        return f"={borne!r}*{paid}"
    if row.key == "plans_held":
        listed = amount / ((1 - inputs.discount.value) * (1 + inputs.tax.value) * inputs.exchange.value)
        return f"={listed!r}*(1-{inputs.discount.cell})*(1+{inputs.tax.cell})*{inputs.exchange.cell}"
    price = inputs.exchange if row.paid_to_aws else price
    return f"={amount / price.value!r}*{price.cell}" if price and price.value else f"={amount!r}"


def _live_rows(option: Option, inputs: _Inputs) -> list[CashRow]:
    """With the rows that are nothing now, but would not be with other inputs."""
    keys = [key for key in _ALREADY_OWNED if inputs.price(key)] + ["discount", "tax"]
    rents, present = any(row.owner == "cloud" for row in option.rows), {row.key for row in option.rows}
    nothing = (0.0,) * len(option.cash_by_year)
    added = [CashRow(key, "cloud", nothing, paid_to_aws=key not in _ALREADY_OWNED) for key in keys if rents]
    return [*option.rows, *(row for row in added if row.key not in present)]


def _flow(
    sheet: Tab, label: str, formulas: Sequence[str], values: Sequence[float], rate: _Input, *styles: str
) -> None:
    """A label, its present cost, and its years. NPV discounts the first year too, so the formula undoes that."""
    years = xl_range(sheet.row, 2, sheet.row, len(values) + 1)
    sheet.put(0, label, *styles)
    present = f"=NPV({rate.cell},{years})*(1+{rate.cell})"
    sheet.formula(1, present, present_value(values, rate.value), "money", *styles)
    for column, (formula, value) in enumerate(zip(formulas, values, strict=True), 2):
        sheet.formula(column, formula, value, "money", *styles)
    sheet.row += 1


def _cash_flows(book: Book, name: str, decision: Decision, inputs: _Inputs) -> str:
    """Returns the cell of the present cost."""
    option = decision.distinct[name]
    rows, years = _live_rows(option, inputs), range(len(option.cash_by_year))
    sheet = Tab(book, NAMES[name], f"{NAMES[name]}: cash by year", [44, *[18] * (len(years) + 1)])
    heads = ["In today's money", *(f"Year {year + 1}" for year in years)]
    letters = [xl_col_to_name(year + 2) for year in years]
    sheet.row += 1
    sheet.head("Item", *heads)
    first = sheet.row + 1  # formulas number rows from 1

    def share_of(factor: str, chosen: list[bool]) -> list[str]:
        numbers = (first + np.flatnonzero(chosen)).tolist()
        return [f"={factor}*({'+'.join(f'{letter}{n}' for n in numbers) or 0})" for letter in letters]

    shares = {
        "discount": share_of(f"-{inputs.discount.cell}", [row.discounted for row in rows]),
        "tax": share_of(inputs.tax.cell, [row.paid_to_aws and row.key != "tax" for row in rows]),
    }
    for row in rows:
        formulas = shares.get(row.key) or [_formula(row, year, option, inputs) for year in years]
        _flow(sheet, cash_label(row), formulas, row.by_year, inputs.rate)
    sums = [f"=SUM({letter}{first - 1}:{letter}{sheet.row})" for letter in letters]
    _flow(sheet, "Total", sums, option.cash_by_year, inputs.rate, "total")
    total = sheet.row
    if len(decision.center_shares):
        sheet.heading("By cost centre")
        sheet.head("Cost centre", *heads)
    for center, by_year in decision.center_shares.iterrows():
        parts = [f"={part!r}*{letter}{total}" for part, letter in zip(by_year.tolist(), letters, strict=True)]
        _flow(sheet, str(center), parts, (by_year * list(option.cash_by_year)).tolist(), inputs.rate)
    return f"{quote_sheetname(sheet.name)}!B{total}"


@in_its_currency
def write_decision_workbook(path: Path, decision: Decision) -> None:
    brief = decision_brief(decision)
    with open_book(path, brief.title, [SYNTHETIC] if decision.synthetic else []) as book:
        sheet = Tab(book, "Decision", brief.title, [50, 20, 40])
        sheet.paragraph(brief.scope, "soft")
        sheet.heading(f"As run: {brief.recommendation}")
        sheet.paragraph(" ".join([brief.reason, *(caution.text for caution in brief.cautions)]))
        inputs = _Inputs(sheet, decision)
        sheet.paragraph(
            "Nodes and commitments keep their sizes. All that is paid to AWS follows the exchange rate.",
            "soft",
        )
        sheet.heading("With these inputs")
        sheet.head("Option", "In today's money", "Above the cheapest")
        costs = xl_range(sheet.row, 1, sheet.row + len(decision.distinct) - 1, 1)
        least = decision.distinct[decision.recommended].present_cost
        for name, option in decision.distinct.items():
            sheet.put(0, NAMES[name])
            sheet.formula(1, f"={_cash_flows(book, name, decision, inputs)}", option.present_cost, "money")
            sheet.formula(2, f"=B{sheet.row + 1}-MIN({costs})", option.present_cost - least, "money")
            sheet.row += 1
        details = Tab(book, "Details", "As run: these do not follow the yellow cells", [50, *[22] * 5])
        details.tables(
            sections.committed_table(decision),
            sections.switch_table(decision),
            sections.nodes_table(decision),
            sections.waits_table(decision),
            sections.energy_table(decision),
            *sections.pool_tables(decision),
            *sections.plan_tables(decision),
        )
        details.row += 1
        for note in operator_notes(decision):
            details.paragraph(note.text, "soft")
