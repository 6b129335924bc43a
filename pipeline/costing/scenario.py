"""One job table under one config: the chain from jobs to money.

Each stage is a pure function of earlier stages and of its own settings. It runs when it is first asked for,
and `vary` hands its result on to any scenario that gives it the same inputs.
"""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

from instance_types import Catalog
from pipeline.costing.buying.advice import Advice
from pipeline.costing.buying.held import held_today
from pipeline.costing.buying.usage import Priced, Usage, buy, measure
from pipeline.costing.demand.jobs import Jobs
from pipeline.costing.demand.pace import with_pace
from pipeline.costing.demand.period import HOURS_PER_YEAR, Period
from pipeline.costing.demand.selection import Selection, select, with_site_facts
from pipeline.costing.demand.shapes import Needs, find_needs
from pipeline.costing.demand.tokens import Tokens, find_tokens, token_shares
from pipeline.costing.finance.cloud import cloud_lines
from pipeline.costing.finance.currency import in_currency
from pipeline.costing.finance.lines import Line, yearly_total
from pipeline.costing.finance.owning import kept_nodes_lines, license_lines
from pipeline.costing.placement.fit import fit_shapes
from pipeline.costing.placement.fleet import Fleet, close_period, rented_share
from pipeline.costing.placement.layout import Layout, with_caps, with_pools
from pipeline.costing.placement.matching import Matching, match
from pipeline.costing.placement.offers import Offers, allowed_offers, check_families
from pipeline.costing.placement.per_job import PerJobFleet
from pipeline.costing.placement.shared_fleet import OverloadError, replay_fleet
from pipeline.costing.placement.waits import Waits, measure_waits
from pipeline.jobs.ledger import Ledger
from pipeline.settings import Config, Overrides, override
from pipeline.settings.model import Commitments, Placement, Site
from pipeline.settings.section import Section
from pipeline.settings.window import excluded_seconds, window_seconds
from pipeline.support.arrays import Array
from pipeline.support.overview import Overview
from pipeline.support.parallel import costly_property

_FIRST_LAYOUT = Layout()
_COMPARED_BY_VALUE = (Section, Period, Mapping, tuple, str, int, float)


@dataclass(frozen=True)
class Shifts:
    """What-if changes that an analysis can make, but that no setting can express."""

    layout: Layout = _FIRST_LAYOUT  # for automatic pools
    jobs: Jobs | None = None  # in place of the selected ones
    weight: int = 1  # how many jobs each of those stands for
    speed: float = 1  # a factor on every type alike, so no choice of type changes
    spot_price: float = 1
    usage: float | Array = 1  # a factor on the instance-hours, in all or by hour
    spot_mode: str | None = None  # the placement mode whose rule says which jobs may use Spot
    token_copies: int = 1  # a factor on the tokens that the replay may use
    token_cost: float = 1  # and one on those that are paid for
    near: Advice | None = None  # size commitments roughly, starting from this
    held: Commitments | None = None  # the plans that still run, in place of savings_plans.owned
    billed_period: Period | None = None  # fixed, or slower runs on a short log would raise fixed costs
    # This changes no figure. Set before a replay whose jobs' costs will be asked for, it saves a second one.
    with_shares: bool = False


