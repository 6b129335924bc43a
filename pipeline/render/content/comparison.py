"""What `compare` shows: the scenarios side by side, and the settings that set them apart."""

import math
from dataclasses import replace

from pipeline.analyses.results import DISCOUNT_LINE, Comparison
from pipeline.costing.demand.period import HOUR, MIN_SETTLED_HOURS
from pipeline.render.content import charts
from pipeline.render.content.answer import without_estimate
from pipeline.render.content.blocks import Answer, Caution, Column, Row, Section, Table, Tile
from pipeline.render.content.tables import NOT_INCLUDED, WAY_LABELS, records
from pipeline.render.content.text import about, counted, duration, quoted, share

SCENARIOS_PER_TABLE = 5  # more columns fit neither a screen nor paper
UNLIKE_BILLS = (
    "The bills do not all include the same lines. One that leaves a line out looks cheaper than it is."
)


def _measure(comparison: Comparison) -> tuple[str, str]:
    """The column that every scenario has, and its unit."""
    yearly = comparison.scenarios["yearly"].notna().all()
    return ("yearly", "a year") if yearly else ("cost", "for the period")


def _name(row: Row) -> str:
    return quoted(row["name"])


def _unpriced_column(*, minor: bool = False) -> Column:
    return Column("unpriced_core_hour_share", "Unpriced", "share", minor)


def _contenders(rows: list[Row]) -> list[Row]:
    """A scenario must not win by leaving work out or unpriced: a few GPU jobs can be much of a bill."""
    rows = [row for row in rows if row["same_work"]]
    least = min(row["unpriced_core_hour_share"] for row in rows)
    return [row for row in rows if row["unpriced_core_hour_share"] <= least + 1e-9]


def _cautions(comparison: Comparison) -> list[str]:
    included = comparison.bills.drop(index=DISCOUNT_LINE, errors="ignore").notna()
    unlike = bool((included.any(axis=1) != included.all(axis=1)).any())
    scenarios = comparison.scenarios
    hours = scenarios["period_hours"][scenarios["commitment_per_hour"].astype(float) > 0].min()
    provisional = (
        [f"Commitments are provisional: they rest on {duration(hours * HOUR)} of logs."]
        if hours < MIN_SETTLED_HOURS
        else []
    )
    return [*comparison.warnings, *[UNLIKE_BILLS] * unlike, *provisional]


def comparison_answer(comparison: Comparison) -> Answer:
    rows, (key, unit) = records(comparison.scenarios), _measure(comparison)
    base, contenders = rows[0], _contenders(rows)
    cheapest, dearest = min(contenders, key=lambda row: row[key]), max(rows, key=lambda row: row[key])
    among = " that prices the most work" if all(row["same_work"] for row in rows) else " for the same work"
    among *= len(contenders) < len(rows)
    change = cheapest[key] - base[key]
    saving = f"That is {about(abs(change))} {'more' if change > 0 else 'less'} than the base, {_name(base)}."
    detail = "It is the base, which the others are measured against." if cheapest is base else saving
    if unsized := int(comparison.bills[cheapest["name"]].drop(DISCOUNT_LINE, errors="ignore").isna().sum()):
        detail += f" Its bill leaves out {counted(unsized, 'item')} not yet sized."
    if cheapest["unpriced_jobs"]:
        detail += (
            f" It leaves out {share(cheapest['unpriced_core_hour_share'])} of the core-hours as unpriced."
        )

    def tile(label: str, row: Row) -> Tile:
        priced = share(1 - row["unpriced_core_hour_share"])
        return Tile(label, about(row[key]), f"{_name(row)}, with {priced} of the core-hours priced.")

    lengths = " or ".join(dict.fromkeys(duration(row["period_hours"] * HOUR) for row in rows))
    dates = ", ".join(sorted({str(row["price_date"]) for row in rows}))
    answer = Answer(
        title="Cloud cost comparison",
        scope=f"{counted(len(rows), 'scenario')} on {lengths} of work · prices of {dates}, in US dollars",
        lead=f"The cheapest scenario{among}, {_name(cheapest)}, would cost about",
        figure=about(cheapest[key]),
        unit=unit,
        detail=detail,
        tiles=(tile("The base", base), tile("Cheapest", cheapest), tile("Dearest", dearest)),
        cautions=[Caution(text) for text in _cautions(comparison)],
        synthetic=comparison.synthetic,
    )
    if cheapest["unpriced_core_hour_share"] < 1:
        return answer
    return without_estimate(replace(answer, tiles=()), "The command hpccost report lists the reasons.")


