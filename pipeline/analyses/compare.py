"""Several configs priced on one job table."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from instance_types.provenance import is_over_a_year_old
from pipeline.analyses import ways
from pipeline.analyses.design import recommend
from pipeline.analyses.report.cautions import about_the_config, about_the_log
from pipeline.analyses.report.on_prem import staying_cost
from pipeline.analyses.report.unpriced import tally_jobs
from pipeline.analyses.results import MAX_UNPRICED_SHARE, Bill, Comparison, PriceSource
from pipeline.aws.savings_plans import obligations
from pipeline.costing.findings import Finding, Say, found
from pipeline.costing.scenario import Scenario
from pipeline.settings import Config, flatten, to_dict
from pipeline.settings.section import changed_keys
from pipeline.settings.validation import check
from pipeline.support.arrays import ratio
from pipeline.support.errors import HpccostError
from pipeline.support.parallel import threads
from pipeline.support.progress import Progress

MAX_CAUSES = 4  # each costs a replay, so beyond this a whole section of settings is one cause
_MONEY_ONLY = ("cloud", "finance", "on_prem", "prices.discount")  # these leave the cluster as it is
_IDLE = ("new_cluster", "optimize", "report", "sensitivity", "site.cost_centers")  # these change no bill


@dataclass(frozen=True)
class _Entry:
    """What is kept of a scenario, whose arrays may be large."""

    row: dict[str, Any]
    bill: Bill
    prices: PriceSource
    cautions: list[Finding]
    risks: tuple[str, ...]
    steps: list[tuple[list[str], Bill]]  # from the base: settings, and the bill once they too are changed


def compare_configs(
    base: Scenario, configs: Mapping[str, Config], say: Say, progress: Progress
) -> Comparison:
    """`base` has the first of `configs`."""

    def price(name: str) -> _Entry:
        nonlocal base
        try:
            scenario = recommend(base.vary(configs[name]))
            base = scenario if name == first else base
            return _entry(scenario, list(_steps(base, scenario, say)), say)
        except HpccostError as error:
            raise HpccostError(f"Scenario {name}: {error}") from error

    first, *others = configs
    entries = {first: price(first)}  # alone, so that the others can start from its stages
    with threads() as pool:
        for name, entry in zip(others, pool.map(price, others), strict=True):
            entries[name] = entry
            progress("Pricing scenarios", len(entries), len(configs))
    table = pd.DataFrame([{"name": name, **entry.row} for name, entry in entries.items()])
    # Periods may differ, so years are compared where every scenario has one.
    basis = "yearly" if table["yearly"].notna().all() else "cost"
    totals = table[basis].to_numpy(float)
    table.insert(3, "change_share", ratio(totals - totals[0], totals[0]))
    core_hours, free_cores = table.pop("core_hours"), table.pop("free_cores")
    same_jobs = np.isclose(core_hours, core_hours[0], rtol=1e-6)
    table["same_work"] = same_jobs & (free_cores == free_cores[0])
    # A scenario must not win by leaving work out or unpriced: a few GPU jobs can be much of a bill.
    unpriced = table["unpriced_core_hour_share"][table["same_work"]]
    contenders = table.loc[unpriced.index[unpriced <= unpriced.min() + 1e-9]]
    lines = {
        name: pd.Series({line.label: getattr(line, basis) for line in entry.bill.lines}, dtype=float)
        for name, entry in entries.items()
    }
    ranking = contenders[["name", basis]].set_axis(["name", "cost"], axis=1).assign(is_owning=False)
    staying, whole = (
        table["on_prem_yearly"][0],
        not base.selection.narrowed and unpriced.min() <= MAX_UNPRICED_SHARE,
    )
    if basis == "yearly" and whole and pd.notna(staying):
        ranking.loc[len(table)] = [say(found("compare.staying")), staying, True]
    ranking = ranking.sort_values("cost", kind="stable", ignore_index=True)
    findings = [*_between(entries, same_jobs.all()), *_by_scenario(entries), *about_the_log(base)]
    if base.selection.period.silences:
        findings.append(found("silences"))
    return Comparison(
        scenarios=table,
        contenders=tuple(contenders["name"]),
        cheapest=contenders["name"][contenders[basis].idxmin()],
        ranking=ranking,
        causes=_causes(entries, basis),
        risks={name: entry.risks for name, entry in entries.items()},
        bills=pd.concat(lines, axis=1, sort=False),
        differences=_differences(configs),
        configs=configs,
        prices={name: entry.prices for name, entry in entries.items()},
        synthetic=bool(base.ledger and base.ledger.synthetic),
        warnings=tuple(map(say, findings)),
    )


def _entry(scenario: Scenario, steps: list[tuple[list[str], Bill]], say: Say) -> _Entry:
    config, tally, commitments = scenario.config, tally_jobs(scenario, say), scenario.priced.commitments
    row = {
        "yearly": scenario.yearly,
        "cost": scenario.cost,
        **{way: priced.cost for way, priced in ways.ways(scenario).items()},
        "commitment_per_hour": commitments and commitments.total,
        **_committed(scenario),
        "mean_wait_hours": scenario.waits.planned.mean_hours,
        "p95_wait_hours": scenario.waits.planned.p95_hours,
        "core_hours": tally.core_hours,
        "free_cores": config.placement.owned_cores
        if any(line.owner == "owned" and line.amount is None for line in scenario.lines)
        else 0,
        "unpriced_jobs": tally.counts.unpriced,
        "unpriced_core_hour_share": tally.counts.unpriced_core_hour_share,
        "period_hours": scenario.period.hours,
        "on_prem_yearly": config.on_prem and staying_cost(scenario),
        "price_date": scenario.catalog.as_of,
    }
    cautions, risks = list(about_the_config(scenario)), tuple(_risks(scenario))
    return _Entry(row, ways.bill(scenario, say), ways.price_source(scenario), cautions, risks, steps)


def _committed(scenario: Scenario) -> dict[str, float | None]:
    config = scenario.config
    owed = [each for each in obligations(scenario.priced.advice.commitments, config.savings_plans) if each[0]]
    paid_share = (1 - config.prices.discount) * (1 + config.finance.tax)
    return {
        "term_years": max((years for _, years, _ in owed), default=None),
        "committed_yearly": paid_share * sum(yearly for yearly, _, _ in owed),
        "committed_total": paid_share * sum(yearly * years for yearly, years, _ in owed),
        "upfront": paid_share * sum(yearly * years * share for yearly, years, share in owed),
    }


def _risks(scenario: Scenario) -> Iterator[str]:
    used, types = (
        {scenario.offers.offer_names[offer] for offer in scenario.usage.used},
        scenario.catalog.table,
    )
    arch = dict(zip(types["instance_type"].to_pylist(), types["arch"].to_pylist(), strict=True))
    if any(arch.get(name) == "arm64" for name in used):
        yield "arm"
    if any(name.startswith("hpc") for name in used):
        yield "hpc"
    if is_over_a_year_old(scenario.catalog.as_of):
        yield "old_prices"


def _steps(base: Scenario, goal: Scenario, say: Say) -> Iterator[tuple[list[str], Bill]]:
    """One setting at a time, each on top of the last. One that cannot stand alone joins the next."""
    keys = sorted(key for key in changed_keys(base.config, goal.config) if not key.startswith(_IDLE))
    groups: dict[str, list[str]] = {}
    for key in sorted(keys, key=lambda key: not key.startswith(_MONEY_ONLY)):
        groups.setdefault(key.partition(".")[0] if len(keys) > MAX_CAUSES else key, []).append(key)
    *earlier, last = list(groups.values()) or [[]]
    scenario, pending = base, list[str]()
    for group in earlier:
        pending += group
        config = scenario.config
        for key in pending:
            config = _copied(key, goal.config, config)
        with suppress(HpccostError):
            check(config, scenario.config)
            same_cluster = all(key.startswith(_MONEY_ONLY) for key in pending)
            step = scenario.vary(config) if same_cluster else recommend(scenario.vary(config))
            yield pending, ways.bill(step, say)
            scenario, pending = step, []
    if last:
        yield pending + last, ways.bill(goal, say)


def _copied(key: str, source: Any, into: Any) -> Any:
    name, _, rest = key.partition(".")
    value = getattr(source, name)
    return replace(into, **{name: _copied(rest, value, getattr(into, name)) if rest else value})


def _causes(entries: Mapping[str, _Entry], basis: str) -> pd.DataFrame:
    def amounts(bill: Bill) -> pd.Series:
        lines = [(line.label, getattr(line, basis) or 0.0) for line in bill.lines]
        return pd.DataFrame(lines).groupby(0)[1].sum()

    rows, first = [], amounts(next(iter(entries.values())).bill)
    for name, entry in entries.items():
        before, pending = first, list[str]()
        for keys, bill in entry.steps:
            pending += keys
            if getattr(bill, basis) is not None:  # a step's window may be too short for a year
                moved = (after := amounts(bill)).sub(before, fill_value=0)
                rows.append((name, tuple(pending), float(moved.sum()), moved.abs().idxmax()))
                before, pending = after, []
    return pd.DataFrame(rows, columns=["name", "settings", "change", "line"])


def _differences(configs: Mapping[str, Config]) -> pd.DataFrame:
    settings = {name: flatten(to_dict(config)) for name, config in configs.items()}
    table = {}
    for key in dict.fromkeys(key for flat in settings.values() for key in flat):
        values = [flat.get(key) or (0 if flat.get(key) == 0 else None) for flat in settings.values()]
        if any(value != values[0] for value in values):
            given = (flat.get(key) for flat in settings.values())
            table[key] = [
                v if isinstance(v, str) else "not set" if v is None else json.dumps(v) for v in given
            ]
    return pd.DataFrame.from_dict(table, orient="index", columns=list(configs), dtype=str)


def _by_scenario(entries: Mapping[str, _Entry]) -> Iterator[Finding]:
    cautions = [caution for entry in entries.values() for caution in entry.cautions]
    for index, caution in enumerate(cautions):
        if caution not in cautions[:index]:
            names = [name for name, entry in entries.items() if caution in entry.cautions]
            yield caution if len(names) == len(entries) else found("compare.in", names=names, caution=caution)


def _between(entries: Mapping[str, _Entry], same_jobs: bool) -> Iterator[Finding]:
    bills = [entry.bill for entry in entries.values()]
    if any(bill.yearly is None for bill in bills):
        yield found("compare.no_year")
    if len({entry.row["unpriced_jobs"] for entry in entries.values()}) > 1:
        yield found("compare.unlike_unpriced")
    if not same_jobs:
        yield found("compare.unlike_work")
    included = [{line.key for line in bill.lines if line.cost is not None} - {"discount"} for bill in bills]
    if any(keys != included[0] for keys in included):
        yield found("compare.unlike_lines")
