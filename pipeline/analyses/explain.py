"""Why one run gets its instance: its needs, the arithmetic, and the types that came nearest."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from instance_types.gpus import GPU_CLASSES
from instance_types.processors import THREAD_SHARE, identify, processor_of
from pipeline.analyses.results import Explanation, Need
from pipeline.analyses.ways import price_source
from pipeline.costing.demand.period import HOUR
from pipeline.costing.demand.shapes import MIB_PER_GIB, PEAK_FILL, Shapes, default_memory_gib
from pipeline.costing.findings import Finding, Say, found
from pipeline.costing.placement.fit import fill, shares, suits, unpriced_reasons
from pipeline.costing.placement.matching import Matching
from pipeline.costing.placement.offers import Offers, exclusion, stated_speed, type_row
from pipeline.costing.scenario import Scenario
from pipeline.settings.model.compute import Rule

_NEAREST = 3  # losers of each sort
_ALONE = {"placement.mode": "per_job", "placement.idle_seconds": None}
_UNFILTERED = {"starttime": None, "endtime": None, "exclude": (), "queues": (), "projects": ()}
_ANY_TYPE = {
    "instances": {"arch": ("x86_64", "arm64"), "allow": ("*",), "deny": (), "min_ghz": 0},
    "placement.rules": (),
}


def explain_run(table: Scenario, row: int, say: Say) -> Explanation:
    """Explain one row of the scenario's table, even if a filter leaves it out."""
    shared = table.config.placement.mode == "shared"
    job = table.all_jobs.where(np.arange(len(table.table)) == row)
    scenario = table.vary({"workload": _UNFILTERED, **(_ALONE if shared else {})}, jobs=job)
    matching, offers = scenario.matching, scenario.offers
    rule = int(scenario.needs.shapes.rule[0])
    notes = {
        "note.alone": shared,
        "note.rule": rule,
        "note.assumed_gpus": job.kinds["gpus_assumed"][int(job.kind[0])].as_py(),
    }
    plain, short = scenario.fleet_without_spot.charges(slice(1)), scenario.fleet.charges(slice(1))
    offer, count, spot_offer = int(plain.offer[0]), int(plain.count[0]), int(short.offer[0])
    priced, on_spot = count > 0, bool(offers.is_spot(spot_offer))
    seconds, spot_seconds = (
        float(each.inside_seconds[0] + each.outside_seconds[0]) for each in (plain, short)
    )
    price, spot_price = offers.price[[offer, spot_offer]].tolist()
    cost, spot_cost = seconds * price / HOUR, spot_seconds * spot_price / HOUR
    if priced:
        total = found("on_demand_sum", count=count, price=price, seconds=seconds / count, cost=cost)
        steps = [*_arithmetic(scenario, seconds / count), total, _spot_verdict(matching, on_spot)]
    else:
        reason, reasons = unpriced_reasons(matching.needs.shapes, offers, matching.fit)
        steps = [found("unpriced", reason=reasons[reason[0]])]
    if on_spot:
        name = offers.offer_names[spot_offer]
        steps.append(found("spot_sum", name=name, price=spot_price, seconds=spot_seconds, cost=spot_cost))
    return Explanation(
        job_id=job.job_id[0].as_py(),
        need=_need(scenario, say),
        instance_type=offers.names[offer] if priced else None,
        num_instances=count,
        hourly_rate=count * price if priced else None,
        on_demand_cost=cost if priced else None,
        spot_instance_type=offers.offer_names[spot_offer] if on_spot else None,
        spot_cost=spot_cost if on_spot else None,
        steps=tuple(map(say, steps)),
        losers=_losers(scenario, say),
        notes=tuple(say(found(code, number=rule)) for code, holds in notes.items() if holds),
        prices=price_source(scenario),
        currency=scenario.config.currency,
        tax=scenario.config.finance.tax,
        os_fee_per_hour=count * float(offers.vcpus[offer]) * scenario.config.prices.os_fee_per_vcpu_hour
        if priced
        else 0,
    )


