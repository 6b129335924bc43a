"""Lines of money laid out over years. Everything is paid at the start of its year."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipeline.aws import services
from pipeline.aws.savings_plans import UPFRONT_SHARE
from pipeline.costing.buying.held import held_plans
from pipeline.costing.demand.period import HOURS_PER_YEAR
from pipeline.costing.finance.lines import Line, Owner, Timing
from pipeline.costing.finance.owning import owning_lines
from pipeline.settings import Config
from pipeline.settings.model import Commitments, OnPrem, SavingsPlans
from pipeline.settings.model.finance import NewNode
from pipeline.support.arrays import Array
from pipeline.support.errors import HpccostError


@dataclass(frozen=True)
class CashRow:
    key: str
    owner: Owner
    by_year: tuple[float, ...]
    name: str | None = None  # the user's, for a kind of node or a line of cloud.other
    paid_to_aws: bool = False  # so it follows the exchange rate; the `tax` row is a share of the others
    discounted: bool = False  # the `discount` row is a share of these


def present_value(by_year: Sequence[float] | Array, rate: float) -> float:
    return float(np.sum(np.asarray(by_year) / (1 + rate) ** np.arange(len(by_year))))


def _rows(owner: Owner, amounts: dict[tuple[str, str | None], Array]) -> list[CashRow]:
    return [
        CashRow(key, owner, tuple(row.tolist()), name) for (key, name), row in amounts.items() if row.any()
    ]


def _at_the_end(amount: float, years: int) -> Array:
    return np.where(np.arange(years) == years - 1, amount, 0.0)


@dataclass(frozen=True)
class NewClusterCosts:
    """`new_cluster`, with what it leaves out taken from `on_prem`."""

    kinds: tuple[NewNode, ...]
    today: OnPrem
    life_years: int
    interest: float
    pue: float
    price_per_kwh: float
    fixed_price: float | None
    maintenance_per_year: float | None
    staff_per_year: float | None
    facility_per_year: float | None

    def borne(self, share: float) -> NewClusterCosts:
        """These costs with the fixed ones cut to a share of the work, as the cloud's are."""

        def part(amount: float | None) -> float | None:
            return amount and amount * share

        running = ("software_per_year", "maintenance_per_year", "power_per_year", "power_kw")
        return replace(
            self,
            today=replace(self.today, **{key: part(getattr(self.today, key)) for key in running}),  # type: ignore[arg-type]
            fixed_price=part(self.fixed_price),
            maintenance_per_year=part(self.maintenance_per_year),
            staff_per_year=part(self.staff_per_year),
            facility_per_year=part(self.facility_per_year),
        )

    @property
    def kwh_per_node(self) -> Array:
        return np.array([node.watts / 1000 * self.pue * HOURS_PER_YEAR for node in self.kinds])

    @property
    def prices(self) -> Array:
        return np.array([node.price for node in self.kinds])

    @property
    def yearly_per_node(self) -> Array:
        share = Timing(self.life_years, interest=self.interest).yearly_share
        return np.asarray(self.prices * share + self.kwh_per_node * self.price_per_kwh)


NOTHING_TO_BUY = NewClusterCosts((), OnPrem(cores=1), 1, 0, 1, 0, None, None, None, None)


def new_cluster_costs(config: Config) -> NewClusterCosts:
    today, new = config.on_prem or OnPrem(cores=1), config.new_cluster
    if new is None:
        raise HpccostError(
            "decide needs new_cluster.nodes: what you could buy, each with a name, cores, memory_gib, price and "
            "watts. config/decide.yaml is an example."
        )
    if len({node.name for node in new.nodes}) < len(new.nodes):
        raise HpccostError("new_cluster.nodes: give each kind a name of its own.")
    keys = ("pue", "price_per_kwh", "staff_per_year", "facility_per_year")
    given = {key: getattr(today, key) if getattr(new, key) is None else getattr(new, key) for key in keys}
    if missing := [f"new_cluster.{key} (or on_prem.{key})" for key in keys[:2] if given[key] is None]:
        raise HpccostError(f"decide needs {' and '.join(missing)} to cost the new nodes' power.")
    return NewClusterCosts(
        kinds=new.nodes,
        today=today,
        life_years=max(round(new.service_years or today.service_years), 1),
        interest=config.interest,
        fixed_price=new.fixed_price,
        maintenance_per_year=new.maintenance_per_year,
        **given,
    )


@dataclass(frozen=True)
class Owning:
    rows: list[CashRow]
    bought: Array  # by year and kind
    kwh: tuple[float, ...]
    day_one: float


def _purchases(needed: Array, life_years: int) -> tuple[Array, Array, Array]:
    """By year and kind, what is bought and what is alive; and by kind, how many lives are left at the end."""
    bought, alive = np.zeros_like(needed), np.zeros_like(needed)
    for year, need in enumerate(needed):
        still = bought[max(year - life_years + 1, 0) : year].sum(axis=0)
        bought[year] = (need - still).clip(0)
        alive[year] = still + bought[year]
    years_left = (np.arange(len(needed)) + life_years - len(needed)).clip(0)
    return bought, alive, years_left @ bought / life_years


