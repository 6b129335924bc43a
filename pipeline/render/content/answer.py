"""The first screen of a report, in words that the page, the workbook and the terminal share."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from pipeline.analyses.results import MAX_UNPRICED_SHARE, Cluster, Range, Report
from pipeline.costing.demand.period import HOUR, MIN_REPRESENTATIVE_HOURS
from pipeline.render.content.blocks import Answer, Caution, Tile
from pipeline.render.content.currency import currency_name
from pipeline.render.content.text import (
    about,
    count,
    counted,
    duration,
    money,
    plan_terms,
    rate,
    sentence,
    share,
)
from pipeline.render.privacy import AnonymousReport, time_text

OWN = "Against your own cluster"
NOT_YET = "No comparison yet"
PARTIAL = "This bill is for only part of the work"
MAX_SILENCES_LISTED = 12
TOO_SHORT = (
    f"The logs cover less than {MIN_REPRESENTATIVE_HOURS // 24} days, "
    "which is too little for a yearly figure or for sizing Savings Plans."
)


def basis(report: Report) -> str:
    """What the report's main figures are for."""
    return "a year" if report.period.representative else "for the period"


def main_figure(cost: float, yearly: float | None) -> float:
    return cost if yearly is None else yearly


def main_sum(report: Report, cost: float, yearly: float | None) -> str:
    """Such as "$1.2 million a year"."""
    return f"{about(main_figure(cost, yearly))} {basis(report)}"


def range_ends(spread: Range) -> tuple[str, str]:
    return about(main_figure(spread.low, spread.low_yearly)), about(
        main_figure(spread.high, spread.high_yearly)
    )


def more_or_less(yearly_difference: float) -> str:
    return f"{about(abs(yearly_difference))} a year {'more' if yearly_difference > 0 else 'less'}"


def committed(report: Report) -> float:
    """The headline's commitments per hour."""
    return report.headline.commitments.total if report.headline.commitments else 0


def terms(report: Report) -> str:
    return plan_terms(report.config.savings_plans)


def unpriced_notes(report: Report) -> list[str]:
    """What must stand beside every total."""
    jobs = report.jobs
    left_out = f"{counted(jobs.unpriced, 'unpriced job')}: {share(jobs.unpriced_core_hour_share)}"
    return [f"Leaves out {left_out} of the core-hours."] if jobs.unpriced else []


def period_text(report: Report) -> str:
    period = report.period
    length = duration(period.hours * HOUR)
    if isinstance(report, AnonymousReport):
        return f"{length} of work, names and dates hidden"
    first, last = (datetime.fromtimestamp(seconds, UTC) for seconds in (period.start, period.end - 1))
    dates = " to ".join(dict.fromkeys(f"{day.day} {day:%b %Y}" for day in (first, last)))
    return f"{length} of work, {dates}"


def _means(report: Report) -> str:
    parts = {"Spot": report.headline.spot_part, "Savings Plans": committed(report)}
    used = " and ".join(name for name, amount in parts.items() if amount > 0)
    means = f"with {used}" if used else "at on-demand prices"
    return f"{means}, after the negotiated discount" if report.config.prices.discount else means


def _other_lines(report: Report) -> list[float | None]:
    return [line.cost for line in report.bill.lines if line.key not in ("instances", "spot", "discount")]


def _instances_alone(report: Report) -> bool:
    return all(cost is None for cost in _other_lines(report))


def _detail(report: Report) -> str:
    parts = []
    if report.ledger and (unread := len(report.ledger.unread_files)):
        parts.append(f"This is incomplete: {counted(unread, 'file')} that may hold jobs could not be read.")
    if report.range and len(set(ends := range_ends(report.range))) > 1:
        parts.append(f"Between {' and '.join(ends)} as the assumptions vary.")
    means = _means(report)
    if _instances_alone(report):
        parts.append(f"This is for instances alone, {means}: storage, support and staff are not included.")
    else:
        unsized = _other_lines(report).count(None)
        missing = f", except for {counted(unsized, 'item')} not yet sized" if unsized else ""
        parts.append(f"This is the whole bill {means}{missing}.")
    if shared := _cheaper_shared(report):
        figure = about(main_figure(shared.bill_cost, shared.bill_yearly))
        parts.append(f"If jobs share instances, it comes to {figure}: set placement.mode: shared.")
    return " ".join(parts + unpriced_notes(report))