def on_top(run: Explanation) -> Iterator[Finding]:
    """What the bill adds to the price of the instances."""
    if not run.hourly_rate:
        return
    hours = (run.on_demand_cost or run.hourly_rate) / run.hourly_rate
    hourly = [] if run.on_demand_cost else [found("note.hourly")]
    amount = (run.hourly_rate + run.os_fee_per_hour) * hours
    if run.os_fee_per_hour:
        yield found("note.os_fee", amount=amount, hourly=hourly)
    if run.tax:
        yield found("note.tax", share=run.tax, amount=amount * (1 + run.tax), hourly=hourly)


def _need(scenario: Scenario, say: Say) -> Need:
    job, shape, config = scenario.jobs, scenario.needs.shapes, scenario.config
    kind, memory_gib = int(job.kind[0]), float(shape.mem_mib[0]) / MIB_PER_GIB
    default_gib = default_memory_gib(job, config.site, config.workload.default_max_mem_gb)[kind]
    if job.peak_gib[0] / PEAK_FILL > max(job.mem_gib[0], default_gib):
        basis = found("memory.peak", gib=float(job.peak_gib[0]), fill=PEAK_FILL)
    elif job.kinds["has_request"][kind].as_py():
        basis = found("memory.request")
    else:
        basis = found("memory.default" if memory_gib else "memory.none")
    return Need(
        cores=int(shape.cores[0]),
        memory_gib=memory_gib,
        memory_basis=say(basis),
        gpus=int(shape.gpus[0]),
        gpu_class=GPU_CLASSES[shape.gpu_class[0]] if shape.gpus[0] else None,
        several_hosts=bool(shape.several_hosts[0]),
        run_seconds=float(job.run_seconds[0]),
        time_limit_seconds=float(job.limit_seconds[0]) or None,
    )


def _arithmetic(scenario: Scenario, billed_seconds: float) -> Iterator[Finding]:
    offers, placement, fit = scenario.offers, scenario.config.placement, scenario.matching.fit
    offer = fit.offer[0]
    gpus, speed = offers.gpus[offer], offers.speed[offer] / _of_its_kind(scenario, "pace", 1)
    size = {"name": offers.names[offer], "cores": offers.cores[offer], "gib": offers.memory_gib[offer]}
    yield found("choice", count=fit.count[0], gpus=[found("choice.gpus", gpus=gpus)] if gpus else [], **size)
    yield found(
        "billed_time",
        boot=placement.boot_seconds,
        run=scenario.jobs.run_seconds[0],
        speed=[found("billed_time.speed", speed=speed)] if speed != 1 else [],
        idle=placement.effective_idle_seconds,
        seconds=billed_seconds,
    )
    yield from _speed_arithmetic(scenario, int(offer), float(speed))


def _of_its_kind(scenario: Scenario, column: str, otherwise: Any) -> Any:
    """Only a mixed site's jobs have a processor and a pace of their own."""
    job = scenario.jobs
    return job.kinds[column][int(job.kind[0])].as_py() if column in job.kinds.column_names else otherwise


def _speed_arithmetic(scenario: Scenario, offer: int, speed: float) -> Iterator[Finding]:
    site, offers, pace = scenario.config.site, scenario.offers, _of_its_kind(scenario, "pace", 1)
    name, mixed = offers.names[offer], [found("speed.mixed", pace=pace)] if pace != 1 else []
    if stated := stated_speed(name, scenario.config.instances):
        yield found("speed.stated", speed=stated, mixed=mixed)
    elif site.cpu and (there := processor_of(name)) and not offers.accelerated[offer]:
        here, row = identify(_of_its_kind(scenario, "cpu", site.cpu)), type_row(scenario.catalog, name)
        whole_core = site.cpu_unit == "thread" and row["vcpus"] == row["cores"]
        yield found(
            "speed.estimated",
            there=there.generation,
            there_score=there.score,
            whose=found("speed.site" if isinstance(site.cpu, str) else "speed.job"),
            here=here.generation,
            here_score=here.score,
            thread=[found("speed.thread", share=THREAD_SHARE)] if whole_core else [],
            why=[found("speed.why_thread", share=THREAD_SHARE)] if whole_core else [],
            speed=speed,
        )
    elif site.cpu:
        yield found("speed.none", mixed=mixed)


