"""Rough energy and carbon of running the nodes. Making them, and storage, are left out."""

import numpy as np

from instance_types import embedded
from instance_types.gpus import GPU_CLASSES
from pipeline.costing.demand.period import HOURS_PER_YEAR
from pipeline.costing.scenario import Scenario
from pipeline.settings import Config
from pipeline.support.arrays import Array


def rented_kwh(scenario: Scenario) -> float:
    """In a year, with cooling. An instance is taken to run at full load, as HPC jobs do."""
    factors, offers = embedded.energy(), scenario.offers
    by_class = [factors["gpu_watts"].get(name, factors["gpu_watts"]["A100"]) for name in GPU_CLASSES]
    watts = (
        offers.vcpus * factors["vcpu_watts"]
        + offers.memory_gib * factors["gib_watts"]
        + offers.gpus * np.take(by_class, offers.gpu_class.astype(int), mode="clip")
    )
    kwh = scenario.usage.hours_by_offer @ offers.by_offer(watts) / 1000 * factors["pue"]
    return float(kwh * HOURS_PER_YEAR / scenario.period.hours)


def co2_tonnes(owned_kwh: Array, rented_kwh: Array, config: Config) -> tuple[float, ...] | None:
    """By year, or None where a grid that is drawn on has no figure."""
    region = embedded.energy()["kg_co2_per_kwh"].get(config.region)
    site = region if config.site.kg_co2_per_kwh is None else config.site.kg_co2_per_kwh
    if (site is None and owned_kwh.any()) or (region is None and rented_kwh.any()):
        return None
    return tuple(((owned_kwh * (site or 0) + rented_kwh * (region or 0)) / 1000).tolist())
