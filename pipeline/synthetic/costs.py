"""Invented costs that suit the demo's synthetic workload."""

from pipeline.settings import Config, flatten, override, to_dict

_NODES = [
    {"name": "cpu", "cores": 128, "memory_gib": 768, "price": 22_000, "watts": 900},
    {"name": "large memory", "cores": 128, "memory_gib": 3072, "price": 45_000, "watts": 1100},
    {"name": "gpu", "cores": 64, "memory_gib": 1024, "gpus": 8, "price": 260_000, "watts": 6000},
]
_COSTS = {
    "new_cluster": {
        "nodes": _NODES,
        "fixed_price": 400_000,
        "maintenance_per_year": 60_000,
        "staff_per_year": 300_000,
        "facility_per_year": 110_000,
        "pue": 1.5,
        "price_per_kwh": 0.15,
    },
    "cloud.fsx_lustre.gib": 48_000,
    "cloud.s3.gib": 100_000,
    "cloud.staff_per_year": 180_000,
    "cloud.migration.cost": 120_000,
}


def invented_costs(config: Config) -> Config:
    """What the config states is kept."""
    stated = flatten(to_dict(config))
    return override(config, {key: value for key, value in _COSTS.items() if stated.get(key) is None})
