"""The settings that anonymous output may show. Any other, such as one added later, is hidden."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pipeline.settings.section import Section, declared

HIDDEN = "hidden"
# By section. The money among them gets this far only with --show-costs.
PUBLIC = {
    "": "region",
    "site": "kg_co2_per_kwh cpu_unit cores_per_host",
    "site.gpus": "count",
    "site.lsf": "memory_unit memory_scope license_scope",
    "site.grid_engine": "memory_scope gpu_scope license_scope",
    "site.swf": "cores_per_processor",
    "workload": "default_max_mem_gb",
    "prices": "discount os_fee_per_vcpu_hour",
    "instances": "arch allow deny min_ghz default_gpu memory_reserved speed",
    "placement": "mode boot_seconds idle_seconds pools multi_node arrival max_wait size_delay_hours "
    "burst_after_minutes",
    "placement.pools": "instance_type spot max_instances fallback",
    "placement.owned": "nodes cores memory_gib gpus price",
    "placement.more_owned": "nodes cores memory_gib gpus price",
    "placement.rules": "allow stay",
    "savings_plans.compute": "term_years payment",
    "savings_plans.instance": "term_years payment",
    "savings_plans.owned": "kind family per_hour",
    "licenses": "tokens price_per_token_year",
    "finance": "currency per_dollar tax years discount_rate",
    "finance.growth": "cpu gpu",
    "new_cluster": "fixed_price service_years maintenance_per_year staff_per_year facility_per_year pue price_per_kwh",
    "new_cluster.nodes": "cores memory_gib gpus price watts count",
    "spot": "max_minutes judge_by interruptions_per_hour",
    "savings_plans": "term_years payment commitments",
    "savings_plans.commitments": "compute instance",
    "cloud": "support staff_per_year software_per_year",
    "cloud.root_volume": "gib price_per_gb_month",
    "cloud.fsx_lustre": "gib price_per_gb_month",
    "cloud.s3": "gib tiers",
    "cloud.egress": "gib_per_month free_gib_per_month tiers",
    "cloud.head_node": "instance_type count",
    "cloud.nat_gateway": "count gib_per_month",
    "cloud.pcs": "controller controller_per_hour node_per_hour p_node_per_hour",
    "cloud.migration": "cost years",
    "on_prem": "cores purchase_price service_years cost_of_capital includes_storage maintenance_per_year "
    "staff_per_year facility_per_year software_per_year power_per_year power_kw pue price_per_kwh utilization "
    "years_left",
    "sensitivity": "enabled speed spot_price demand boot_seconds memory_reserved",
    "report": "by_user memory_bands_gib runtime_bands_minutes rightsizing_headroom",
    "optimize": "regions arch term_years spot_max_minutes scheduler",
}


def public_part(value: Any, key: str = "") -> Any:
    """A config, or the value of one key, with all that is neither public nor a default hidden."""
    if isinstance(value, Section):
        stated = (
            name
            for name, field in declared(value).items()
            if getattr(value, name) != field.metadata["default"]
        )
        shown = {name: public_part(getattr(value, name), f"{key}.{name}".lstrip(".")) for name in stated}
        return replace(value, **shown)  # type: ignore[type-var]
    if isinstance(value, tuple):
        return tuple(public_part(item, key) for item in value)
    section, _, name = key.rpartition(".")
    public = name in PUBLIC.get(section, "").split()
    if isinstance(value, Mapping):
        labels = value if public else (f"{HIDDEN} {n}" for n in range(1, len(value) + 1))
        return {label: public_part(item, key) for label, item in zip(labels, value.values(), strict=True)}
    return value if public else HIDDEN
