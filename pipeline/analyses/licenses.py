"""How licence tokens are used, and how few would do."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pipeline.costing.demand.period import HOUR
from pipeline.costing.demand.tokens import most_at_once
from pipeline.costing.placement.waits import Waits, planned_wait_seconds, wait_figures
from pipeline.costing.scenario import Scenario
from pipeline.settings.model.finance import License
from pipeline.support.arrays import Array
from pipeline.support.errors import HpccostError

_COLUMNS = [
    "name",
    "jobs",
    "token_hours",
    "peak_tokens",
    "tokens",
    "planned_peak_tokens",
    "utilization",
    "yearly",
]


def stated_licenses(scenario: Scenario) -> list[License]:
    """The config's entry for each feature in the log, or an empty one."""
    stated = {name.lower(): each for name, each in scenario.config.licenses.items()}
    return [stated.get(name.lower(), License()) for name in scenario.tokens.features]


def license_use(scenario: Scenario) -> pd.DataFrame:
    tokens, jobs, period, rows = scenario.tokens, scenario.jobs, scenario.period, []
    if tokens.features:
        runs, hours = (
            scenario.fleet.runs(slice(None)),
            period.seconds_between(*jobs.interval(slice(None))) / HOUR,
        )
        start, end, ran = (
            np.round(runs.start, 1),
            np.round(runs.start + runs.seconds, 1) - 0.5,
            runs.share > 0,
        )
    for feature, (stated, limit) in enumerate(
        zip(stated_licenses(scenario), scenario.token_limits, strict=True)
    ):
        paid = limit * scenario.token_shares[feature]
        held, price = tokens.held(jobs, feature), stated.price_per_token_year
        holds, token_hours = (held > 0) & ran, float(held @ hours)
        peak = int(tokens.logged_peak[feature])
        if scenario.selection.narrowed:
            peak = most_at_once(*jobs.interval(slice(None)), held)
        peaks = peak, limit, most_at_once(start[holds], end[holds], held[holds])
        use = token_hours / max(limit * period.hours, 1), None if price is None else paid * price
        rows.append((tokens.features[feature], int((held > 0).sum()), token_hours, *peaks, *use))
    table = pd.DataFrame(rows, columns=_COLUMNS).assign(enough_tokens=None)
    return table.sort_values("token_hours", ascending=False, kind="stable", ignore_index=True)


def with_tokens(scenario: Scenario, counts: Array) -> Scenario:
    by_feature = zip(scenario.tokens.features, stated_licenses(scenario), counts.tolist(), strict=True)
    logged = {name.lower(): replace(stated, tokens=count) for name, stated, count in by_feature}
    others = {name: each for name, each in scenario.config.licenses.items() if name.lower() not in logged}
    return scenario.vary(replace(scenario.config, licenses=others | logged))


def _mean_in_use(scenario: Scenario) -> Array:
    """By feature. Fewer tokens could never do the work, whatever the waits on a log of this length."""
    tokens, jobs, period = scenario.tokens, scenario.jobs, scenario.period
    seconds = scenario.fleet.runs(slice(None)).seconds * jobs.share_inside(period, slice(None))
    held = [tokens.held(jobs, feature) @ seconds for feature in range(len(tokens.features))]
    return np.asarray(np.array(held) / HOUR / period.hours)


def check_tokens(scenario: Scenario) -> Scenario:
    """Refuse a queue that only grows. Its bill would be for a cluster that cannot run this work."""
    if scenario.config.licenses and scenario.tokens.features and scenario.period.representative:
        by_feature = scenario.tokens.features, stated_licenses(scenario), scenario.token_limits
        for name, stated, limit, needed in zip(*by_feature, _mean_in_use(scenario), strict=True):
            if stated.tokens is not None and needed > 1.02 * limit:
                raise HpccostError(
                    f"licenses.{name}.tokens is {stated.tokens:,}, but its jobs hold {needed / limit:.2f} times "
                    "that on average, so the queue would never empty."
                )
    return scenario


def fewest_tokens(scenario: Scenario) -> Array:
    """By feature: the fewest with which its own jobs meet `placement.max_wait`, up to twice what the site has."""
    tokens, jobs = scenario.tokens, scenario.jobs
    held = [tokens.held(jobs, feature) for feature in range(len(tokens.features))]
    runs = scenario.fleet.runs(slice(None))
    least = np.maximum(np.ceil(_mean_in_use(scenario) - 1e-6), tokens.by_set.max(axis=0))
    low, high = (
        least.astype(int) - 1,
        np.maximum(2 * np.maximum(scenario.token_limits, tokens.logged_peak), least).astype(int),
    )

    def enough(counts: Array) -> Array:
        planned = planned_wait_seconds(jobs, with_tokens(scenario, counts).fleet)
        holders = ((each > 0) & (runs.share > 0) for each in held)
        waits = (
            Waits(wait_figures(jobs.wait_seconds[rows]), wait_figures(planned[rows])) for rows in holders
        )
        return np.array([each.meet(scenario.placement) for each in waits])

    most = high
    while (high - low > 1).any():
        middle = np.where(high - low > 1, (low + high) // 2, high)
        meets = enough(middle)
        low, high = np.where(meets | (middle == high), low, middle), np.where(meets, middle, high)
    # Jobs that hold several features tie them together, so the counts are checked as a whole.
    while (short := ~enough(high) & (high < most)).any():
        high = np.minimum(high + short * np.maximum(high // 20, 1), most)
    return np.asarray(high)
