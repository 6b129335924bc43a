"""What the site's own cluster and its licences cost."""

from collections.abc import Iterator

from pipeline.costing.buying.held import held_today
from pipeline.costing.demand.period import HOURS_PER_YEAR
from pipeline.costing.demand.tokens import Tokens
from pipeline.costing.finance.lines import Line, Timing, yearly_total
from pipeline.costing.findings import Finding, found
from pipeline.settings import Config
from pipeline.settings.model import Cloud, OnPrem
from pipeline.settings.model.compute import OwnedNodes
from pipeline.settings.model.finance import Licenses
from pipeline.support.arrays import Array

PLAIN_GIB_PER_CORE = 8  # a node with more, or with GPUs, costs more than its share of cores suggests


def owning_lines(own: OnPrem, interest: float) -> tuple[Line, ...]:
    power = own.power_per_year
    if own.power_kw is not None and own.pue is not None and own.price_per_kwh is not None:
        power = own.power_kw * own.pue * HOURS_PER_YEAR * own.price_per_kwh
    service = Timing(own.service_years, interest=interest)
    return (
        Line("hardware", "owned", "per_node", own.purchase_price or None, timing=service),
        Line("maintenance", "owned", "per_node", own.maintenance_per_year),
        Line("power", "owned", "per_node", power),
        Line("own_staff", "owned", "fixed", own.staff_per_year),
        Line("facility", "owned", "fixed", own.facility_per_year),
        Line("software", "owned", "fixed", own.software_per_year),
    )


def kept_nodes_lines(
    groups: tuple[OwnedNodes, ...], own: OnPrem | None, interest: float, work_share: float
) -> Iterator[Line]:
    """The nodes that run beside the cloud bear their share of the cluster's costs per node, and all its fixed ones."""
    if not (cores := sum(group.nodes * group.cores for group in groups)):
        return
    if own is None:
        yield Line("owned_nodes", "owned", "per_node", None, found("unsized", key="on_prem"))
        return
    hardware, *others = owning_lines(own, interest)
    price_per_core = own.purchase_price / own.cores
    price = sum(
        each.nodes * (each.cores * price_per_core if each.price is None else each.price) for each in groups
    )
    running = yearly_total(line for line in others if line.kind == "per_node") * cores / own.cores
    amount = price * hardware.timing.yearly_share + running
    yield Line("owned_nodes", "owned", "per_node", amount, found("basis.owned_nodes", cores=cores))
    if fixed := yearly_total(line for line in others if line.kind == "fixed"):
        basis = found("basis.owned_fixed")
        basis = basis if work_share == 1 else found("basis.share", basis=basis, share=work_share)
        yield Line("owned_fixed", "owned", "fixed", fixed * work_share, basis)
    unpriced = (group for group in groups if group.nodes and group.price is None)
    if any(group.gpus or group.memory_gib > PLAIN_GIB_PER_CORE * group.cores for group in unpriced):
        yield Line("owned_extras", "owned", "per_node", None, found("unsized", key="placement.owned.price"))


def held_plan_lines(config: Config) -> Iterator[Line]:
    """Savings Plans already bought are owed even if nothing is rented."""
    if per_hour := held_today(config.savings_plans).total:
        paid_share = (1 - config.prices.discount) * (1 + config.finance.tax)
        yield Line("plans_held", "site", "fixed", per_hour * HOURS_PER_YEAR * paid_share)


def license_lines(tokens: Tokens, licenses: Licenses, shares: Array, work_share: float) -> Iterator[Line]:
    """What the licences cost, whichever nodes run the jobs. One that no job holds costs its stated tokens."""
    counts = dict(
        zip(map(str.lower, tokens.features), (shares * tokens.limits(licenses)).tolist(), strict=True)
    )
    priced = {name: each for name, each in licenses.items() if each.price_per_token_year is not None}
    held = [counts.get(name.lower(), (each.tokens or 0) * work_share) for name, each in priced.items()]
    if priced:
        amount = sum(
            count * (each.price_per_token_year or 0)
            for count, each in zip(held, priced.values(), strict=True)
        )
        unpriced = len(counts.keys() - map(str.lower, priced))
        others = [found("basis.licenses.others", features=unpriced)] if unpriced else []
        basis = found("basis.licenses", tokens=sum(held), features=len(held), others=others)
        yield Line("licenses", "site", "fixed", amount, basis)
    elif tokens.features:
        yield Line("licenses", "site", "fixed", None, found("unsized", key="licenses"))


def one_sided(cloud: Cloud, **at_home: bool) -> Iterator[Finding]:
    """The costs that only one side of a comparison counts. `at_home` says which of them owning does."""
    in_cloud = {
        "storage": cloud.fsx_lustre.gib is not None or cloud.s3.gib is not None,
        "staff": cloud.staff_per_year is not None,
        "software": cloud.software_per_year is not None,
    }
    for item, counted in at_home.items():
        if counted != in_cloud[item]:
            yield found("only_on_premises" if counted else "only_in_cloud", item=found(f"item.{item}"))
