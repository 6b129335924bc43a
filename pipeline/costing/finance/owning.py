"""What the site's own cluster costs a year."""

from pipeline.costing.demand.period import HOURS_PER_YEAR
from pipeline.settings.model import OnPrem

HARDWARE = "Hardware"


def yearly_lines(own: OnPrem) -> dict[str, float | None]:
    """Dollars a year by label; None for what the config does not size."""
    rate = own.cost_of_capital
    recovered = rate / (1 - (1 + rate) ** -own.service_years) if rate > 1e-9 else 1 / own.service_years
    power = own.power_per_year
    if own.power_kw is not None and own.pue is not None and own.price_per_kwh is not None:
        power = own.power_kw * own.pue * HOURS_PER_YEAR * own.price_per_kwh
    return {
        HARDWARE: own.purchase_price * recovered or None,
        "Maintenance": own.maintenance_per_year,
        "Power and cooling": power,
        "Staff": own.staff_per_year,
        "Facility": own.facility_per_year,
        "Software licences": own.software_per_year,
    }


def yearly_cost(own: OnPrem) -> float:
    return sum(dollars or 0 for dollars in yearly_lines(own).values())


def yearly_cost_per_core(own: OnPrem) -> float:
    return yearly_cost(own) / own.cores
