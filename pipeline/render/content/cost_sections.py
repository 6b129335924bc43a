"""The sections about money: how to buy, what the bill holds, and how it compares with owning."""

from pipeline.analyses.results import Report
from pipeline.costing.demand.period import HOUR, MIN_SETTLED_HOURS
from pipeline.render.content import answer, charts, tables
from pipeline.render.content.answer import committed, main_figure, main_sum, more_or_less, unpriced_notes
from pipeline.render.content.blocks import Column, Section, Table
from pipeline.render.content.columns import columns
from pipeline.render.content.text import about, count, counted, duration, money, number, rate, share

CLUSTER_PARTS = {
    "busy": "Running jobs",
    "stranded": "Unused room beside running jobs",
    "booting": "Starting up",
    "idle": "Waiting for the next job",
}


def ways_of_buying(report: Report) -> Section:
    ways, saving = tables.ways_shown(report), report.headline.saving_share
    last = "Spot and Savings Plans cut" if report.headline.spot_part else "Savings Plans cut"
    finding = f"{last if committed(report) else 'Spot cuts'} the instance bill by {share(saving)}"
    if saving <= 1e-9:
        # Not "the cheapest way": the period, the config or the prices may have ruled the others out.
        cost = main_sum(report, report.headline.cost, report.headline.yearly)
        finding = f"Bought on demand, the instances cost {cost}"
    if saving < -1e-9:
        finding = f"These commitments cost {share(-saving)} more than buying on demand"
    explained = (
        "An instance is a rented computer. On demand is its list price, paid by the second. Spot is spare "
        "capacity, cheaper but liable to be taken back, so it suits short jobs. A Savings Plan is a promise "
        "to spend a fixed sum every hour, in return for lower rates."
    )

    def part(key: str) -> list[float]:
        return [main_figure(cost := getattr(way, key), report.period.yearly(cost)) for way in ways.values()]

    parts = {
        "Commitment": (part("commitment_part"), charts.BLUE),
        "On demand": (part("on_demand_part"), charts.GREY),
        "Spot": (part("spot_part"), charts.ORANGE),
    }
    unit = answer.basis(report)
    chart = charts.bars("The instance bill by way of buying", list(ways), parts, unit, part("cost"))
    if any(line.cost for line in report.bill.lines if line.key not in ("instances", "spot")):
        explained += " These figures are for instances alone; the whole bill follows below."
    if report.config.placement.mode == "shared":
        explained += " In every way shown here, jobs share instances."
    absent = [] if report.period.representative or committed(report) else [answer.TOO_SHORT]
    drawn, shown = chart if len(ways) > 1 else None, [tables.ways_table(report)]
    return Section("Ways of buying", finding, [explained, *absent], drawn, shown, unpriced_notes(report))


def hourly_usage(report: Report) -> Section | None:
    purchase, cores = report.headline, report.hourly["cores"]
    if len(cores) < 2 or not cores.any():
        return None
    mean = number(report.core_hours / report.period.hours)
    busy = f"The work keeps {mean} cores busy on average, and {number(cores.max())} in its busiest hour"
    gaps = len(cores) < len(report.period.grid)
    notes = ["Hours that workload.exclude takes out are drawn empty."] if gaps else []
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
    purchase = report.headline
    if not committed(report):
        return None
    hourly, curve = money(committed(report), 2), report.commitment_curve
    finding = f"The config commits {hourly} an hour"
    if curve is not None and curve["chosen"][curve["cost"].idxmin()]:
        finding = f"The bill is lowest at a commitment of {hourly} an hour"
    paragraphs = [
        f"These are {answer.terms(report)}. They come to {about(purchase.term_total or 0)} over the term and cannot "
        "be cancelled. With less, more is paid at list price; with more, quiet hours are paid for in vain."
    ]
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
    chart = None if curve is None else charts.commitment_curve(report, curve)
    shown = [tables.commitments_table(report)]
    return Section("Commitment", finding, paragraphs, chart, shown, unpriced_notes(report))


def whole_bill(report: Report) -> Section:
    bill, paragraphs = report.bill, []
    unsized = any(line.cost is None and line.key != "discount" for line in bill.lines)
    if unsized:
        paragraphs.append(
            "A line that is “not included” has not been sized in the config. It is unknown, not free, "
            "so the real bill may be higher."
        )
    within = {
        "jobs that failed or ran out of time": report.failed_cost,
        "attempts that were requeued or preempted": report.retried_cost,
        "GPUs that no job asked for": report.unrequested_gpu_cost,
    }
    notes = unpriced_notes(report)
    if parts := [f"{about(cost)} on {what}" for what, cost in within.items() if cost > 0]:
        notes.append(f"The period's instance bill includes {'; '.join(parts)}.")
    if report.outside_period_cost > 0:
        notes.append(
            f"Usage outside the period comes to {about(report.outside_period_cost)} at on-demand prices. "
            "It is in no other figure."
        )
    subject = "The lines sized so far come" if unsized else "The whole bill comes"
    finding = f"{subject} to {main_sum(report, bill.cost, bill.yearly)}"
    return Section("Whole bill", finding, paragraphs, tables=[tables.bill_table(report)], notes=notes)


