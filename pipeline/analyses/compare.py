"""Several configs priced on one job table."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from instance_types import Catalog
from pipeline.analyses.report.cautions import about_the_config, about_the_log
from pipeline.analyses.report.series import period_with_silences
from pipeline.analyses.report.unpriced import tally_jobs
from pipeline.analyses.results import Bill, Comparison
from pipeline.costing.demand.jobs import Workload
from pipeline.costing.demand.selection import select
from pipeline.costing.finance.bill import owned_cores
from pipeline.costing.finance.owning import yearly_cost
from pipeline.costing.scenario import Study, price_source, study
from pipeline.jobs.ledger import Ledger
from pipeline.settings import Config, flatten, to_dict
from pipeline.support.arrays import ratio, threads
from pipeline.support.errors import HpccostError
from pipeline.support.progress import Progress

_SILENCES = "Almost nothing ran on some days, which lowers the yearly figures. hpccost report lists them."


def compare_configs(
    workload: Workload,
    ledger: Ledger | None,
    configs: Mapping[str, Config],
    catalogs: Mapping[str, Catalog],
    progress: Progress,
) -> Comparison:
    about_the_base: list[str] = []
    about_each: dict[str, list[str]] = {}

    def price(name: str) -> tuple[dict[str, Any], Bill]:
        try:
            priced = study(select(workload, ledger, configs[name]), catalogs[name], configs[name])
            if name == next(iter(configs)):
                about_the_base.extend(about_the_log(priced, ledger))
                if period_with_silences(priced).silences:
                    about_the_base.append(_SILENCES)
            about_each[name] = list(about_the_config(priced))
            return _scenario(priced)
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
    same_jobs = np.isclose(scenarios.pop("core_hours"), rows[0]["core_hours"], rtol=1e-6)
    scenarios["same_work"] = same_jobs & (scenarios.pop("free_cores") == rows[0]["free_cores"])
    lines = {
        name: pd.Series({line.label: getattr(line, basis) for line in bill.lines}, dtype=float)
        for name, bill in bills.items()
    }
    return Comparison(
        scenarios=scenarios,
        bills=pd.concat(lines, axis=1, sort=False),
        differences=_differences(configs),
        configs=configs,
        prices={name: price_source(catalogs[name], config) for name, config in configs.items()},
        synthetic=bool(ledger and ledger.synthetic),
        warnings=(
            *_warnings(scenarios, same_jobs.all()),
            *_by_scenario({name: about_each[name] for name in configs}),
            *about_the_base,
        ),
    )


def _scenario(base: Study) -> tuple[dict[str, Any], Bill]:
    config, catalog, tally = base.config, base.catalog, tally_jobs(base)
    bill = base.bill(base.headline)
    commitments = base.headline.commitments
    row = {
        "yearly": bill.yearly,
        "cost": bill.cost,
        **{way: priced.cost for way, priced in base.ways.items()},
        "commitment_per_hour": commitments and commitments.total,
        "core_hours": tally.core_hours,
        "free_cores": 0 if config.on_prem else owned_cores(config),
        "unpriced_jobs": tally.counts.unpriced,
        "unpriced_core_hour_share": tally.counts.unpriced_core_hour_share,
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


def _by_scenario(warnings: Mapping[str, list[str]]) -> Iterator[str]:
    for text in dict.fromkeys(text for texts in warnings.values() for text in texts):
        names = [name for name, texts in warnings.items() if text in texts]
        yield text if len(names) == len(warnings) else f"In {', '.join(names)}: {text}"


def _warnings(scenarios: pd.DataFrame, same_jobs: bool) -> Iterator[str]:
    if scenarios["yearly"].isna().any():
        yield "Costs are for the period, not a year, since it is under seven days in at least one scenario."
    if scenarios["unpriced_jobs"].nunique() > 1:
        yield "The scenarios leave different jobs unpriced. One that prices less work looks cheaper than it is."
    if not same_jobs:
        yield "The scenarios' filters or windows select different jobs, so their costs are not for the same work."