def scenarios_table(comparison: Comparison) -> Table:
    key, unit = _measure(comparison)
    rows = records(comparison.scenarios)
    columns = [
        Column("name", "Scenario"),
        Column(key, f"Bill {unit}", "money"),
        Column("change_share", "Change", "change", missing="base"),
        Column("commitment_per_hour", "Committed an hour", "commitment", minor=True, missing="none"),
        _unpriced_column(),
    ]
    if comparison.scenarios["on_prem_yearly"].notna().any():
        columns.append(Column("on_prem_yearly", "Own cluster", "money", minor=True))
    rows = [{**row, "commitment_per_hour": row["commitment_per_hour"] or None} for row in rows]
    return Table("Scenarios", columns, [{**rows[0], "change_share": None}, *rows[1:]])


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
    columns = [
        Column("setting", "Setting", "code"),
        Column("base", "In the base", minor=True),
        Column("value", "Changed to"),
        Column("names", "In"),
    ]
    return Table("Settings that differ from the base", columns, rows)


def _bill_tables(comparison: Comparison) -> list[Table]:
    key, unit = _measure(comparison)
    bills = comparison.bills.dropna(how="all")
    rows: list[Row] = [
        {"label": label} | {str(n): v for n, v in enumerate(line)} for label, line in bills.iterrows()
    ]
    rows.append({"label": "Total"} | {str(n): total for n, total in enumerate(comparison.scenarios[key])})
    columns = [Column(str(n), name, "money", missing=NOT_INCLUDED) for n, name in enumerate(bills.columns)]
    size = math.ceil(len(columns) / math.ceil(len(columns) / SCENARIOS_PER_TABLE))
    return [
        Table(f"The bill {unit}", [Column("label", "Item"), *columns[n : n + size]], rows, total=True)
        for n in range(0, len(columns), size)
    ]


def _price_notes(comparison: Comparison) -> list[str]:
    sources = comparison.prices.values()
    origins = [f"Prices for {each.region}: {each.source}, {each.as_of}." for each in sources]
    return list(dict.fromkeys([*origins, *(note for each in sources for note in each.notes)]))


def comparison_sections(comparison: Comparison) -> list[Section]:
    scenarios, (key, unit) = comparison.scenarios, _measure(comparison)
    costs = scenarios[key].tolist()
    lowest = min(row[key] for row in _contenders(records(scenarios)))
    colours = [charts.BLUE if cost == lowest else charts.SKY for cost in costs]
    chart = charts.bars(
        "The bill by scenario", list(scenarios["name"]), {"Bill": (costs, colours)}, costs, unit
    )
    ways = list(WAY_LABELS.items())[: None if key == "yearly" else 2]
    way_columns = [
        Column("name", "Scenario"),
        *(Column(way, label, "money") for way, label in ways),
        _unpriced_column(minor=True),
    ]
    unsized = comparison.bills.index[comparison.bills.isna().all(axis=1)]
    swings = comparison.bills.fillna(0).pipe(lambda bills: bills.max(axis=1) - bills.min(axis=1))
    notes = [f"Not included in any scenario: {'; '.join(unsized)}."] if len(unsized) else []
    unpriced = [
        f"{_name(row)} leaves out {share(row['unpriced_core_hour_share'])} of the core-hours as unpriced."
        for row in records(scenarios)
        if row["unpriced_jobs"]
    ]
    settings = len(comparison.differences)
    return [
        Section(
            "Scenarios",
            f"The bill runs from {about(min(costs))} to {about(max(costs))} {unit}",
            chart=chart,
            tables=[scenarios_table(comparison)],
            notes=unpriced,
        ),
        Section(
            "Settings",
            f"The scenarios differ in {counted(settings, 'setting')}"
            if settings
            else "The settings are all the same",
            tables=[differences_table(comparison)],
        ),
        Section(
            "Bills",
            f"The line that differs most is “{swings.idxmax()}”"
            if swings.any()
            else "The bills are the same",
            tables=[
                *_bill_tables(comparison),
                Table("Instances for the period, by way of buying", way_columns, records(scenarios)),
            ],
            notes=notes + unpriced + _price_notes(comparison),
        ),
    ]
