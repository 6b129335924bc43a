"""Settings for the instances that run the jobs, and how jobs are put on them."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf
from typing import Literal

from pipeline.settings.section import REQUIRED, Section, setting

Architecture = Literal["x86_64", "arm64"]

_CPU_TYPES = ("[cmr][6-9][aig].*", "[cmr][6-9][aig]d.*", "hpc*", "x2i*", "x8*", "u-*", "u7i*")
_FAST_TYPES = ("z1d.*", "m5zn.*", "r7iz.*", "m8azn.*")
_GPU_TYPES = ("g4dn.*", "g[5-9].*", "g[6-9]e.*", "p[4-9]*")


class Instances(Section):
    arch: tuple[Architecture, ...] = setting(
        ("x86_64",), "Processor architectures: x86_64, arm64.", entries=(1, inf)
    )
    allow: tuple[str, ...] = setting(
        _CPU_TYPES + _FAST_TYPES + _GPU_TYPES, "Patterns of type names (* and [...])."
    )
    deny: tuple[str, ...] = setting(("*.metal*",), "Patterns that override instances.allow.")
    min_ghz: float = setting(
        0, "Leave out types whose sustained clock speed is lower than this, or unknown.", within=(0, 10)
    )
    default_gpu: str = setting(
        "A10G", "GPU for jobs that name no model: T4, A10G, L4, L40S, A100, H100, H200 or B200."
    )
    memory_reserved: float = setting(
        0.05,
        "Fraction of an instance's memory that requests may not use, as in ParallelCluster.",
        within=(0, 0.9),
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
    max_instances: int | None = setting(
        None, "Cap; jobs queue when it is reached. 0 launches none.", within=(0, 20_000_000)
    )
    fallback: bool = setting(False, "Use it only for jobs that no other pool can hold.")


class OwnedNodes(Section):
    nodes: int = setting(REQUIRED, "How many.", within=(0, 1_000_000))
    cores: int = setting(REQUIRED, "Scheduler CPUs per node.", within=(1, 100_000))
    memory_gib: float = setting(REQUIRED, "GiB per node.", within=(0.001, 1e6))
    gpus: int = setting(0, "GPUs per node.", within=(0, 1024))
    gpu_model: str | None = setting(None, "Such as A100. null serves every GPU job.")
    cpu: str | None = setting(None, "As site.cpu. null is as fast as the site's.")
    price: float | None = setting(
        None, "What one cost. null is its share of on_prem.purchase_price, by cores."
    )


class Rule(Section):
    queues: tuple[str, ...] = setting(
        (), "As in workload.queues, but matching the whole name. Empty matches all."
    )
    projects: tuple[str, ...] = setting((), "Likewise.")
    licenses: tuple[str, ...] = setting((), "Features, of which the job must hold one. Empty matches all.")
    allow: tuple[str, ...] | None = setting(None, "In place of instances.allow.")
    stay: bool = setting(False, "Run only on owned nodes.")


class Placement(Section):
    mode: Literal["per_job", "shared"] = setting(
        "shared", "shared: replay on an autoscaling cluster. per_job: each job has instances of its own."
    )
    boot_seconds: float = setting(120, "Billed time before an instance can run a job.", within=(0, 86_400))
    idle_seconds: float | None = setting(
        None,
        "Billed time after an instance's last job. null is chosen with automatic pools, "
        "600 with listed ones, and 0 per job.",
        within=(0, 30 * 86_400),
    )
    pools: Literal["auto"] | tuple[Pool, ...] = setting(
        "auto",
        "Shared mode: the types to launch, as a list of {instance_type, spot, max_instances, "
        "fallback}. auto chooses "
        "types and caps. A job that no listed pool can hold gets its per-job type. With owned nodes, an empty "
        "list or caps of 0 mean that nothing bursts.",
        entries=(0, 50),
    )
    multi_node: Literal["shared", "exclusive"] = setting(
        "shared",
        "Shared mode: whether other jobs may use the instances of a multi-node job.",
    )
    arrival: Literal["start", "eligible"] = setting(
        "eligible", "Jobs arrive when they became eligible, or at their logged start, which is hindsight."
    )
    max_wait: Literal["logged"] | float = setting(
        "logged",
        "The waits that automatic caps must meet. logged: the mean and the 95th percentile are no longer than "
        "in the log. A number: hours, for the 95th percentile. 0: nothing queues.",
        within=(0, 8760),
    )
    size_delay_hours: float | None = setting(
        None,
        "Small jobs first, with ageing: each doubling of a job's cores ranks it as if it had come this much "
        "later. 0 is first come, first served. null is chosen with automatic pools, and 0 with listed ones.",
        within=(0, 168),
    )
    owned: OwnedNodes | None = setting(
        None, "Shared mode: your own nodes, which fill first. With `on_prem`, their cost joins the bill."
    )
    more_owned: tuple[OwnedNodes, ...] = setting(
        (), "Further kinds of your own nodes, each like `owned`, tried in order after it.", entries=(0, 20)
    )
    burst_after_minutes: float = setting(
        0, "How long a job waits for your own nodes before it is rented for.", (0, 1e6)
    )
    rules: tuple[Rule, ...] = setting(
        (),
        "Which types a job may use, as a list of {queues, projects, licenses, allow, stay}. The first that matches "
        "applies.",
        entries=(0, 100),
    )

    @property
    def effective_idle_seconds(self) -> float:
        if self.idle_seconds is not None:
            return self.idle_seconds
        return 600 if self.mode == "shared" else 0

    @property
    def listed_pools(self) -> tuple[Pool, ...]:
        return () if self.pools == "auto" else self.pools

    @property
    def main_pools(self) -> tuple[Pool, ...]:
        return tuple(pool for pool in self.listed_pools if not pool.fallback)

    @property
    def has_caps(self) -> bool:
        return any(pool.max_instances is not None for pool in self.listed_pools)

    @property
    def owned_groups(self) -> tuple[OwnedNodes, ...]:
        return tuple(filter(None, (self.owned, *self.more_owned))) if self.mode == "shared" else ()

    @property
    def owned_cores(self) -> int:
        return sum(group.nodes * group.cores for group in self.owned_groups)

    @property
    def bursts(self) -> bool:
        """Whether anything may be rented."""
        closed = self.pools != "auto" and all(pool.max_instances == 0 for pool in self.pools)
        return not (closed and (self.pools or self.owned_groups))

    def uncapped(self) -> Placement:
        return replace(self, pools=tuple(replace(pool, max_instances=None) for pool in self.listed_pools))

    def on_demand(self) -> Placement:
        """With each Spot pool bought on demand instead."""
        if self.pools == "auto":
            return self
        # On demand, a Spot pool takes other jobs too, so its cap no longer fits. It is kept only where the
        # type has an on-demand pool as well, to whose cap it adds.
        twins = {pool.instance_type.lower() for pool in self.pools if not pool.spot}
        caps = [pool.max_instances if pool.instance_type.lower() in twins else None for pool in self.pools]
        pools = (
            replace(pool, spot=False, max_instances=cap) for pool, cap in zip(self.pools, caps, strict=True)
        )
        return replace(self, pools=tuple(pools))
