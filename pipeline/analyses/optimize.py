"""The cheapest plan that meets the waits: the cluster, searched further than a report does, and what is opted into."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, product
from typing import Any

import numpy as np
import pandas as pd

from instance_types.names import family
from pipeline.analyses.deployment import deployment
from pipeline.analyses.design import IDLE_SECONDS, CapTrial, Search, beats, full_effort, quick_effort
from pipeline.analyses.licenses import check_tokens, fewest_tokens, stated_licenses, with_tokens
from pipeline.analyses.lower_bound import lower_bound
from pipeline.analyses.report.assembly import build_report
from pipeline.analyses.report.cautions import about_advice
from pipeline.analyses.report.cluster import alone
from pipeline.analyses.report.peaks import pools_to_set_up
from pipeline.analyses.results import Plan
from pipeline.analyses.ways import ways
from pipeline.costing.findings import Finding, Say, found
from pipeline.costing.placement.layout import Layout
from pipeline.costing.scenario import Scenario
from pipeline.settings import Config
from pipeline.settings.model import Commitments
from pipeline.settings.model.compute import Rule
from pipeline.support.errors import HpccostError
from pipeline.support.progress import Progress

Step = tuple[Finding, float]  # and the instance bill after it


def find_plan(given: Scenario, say: Say, progress: Progress) -> Plan:
    held = given.config.savings_plans.commitments
    start = given.vary(
        {"savings_plans.commitments": held if isinstance(held, str) else "optimal"}, layout=Layout()
    )
    search, baseline = Search(progress), alone(start)
    by_way = ways(baseline)
    steps = [(found(f"step.{way}"), by_way[way].cost) for way in ("on_demand", "spot")]
    steps.append((found("step.savings_plans"), baseline.priced.cost))
    start, enough_tokens = _best_for_licenses(start, search)
    best, trials, cluster_steps = _best_cluster(start, search)
    steps += cluster_steps
    for step, changes in _opt_ins(given.config):
        try:
            if _prices_as_much(other := start.vary(changes), baseline):
                cluster, its_trials, _ = _best_cluster(other, search)
                if beats(cluster, best):
                    start, best, trials = other, cluster, its_trials
                    steps.append((step, best.priced.cost))
        except HpccostError:  # a capped pool's type is not sold there
            continue
    if (baseline.fleet.priced() & ~best.fleet.priced()).any():
        steps[3:] = [(found("step.over_cap"), best.priced.cost)]

    final = best.vary(_stated_in_full(best), layout=Layout())
    bound = (
        None
        if final.placement.owned_groups or final.config.savings_plans.owned
        else _bound(baseline, final, given.config)
    )
    cautions = (
        *([found("commitments_replaced")] if isinstance(held, Commitments) else []),
        *about_advice(best),
    )
    pools = pools_to_set_up(final)
    report = build_report(check_tokens(final), say, progress, (*cautions, *_about_licenses(given, final)))
    licenses = report.licenses.assign(enough_tokens=report.licenses["name"].map(enough_tokens))
    return Plan(
        config=final.config,
        report=replace(report, licenses=licenses),
        steps=_step_table(steps, final, say),
        curve=_curve(trials, best),
        lower_bound=bound,
        lower_bound_yearly=None if bound is None else final.period.yearly(bound),
        gap_share=final.priced.cost / bound - 1 if bound else None,
        plans_tried=search.tried + 1,
        pools=pools,
        deployment=deployment(final, pools),
    )


def _best_for_licenses(start: Scenario, search: Search) -> tuple[Scenario, dict[str, int]]:
    """Cut priced tokens to the fewest that keep the waits.

    Move their jobs to faster types if the tokens saved pay for that.
    """
    features, placement = start.tokens.features, start.config.placement
    # The jobs that a filter, a window or a short log leaves out need the tokens too.
    is_part = start.selection.narrowed or len(start.jobs) < 0.9 * len(start.table)
    if not features or is_part or not start.selection.period.representative:
        return start, {}
    priced = np.array([bool(each.price_per_token_year) for each in stated_licenses(start)])
    choices, speed = [start], start.offers.speed[~start.offers.accelerated]
    for least in (
        np.unique(np.quantile(speed, [0.5, 0.9, 1], method="lower")) if priced.any() and len(speed) else ()
    ):
        slow = {
            family(name)
            for name, each in zip(start.offers.names, start.offers.speed, strict=True)
            if each < least
        }
        gpus = {family(name) for name in compress(start.offers.names, start.offers.accelerated)}
        fast = sorted({family(name) for name in start.offers.names} - (slow - gpus))
        rule = Rule(licenses=tuple(compress(features, priced)), allow=tuple(fast))
        if least > speed.min() and _prices_as_much(
            other := start.vary({"placement.rules": (*placement.rules, rule)}), start
        ):
            choices.append(other)
    trials = []
    for choice in choices:
        pools = choice.vary({"placement.mode": "shared"})
        if not placement.has_caps and placement.bursts:
            pools = search.choose_pools(pools.vary({"placement.pools": "auto"}), quick_effort(pools))
        enough = fewest_tokens(pools)
        counts = np.where(priced, enough, choice.token_limits)
        trials.append((with_tokens(pools, counts).cost, with_tokens(choice, counts), enough))
    _, best, enough = min(trials, key=lambda trial: trial[0])
    return best, dict(zip(features, enough.tolist(), strict=True))


def _about_licenses(given: Scenario, final: Scenario) -> Iterator[Finding]:
    if given.token_limits != final.token_limits:
        yield found("tokens_resized", before=sum(given.token_limits), after=sum(final.token_limits))
    if len(final.placement.rules) > len(given.config.placement.rules):
        yield found("faster_for_tokens")


def _best_cluster(start: Scenario, search: Search) -> tuple[Scenario, list[CapTrial], list[Step]]:
    """Search for the best cluster.

    It falls back to no Spot, or to an instance for each job, where that meets the waits for less.
    """
    placement = start.config.placement
    sharing = found("step.owned" if placement.owned_groups else "step.share")
    trials: list[CapTrial] = []
    if placement.has_caps or not placement.bursts:  # facts about the site, so they stay
        shared = start.vary({"placement.mode": "shared"})
        best = search.cheapest(
            shared, [shared.vary({"placement.idle_seconds": each}) for each in IDLE_SECONDS]
        )
        steps = [(sharing, best.priced.cost)]
    else:
        opened = start.vary({"placement": {"mode": "shared", "pools": "auto", "idle_seconds": None}})
        effort, first = full_effort(opened), search.choose_pools(opened, quick_effort(opened))
        own = [first.vary(layout=Layout(placement.main_pools))] if placement.main_pools else []
        tuned = search.choose_pools(search.cheapest(first, own), effort)
        # Pools that are better without caps may be worse with them, so the report's are capped too.
        best, trials, pools = search.best_capped([tuned, first], effort)
        steps = [(sharing, pools.vary(near=None).priced.cost), (found("step.queue"), best.priced.cost)]
        if (
            not (placement.owned_groups or start.tokens.features)
            and (each_alone := alone(start)).cost < best.cost
            # plan.yaml, whose mode would be per_job, must give the same figure.
            and each_alone.vary(spot_mode=None).cost == each_alone.cost
        ):
            best, trials, steps = each_alone, [], []
    if best.priced_without_spot.cost < best.priced.cost:
        no_spot = {"spot": start.config.spot.unused()}
        other, its_trials, its_steps = _best_cluster(start.vary(no_spot), search)
        # A fresh search may miss the cluster that did better: this one, on demand.
        twin = best.vary(no_spot | {"placement": best.placement_without_spot})
        if twin.cost < other.cost and twin.waits.meet(twin.placement, best.waits.planned):
            other, its_trials = twin, []
        if other.cost < best.cost:
            best, trials, steps = other, its_trials, its_steps or [(found("step.no_spot"), other.priced.cost)]
    return best, trials, steps


def _stated_in_full(chosen: Scenario) -> dict[str, Any]:
    """What the search chose, as settings."""
    placement = chosen.placement
    changes = {
        "placement": placement,
        "placement.idle_seconds": placement.effective_idle_seconds,
        "placement.size_delay_hours": placement.size_delay_hours or 0,
        "spot": chosen.matching.spot,
    }
    return changes | (
        {"savings_plans.commitments": chosen.priced.commitments} if chosen.priced.commitments else {}
    )


def _prices_as_much(other: Scenario, base: Scenario) -> bool:
    """Whether `other` prices every job that `base` does. Leaving one unpriced would pass for a saving."""
    return not ((other.matching.fit.count == 0) & (base.matching.fit.count > 0)).any()


def _opt_ins(config: Config) -> Iterator[tuple[Finding, dict[str, Any]]]:
    options = config.optimize
    if added := sorted(set(options.arch) - set(config.instances.arch)):
        yield found("step.arch", arch=added), {"instances.arch": [*config.instances.arch, *added]}
    for region in options.regions:
        yield found("step.region", region=region), {"region": region}
    for years in options.term_years:
        yield found("step.term", years=years), _with_term(years)
    for minutes in options.spot_max_minutes:
        yield found("step.spot_limit", minutes=minutes), {"spot.max_minutes": minutes}


def _with_term(years: int) -> dict[str, Any]:
    """The changes that give both kinds of plan this term."""
    follows = {"term_years": None}
    return {"savings_plans": {"term_years": years, "compute": follows, "instance": follows}}


def _bound(baseline: Scenario, final: Scenario, config: Config) -> float:
    """The least over every region, term and architecture that the search could have chosen."""
    options = config.optimize
    widest = {"spot.max_minutes": max((config.spot.max_minutes, *options.spot_max_minutes))}
    plans = final.period.representative and config.savings_plans.commitments != "none"
    others = (
        baseline.vary({"region": region, "instances.arch": arch, **term, **widest})
        for region, term, arch in product(
            {config.region, *options.regions},
            [{}, *map(_with_term, options.term_years)],
            {config.instances.arch, tuple(sorted({*config.instances.arch, *options.arch}))},
        )
    )
    priced = final.fleet.priced()
    return min(
        lower_bound(other.matching, final.period, priced, plans=plans)
        for other in others
        if _prices_as_much(other, baseline)
    )


def _step_table(steps: list[Step], final: Scenario, say: Say) -> pd.DataFrame:
    """The savings step by step. It leaves out steps that saved nothing, and those that a later step undid."""
    cost, rows = final.priced.cost, [(say(steps[0][0]), steps[0][1], 0.0)]
    for step, after in (*steps[1:-1], (steps[-1][0], cost)):
        is_last = step is steps[-1][0] and abs(rows[-1][1] - after) > 1e-9 * after
        if is_last or cost * (1 - 1e-9) <= after < rows[-1][1] * (1 - 1e-9):
            rows.append((say(step), after, rows[-1][1] - after))
    yearly = final.period.yearly
    return pd.DataFrame(
        [(label, after, yearly(after), saving, yearly(saving)) for label, after, saving in rows],
        columns=["step", "cost", "yearly", "saving", "saving_yearly"],
    )


def _curve(trials: list[CapTrial], chosen: Scenario) -> pd.DataFrame | None:
    if len(trials) < 2:
        return None
    rows = [
        {
            "max_instances": sum(pool.max_instances or 0 for pool in trial.placement.listed_pools) or None,
            "cost": trial.cost,
            "yearly": chosen.period.yearly(trial.cost),
            "mean_wait_hours": trial.waits.mean_hours,
            "p95_wait_hours": trial.waits.p95_hours,
            "meets_max_wait": trial.meets,
            "chosen": trial.placement == chosen.placement,
        }
        for trial in trials
    ]
    return (
        pd.DataFrame(rows)
        .astype({"max_instances": "Int64"})
        .sort_values("mean_wait_hours", ignore_index=True)
    )
