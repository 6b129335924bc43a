"""How sure the headline is: one change at a time, and commitments tested on hours they were not sized on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from pipeline.analyses.results import Backtest, Range
from pipeline.analyses.sample import Sample
from pipeline.aws.savings_plans import COMPUTE, NO_COMMITMENTS, apply_plans
from pipeline.costing.buying.commitments import best_commitments
from pipeline.costing.findings import Finding, Say, found
from pipeline.costing.placement.shared_fleet import OverloadError
from pipeline.costing.scenario import Scenario
from pipeline.settings.model import Commitments
from pipeline.support.arrays import ratio
from pipeline.support.errors import HpccostError


@dataclass(frozen=True)
class Case:
    factor: str
    change: Finding
    settings: Mapping[str, Any] = field(default_factory=dict)
    shifts: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> Finding:
        return found(f"factor.{self.factor}")

    def run(self, sample: Sample) -> Outcome:
        whole = sample.whole
        if "usage" in self.shifts:  # it needs no replay
            sample = Sample(whole, whole)
        base = sample.scenario
        rough = base.vary(near=base.priced.advice, billed_period=whole.period)
        try:
            varied, lifted = _within_capacity(rough.vary(self.settings, **self.shifts))
            cost, regret = varied.cost, varied.vary(_already_bought(whole)).cost - varied.cost
            # The change is measured on the jobs that both price, or a harsher case would look cheaper.
            if not (same := varied.fleet.priced() == base.fleet.priced()).all():
                cost = base.cost
                if same.any():
                    cost += (
                        varied.vary(jobs=varied.jobs.where(same)).cost
                        - rough.vary(jobs=base.jobs.where(same)).cost
                    )
        except HpccostError:  # the change leaves no type at all, or overloads a capped pool
            return Outcome(self, None, None)
        cost = whole.cost + sample.scaled(cost - base.cost)
        return Outcome(self, cost, cost + regret, lifted)


@dataclass(frozen=True)
class Outcome:
    case: Case
    cost: float | None  # the whole bill for the period; None where the work would not fit
    cost_once_bought: float | None  # the same, with the headline's commitments
    caps_lifted: bool = False


def _within_capacity(scenario: Scenario) -> tuple[Scenario, bool]:
    """The scenario, with its caps lifted if they cannot keep up, and whether they were.

    Dropping the case would narrow the range.
    """
    try:
        scenario.fleet.priced()
    except OverloadError:
        if scenario.placement.bursts:
            return scenario.vary({"placement.pools": scenario.placement.uncapped().pools}), True
    return scenario, False


def _already_bought(base: Scenario) -> dict[str, Any]:
    return {"savings_plans.commitments": base.priced.commitments or "none"}


def range_cases(base: Scenario) -> Iterator[Case]:
    config, swing = base.config, base.config.sensitivity
    if not swing.enabled or not base.priced.cost:
        return
    if any(base.offers.offer_names[offer].startswith("hpc") for offer in base.usage.used):
        yield Case("hpc", found("case.no_hpc"), _without_hpc(base))
    for sign, slower, lower in ((-1, "case.slower", "case.lower"), (1, "case.faster", "case.higher")):
        if swing.speed and not config.site.cpu:
            yield Case("speed", found(slower, share=swing.speed), shifts={"speed": 1 + sign * swing.speed})
        if swing.spot_price and base.usage.spot_hourly.any():
            price = {"spot_price": 1 + sign * swing.spot_price}
            yield Case("spot_price", found(lower, share=swing.spot_price), shifts=price)
        if swing.demand:
            demand = _demand(base, 1 + sign * swing.demand)
            yield Case("demand", found(lower, share=swing.demand), _already_bought(base), demand)
    if config.site.cpu:  # the estimates are the full gain, and some codes see none
        yield Case("speed", found("case.no_gain"), {"site.cpu": None})
    for seconds in swing.boot_seconds:
        if seconds != config.placement.boot_seconds:
            yield Case("boot", found("case.seconds", seconds=seconds), {"placement.boot_seconds": seconds})
    unit = "thread" if config.site.cpu_unit == "core" else "core"
    yield Case("cpu_unit", found("case.cpu_unit", unit=unit), {"site.cpu_unit": unit})
    reserve = swing.memory_reserved if swing.memory_reserved != config.instances.memory_reserved else 0
    yield Case("memory_reserved", found("case.share", share=reserve), {"instances.memory_reserved": reserve})


def _demand(base: Scenario, factor: float) -> dict[str, Any]:
    if not base.config.placement.owned_cores:
        return {"usage": factor}
    # The owned nodes stay as they are, so the burst changes by far more.
    return {"jobs": replace(base.jobs, run_seconds=np.rint(base.jobs.run_seconds * factor).astype(np.uint32))}


def _without_hpc(base: Scenario) -> dict[str, Any]:
    config = base.config
    pools = () if isinstance(config.placement.pools, str) else config.placement.pools
    kept = tuple(pool for pool in pools if not pool.instance_type.lower().startswith("hpc"))
    changes = {
        "instances.deny": (*config.instances.deny, "hpc*"),
        "placement.pools": kept if len(kept) == len(pools) > 0 else "auto",
    }
    # Nobody commits to a family that they cannot launch.
    held = config.savings_plans.commitments
    if isinstance(held, Commitments) and any(name.startswith("hpc") for name in held.instance):
        changes["savings_plans.commitments"] = "optimal"
    return changes


def summarize_range(scenario: Scenario, outcomes: Sequence[Outcome], say: Say) -> Range | None:
    bill = scenario.cost

    def table(costs: list[tuple[Finding, Finding, float | None]]) -> pd.DataFrame:
        rows = [(say(name), say(change), cost) for name, change, cost in costs if cost is not None]
        cases = pd.DataFrame(rows, columns=["factor", "case", "cost"])
        cases["yearly"] = [scenario.period.yearly(cost) for cost in cases["cost"]]
        return cases.assign(change_share=ratio(cases["cost"].to_numpy(float) - bill, bill))

    if (cases := table([(each.case.name, each.case.change, each.cost) for each in outcomes])).empty:
        return None
    bought = (scenario.priced.commitments or NO_COMMITMENTS).instance
    on_hpc = any(held and name.startswith("hpc") for name, held in bought.items())
    stranded = [each for each in outcomes if each.case.factor == "hpc" and on_hpc]
    beyond = table([(each.case.name, found("case.no_hpc_late"), each.cost_once_bought) for each in stranded])
    changes = cases.groupby("factor")["change_share"]
    cases["swing"] = changes.transform("max").clip(lower=0) - changes.transform("min").clip(upper=0)
    cases = cases.sort_values(["swing", "factor", "cost"], ascending=[False, True, True], ignore_index=True)
    low, high = min(bill, float(cases["cost"].min())), max(bill, float(cases["cost"].max()))
    return Range(
        cases.drop(columns="swing"),
        low,
        high,
        scenario.period.yearly(low),
        scenario.period.yearly(high),
        beyond,
    )


def backtest(scenario: Scenario) -> Backtest | None:
    if not scenario.period.representative or scenario.config.savings_plans.commitments == "none":
        return None
    usage = scenario.usage
    priced, (early, late) = scenario.priced, scenario.period.backtest_hours
    held, barred = priced.advice.commitments, set(priced.barred)
    if isinstance(
        scenario.config.savings_plans.commitments, Commitments
    ):  # only the kinds of plan that are held
        barred = {*usage.plans.families, COMPUTE} - {*held.instance, *([COMPUTE] if held.compute else [])}
    # If no plan passed, show the back-test with all plans, which explains why.
    first, second = map(priced.plans.without(barred if held.total else ()).hours, (early, late))
    spot = float(usage.spot_hourly[late].sum())
    sized = best_commitments(first, NO_COMMITMENTS)
    coverage = apply_plans(second, sized)
    hindsight = min(apply_plans(second, best_commitments(second, sized)).cost, coverage.cost) + spot
    if not hindsight:
        return None
    cost = coverage.cost + spot
    uncommitted = apply_plans(second, NO_COMMITMENTS).cost + spot
    return Backtest(sized, cost, hindsight, uncommitted, cost / hindsight - 1, coverage.utilization)


def commitment_curve(scenario: Scenario) -> pd.DataFrame | None:
    """The instance bill with the chosen commitments scaled from nothing to double."""
    chosen = scenario.priced.commitments
    if chosen is None or not chosen.total:
        return None
    rows, compact = [], scenario.priced.plans.merged(0.002)
    for factor in (np.arange(21) / 10).tolist():
        scaled = Commitments(
            chosen.compute * factor, {name: c * factor for name, c in chosen.instance.items()}
        )
        cost = (
            apply_plans(scenario.priced.plans if factor == 1 else compact, scaled).cost
            + scenario.priced.spot_cost
        )
        rows.append((scaled.total, cost, scenario.period.yearly(cost), factor == 1))
    return pd.DataFrame(rows, columns=["commitment_per_hour", "cost", "yearly", "chosen"])