def _spot_verdict(matching: Matching, on_spot: bool) -> Finding:
    if on_spot:
        verdict = "queue" if matching.in_spot_queue[matching.jobs.kind[0]] else "short"
    elif matching.fit.count[0] > 1:
        verdict = "wide"
    elif matching.fit.spot_offer[0] == matching.offers.unpriced:
        verdict = "unsold"
    else:
        verdict = "dearer" if matching.may_use_spot[0] else "long"
    judged = found("judged.run_time" if matching.judged_by_run_time[0] else "judged.time_limit")
    return found(f"spot.{verdict}", judged=judged, minutes=matching.spot.max_minutes)


def _losers(scenario: Scenario, say: Say) -> pd.DataFrame:
    """The next cheapest that fit, then the nearest cheaper ones that do not fit or are not allowed.

    The cheapest type that each setting bars is always among them.
    """
    matching, unbarred, config = scenario.matching, scenario.vary(_ANY_TYPE), scenario.config
    shape, offers = unbarred.needs.shapes, unbarred.offers
    rule = (Rule(), *config.placement.rules)[scenario.needs.shapes.rule[0]]
    by_rule = () if rule.stay else rule.allow
    instances = config.instances if by_rule is None else replace(config.instances, allow=by_rule)
    arch = dict(
        zip(*scenario.catalog.table.select(["instance_type", "arch"]).to_pydict().values(), strict=True)
    )
    counts = np.ceil(shares(shape, offers, np.arange(len(offers)), matching.fit.may_split)[:, 0])
    fits = np.isfinite(counts)
    counts[~fits] = 1
    work_price = counts * offers.work_price[: len(offers)]
    winner = matching.offers.offer_names[matching.fit.offer[0]]
    best = work_price[offers.names.index(winner)] if matching.fit.count[0] else np.inf
    dearer, too_small, barred = [], [], []
    for row in np.argsort(work_price, kind="stable"):
        name = offers.names[row]
        ruled_out = exclusion(name, arch[name], instances)
        if ruled_out == "allow" and by_rule is not None:
            ruled_out = "rule"
        if name == winner or np.isnan(work_price[row]):
            continue
        if fits[row] and not ruled_out:
            extra = work_price[row] / best - 1
            dearer.append((row, found("lost.dearer" if extra > 1e-6 else "lost.tie", share=extra)))
        elif work_price[row] < best and fits[row]:
            barred.append((row, found(f"lost.{ruled_out}", arch=arch[name])))
        elif work_price[row] < best and not ruled_out and offers.accelerated[row] == bool(shape.gpus[0]):
            too_small.append((row, _shortfall(shape, bool(matching.fit.may_split[0]), offers, row)))
    cheapest_by_setting = {reason.code: (row, reason) for row, reason in barred[::-1]}
    barred = [each for each in barred if each in barred[-_NEAREST:] or each in cheapest_by_setting.values()]
    rows = [
        (offers.names[row], int(counts[row]), int(offers.cores[row]), offers.memory_gib[row], int(offers.gpus[row]),
         counts[row] * offers.on_demand[row], say(reason))
        for row, reason in (*dearer[:_NEAREST], *too_small[::-1][:_NEAREST], *barred[::-1])
    ]  # fmt: skip
    columns = ["instance_type", "num_instances", "cores", "memory_gib", "gpus", "hourly_rate", "reason"]
    return pd.DataFrame(rows, columns=columns)


def _shortfall(shape: Shapes, may_split: bool, offers: Offers, row: int) -> Finding:
    if not suits(shape, offers, np.array([row]))[0, 0]:
        return found("lost.weak_gpu" if offers.gpus[row] else "lost.no_gpu")
    short = {
        "cores": shape.cores[0] > offers.cores[row],
        "memory": shape.mem_mib[0] > offers.usable_mib[row],
        "gpus": shape.gpus[0] > offers.gpus[row],
    }
    if not may_split:
        why = found("several.one_host")
    elif offers.efa[row]:
        needed = np.ceil(fill(shape, offers.cores[row], offers.usable_mib[row], offers.gpus[row]))[0]
        why = found("several.too_many", count=needed)
    else:
        why = found("several.no_efa")
    lacks = [found(f"lacks.{name}") for name, holds in short.items() if holds]
    return found("lost.small", lacks=lacks, why_not_several=why)
