"""Facts that the config supplies where logs are silent. Both stages apply them, by these functions."""

import re
from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.jobs.ledger import Assumption
from pipeline.settings.model import GpuRule, Site

_NEGATED = re.compile(r"(?<![a-z])non?[-_]?gpu")


def host_counts(jobs: pa.Table, site: Site) -> NDArray[Any]:
    """Hosts per job; where the log does not say, as many as its cores fill."""
    per_host = jobs["cores_per_host"].fill_null(site.cores_per_host).to_numpy()
    logged = jobs["num_hosts"].fill_null(0).to_numpy()
    return np.asarray(np.where(logged > 0, logged, -(-jobs["num_cores"].to_numpy() // per_host)))


def clusters_with_gpus(jobs: pa.Table) -> set[str | None]:
    """The clusters in which some job has a GPU."""
    return set(jobs["cluster"].filter(pc.greater(jobs["num_gpus"], 0)).unique().to_pylist())


def assume_gpus(jobs: pa.Table, site: Site, recorded: Collection[str | None]) -> pa.Table:
    """Apply `site.gpus`. `recorded` is `clusters_with_gpus` over the whole table, which `auto` leaves alone.

    `none` and a map first take back what an earlier pass assumed, so a table can be priced either way.
    A map also reaches logs that record some GPUs: it fills in a missing count or model.
    """
    count = jobs["num_gpus"].fill_null(0).to_numpy()
    assumed = jobs["gpus_assumed"].fill_null(False).to_numpy()
    model = jobs["gpu_model"].cast(pa.string())
    if site.gpus == "auto":
        rules, columns = {"*gpu*": GpuRule(1, None)}, ["queue", "partition"]
        open_jobs = _where(jobs["cluster"], lambda name: name not in recorded)
    else:
        rules = {} if isinstance(site.gpus, str) else dict(site.gpus)
        columns = ["queue", "partition", "features"]
        count, model = np.where(assumed, 0, count), pc.if_else(assumed, None, model)
        assumed, open_jobs = np.zeros(len(jobs), bool), np.ones(len(jobs), bool)
    for pattern, rule in rules.items():
        if not open_jobs.any():
            break
        matched = open_jobs & np.logical_or.reduce([named(jobs[name], pattern) for name in columns])
        given = matched & (count == 0) & (rule.count > 0)
        count = np.where(given, host_counts(jobs, site) * rule.count, count)
        if rule.model:
            model = pc.if_else(matched & (count > 0), model.fill_null(rule.model), model)
        assumed, open_jobs = assumed | given, open_jobs & ~matched
    changed = {
        "num_gpus": pa.array(count, pa.int32()),
        "gpu_model": model,
        "gpus_assumed": pa.array(assumed, mask=~assumed),
    }
    return pa.table({name: changed.get(name, jobs[name]) for name in jobs.column_names})


def gpu_assumption(jobs: int, site: Site) -> Assumption:
    how = (
        "jobs in a queue or partition with gpu in its name were given one per host"
        if site.gpus == "auto"
        else "jobs were given the GPUs that the config names for their queue, partition or feature"
    )
    return Assumption("site.gpus", f"The log records no GPU count, so {how}.", jobs)


def named(column: pa.ChunkedArray, pattern: str) -> NDArray[np.bool_]:
    def matches(text: str | None) -> bool:
        names = (text or "").lower().split(",")
        if pattern == "*gpu*":  # a queue called nogpu or non-gpu says the opposite
            names = [name for name in names if not _NEGATED.search(name)]
        return any(name and fnmatchcase(name, pattern.lower()) for name in names)

    return _where(column, matches)


def _where(column: pa.ChunkedArray, test: Callable[[str | None], bool]) -> NDArray[np.bool_]:
    """Run `test` once per distinct value."""
    chosen = pa.array([value for value in column.unique().to_pylist() if test(value)], pa.string())
    return np.asarray(pc.is_in(column, chosen))
