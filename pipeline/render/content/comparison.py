"""What `compare` shows: the scenarios side by side, and the settings that set them apart."""

import math
from collections.abc import Sequence

from pipeline.analyses.results import Comparison
from pipeline.costing.demand.period import HOUR
from pipeline.costing.findings import found
from pipeline.render.content import charts
from pipeline.render.content.answer import NO_ESTIMATE_SHARE, titled
from pipeline.render.content.blocks import Brief, Caution, Column, Option, Reader, Row, Section, Table, Tile
from pipeline.render.content.columns import columns
from pipeline.render.content.currency import currency_name
from pipeline.render.content.report.verdict import MARGIN
from pipeline.render.content.sentences import say
from pipeline.render.content.tables import NOT_INCLUDED, WAY_LABELS, records
from pipeline.render.content.text import about, counted, duration, quoted, sentence, share

SCENARIOS_PER_TABLE = 2  # more columns do not fit a phone
MAX_OPTIONS = 12  # in the brief, which must fit one sheet
# Scenarios this close are a tie. They share most of their errors, so it is less than the MARGIN against owning.
EQUAL_SHARE = 0.005
_SEE_NOTES = "The appendix has notes on these logs and scenarios. Have them checked."
_RISKS = {
    "arm": Tile(
        "It uses Arm processors", "", "Software must be rebuilt for them, and some vendors' tools cannot be."
    ),
    "hpc": Tile(
        "It needs AWS's hpc instances", "", "Few zones have them, and a plan reserves none. Ask AWS first."
    ),
    "old_prices": Tile("Its prices are over a year old", "", "Today's may differ."),
}
# What to call a setting, by how its key starts. The first that fits counts.
_CAUSES = {
    "region": "the region",
    "instances.arch": "the kind of processor",
    "instances.speed": "the speed of cores",
    "instances": "the choice of instances",
    "savings_plans.term_years": "the term of the plans",
    "savings_plans.payment": "how plans are paid",
    "savings_plans": "the commitments",
    "spot": "the use of Spot",
    "placement.owned": "your own nodes",
    "placement.more_owned": "your own nodes",
    "placement.max_wait": "the wait allowed",
    "placement": "how jobs are placed",
    "prices.discount": "the discount",
    "prices": "the prices",
    "cloud": "storage, staff and services",
    "on_prem": "your own costs",
    "finance.tax": "tax",
    "finance": "the financial terms",
    "licenses": "licences",
    "site.cpu": "the speed of your cores",
    "site": "the facts about the site",
    "workload": "the choice of jobs",
}


def _measure(comparison: Comparison) -> tuple[str, str]:
    """The column that every scenario has, and its unit."""
    yearly = comparison.scenarios["yearly"].notna().all()
    return ("yearly", "a year") if yearly else ("cost", "for the period")


def _name(row: Row) -> str:
    return quoted(row["name"])


def _leaves_unpriced(row: Row) -> str:
    return f"leaves out {share(row['unpriced_core_hour_share'])} of the core-hours as unpriced."


def _verdict(comparison: Comparison, unit: str) -> tuple[str, str]:
    best, *others = records(comparison.ranking)
    if not others:
        return (
            f"Only {_name(best)} prices this work",
            "No other scenario has a bill for as much of the same work.",
        )
    gap, name = others[0]["cost"] - best["cost"], quoted(comparison.cheapest)
    staying = next((row for row in (best, *others) if row["is_owning"]), None)
    if staying:
        renting = next(row["cost"] for row in (best, *others) if not row["is_owning"])
        apart = f"{about(abs(renting - staying['cost']))} {unit}"
        if abs(renting - staying["cost"]) < MARGIN * best["cost"]:
            return (
                "Too close to call",
                f"Your own cluster and the cheapest scenario, {name}, are {apart} apart.",
            )
        if best is staying:
            return (
                "Staying beats every scenario",
                f"Your own cluster costs {apart} less than the cheapest, {name}.",
            )
    if gap < EQUAL_SHARE * best["cost"]:
        return "Too close to call", f"{name} and {_name(others[0])} cost almost the same."
    next_best = "your own cluster" if others[0]["is_owning"] else _name(others[0])
    return f"{name} is the cheapest", f"It costs {about(gap)} {unit} less than the next, {next_best}."


def _commitment_tiles(row: Row) -> list[Tile]:
    if not row["committed_total"]:
        return [Tile("Committed to AWS", "Nothing", f"{_name(row)} buys no Savings Plan.")]
    term = f"{about(row['committed_yearly'])} a year, for up to {counted(row['term_years'], 'year')}."
    return [
        Tile(
            "Due to AWS on day one",
            about(row["upfront"]) if row["upfront"] else "Nothing",
            f"In {_name(row)}.",
        ),
        Tile("Committed in all", about(row["committed_total"]), term),
    ]


