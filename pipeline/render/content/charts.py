"""Charts as Plotly's JSON, since importing its Python objects takes longer than the whole report."""

import html
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pipeline.analyses.results import Hybrid, Range, Report
from pipeline.costing.demand.period import HOUR
from pipeline.render.content.answer import basis, committed, main_figure
from pipeline.render.content.blocks import Chart, Column, Row, Table
from pipeline.render.content.currency import currency_name, symbol
from pipeline.render.content.tables import main_costs, money_columns, records
from pipeline.render.content.text import (
    about,
    change,
    counted,
    duration,
    money,
    printable,
    sentence,
    share,
    shorten,
)
from pipeline.render.privacy import AnonymousReport
from pipeline.support.arrays import Array

# From Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, SKY, ORANGE, VERMILION = "#0072b2", "#56b4e9", "#e69f00", "#d55e00"
INK, GREY, RULE = "#1c2733", "#a9b4bf", "#e6eaee"
FONT = "-apple-system, 'Segoe UI', Helvetica, Arial, sans-serif"
MAX_POINTS = 3000  # four months of hours; a screen shows no more
LABEL_WIDTH = 18
MAX_LABEL_LINES = 3

Json = dict[str, Any]
Colours = str | list[str]  # one for all bars, or one each


def label(text: str, width: int = LABEL_WIDTH) -> str:
    """Plotly reads tags and entities in every label, so text is escaped after it is wrapped."""
    lines = textwrap.wrap(printable(text), width)
    if len(lines) > MAX_LABEL_LINES:
        last = MAX_LABEL_LINES - 1
        lines[last:] = [shorten(" ".join(lines[last:]), width)]
    return "<br>".join(html.escape(line, quote=False) for line in lines)


def _axis(title: str, **more: Any) -> Json:
    heading = {"text": title, "standoff": 10, "font": {"size": 12}}
    lines = {"zeroline": False, "gridcolor": RULE}
    return {"title": heading, "automargin": True, "fixedrange": True, "ticklabelstandoff": 4} | lines | more


def money_axis(unit: str, largest: float, **more: Any) -> Json:
    title, form = sentence(f"{currency_name()} {unit}"), "~s" if largest >= 10_000 else ",~r"
    return (
        _axis(
            title,
            tickformat=form,
            tickprefix=symbol(),
            rangemode="tozero",
            nticks=6,
            zeroline=True,
            zerolinecolor=GREY,
        )
        | more
    )


def _layout(height: int, xaxis: Json, yaxis: Json, **more: Any) -> Json:
    return {
        "height": height,
        "margin": {"l": 4, "r": 12, "t": 8, "b": 8},
        "font": {"family": FONT, "size": 13, "color": INK},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
        "hoverlabel": {"bgcolor": "white", "bordercolor": GREY, "font": {"color": INK}},
        "xaxis": xaxis,
        "yaxis": yaxis,
    } | more


def _named_axis(title: str, labels: Sequence[str], **more: Any) -> Json:
    """Names stand at positions, so that none is taken for a date or a number, nor merged with its twin."""
    return _axis(title, showgrid=False, tickvals=list(range(len(labels))), ticktext=labels, **more)


def _bar_layout(names: Sequence[str], xaxis: Json, legend: bool, **more: Any) -> Json:
    labels = [label(name) for name in names]
    row_pixels = 18 * max(2, *(text.count("<br>") + 1 for text in labels))
    yaxis = _named_axis("", labels, range=[len(names) - 0.5, -0.5])
    return _layout((94 if legend else 64) + row_pixels * len(names), xaxis, yaxis, showlegend=legend, **more)


def _bar(name: str, values: Sequence[float], colour: Colours, hover: list[str], **more: Any) -> Json:
    shape = {
        "type": "bar",
        "orientation": "h",
        "x": list(values),
        "y": list(range(len(values))),
        "width": 0.62,
    }
    return shape | {"name": name, "marker": {"color": colour}, "hovertext": hover, "hoverinfo": "text"} | more


def bars(
    description: str, names: Sequence[str], costs: Sequence[float], colours: Colours, unit: str
) -> Chart:
    """A bar for each name, with its cost at its end."""
    hover = [f"{label(name, 40)}<br>Bill: {money(cost)}" for name, cost in zip(names, costs, strict=True)]
    place = {"xanchor": "left", "xshift": 4, "showarrow": False}
    ends = [{"x": cost, "y": row, "text": about(cost)} | place for row, cost in enumerate(costs)]
    layout = _bar_layout(names, money_axis(unit, max(costs)), legend=False, annotations=ends)
    return Chart(description, [_bar("Bill", costs, colours, hover)], layout)


def months(table: Table) -> Chart:
    names, costs = ([row[key] for row in table.rows] for key in ("name", "cost"))
    hover = [f"{name}: {money(cost)}" for name, cost in zip(names, costs, strict=True)]
    bar = _bar("Instances", costs, BLUE, hover, orientation="v", x=names, y=costs)
    xaxis = _axis("", type="category", showgrid=False)
    return Chart(table.title, [bar], _layout(280, xaxis, money_axis("in the month", max(costs))), table)


