"""Configs and a job script for the cases. JSON is YAML too."""

import json

WHOLE_BILL = json.dumps(
    {
        "prices": {"discount": 0.1},
        "cloud": {
            "root_volume": {"gib": 50},
            "fsx_lustre": {"gib": 240_000},
            "s3": {"gib": 1_000_000},
            "egress": {"gib_per_month": 20_000},
            "head_node": {"instance_type": "m6i.2xlarge"},
            "pcs": {"controller": "large"},
            "support": "enterprise",
            "staff_per_year": 300_000,
            "software_per_year": 200_000,
            "migration": {"cost": 500_000},
        },
        "on_prem": {
            "cores": 24_000,
            "purchase_price": 9_000_000,
            "service_years": 5,
            "maintenance_per_year": 400_000,
            "staff_per_year": 600_000,
            "power_per_year": 500_000,
        },
        "report": {"by_user": True},
    }
)

_SCENARIOS = {
    "default": {"region": "us-east-2"},
    "on-demand": {"spot": {"max_minutes": 0}, "savings_plans": {"commitments": "none"}},
    "one-year": {"savings_plans": {"term_years": 1}},
    "no-upfront": {"savings_plans": {"payment": "no_upfront"}},
    "spot-heavy": {"spot": {"max_minutes": 1440}},
    "graviton": {"instances": {"arch": ["x86_64", "arm64"]}},
    "ireland": {"region": "eu-west-1"},
    "threads": {"site": {"cpu_unit": "thread"}},
    "discount": {"prices": {"discount": 0.1}},
    "slow-boot": {"placement": {"boot_seconds": 420}},
}
SCENARIOS = {f"{name}.yaml": json.dumps(settings) for name, settings in _SCENARIOS.items()}

JOB_SCRIPT = """\
#!/bin/sh
#SBATCH --nodes=4 --ntasks-per-node=64
#SBATCH --mem=120G
#SBATCH --time=12:00:00
srun ./solve
"""

# Five years with growth, so that no two years are alike.
DECIDE = """
site: {gpus: none}
finance: {years: 5, discount_rate: 0.04, growth: {cpu: 0.15}}
new_cluster:
  fixed_price: 600000
  pue: 1.4
  price_per_kwh: 0.2
  nodes:
    - {name: cpu, cores: 192, memory_gib: 768, price: 25000, watts: 1000}
    - {name: large memory, cores: 192, memory_gib: 3072, price: 50000, watts: 1200}
"""
