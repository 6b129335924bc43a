"""Who pays: each cost centre's share of the work, year by year."""

import re
from collections.abc import Mapping
from fnmatch import translate
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.analyses.report.job_costs import job_cost
from pipeline.costing.demand.jobs import Jobs
from pipeline.costing.scenario import Scenario
from pipeline.settings import Config
from pipeline.support.arrays import Array, batches, ratio
from pipeline.support.errors import HpccostError
from pipeline.tables import read_csv

UNMATCHED = "(no cost centre)"
MAX_PATTERNS = 20_000
_SCHEMA = pa.schema([("pattern", pa.string()), ("name", pa.string())])


def read_cost_centers(config: Config) -> dict[str, str]:
    """Names by pattern, in the order given."""
    given, found = config.site.cost_centers or {}, dict[str, str]()
    if not isinstance(given, str):
        return dict(given)
    for rows in read_csv(Path(given), _SCHEMA, _SCHEMA.names):
        cells = [pc.utf8_trim_whitespace(rows.column(name).fill_null("")) for name in _SCHEMA.names]
        for name, column in zip(_SCHEMA.names, cells, strict=True):
            rows.refuse(pc.equal(column, ""), name, "is empty.")
        for pattern, name in zip(*(column.to_pylist() for column in cells), strict=True):
            if found.setdefault(pattern.lower(), name) != name:
                raise HpccostError(f"{given} gives {pattern} to two cost centres. List each pattern once.")
        if len(found) > MAX_PATTERNS:
            raise HpccostError(f"{given} has over {MAX_PATTERNS:,} patterns. A * matches many names at once.")
    return found


def center_shares(cloud: Scenario, centers: Mapping[str, str]) -> pd.DataFrame:
    """A row for each centre and a column for each year, which sums to 1. `cloud` rents all of the first year."""
    finance, jobs = cloud.config.finance, cloud.jobs
    if not centers:
        return pd.DataFrame(columns=range(finance.years), dtype=float)
    growth = np.where(jobs.count("num_gpus") > 0, finance.growth.gpu, finance.growth.cpu)
    weights = _cost_by_kind(cloud)[:, None] * (1 + growth[:, None]) ** np.arange(finance.years)
    names = np.array([*centers.values(), UNMATCHED], object)
    sums = pd.DataFrame(weights).groupby(names[_first_match(jobs, list(centers))]).sum()
    sums = sums.reindex(list(dict.fromkeys(names)), fill_value=0.0)
    return (sums / sums.sum()).sort_values(0, ascending=False, kind="stable")


def _first_match(jobs: Jobs, patterns: list[str]) -> Array:
    """By kind of job, the first pattern that its project, queue or user matches; one past the last for none."""
    lowered, none = [pattern.lower() for pattern in patterns], len(patterns)
    exact = {pattern: at for at, pattern in reversed(list(enumerate(lowered)))}
    globs = [(at, re.compile(translate(text))) for at, text in enumerate(lowered) if set(text) & set("*?[")]

    def first(name: str) -> int:
        return min(exact.get(name, none), next((at for at, glob in globs if glob.match(name)), none))

    matches = []
    for column in ("project", "queue", "user"):
        codes, names = jobs.labels(column)
        matches.append(np.array([first(name.lower()) for name in names])[codes])
    return np.asarray(np.min(matches, axis=0))


def _cost_by_kind(cloud: Scenario) -> Array:
    """Shares of the instance bill. Work that no instance runs counts at the others' cost per core-hour."""
    jobs = cloud.jobs
    cost, rented_hours, other_hours = np.zeros((3, len(jobs.kinds)))
    for rows in batches(len(jobs)):
        charged, hours = cloud.usage.charges(rows), jobs.core_hours(cloud.period, rows)
        rented = charged.offer < cloud.offers.unpriced
        np.add.at(cost, jobs.kind[rows], job_cost(cloud, charged))
        np.add.at(rented_hours, jobs.kind[rows], hours * rented)
        np.add.at(other_hours, jobs.kind[rows], hours * ~rented)
    return np.asarray(cost + other_hours * (float(ratio(cost.sum(), rented_hours.sum())) or 1))