def _lines(table: Table, data: list[Json], xaxis: Json, yaxis: Json, height: int = 340) -> Chart:
    return Chart(table.title, data, _layout(height, xaxis, yaxis, hovermode="x unified"), table)


def _thinned(report: Report, column: str) -> tuple[int, Array, Array]:
    """Hours per point, and each point's mean and peak. Excluded hours are gaps."""
    period = report.period
    values = np.full(len(period.grid), np.nan)
    values[period.kept] = report.hourly[column]
    step = next(hours for hours in (1, 6, 24, 168) if len(values) <= hours * MAX_POINTS)
    groups = pd.Series(values).groupby(np.arange(len(values)) // step)
    return step, groups.mean().to_numpy(), groups.max().to_numpy()


def usage(report: Report) -> Chart:
    """Hourly usage under the commitment or, with none, the cores in use."""
    commitment = committed(report)
    column = "usage_at_plan_rates" if commitment else "cores"
    step, mean, peak = _thinned(report, column)
    if isinstance(report, AnonymousReport):
        clock: Json = {"x0": 1, "dx": step / 24}
        xaxis = _axis("Day of the period", hoverformat=".1f")
    else:
        clock = {"x0": str(np.datetime64(int(report.period.grid[0]), "s")), "dx": step * HOUR * 1000}
        xaxis = _axis("Date (UTC)", type="date", hoverformat="%d %b %Y %H:%M")

    def steps(name: str, values: Array, colour: str, **more: Any) -> Json:
        points = [None if np.isnan(value) else float(f"{value:.5g}") for value in values]
        line = {"color": colour, "width": 1, "shape": "hv"}
        # The last point is repeated to give its step a width.
        return {"name": name, "y": [*points, points[-1]], "mode": "lines", "line": line} | clock | more

    name = "Usage at Savings Plan rates" if commitment else "Cores in use"
    filled = {"fill": "tozeroy", "fillcolor": "rgba(86,180,233,0.35)"}
    excluded, mean = np.isnan(mean), np.nan_to_num(mean)  # Plotly would fill straight across a gap
    data = [steps("Busiest hour", peak, GREY)] if step > 1 else []
    data.append(
        steps(f"{name}, mean over {duration(step * HOUR)}" if step > 1 else name, mean, BLUE, **filled)
    )
    yaxis = _axis("Cores", rangemode="tozero", tickformat=",~r", hoverformat=",.1~f")
    if commitment:
        level = {"line": {"color": VERMILION, "width": 2.5}}
        data.append(steps("Commitment", np.where(excluded, np.nan, commitment), VERMILION, **level))
        yaxis = money_axis("per hour", np.nanmax(peak), hoverformat=",.2f")
    yaxis["range"] = [0, 1.05 * max(float(np.nanmax(peak)), commitment)]
    xaxis |= {"fixedrange": False, "showgrid": False, "ticks": "outside", "tickcolor": GREY}
    levels = (
        report.hourly[column].agg(["min", "mean", "max"]).set_axis(["Quietest hour", "Mean", "Busiest hour"])
    )
    rows = [{"name": when, "level": level} for when, level in levels.items()]
    shown = [Column("name", "When"), Column("level", name, "rate" if commitment else "number")]
    return _lines(Table(f"{name}, over time", shown, rows), data, xaxis, yaxis)


def _curve(name: str, x: Sequence[float], y: Sequence[float], colour: str, **line: Any) -> Json:
    style = {"color": colour, "width": 2.5} | line
    return {"name": name, "x": list(x), "y": list(y), "mode": "lines", "line": style}


def _point(name: str, x: float, y: float) -> Json:
    marker = {"color": VERMILION, "size": 12, "symbol": "diamond"}
    return {"name": name, "x": [x], "y": [y], "mode": "markers", "marker": marker, "hoverinfo": "skip"}


def commitment_curve(report: Report, curve: pd.DataFrame) -> Chart:
    costs, sizes = main_costs(curve), curve["commitment_per_hour"].tolist()
    chosen = main_figure(report.headline.cost, report.headline.yearly)
    point = _point("This report's commitment", committed(report), chosen)
    data = [_curve("Instance bill", sizes, costs, BLUE), point]
    xaxis = money_axis("committed per hour", max(sizes), hoverformat=",.2f", showgrid=False)
    yaxis = money_axis(basis(report), max(costs), hoverformat=",.0f")
    shown = [Column("commitment_per_hour", "Commitment per hour", "rate"), *money_columns(report)]
    return _lines(
        Table("The instance bill against the commitment", shown, records(curve[::5])),
        data,
        xaxis,
        yaxis,
        height=320,
    )


def waiting_curve(report: Report, curve: pd.DataFrame) -> Chart:
    """The bill against two measures of waiting, each with an upright line at the log's figure."""
    costs, data = main_costs(curve), []
    bill, waits = main_figure(report.bill.cost, report.bill.yearly), report.waits
    for name, colour, column, logged in (
        ("Mean wait", BLUE, "mean_wait_hours", waits.logged.mean_hours),
        ("95th percentile", ORANGE, "p95_wait_hours", waits.logged.p95_hours),
    ):
        hours, amounts = zip(*sorted(zip(curve[column].tolist(), costs, strict=True)), strict=True)
        data.append(_curve(name, hours, amounts, colour) | {"mode": "lines+markers"})
        data.append(_curve(f"{name} today", [logged] * 2, [0, max(costs)], colour, dash="dot", width=1.5))
    planned = [waits.planned.mean_hours, waits.planned.p95_hours]
    data.append(_point("This plan", planned[0], bill) | {"x": planned, "y": [bill, bill]})
    xaxis = _axis("Wait, hours", rangemode="tozero", hoverformat=",.2f", showgrid=False)
    yaxis = money_axis(basis(report), max(costs), hoverformat=",.0f")
    return Chart("The whole bill against waiting", data, _layout(340, xaxis, yaxis))


def hybrid_curve(hybrid: Hybrid) -> Chart:
    curve, cores = hybrid.curve, hybrid.curve["owned_cores"].tolist()
    data = [
        _curve("Total", cores, curve["total_yearly"], BLUE),
        _curve("Owned cores", cores, curve["owned_yearly"], ORANGE, dash="dash", width=1.5),
        _curve("Cloud", cores, curve["cloud_yearly"], SKY, dash="dot", width=2),
        _point("Cheapest", hybrid.best_cores, hybrid.best_yearly),
    ]
    xaxis = _axis("Cores owned", tickformat=",d", showgrid=False)
    yaxis = money_axis("a year", curve["total_yearly"].max(), hoverformat=",.0f")
    shown = [Column("owned_cores", "Cores owned", "count"), Column("total_yearly", "Cost a year", "money")]
    return _lines(Table("Yearly cost against the cores owned", shown, records(curve)), data, xaxis, yaxis)


def _cell_hover(cell: Row) -> str:
    return html.escape(f"{cell['memory']}, {cell['runtime']}") + (
        f"<br>{counted(cell['jobs'], 'job')}, {cell['core_hours']:,.0f} core-hours"
        f"<br>mean wait {duration(cell['mean_wait_hours'] * HOUR)}<br>{money(cell['cost'])} for the period"
    )


def heat_map(cells: pd.DataFrame) -> Chart:
    memory, runtime = (list(cells[key].cat.categories) for key in ("memory", "runtime"))
    used = {(cell["memory"], cell["runtime"]): cell for cell in records(cells) if cell["jobs"]}

    def grid(show: Callable[[Row], Any], blank: str | None = "") -> list[list[Any]]:
        return [[show(used[m, r]) if (m, r) in used else blank for r in runtime] for m in memory]

    def bands(title: str, names: list[str]) -> Json:
        tops = [label(name.rpartition(" to ")[2]).replace("over ", "over<br>") for name in names]
        return _named_axis(f"{title}, up to", tops, ticks="", tickangle=0)

    xaxis, yaxis = bands("Run time", runtime), bands("Memory per job", memory)
    shape = {"type": "heatmap", "x": xaxis["tickvals"], "y": yaxis["tickvals"], "xgap": 2, "ygap": 2}
    shares = grid(lambda cell: cell["cost_share"], None)
    colours = {"z": shares, "zmin": 0, "colorscale": [[0, "#f3f7fa"], [1, SKY]], "showscale": False}
    labels = grid(lambda cell: share(cell["cost_share"]) if cell["cost_share"] >= 0.01 else "")
    texts = {"text": labels, "texttemplate": "%{text}", "textfont": {"color": INK, "size": 12}}
    hover = {"hovertext": grid(_cell_hover), "hoverinfo": "text", "hoverongaps": False}
    layout = _layout(90 + 38 * len(memory), xaxis, yaxis)
    return Chart("Share of the cost by memory and run time", [shape | colours | texts | hover], layout)


def tornado(report: Report, spread: Range) -> Chart:
    cases = spread.cases.assign(figure=main_costs(spread.cases))
    factors = [(str(name), records(group)) for name, group in cases.groupby("factor", sort=False)]
    data = []
    for name, colour, pick, sign in (("Lowers the bill", BLUE, min, -1), ("Raises the bill", ORANGE, max, 1)):
        ends = [pick(rows, key=lambda row: row["change_share"]) for _, rows in factors]
        values = [end["change_share"] if end["change_share"] * sign > 0 else 0 for end in ends]
        hover = [f"{label(end['case'], 40)}<br>{money(end['figure'])} {basis(report)}" for end in ends]
        texts = [change(value) if change(value) != "0%" else "" for value in values]
        data.append(_bar(name, values, colour, hover, text=texts, textposition="outside", cliponaxis=False))
    low, high = min(*cases["change_share"], 0), max(*cases["change_share"], 0)
    room = 0.25 * (high - low)
    xaxis = _axis("Change in the bill", tickformat=".1~%", range=[low - room, high + room], nticks=7)
    xaxis |= {"zeroline": True, "zerolinecolor": INK}
    layout = _bar_layout([name for name, _ in factors], xaxis, legend=True, barmode="overlay")
    return Chart("How far each assumption moves the bill", data, layout)
