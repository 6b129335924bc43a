"""What the figures rest on, and the appendix for whoever runs the tool."""

from pipeline.analyses.results import Report
from pipeline.costing.demand.period import HOUR, MIN_SETTLED_HOURS
from pipeline.render.content import charts, tables
from pipeline.render.content.answer import committed, main_sum
from pipeline.render.content.blocks import Column, Section, Table
from pipeline.render.content.columns import columns
from pipeline.render.content.currency import currency_name
from pipeline.render.content.ledger import ledger_sentence
from pipeline.render.content.report.breakdowns import amount_column, scaled
from pipeline.render.content.report.brief import pricing_advice
from pipeline.render.content.report.risks import all_cautions
from pipeline.render.content.report.verdict import bill_range
from pipeline.render.content.text import about, count, counted, duration, number, share

MAX_FILES = 8
CLUSTER_PARTS = {
    "busy": "Running jobs",
    "stranded": "Unused room beside running jobs",
    "booting": "Starting up",
    "idle": "Waiting for the next job",
}


def ways_of_buying(report: Report) -> Section:
    ways, saving = tables.ways_shown(report), report.headline.saving_share
    with_plans = "Spot and Savings Plans cut" if report.headline.spot_part else "Savings Plans cut"
    finding = f"{with_plans if committed(report) else 'Spot cuts'} the instance bill by {share(saving)}"
    if saving <= 1e-9:
        # Not "the cheapest way": the period, the config or the prices may have ruled the others out.
        cost = main_sum(report, report.headline.cost, report.headline.yearly)
        finding = f"Bought on demand, the instances cost {cost}"
    if saving < -1e-9:
        finding = f"These commitments cost {share(-saving)} more than buying on demand"
    explained = (
        "On demand is an instance's list price, paid by the second. Spot is spare capacity, cheaper but liable "
        "to be taken back, so it suits short jobs. These figures are for the instances alone."
    )
    if report.jobs.on_spot:
        explained += f" {counted(report.jobs.on_spot, 'job')} of {count(report.jobs.total)} go to Spot."
    rows = [{"way": label, "amount": scaled(report, way.cost), **vars(way)} for label, way in ways.items()]
    shown = [Column("way", "Way of buying"), amount_column(report, "Instances"), *columns("saving_share")]
    table = Table("Instances, by way of buying", shown, rows, total=True)
    return Section("Ways of buying", finding, [explained], tables=[table])


def hourly_usage(report: Report) -> Section | None:
    purchase, cores = report.headline, report.hourly["cores"]
    if len(cores) < 2 or not cores.any():
        return None
    mean = number(report.core_hours / report.period.hours)
    busy = f"The work keeps {mean} cores busy on average, and {number(cores.max())} in its busiest hour"
    gaps = len(cores) < len(report.period.grid)
    notes = ["Hours that were excluded are drawn empty."] if gaps else []
    if not committed(report):
        return Section("Usage", busy, chart=charts.usage(report), notes=notes)
    used, covered = share(purchase.utilization or 0), share(purchase.coverage or 0)
    finding = f"The commitment is {used} used, and covers {covered} of the usage"
    explained = (
        f"{busy}. The commitment is owed in every hour, used or not. Usage above the line is paid at "
        "on-demand prices, and so is usage that a plan for another family cannot cover. Spot is not drawn."
    )
    return Section("Usage", finding, [explained], charts.usage(report), notes=notes)


def commitment_size(report: Report) -> Section | None:
    if not committed(report) or (curve := report.commitment_curve) is None:
        return None
    finding = "Another size of commitment would have cost less on this log"
    if curve["chosen"][curve["cost"].idxmin()]:
        finding = "A larger or smaller commitment would cost more"
    paragraphs = ["With less, more is paid at list price. With more, quiet hours are paid for in vain."]
    if test := report.backtest:
        paragraphs.append(
            "As a check, plans were sized on the first half of the period and tried on the second. The second "
            f"half's instances cost {about(test.cost)}, which is {share(test.regret_share)} above the best in "
            f"hindsight; with no plans they cost {about(test.uncommitted_cost)}."
        )
    if report.period.provisional:
        paragraphs.append(
            f"The sizes are provisional: they rest on {duration(report.period.hours * HOUR)} of logs. "
            f"Use at least {MIN_SETTLED_HOURS // 24} days before you buy."
        )
    return Section("Commitment", finding, paragraphs, charts.commitment_curve(report, curve))


