"""The resolved configuration, typed. Defaults, limits and descriptions live in `schema.json`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Tiers = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class GpuRule:
    count: int
    model: str | None


@dataclass(frozen=True)
class Lsf:
    memory_unit: str
    memory_scope: str


@dataclass(frozen=True)
class GridEngine:
    memory_resources: tuple[str, ...]
    memory_scope: str
    gpu_resources: tuple[str, ...]
    gpu_scope: str
    exclusive_resources: tuple[str, ...]
    single_host_pes: tuple[str, ...]


@dataclass(frozen=True)
class Swf:
    cores_per_processor: int
    start_date: str | None


@dataclass(frozen=True)
class Site:
    timezone: str
    cpu_unit: str
    cores_per_host: int
    gpus: Literal["auto", "none"] | Mapping[str, GpuRule]
    clusters: Mapping[str, str]
    host_cores: Mapping[str, int]
    lsf: Lsf
    grid_engine: GridEngine
    swf: Swf


@dataclass(frozen=True)
class Workload:
    starttime: str | None
    endtime: str | None
    exclude: tuple[tuple[str, ...], ...]
    queues: tuple[str, ...]
    projects: tuple[str, ...]
    default_max_mem_gb: float


@dataclass(frozen=True)
class Prices:
    catalog: str | None
    discount: float


@dataclass(frozen=True)
class Instances:
    arch: tuple[str, ...]
    allow: tuple[str, ...]
    deny: tuple[str, ...]
    default_gpu: str
    memory_reserved: float
    speed: Mapping[str, float]


@dataclass(frozen=True)
class Pool:
    instance_type: str
    spot: bool
    max_instances: int | None


@dataclass(frozen=True)
class OwnedNodes:
    nodes: int
    cores: int
    memory_gib: float
    gpus: int


@dataclass(frozen=True)
class Placement:
    mode: str
    boot_seconds: float
    idle_seconds: float | None
    pools: Literal["auto"] | tuple[Pool, ...]
    multi_node: str
    arrival: str
    owned: OwnedNodes | None

    @property
    def effective_idle_seconds(self) -> float:
        if self.idle_seconds is not None:
            return self.idle_seconds
        return 600 if self.mode == "shared" else 0


@dataclass(frozen=True)
class Spot:
    max_minutes: float
    queues: tuple[str, ...]
    judge_by: str
    interruptions_per_hour: float


@dataclass(frozen=True)
class Commitments:
    """Dollars per hour."""

    compute: float
    instance: Mapping[str, float]

    @property
    def total(self) -> float:
        return self.compute + sum(self.instance.values())


@dataclass(frozen=True)
class SavingsPlans:
    term_years: int
    payment: str
    commitments: Literal["optimal", "none"] | Commitments


@dataclass(frozen=True)
class Volume:
    gib: float | None
    price_per_gb_month: float


@dataclass(frozen=True)
class S3:
    gib: float | None
    tiers: Tiers


@dataclass(frozen=True)
class Egress:
    gib_per_month: float | None
    free_gib_per_month: float
    tiers: Tiers


@dataclass(frozen=True)
class HeadNode:
    instance_type: str | None
    count: int


@dataclass(frozen=True)
class Pcs:
    controller: str | None
    controller_per_hour: Mapping[str, float]
    node_per_hour: float
    p_node_per_hour: float


@dataclass(frozen=True)
class Migration:
    cost: float | None
    years: float


@dataclass(frozen=True)
class Cloud:
    root_volume: Volume
    fsx_lustre: Volume
    s3: S3
    egress: Egress
    head_node: HeadNode
    pcs: Pcs
    support: str | None
    staff_per_year: float | None
    software_per_year: float | None
    migration: Migration


@dataclass(frozen=True)
class OnPrem:
    cores: int
    purchase_price: float
    service_years: float
    cost_of_capital: float
    includes_storage: bool
    maintenance_per_year: float | None
    staff_per_year: float | None
    facility_per_year: float | None
    software_per_year: float | None
    power_per_year: float | None
    power_kw: float | None
    pue: float | None
    price_per_kwh: float | None
    utilization: float | None


@dataclass(frozen=True)
class Sensitivity:
    enabled: bool
    speed: float
    spot_price: float
    demand: float
    boot_seconds: tuple[float, ...]
    memory_reserved: float


@dataclass(frozen=True)
class ReportOptions:
    by_user: bool
    memory_bands_gib: tuple[float, ...]
    runtime_bands_minutes: tuple[float, ...]
    rightsizing_headroom: float


@dataclass(frozen=True)
class Optimize:
    regions: tuple[str, ...]
    arch: tuple[str, ...]
    term_years: tuple[int, ...]
    spot_max_minutes: tuple[float, ...]


@dataclass(frozen=True)
class Config:
    region: str
    site: Site
    workload: Workload
    prices: Prices
    instances: Instances
    placement: Placement
    spot: Spot
    savings_plans: SavingsPlans
    cloud: Cloud
    on_prem: OnPrem | None
    sensitivity: Sensitivity
    report: ReportOptions
    optimize: Optimize
    # The files it was read from, so that no output replaces one.
    files: tuple[Path, ...] = field(default=(), compare=False)
