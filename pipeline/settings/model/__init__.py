"""Every setting, declared once. The JSON Schema, the reference page and the template come from here."""

from dataclasses import field
from pathlib import Path
from typing import Literal

from pipeline.settings.model.compute import Architecture, Instances, Placement, Pool
from pipeline.settings.model.costs import Cloud, Commitments, OnPrem, Prices, SavingsPlans, Spot, Tiers
from pipeline.settings.model.finance import Finance, Licenses, NewCluster
from pipeline.settings.model.site import GpuRule, GridEngine, Lsf, Site, Workload
from pipeline.settings.section import Section, setting

__all__ = ["Cloud", "Commitments", "Config", "OnPrem", "Placement", "Pool", "SavingsPlans", "Tiers"]
__all__ += ["GpuRule", "GridEngine", "Instances", "Lsf", "Site", "Spot", "Workload"]

DEFAULT_REGION = "us-east-2"


class Sensitivity(Section):
    enabled: bool = setting(True, "false leaves the range out, which is quicker.")
    speed: float = setting(0.2, "Cores are this fraction slower or faster.", within=(0, 0.9))
    spot_price: float = setting(0.25, "Spot prices are this fraction lower or higher.", within=(0, 0.9))
    demand: float = setting(
        0.2, "Demand is this fraction lower or higher, with the commitments already bought.", within=(0, 0.9)
    )
    boot_seconds: tuple[float, ...] = setting(
        (60, 300), "Boot times to try.", within=(0, 1e9), entries=(0, 4)
    )
    memory_reserved: float = setting(0.1, "Memory reserve to try.", within=(0, 0.9))


class ReportOptions(Section):
    by_user: bool = setting(False, "Add the breakdown by user, which puts user names in the report.")
    memory_bands_gib: tuple[float, ...] = setting(
        (1, 4, 16, 64, 256, 1024), "Band edges for the job statistics.", within=(1e-6, 1e9), entries=(1, 40)
    )
    runtime_bands_minutes: tuple[float, ...] = setting(
        (1, 10, 60, 240, 1440, 4320),
        "Band edges for the job statistics.",
        within=(1e-6, 1e9),
        entries=(1, 40),
    )
    rightsizing_headroom: float = setting(
        0.2, "Right-sized requests are the measured peak plus this fraction.", within=(0, 10)
    )


class Optimize(Section):
    regions: tuple[str, ...] = setting((), "Other regions.")
    arch: tuple[Architecture, ...] = setting((), "Architectures that may be added.")
    term_years: tuple[Literal[1, 3], ...] = setting((), "Other plan terms.")
    spot_max_minutes: tuple[float, ...] = setting((), "Other values of spot.max_minutes.", within=(0, 1e9))
    scheduler: Literal["auto", "slurm", "lsf"] = setting(
        "auto", "What the plan's files are for. auto: lsf if all the logs were LSF's, and else slurm."
    )


class Config(Section):
    region: str = setting(DEFAULT_REGION, "AWS region. us-east-2 sells the hpc families.")
    site: Site = setting(Site(), "Facts about the cluster that its logs leave out.")
    workload: Workload = setting(Workload(), "Which jobs to price.")
    prices: Prices = setting(Prices(), "Where prices come from.")
    instances: Instances = setting(Instances(), "Which instance types may be used.")
    placement: Placement = setting(Placement(), "How jobs are put on instances.")
    spot: Spot = setting(Spot(), "Which runs go to Spot.")
    savings_plans: SavingsPlans = setting(SavingsPlans(), "Commitments.")
    cloud: Cloud = setting(
        Cloud(), "The rest of the cloud bill. A line that is null is shown as not included."
    )
    on_prem: OnPrem | None = setting(
        None, "The cost of your own cluster. Without it the report gives the break-even cost."
    )
    new_cluster: NewCluster | None = setting(None, "What you could buy, for `hpccost decide`.")
    licenses: Licenses = setting(
        {}, "By feature: {tokens, price_per_token_year}. Tokens limit how many jobs run."
    )
    finance: Finance = setting(Finance(), "Currency, tax, and the years ahead.")
    sensitivity: Sensitivity = setting(
        Sensitivity(), "The one-at-a-time changes behind the headline's range."
    )
    report: ReportOptions = setting(ReportOptions(), "What the report shows.")
    optimize: Optimize = setting(
        Optimize(), "Alternatives that `hpccost optimize` may try beside the settings above. All are opt-in."
    )
    # The files it was read from, so that no output replaces one.
    files: tuple[Path, ...] = field(default=(), compare=False)
    # Whether a file or an override names the region, even if it names the default.
    states_region: bool = field(default=False, compare=False)

    @property
    def region_is_chosen(self) -> bool:
        return self.states_region or self.region != DEFAULT_REGION

    @property
    def currency(self) -> str:
        return self.finance.currency.upper()

    @property
    def interest(self) -> float:
        """The yearly cost of capital."""
        rate = self.finance.discount_rate
        return rate if rate is not None else self.on_prem.cost_of_capital if self.on_prem else 0