def shared_instances(report: Report) -> Section | None:
    cluster = report.cluster
    if cluster is None or not cluster.cost or not report.headline.cost:
        return None
    replay = (
        "The jobs were replayed on a cluster that starts instances as needed, lets jobs share them, "
        f"and stops each after {duration(cluster.idle_seconds)} without work."
    )
    finding = f"{share(cluster.parts['busy'] / cluster.cost)} of the instance bill goes to running jobs"
    if report.config.placement.mode != "shared":
        saving = 1 - cluster.cost / report.headline.cost
        verb = "cut" if saving > 0 else "raise"
        finding = f"Sharing instances would {verb} the instance bill by {share(abs(saving))}"
        replay = f"The bill gives each job instances of its own. Sharing is another option. {replay}"
    if alone := report.per_job:
        cost = main_sum(report, alone.bill_cost, alone.bill_yearly)
        apart = ", and not one of the range's cases" if bill_range(report) else ""
        replay += f" One instance per job is another design{apart}: its whole bill is {cost}."
    if cluster.owned_core_hour_share:
        replay += f" Your own nodes run {share(cluster.owned_core_hour_share)} of the core-hours."
    rows = [
        {"name": CLUSTER_PARTS[key], "amount": scaled(report, cost), "cost_share": cost / cluster.cost}
        for key, cost in cluster.parts.items()
    ]
    shown = [Column("name", "Spent on"), amount_column(report), *columns("cost_share")]
    table = Table("What shared instances are paid for", shown, rows, bar="cost_share")
    return Section("Sharing", finding, [replay], tables=[table])


def sources(report: Report) -> Section:
    prices, jobs = report.prices, report.jobs
    tax = "with" if report.config.finance.tax else "before"
    filtered = f" Another {count(jobs.filtered_out)} were filtered out." if jobs.filtered_out else ""
    paragraphs = [
        f"The work is {counted(report.core_hours, 'core-hour')} in all.{filtered} "
        f"Prices are for {prices.region}, in {currency_name()}. The bill is {tax} tax."
    ]
    if report.outside_period_cost > 0 and jobs.priced:
        outside = about(report.outside_period_cost)
        paragraphs.append(f"Usage outside the period comes to {outside} on demand. It is in no other figure.")
    finding = f"{count(jobs.priced)} of {counted(jobs.total, 'job')} were priced, at prices of {prices.as_of}"
    return Section("Work and prices", finding, paragraphs, notes=[f"Source of prices: {prices.source}"])


def unpriced(report: Report) -> Section | None:
    jobs = report.jobs
    if not jobs.unpriced:
        return None
    finding = f"{count(jobs.unpriced)} of {counted(jobs.total, 'job')} could not be priced"
    held = f"They hold {share(jobs.unpriced_core_hour_share)} of the core-hours, and are in no cost."
    shown = [tables.unpriced_table(report)]
    return Section("Unpriced jobs", finding, [f"{held} {pricing_advice(report)}"], tables=shown)


def cautions(report: Report) -> Section | None:
    if not (listed := all_cautions(report)):
        return None
    return Section(
        "Cautions", f"Check {counted(len(listed), 'thing')} before you pass this on", cautions=listed
    )


def assumptions(report: Report) -> Section:
    unsized = [vars(line) for line in report.bill.lines if line.cost is None]
    to_size = Table(
        "Lines that are not included", [*columns("label"), Column("basis", "To include it")], unsized
    )
    return Section(
        "Assumptions",
        f"The figures rest on {counted(len(report.assumptions), 'assumption')}",
        ["Every setting is in summary.json."],
        tables=[tables.assumptions_table(report), to_size],
        notes=report.prices.notes,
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
