"""What the commands print. Every string goes through `line`, so users' text is never markup."""

from collections.abc import Sequence
from dataclasses import replace

from rich import box
from rich.console import Group, JustifyMethod, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from pipeline.analyses.owning.results import Decision
from pipeline.analyses.results import Comparison, Explanation, Need, Plan, Report
from pipeline.render.content import cluster, tables
from pipeline.render.content import comparison as comparing
from pipeline.render.content import plan as planning
from pipeline.render.content.blocks import CAUTIONS_TITLE, RISKS_TITLE, Brief, Caution, Column, Table
from pipeline.render.content.columns import columns
from pipeline.render.content.currency import currency_name, in_its_currency
from pipeline.render.content.ledger import bullets, grid, line
from pipeline.render.content.report.brief import has_estimate, operators_brief
from pipeline.render.content.text import SYNTHETIC, counted, duration, money, number, rate, shorten
from pipeline.render.decision.brief import decision_brief, operator_notes
from pipeline.render.decision.sections import cash_table, nodes_table, waits_table

BAR_WIDTH = 24
MAX_POOLS_LISTED = 8
MAX_PLANS_LISTED = 4
MAX_CELL_LENGTH = 100
RULE_UNDER_HEAD = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")


def _table(table: Table) -> list[RenderableType]:
    if not table.rows:
        return []
    drawn = RichTable(
        box=RULE_UNDER_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, border_style="dim"
    )
    for column in table.columns:
        # The name of a setting is kept on one line; prose gives way instead.
        widest = max(len(table.text(row, column)) for row in table.rows)
        whole = column.kind == "code" and widest <= MAX_CELL_LENGTH // 3
        justify: JustifyMethod = "right" if column.numeric else "left"
        drawn.add_column(line(column.label), justify=justify, overflow="fold", no_wrap=whole)
    for index, row in enumerate(table.rows, 1):
        style = "bold" if table.total and index == len(table.rows) else ""
        cells = (shorten(table.text(row, column), MAX_CELL_LENGTH) for column in table.columns)
        drawn.add_row(*(line(cell, style) for cell in cells))
    return [Text(), drawn]


def _pairs(pairs: Sequence[tuple[str, Text]]) -> RenderableType:
    return grid((line(label, "cyan"), value) for label, value in pairs)


def _options(brief: Brief) -> list[RenderableType]:
    drawn = RichTable.grid(padding=(0, 2))
    for justify in ("left", "right", "left"):
        drawn.add_column(justify=justify, overflow="fold")
    for option in brief.options:
        style, bar = "bold" if option.chosen else "", "█" * round(BAR_WIDTH * brief.width(option.cost or 0))
        drawn.add_row(
            line(option.name, style), line(option.figure, style), line(bar, "cyan" if style else "dim")
        )
    return [Text(), line(brief.options_title, "bold"), drawn] if brief.options else []


def _summary(
    brief: Brief, *body: Table | str, tiles: bool = True, notes: Sequence[Caution] = ()
) -> RenderableType:
    """The brief, then tables and sentences, then its cautions and the `notes` for whoever runs the command."""
    parts: list[RenderableType] = [line(SYNTHETIC, "yellow")] if brief.synthetic else []
    if brief.recommendation:
        parts += [line(f"{brief.recommendation}. ", "bold") + line(brief.reason), Text()]
    figure = line(f"{brief.figure} {brief.unit}", "bold cyan")
    parts += [
        line(f"{brief.lead} ", "bold") + figure + line(".", "bold"),
        line(brief.detail),
        *_options(brief),
    ]
    if tiles and brief.tiles:
        pairs = [(tile.label, line(f"{tile.figure}. ", "bold") + line(tile.detail)) for tile in brief.tiles]
        parts += [Text(), _pairs(pairs)]
    risks = [f"{': '.join(filter(None, (risk.label, risk.figure)))}. {risk.detail}" for risk in brief.risks]
    parts += bullets(RISKS_TITLE, risks)
    for item in body:
        parts += [line(item)] if isinstance(item, str) else _table(item)
    cautions = [f"{caution.text} {caution.remedy}" for caution in (*brief.cautions, *notes)]
    parts += bullets(CAUTIONS_TITLE, cautions, "yellow")
    return Group(*parts, Text(), line(brief.scope, "dim"))


def _commitments(report: Report) -> Table:
    table = tables.commitments_table(report)
    plans = table.rows[:-1] if table.total else table.rows
    if len(rest := plans[MAX_PLANS_LISTED - 1 :]) > 1:
        sums = {
            column.key: sum(row[column.key] for row in rest) for column in table.columns if column.numeric
        }
        others = {"plan": f"{len(rest)} other plans", **sums}
        plans = [*plans[: MAX_PLANS_LISTED - 1], others]
    return replace(table, rows=plans, total=False)


