"""Results as they may be written down: always without paths and host names, on request without any name.

What may appear at all is listed: settings in `settings/public.py`, and fields and columns in `summary.py`.
Text from a ledger or a price file can hold anything, so anonymous output replaces it whole.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from itertools import compress
from pathlib import PurePath

import pandas as pd

from instance_types.provenance import EMBEDDED, UNDATED
from pipeline.analyses.deployment import gpu_classes
from pipeline.analyses.owning.cost_centers import UNMATCHED
from pipeline.analyses.owning.results import Decision, Option
from pipeline.analyses.results import HEADLINE_WAY, Comparison, PriceSource, Report
from pipeline.aws.parallelcluster import Deployment, JobRule
from pipeline.costing.demand.period import HOUR, HOURS_PER_YEAR, Span
from pipeline.jobs.columns import FAILED_STATES, RETRIED_STATES
from pipeline.jobs.ledger import Assumption, Ledger
from pipeline.render.content.sentences import cash_label
from pipeline.settings import Config, flatten, to_dict
from pipeline.settings.public import HIDDEN, public_part
from pipeline.settings.window import epoch_seconds, utc_text

PUBLIC_BREAKDOWNS = ("hardware", "family", "instance_type", "hosts", "memory", "runtime")
PUBLIC_STATES = FAILED_STATES | RETRIED_STATES | {"COMPLETED", "CANCELLED", "RUNNING", "SUSPENDED"}
HIDDEN_ASSUMPTION = "The logs left this open, so it was assumed while parsing. The details are hidden."
HIDDEN_PRICE_NOTES = "The notes on these prices are hidden."

HideDate = Callable[[str], str]


@dataclass(frozen=True, repr=False)
class AnonymousReport(Report):
    """Its times are seconds since the start of the period's first hour."""


def relative_text(seconds: float) -> str:
    day, rest = divmod(int(seconds), 24 * HOUR)
    return f"day {day + 1} {rest // HOUR:02}:{rest % HOUR // 60:02}"


def time_text(report: Report, seconds: float) -> str:
    """A time as files record it."""
    return relative_text(seconds) if isinstance(report, AnonymousReport) else utc_text(seconds)


def without_paths(report: Report) -> Report:
    """Files by base name, and no pattern of paths or hosts."""
    if ledger := report.ledger:
        ledger = replace(ledger, files=tuple(replace(f, path=PurePath(f.path).name) for f in ledger.files))
    return replace(report, config=_config_without_paths(report.config), ledger=ledger)


def comparison_without_paths(comparison: Comparison) -> Comparison:
    configs = {name: _config_without_paths(config) for name, config in comparison.configs.items()}
    differences = _without_values(
        comparison.differences, ("site.clusters", "site.host_cores", "site.cost_centers")
    )
    for name, config in configs.items():
        if "prices.catalog" in differences.index and config.prices.catalog:
            differences.loc["prices.catalog", name] = config.prices.catalog
    return replace(comparison, differences=differences, configs=configs)


def anonymized(report: Report) -> AnonymousReport:
    """The same figures with no name from the site, and with times counted from the period's start."""
    origin, period, ledger = float(report.period.grid[0]), report.period, report.ledger

    def relative(date: str) -> str:
        return relative_text(epoch_seconds(date, report.config.site.timezone, "date") - origin)

    def shifted(spans: Iterable[Span]) -> tuple[Span, ...]:
        return tuple((start - origin, end - origin) for start, end in spans)

    start, end = period.start - origin, period.end - origin
    # The regions near the site would tell where it is.
    public = [finding.code != "near_regions" for finding in report.findings]
    others = _other_costs([report.config])
    lines = (
        replace(line, label=others[line.label]) if line.key == "other" else line for line in report.bill.lines
    )
    hidden = replace(
        report,
        near_regions=None if report.near_regions is None else report.near_regions[:0],
        findings=tuple(compress(report.findings, public)),
        warnings=tuple(compress(report.warnings, public)),
        config=_anonymous_config(report.config, relative),
        prices=_anonymous_prices(report.prices, report.config),
        ledger=ledger and _anonymous_ledger(ledger, relative),
        assumptions=_anonymous_assumptions(report.assumptions, ledger) if ledger else report.assumptions,
        period=replace(
            period, start=start, end=end, excluded=shifted(period.excluded), silences=shifted(period.silences)
        ),
        hourly=report.hourly.assign(hour=period.kept),
        monthly=_undated_months(report),
        bill=replace(report.bill, lines=tuple(lines)),
        licenses=_aliased({"licence": report.licenses}, report)["licence"],
        breakdowns=_aliased(report.breakdowns, report),
        waits_by_queue=_aliased({"queue": report.waits_by_queue}, report)["queue"],
        rightsizing=report.rightsizing
        and replace(report.rightsizing, by=_aliased(report.rightsizing.by, report)),
    )
    return AnonymousReport(**{field.name: getattr(hidden, field.name) for field in fields(Report)})


