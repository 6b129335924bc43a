"""Why one run gets its instance: its needs, the arithmetic, and the types that came nearest."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from instance_types import Catalog
from instance_types.gpus import GPU_CLASSES
from pipeline.analyses.results import Explanation, Need
from pipeline.costing.demand.jobs import Workload
from pipeline.costing.demand.period import HOUR, Period
from pipeline.costing.demand.shapes import PEAK_FILL, default_memory_gib
from pipeline.costing.placement.fit import fill, shares, suits, unpriced_reasons
from pipeline.costing.placement.matching import Matching, match
from pipeline.costing.placement.offers import MIB_PER_GIB, Offers, allowed_offers, exclusion
from pipeline.costing.placement.per_job import PerJobFleet
from pipeline.costing.scenario import price_source
from pipeline.settings import Config

_ALL_TIME = Period(-np.inf, np.inf)
_NEAREST = 3  # losers of each sort


def explain_run(job: Workload, catalog: Catalog, config: Config) -> Explanation:
    """`job` holds one run."""
    notes = []
    if config.placement.mode == "shared":
        config = replace(config, placement=replace(config.placement, mode="per_job", idle_seconds=None))
        notes.append(
            "This prices the run on instances of its own. Its share of a shared one is in job_costs.csv."
        )
    if job.kinds["gpus_assumed"][int(job.kind[0])].as_py():
        notes.append("The log records no GPUs for this run: they come from site.gpus.")
    matching = match(job, allowed_offers(catalog, config), config)
    offers = matching.offers
    plain, short = (PerJobFleet(matching, _ALL_TIME, spot).charges(slice(1)) for spot in (False, True))
    offer, count, spot_offer = int(plain.offer[0]), int(plain.count[0]), int(short.offer[0])
    priced, on_spot = count > 0, bool(offers.is_spot(spot_offer))
    cost, spot_cost = (float(c.inside_seconds[0] * offers.price[c.offer[0]] / HOUR) for c in (plain, short))
    if priced:
        steps = [
            *_arithmetic(matching, float(plain.inside_seconds[0]) / count, cost),
            _spot_verdict(matching, on_spot),
        ]
    else:
        reason, sentences = unpriced_reasons(matching.needs.shapes, offers, matching.fit)
        steps = [f"Unpriced: {sentences[reason[0]]}."]
    if on_spot:
        steps.append(
            f"On Spot, with restarts after interruptions: {offers.offer_names[spot_offer]} at "
            f"${offers.price[spot_offer]:.4f} an hour x {short.inside_seconds[0]:,.0f} s / 3,600 = ${spot_cost:,.4f}."
        )
    return Explanation(
        job_id=job.job_id[0].as_py(),
        need=_need(matching),
        instance_type=offers.names[offer] if priced else None,
        num_instances=count,
        hourly_rate=count * float(offers.price[offer]) if priced else None,
        on_demand_cost=cost if priced else None,
        spot_instance_type=offers.offer_names[spot_offer] if on_spot else None,
        spot_cost=spot_cost if on_spot else None,
        steps=tuple(steps),
        losers=_losers(matching, catalog),
        notes=tuple(notes),
        prices=price_source(catalog, config),
    )


def _need(matching: Matching) -> Need:
    job, shape = matching.jobs, matching.needs.shapes
    kind, memory_gib = int(job.kind[0]), float(shape.mem_mib[0]) / MIB_PER_GIB
    others = max(job.mem_gib[0], default_memory_gib(job, matching.config)[kind])
    if job.peak_gib[0] / PEAK_FILL > others:
        basis = f"its measured peak of {job.peak_gib[0]:.3g} GiB, over {PEAK_FILL}"
    elif job.kinds["has_request"][kind].as_py():
        basis = "the request"
    else:
        basis = "the default, as there is no request" if memory_gib else "no request and no measured peak"
    return Need(
        cores=int(shape.cores[0]),
        memory_gib=memory_gib,
        memory_basis=basis,
        gpus=int(shape.gpus[0]),
        gpu_class=GPU_CLASSES[shape.gpu_class[0]] if shape.gpus[0] else None,
        several_hosts=bool(shape.several_hosts[0]),
        run_seconds=float(job.run_seconds[0]),
        time_limit_seconds=float(job.limit_seconds[0]) or None,
    )


def _arithmetic(matching: Matching, billed_seconds: float, cost: float) -> Iterator[str]:
    offers, placement = matching.offers, matching.config.placement
    offer, count = matching.fit.offer[0], matching.fit.count[0]
    gpus = f", {offers.gpus[offer]:g} GPUs" if offers.gpus[offer] else ""
    yield (
        f"{count} x {offers.names[offer]} ({offers.cores[offer]:g} cores, {offers.memory_gib[offer]:g} GiB{gpus} each) "
        "is the cheapest allowed way to cover the need."
    )
    speed = f" / speed {offers.speed[offer]:g}" if offers.speed[offer] != 1 else ""
    yield (
        f"Billed time: {placement.boot_seconds:g} s boot + {matching.jobs.run_seconds[0]:,} s run{speed} + "
        f"{placement.effective_idle_seconds:g} s idle, and at least 60 s = {billed_seconds:,.0f} s."
    )
    yield f"On demand: {count} x ${offers.price[offer]:.4f} an hour x {billed_seconds:,.0f} s / 3,600 = ${cost:,.4f}."


def _spot_verdict(matching: Matching, on_spot: bool) -> str:
    limit = f"spot.max_minutes ({matching.config.spot.max_minutes:g})"
    judged = "run time" if matching.judged_by_run_time[0] else "time limit"
    if on_spot:
        in_queue = matching.in_spot_queue[matching.jobs.kind[0]]
        return "It goes to Spot: " + (
            "its queue is in spot.queues." if in_queue else f"its {judged} is within {limit}."
        )
    if matching.fit.count[0] > 1:
        return "Not on Spot: it spans several instances."
    if matching.fit.spot_offer[0] == matching.offers.unpriced:
        return "Not on Spot: no type that holds it is sold there."
    if matching.may_use_spot[0]:
        return "Not on Spot: on demand is cheaper."
    return f"Not on Spot: its {judged} is over {limit}, and its queue is not in spot.queues."


def _losers(matching: Matching, catalog: Catalog) -> pd.DataFrame:
    """The next cheapest that fit, then the nearest cheaper ones that do not fit or are not allowed."""
    config, shape = matching.config, matching.needs.shapes
    anything = replace(config.instances, arch=("x86_64", "arm64"), allow=("*",), deny=())
    offers = allowed_offers(catalog, replace(config, instances=anything))
    arch = dict(zip(*catalog.table.select(["instance_type", "arch"]).to_pydict().values(), strict=True))
    counts = np.ceil(shares(shape, offers, np.arange(len(offers)), matching.fit.may_split)[:, 0])
    fits = np.isfinite(counts)
    counts[~fits] = 1
    work_price = counts * offers.work_price[: len(offers)]
    winner = matching.offers.offer_names[matching.fit.offer[0]]
    best = work_price[offers.names.index(winner)] if matching.fit.count[0] else np.inf
    dearer, too_small, barred = [], [], []
    for row in np.argsort(work_price, kind="stable"):
        name, ruled_out = offers.names[row], exclusion(offers.names[row], arch[offers.names[row]], config)
        if name == winner or np.isnan(work_price[row]):
            continue
        if fits[row] and not ruled_out:
            extra = work_price[row] / best - 1
            dearer.append((row, f"costs {extra:.1%} more" if extra > 1e-6 else "costs the same"))
        elif work_price[row] < best and fits[row]:
            barred.append((row, ruled_out))
        elif work_price[row] < best and not ruled_out and offers.accelerated[row] == bool(shape.gpus[0]):
            too_small.append((row, _shortfall(matching, offers, row)))
    rows = [
        (offers.names[row], int(counts[row]), int(offers.cores[row]), offers.memory_gib[row], int(offers.gpus[row]),
         counts[row] * offers.on_demand[row], reason)
        for row, reason in (*dearer[:_NEAREST], *too_small[::-1][:_NEAREST], *barred[::-1][:_NEAREST])
    ]  # fmt: skip
    columns = ["instance_type", "num_instances", "cores", "memory_gib", "gpus", "hourly_rate", "reason"]
    return pd.DataFrame(rows, columns=columns)


def _shortfall(matching: Matching, offers: Offers, row: int) -> str:
    shape = matching.needs.shapes
    if not suits(shape, offers, np.array([row]))[0, 0]:
        return "its GPU is of a weaker class" if offers.gpus[row] else "has no GPU"
    lacks = {
        "too few cores": shape.cores[0] > offers.cores[row],
        "too little memory": shape.mem_mib[0] > offers.usable_mib[row],
        "too few GPUs": shape.gpus[0] > offers.gpus[row],
    }
    if not matching.fit.may_split[0]:
        why_not_several = "the job ran on one host"
    elif offers.efa[row]:
        needed = np.ceil(fill(shape, offers.cores[row], offers.usable_mib[row], offers.gpus[row]))[0]
        why_not_several = f"{needed:.0f} instances would outnumber the job's cores"
    else:
        why_not_several = "no EFA to span several"
    return f"{' and '.join(text for text, short in lacks.items() if short)}; {why_not_several}"
