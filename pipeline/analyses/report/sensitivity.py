"""How sure the headline is: one change at a time, and commitments tested on hours they were not sized on."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pandas as pd

from pipeline.analyses.results import Backtest, Bill, Range
from pipeline.aws.savings_plans import apply_plans, utilization
from pipeline.costing.buying.commitments import NO_COMMITMENTS, best_commitments
from pipeline.costing.buying.usage import Priced, build_fleet, measure, price_headline
from pipeline.costing.finance.bill import owned_cores
from pipeline.costing.placement.matching import Matching, match
from pipeline.costing.placement.offers import allowed_offers
from pipeline.costing.scenario import Study
from pipeline.settings import override
from pipeline.settings.model import Commitments
from pipeline.support.arrays import ratio
from pipeline.support.errors import HpccostError

# The factor, the change, and a call that gives the whole bill for the period.
Case = tuple[str, str, Callable[[], float]]
Outcome = tuple[str, str, float | None]  # with that bill, or None where the work would not fit


def run_case(case: Case) -> Outcome:
    factor, change, cost = case
    try:
        return factor, change, cost()
    except HpccostError:  # the change leaves no type at all, or overloads a capped pool
        return factor, change, None


def range_cases(study: Study) -> Iterator[Case]:
    base, config, offers = study.matching, study.config, study.matching.offers
    swing = config.sensitivity
    if not swing.enabled or not study.headline.cost:
        return

    def scaled(trait: str, factor: float) -> float:
        # Scaling every type alike changes no choice of type, so the fit stands.
        return _bill(study, replace(base, offers=replace(offers, **{trait: getattr(offers, trait) * factor})))

    def demand(factor: float) -> float:
        usage = study.headline.usage.scaled(factor)
        if owned_cores(config):  # the owned nodes stay as they are, so the burst changes by far more
            longer = replace(base.jobs, run_seconds=np.rint(base.jobs.run_seconds * factor).astype(np.uint32))
            fleet = build_fleet(replace(base, jobs=longer), study.selection.period, use_spot=True)
            usage = measure(fleet, offers, study.period)
        return study.bill(Priced(usage, study.headline.commitments)).cost

    for sign, slower, lower in ((-1, "slower", "lower"), (1, "faster", "higher")):
        if swing.speed:
            yield (
                "Core speed",
                f"{swing.speed:.0%} {slower}",
                partial(scaled, "speed", 1 + sign * swing.speed),
            )
        if swing.spot_price and base.may_use_spot.any():
            change = partial(scaled, "spot", 1 + sign * swing.spot_price)
            yield "Spot prices", f"{swing.spot_price:.0%} {lower}", change
        if swing.demand:
            yield "Demand", f"{swing.demand:.0%} {lower}", partial(demand, 1 + sign * swing.demand)
    for seconds in swing.boot_seconds:
        if seconds != config.placement.boot_seconds:
            booting = replace(
                base, config=replace(config, placement=replace(config.placement, boot_seconds=seconds))
            )
            yield "Boot time", f"{seconds:g} s", partial(_bill, study, booting)
    unit = "thread" if config.site.cpu_unit == "core" else "core"
    yield "Cores or threads", f"a CPU is a {unit}", partial(_refitted, study, {"site.cpu_unit": unit})
    reserve = swing.memory_reserved if swing.memory_reserved != config.instances.memory_reserved else 0
    yield (
        "Memory reserve",
        f"{reserve:.0%}",
        partial(_refitted, study, {"instances.memory_reserved": reserve}),
    )


def _without_hpc(study: Study) -> dict[str, object]:
    config = study.config
    pools = () if isinstance(config.placement.pools, str) else config.placement.pools
    kept = [pool for pool in pools if not pool.instance_type.lower().startswith("hpc")]
    changes: dict[str, object] = {
        "instances.deny": [*config.instances.deny, "hpc*"],
        "placement.pools": list(map(asdict, kept)) if any(pool.max_instances for pool in kept) else "auto",
    }
    # Nobody commits to a family that they cannot launch.
    held = config.savings_plans.commitments
    if isinstance(held, Commitments) and any(name.startswith("hpc") for name in held.instance):
        changes["savings_plans.commitments"] = "optimal"
    return changes


def hpc_case(study: Study) -> tuple[list[Outcome], float | None]:
    """No hpc capacity, as a case of the range; and the yearly bill if that shows only after plans are bought."""
    names, label = study.matching.offers.offer_names, ("hpc capacity", "none, known before buying")
    if not study.config.sensitivity.enabled or not any(
        names[offer].startswith("hpc") for offer in study.headline.usage.used
    ):
        return [], None
    try:
        cost, priced = _refit(study, _without_hpc(study))
    except HpccostError:
        return [(*label, None)], None
    bought = Priced(priced.usage, study.headline.commitments)
    regret = study.bill(bought).cost - study.bill(priced).cost
    return [(*label, cost)], study.period.yearly(cost + regret)


def _refitted(study: Study, changes: dict[str, object]) -> float:
    return _refit(study, changes)[0]


def _refit(study: Study, changes: dict[str, object]) -> tuple[float, Priced]:
    config, base = override(study.config, changes), study.matching
    offers = allowed_offers(study.catalog, config)
    fleet, priced = price_headline(
        match(base.jobs, offers, config, base.needs), study.selection.period, study.headline.commitments
    )
    if (same := fleet.priced() == study.fleet.priced()).all():
        return study.bill(priced).cost, priced
    del fleet
    # The change is measured on the jobs that both price, or a harsher case would look cheaper.
    cost = study.bill(study.headline).cost
    if same.any():
        jobs = base.jobs.where(same)
        cost += _bill(study, match(jobs, offers, config)) - _bill(
            study, match(jobs, base.offers, base.config)
        )
    return cost, priced


def _bill(study: Study, matching: Matching) -> float:
    return study.bill(price_headline(matching, study.selection.period, study.headline.commitments)[1]).cost


def summarize_range(study: Study, bill: Bill, costs: list[Outcome]) -> Range | None:
    cases = pd.DataFrame(costs, columns=["factor", "case", "cost"]).dropna()
    if cases.empty:
        return None
    cases["yearly"] = [study.period.yearly(cost) for cost in cases["cost"]]
    cases["change_share"] = ratio(cases["cost"].to_numpy(float) - bill.cost, bill.cost)
    changes = cases.groupby("factor")["change_share"]
    cases["swing"] = changes.transform("max").clip(lower=0) - changes.transform("min").clip(upper=0)
    cases = cases.sort_values(["swing", "factor", "cost"], ascending=[False, True, True], ignore_index=True)
    low, high = min(bill.cost, float(cases["cost"].min())), max(bill.cost, float(cases["cost"].max()))
    return Range(cases.drop(columns="swing"), low, high, study.period.yearly(low), study.period.yearly(high))


def backtest(study: Study) -> Backtest | None:
    if not study.period.representative or study.config.savings_plans.commitments == "none":
        return None
    usage = study.headline.usage
    middle = len(study.period.kept) // 2
    first, second = usage.plans.hours(slice(middle)), usage.plans.hours(slice(middle, None))
    spot = float(usage.spot_hourly[middle:].sum())
    sized = best_commitments(first, NO_COMMITMENTS)
    coverage = apply_plans(second, sized)
    hindsight = min(apply_plans(second, best_commitments(second, sized)).cost, coverage.cost) + spot
    if not hindsight:
        return None
    cost = coverage.cost + spot
    uncommitted = float(second.on_demand.sum()) + spot
    return Backtest(sized, cost, hindsight, uncommitted, cost / hindsight - 1, utilization(second, coverage))


def commitment_curve(study: Study) -> pd.DataFrame | None:
    """The instance bill with the chosen commitments scaled from nothing to double."""
    chosen, usage = study.headline.commitments, study.headline.usage
    if chosen is None or not chosen.total:
        return None
    rows, compact = [], usage.plans.merged(0.002)
    for factor in (np.arange(21) / 10).tolist():
        scaled = Commitments(
            chosen.compute * factor, {name: c * factor for name, c in chosen.instance.items()}
        )
        cost = apply_plans(usage.plans if factor == 1 else compact, scaled).cost + study.headline.spot_cost
        rows.append((scaled.total, cost, study.period.yearly(cost), factor == 1))
    return pd.DataFrame(rows, columns=["commitment_per_hour", "cost", "yearly", "chosen"])
