"""The config.yml of AWS's hpc-cost-simulator as hpccost settings."""

import re
import reprlib
from collections.abc import Callable
from functools import partial, reduce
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


def _seconds(value: Any) -> int:
    if not re.fullmatch(r"[0-9]{1,9}(:[0-9][0-9]){1,2}", str(value)):
        raise ValueError("must be minutes and seconds, such as '2:00'")
    return reduce(lambda total, part: total * 60 + int(part), value.split(":"), 0)


def _patterns(value: Any) -> list[str]:
    return [f"{prefix or ''}*" for prefix in (value if isinstance(value, list) else [value])]


def _payment(value: Any) -> str:
    return "_".join(str(value).lower().split())


_MODEL = "consumption_model_mapping"
# That tool's key: our key, and how the value changes. Of two keys for one setting, the first decides.
_EQUIVALENTS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "instance_mapping.region_name": ("region", _same),
    "instance_mapping.hyperthreading": ("site.cpu_unit", partial(_either, "thread", "core")),
    "instance_mapping.instance_prefix_list": ("instances.allow", _patterns),
    "instance_mapping.ram_ranges_gb": ("report.memory_bands_gib", _same),
    "instance_mapping.runtime_ranges_minutes": ("report.runtime_bands_minutes", _same),
    f"{_MODEL}.minimum_cpu_speed": ("instances.min_ghz", _same),
    f"{_MODEL}.maximum_minutes_for_spot": ("spot.max_minutes", _same),
    f"{_MODEL}.ec2_savings_plan_duration": ("savings_plans.term_years", _same),
    f"{_MODEL}.compute_savings_plan_duration": ("savings_plans.term_years", _same),
    f"{_MODEL}.ec2_savings_plan_payment_option": ("savings_plans.payment", _payment),
    f"{_MODEL}.compute_savings_plan_payment_option": ("savings_plans.payment", _payment),
    "jobs.queueregexps": ("workload.queues", _same),
    "jobs.projectregexps": ("workload.projects", _same),
    "computeclustermodel.boottime": ("placement.boot_seconds", _seconds),
    "computeclustermodel.idletime": ("placement.idle_seconds", _seconds),
    "computeclustermodel.shareinstances": ("placement.mode", partial(_either, "shared", "per_job")),
}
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
    config, notes = base, []
    settings: dict[str, Any] = {}
    for known, (setting, translate) in _EQUIVALENTS.items():
        if known not in given:
            continue
        key, value = given[known]
        try:
            converted = translate(value)
            if settings.setdefault(setting, converted) == converted:
                config = override(config, {setting: converted})
            else:
                notes.append(
                    f"{key} is not used: one {setting}, {settings[setting]}, covers both kinds of plan."
                )
        except ValueError as error:
            raise HpccostError(f"{path}: {key} {error}, not {reprlib.repr(value)}.") from error
        except HpccostError as error:
            raise HpccostError(f"{path}, {key}: {str(error).removeprefix('--set: ')}") from error
    notes += [
        f"{key} has no equivalent. {_ADVICE.get(known.rpartition('.')[2], '')}".strip()
        for known, (key, _) in given.items()
        if known not in _EQUIVALENTS
    ]
    if any(re.match(r"[a-z]+\d+g|a1", pattern) for pattern in settings.get("instances.allow", ())):
        config = override(config, {"instances.arch": ["x86_64", "arm64"]})
        notes.append("The list names Graviton families, so instances.arch allows arm64 too.")
    if config.spot.max_minutes and config.spot.judge_by != "run_time":
        notes.append(
            "hpc-cost-simulator picks Spot runs by run time, and hpccost by time limit where one is logged. "
            "Set spot.judge_by to run_time to compare the two."
        )
    if not any(pattern.startswith(("g", "p", "*")) for pattern in config.instances.allow):
        notes.append(
            "instances.allow has no GPU family, so GPU jobs will be unpriced. Add one, such as 'g6.*'."
        )
    return config, notes
