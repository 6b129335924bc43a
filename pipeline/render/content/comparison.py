"""What `compare` shows: the scenarios side by side, and the settings that set them apart."""

import math
from dataclasses import replace

from pipeline.analyses.results import Comparison
from pipeline.costing.demand.period import HOUR
from pipeline.costing.findings import found
from pipeline.render.content import charts
from pipeline.render.content.answer import without_estimate
from pipeline.render.content.blocks import Answer, Caution, Column, Row, Section, Table, Tile
from pipeline.render.content.columns import columns
from pipeline.render.content.currency import currency_name
from pipeline.render.content.sentences import say
from pipeline.render.content.tables import NOT_INCLUDED, WAY_LABELS, records, without_zeros
from pipeline.render.content.text import about, counted, duration, quoted, share

SCENARIOS_PER_TABLE = 5  # more columns fit neither a screen nor paper


def _measure(comparison: Comparison) -> tuple[str, str]:
    """The column that every scenario has, and its unit."""
    yearly = comparison.scenarios["yearly"].notna().all()
    return ("yearly", "a year") if yearly else ("cost", "for the period")


def _name(row: Row) -> str:
    return quoted(row["name"])


def _leaves_unpriced(row: Row) -> str:
    return f"leaves out {share(row['unpriced_core_hour_share'])} of the core-hours as unpriced."


def comparison_answer(comparison: Comparison) -> Answer:
    rows, (key, unit) = records(comparison.scenarios), _measure(comparison)
    base, contenders = rows[0], comparison.contenders
    cheapest = next(row for row in rows if row["name"] == comparison.cheapest)
    dearest = max(rows, key=lambda row: row[key])
    among = " that prices the most work" if all(row["same_work"] for row in rows) else " for the same work"
    among = among if len(contenders) < len(rows) else ""
    change = cheapest[key] - base[key]
    saving = f"That is {about(abs(change))} {'more' if change > 0 else 'less'} than the base, {_name(base)}."
    detail = "It is the base, which the others are measured against." if cheapest is base else saving
    if unsized := int(comparison.bills[comparison.cheapest].drop(say(found("line.discount"))).isna().sum()):
        detail += f" Its bill leaves out {counted(unsized, 'item')} not yet sized."
    if cheapest["unpriced_jobs"]:
        detail += f" It {_leaves_unpriced(cheapest)}"

    def tile(label: str, row: Row) -> Tile:
        priced = share(1 - row["unpriced_core_hour_share"])
        return Tile(label, about(row[key]), f"{_name(row)}, with {priced} of the core-hours priced.")

    lengths = " or ".join(dict.fromkeys(duration(row["period_hours"] * HOUR) for row in rows))
    dates = ", ".join(sorted({str(row["price_date"]) for row in rows}))
    answer = Answer(
        title="Cloud cost comparison",
        scope=f"{counted(len(rows), 'scenario')} on {lengths} of work · prices of {dates}, in {currency_name()}",
        lead=f"The cheapest scenario{among}, {_name(cheapest)}, would cost about",
        figure=about(cheapest[key]),
        unit=unit,
        detail=detail,
        tiles=(tile("The base", base), tile("Cheapest", cheapest), tile("Dearest", dearest)),
        cautions=[Caution(text) for text in comparison.warnings],
        synthetic=comparison.synthetic,
    )
    if cheapest["unpriced_core_hour_share"] < 1:
        return answer
    return without_estimate(replace(answer, tiles=()), "The command hpccost report lists the reasons.")


def scenarios_table(comparison: Comparison) -> Table:
    key, unit = _measure(comparison)
    rows = without_zeros(records(comparison.scenarios), "commitment_per_hour")
    shown = [
        Column("name", "Scenario"),
        Column(key, f"Bill {unit}", "money"),
        Column("change_share", "Change", "change", missing="base"),
        Column("commitment_per_hour", "Committed an hour", "rate", minor=True, missing="none"),
        *columns("mean_wait_hours p95_wait_hours unpriced_core_hour_share", minor="p95_wait_hours"),
    ]
    if comparison.scenarios["on_prem_yearly"].notna().any():
        shown.append(Column("on_prem_yearly", "Own cluster", "money", minor=True))
    return Table("Scenarios", shown, [{**rows[0], "change_share": None}, *rows[1:]])