def _without_estimate(title: str, scope: str, unpriced_share: float, synthetic: bool) -> Brief:
    lead = "Most of the work could not be priced" if unpriced_share < 1 else "No job could be priced"
    return Brief(
        title=title,
        scope=scope,
        lead=f"{lead}, so there is",
        figure="no estimate",
        unit="yet",
        detail="A report lists the reasons.",
        tiles=(),
        cautions=(),
        synthetic=synthetic,
    )


def comparison_brief(comparison: Comparison) -> Brief:
    rows, (key, unit) = records(comparison.scenarios), _measure(comparison)
    cheapest = next(row for row in rows if row["name"] == comparison.cheapest)
    title = titled("Cloud cost comparison", next(iter(comparison.configs.values())))
    lengths = " or ".join(dict.fromkeys(duration(row["period_hours"] * HOUR) for row in rows))
    dates = ", ".join(sorted({str(row["price_date"]) for row in rows}))
    scope = f"{counted(len(rows), 'scenario')} on {lengths} of work · prices of {dates}, in {currency_name()}"
    if (unpriced_share := cheapest["unpriced_core_hour_share"]) > NO_ESTIMATE_SHARE:
        return _without_estimate(title, scope, unpriced_share, comparison.synthetic)
    among = ""
    if len(comparison.contenders) < len(rows):
        among = (
            " that prices the most work" if all(row["same_work"] for row in rows) else " for the same work"
        )
    detail = []
    if unsized := int(comparison.bills[comparison.cheapest].drop(say(found("line.discount"))).isna().sum()):
        detail.append(f"Its bill leaves out {counted(unsized, 'item')} not yet sized.")
    if cheapest["unpriced_jobs"]:
        detail.append(f"It {_leaves_unpriced(cheapest)}")
    options = [
        Option(
            sentence(row["name"]) if row["is_owning"] else row["name"],
            row["cost"],
            about(row["cost"]),
            place == 0,
        )
        for place, row in enumerate(records(comparison.ranking))
    ]
    options += [
        Option(row["name"], None, "not the same work")
        for row in rows
        if row["name"] not in comparison.contenders
    ]
    recommendation, reason = _verdict(comparison, unit)
    return Brief(
        title=title,
        scope=scope,
        recommendation=recommendation,
        reason=reason,
        lead=f"The cheapest scenario{among}, {_name(cheapest)}, would cost about",
        figure=about(cheapest[key]),
        unit=unit,
        detail=" ".join(detail),
        options_title=f"The options, {unit}",
        options=options[:MAX_OPTIONS],
        tiles=_commitment_tiles(cheapest),
        risks=[_RISKS[risk] for risk in comparison.risks[comparison.cheapest]],
        cautions=[Caution(_SEE_NOTES)] if comparison.warnings else [],
        synthetic=comparison.synthetic,
    )


def _cause(settings: Sequence[str]) -> str:
    names = (
        next((name for start, name in _CAUSES.items() if key.startswith(start)), "other settings")
        for key in settings
    )
    return " and ".join(dict.fromkeys(names))


def _shared_risks(comparison: Comparison) -> set[str]:
    return set.intersection(*map(set, comparison.risks.values()))


def why_sentences(comparison: Comparison) -> list[str]:
    """For each scenario, what sets it apart from the base, and its own cautions."""
    (base, *others), (key, unit) = records(comparison.scenarios), _measure(comparison)
    least = max(EQUAL_SHARE * base[key] / 10, 0.005)  # a smaller change is not worth a word
    shared = _shared_risks(comparison)

    def moved(change: float) -> str:
        return f"{about(abs(change))} {'more' if change > 0 else 'less'}"

    def cautions(row: Row) -> list[str]:
        return [f"{_RISKS[risk].label}." for risk in comparison.risks[row["name"]] if risk not in shared]

    texts = [" ".join([f"{_name(base)} is the base.", *cautions(base)])]
    for row in others:
        own = comparison.causes[comparison.causes["name"] == row["name"]]
        causes = [cause for cause in records(own) if abs(cause["change"]) >= least]
        change = row[key] - base[key]
        parts = [
            f"{_name(row)} costs {moved(change)} {unit}."
            if abs(change) >= least
            else f"{_name(row)} costs the same."
        ]
        if len(causes) == 1:
            parts.append(
                f"That comes from {_cause(causes[0]['settings'])}, mostly in {quoted(causes[0]['line'])}."
            )
        elif causes:
            split = "; ".join(
                f"{moved(cause['change'])} from {_cause(cause['settings'])}" for cause in causes
            )
            parts.append(f"Changed in turn: {split}.")
        if row["name"] not in comparison.contenders:
            parts.append("It is not ranked, since it does not price the same work.")
        texts.append(" ".join([*parts, *cautions(row)]))
    return texts