def _cheaper_shared(report: Report) -> Cluster | None:
    """Where a per-job report found that sharing would save."""
    cluster = report.cluster
    saves = cluster and report.config.placement.mode != "shared" and 0 < cluster.cost < report.headline.cost
    return cluster if saves else None


def contender(report: Report) -> str:
    """What the bill is for, when it is set against owning everything."""
    return "the mix" if report.config.placement.owned_cores else "the cloud"


def verdict(report: Report, yearly_difference: float) -> str:
    return f"{sentence(contender(report))} costs {more_or_less(yearly_difference)}"


def _break_even_tile(report: Report, yearly: float) -> Tile:
    workload, jobs = report.config.workload, report.jobs
    if report.config.placement.owned_cores:
        return Tile(OWN, NOT_YET, "Your own nodes are not in this bill. Add on_prem to the config.")
    alike = ", not counting storage and staff" if _instances_alone(report) else ""
    detail = (
        f"The cloud is cheaper if your cluster costs more than that a year{alike}. Set on_prem to compare."
    )
    if jobs.incomplete or (jobs.filtered_out and (workload.queues or workload.projects)):
        detail = f"{PARTIAL}. The cloud is cheaper if that part costs you more a year."
    return Tile(OWN, f"Break-even at {about(yearly)}", detail)


def close_call(report: Report) -> str:
    """A sentence for when one change of assumption reverses the comparison with owning."""
    own, spread = report.on_prem, report.range
    if own is None or own.cloud_minus_on_prem_yearly is None:
        return ""
    shared = _cheaper_shared(report)
    if_shared = shared.bill_yearly - own.annual_cost if shared and shared.bill_yearly else 0
    if own.cloud_minus_on_prem_yearly > 0 > if_shared:
        return f" If jobs share instances, the cloud costs {more_or_less(if_shared)}."
    if spread and (spread.low_yearly or 0) < own.annual_cost < (spread.high_yearly or 0):
        return " That is within the cloud's range, so either could be cheaper."
    return ""


def _on_prem_tile(report: Report) -> Tile:
    own, yearly = report.on_prem, report.bill.yearly
    cost = f"Your cluster costs {about(own.annual_cost)} a year." if own else ""
    if yearly is None:
        return Tile(OWN, NOT_YET, f"{cost} Comparing takes a yearly figure for the cloud.".lstrip())
    if own is None:
        return _break_even_tile(report, yearly)
    if own.cloud_minus_on_prem_yearly is None:
        there, here = own.cloud_cost_per_core_hour, own.cost_per_used_core_hour
        partial = f"{PARTIAL}, so the totals do not compare."
        if there is None or here is None:
            return Tile(OWN, "No comparison", f"{cost} {partial}")
        return Tile(OWN, f"{rate(there)} a core-hour", f"Yours cost {rate(here)}. {partial}")
    cost += close_call(report)
    if (
        own.sunk_per_year
        and own.cloud_minus_avoidable_yearly is not None
        and not report.config.placement.owned_cores
    ):
        difference = more_or_less(own.cloud_minus_avoidable_yearly)
        cost += f" Leaving out hardware already bought, the cloud costs {difference}."
    return Tile(OWN, verdict(report, own.cloud_minus_on_prem_yearly), cost)


def _lead(report: Report, opening: str) -> str:
    """The headline up to its figure. With nodes of the site's own, the bill is not for all the work on AWS."""
    work, unpriced = "this work", report.jobs.unpriced_core_hour_share
    if unpriced > MAX_UNPRICED_SHARE:
        work = f"the {share(1 - unpriced)} of this work that could be priced"
    elif report.jobs.incomplete:
        work = f"this work, less {share(report.jobs.unpriced_gpu_hour_share)} of its GPU-hours,"
    if not report.config.placement.owned_cores:
        return f"{opening} {work} would cost about"
    if report.on_prem:
        return f"On your own nodes and AWS together, {work} would cost about"
    rest = share(1 - report.cluster.owned_core_hour_share) if report.cluster else "part"
    return f"{opening} the {rest} of the work that your own nodes leave would cost about"