def own_cluster(report: Report) -> Section | None:
    own = report.on_prem
    if own is None:
        return None
    finding = f"Your own cluster costs {about(own.annual_cost)} a year"
    if (difference := own.cloud_minus_on_prem_yearly) is not None:
        finding = f"{answer.verdict(report, difference)} than owning"
    source = "as measured from the logs" if own.utilization_measured else "as the config states"
    use = f"The cluster is {share(own.utilization)} busy, {source}."
    if own.cost_per_used_core_hour is not None:
        use += f" One core used for one hour costs {rate(own.cost_per_used_core_hour)} on it"
        there = own.cloud_cost_per_core_hour
        use += "." if there is None else f", and {rate(there)} in {answer.contender(report)}."
    if (even := own.break_even_utilization) is not None and even <= 1:
        use += f" Owning is cheaper while it is more than {share(even)} busy."
    elif even is not None:
        use += " Owning would cost more even if it were always busy."
    close = answer.close_call(report)
    paragraphs = [f"Owning costs {about(own.annual_cost)} a year.{close}", use] if close else [use]
    if own.sunk_per_year and not report.config.placement.owned_cores:
        sunk = (
            f"Hardware that is already bought accounts for {about(own.sunk_per_year)} a year. "
            f"Until it is replaced, a move avoids only the other {about(own.avoidable_per_year)}"
        )
        if (extra := own.cloud_minus_avoidable_yearly) is not None:
            sunk += f", and the cloud costs {more_or_less(extra)} than that"
        paragraphs.append(f"{sunk}.")
    notes = [*own.caveats, *unpriced_notes(report)]
    return Section("On premises", finding, paragraphs, tables=[tables.on_prem_table(own)], notes=notes)


def hybrid(report: Report) -> Section | None:
    mix = report.on_prem.hybrid if report.on_prem else None
    if mix is None:
        return None
    all_cloud, all_owned = mix.curve["total_yearly"].iloc[[0, -1]]
    saving = share(1 - mix.best_yearly / min(all_cloud, all_owned))
    rival = "renting" if all_cloud <= all_owned else "owning"
    owned = counted(mix.best_cores, "core")
    finding = f"Owning {owned} and renting the rest costs {saving} less than {rival} all"
    if not mix.best_cores or not mix.best_burst_share:
        finding = f"No mix is cheaper than {'owning' if mix.best_cores else 'renting'} every core"
    explained = (
        "Owned cores take the steady work and the cloud takes the peaks. The lowest total is "
        f"{about(mix.best_yearly)} a year, with {count(mix.best_cores)} cores owned and "
        f"{share(mix.best_burst_share)} of the work in the cloud. Renting everything costs "
        f"{about(all_cloud)}, and owning enough for the peak {about(all_owned)}."
    )
    model = (
        "Each owned core costs what one does today, staff and facility included, and is packed perfectly. The "
        "cloud's fixed costs, such as storage and staff, stay until no work is left there, and then end at once. "
        "Each mix has the commitments that suit it best."
    )
    notes = [model, *unpriced_notes(report)]
    return Section("Hybrid", finding, [explained], charts.hybrid_curve(mix), notes=notes)


def shared_instances(report: Report) -> Section | None:
    cluster = report.cluster
    if cluster is None or not cluster.cost or not report.headline.cost:
        return None
    figure = main_sum(report, cluster.cost, cluster.yearly)
    replay = (
        "The jobs were replayed on a cluster that starts instances as needed, lets jobs share them, "
        f"and stops each after {duration(cluster.idle_seconds)} without work."
    )
    if report.config.placement.mode == "shared":
        finding = f"{share(cluster.parts['busy'] / cluster.cost)} of the instance bill goes to running jobs"
        paragraphs = [replay]
    else:
        saving = 1 - cluster.cost / report.headline.cost
        verb = "cut" if saving > 0 else "raise"
        finding = f"Sharing instances would {verb} the instance bill by {share(abs(saving))}"
        paragraphs = [
            f"The figures above give each job instances of its own. {replay} Its instances cost {figure}. "
            "Set placement.mode: shared for the cluster that hpccost recommends."
        ]
    if cluster.owned_core_hour_share:
        paragraphs.append(f"Your own nodes run {share(cluster.owned_core_hour_share)} of the core-hours.")
    rows = [
        {"name": CLUSTER_PARTS[key], "cost": cost, "cost_share": cost / cluster.cost}
        for key, cost in cluster.parts.items()
    ]
    shown = [Column("name", "Spent on"), *columns("cost cost_share")]
    table = Table("What shared instances are paid for", shown, rows, bar="cost_share")
    both = [table, tables.baseline_table(report)]
    return Section("Sharing", finding, paragraphs, tables=both, notes=unpriced_notes(report))


def how_sure(report: Report) -> Section | None:
    spread = report.range
    if spread is None or spread.low == spread.high:
        return None
    finding = f"The bill could be from {' to '.join(answer.range_ends(spread))} {answer.basis(report)}"
    explained = (
        "Each bar changes one assumption and keeps the rest; several could go wrong at once. "
        f"The one to check first is “{spread.cases['factor'].iloc[0]}”."
    )
    chart, shown = charts.tornado(report, spread), [tables.range_table(report)]
    return Section("Range", finding, [explained], chart, shown, unpriced_notes(report))
