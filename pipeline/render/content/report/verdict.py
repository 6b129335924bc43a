"""The one recommendation, and the options that it chooses between. Every section that compares asks here."""

from dataclasses import dataclass
from typing import Literal

from pipeline.analyses.results import Hybrid, OnPremCost, Report
from pipeline.costing.demand.period import HOUR, MIN_REPRESENTATIVE_HOURS
from pipeline.render.content.answer import basis, main_figure
from pipeline.render.content.blocks import Option
from pipeline.render.content.text import about, counted, duration, number, share

TOO_CLOSE = "Too close to call"
MARGIN = 0.05  # a smaller difference between two options decides nothing
MIN_RANGE_WIDTH = 0.02  # of the bill; a narrower range would claim a certainty that no log gives


@dataclass(frozen=True)
class Verdict:
    recommendation: str
    reason: str
    choice: Literal["bill", "own", "mix"] | None = None


def bill_range(report: Report) -> tuple[float, float] | None:
    """The range of the yearly bill.

    A short log has none, since its chief unknown is the work that it did not see.
    """
    spread = report.range
    if spread is None or spread.low_yearly is None or spread.high_yearly is None:
        return None
    wide = spread.high - spread.low > MIN_RANGE_WIDTH * report.bill.cost
    return (spread.low_yearly, spread.high_yearly) if wide else None


def contender(report: Report) -> str:
    """What the bill is for, when it is set against owning everything."""
    return "your nodes and the cloud together" if report.config.placement.owned_cores else "the cloud"


def cheaper_shared(report: Report) -> float | None:
    """The whole bill, where a per-job report found that sharing would save."""
    cluster = report.cluster
    if cluster and report.config.placement.mode != "shared" and 0 < cluster.cost < report.headline.cost:
        return main_figure(cluster.bill_cost, cluster.bill_yearly)
    return None


def worthwhile_mix(report: Report) -> Hybrid | None:
    """The best mix, if it clearly beats both owning and renting everything."""
    own = report.on_prem
    if own is None or own.hybrid is None or not (own.hybrid.best_cores and own.hybrid.best_burst_share):
        return None
    rival = min(own.annual_cost, report.bill.yearly or 0)
    return own.hybrid if own.hybrid.best_yearly < (1 - MARGIN) * rival else None


def verdict(report: Report) -> Verdict:
    own, yearly, jobs, workload = report.on_prem, report.bill.yearly, report.jobs, report.config.workload
    if yearly is None:
        length, week = duration(report.period.hours * HOUR), duration(MIN_REPRESENTATIVE_HOURS * HOUR)
        reason = (
            f"The logs cover {length}. It takes {week} for a yearly figure, a comparison or a commitment."
        )
        return Verdict("Collect more logs before you decide", reason)
    if jobs.incomplete:
        reason = "This bill is for only part of the work, so it cannot be set against your own cluster."
        return Verdict("Price the rest of the work before you decide", reason)
    if own and own.cloud_minus_on_prem_yearly is not None:
        return _against_owning(report, own, yearly)
    if own or (jobs.filtered_out and (workload.queues or workload.projects)):
        reason = "This bill is for only part of the work. The cloud is cheaper if that part costs you more."
        if own and own.cloud_cost_per_core_hour and own.cost_per_used_core_hour:
            times = number(own.cloud_cost_per_core_hour / own.cost_per_used_core_hour)
            reason = f"This bill is for only part of the work. A core-hour in it costs {times} times today's."
        return Verdict("Compare this with what the same work costs today", reason)
    reason = "The cloud is cheaper if your cluster costs more a year than the figure below, like for like."
    if report.config.placement.owned_cores:
        reason = "Your own nodes are not in this bill, so it cannot be set against another option."
    return Verdict("Find out what your own cluster costs", reason)