def anonymized_deployment(deployment: Deployment) -> Deployment:
    """Without the site's names for its queues, projects, licences and GPUs."""
    job_rules = (JobRule((), (), ()),) * len(deployment.rules.job_rules)
    rules = replace(deployment.rules, spot_queues=(), gpu_classes=gpu_classes(()), job_rules=job_rules)
    return replace(deployment, rules=rules, licenses={})


def anonymized_comparison(comparison: Comparison) -> Comparison:
    """With no name or date from the site. The caller has numbered the scenarios."""
    configs, prices, private = {}, {}, set[str]()
    for name, config in comparison.configs.items():
        configs[name] = _anonymous_config(config, lambda date: HIDDEN)
        prices[name] = _anonymous_prices(comparison.prices[name], config)
        given, shown = flatten(to_dict(config)), flatten(to_dict(configs[name]))
        changed = (key for key in given if key not in shown or given[key] != shown[key])
        private |= {".".join(key.split(".")[:2]) for key in changed}
    differences = _without_values(comparison.differences, sorted(private))
    scenarios = comparison.scenarios.assign(price_date=[each.as_of for each in prices.values()])
    bills = comparison.bills.rename(_other_costs(comparison.configs.values()))
    return replace(
        comparison, scenarios=scenarios, bills=bills, differences=differences, configs=configs, prices=prices
    )


def _other_costs(configs: Iterable[Config]) -> dict[str, str]:
    """An alias for each name in cloud.other."""
    names = dict.fromkeys(name for config in configs for name in config.cloud.other)
    return {name: f"other cost {n}" for n, name in enumerate(names, 1)}


