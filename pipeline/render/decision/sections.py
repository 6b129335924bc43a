"""The decision's tables, for finance, the cluster manager and whoever checks the method."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from pipeline.analyses.owning.decide import TIE_SHARE
from pipeline.analyses.owning.results import Decision, Option
from pipeline.costing.finance.cash import present_value
from pipeline.render.content.blocks import Column, Reader, Row, Section, Table
from pipeline.render.content.cluster import wait_columns
from pipeline.render.content.columns import columns
from pipeline.render.content.tables import plan_label, records, with_market
from pipeline.render.content.text import about, count, counted, dollar_rate, quoted, sentence, share
from pipeline.render.decision.brief import NAMES, WAYS, horizon, movement, operator_notes

MAX_YEAR_COLUMNS = 6  # more fit neither a screen nor paper. The workbook has every year
Series = Iterable[tuple[str, Sequence[float]]]  # a label and its value in each year
_METHOD = (
    "Each option runs the logged jobs in a replay of the scheduler, and is sized to keep to the same waits.",
    "Money is paid at the start of its year. Life left in nodes and prepaid plans is credited in the last year.",
    f"Options tie when they differ by under {share(TIE_SHARE)} of the cheapest one's cost, "
    "leaving aside what every option must pay.",
)


def _side_by_side(title: str, kind: str, decision: Decision, rows: Callable[[Option], Row]) -> Table:
    """A column for each option. `rows` gives an option's values by label."""
    values = {name: rows(option) for name, option in decision.distinct.items()}
    labels = next(iter(values.values()))
    shown = [
        Column("label", "Item"),
        *(Column(name, NAMES[name], kind, missing="unknown") for name in values),
    ]
    return Table(
        title, shown, [{"label": key} | {name: values[name][key] for name in values} for key in labels]
    )


def cash_table(decision: Decision) -> Table:
    def rows(option: Option) -> Row:
        years = {f"Year {year}": cash for year, cash in enumerate(option.cash_by_year, 1)}
        return years | {"In all": sum(option.cash_by_year), "In today's money": option.present_cost}

    return replace(_side_by_side("Cash by year", "money", decision, rows), total=True)


def _by_year(title: str, heading: str, series: Series, decision: Decision) -> Table:
    """With each row's present cost, and a total for each column."""
    listed, years = list(series), decision.config.finance.years
    listed.append(("Total", np.reshape([values for _, values in listed], (-1, years)).sum(axis=0).tolist()))
    rows = [
        {"label": label, "present": present_value(values, decision.discount_rate)}
        | {str(year): value for year, value in enumerate(values)}
        for label, values in listed
    ]
    each = [Column(str(year), f"Year {year + 1}", "money", minor=True) for year in range(years)]
    total = Column("present", "In today's money", "money")
    return Table(
        title,
        [Column("label", heading), *(each if years <= MAX_YEAR_COLUMNS else []), total],
        rows,
        total=True,
    )


def _line_tables(decision: Decision) -> list[Table]:
    return [
        _by_year(
            NAMES[name],
            "Item",
            zip(option.labels, (row.by_year for row in option.rows), strict=True),
            decision,
        )
        for name, option in decision.distinct.items()
    ]


def _center_tables(decision: Decision) -> list[Table]:
    cash = {name: decision.cost_centers(option) for name, option in decision.distinct.items()}
    return [
        _by_year(
            NAMES[name], "Cost centre", zip(frame.index, frame.to_numpy().tolist(), strict=True), decision
        )
        for name, frame in cash.items()
    ]


def committed_table(decision: Decision) -> Table:
    def rows(option: Option) -> Row:
        return {"Due on day one": option.due_on_day_one, "Locked in from day one": option.locked_in}

    return _side_by_side("Committed", "money", decision, rows)


def switch_table(decision: Decision) -> Table:
    rows = [
        {**point, "move": movement(point, decision), "winner": NAMES[point["winner"]]}
        for point in records(decision.switch_points)
    ]
    shown = [Column("input", "If this"), Column("move", "Were"), Column("winner", "This would win")]
    return Table("What would change the answer", shown, rows)


def nodes_table(decision: Decision) -> Table:
    buying = {name: option for name, option in decision.distinct.items() if any(option.nodes.values())}
    rows: list[Row] = []
    for year in range(decision.config.finance.years):
        for kind in decision.distinct[decision.recommended].nodes:
            counts = {name: option.bought_by_year[kind][year] for name, option in buying.items()}
            if any(counts.values()):
                rows.append({"year": f"Year {year + 1}", "kind": kind, **counts})
    shown = [Column("year", "When"), Column("kind", "Node"), *(Column(n, NAMES[n], "count") for n in buying)]
    return Table("Nodes to buy", shown, rows)


def waits_table(decision: Decision) -> Table:
    waits = {"In the log": decision.distinct[decision.recommended].waits.logged}
    waits |= {NAMES[name]: option.waits.planned for name, option in decision.distinct.items()}
    shown = [
        Column("label", "Wait, hours"),
        *(each for each in wait_columns() if each.key != "longest_hours"),
    ]
    return Table("Waits in the first year", shown, [{"label": k, **vars(each)} for k, each in waits.items()])


