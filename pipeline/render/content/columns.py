"""How each column of the results is headed and written, in whichever table it stands."""

from dataclasses import replace

from pipeline.render.content.blocks import Column

_USUAL = (
    # The work
    Column("jobs", "Jobs", "count"),
    Column("unpriced_jobs", "Of them unpriced", "count"),
    Column("core_hours", "Core-hours", "number"),
    Column("core_hour_share", "Share of core-hours", "share"),
    Column("unpriced_core_hour_share", "Unpriced", "share"),
    Column("run_hours", "Run time, hours", "number"),
    Column("mean_wait_hours", "Mean wait, hours", "number"),
    Column("p95_wait_hours", "95th percentile, hours", "number"),
    Column("reason", "Reason"),
    # Money
    Column("label", "Item"),
    Column("basis", "Basis"),
    Column("cost", "Cost for the period", "money"),
    Column("cost_share", "Share", "share"),
    Column("change_share", "Change", "change"),
    Column("saving", "Saving for the period", "money"),
    Column("saving_share", "Saving", "share"),
    # Instances and their prices per hour
    Column("instance_type", "Instance type"),
    Column("num_instances", "Count", "count"),
    Column("peak_instances", "Most at once", "count"),
    Column("max_instances", "Cap", "count", missing="none"),
    Column("market", "Launched as"),
    Column("cores", "Cores", "count"),
    Column("memory_gib", "GiB", "number"),
    Column("gpus", "GPUs", "count"),
    Column("on_demand", "On demand", "rate"),
    Column("spot", "Spot", "rate", missing="not sold"),
    Column("instance_plan", "EC2 Instance plan", "rate", missing="not sold"),
    Column("compute_plan", "Compute plan", "rate", missing="not sold"),
    Column("instance_hours", "Instance-hours", "number"),
    Column("spot_instance_hours", "Spot instance-hours", "number"),
    # Quotas
    Column("quota", "Quota"),
    Column("peak_vcpus", "Peak vCPUs", "count"),
    Column("default_vcpus", "AWS's default", "count"),
    Column("request_vcpus", "Request", "count", missing="no need"),
    # Settings and logs
    Column("setting", "Setting", "code"),
    Column("path", "File"),
    Column("format", "Format", missing="passed over"),
    Column("note", "Note"),
    Column("records", "Records", "count"),
    Column("invalid", "Invalid", "count"),
)
_BY_KEY = {column.key: column for column in _USUAL}


def columns(keys: str, minor: str = "") -> list[Column]:
    """The columns with these keys. Those also named in `minor` are left out where space is short."""
    return [replace(_BY_KEY[key], minor=key in minor.split()) for key in keys.split()]