def _turns_on(report: Report, gap: float) -> str:
    """A sentence that names each assumption which alone could close the gap."""
    if report.range is None or not gap:
        return ""
    cases = report.range.cases
    factors = cases["factor"][(cases["yearly"] - report.bill.yearly) / gap >= 1].str.lower().unique()
    return f" The answer turns on: {', '.join(factors)}." if len(factors) else ""


def _against_owning(report: Report, own: OnPremCost, yearly: float) -> Verdict:
    staying, mix, shared = own.annual_cost, worthwhile_mix(report), cheaper_shared(report)
    low, high = bill_range(report) or (yearly, yearly)

    def doubt(cost: float) -> str:
        """Why an option of this cost cannot be told from the bill. Empty if it can."""
        if low <= cost <= high and low < high:
            return f"which is inside the range for {contender(report)}"
        if abs(cost - yearly) <= MARGIN * yearly:
            return f"which is within {share(MARGIN)} of the bill for {contender(report)}"
        return (
            "which the cloud beats only if jobs share instances" if shared and shared <= cost < yearly else ""
        )

    costs = f"Your cluster costs {about(staying)} a year"
    kept = f"Keeping {counted(mix.best_cores, 'core')} and renting the rest" if mix else ""
    if why := doubt(staying):
        also = f" {kept} may beat both." if mix else ""
        return Verdict(TOO_CLOSE, f"{costs}, {why}.{_turns_on(report, staying - yearly)}{also}")
    if mix and (why := doubt(mix.best_yearly)):
        reason = (
            f"The cloud beats keeping the whole cluster. {kept} costs {about(mix.best_yearly)} a year, {why}."
        )
        return Verdict(TOO_CLOSE, reason)
    if mix:
        reason = f"{kept} costs {about(mix.best_yearly)} a year, less than owning or renting everything."
        return Verdict("Keep part of your cluster, and rent the peaks", reason, "mix")
    if staying < yearly:
        reason = f"{costs}, which is {share(1 - staying / yearly)} less than {contender(report)} would."
        return Verdict("Keep your own cluster", reason, "own")
    reason = f"{costs}, and {contender(report)} would cost {share(1 - yearly / staying)} less."
    if report.config.placement.owned_cores:
        return Verdict("Keep these nodes, and rent the rest", reason, "bill")
    if own.avoidable_per_year < yearly:
        reason += " Until the hardware must be replaced, staying takes less cash."
        return Verdict("Move to the cloud when your hardware is due for replacement", reason, "bill")
    return Verdict("Move to the cloud", reason, "bill")


def options(report: Report) -> list[Option]:
    """The whole bills to set side by side, each for the same work. A single one is not worth a picture."""
    decided = verdict(report)
    choice, own, paid = decided.choice, report.on_prem, report.payments
    name = "Your nodes and the cloud" if report.config.placement.owned_cores else "The cloud"
    uncommitted = paid.uncommitted_yearly if paid else None
    bill, mix = main_figure(report.bill.cost, report.bill.yearly), worthwhile_mix(report)
    label = f"{name}, with a commitment" if uncommitted else name
    leads = choice in ("bill", None) and decided.recommendation != TOO_CLOSE
    shown = [Option(label, bill, about(bill), leads, bill_range(report))]
    comparable = own and own.cloud_minus_on_prem_yearly is not None
    others = {
        f"{name}, with no commitment": (uncommitted, False),
        f"{name}, if jobs share instances": (cheaper_shared(report), False),
        "Your own cluster": (own.annual_cost if own and comparable else None, choice == "own"),
        "Part owned, part rented": (mix and mix.best_yearly, choice == "mix"),
    }
    shown += [Option(name, cost, about(cost), chosen) for name, (cost, chosen) in others.items() if cost]
    if own is None and paid:
        shown.append(Option("Your own cluster", None, "not yet costed"))
    return shown if len(shown) > 1 else []


def options_title(report: Report) -> str:
    return f"The options, by cost {basis(report)}"