def _why_no_commitment(report: Report) -> str:
    if report.config.savings_plans.commitments != "optimal":
        return "The config asks for none."
    usage = report.plan_usage
    if usage.families and np.isnan([usage.instance_ratio, usage.compute_ratio]).all():
        return f"The prices hold no rates for {terms(report)}."
    if any(finding.code.startswith("withheld.") for finding in report.findings):
        return "None is worth its risk: see below."
    return "No plan would pay for itself on this usage."


def _buy_tile(report: Report) -> Tile:
    purchase, jobs = report.headline, report.jobs
    spot = f" Spot takes {share(jobs.on_spot / jobs.total)} of the jobs." if jobs.on_spot else ""
    if committed(report):
        upfront = f" ({about(purchase.upfront)} due on purchase)" if purchase.upfront else ""
        figure, detail = f"{money(committed(report), 2)} an hour", f"Committed in {terms(report)}{upfront}."
    elif report.period.representative:
        figure, detail = "No commitment", _why_no_commitment(report)
    else:
        figure, detail = "No commitment yet", "The period is too short to size one."
    return Tile("What to buy", figure, detail + spot)


def _priced_tile(report: Report) -> Tile:
    jobs = report.jobs
    filtered = f" Another {count(jobs.filtered_out)} were filtered out." if jobs.filtered_out else ""
    return Tile(
        "Work that was priced",
        f"{share(1 - jobs.unpriced_core_hour_share)} of core-hours",
        f"{count(jobs.priced)} of {counted(jobs.total, 'job')}. "
        f"The work is {counted(report.core_hours, 'core-hour')} in all.{filtered}",
    )


def _silence_caution(report: Report) -> list[Caution]:
    silences = report.period.silences
    if not silences:
        return []
    length = duration(sum(end - start for start, end in silences))
    longest = sorted(silences, key=lambda span: span[0] - span[1])[:MAX_SILENCES_LISTED]
    ranges = [[time_text(report, seconds) for seconds in span] for span in sorted(longest)]
    found = f"Almost no jobs ran or finished for {length}, which lowers the yearly figure."
    if isinstance(report, AnonymousReport):
        return [Caution(f"{found} See {'; '.join(' to '.join(pair) for pair in ranges)}.")]
    # The setting is replaced whole, so it must repeat the ranges that it already holds.
    listed = ", ".join(f"[{start}, {end}]" for start, end in [*report.config.workload.exclude, *ranges])
    which = "it" if len(longest) == len(silences) else f"the {len(longest)} longest stretches"
    advice = f"If that was an outage or a missing file, take {which} out with:"
    return [Caution(f"{found} {advice}", f"--set='workload.exclude=[{listed}]'")]


def report_answer(report: Report, opening: str = "On AWS,") -> Answer:
    prices = report.prices
    answer = Answer(
        title="Cloud cost report",
        scope=f"{period_text(report)} · {prices.region} prices of {prices.as_of}, in {currency_name()}",
        lead=_lead(report, opening),
        figure=about(main_figure(report.bill.cost, report.bill.yearly)),
        unit=basis(report),
        detail=_detail(report),
        tiles=(_on_prem_tile(report), _buy_tile(report), _priced_tile(report)),
        cautions=[
            *map(Caution, report.warnings + (report.on_prem.caveats if report.on_prem else ())),
            *_silence_caution(report),
        ],
        synthetic=report.synthetic,
    )
    if report.jobs.priced or report.unpriced.empty:
        return answer
    reason = report.unpriced["reason"][report.unpriced["jobs"].idxmax()]
    detail = f"The commonest reason: {reason}. The command hpccost explain shows why for one job."
    return without_estimate(replace(answer, tiles=(_priced_tile(report),)), detail)


def without_estimate(answer: Answer, detail: str) -> Answer:
    """For work of which nothing was priced, where a bill of $0 would read as free."""
    lead = "No job could be priced, so there is"
    return replace(answer, lead=lead, figure="no estimate", unit="yet", detail=detail)