def scenarios_table(comparison: Comparison) -> Table:
    key, unit = _measure(comparison)
    rows = records(comparison.scenarios)
    shown = [
        Column("name", "Scenario"),
        Column(key, f"Bill {unit}", "money"),
        Column("change_share", "Change", "change", missing="base"),
        *columns(
            "mean_wait_hours p95_wait_hours unpriced_core_hour_share", minor="mean_wait_hours p95_wait_hours"
        ),
    ]
    if comparison.scenarios["on_prem_yearly"].notna().any():
        shown.append(Column("on_prem_yearly", "Own cluster", "money", minor=True))
    return Table("Scenarios", shown, [{**rows[0], "change_share": None}, *rows[1:]])


def commitments_table(comparison: Comparison) -> Table:
    shown = [
        Column("name", "Scenario"),
        Column("term_years", "Term, years", "count"),
        Column("committed_yearly", "A year", "money", minor=True),
        Column("committed_total", "In all", "money"),
        Column("upfront", "Upfront", "money"),
    ]
    rows = [row for row in records(comparison.scenarios) if row["committed_total"]]
    return Table("Savings Plans to buy", shown, rows)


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
    shown = [
        Column("name", "Scenario"),
        *(Column(way, WAY_LABELS[way], "money", minor=way in ways[1:-1]) for way in ways),
    ]
    shown += columns("unpriced_core_hour_share", minor="unpriced_core_hour_share")
    return Table("Instances for the period, by way of buying", shown, records(comparison.scenarios))


def _price_notes(comparison: Comparison) -> list[str]:
    sources = comparison.prices.values()
    origins = [f"Prices for {each.region}: {each.source}, {each.as_of}." for each in sources]
    return list(dict.fromkeys([*origins, *(note for each in sources for note in each.notes)]))


def comparison_sections(comparison: Comparison) -> list[Section]:
    scenarios, (key, unit) = comparison.scenarios, _measure(comparison)
    unpriced = [f"{_name(row)} {_leaves_unpriced(row)}" for row in records(scenarios) if row["unpriced_jobs"]]
    unsized = comparison.bills.index[comparison.bills.isna().all(axis=1)]
    notes = [f"Not included in any scenario: {'; '.join(unsized)}."] if len(unsized) else []
    colours = [charts.BLUE if name == comparison.cheapest else charts.SKY for name in scenarios["name"]]
    chart = charts.bars(
        "The bill by scenario", list(scenarios["name"]), scenarios[key].tolist(), colours, unit
    )
    cautions = []
    for risk, tile in _RISKS.items():
        if names := [quoted(name) for name, risks in comparison.risks.items() if risk in risks]:
            where = "Every scenario" if risk in _shared_risks(comparison) else ", ".join(names)
            cautions.append(f"{where}: {tile.label[0].lower()}{tile.label[1:]}. {tile.detail}")

    spread = f"The bill runs from {about(scenarios[key].min())} to {about(scenarios[key].max())} {unit}"
    settings, lines = "The settings are all the same", "The bills are the same"
    if len(comparison.differences):
        settings = f"The scenarios differ in {counted(len(comparison.differences), 'setting')}"
    swings = comparison.bills.fillna(0).pipe(lambda bills: bills.max(axis=1) - bills.min(axis=1))
    if swings.any():
        lines = f"The line that differs most is “{swings.idxmax()}”"
    return [
        Section(
            "Scenarios",
            spread,
            why_sentences(comparison),
            chart,
            tables=[scenarios_table(comparison), commitments_table(comparison)],
            notes=[*unpriced, *cautions],
        ),
        Section("Bills", lines, tables=_bill_tables(comparison), notes=notes + unpriced),
        Section(
            "Ways of buying",
            "Instances alone, before any discount",
            tables=[_ways_table(comparison)],
            notes=_price_notes(comparison),
            reader=Reader.METHOD,
        ),
        Section(
            "Settings",
            settings,
            tables=[differences_table(comparison)],
            cautions=[Caution(text) for text in comparison.warnings],
            reader=Reader.OPERATOR,
        ),
    ]