def plan_tables(decision: Decision) -> list[Table]:
    shown = [
        Column("plan", "Savings Plan"),
        Column("hourly", "An hour, as AWS sells it", minor=True),
        Column("term_years", "Term, years", "count", minor=True),
        Column("yearly", "A year", "money"),
        Column("total", "In all", "money"),
        Column("upfront", "Upfront", "money", minor=True),
    ]
    per_dollar = decision.config.finance.per_dollar or 1

    def row(plan: Row) -> Row:
        label = plan_label(plan["family"] if isinstance(plan["family"], str) else None)
        return {
            **plan,
            "plan": f"Year {plan['year']}: {label}",
            "hourly": dollar_rate(plan["per_hour"] / per_dollar),
        }

    return [
        Table(f"{NAMES[name]}: commitments to buy", shown, [row(plan) for plan in records(option.plans)])
        for name, option in decision.distinct.items()
    ]


def pool_tables(decision: Decision) -> list[Table]:
    shown = columns("instance_type market max_instances peak_instances", minor="market max_instances")
    return [
        Table(
            f"{NAMES[name]}: instance pools in the first year",
            [*shown, Column("yearly", "A year, before discount and tax", "money")],
            with_market(option.pools),
        )
        for name, option in decision.distinct.items()
    ]


def energy_table(decision: Decision) -> Table:
    def rows(option: Option) -> Row:
        kwh, tonnes = sum(option.owned_kwh_by_year + option.rented_kwh_by_year), option.co2_tonnes_by_year
        return {
            "Electricity, MWh": float(f"{kwh / 1000:.2g}"),
            "Carbon, tonnes of CO₂e": tonnes and float(f"{sum(tonnes):.2g}"),
        }

    return _side_by_side(f"Over {horizon(decision)}", "number", decision, rows)


def _energy_section(decision: Decision) -> Section:
    table, stated = energy_table(decision), decision.config.site.kg_co2_per_kwh is not None
    grid = (
        "your own figure for the grid"
        if stated
        else f"the grid of {decision.prices.region} too, which may not be yours"
    )
    notes = [
        "These figures are rough: two sources for one grid can differ by half. Instances are taken at full load, "
        "with Cloud Carbon Footprint's coefficients and their region's grid. Making the hardware, storage and "
        f"purchases of renewable power are left out. Your own nodes use {grid}."
    ]
    best = decision.recommended
    finding = f"{sentence(WAYS[best])} would use roughly {count(table.rows[0][best])} MWh"
    return Section("Energy and carbon", finding, tables=[table], notes=notes)


def decision_sections(decision: Decision) -> list[Section | None]:
    best, way = decision.distinct[decision.recommended], sentence(WAYS[decision.recommended])
    present = [present_value(row.by_year, decision.discount_rate) for row in best.rows]
    largest = (
        f"The largest line of {WAYS[decision.recommended]} is {quoted(best.labels[np.argmax(present)])}"
        if present
        else "Nothing is paid"
    )
    credit = (
        "The last year is less the life left in nodes and prepaid plans, which is a value and not a refund."
    )
    shares, switches, nodes = decision.center_shares, switch_table(decision), nodes_table(decision)
    notes = operator_notes(decision)
    return [
        Section(
            "Cash by year",
            f"{way} takes {about(best.cash_by_year[0])} in the first year",
            tables=[cash_table(decision), committed_table(decision)],
            notes=[credit],
        ),
        Section(
            switches.title,
            "Each of these alone would change the order",
            tables=[switches],
            notes=[
                "The numbers of nodes and the commitments stay as they are, except that demand scales them."
            ],
        )
        if switches.rows
        else None,
        Section("What it is made of", largest, tables=_line_tables(decision)),
        Section(
            "Cost centres",
            f"{quoted(shares.index[0])} bears {share(shares.iloc[0, 0])} of the first year",
            ["Each bears the whole bill in proportion to what its jobs would cost on rented instances."],
            tables=_center_tables(decision),
        )
        if len(shares)
        else None,
        _energy_section(decision),
        Section(
            "Nodes and waits",
            f"{way} buys {counted(sum(best.nodes.values()), 'node')}, "
            f"and rents {share(best.burst_share)} of the first year's core-hours",
            tables=[nodes, waits_table(decision)],
            reader=Reader.MANAGER,
        ),
        Section(
            "Pools and commitments",
            "What each option takes from AWS",
            tables=[*pool_tables(decision), *plan_tables(decision)],
            reader=Reader.MANAGER,
        )
        if any(len(option.pools) or len(option.plans) for option in decision.distinct.values())
        else None,
        Section(
            "Method",
            "Every option runs the same work",
            _METHOD,
            notes=decision.prices.notes,
            reader=Reader.METHOD,
        ),
        Section("Notes", f"{counted(len(notes), 'note')} on this run", cautions=notes, reader=Reader.OPERATOR)
        if notes
        else None,
    ]
