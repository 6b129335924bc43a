"""Phrases that several parts of a report share."""

from datetime import UTC, datetime

from pipeline.analyses.results import Report
from pipeline.costing.demand.period import HOUR, MIN_REPRESENTATIVE_HOURS
from pipeline.render.content.text import about, counted, duration, plan_terms, share, shorten
from pipeline.render.privacy import AnonymousReport
from pipeline.settings import Config
from pipeline.settings.public import HIDDEN

MAX_SITE_NAME_LENGTH = 80
NO_ESTIMATE_SHARE = 0.5  # with more of the core-hours unpriced, a bill would be little but its fixed lines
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


def titled(title: str, config: Config) -> str:
    name = config.site.name
    return f"{shorten(name, MAX_SITE_NAME_LENGTH)}: {title}" if name and name != HIDDEN else title


def has_finding(report: Report, code: str) -> bool:
    return any(finding.code == code for finding in report.findings)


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
