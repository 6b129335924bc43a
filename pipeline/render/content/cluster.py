"""The cluster that a report recommends, and how long jobs wait on it."""

import pandas as pd

from pipeline.analyses.results import Cluster, Report
from pipeline.costing.demand.period import HOUR
from pipeline.costing.placement.offers import OWNED
from pipeline.render.content import tables
from pipeline.render.content.answer import basis, main_figure
from pipeline.render.content.blocks import Column, Section, Table
from pipeline.render.content.columns import columns
from pipeline.render.content.text import count, duration, quoted

MAX_POOLS_LISTED = 15
MAX_QUEUES_LISTED = 10
_WAIT_FIGURES = {
    "mean_hours": "Mean",
    "median_hours": "Median",
    "p95_hours": "95th percentile",
    "longest_hours": "Longest",
}


def recommended(report: Report) -> Cluster | None:
    """In per-job mode the report's cluster is only an alternative."""
    return report.cluster if report.config.placement.mode == "shared" else None


def rented_pools(report: Report) -> pd.DataFrame:
    cluster = recommended(report)
    return cluster.pools[cluster.pools["instance_type"] != OWNED] if cluster else pd.DataFrame()


def pools_table(report: Report, pools: pd.DataFrame, limit: int) -> Table:
    """`pools` come dearest first."""
    rows = tables.with_market(pools[:limit])
    if len(rest := pools[limit:]):
        rows.append({"instance_type": f"{count(len(rest))} more", "cost": rest["cost"].sum()})
    rows = [{**row, "cost": main_figure(row["cost"], report.period.yearly(row["cost"]))} for row in rows]
    if nodes := sum(group.nodes for group in report.config.placement.owned_groups):
        rows.append({"instance_type": "Your own nodes", "market": "Always on", "max_instances": nodes})
    cap = "max_instances" if "max_instances" in pools and pools["max_instances"].notna().any() else ""
    shown = columns(f"instance_type market {cap} peak_instances", minor="peak_instances" if cap else "")
    return Table("Instance pools", [*shown, Column("cost", f"Cost {basis(report)}", "money")], rows)


def _queue_sentence(cluster: Cluster) -> str:
    order = "first come, first served"
    if cluster.size_delay_hours:
        delay = duration(cluster.size_delay_hours * HOUR)
        order = f"smallest first: each doubling of a job's cores ranks it as if it had come {delay} later"
    if cluster.pools["max_instances"].isna().all():
        return "No pool has a cap, so jobs wait only for instances to start."
    return f"When a pool is at its cap, jobs queue and start {order}. Others may backfill."


def placement_sentence(report: Report) -> str:
    cluster = recommended(report)
    if cluster is None:
        return "Give each job instances of its own."
    idle = cluster.idle_seconds
    when = f"after {duration(idle)} without work" if idle else "as soon as it has no work"
    return f"Let jobs share instances, and stop each one {when}. {_queue_sentence(cluster)}"


def wait_columns() -> list[Column]:
    return [Column(key, label, "number") for key, label in _WAIT_FIGURES.items()]


def waits_table(report: Report) -> Table:
    rows = [{"side": side.title(), **vars(getattr(report.waits, side))} for side in ("logged", "planned")]
    return Table("Waits of all priced jobs", [Column("side", "Wait, hours"), *wait_columns()], rows)


def queue_waits_table(report: Report, limit: int) -> Table:
    """Two rows for each queue, those with most jobs first. A single queue would only repeat the total."""
    queues = report.waits_by_queue if len(report.waits_by_queue) > 1 else report.waits_by_queue[:0]
    rows = []
    for queue in tables.records(queues[:limit]):
        named = {"name": queue["name"] or tables.NO_NAME, "jobs": queue["jobs"]}
        for side, start in (("logged", named), ("planned", {})):
            rows.append(start | {"side": side.title()} | {k: queue[f"{side}_{k}"] for k in _WAIT_FIGURES})
    shown = [Column("name", "Queue"), *columns("jobs", minor="jobs"), Column("side", "Wait, hours")]
    title = "Waits by queue" if len(queues) <= limit else f"Waits in the {count(limit)} queues with most jobs"
    return Table(title, shown + wait_columns(), rows)


def _before_and_after(report: Report) -> Table:
    """In words, since a median of seconds may stand beside a 95th percentile of days."""
    sides = {"logged": "today", "planned": "planned"}
    figures = {
        f"{side}_{key}": f"{_WAIT_FIGURES[key]}, {when}"
        for key in ("median_hours", "p95_hours")
        for side, when in sides.items()
    }
    overall = {
        f"{side}_{key}": hours for side in sides for key, hours in vars(getattr(report.waits, side)).items()
    }
    queues = (
        tables.records(report.waits_by_queue[:MAX_QUEUES_LISTED]) if len(report.waits_by_queue) > 1 else []
    )
    rows = [
        {"name": row["name"] or tables.NO_NAME, "jobs": row["jobs"]}
        | {key: duration(row[key] * HOUR) if row[key] else "none" for key in figures}
        for row in [*queues, {"name": "All priced jobs", "jobs": report.jobs.priced, **overall}]
    ]
    shown = [
        Column("name", "Queue"),
        *columns("jobs", minor="jobs"),
        *(Column(key, label, "words") for key, label in figures.items()),
    ]
    return Table("Waits before and after, in the queues with most jobs", shown, rows, total=True)


def waits_section(report: Report) -> Section:
    logged, planned = report.waits.logged, report.waits.planned
    after = f"wait {duration(planned.median_hours * HOUR)}" if planned.median_hours else "start at once"
    before = duration(logged.median_hours * HOUR) if logged.median_hours else "no wait"
    finding = f"The typical job would {after}, against {before} today"
    after, before = (duration(side.mean_hours * HOUR) for side in (planned, logged))
    explained = (
        "Half of the jobs wait longer than the median, and one in twenty longer than the 95th percentile. "
        f"The mean would be {after}, against {before} today. A wait runs from when a job could start until it "
        "does. Planned waits include the time that an instance takes to start."
    )
    queues = report.waits_by_queue[:MAX_QUEUES_LISTED]
    worse = queues["name"][queues["planned_p95_hours"] > queues["logged_p95_hours"] + 1]
    losers = [f"The long waits would grow by over an hour in {', '.join(map(quoted, worse))}."]
    paragraphs = [explained, *(losers if len(worse) and len(queues) > 1 else [])]
    return Section("Waits", finding, paragraphs, tables=[_before_and_after(report)])
