"""The sections about the work itself, and about what the figures rest on."""

from pipeline.analyses.results import Report
from pipeline.render.content import charts, tables
from pipeline.render.content.answer import main_sum, unpriced_notes
from pipeline.render.content.blocks import Section
from pipeline.render.content.currency import currency_name
from pipeline.render.content.ledger import ledger_sentence
from pipeline.render.content.text import count, counted, quoted, share

TOP = 10  # rows of a breakdown; the workbook and summary.json have them all
MAX_FILES = 8


def _informative(report: Report, kinds: tuple[str, ...]) -> list[str]:
    """The breakdowns that say more than the total does."""
    return [kind for kind in kinds if len(report.breakdowns.get(kind, ())) > 1]


def families(report: Report) -> Section | None:
    if not report.headline.cost or report.breakdowns["family"].empty:
        return None
    rows = tables.top_rows(report.breakdowns["family"], TOP - 2)
    names, costs = [row["name"] for row in rows], [row["cost"] for row in rows]
    chart = charts.bars("Cost by instance family", names, {"Cost": (costs, charts.BLUE)}, "for the period")
    finding = f"The {names[0]} family takes {share(rows[0]['cost_share'])} of the instance bill"
    explained = (
        "AWS sells instances in families, each in several sizes. Those that start with c are for computing, "
        "m are general, r and x have more memory, g and p have GPUs, and hpc are for large parallel jobs."
    )
    shown = [tables.breakdown_table(report, "instance_type", TOP)]
    return Section(
        "Instances", finding, [explained], chart if len(rows) > 1 else None, shown, unpriced_notes(report)
    )


def who_spends(report: Report) -> Section | None:
    kinds = _informative(report, ("queue", "project", "cluster", "user"))
    if not kinds or not report.headline.cost:
        return None
    shown = [tables.breakdown_table(report, kind, TOP) for kind in kinds]
    first = report.breakdowns[kinds[0]].iloc[0]
    name = f"The {kinds[0]} {quoted(first['name'])}" if first["name"] else f"Work with no {kinds[0]}"
    finding = f"{name} accounts for {share(first['cost_share'])} of the instance bill"
    explained = (
        "A queue is a line that jobs wait in; a project is who they are charged to. Work that costs little "
        "and waits long today gains most from moving first. Commitments are shared out, so each table "
        "adds up to the instance bill."
    )
    return Section("Queues and projects", finding, [explained], tables=shown, notes=unpriced_notes(report))


def job_sizes(report: Report) -> Section | None:
    cells = report.memory_by_runtime
    if (cells["jobs"] > 0).sum() < 2 or not report.headline.cost:
        return None
    dearest = cells.loc[cells["cost"].idxmax()]
    finding = f"One kind of job makes up {share(dearest['cost_share'])} of the instance bill"
    explained = (
        f"It is the {counted(dearest['jobs'], 'job')} with memory of {dearest['memory']} and a run time of "
        f"{dearest['runtime']}. A cell shows its share of the bill, if that is 1% or more."
    )
    shown = [tables.breakdown_table(report, kind, TOP) for kind in _informative(report, ("hosts", "state"))]
    return Section("Job sizes", finding, [explained], charts.heat_map(cells), shown, unpriced_notes(report))


def rightsizing(report: Report) -> Section | None:
    sizing = report.rightsizing
    if sizing is None or not sizing.jobs:
        return None
    explained = (
        f"{counted(sizing.jobs, 'job')} asked for more memory than the measured peak plus "
        f"{share(sizing.headroom)}. The logs give a peak for {share(sizing.measured_share)} of the core-hours."
    )
    if sizing.saving <= 0:
        return Section("Right-sizing", "Asking for less memory would save nothing", [explained])
    saving = main_sum(report, sizing.saving, sizing.saving_yearly)
    shown = tables.rightsizing_tables(report, TOP // 2)
    shifted = any(row["saving"] < 0 for table in shown for row in table.rows)
    why = "A saving below zero is work that then bears a larger part of the costs that jobs share."
    return Section(
        "Right-sizing",
        f"Asking only for the memory that jobs use would save {saving}",
        [f"That is {share(sizing.saving_share)} of the instance bill. {explained}"],
        tables=shown,
        notes=([why] if shifted else []) + unpriced_notes(report),
    )


def quotas(report: Report) -> Section | None:
    if report.quotas.empty:
        return None
    needed = int((report.quotas["request_vcpus"] > 0).sum())
    finding = (
        f"Ask AWS to raise {counted(needed, 'quota')} first" if needed else "AWS's default quotas are enough"
    )
    explained = (
        "AWS limits how many virtual processors (vCPUs) an account may run at once. Raising a limit is "
        "free, and reserves no capacity."
    )
    return Section("Quotas", finding, [explained], tables=[tables.quotas_table(report)])


def assumptions(report: Report) -> Section:
    prices = report.prices
    return Section(
        "Assumptions",
        f"The figures rest on prices of {prices.as_of} and {counted(len(report.assumptions), 'assumption')}",
        [
            f"Prices are for {prices.region}, in {currency_name()}, before tax. Every setting is in summary.json."
        ],
        tables=[tables.assumptions_table(report)],
        notes=[f"Source of prices: {prices.source}", *prices.notes],
    )


def ledger(report: Report) -> Section | None:
    if report.ledger is None:
        return None
    invalid = report.ledger.invalid
    passed_over = sum(not file.format for file in report.ledger.files)
    gaps = [counted(n, noun) for n, noun in ((invalid, "log record"), (passed_over, "file")) if n]
    finding = f"{' and '.join(gaps)} could not be read" if gaps else "Every log record is accounted for"
    shown = tables.ledger_tables(report.ledger, MAX_FILES)
    return Section("Logs", finding, [ledger_sentence(report.ledger)], tables=shown)


def unpriced(report: Report) -> Section | None:
    jobs = report.jobs
    if not jobs.unpriced:
        return None
    finding = f"{count(jobs.unpriced)} of {counted(jobs.total, 'job')} could not be priced"
    held = f"They hold {share(jobs.unpriced_core_hour_share)} of the core-hours and are in none of the costs above."
    return Section("Unpriced jobs", finding, [held], tables=[tables.unpriced_table(report)])
