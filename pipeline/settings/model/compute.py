"""Settings for the instances that run the jobs, and how jobs are put on them."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf
from typing import Literal

from pipeline.settings.section import REQUIRED, Section, setting

Architecture = Literal["x86_64", "arm64"]

_CPU_TYPES = ("[cmr][6-9][aig].*", "hpc*", "x2i*", "x8*", "z1d.*", "u-*", "u7i*")
_GPU_TYPES = ("g4dn.*", "g[5-9].*", "g[6-9]e.*", "p[4-9]*")


class Instances(Section):
    arch: tuple[Architecture, ...] = setting(
        ("x86_64",), "Processor architectures: x86_64, arm64.", entries=(1, inf)
    )
    allow: tuple[str, ...] = setting(_CPU_TYPES + _GPU_TYPES, "Patterns of type names (* and [...]).")
    deny: tuple[str, ...] = setting(("*.metal*",), "Patterns that override instances.allow.")
    default_gpu: str = setting("A10G", "GPU for jobs that name no model: T4, A10G, L4, L40S, A100 or H100.")
    memory_reserved: float = setting(
        0, "Fraction of an instance's memory that requests may not use.", within=(0, 0.9)
    )
    speed: Mapping[str, float] = setting(
        {},
        "Per-core speed against the site's, by family, such as {c7a: 1.3}. * matches anything, and the most "
        "specific key wins; 1 unless stated.",
        within=(0.05, 100),
    )


class Pool(Section):
    instance_type: str = setting(REQUIRED, "An allowed type.")
    spot: bool = setting(False, "Buy it on Spot, for the jobs that may use Spot.")
    max_instances: int | None = setting(None, "Cap; jobs queue when it is reached.", within=(1, 20_000_000))


class OwnedNodes(Section):
    nodes: int = setting(REQUIRED, "How many.", within=(0, 1_000_000))
    cores: int = setting(REQUIRED, "Scheduler CPUs per node.", within=(1, 100_000))
    memory_gib: float = setting(REQUIRED, "GiB per node.", within=(0.001, 1e6))
    gpus: int = setting(0, "GPUs per node.", within=(0, 1024))


class Placement(Section):
    mode: Literal["per_job", "shared"] = setting(
        "per_job", "per_job: each job has instances of its own. shared: replay on an autoscaling cluster."
    )
    boot_seconds: float = setting(120, "Billed time before an instance can run a job.", within=(0, 86_400))
    idle_seconds: float | None = setting(
        None,
        "Billed time after an instance's last job. null is 0 per job and 600 shared.",
        within=(0, 30 * 86_400),
    )
    pools: Literal["auto"] | tuple[Pool, ...] = setting(
        "auto",
        "Shared mode: the types to launch, as a list of {instance_type, spot, max_instances}. auto picks "
        "them from the workload. A job that no pool can hold gets its per-job type.",
        entries=(0, 50),
    )
    multi_node: Literal["shared", "exclusive"] = setting(
        "shared",
        "Shared mode: whether other jobs may use the last, partly filled instance of a multi-node job.",
    )
    arrival: Literal["start", "eligible"] = setting(
        "start", "Shared mode: jobs arrive at their logged start, or when they became eligible."
    )
    owned: OwnedNodes | None = setting(
        None, "Shared mode: your own nodes, which fill first. With `on_prem`, their cost joins the bill."
    )

    @property
    def effective_idle_seconds(self) -> float:
        if self.idle_seconds is not None:
            return self.idle_seconds
        return 600 if self.mode == "shared" else 0

    @property
    def owned_cores(self) -> int:
        return self.owned.nodes * self.owned.cores if self.owned and self.mode == "shared" else 0

    def on_demand(self) -> "Placement":
        """With each Spot pool bought on demand instead."""
        if self.pools == "auto":
            return self
        # Other jobs would use such a pool too, so its cap counts only towards that of a twin on demand.
        twins = {pool.instance_type.lower() for pool in self.pools if not pool.spot}
        caps = [pool.max_instances if pool.instance_type.lower() in twins else None for pool in self.pools]
        pools = (
            replace(pool, spot=False, max_instances=cap) for pool, cap in zip(self.pools, caps, strict=True)
        )
        return replace(self, pools=tuple(pools))
