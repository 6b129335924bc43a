"""The instance types that a config allows, as arrays."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import translate
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from instance_types import Catalog, plan_column
from instance_types.gpus import gpu_class
from instance_types.names import family, is_accelerated
from instance_types.processors import THREAD_SHARE, clock_ghz, processor_of
from pipeline.costing.demand.shapes import MIB_PER_GIB
from pipeline.settings.model import Commitments, Instances
from pipeline.settings.model.compute import Rule
from pipeline.support.arrays import Array
from pipeline.support.errors import HpccostError

OWNED = "owned nodes"  # where an instance type would be named
UNKNOWN_GPU = -1


@dataclass(frozen=True)
class Offers:
    """An entry per type. Prices are dollars per hour, NaN where not sold.

    An *offer* is a type in a market: type `t` on demand is offer `t`, and on Spot `t + len(offers)`.
    """

    region: str
    names: tuple[str, ...]
    cores: Array  # in the site's CPU unit
    vcpus: Array
    memory_gib: Array
    usable_mib: Array
    gpus: Array
    gpu_class: Array
    accelerated: Array
    efa: Array
    speed: Array
    on_demand: Array
    spot: Array
    instance_rate: Array
    compute_rate: Array
    admits: Array  # by rule, as `Shapes.rule` numbers them, and type

    def __len__(self) -> int:
        return len(self.names)

    @property
    def unpriced(self) -> int:
        """The offer of a job that nothing fits."""
        return 2 * len(self)

    @property
    def owned(self) -> int:
        """The offer of a job on the site's own nodes."""
        return 2 * len(self) + 1

    @property
    def stays(self) -> Array:
        """For each rule, whether its jobs must stay on owned nodes because it admits no type."""
        return np.asarray(~self.admits.any(axis=1))

    @cached_property
    def price(self) -> Array:
        return np.concatenate([self.on_demand, self.spot, [0, 0]])

    @cached_property
    def offer_speed(self) -> Array:
        return self.by_offer(self.speed, 1)

    @cached_property
    def work_price(self) -> Array:
        """By offer: dollars per hour of run time at the site."""
        return np.asarray(self.price / self.offer_speed)

    @cached_property
    def offer_names(self) -> tuple[str, ...]:
        return (*self.names, *self.names, "unpriced", OWNED)

    def scaled(self, speed: float, spot_price: float) -> Offers:
        return replace(self, speed=self.speed * speed, spot=self.spot * spot_price)

    def offer(self, name: str, *, spot: bool) -> int | None:
        """None for a type that is not allowed, or not sold in that market."""
        if name.lower() not in self.names:
            return None
        offer = self.names.index(name.lower()) + (len(self) if spot else 0)
        return offer if np.isfinite(self.price[offer]) else None

    def by_offer(self, by_type: Array, other: float = 0) -> Array:
        return np.concatenate([by_type, by_type, [other, other]])

    def is_spot(self, offer: Array | int) -> Array:
        return np.asarray((offer >= len(self)) & (offer < self.unpriced))


@lru_cache
def any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """Matches type names. A bare family, such as c7a, stands for all its sizes."""
    globs = [glob for pattern in patterns for glob in (pattern.lower(), f"{pattern.lower()}.*")]
    return re.compile("|".join(map(translate, globs)) or "(?!)")


def exclusion(name: str, arch: str, instances: Instances) -> str | None:
    """The setting that rules a type out, or None. `allow` is named only if no other setting does."""
    if arch not in instances.arch:
        return "arch"
    if any_of(instances.deny).match(name):
        return "deny"
    if instances.min_ghz and (clock_ghz(name) or 0) < instances.min_ghz:
        return "min_ghz"
    return None if any_of(instances.allow).match(name) else "allow"


def _specificity(pattern: str) -> tuple[bool, int]:
    """A key that names one family beats any that spans several; then the one with more fixed letters wins."""
    wildcards = r"\[.*?\]|[*?]"
    return not re.search(wildcards, pattern.partition(".")[0]), len(re.sub(wildcards, "", pattern))


def stated_speed(name: str, instances: Instances) -> float | None:
    patterns = [pattern for pattern in instances.speed if any_of((pattern,)).match(name)]
    return instances.speed[max(patterns, key=_specificity)] if patterns else None


