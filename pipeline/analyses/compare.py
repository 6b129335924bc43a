"""Several configs priced on one job table."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pipeline.analyses import ways
from pipeline.analyses.design import recommend
from pipeline.analyses.report.cautions import about_the_config, about_the_log
from pipeline.analyses.report.on_prem import staying_cost
from pipeline.analyses.report.unpriced import tally_jobs
from pipeline.analyses.results import MAX_UNPRICED_SHARE, Bill, Comparison, PriceSource
from pipeline.costing.findings import Finding, Say, found
from pipeline.costing.scenario import Scenario
from pipeline.settings import Config, flatten, to_dict
from pipeline.support.arrays import ratio, threads
from pipeline.support.errors import HpccostError
from pipeline.support.progress import Progress


@dataclass(frozen=True)
class _Entry:
    """What is kept of a scenario, whose arrays may be large."""

    row: dict[str, Any]
    bill: Bill
    prices: PriceSource
    cautions: list[Finding]


def compare_configs(
    base: Scenario, configs: Mapping[str, Config], say: Say, progress: Progress
) -> Comparison:
    """`base` has the first of `configs`."""

    def price(name: str) -> _Entry:
        nonlocal base
        try:
            scenario = recommend(base.vary(configs[name]))
            base = scenario if name == first else base
            return _entry(scenario, say)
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
        bills=pd.concat(lines, axis=1, sort=False),
        differences=_differences(configs),
        configs=configs,
        prices={name: entry.prices for name, entry in entries.items()},
        synthetic=bool(base.ledger and base.ledger.synthetic),
        warnings=tuple(map(say, findings)),
    )


def _entry(scenario: Scenario, say: Say) -> _Entry:
    config, tally, commitments = scenario.config, tally_jobs(scenario, say), scenario.priced.commitments
    row = {
        "yearly": scenario.yearly,
        "cost": scenario.cost,
        **{way: priced.cost for way, priced in ways.ways(scenario).items()},
        "commitment_per_hour": commitments and commitments.total,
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
    return _Entry(
        row, ways.bill(scenario, say), ways.price_source(scenario), list(about_the_config(scenario))
    )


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
