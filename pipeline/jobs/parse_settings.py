"""The settings that act only while logs are parsed, and what stage two does when a config has other values."""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

from pipeline.jobs.ledger import Assumption, Ledger
from pipeline.settings import Config, load_config, to_dict
from pipeline.settings.model import Site
from pipeline.support.errors import HpccostError

_ZONE = "site.timezone"  # stage two uses it too, but only for dates and for a table's own local times
_GRID_ENGINE = ("sge", "qacct", "ocs")
# The log formats that each part of `site` acts on. None stands for all.
_FORMATS = {
    "timezone": None,
    "clusters": None,
    "host_cores": ("lsf", "pbs", "qstat", "qstat-json", *_GRID_ENGINE),
    "license_resources": ("lsf", "pbs", "qstat", "qstat-json", *_GRID_ENGINE),
    "columns": ("table",),
    "header": ("table", "slurm"),
    "lsf": ("lsf",),
    "grid_engine": _GRID_ENGINE,
    "swf": ("swf",),
}
_AS_PARSED = "The logs were parsed with another value than this setting's default, and that value stands."


def site_for_parsing(config: Config) -> Site:
    """The site's settings, with each feature in `licenses` added to its licence resources.

    Users then need not name it twice.
    """
    names = dict.fromkeys((*config.site.license_resources, *config.licenses))
    return replace(config.site, license_resources=tuple(names))


def digests(site: Site) -> dict[str, str]:
    """A digest of each setting, by key, so that no name or pattern reaches the ledger.

    A map's order counts, as its first match wins.
    """
    values: dict[str, object] = {}
    for part in _FORMATS:
        value = getattr(site, part)
        if part in ("lsf", "grid_engine", "swf"):
            values |= {f"site.{part}.{name}": item for name, item in asdict(value).items()}
        else:
            values[f"site.{part}"] = value
    return {key: hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16] for key, value in values.items()}


def refuse_changes(config: Config, ledger: Ledger | None) -> None:
    stated = _stated(config)
    if keys := ", ".join(key for key in _changed(config, ledger) if key in stated):
        raise HpccostError(
            f"The table was parsed with another value of {keys}, which acts only while logs are parsed. "
            "Parse the logs again with this config, or take the setting out of it."
        )


def refuse_differences(scenarios: Collection[Config]) -> None:
    first, *others = (digests(config.site) for config in scenarios)
    if keys := ", ".join(key for key in first if any(other[key] != first[key] for other in others)):
        raise HpccostError(
            f"The table is read once, so every scenario needs the same {keys}. "
            "To compare its values, parse the logs again with each, and report on each table."
        )


def not_applied(config: Config, ledger: Ledger | None, *, from_simulator: bool) -> list[str]:
    """The stated settings for which no ledger tells what the table was parsed with."""
    keys = [key for key in _stated(config) if not (from_simulator and key.startswith("site.lsf."))]
    if ledger:
        zone_is_named = any(f" {config.site.timezone}." in entry.text for entry in ledger.assumptions)
        known = {*ledger.setting_digests, *([_ZONE] if zone_is_named else [])}
        keys = [key for key in keys if key not in known and _concerns(key, ledger)]
    elif _ZONE in keys:
        keys.remove(_ZONE)
    return keys


def kept_from_parsing(config: Config, ledger: Ledger | None) -> Iterator[Assumption]:
    """Assumptions for the settings that are at their default now, but were not when the logs were parsed.

    The zone is left to the ledger's own assumptions.
    """
    return (Assumption(key, _AS_PARSED, 0) for key in _changed(config, ledger) if key != _ZONE)


def applied_settings(config: Config, assumptions: Iterable[Assumption]) -> dict[str, Any]:
    """The config as data, with "as parsed" in place of each default that did not apply."""
    data = to_dict(config)
    for key in (entry.setting for entry in assumptions if entry.text == _AS_PARSED):
        _, *part, name = key.split(".")
        (data["site"][part[0]] if part else data["site"])[name] = "as parsed"
    return data


def _stated(config: Config) -> list[str]:
    defaults = digests(load_config().site)
    return [key for key, digest in digests(config.site).items() if digest != defaults[key]]


def _changed(config: Config, ledger: Ledger | None) -> list[str]:
    return [
        key
        for key, digest in digests(config.site).items()
        if ledger and ledger.setting_digests.get(key, digest) != digest and _concerns(key, ledger)
    ]


def _concerns(key: str, ledger: Ledger) -> bool:
    if ledger.synthetic:  # a site's facts say nothing about the demo
        return False
    if key == _ZONE:
        return any(entry.setting in (_ZONE, "site.swf.start_date") for entry in ledger.assumptions)
    formats = _FORMATS[key.split(".")[1]]
    return formats is None or any(file.format in formats for file in ledger.files)