def type_speed(
    name: str, has_smt: bool, instances: Instances, cpu_unit: str, site_score: float | None
) -> float:
    """A type's speed against the site's.

    A stated speed wins. Otherwise it is 1 for an unknown processor, and for accelerators, whose jobs seldom
    wait for the CPU.
    """
    if stated := stated_speed(name, instances):
        return stated
    processor = processor_of(name)
    if not site_score or not processor or is_accelerated(name):
        return 1
    # A site that counts threads gets a whole core for each on a type without SMT.
    return processor.score / site_score / (THREAD_SHARE if cpu_unit == "thread" and not has_smt else 1)


def allowed_offers(
    catalog: Catalog,
    instances: Instances,
    rules: tuple[Rule, ...],
    cpu_unit: str,
    site_score: float | None,
    terms: tuple[tuple[int, str], tuple[int, str]],
) -> Offers:
    """`terms` are those of EC2 Instance plans and of the Compute plan."""
    table = catalog.table.sort_by("instance_type")
    listed = list(zip(table["instance_type"].to_pylist(), table["arch"].to_pylist(), strict=True))
    by_rule = [
        instances.allow,
        *(() if rule.stay else instances.allow if rule.allow is None else rule.allow for rule in rules),
    ]
    admits = np.array(
        [
            [exclusion(*each, narrowed) is None for each in listed]
            for narrowed in (replace(instances, allow=allow) for allow in by_rule)
        ]
    )
    table = table.filter(admits.any(axis=0))
    if not len(table):
        raise HpccostError(
            f"No instance type in {region_of(catalog)} passes instances.allow, instances.deny, instances.arch "
            "and instances.min_ghz. `hpccost prices show` lists the types."
        )
    names = tuple(table["instance_type"].to_pylist())

    def numbers(column: str) -> Array:
        return np.asarray(table[column].to_numpy(), float)

    speed_of = partial(type_speed, instances=instances, cpu_unit=cpu_unit, site_score=site_score)
    gpus = np.nan_to_num(numbers("gpus"))
    classes = (gpu_class(model) for model in table["gpu_model"].to_pylist())
    usable_gib = numbers("memory_gib") * (1 - instances.memory_reserved)
    return Offers(
        region=region_of(catalog),
        names=names,
        cores=numbers("vcpus" if cpu_unit == "thread" else "cores"),
        vcpus=numbers("vcpus"),
        memory_gib=numbers("memory_gib"),
        usable_mib=np.floor(usable_gib * MIB_PER_GIB + 1e-6).clip(1),
        gpus=np.floor(gpus),
        gpu_class=np.array([UNKNOWN_GPU if rank is None else rank for rank in classes]),
        accelerated=(gpus > 0) | [is_accelerated(name) for name in names],
        efa=np.asarray(table["efa"].fill_null(False)),
        speed=np.array(list(map(speed_of, names, numbers("vcpus") > numbers("cores"), strict=True)), float),
        on_demand=numbers("on_demand"),
        spot=numbers("spot"),
        instance_rate=numbers(plan_column("instance", *terms[0])),
        compute_rate=numbers(plan_column("compute", *terms[1])),
        admits=admits[:, admits.any(axis=0)],
    )


def barred_patterns(patterns: Iterable[str], catalog: Catalog, offers: Offers) -> list[str]:
    """The patterns that match a type in the catalogue, but no type that is allowed."""
    listed = catalog.table["instance_type"].to_pylist()
    matchers = {pattern: any_of((pattern,)).match for pattern in patterns}
    return [
        key
        for key, match in matchers.items()
        if any(map(match, listed)) and not any(map(match, offers.names))
    ]


def region_of(catalog: Catalog) -> str:
    return str(catalog.table["region"][0].as_py())


def type_row(catalog: Catalog, name: str) -> dict[str, Any]:
    """Empty for a type that is not listed."""
    row = catalog.table["instance_type"].index(name.lower()).as_py()
    return dict(catalog.table.slice(row, 1).to_pylist()[0]) if row >= 0 else {}


def check_families(catalog: Catalog, commitments: Commitments | str, held: Commitments) -> None:
    """Refuse a plan for an unknown family, which would be billed and cover nothing."""
    known = {family(name) for name in catalog.table["instance_type"].to_pylist()}
    for key, plans in (("commitments.instance", commitments), ("owned", held)):
        if isinstance(plans, Commitments) and (unknown := sorted(set(plans.instance) - known)):
            raise HpccostError(
                f"savings_plans.{key}: {unknown[0]} is no family in the prices of "
                f"{region_of(catalog)}. Name a family such as c7a, in lower case and without a size."
            )