@in_its_currency
def report_summary(report: Report) -> RenderableType:
    answer = operators_brief(report)
    if not has_estimate(report):
        return _summary(answer, tables.unpriced_table(report), tiles=False)
    ways = tables.ways_table(report)
    ways = replace(ways, columns=[replace(ways.columns[0], label="Instances alone"), *ways.columns[1:]])
    body: list[Table | str] = [ways, _commitments(report)]
    if len(pools := cluster.rented_pools(report)):
        body += [cluster.pools_table(report, pools, MAX_POOLS_LISTED), cluster.placement_sentence(report)]
    return _summary(answer, *body, cluster.waits_table(report))


@in_its_currency
def plan_summary(plan: Plan) -> RenderableType:
    report = plan.report
    if not has_estimate(report):
        return report_summary(report)
    notes = [planning.bound_sentence(plan), cluster.placement_sentence(report)]
    pools = planning.pools_table(plan, MAX_POOLS_LISTED)
    shopping = [tables.commitments_table(report), pools, tables.quotas_table(report)]
    waits = cluster.waits_table(report), planning.curve_table(plan)
    return _summary(
        operators_brief(report, planned=True), planning.steps_table(plan), *notes, *shopping, *waits
    )


@in_its_currency
def comparison_summary(comparison: Comparison) -> RenderableType:
    brief = replace(comparing.comparison_brief(comparison), cautions=())
    shown = comparing.scenarios_table(comparison), comparing.commitments_table(comparison)
    why: list[Table | str] = [
        "",
        *comparing.why_sentences(comparison),
        comparing.differences_table(comparison),
    ]
    return _summary(brief, *shown, *why, tiles=False, notes=[Caution(text) for text in comparison.warnings])


@in_its_currency
def decision_summary(decision: Decision, *, brief_only: bool = False) -> RenderableType:
    if brief_only:
        return _summary(replace(decision_brief(decision), risks=()), tiles=False)
    shown = cash_table(decision), nodes_table(decision), waits_table(decision)
    return _summary(replace(decision_brief(decision), cautions=()), *shown, notes=operator_notes(decision))


def _need_text(need: Need) -> str:
    parts = [counted(need.cores, "core"), f"{number(need.memory_gib)} GiB of memory ({need.memory_basis})"]
    if need.gpus:
        parts.append(counted(need.gpus, "GPU") + (f" ({need.gpu_class} or better)" if need.gpu_class else ""))
    return ", ".join(parts) + (", on several hosts" if need.several_hosts else ", on one host")


def _explained(headline: str, time: str, explanation: Explanation) -> list[RenderableType]:
    pairs = [("Needs", _need_text(explanation.need)), ("Time", time)]
    if explanation.instance_type:
        price = "" if explanation.hourly_rate is None else f" at {rate(explanation.hourly_rate)} an hour"
        pairs.append(("Gets", f"{explanation.num_instances:,} x {explanation.instance_type}{price}"))
    if explanation.spot_cost is not None:
        pairs.append(("On Spot", f"{money(explanation.spot_cost)} on {explanation.spot_instance_type}"))
    losers = [
        Column("instance_type", "What lost"),
        *columns("num_instances cores memory_gib"),
        *([Column("gpus", "GPUs", "number")] if explanation.losers["gpus"].any() else []),
        Column("hourly_rate", "Per hour", "rate"),
        Column("reason", "Why"),
    ]
    return [
        line(headline, "bold"),
        _pairs([(label, line(value)) for label, value in pairs]),
        *bullets("How", explanation.steps),
        *_table(Table("", losers, tables.records(explanation.losers))),
        *bullets("Notes", explanation.notes),
        Text(),
    ]


@in_its_currency
def _prices(explanation: Explanation) -> Text:
    prices = explanation.prices
    return line(f"{prices.region} prices of {prices.as_of}, in {currency_name()}, before tax", "dim")


def explanation_summary(explanations: Sequence[Explanation]) -> RenderableType:
    """Every run of one job."""
    parts: list[RenderableType] = []
    for index, run in enumerate(explanations, 1):
        which = f", run {index} of {len(explanations)}," if len(explanations) > 1 else ""
        parts += _explained_run(run, which)
    return Group(*parts, *map(_prices, explanations[:1]))


@in_its_currency
def _explained_run(run: Explanation, which: str) -> list[RenderableType]:
    cost, limit = run.on_demand_cost, run.need.time_limit_seconds
    verdict = "cannot be priced" if cost is None else f"would cost {money(cost)} on demand"
    allowed = f", with a limit of {duration(limit)}" if limit else ""
    time = f"ran for {duration(run.need.run_seconds)}{allowed}"
    return _explained(f"Job {run.job_id}{which} {verdict}.", time, run)


@in_its_currency
def quote_summary(explanation: Explanation) -> RenderableType:
    if (cost := explanation.on_demand_cost) is not None:
        headline = f"At its time limit, this job would cost {money(cost)} on demand."
    elif (hourly := explanation.hourly_rate) is not None:
        headline = f"This job would cost {rate(hourly)} an hour on demand."
    else:
        headline = "This job cannot be priced."
    limit = explanation.need.time_limit_seconds
    time = f"up to {duration(limit)}" if limit else "no limit is set"
    return Group(*_explained(headline, time, explanation), _prices(explanation))
