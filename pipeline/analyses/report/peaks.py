"""The most that runs at one moment: vCPUs by AWS quota, and instances by type."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from pipeline.aws.quotas import HEADROOM, quota_of
from pipeline.costing.placement.offers import type_row
from pipeline.costing.scenario import Scenario
from pipeline.support.arrays import Array, batches

_ZERO = 1 << 29  # an event is one integer: its second, and its change with this added


def peak_levels(scenario: Scenario, group: Array, weight: Array) -> Array:
    """By group of offers, to the second: the largest sum of `weight` over instances. Group -1 is left out."""
    events: list[list[Array]] = [[] for _ in range(group.max() + 1)]
    included = replace(scenario.period, start=-math.inf, end=math.inf)
    for batch in scenario.fleet.leases():
        of_lease = group.take(batch.offer)
        if included.excluded:
            of_lease = np.where(included.seconds_between(batch.start, batch.end) > 0, of_lease, -1)
        change = (batch.count * weight.take(batch.offer)).clip(0, _ZERO - 1).astype(np.int64)
        # Sorted, stops come before launches of the same second.
        starts = (np.rint(batch.start).astype(np.int64) << 30) + _ZERO + change
        stops = (np.rint(batch.end.clip(0, 2**32)).astype(np.int64) << 30) + _ZERO - change
        for index in np.flatnonzero(np.bincount(of_lease + 1)[1:]).tolist():
            events[index] += [starts[of_lease == index], stops[of_lease == index]]
    peaks = np.zeros(len(events), np.int64)
    for index, parts in enumerate(events):
        ordered, level = np.concatenate(parts or [np.zeros(0, np.int64)]), 0
        parts.clear()
        ordered.sort()
        for rows in batches(len(ordered)):
            levels = level + ((ordered[rows] & (2 * _ZERO - 1)) - _ZERO).cumsum()
            peaks[index], level = max(peaks[index], levels.max()), levels[-1]
    return peaks


def quotas(scenario: Scenario) -> pd.DataFrame:
    offers = scenario.offers
    of_offer = [quota_of(name, spot=spot) for spot in (False, True) for name in offers.names]
    groups = sorted(set(of_offer))
    group = np.array([*map(groups.index, of_offer), -1, -1])
    peaks = Counter(
        dict(zip(groups, peak_levels(scenario, group, offers.by_offer(offers.vcpus)).tolist(), strict=True))
    )
    head = scenario.config.cloud.head_node
    if vcpus := type_row(scenario.catalog, head.instance_type or "").get("vcpus"):
        peaks[quota_of(str(head.instance_type).lower(), spot=False)] += head.count * vcpus
    rows = [
        (quota.name, quota.spot, peak, quota.default_vcpus, wanted if wanted > quota.default_vcpus else 0)
        for quota, peak in peaks.items()
        if (wanted := math.ceil(peak * (1 + HEADROOM)))
    ]
    table = pd.DataFrame(rows, columns=["quota", "spot", "peak_vcpus", "default_vcpus", "request_vcpus"])
    return table.sort_values("peak_vcpus", ascending=False, kind="stable", ignore_index=True)


def pools_to_set_up(scenario: Scenario) -> pd.DataFrame:
    """Every offer that the fleet launches, dearest first."""
    offers, priced = scenario.offers, scenario.priced
    peaks = peak_levels(scenario, np.append(np.arange(offers.unpriced), [-1, -1]), np.ones(len(offers.price)))
    used = np.flatnonzero(peaks)
    types = used % len(offers)
    physical = scenario.catalog.table.to_pandas().set_index("instance_type")["cores"]
    names = [offers.names[row] for row in types]
    table = pd.DataFrame(
        {
            "instance_type": names,
            "spot": offers.is_spot(used),
            "efa": offers.efa[types],
            "gpus": offers.gpus[types].astype(int),
            "smt": offers.vcpus[types] > physical[names].to_numpy(),
            "peak_instances": peaks[used],
            "cost": (priced.usage.hours_by_offer * priced.effective_price)[used],
        }
    )
    return table.sort_values("cost", ascending=False, kind="stable", ignore_index=True)