def differences_table(comparison: Comparison) -> Table:
    """A row for each value that departs from the base's, with the scenarios that hold it."""
    rows = []
    for setting, values in comparison.differences.iterrows():
        base, others = values.iloc[0], values.iloc[1:]
        for index, value in enumerate(others[others != base].unique()):
            names = list(others.index[others == value])
            where = "all the others" if len(names) == len(others) > 2 else ", ".join(names)
            first = {} if index else {"setting": setting, "base": base}
            rows.append(first | {"value": value, "names": where})
    shown = [Column("base", "In the base", minor=True), Column("value", "Changed to"), Column("names", "In")]
    return Table("Settings that differ from the base", columns("setting") + shown, rows)


def _bill_tables(comparison: Comparison) -> list[Table]:
    key, unit = _measure(comparison)
    bills = comparison.bills.dropna(how="all")
    lines = [*bills.iterrows(), ("Total", comparison.scenarios[key])]
    rows = [{"label": label} | {str(n): cost for n, cost in enumerate(line)} for label, line in lines]
    shown = [Column(str(n), name, "money", missing=NOT_INCLUDED) for n, name in enumerate(bills.columns)]
    size = math.ceil(len(shown) / math.ceil(len(shown) / SCENARIOS_PER_TABLE))
    parts = (columns("label") + shown[n : n + size] for n in range(0, len(shown), size))
    return [Table(f"The bill {unit}", part, rows, total=True) for part in parts]


def _ways_table(comparison: Comparison) -> Table:
    ways = list(WAY_LABELS) if _measure(comparison)[0] == "yearly" else ["on_demand", "spot"]
    shown = [Column("name", "Scenario"), *(Column(way, WAY_LABELS[way], "money") for way in ways)]
    shown += columns("unpriced_core_hour_share", minor="unpriced_core_hour_share")
    return Table("Instances for the period, by way of buying", shown, records(comparison.scenarios))


def _price_notes(comparison: Comparison) -> list[str]:
    sources = comparison.prices.values()
    origins = [f"Prices for {each.region}: {each.source}, {each.as_of}." for each in sources]
    return list(dict.fromkeys([*origins, *(note for each in sources for note in each.notes)]))


def comparison_sections(comparison: Comparison) -> list[Section]:
    scenarios, (key, unit) = comparison.scenarios, _measure(comparison)
    costs = scenarios[key].tolist()
    colours = [charts.BLUE if name == comparison.cheapest else charts.SKY for name in scenarios["name"]]
    chart = charts.bars("The bill by scenario", list(scenarios["name"]), {"Bill": (costs, colours)}, unit)
    unpriced = [f"{_name(row)} {_leaves_unpriced(row)}" for row in records(scenarios) if row["unpriced_jobs"]]
    unsized = comparison.bills.index[comparison.bills.isna().all(axis=1)]
    notes = [f"Not included in any scenario: {'; '.join(unsized)}."] if len(unsized) else []
    notes += unpriced + _price_notes(comparison)

    spread = f"The bill runs from {about(min(costs))} to {about(max(costs))} {unit}"
    settings, lines = "The settings are all the same", "The bills are the same"
    if len(comparison.differences):
        settings = f"The scenarios differ in {counted(len(comparison.differences), 'setting')}"
    swings = comparison.bills.fillna(0).pipe(lambda bills: bills.max(axis=1) - bills.min(axis=1))
    if swings.any():
        lines = f"The line that differs most is “{swings.idxmax()}”"
    return [
        Section("Scenarios", spread, chart=chart, tables=[scenarios_table(comparison)], notes=unpriced),
        Section("Settings", settings, tables=[differences_table(comparison)]),
        Section("Bills", lines, tables=[*_bill_tables(comparison), _ways_table(comparison)], notes=notes),
    ]
