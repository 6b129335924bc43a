"""Settings for reading the logs and choosing jobs from them."""

from collections.abc import Mapping
from typing import Literal

from pipeline.settings.section import Section, setting

JobColumn = Literal[
    "job_id", "num_cores", "num_gpus", "max_mem_gb", "num_hosts", "submit_time", "eligible_time", "start_time",
    "finish_time", "run_seconds", "used_mem_gb", "cpu_seconds", "queue", "project", "user", "cluster", "state",
    "exit_status", "gpu_model", "time_limit_seconds", "partition", "features", "cores_per_host", "licenses",
]  # fmt: skip


class GpuRule(Section):
    count: int = setting(1, "GPUs per host.", within=(0, 1024))
    model: str | None = setting(None, "GPU model, such as V100.")


class Lsf(Section):
    memory_unit: Literal["auto", "KB", "MB", "GB", "TB"] = setting(
        "auto",
        "Unit of a bare rusage[mem=] (LSF_UNIT_FOR_LIMITS). auto: MB, unless the log's requests and peaks "
        "make that implausible.",
    )
    memory_scope: Literal["host", "task", "job"] = setting(
        "host",
        "What a request without /host, /task or /job covers. task matches RESOURCE_RESERVE_PER_TASK=Y.",
    )
    license_scope: Literal["auto", "job", "host", "task"] = setting(
        "auto", "The same for licence tokens. auto: the job, or each task if memory_scope is task."
    )
    not_licenses: tuple[str, ...] = setting((), "Patterns of your own rusage resources that are no licences.")


class GridEngine(Section):
    memory_resources: tuple[str, ...] = setting(
        ("m_mem_free", "h_rss", "mem_free", "h_vmem", "s_vmem", "virtual_free", "h_data", "mem"),
        "Resources that hold the memory request. The first one that a job names counts.",
    )
    memory_scope: Literal["slot", "job"] = setting("slot", "What a memory request covers.")
    gpu_resources: tuple[str, ...] = setting(
        ("gpu", "gpus", "ngpus", "num_gpus", "gpu_card"), "Resources that hold the GPU count."
    )
    gpu_scope: Literal["job", "slot"] = setting("job", "What a GPU request covers.")
    license_scope: Literal["job", "slot"] = setting("job", "What a request for licence tokens covers.")
    exclusive_resources: tuple[str, ...] = setting(
        ("exclusive", "excl"), "Boolean resources that reserve a whole host."
    )
    single_host_pes: tuple[str, ...] = setting(
        ("smp*", "thread*", "openmp*", "omp*", "shm*", "shared*"),
        "Patterns of parallel environments whose jobs stay on one host.",
    )


class Swf(Section):
    cores_per_processor: int = setting(1, "Cores in what the file calls a processor.", within=(1, 100_000))
    start_date: str | None = setting(None, "Date of time zero, for a file without UnixStartTime.")


class Site(Section):
    name: str | None = setting(None, "The site's name, for the title of each page.")
    timezone: str = setting("UTC", "Zone of timestamps that carry none, such as Europe/Brussels.")
    cpu_unit: Literal["core", "thread"] = setting(
        "core", "What one scheduler CPU is: a physical core, or a thread (a vCPU)."
    )
    cpu: str | Mapping[str, str] | None = setting(
        None,
        "Your processor as lscpu prints it, or its generation. It gives each instance family a speed. On a mixed "
        "site, a map from a queue, partition or feature (* matches anything) to one.",
    )
    cost_centers: str | Mapping[str, str] | None = setting(
        None,
        "Who pays, for `decide`: a map from patterns of projects, queues or users to names, or a CSV file of them "
        "with the columns pattern and name.",
    )
    kg_co2_per_kwh: float | None = setting(
        None,
        "Carbon of your electricity, for `decide`. null is that of the AWS region's grid.",
        within=(0, 2),
    )
    cores_per_host: int = setting(
        64, "Cores of a typical host. Used only where the log gives no hosts.", within=(1, 20_000_000)
    )
    gpus: Literal["auto", "none"] | Mapping[str, GpuRule] = setting(
        "auto",
        "For logs that record no GPUs. auto: one per host where the queue or partition has gpu in its name. "
        "Or none, or a map from a queue, partition or feature (* matches anything) to {count, model}, with "
        "count per host.",
    )
    clusters: Mapping[str, str] = setting(
        {},
        "Names for clusters whose logs carry none: a map from a name to a pattern of log paths, such as "
        "{north: '*/north/*'}.",
    )
    host_cores: Mapping[str, int] = setting(
        {},
        "Cores of the hosts that exclusive jobs hold: a map from a pattern of host names to a number. "
        "Without a match, the largest grant seen on the host.",
        within=(1, 100_000),
    )
    license_resources: tuple[str, ...] = setting(
        (),
        "The Grid Engine or PBS resources that count licence tokens, beside those in licenses.",
        entries=(0, 200),
    )
    columns: Mapping[JobColumn, str | Mapping[Literal["from", "unit", "per", "key", "since"], str]] = setting(
        {},
        "For a table with columns of its own: a map from the job table's columns to its titles, such as "
        "{num_cores: cpus, max_mem_gb: {from: mem_req, unit: MB}}.",
    )
    header: tuple[str, ...] = setting((), "The titles of all columns, for a table that has no header line.")
    lsf: Lsf = setting(Lsf(), "LSF.")
    grid_engine: GridEngine = setting(GridEngine(), "Grid Engine.")
    swf: Swf = setting(Swf(), "Standard Workload Format.")


class Workload(Section):
    starttime: str | None = setting(None, "Start of the window, such as 2026-03-01 or 2026-03-01T08:00:00Z.")
    endtime: str | None = setting(None, "End of the window, not included.")
    exclude: tuple[tuple[str, str], ...] = setting(
        (),
        "Ranges to take out of the period, such as [[2026-03-01, 2026-03-04]]. The end is not included; "
        "both are widened to clock hours.",
        entries=(0, 1000),
    )
    queues: tuple[str, ...] = setting(
        (),
        "Regular expressions, matched from the start of the name. The first match decides, a leading - "
        "excludes, and no match excludes unless every entry is an exclusion.",
    )
    projects: tuple[str, ...] = setting((), "As workload.queues, for projects.")
    default_max_mem_gb: float = setting(
        0, "GiB per host for jobs with no memory request.", within=(0, 100_000)
    )
