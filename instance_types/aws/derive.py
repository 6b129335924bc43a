"""Prices that no source lists, worked out from those that one does. Only the snapshot's build uses it.

AWS prices a family in a region at a multiple of its price in the US, and a new family inherits its
predecessor's multiples and discounts.

1. A type is added to a region only where moto lists it as sold. A new family follows its predecessor: c8a
   follows c7a, and g6e follows g5.
2. Its us-east-1 price is its published three-year All Upfront rate, over the predecessor's ratio of that
   rate to on demand. hpc8a is hpc7a plus a tenth, as one source gave it in May 2026.
3. Its price in another region is that, times the predecessor's multiple there.
4. A family with no multiple in a region takes its own from the region's twin, such as Tokyo for Osaka.
   Failing that, it takes the multiple of the family most like it in purpose, chip and multiples elsewhere.
5. Its Spot and plan rates keep the predecessor's discounts in the region, or else those in us-east-1.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from math import log
from statistics import median
from typing import Any, NamedTuple

from instance_types.columns import PLAN_COLUMNS, plan_column
from instance_types.names import family

Row = dict[str, Any]

THREE_YEARS_UPFRONT = plan_column("instance", 3, "all_upfront")
HOME = "us-east-1"
_HPC_HOME = "us-east-2"  # us-east-1 sells no x86 hpc type, and the two regions charge alike

# By the family whose prices they follow. * is each of c, m and r.
_SUCCESSORS = {
    "*7a": "*8a", "*7i": "*8i *7i-flex *8i-flex", "*6id": "*8id", "*6in": "*8in *8ine *8ib", "*6idn": "*8idn *8idb",
    "*7g": "*8g", "*7gd": "*8gd", "c7gn": "c8gn c8gb", "m6in": "m8gn m8gb", "r6in": "r8gn r8gb",
    "m5zn": "m8azn", "x2gd": "x8g", "x2idn": "x8i", "hpc7a": "hpc8a",
    "u-6tb1": "u7i-6tb u7i-8tb u7i-12tb u7in-16tb u7in-24tb u7in-32tb",
    "i4i": "i7i", "i3en": "i7ie", "i4g": "i8g", "is4gen": "i8ge",
    "g5": "g6e g7e", "g6": "g6f gr6f", "p5": "p5en p6-b200 p6-b300",
}  # fmt: skip
PREDECESSOR = {
    new.replace("*", letter): old.replace("*", letter)
    for old, successors in _SUCCESSORS.items()
    for new in successors.split()
    for letter in "cmr"
}
# These were sold in too few regions to show whose multiples they share.
_SPREAD_LIKE = {"g6": "g5", "gr6": "g5", "x2gd": "x2idn", "p4de": "p4d", "p5": "p4d", "p4d": "g5"}
# A country's second region charges what its first does, and Jakarta what Singapore does.
_TWINS = {
    "ap-south-2": "ap-south-1", "ap-northeast-3": "ap-northeast-1", "ap-southeast-3": "ap-southeast-1",
    "ap-southeast-4": "ap-southeast-2", "ca-west-1": "ca-central-1",
}  # fmt: skip
_PURPOSES = {"hpc": "c", "u": "r", "z": "r"}  # whose multiples these letters share
# Graviton and AMD's older chips are sold there at a discount, which says nothing about other regions.
_INDIA = ("ap-south-1", "ap-south-2")


class Patterns:
    """What published rows show about each family."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._rows: dict[tuple[str, str], list[Row]] = defaultdict(list)
        self.home_prices: dict[str, float] = {}
        for row in rows:
            name = row["instance_type"]
            self._rows[family(name), row["region"]].append(row)
            if row["region"] == HOME or (row["region"] == _HPC_HOME and name.startswith("hpc")):
                self.home_prices[name] = row["on_demand"]
        self._multiples: dict[str, dict[str, float]] = defaultdict(dict)
        for (name, region), sizes in self._rows.items():
            known = [row for row in sizes if row["instance_type"] in self.home_prices]
            if known:
                self._multiples[name][region] = median(
                    row["on_demand"] / self.home_prices[row["instance_type"]] for row in known
                )
        self.multiple, self._share = cache(self._multiple), cache(self._share_of_on_demand)

    def model(self, instance_type: str) -> str | None:
        """The published family that a type follows: its own, or else its predecessor."""
        name = family(instance_type)
        return name if name in self._multiples else PREDECESSOR.get(name)

    def home_price(self, instance_type: str, three_year_rate: float) -> float | None:
        """The on-demand price that goes with a three-year All Upfront rate in us-east-1."""
        share = self._share(self.model(instance_type), HOME, THREE_YEARS_UPFRONT)
        return share and three_year_rate / share

    def prices(self, instance_type: str, region: str, home_price: float) -> dict[str, float]:
        """Empty where nothing like the type has a price in the region."""
        model = self.model(instance_type)
        if not (multiple := self.multiple(model, region)):
            return {}
        shares = {"on_demand": 1.0}
        for column in ("spot", *PLAN_COLUMNS):
            found = (self._share(model, where, column) for where in (region, HOME, _HPC_HOME))
            shares[column] = next(filter(None, found), 0)
        return {column: round(home_price * multiple * share, 6) for column, share in shares.items() if share}

    def _share_of_on_demand(self, name: str, region: str, column: str) -> float | None:
        shares = [row[column] / row["on_demand"] for row in self._rows.get((name, region), ()) if row[column]]
        return median(shares) if shares else None

    def _multiple(self, name: str, region: str) -> float | None:
        """The family's own, or else that of the family whose multiples are most like its own elsewhere."""
        own = self._multiples.get(name, {})
        if multiple := own.get(region) or own.get(_TWINS.get(region, "")):
            return multiple
        if name in _SPREAD_LIKE:
            return self._multiple(_SPREAD_LIKE[name], region)
        sold = {other: multiples for other, multiples in self._multiples.items() if region in multiples}
        if not own or not sold:
            return None
        nearest = min(sold, key=lambda other: (_gap(own, sold[other]) + _unlikeness(name, other), other))
        return sold[nearest][region]


class _Traits(NamedTuple):
    purpose: str
    generation: int
    discounted_chip: str
    has_disks: bool


def _traits(name: str) -> _Traits:
    letters, digits, rest = re.split(r"-?(\d+)", name, maxsplit=1)
    discounted = rest[:1] == "g" or (rest[:1] == "a" and int(digits) < 7)
    return _Traits(_PURPOSES.get(letters, letters), int(digits), rest[:1] if discounted else "", "d" in rest)


def _unlikeness(name: str, other: str) -> float:
    """In the units of `_gap`. Leaving published prices out showed which traits matter most."""
    a, b = _traits(name), _traits(other)
    differences = (
        (a.purpose != b.purpose, 0.1),
        (a.discounted_chip != b.discounted_chip, 0.03),
        (a.has_disks != b.has_disks, 0.002),
    )
    return sum(weight for differs, weight in differences if differs) + 0.0005 * abs(
        a.generation - b.generation
    )


def _gap(own: Mapping[str, float], other: Mapping[str, float]) -> float:
    """The mean relative difference, over the regions dearer than the US that sell both."""
    regions = [region for region in own if region in other and own[region] != 1 and region not in _INDIA]
    return sum(abs(log(own[region] / other[region])) for region in regions) / (1 + len(regions))
