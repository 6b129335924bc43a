"""The first sheet of a report, in words that the page, the workbook and the terminal share."""

from dataclasses import replace

import numpy as np

from pipeline.analyses.results import MAX_UNPRICED_SHARE, Report
from pipeline.costing.findings import found
from pipeline.render.content.answer import (
    NO_ESTIMATE_SHARE,
    basis,
    main_figure,
    period_text,
    terms,
    titled,
    unpriced_notes,
)
from pipeline.render.content.blocks import Brief, Caution, Tile
from pipeline.render.content.currency import currency_name
from pipeline.render.content.report.risks import all_cautions, plain_cautions, risks
from pipeline.render.content.report.verdict import bill_range, options, options_title, verdict
from pipeline.render.content.sentences import say
from pipeline.render.content.text import about, count, counted, share

# By why jobs are unpriced: the cause in plain words, what to do, and the settings that do it.
_OBSTACLES = {
    "unpriced.stays": (
        "must stay on your own nodes, which cannot hold them",
        "Let them move",
        "placement.rules",
    ),
    "unpriced.over_cap": (
        "need more computers at once than are allowed",
        "Raise the caps",
        "placement.pools",
    ),
}
_NO_TYPE = (
    "fit none of the kinds of computer that were allowed",
    "Allow more instance types",
    "instances.allow, deny, arch and min_ghz",
)


def has_estimate(report: Report) -> bool:
    return report.jobs.priced > 0 and report.jobs.unpriced_core_hour_share <= NO_ESTIMATE_SHARE


def _obstacle(report: Report) -> tuple[str, str, str]:
    reason = report.unpriced["reason"].iloc[0] if len(report.unpriced) else ""
    return next((words for code, words in _OBSTACLES.items() if say(found(code)) == reason), _NO_TYPE)


def pricing_advice(report: Report) -> str:
    return f"To price more, change {_obstacle(report)[2]}. The command hpccost explain shows why for one job."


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


def _unread(report: Report) -> list[str]:
    files = len(report.ledger.unread_files) if report.ledger else 0
    return (
        [f"This is incomplete: {counted(files, 'file')} that may hold jobs could not be read."]
        if files
        else []
    )


def _detail(report: Report) -> str:
    parts = _unread(report)
    if ends := bill_range(report):
        parts.append(f"The range is {' to '.join(map(about, ends))}, as one assumption at a time is changed.")
    others = [line.cost for line in report.bill.lines if line.key not in ("instances", "spot", "discount")]
    discount = ", after the negotiated discount" if report.config.prices.discount else ""
    if all(cost is None for cost in others):
        parts.append(
            f"This is for the computers alone{discount}: storage, support and staff are not included."
        )
    else:
        missing = (
            f", except for {counted(others.count(None), 'item')} not yet sized" if None in others else ""
        )
        parts.append(f"This is the whole bill{discount}{missing}.")
    return " ".join(parts + unpriced_notes(report))


def _why_no_commitment(report: Report) -> str:
    asked, usage = report.config.savings_plans.commitments, report.plan_usage
    if asked == "none":
        return "Savings Plans were not considered."
    if usage.families and np.isnan([usage.instance_ratio, usage.compute_ratio]).all():
        return f"The prices hold no rates for {terms(report)}."
    if any(finding.code.startswith("withheld.") for finding in report.findings):
        return "No plan is worth its risk."
    # Fixed amounts of zero may come from `optimize` or from the user, so no reason is claimed for them.
    return (
        "No plan would pay for itself on this usage."
        if isinstance(asked, str)
        else "No Savings Plan is to be bought."
    )


def _tiles(report: Report) -> list[Tile]:
    if (paid := report.payments) is None:
        return []
    first = paid.by_year.iloc[0]
    parts = {"the commitment's upfront payment": first["upfront"], "the cost of moving": first["migration"]}
    due = " and ".join(name for name, amount in parts.items() if amount)
    day_one = ("Nothing", "AWS bills by the month.")
    if paid.day_one:
        day_one = (about(paid.day_one), f"It is {due}, and is spread over the yearly figure.")
    commitment = ("No commitment", _why_no_commitment(report))
    if paid.committed_yearly:
        total = f"{about(paid.committed_total)} in all, in {terms(report)}. It cannot be cancelled."
        commitment = (f"{about(paid.committed_yearly)} a year", total)
    return [Tile("Due on day one in the cloud", *day_one), Tile("Commitment to AWS", *commitment)]


def _without_estimate(report: Report, title: str, scope: str) -> Brief:
    jobs, (cause, action, _) = report.jobs, _obstacle(report)
    lead = "Most of the work could not be priced" if jobs.priced else "No job could be priced"
    held = f"They hold {share(jobs.unpriced_core_hour_share)} of the core-hours."
    return Brief(
        title=title,
        scope=scope,
        recommendation=f"{action}, then price the work again",
        reason=f"Jobs {cause}.",
        lead=f"{lead}, so there is",
        figure="no estimate",
        unit="yet",
        detail=" ".join(
            [*_unread(report), f"Unpriced: {count(jobs.unpriced)} of {counted(jobs.total, 'job')}.", held]
        ),
        tiles=(),
        cautions=(),
        synthetic=report.synthetic,
    )


def report_brief(report: Report, *, planned: bool = False) -> Brief:
    title = titled("Cloud cost plan" if planned else "Cloud cost report", report.config)
    prices, decided = report.prices, verdict(report)
    scope = f"{period_text(report)} · {prices.region} prices of {prices.as_of}, in {currency_name()}"
    if report.jobs.unpriced and not has_estimate(report):
        return _without_estimate(report, title, scope)
    return Brief(
        title=title,
        scope=scope,
        recommendation=decided.recommendation,
        reason=decided.reason,
        lead=_lead(report, "With the cheapest cloud plan found," if planned else "On AWS,"),
        figure=about(main_figure(report.bill.cost, report.bill.yearly)),
        unit=basis(report),
        detail=_detail(report),
        options_title=options_title(report),
        options=options(report),
        tiles=_tiles(report),
        risks=risks(report),
        cautions=plain_cautions(report),
        synthetic=report.synthetic,
    )


def operators_brief(report: Report, *, planned: bool = False) -> Brief:
    """For an output with no appendix: its cautions are all of them, with their settings."""
    advice = [] if has_estimate(report) else [Caution(pricing_advice(report))]
    return replace(report_brief(report, planned=planned), cautions=[*advice, *all_cautions(report)])
