"""Money is a line: what it is for, whose it is, how it varies, how much it is, and when it is paid."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from pipeline.costing.findings import Finding

Owner = Literal["site", "owned", "cloud"]
Kind = Literal["fixed", "per_node", "by_use"]


@dataclass(frozen=True)
class Timing:
    """An amount is paid at the start of the years that it serves."""

    years: float = 1
    renews: bool = True
    interest: float = 0  # the yearly cost of the capital that it ties up

    @property
    def yearly_share(self) -> float:
        """The share of the amount that falls on each year, interest included: an annuity."""
        rate = self.interest
        return float(rate / (1 - (1 + rate) ** -self.years)) if rate > 1e-9 else 1 / self.years


EVERY_YEAR = Timing()


@dataclass(frozen=True)
class Line:
    key: str
    owner: Owner
    kind: Kind
    amount: float | None  # None is "not included", never zero
    basis: Finding | None = None  # how it was worked out, or the setting that would include it
    timing: Timing = EVERY_YEAR
    name: str | None = None  # the user's, for a line of cloud.other

    @property
    def yearly(self) -> float | None:
        return None if self.amount is None else self.amount * self.timing.yearly_share


def yearly_total(lines: Iterable[Line]) -> float:
    return sum(line.yearly or 0 for line in lines)