def owning_rows(needed: Sequence[Array], keeps_todays: Sequence[bool], costs: NewClusterCosts) -> Owning:
    """Nodes are replaced after their life, and life left at the end is credited. Today's are already paid for."""
    years, todays = len(needed), np.array(keeps_todays)
    bought, alive, left = _purchases(np.array(needed), costs.life_years)
    has_new = alive.sum(axis=1) > 0
    installed, _, installation_left = _purchases(has_new[:, None].astype(int), costs.life_years)
    amounts: dict[tuple[str, str | None], Array] = {}
    for kind, node in enumerate(costs.kinds):
        amounts["hardware", node.name] = bought[:, kind] * node.price
        amounts["hardware_left", node.name] = _at_the_end(-left[kind] * node.price, years)
    today = {line.key: line.amount or 0 for line in owning_lines(costs.today, 0)}
    kwh, in_use = alive @ costs.kwh_per_node, has_new | todays
    unnamed = {
        "installation": installed[:, 0] * (costs.fixed_price or 0),
        "installation_left": _at_the_end(-installation_left[0] * (costs.fixed_price or 0), years),
        "power": kwh * costs.price_per_kwh,
        "maintenance": has_new * (costs.maintenance_per_year or 0),
        "todays_power": todays * today["power"],
        "todays_maintenance": todays * today["maintenance"],
        "own_staff": in_use * (costs.staff_per_year or 0),
        "facility": in_use * (costs.facility_per_year or 0),
        "own_software": in_use * today["software"],
    }
    amounts |= {(key, None): row.astype(float) for key, row in unnamed.items()}
    if price_per_kwh := costs.today.price_per_kwh or costs.price_per_kwh:
        kwh = kwh + unnamed["todays_power"] / price_per_kwh
    day_one = float(bought[0] @ costs.prices + unnamed["installation"][0])
    return Owning(_rows("owned", amounts), bought, tuple(kwh.tolist()), day_one)


@dataclass(frozen=True)
class PlanBought:
    year: int
    amount: Commitments
    years: int
    upfront_share: float


def plans_bought(year: int, advised: Commitments, plans: SavingsPlans) -> list[PlanBought]:
    amounts = {"compute": Commitments(advised.compute, {}), "instance": Commitments(0, advised.instance)}
    terms = {kind: plans.terms(kind) for kind, amount in amounts.items() if amount.total}
    return [
        PlanBought(year, amounts[kind], term, UPFRONT_SHARE[payment])
        for kind, (term, payment) in terms.items()
    ]


@dataclass(frozen=True)
class Renting:
    rows: list[CashRow]
    day_one: float
    locked_in: float


def renting_rows(bills: Sequence[Iterable[Line]], plans: Sequence[PlanBought], config: Config) -> Renting:
    """`bills` are each year's lines, without commitments. Prepaid time left at the end is credited, like a node's."""
    years, index = len(bills), np.arange(len(bills))
    amounts: dict[Owner, dict[tuple[str, str | None], Array]] = {"cloud": {}, "site": {}, "owned": {}}
    for year, lines in enumerate(bills):
        for line in lines:
            row = amounts[line.owner].setdefault((line.key, line.name), np.zeros(years))
            row[year] = (line.amount or 0) if line.timing.renews else max((line.amount or 0) - row.sum(), 0)
    cloud, upfront, obliged = amounts["cloud"], 0.0, 0.0
    paid, left = (
        cloud.setdefault((key, None), np.zeros(years)) for key in ("commitments", "commitments_left")
    )
    for plan in plans:
        yearly = plan.amount.total * HOURS_PER_YEAR
        paid[plan.year] += yearly * plan.years * plan.upfront_share
        paid[plan.year : plan.year + plan.years] += yearly * (1 - plan.upfront_share)
        left[-1] -= yearly * plan.upfront_share * max(plan.year + plan.years - years, 0)
        if plan.year == 0:
            upfront, obliged = (
                upfront + yearly * plan.years * plan.upfront_share,
                obliged + yearly * plan.years,
            )
    discount, tax = config.prices.discount, config.finance.tax
    after_both = (1 - discount) * (1 + tax)
    # Plans already bought are owed whatever is decided.
    held = (
        amount.total * HOURS_PER_YEAR * (index + 0.5 <= left)
        for amount, left in held_plans(config.savings_plans)
    )
    amounts["site"]["plans_held", None] = sum(held, np.zeros(years)) * after_both

    def total(keys: Sequence[str]) -> Array:
        return sum((row for (key, _), row in cloud.items() if key in keys), np.zeros(years))

    instances = ("on_demand", "commitments", "commitments_left")
    discounted, to_aws = (*instances, *services.DISCOUNTED), (*instances, *services.TAXED)
    cloud["discount", None] = -discount * total(discounted)
    cloud["tax", None] = tax * total(to_aws)
    rows = [
        CashRow(row.key, row.owner, row.by_year, row.name, row.key in (*to_aws, "tax"), row.key in discounted)
        for row in _rows("cloud", cloud)
    ]
    migration = float(total(["migration"])[0])
    return Renting(
        rows + _rows("site", amounts["site"]),
        upfront * after_both + migration,
        obliged * after_both + migration,
    )


def common_present_cost(
    rows: Iterable[CashRow], costs: NewClusterCosts, config: Config, work_share: float
) -> float:
    """What every option pays: the site's lines, and the staff and software that both sides have."""
    cloud = config.cloud
    both = min(costs.staff_per_year or 0, cloud.staff_per_year or 0)
    both += min(costs.today.software_per_year or 0, cloud.software_per_year or 0)
    site = sum(present_value(row.by_year, config.interest) for row in rows if row.owner == "site")
    return site + present_value([both * work_share] * config.finance.years, config.interest)
