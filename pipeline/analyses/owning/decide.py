"""Own, rent or both: each option sized for the same work and waits, and costed year by year."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from pipeline.analyses.owning import energy
from pipeline.analyses.owning.cost_centers import center_shares, read_cost_centers
from pipeline.analyses.owning.purchases import plans_table, rented_pools
from pipeline.analyses.owning.results import OPTIONS, Decision, Option
from pipeline.analyses.owning.years import Year, plan_years
from pipeline.analyses.report.cautions import cautions
from pipeline.analyses.report.unpriced import tally_jobs
from pipeline.analyses.ways import price_source
from pipeline.aws.savings_plans import NO_COMMITMENTS
from pipeline.costing.buying.held import held_plans
from pipeline.costing.finance import cash
from pipeline.costing.finance.cash import CashRow, NewClusterCosts, present_value
from pipeline.costing.finance.owning import one_sided
from pipeline.costing.findings import Finding, Say, found
from pipeline.costing.placement.shared_fleet import OverloadError
from pipeline.costing.scenario import Scenario
from pipeline.settings import Config
from pipeline.support.errors import HpccostError
from pipeline.support.progress import Progress

TIE_SHARE = 0.05  # of what the cheapest option costs beyond what every option must pay
_PER_NODE = ("hardware", "hardware_left", "power")
_INSTANCES = (
    "on_demand",
    "spot",
    "commitments",
    "commitments_left",
    "os_fee",
    "root_volumes",
    "discount",
    "tax",
)
# The rows that each uncertain input scales.
_INPUTS: dict[str, Callable[[CashRow], bool]] = {
    "aws_prices": lambda row: row.paid_to_aws,
    "instance_hours": lambda row: row.key in _INSTANCES,
    "demand": lambda row: row.key in _INSTANCES + _PER_NODE,
    "node_prices": lambda row: row.key in ("hardware", "hardware_left"),
    "power_price": lambda row: row.key in ("power", "todays_power"),
    "own_running": lambda row: row.key in ("own_staff", "facility", "maintenance", "todays_maintenance"),
    "cloud_staff": lambda row: row.key in ("staff", "migration"),
}


def decide(given: Scenario, say: Say, progress: Progress, *, cloud_only: bool = False) -> Decision:
    config = given.config
    if not given.selection.period.representative:
        raise HpccostError("A decision over years needs at least seven days of logs.")
    costs = cash.NOTHING_TO_BUY if cloud_only else cash.new_cluster_costs(config)
    centers, work_share = read_cost_centers(config), given.selection.work_share
    years, options, reasons = plan_years(given, costs), dict[str, Option | None](), dict[str, str]()
    progress("Sizing the options", 0, len(OPTIONS))
    rented = years.cloud()
    counts = tally_jobs(rented[0].scenario, say).counts

    def attempt(name: str, keep: bool) -> Option | Finding:
        try:
            planned = rented if name == "cloud" else getattr(years, name)(keep)
            reason = _cannot_run(name, planned[0].scenario, rented[0].scenario, say)
        except OverloadError:
            return found("decide.too_few")
        return reason or _option(planned, costs.borne(work_share), config, say)

    for done, name in enumerate(OPTIONS, 1):
        if cloud_only and name != "cloud":
            options[name], reasons[name] = None, say(found("decide.withheld"))
            continue
        # Old nodes are free to keep, but their power and upkeep can cost more than replacing them.
        keeping = (True, False) if years.has_todays and name != "cloud" else (False,)
        tried = [attempt(name, keep) for keep in keeping]
        feasible = [each for each in tried if isinstance(each, Option)]
        options[name] = min(feasible, key=lambda option: round(option.present_cost, 2), default=None)
        if isinstance(tried[0], Finding) and not feasible:
            reasons[name] = say(tried[0])
        progress("Sizing the options", done, len(OPTIONS))
    possible = {name: option for name, option in options.items() if option}
    if not possible:
        raise HpccostError(" ".join(["No option can run this work.", *reasons.values()]))
    best = min(possible, key=lambda name: round(possible[name].present_cost, 2))
    if best != "hybrid" and not cloud_only:  # owning all or none is a mix too
        options["hybrid"] = replace(possible[best], same_as=best)
        possible.pop("hybrid", None)
        reasons.pop("hybrid", None)
    winner, rate = possible.pop(best), config.interest
    rivals = sorted(possible, key=lambda name: possible[name].present_cost)
    tie = TIE_SHARE * (winner.present_cost - cash.common_present_cost(winner.rows, costs, config, work_share))
    about_options = () if cloud_only else _about_the_options(config, costs, options)
    findings = (*about_options, *cautions(rented[0].scenario, counts))
    return Decision(
        config=config,
        currency=config.finance.currency.upper(),
        discount_rate=rate,
        options={name: options[name] for name in ("own", "hybrid", "cloud")},
        reasons=reasons,
        recommended=best,
        runner_up=rivals[0] if rivals else None,
        margin=possible[rivals[0]].present_cost - winner.present_cost if rivals else None,
        too_close=tuple(name for name in rivals if possible[name].present_cost - winner.present_cost < tie),
        ahead_from_year=_ahead_from(winner, possible[rivals[0]], rate) if rivals else None,
        switch_points=_switch_points(winner, possible, rate, say),
        center_shares=center_shares(rented[0].scenario, centers),
        jobs=counts,
        period=given.selection.period,
        prices=price_source(given),
        synthetic=bool(given.ledger and given.ledger.synthetic),
        findings=findings,
        warnings=tuple(map(say, findings)),
        cloud_only=cloud_only,
    )


def _cannot_run(name: str, first: Scenario, cloud: Scenario, say: Say) -> Finding | None:
    """Why an option is ruled out, if it is.

    It must run all that the cloud can and all that must stay, apart from a little work that fits nothing.
    """
    must_stay = cloud.offers.stays[cloud.needs.shapes.rule][cloud.needs.shape]
    if missed := int(((cloud.fleet.priced() | must_stay) & ~first.fleet.priced()).sum()):
        return found("decide.must_stay" if name == "cloud" else "decide.no_node", jobs=missed)
    if (counts := tally_jobs(first, say).counts).incomplete:
        return found("decide.unpriced" if name == "cloud" else "decide.no_node", jobs=counts.unpriced)
    return None


def _option(planned: list[Year], costs: NewClusterCosts, config: Config, say: Say) -> Option:
    scenarios, bought = [], list[cash.PlanBought]()
    for year, each in enumerate(planned):  # each year tops up the plans that still run
        running = [amount for amount, years in held_plans(config.savings_plans) if year + 0.5 <= years]
        running += [plan.amount for plan in bought if year < plan.year + plan.years]
        scenarios.append(each.scenario.vary(held=sum(running, NO_COMMITMENTS)))
        bought += cash.plans_bought(year, scenarios[-1].priced.advice.commitments, config.savings_plans)
    renting = cash.renting_rows([each.yearly_bill for each in scenarios], bought, config)
    owning = cash.owning_rows(
        [each.new_nodes for each in planned], [each.keeps_todays for each in planned], costs
    )
    rows = (*owning.rows, *renting.rows)
    by_year = np.array([row.by_year for row in rows]).reshape(-1, len(planned)).sum(axis=0)
    names = [node.name for node in costs.kinds]
    rented_kwh = np.array([energy.rented_kwh(each) for each in scenarios])
    return Option(
        rows=rows,
        labels=tuple(say(found(f"cash.{row.key}", name=row.name)) for row in rows),
        cash_by_year=tuple(by_year.tolist()),
        present_cost=present_value(by_year, config.interest),
        due_on_day_one=owning.day_one + renting.day_one,
        locked_in=owning.day_one + renting.locked_in,
        nodes=dict(zip(names, owning.bought.sum(axis=0).tolist(), strict=True)),
        bought_by_year=dict(zip(names, map(tuple, owning.bought.T.tolist()), strict=True)),
        owned_kwh_by_year=owning.kwh,
        rented_kwh_by_year=tuple(rented_kwh.tolist()),
        co2_tonnes_by_year=energy.co2_tonnes(np.array(owning.kwh), rented_kwh, config),
        pools=rented_pools(scenarios[0]),
        plans=plans_table(bought, config),
        waits=scenarios[0].waits,
        burst_share=scenarios[0].rented_share,
        scenarios=tuple(scenarios),
        keeps_todays=planned[0].keeps_todays,
    )


def _ahead_from(winner: Option, rival: Option, rate: float) -> int:
    lead = np.cumsum(
        np.subtract(rival.cash_by_year, winner.cash_by_year)
        / (1 + rate) ** np.arange(len(winner.cash_by_year))
    )
    return min(int(np.flatnonzero(lead < 0).max(initial=-1)) + 2, len(lead))


def _switch_points(winner: Option, rivals: Mapping[str, Option], rate: float, say: Say) -> pd.DataFrame:
    def part(rows: tuple[CashRow, ...], name: str) -> float:
        return sum(present_value(row.by_year, rate) for row in rows if _INPUTS[name](row))

    points = []
    for rival_name, rival in rivals.items():
        gap = rival.present_cost - winner.present_cost
        for name in _INPUTS:
            exposure = part(winner.rows, name) - part(rival.rows, name)
            if abs(exposure) > 1e-6 and gap / exposure > -1:
                points.append((name, gap / exposure, rival_name))
        lead = np.subtract(rival.cash_by_year, winner.cash_by_year)
        if flips := [other for other in np.arange(0, 0.5, 0.001).tolist() if present_value(lead, other) < 0]:
            points.append(
                ("discount_rate", min(flips, key=lambda other: abs(other - rate)) - rate, rival_name)
            )
    table = pd.DataFrame(
        sorted(points, key=lambda point: abs(point[1])), columns=["input", "change_share", "winner"]
    )
    table = table.drop_duplicates("input", ignore_index=True)
    return table.assign(key=table["input"], input=[say(found(f"input.{name}")) for name in table["input"]])


def _about_the_options(
    config: Config, costs: NewClusterCosts, options: Mapping[str, Option | None]
) -> Iterator[Finding]:
    yield from one_sided(
        config.cloud,
        storage=costs.fixed_price is not None,
        staff=costs.staff_per_year is not None,
        software=costs.today.software_per_year is not None,
    )
    if costs.facility_per_year is None:
        yield found("decide.no_facility")
    if costs.today.maintenance_per_year and costs.maintenance_per_year is None:
        yield found("decide.no_maintenance")
    if not config.site.cpu and any(node.cpu for node in costs.kinds):
        yield found("decide.speeds_unused")
    own = options["own"]
    if own and costs.today.years_left >= 0.5 and not own.keeps_todays:
        yield found("decide.retired")
    if (
        own
        and any(node.count for node in costs.kinds)
        and any(each.waits.too_long(each.placement) for each in own.scenarios)
    ):
        yield found("decide.long_waits")
