"""What the site's own cluster costs."""

from pipeline.costing.demand.period import HOURS_PER_YEAR
from pipeline.costing.finance.lines import Line, Timing, yearly_total
from pipeline.costing.findings import found
from pipeline.settings.model import OnPrem, Placement


def owning_lines(own: OnPrem) -> tuple[Line, ...]:
    power = own.power_per_year
    if own.power_kw is not None and own.pue is not None and own.price_per_kwh is not None:
        power = own.power_kw * own.pue * HOURS_PER_YEAR * own.price_per_kwh
    service = Timing(own.service_years, interest=own.cost_of_capital)
    return (
        Line("hardware", "owned", "per_node", own.purchase_price or None, timing=service),
        Line("maintenance", "owned", "per_node", own.maintenance_per_year),
        Line("power", "owned", "per_node", power),
        Line("own_staff", "owned", "fixed", own.staff_per_year),
        Line("facility", "owned", "fixed", own.facility_per_year),
        Line("software", "owned", "fixed", own.software_per_year),
    )


def yearly_cost(own: OnPrem) -> float:
    return yearly_total(owning_lines(own))


def kept_nodes_lines(placement: Placement, own: OnPrem | None) -> tuple[Line, ...]:
    """The nodes that run beside the cloud, at the whole cluster's cost per core."""
    if not (cores := placement.owned_cores):
        return ()
    if own is None:
        return (Line("owned_nodes", "owned", "per_node", None, found("unsized", key="on_prem")),)
    amount = cores * yearly_cost(own) / own.cores
    return (Line("owned_nodes", "owned", "per_node", amount, found("basis.owned_nodes", cores=cores)),)
