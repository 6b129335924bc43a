"""The decision on one sheet: which option wins, by how much, and what could change that."""

from pipeline.analyses.owning.results import Decision, Option
from pipeline.costing.demand.period import HOUR
from pipeline.render.content import blocks
from pipeline.render.content.answer import titled
from pipeline.render.content.blocks import Brief, Caution, Row, Tile
from pipeline.render.content.currency import currency_name
from pipeline.render.content.tables import records
from pipeline.render.content.text import about, count, counted, duration, quoted, share

NAMES = {"own": "Own", "hybrid": "Own and rent", "cloud": "Rent"}
WAYS = {"own": "owning", "hybrid": "a mix of owning and renting", "cloud": "renting"}
_ADVICE = {"own": "Own the cluster", "hybrid": "Own the base and rent the peaks", "cloud": "Rent from AWS"}
# The findings that every reader must know, in words without settings.
_FOR_EVERYONE = {
    "decide.invented": "The costs are invented for this demo, and describe no real site.",
    "decide.retired": "Owning is costed with today's nodes retired at once, since keeping them costs more.",
    "decide.long_waits": "With the stated numbers of nodes, jobs would wait longer than allowed.",
    "decide.no_facility": "Floor space for your own nodes is not included, which favours owning.",
    "decide.no_maintenance": "Maintenance of new nodes is not included, which favours owning.",
    "only_on_premises": "Some costs are counted for owning but not for renting, which favours renting.",
    "only_in_cloud": "Some costs are counted for renting but not for owning, which favours owning.",
    "unpriced_jobs": "Some jobs fit no instance, and renting is costed without them.",
    "unpriced_gpu_jobs": "Some jobs fit no instance, and renting is costed without them.",
    "provisional": "The log is short, and may not stand for a year.",
    "old_prices": "AWS's prices are over a year old.",
}


def horizon(decision: Decision) -> str:
    return counted(decision.config.finance.years, "year")


def movement(point: Row, decision: Decision) -> str:
    """Of a switch point, such as "20% higher"."""
    if point["key"] == "discount_rate":
        rate = decision.discount_rate
        return f"{share(rate + point['change_share'])} instead of {share(rate)}"
    change = point["change_share"]
    if change >= 1:
        return f"{1 + change:,.1f} times as high"
    return f"{share(abs(change))} {'higher' if change > 0 else 'lower'}"


def _verdict(decision: Decision) -> tuple[str, str]:
    best, second = decision.recommended, decision.runner_up
    if decision.cloud_only:
        return "What renting would cost", "This is at public prices. The other options are withheld."
    if second is None or decision.margin is None:
        return _ADVICE[best], "No other option can run all of this work for less."
    if decision.too_close:
        tied = "; ".join(WAYS[name] for name in decision.too_close)
        lead = (
            f"The cheapest option is {WAYS[best]}, by only {about(decision.margin)} over {horizon(decision)}."
        )
        return "Too close to call", f"{lead} On cost it ties with {tied}."
    since = "the start" if decision.ahead_from_year == 1 else f"year {decision.ahead_from_year}"
    lead = f"Over {horizon(decision)} it costs {about(decision.margin)} less than {WAYS[second]}"
    return _ADVICE[best], f"{lead}, and is ahead from {since}."


def _bar(name: str, decision: Decision) -> blocks.Option:
    option = decision.options[name]
    if option is None:
        return blocks.Option(NAMES[name], None, "withheld" if decision.cloud_only else "cannot run the work")
    if option.same_as:
        return blocks.Option(NAMES[name], None, "no mix is cheaper")
    chosen = name in (decision.recommended, *decision.too_close)
    return blocks.Option(NAMES[name], option.present_cost, about(option.present_cost), chosen)


def _day_one(option: Option) -> Tile:
    label = "Due on day one"
    if not option.due_on_day_one:
        return Tile(label, "Nothing", "No nodes are bought at the start, and nothing is paid upfront.")
    nodes = [f"{count(first)} {quoted(kind)}" for kind, (first, *_) in option.bought_by_year.items() if first]
    paid = {row.key for row in option.rows if row.by_year[0]}
    uses = {
        f"nodes ({', '.join(nodes)})": nodes,
        "their network, storage and installation": "installation" in paid,
        "the upfront payment for Savings Plans": option.plans["upfront"][option.plans["year"] == 1].any(),
        "the cost of moving": "migration" in paid,
    }
    *others, last = (use for use, is_due in uses.items() if is_due)
    listed = f"{', '.join(others)}, and {last}" if others else last
    return Tile(label, about(option.due_on_day_one), f"It covers {listed}.")


def _locked_in(option: Option) -> Tile:
    plans, detail = option.plans[option.plans["year"] == 1], "Nothing more is committed."
    if len(plans):
        terms = " or ".join(map(str, sorted(set(plans["term_years"]))))
        detail = (
            "What is due on day one, and any later payments for Savings Plans of "
            f"{about(plans['yearly'].sum())} a year, on a {terms}-year term."
        )
    return Tile("Locked in", about(option.locked_in) if option.locked_in else "Nothing", detail)


def _waits(option: Option) -> Tile:
    logged, planned = (
        duration(each.p95_hours * HOUR) for each in (option.waits.logged, option.waits.planned)
    )
    return Tile("Waits", planned, f"19 jobs in 20 start within that, against {logged} in the log.")


def decision_brief(decision: Decision) -> Brief:
    option, finance = decision.distinct[decision.recommended], decision.config.finance
    recommendation, reason = _verdict(decision)
    rate, growth = decision.discount_rate, finance.growth
    basis = [f"Later years are discounted at {share(rate)}." if rate else "Later years are not discounted."]
    if growth.cpu or growth.gpu:
        basis.append(f"Each year, work grows by {share(growth.cpu)} on CPUs and {share(growth.gpu)} on GPUs.")
    else:
        basis.append("Work stays at the log's level.")
    if finance.tax:
        basis.append(f"AWS's charges include {share(finance.tax)} tax.")
    codes = {finding.code for finding in decision.findings}
    risks = [
        Tile(point["input"], movement(point, decision), f"Then {WAYS[point['winner']]} would cost less.")
        for point in records(decision.switch_points[:3])
    ]
    return Brief(
        title=titled("Own, rent or both", decision.config),
        scope=f"From {duration(decision.period.hours * HOUR)} of work · {decision.prices.region} prices of "
        f"{decision.prices.as_of}, in {currency_name()}",
        recommendation=recommendation,
        reason=reason,
        lead=f"Over {horizon(decision)}, {WAYS[decision.recommended]} would cost about",
        figure=about(option.present_cost),
        unit="in today's money",
        detail=" ".join(basis),
        options_title=f"The options over {horizon(decision)}, in today's money",
        options=[_bar(name, decision) for name in decision.options],
        tiles=[_day_one(option), _locked_in(option), _waits(option)],
        risks=risks,
        cautions=[Caution(text) for text in dict.fromkeys(v for k, v in _FOR_EVERYONE.items() if k in codes)],
        synthetic=decision.synthetic,
    )


def operator_notes(decision: Decision) -> list[Caution]:
    reasons = [f"{NAMES[name]}: {reason}" for name, reason in decision.reasons.items()]
    return [Caution(text) for text in (*reasons, *decision.warnings)]
