"""The cheapest instances that cover a shape."""

from dataclasses import dataclass

import numpy as np

from instance_types.gpus import GPU_CLASSES
from pipeline.costing.demand.shapes import Needs, Shapes
from pipeline.costing.findings import Finding, found
from pipeline.costing.placement.offers import UNKNOWN_GPU, Offers
from pipeline.support.arrays import Array, batches

_CELLS = 1 << 16  # types times shapes at once: small enough to stay in cache
_TIE = 1e-9  # taken off each count, so that at equal cost the dearer type, hence fewer instances, wins


@dataclass(frozen=True)
class Fit:
    """The offers chosen for each shape, if its jobs had instances to themselves."""

    offer: Array  # on demand; `Offers.unpriced` where nothing fits
    count: Array
    may_split: Array  # whether it may span instances
    spot_offer: Array  # the cheapest single Spot instance for a one-instance shape, else `Offers.unpriced`


def suits(shapes: Shapes, offers: Offers, types: Array) -> Array:
    """By type and shape: whether the type is admitted, and has the right kind of GPU or rightly none."""
    rank = offers.gpu_class[types, None]
    strong_enough = (rank >= shapes.gpu_class) | ((rank == UNKNOWN_GPU) & ~shapes.names_gpu)
    with_gpus = strong_enough & (offers.gpus[types, None] > 0)
    suited = np.where(shapes.gpus > 0, with_gpus, ~offers.accelerated[types, None])
    return np.asarray(
        suited & offers.admits[:, types].T[:, shapes.rule] if len(offers.admits) > 1 else suited
    )


def fill(shapes: Shapes, cores: Array, mem_mib: Array, gpus: Array) -> Array:
    """How many machines of this size the scarcest resource fills, as a fraction."""
    share = np.maximum(shapes.cores / cores, shapes.mem_mib / mem_mib)
    if shapes.gpus.any():
        share = np.maximum(share, shapes.gpus / np.maximum(gpus, 1e-9))
    return np.asarray(share)


def shares(shapes: Shapes, offers: Offers, types: Array, may_split: Array | bool) -> Array:
    """`fill` by type and shape; infinite where the type is no candidate."""
    share = fill(shapes, offers.cores[types, None], offers.usable_mib[types, None], offers.gpus[types, None])
    most = np.where(offers.efa[types, None] & may_split, shapes.cores, 1)
    return np.where(suits(shapes, offers, types) & (share <= most), share, np.inf)


def contenders(offers: Offers, price: Array) -> Array:
    """The types on sale, without those for which another is as good in every respect and no dearer."""
    order = np.lexsort((-offers.usable_mib, -offers.cores, price / offers.speed))
    order = order[np.isfinite(price[order])]
    no_worse = np.tri(len(order), k=-1, dtype=bool)  # [a, b]: b comes before a and is no worse
    for trait in (offers.cores, offers.usable_mib, offers.gpus, offers.gpu_class, offers.efa, *offers.admits):
        no_worse &= trait[order] >= trait[order, None]
    for trait in (offers.accelerated, offers.gpu_class == UNKNOWN_GPU):
        no_worse &= trait[order] == trait[order, None]
    return order[~no_worse.any(axis=1)]


def fit_shapes(needs: Needs, offers: Offers) -> Fit:
    shapes = needs.shapes
    offer, count = _cheapest(shapes, offers, offers.on_demand, shapes.several_hosts)
    too_big = np.flatnonzero((count == 0) & ~shapes.several_hosts)
    may_split = shapes.several_hosts.copy()
    may_split[too_big] = True
    offer[too_big], count[too_big] = _cheapest(shapes[too_big], offers, offers.on_demand, may_split[too_big])
    single = np.flatnonzero(count == 1)
    spot_type, holds = _cheapest(shapes[single], offers, offers.spot, np.zeros(len(single), bool))
    spot_offer = np.full(len(shapes), offers.unpriced, np.int16)
    spot_offer[single[holds > 0]] = spot_type[holds > 0] + len(offers)
    return Fit(offer, count, may_split, spot_offer)


def _cheapest(shapes: Shapes, offers: Offers, price: Array, may_split: Array) -> tuple[Array, Array]:
    chosen, count = np.full(len(shapes), offers.unpriced, np.int16), np.zeros(len(shapes), np.int32)
    on_sale = contenders(offers, price)
    for with_gpus in (False, True):
        types = on_sale[offers.accelerated[on_sale] == with_gpus]
        group = np.flatnonzero((shapes.gpus > 0) == with_gpus) if len(types) else np.zeros(0, int)
        rate = (price / offers.speed)[types, None]
        for part in batches(len(group), _CELLS // max(len(types), 1)):
            rows = group[part]
            counts = np.ceil(shares(shapes[rows], offers, types, may_split[rows]))
            best = ((counts - _TIE) * rate).argmin(axis=0)
            needed = counts[best, np.arange(len(rows))]
            fits = np.isfinite(needed)
            chosen[rows[fits]], count[rows[fits]] = types[best[fits]], needed[fits]
    return chosen, count


def unpriced_reasons(shapes: Shapes, offers: Offers, fit: Fit) -> tuple[Array, list[Finding]]:
    """Why each shape would go unpriced, as an index into the findings."""
    findings = [
        found("unpriced.over_cap"),  # the only way to miss a shape that fits
        found("unpriced.too_dense"),
        found("unpriced.no_efa"),
        found("unpriced.only_accelerators"),
        found("unpriced.stays"),
        *(found("unpriced.no_gpu", gpu_class=name) for name in GPU_CLASSES),
    ]
    reason = np.zeros(len(shapes), np.int32)
    types, missed = contenders(offers, offers.on_demand), np.flatnonzero(fit.count == 0)
    for part in batches(len(missed), 4096):
        some = shapes[missed[part]]
        suited = suits(some, offers, types)
        checks = [(suited & offers.efa[types, None]).any(axis=0), suited.any(axis=0), some.gpus == 0]
        reason[missed[part]] = np.select([offers.stays[some.rule], *checks], [4, 1, 2, 3], 5 + some.gpu_class)
    return reason, findings