def _undated_months(report: Report) -> pd.DataFrame:
    """Twelfths of a year from the period's start: the lengths of calendar months would date the log."""
    period, hourly = report.period, report.hourly
    hours = pd.DataFrame(
        {"hours": period.hour_shares, "instance_hours": hourly["instances"] * period.hour_shares}
    )
    table = (
        hours.assign(cost=hourly[f"{HEADLINE_WAY}_cost"]).groupby(period.kept * 12 // HOURS_PER_YEAR).sum()
    )
    return table.rename(lambda index: f"month {index + 1:.0f}").reset_index(names="month")


def anonymized_decision(decision: Decision) -> Decision:
    """With kinds of node, cost centres and the site's own lines numbered."""
    config, new = _anonymous_config(decision.config, lambda date: HIDDEN), decision.config.new_cluster
    kinds = {node.name: f"kind {n}" for n, node in enumerate(new.nodes if new else (), 1)}
    names = _other_costs([decision.config]) | kinds
    if config.new_cluster:
        nodes = zip(config.new_cluster.nodes, kinds.values(), strict=True)
        renamed = tuple(replace(node, name=name) for node, name in nodes)
        config = replace(config, new_cluster=replace(config.new_cluster, nodes=renamed))

    def hidden(option: Option) -> Option:
        rows = tuple(replace(row, name=names.get(row.name or "")) for row in option.rows)
        return replace(
            option,
            rows=rows,
            labels=tuple(cash_label(row) for row in rows),
            nodes={kinds[name]: count for name, count in option.nodes.items()},
            bought_by_year={kinds[name]: counts for name, counts in option.bought_by_year.items()},
        )

    centers = [name for name in decision.center_shares.index if name != UNMATCHED]
    return replace(
        decision,
        config=config,
        options={name: option and hidden(option) for name, option in decision.options.items()},
        center_shares=decision.center_shares.rename(
            {name: f"centre {n}" for n, name in enumerate(centers, 1)}
        ),
        prices=_anonymous_prices(decision.prices, decision.config),
    )


def _without_values(differences: pd.DataFrame, settings: Iterable[str]) -> pd.DataFrame:
    """One row for each of these settings, which says only where it departs from the base."""
    differences = differences.copy()
    for setting in settings:
        if private := [key for key in differences.index if f"{key}.".startswith(f"{setting}.")]:
            values = differences.loc[private]
            departs = values.ne(values.iloc[:, 0], axis=0).any()
            differences = differences.drop(private)
            differences.loc[setting] = departs.map({False: HIDDEN, True: f"other values, {HIDDEN}"})
    return differences


def _config_without_paths(config: Config) -> Config:
    site, catalog = config.site, config.prices.catalog
    host_cores = {f"{HIDDEN} {n}": cores for n, cores in enumerate(site.host_cores.values(), 1)}
    site = replace(site, clusters=dict.fromkeys(site.clusters, HIDDEN), host_cores=host_cores)
    if isinstance(site.cost_centers, str):
        site = replace(site, cost_centers=PurePath(site.cost_centers).name)
    prices = replace(config.prices, catalog=catalog and PurePath(catalog).name)
    return replace(config, site=site, prices=prices, files=())


def _anonymous_config(config: Config, hide: HideDate) -> Config:
    shown: Config = public_part(replace(config, files=()))
    asked, gpus = config.workload, config.site.gpus
    window = replace(
        shown.workload,
        starttime=asked.starttime and hide(asked.starttime),
        endtime=asked.endtime and hide(asked.endtime),
        exclude=tuple((hide(start), hide(end)) for start, end in asked.exclude),
    )
    site = replace(shown.site, gpus=gpus) if gpus == "none" else shown.site  # a choice, not a name
    return replace(shown, workload=window, site=site)


def _anonymous_prices(prices: PriceSource, config: Config) -> PriceSource:
    """Notes name instance types, which are AWS's own unless the prices are the site's."""
    source = prices.source if prices.source == EMBEDDED else "a price file"
    notes = (HIDDEN_PRICE_NOTES,) if config.prices.catalog and prices.notes else prices.notes
    dated = prices.as_of == UNDATED or prices.as_of.replace("-", "").isdigit()
    return PriceSource(prices.region, prices.as_of if dated else f"a {HIDDEN} date", source, notes)


def _anonymous_assumptions(assumptions: Iterable[Assumption], ledger: Ledger) -> tuple[Assumption, ...]:
    stored = {entry.text for entry in ledger.assumptions}
    return tuple(replace(a, text=HIDDEN_ASSUMPTION) if a.text in stored else a for a in assumptions)


def _anonymous_ledger(ledger: Ledger, hide: HideDate) -> Ledger:
    numbered = enumerate(ledger.files, 1)
    return replace(
        ledger,
        files=tuple(replace(f, path=f"file {n}", sidecar=None, note=f.note and HIDDEN) for n, f in numbered),
        assumptions=_anonymous_assumptions(ledger.assumptions, ledger),
        starttime=ledger.starttime and hide(ledger.starttime),
        endtime=ledger.endtime and hide(ledger.endtime),
    )


def _aliased(frames: Mapping[str, pd.DataFrame], report: Report) -> dict[str, pd.DataFrame]:
    """Names are numbered as in the report's breakdowns, by cost, so the order says nothing about the spelling."""
    shown = dict(frames)
    for kind in frames.keys() - PUBLIC_BREAKDOWNS:
        kept = {"", *(PUBLIC_STATES if kind == "state" else ())}
        names = dict.fromkeys([*report.breakdowns.get(kind, frames[kind])["name"], *frames[kind]["name"]])
        aliases = {name: f"{kind} {n}" for n, name in enumerate((n for n in names if n not in kept), 1)}
        shown[kind] = frames[kind].assign(name=[aliases.get(name, name) for name in frames[kind]["name"]])
    return shown
