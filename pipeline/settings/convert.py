"""The config.yml of AWS's hpc-cost-simulator as hpccost settings."""

import re
import reprlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pipeline.settings.loader import flatten, override
from pipeline.settings.model import Config
from pipeline.settings.yaml_text import read_yaml
from pipeline.support.errors import HpccostError


def _same(value: Any) -> Any:
    return value


def _either(if_true: str, if_false: str, value: Any) -> str:
    word = str(value).lower()
    if word not in ("true", "yes", "on", "false", "no", "off"):
        raise ValueError("must be true or false")
    return if_true if word in ("true", "yes", "on") else if_false


def _patterns(value: Any) -> list[str]:
    return [f"{prefix or ''}*" for prefix in (value if isinstance(value, list) else [value])]


def _payment(value: Any) -> str:
    return "_".join(str(value).lower().split())


_MODEL = "consumption_model_mapping"
# That tool's key: our key, and how the value changes.
_EQUIVALENTS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "instance_mapping.region_name": ("region", _same),
    "instance_mapping.hyperthreading": ("site.cpu_unit", partial(_either, "thread", "core")),
    "instance_mapping.instance_prefix_list": ("instances.allow", _patterns),
    "instance_mapping.ram_ranges_gb": ("report.memory_bands_gib", _same),
    "instance_mapping.runtime_ranges_minutes": ("report.runtime_bands_minutes", _same),
    f"{_MODEL}.minimum_cpu_speed": ("instances.min_ghz", _same),
    f"{_MODEL}.maximum_minutes_for_spot": ("spot.max_minutes", _same),
    f"{_MODEL}.ec2_savings_plan_duration": ("savings_plans.term_years", _same),
    f"{_MODEL}.compute_savings_plan_duration": ("savings_plans.compute.term_years", _same),
    f"{_MODEL}.ec2_savings_plan_payment_option": ("savings_plans.payment", _payment),
    f"{_MODEL}.compute_savings_plan_payment_option": ("savings_plans.compute.payment", _payment),
    "jobs.queueregexps": ("workload.queues", _same),
    "jobs.projectregexps": ("workload.projects", _same),
}
# What that tool assumes without a key for it, and what our default would change.
_BASIS: tuple[tuple[dict[str, Any], str], ...] = (
    ({"placement.mode": "per_job"}, "by default jobs share instances, which usually costs less."),
    (
        {"placement.arrival": "start"},
        "by default jobs arrive when they became eligible, so peaks are higher.",
    ),
    ({"placement.boot_seconds": 0, "placement.idle_seconds": 0}, "by default boot and idle time are billed."),
    (
        {"instances.memory_reserved": 0},
        "by default the system keeps 5% of memory, so some jobs need a larger type.",
    ),
    (
        {"spot.judge_by": "run_time", "spot.interruptions_per_hour": 0},
        "by default Spot goes by time limit, so fewer jobs get it, and restarts are billed.",
    ),
    (
        {"savings_plans.commitments": "cheapest"},
        "by default only plans that are worth their risk are bought.",
    ),
)
_ADVICE = {
    "version": "It has no effect on cost.",
    "job_file_batch_size": "It has no effect on cost.",
    "range_minimum": "It only labels a band.",
    "range_maximum": "It only labels a band.",
}


def convert_config(path: Path, base: Config) -> tuple[Config, list[str]]:
    """`base` with the file's settings, and a note for each thing that does not carry over."""
    flat = flatten(read_yaml(path))
    given = {key.lower(): (key, value) for key, value in flat.items() if value is not None}
    if not given.keys() & _EQUIVALENTS.keys():
        raise HpccostError(
            f"{path} is not hpc-cost-simulator's config: it has none of that tool's keys. "
            "To start from an hpccost config, name it with -c."
        )
    config = override(base, {key: value for settings, _ in _BASIS for key, value in settings.items()})
    notes = [f"{' and '.join(settings)}: {change}" for settings, change in _BASIS]
    notes.insert(0, "These settings keep hpc-cost-simulator's basis. Delete one to get hpccost's default.")
    for known, (setting, translate) in _EQUIVALENTS.items():
        if known not in given:
            continue
        key, value = given[known]
        try:
            config = override(config, {setting: translate(value)})
        except ValueError as error:
            raise HpccostError(f"{path}: {key} {error}, not {reprlib.repr(value)}.") from error
        except HpccostError as error:
            raise HpccostError(f"{path}, {key}: {str(error).removeprefix('--set: ')}") from error
    for name in ("term_years", "payment"):  # the Compute plan states only where it differs
        if getattr(config.savings_plans.compute, name) == getattr(config.savings_plans, name):
            config = override(config, {f"savings_plans.compute.{name}": None})
    notes += [
        f"{key} is not used: that tool's job analyzer never reads it."
        if known.startswith("computeclustermodel.")
        else f"{key} has no equivalent. {_ADVICE.get(known.rpartition('.')[2], '')}".strip()
        for known, (key, _) in given.items()
        if known not in _EQUIVALENTS
    ]
    if any(
        re.match(r"[a-z]+\d+g|a1", pattern)
        for pattern in config.instances.allow
        if pattern not in base.instances.allow
    ):
        config = override(config, {"instances.arch": ["x86_64", "arm64"]})
        notes.append("The list names Graviton families, so instances.arch allows arm64 too.")
    if not any(pattern.startswith(("g", "p", "*")) for pattern in config.instances.allow):
        notes.append(
            "instances.allow has no GPU family, so GPU jobs will be unpriced. Add one, such as 'g6.*'."
        )
    return config, notes
