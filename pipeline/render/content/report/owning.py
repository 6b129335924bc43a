"""For finance: the site's own cluster, and keeping part of it. The verdict itself is the brief's."""

from pipeline.analyses.results import OnPremCost, Report
from pipeline.render.content import charts, tables
from pipeline.render.content.blocks import Section
from pipeline.render.content.report.verdict import contender, worthwhile_mix
from pipeline.render.content.text import about, counted, rate, share

TOPIC = "Your own cluster"


def _use(report: Report, own: OnPremCost) -> str:
    source = "as measured from the logs" if own.utilization_measured else "as you state"
    use = f"The cluster is {share(own.utilization)} busy, {source}."
    here, there, even = own.cost_per_used_core_hour, own.cloud_cost_per_core_hour, own.break_even_utilization
    if here is not None:
        use += f" One core used for one hour costs {rate(here)} on it"
        use += "." if there is None else f", and {rate(there)} with {contender(report)}."
    if even is not None and even <= 1:
        use += f" The two would cost the same if it were {share(even)} busy."
    elif even is not None:
        use += " On the central estimate, the two would not meet even if it were always busy."
    return use


def own_cluster(report: Report) -> Section | None:
    if (own := report.on_prem) is None:
        return None
    paragraphs = [_use(report, own)] if report.period.representative else []
    if own.sunk_per_year and not report.config.placement.owned_cores:
        paragraphs.append(
            f"Hardware that is already bought accounts for {about(own.sunk_per_year)} a year. "
            f"Until it is due for replacement, a move avoids only the other {about(own.avoidable_per_year)}."
        )
    finding = f"Your own cluster costs {about(own.annual_cost)} a year"
    return Section(TOPIC, finding, paragraphs, tables=[tables.on_prem_table(own)])


def hybrid(report: Report) -> Section | None:
    mix = report.on_prem.hybrid if report.on_prem else None
    if mix is None:
        return None
    finding = "Keeping only part of the cluster brings no clear saving"
    explained = "Owned cores take the steady work, and the cloud takes the peaks."
    if worthwhile_mix(report):
        finding = f"The cheapest mix keeps {counted(mix.best_cores, 'core')} and rents the rest"
        rented = share(mix.best_burst_share)
        explained += f" It costs {about(mix.best_yearly)} a year, with {rented} of the work in the cloud."
    explained += " Each mix is another option, which the range does not cover."
    last = "The last point is today's cluster."
    if left := mix.curve["burst_share"].iloc[-1]:
        last = f"At the last point, the nodes still leave {share(left)} of the work to the cloud."
    method = (
        "Each point is a replay of the jobs on some of today's nodes, with the commitments that suit it. Your staff "
        "and facility stay whole, however few nodes are kept. The cloud's fixed lines follow the share of the work "
        f"that bursts. {last}"
    )
    return Section("A mix of both", finding, [explained], charts.hybrid_curve(mix), notes=[method])