class Scenario(Overview):
    def __init__(
        self, table: Jobs, ledger: Ledger | None, config: Config, prices: Callable[[Config], Catalog]
    ) -> None:
        self.table, self.ledger, self.config, self.shifts = table, ledger, config, Shifts()
        self._prices = prices
        self._stages: dict[str, tuple[tuple[object, ...], object]] = {}  # by name: the inputs and the result

    def with_catalog(self, catalog: Catalog) -> Scenario:
        """Hand over the config's prices, if they have been loaded already."""
        self._listed_prices(lambda _: catalog)
        return self

    def vary(self, changes: Overrides | Config = (), **shifts: Any) -> Scenario:
        """The same table with some settings changed, or under another config."""
        config = changes if isinstance(changes, Config) else override(self.config, changes)
        varied = Scenario(self.table, self.ledger, config, self._prices)
        varied.shifts, varied._stages = replace(self.shifts, **shifts), dict(self._stages)
        return varied

    def _stage[Result](self, name: str, function: Callable[..., Result], *inputs: object) -> Result:
        held = self._stages.get(name)
        if held is None or not all(map(_same, held[0], inputs, strict=True)):
            held = self._stages[name] = inputs, function(*inputs)
        return cast(Result, held[1])

    @cached_property
    def catalog(self) -> Catalog:
        """In the site's currency."""
        listed = self._listed_prices(self._prices)
        return self._stage("currency", in_currency, listed, self.config.finance.per_dollar or 1)

    def _listed_prices(self, load: Callable[[Config], Catalog]) -> Catalog:
        config = self.config
        return self._stage("catalog", lambda *_: load(config), config.region, config.prices.catalog)

    @cached_property
    def all_jobs(self) -> Jobs:
        """The table with the site's facts, before any filter."""
        default_gib = self.config.workload.default_max_mem_gb
        jobs = self._stage("all jobs", with_site_facts, self.table, self.ledger, self._site, default_gib)
        return self._stage("pace", with_pace, jobs, self.config.site.cpu)

    @cached_property
    def _site(self) -> Site:
        """The site's settings without the processor and the CPU unit. Neither changes what a job needs."""
        return replace(self.config.site, cpu_unit="core", cpu=None)

    @cached_property
    def selection(self) -> Selection:
        config, table = self.config, self.all_jobs
        window, excluded = window_seconds(config), tuple(excluded_seconds(config))
        return self._stage("selection", select, table, self.ledger, config.workload, window, excluded)

    @cached_property
    def jobs(self) -> Jobs:
        return self.selection.jobs if self.shifts.jobs is None else self.shifts.jobs

    @cached_property
    def needs(self) -> Needs:
        config = self.config
        defaults = config.workload.default_max_mem_gb, config.instances.default_gpu
        return self._stage("needs", find_needs, self.jobs, self._site, *defaults, config.placement.rules)

    @cached_property
    def tokens(self) -> Tokens:
        """The site's licence tokens. A filter does not change how many there are."""
        return self._stage("tokens", find_tokens, self.selection.site_jobs)

    @cached_property
    def matching(self) -> Matching:
        config, plans = self.config, self.config.savings_plans
        allowed, cores = (
            (config.instances, config.placement.rules),
            (config.site.cpu_unit, self.jobs.site_score),
        )
        terms = plans.terms("instance"), plans.terms("compute")
        listed = self._stage("offers", allowed_offers, self.catalog, *allowed, *cores, terms)
        fit = self._stage("fit", fit_shapes, self.needs, listed)
        offers = self._stage(
            "shifted offers", Offers.scaled, listed, self.shifts.speed, self.shifts.spot_price
        )
        spot = config.spot if self.shifts.layout.use_spot else config.spot.unused()
        return self._stage("matching", match, self.jobs, self.needs, offers, fit, spot, self.spot_mode)

    @property
    def spot_mode(self) -> str:
        return self.shifts.spot_mode or self.config.placement.mode

    @cached_property
    def offers(self) -> Offers:
        return self.matching.offers

    @cached_property
    def placement(self) -> Placement:
        """The config's, with the pools, caps and times that it leaves open filled in."""
        given, layout, period = self.config.placement, self.shifts.layout, self.selection.period
        if given.mode == "per_job" or given.pools != "auto":
            return given
        uncapped = self._stage(
            "pools", with_pools, self.matching, given, layout.pools, layout.idle_seconds, period
        )
        if layout.cap_level is None:
            return uncapped
        delay_hours = layout.size_delay_hours if given.size_delay_hours is None else given.size_delay_hours
        fleet = self._place("fleet", self.matching, uncapped)
        return self._stage("caps", with_caps, uncapped, fleet, layout.cap_level, delay_hours)

    @cached_property
    def fleet(self) -> Fleet:
        """The instances that run the jobs."""
        return self._place("fleet", self.matching, self.placement, self.shifts.with_shares)

    @cached_property
    def fleet_without_spot(self) -> Fleet:
        if not self.matching.uses_spot or not self.offers.is_spot(self.fleet.used_offers()).any():
            return self.fleet
        return self._place_without_spot(self.placement_without_spot)

    @cached_property
    def placement_without_spot(self) -> Placement:
        """The caps were not set for Spot's work too. They stay only if they can take it."""
        placement = self.placement.on_demand()
        if placement.mode != "shared" or not placement.has_caps:
            return placement
        with contextlib.suppress(OverloadError):
            capped = self._place_without_spot(placement)
            if self.waits.too_long(placement) or not measure_waits(self.jobs, capped).too_long(placement):
                return placement
        return placement.uncapped()

    def _place_without_spot(self, placement: Placement) -> Fleet:
        matching = self._stage("matching without Spot", Matching.without_spot, self.matching)
        return self._place("fleet without Spot", matching, placement)

    def _place(self, name: str, matching: Matching, placement: Placement, with_shares: bool = False) -> Fleet:
        inputs = matching, placement, self.selection.period
        if placement.mode == "per_job":
            return self._stage(name, PerJobFleet, *inputs)
        # Caps are set from the fleet without them, so the two are kept apart.
        name = f"capped {name}" if placement.has_caps else name
        return self._stage(name, replay_fleet, *inputs, self.tokens, self.token_limits, with_shares)

    @cached_property
    def token_limits(self) -> tuple[int, ...]:
        return tuple(self.shifts.token_copies * limit for limit in self.tokens.limits(self.config.licenses))

    @property
    def token_shares(self) -> Array:
        """By feature: how much of the site's tokens this work pays for."""
        return self._stage("token shares", token_shares, self.tokens, self.selection) * self.shifts.token_cost

    @cached_property
    def rented_share(self) -> float:
        """The share of the priced core-hours that run on rented instances."""
        if not self.placement.owned_groups:
            return 1
        return self._stage("rented share", rented_share, self.jobs, self.fleet, self.offers, self.period)

    @cached_property
    def fixed_share(self) -> float:
        """How much of the cloud's fixed lines this work bears."""
        return self.selection.work_share * self.rented_share

    @cached_property
    def waits(self) -> Waits:
        return self._stage("waits", measure_waits, self.jobs, self.fleet)

    @cached_property
    def period(self) -> Period:
        """The period that is billed. The selection leaves a short log's ends open, and here they are closed."""
        period = self.selection.period
        fleets = (None, None) if period.representative else (self.fleet, self.fleet_without_spot)
        return self._stage("period", close_period, period, self.jobs, *fleets)

    @costly_property
    def usage(self) -> Usage:
        whole = self._stage(
            "weighted usage", Usage.scaled, self._measure("usage", self.fleet), self.shifts.weight
        )
        return self._stage("shifted usage", Usage.scaled, whole, self.shifts.usage)

    def _measure(self, name: str, fleet: Fleet) -> Usage:
        boot_seconds = self.config.placement.boot_seconds
        return self._stage(name, measure, self.jobs, fleet, self.offers, self.period, boot_seconds)

    @costly_property
    def priced(self) -> Priced:
        """The instance bill, with Spot and commitments."""
        return self._buy("priced", self.usage)

    @cached_property
    def priced_without_spot(self) -> Priced:
        if self.fleet_without_spot is self.fleet:
            return self.priced
        return self._buy("priced without Spot", self._measure("usage without Spot", self.fleet_without_spot))

    def _buy(self, name: str, usage: Usage) -> Priced:
        commitments = self.config.savings_plans.commitments
        held = held_today(self.config.savings_plans) if self.shifts.held is None else self.shifts.held
        self._stage("families", check_families, self.catalog, commitments, held)
        return self._stage(name, buy, usage, commitments, held, self.selection.is_peak, self.shifts.near)

    @cached_property
    def lines(self) -> tuple[Line, ...]:
        """The whole bill."""
        config, hours = self.config, self._billed_period.hours
        return (
            *cloud_lines(self.priced, hours, self.catalog, config, self.fixed_share),
            *kept_nodes_lines(
                config.placement.owned_groups, config.on_prem, config.interest, self.selection.work_share
            ),
            *license_lines(self.tokens, config.licenses, self.token_shares, self.selection.work_share),
        )

    @cached_property
    def yearly_bill(self) -> list[Line]:
        """A year's lines without commitments, owned nodes, discount and tax.

        `cash.py` dates the first two itself, and derives the others.
        """
        on_demand = float(self.priced.coverage.left.sum()) * HOURS_PER_YEAR / self._billed_period.hours
        dated = ("instances", "discount", "tax", "capital")
        others = [line for line in self.lines if line.key not in dated and line.owner != "owned"]
        return [Line("on_demand", "cloud", "by_use", on_demand), *others]

    @cached_property
    def cost(self) -> float:
        """The whole bill for the period."""
        return self._billed_period.share_of(yearly_total(self.lines))

    @cached_property
    def yearly(self) -> float | None:
        """The whole bill for a year, if the period can stand for one."""
        return self._billed_period.yearly(self.cost)

    @cached_property
    def _billed_period(self) -> Period:
        return self.shifts.billed_period or self.period

    def overview(self) -> dict[str, object]:
        return {"jobs": len(self.table), "region": self.config.region, "stages run": len(self._stages)}


def _same(old: object, new: object) -> bool:
    """Settings are the same when equal; arrays, and all that holds them, only when they are one object."""
    return old is new or (isinstance(old, _COMPARED_BY_VALUE) and type(old) is type(new) and old == new)
