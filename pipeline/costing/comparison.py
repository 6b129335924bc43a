"""Several configs priced on one job table."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from instance_types import Catalog
from pipeline.costing.arrays import ratio, threads
from pipeline.costing.bill import cloud_bill, owned_cores
from pipeline.costing.owning import yearly_cost
from pipeline.costing.result import Bill, Comparison
from pipeline.costing.selection import select
from pipeline.costing.study import study, unpriced_by_shape
from pipeline.costing.workload import Workload
from pipeline.errors import HpccostError
from pipeline.jobs.ledger import Ledger
from pipeline.progress import Progress
from pipeline.settings import Config, flatten, to_dict


def compare_configs(
    workload: Workload,
    ledger: Ledger | None,
    configs: Mapping[str, Config],
    catalogs: Mapping[str, Catalog],
    progress: Progress,
) -> Comparison:
    def price(name: str) -> tuple[dict[str, Any], Bill]:
        try:
            return _scenario(workload, ledger, catalogs[name], configs[name])
        except HpccostError as error:
            raise HpccostError(f"Scenario {name}: {error}") from error

    rows, bills = [], {}
    with threads() as pool:
        for name, (row, bill) in zip(configs, pool.map(price, configs), strict=True):
            rows.append({"name": name, **row})
            bills[name] = bill
            progress("Pricing scenarios", len(rows), len(configs))
    scenarios = pd.DataFrame(rows)
    # Periods may differ, so years are compared where every scenario has one.
    basis = "yearly" if scenarios["yearly"].notna().all() else "cost"
    totals = scenarios[basis].to_numpy(float)
    scenarios.insert(3, "change_share", ratio(totals - totals[0], totals[0]))
    lines = {
        name: pd.Series({line.label: getattr(line, basis) for line in bill.lines}, dtype=float)
        for name, bill in bills.items()
    }
    return Comparison(
        scenarios=scenarios.drop(columns="jobs"),
        bills=pd.concat(lines, axis=1, sort=False),
        differences=_differences(configs),
        configs=configs,
        synthetic=bool(ledger and ledger.synthetic),
        warnings=tuple(_warnings(scenarios, configs)),
    )


def _scenario(
    workload: Workload, ledger: Ledger | None, catalog: Catalog, config: Config
) -> tuple[dict[str, Any], Bill]:
    base = study(select(workload, ledger, config), catalog, config)
    bill = cloud_bill(base.headline, catalog, config)
    missed_jobs, missed_hours, core_hours = unpriced_by_shape(base.matching, base.fleet, base.period)
    commitments = base.headline.commitments
    row = {
        "yearly": bill.yearly,
        "cost": bill.cost,
        **{way: priced.cost for way, priced in base.ways.items()},
        "commitment_per_hour": commitments and commitments.total,
        "jobs": len(base.matching.jobs),
        "unpriced_jobs": int(missed_jobs.sum()),
        "unpriced_core_hour_share": float(ratio(missed_hours.sum(), core_hours)),
        "period_hours": base.period.hours,
        "on_prem_yearly": config.on_prem and yearly_cost(config.on_prem),
        "price_date": catalog.as_of,
    }
    return row, bill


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


def _warnings(scenarios: pd.DataFrame, configs: Mapping[str, Config]) -> Iterator[str]:
    if any(owned_cores(config) and config.on_prem is None for config in configs.values()):
        yield "A scenario with owned nodes and no on_prem section is billed only for the work that bursts."
    if scenarios["yearly"].isna().any():
        yield "The log covers under seven days: costs are for the period, and no commitment is sized."
    if scenarios["unpriced_jobs"].nunique() > 1:
        yield "The scenarios leave different jobs unpriced. One that prices less work looks cheaper than it is."
    if scenarios["jobs"].nunique() > 1:
        yield "The scenarios' filters or windows select different jobs, so their costs are not for the same work."
