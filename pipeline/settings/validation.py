"""What a config must satisfy, and errors that name the key."""

import difflib
import json
import re
import reprlib
from collections.abc import Collection, Iterable
from decimal import Decimal
from operator import attrgetter
from typing import Any
from zoneinfo import ZoneInfo

import jsonschema

from pipeline.settings.model import Config
from pipeline.settings.schema import Node, schema, settings
from pipeline.settings.window import excluded_seconds, window_seconds
from pipeline.support.errors import HpccostError

SIMULATOR_SECTIONS = {
    "instance_mapping",
    "consumption_model_mapping",
}  # they mark hpc-cost-simulator's config
_TYPE_WORDS = {
    "object": "a section of `key: value` settings",
    "array": "a list such as [a, b]",
    "string": "text",
    "number": "a number (with a decimal point, and no separator or unit)",
    "integer": "a whole number",
    "boolean": "true or false",
}
_BOUNDS = {"minimum": "at least", "maximum": "at most", "minItems": "at least", "maxItems": "at most"}

_FIXED_LINES = (
    "fsx_lustre",
    "s3",
    "egress",
    "head_node",
    "nat_gateway",
    "pcs",
    "staff",
    "software",
    "migration",
)


def validate(layer: Node, source: str) -> None:
    """Raise for the first error. A required key may still come from another layer."""
    for error in jsonschema.Draft202012Validator(schema()).iter_errors(layer):
        if error.validator != "required":
            raise HpccostError(f"{source}: {_describe(error)}")


def _describe(error: Any) -> str:
    key = ".".join(str(part) for part in error.absolute_path)
    found = reprlib.repr(error.instance)
    wanted = error.validator_value
    match error.validator:
        case "additionalProperties":
            return _unknown_key(key, error.instance, error.schema["properties"])
        case "type":
            kind = wanted if isinstance(wanted, str) else wanted[0]
            return f"{key} must be {_TYPE_WORDS[kind]}, not {found}."
        case "enum" if "propertyNames" in error.schema_path:
            return _unknown_key(key, [error.instance], wanted)
        case "enum":
            return f"{key} must be one of {', '.join(json.dumps(word) for word in wanted)}, not {found}."
        case "minItems" | "maxItems":
            entries = "entry" if wanted == 1 else "entries"
            return f"{key} must have {_BOUNDS[error.validator]} {wanted:,} {entries}, not {len(error.instance):,}."
    limit = f"{_BOUNDS[error.validator]} {Decimal(repr(wanted)).normalize():,f}"
    return f"{key} must be {limit}, not {found}. {error.schema.get('description', '')}".strip()


def _unknown_key(section: str, given: Iterable[str], known: Collection[str]) -> str:
    prefix = f"{section}." if section else ""
    name = next(name for name in given if name not in known)
    nearby = [prefix + match for match in difflib.get_close_matches(name.lower(), known, 1)]
    elsewhere = [key for key, _ in settings() if key.rpartition(".")[2] == name.lower()]
    if name in SIMULATOR_SECTIONS:
        hint = "This is hpc-cost-simulator's config: convert it with `hpccost init --from FILE`."
    elif nearby or elsewhere:
        hint = f"Did you mean {(elsewhere or nearby)[0]}?"
    else:
        hint = f"The keys here are {', '.join(known)}."
    return f"unknown key {prefix}{name}. {hint}"


def check(config: Config, before: Config) -> None:
    """Check the rules that a schema cannot express. `before` has already passed them."""
    try:
        ZoneInfo(config.site.timezone)
    except KeyError, ValueError, OSError:
        raise HpccostError(
            f"site.timezone: unknown zone {config.site.timezone!r}. Use a name such as Europe/Brussels."
        ) from None
    if config.workload is not before.workload or config.site is not before.site:  # dates are slow to read
        window_seconds(config)
        excluded_seconds(config)
    expressions = {
        key: attrgetter(key)(config) for key in ("workload.queues", "workload.projects", "spot.queues")
    }
    expressions["placement.rules"] = [
        each for rule in config.placement.rules for each in rule.queues + rule.projects
    ]
    for key, patterns in expressions.items():
        for pattern in patterns:
            try:
                re.compile(pattern.removeprefix("-"))
            except re.PatternError as error:
                raise HpccostError(
                    f"{key}: {pattern!r} is not a regular expression ({error}). Write .* for any text."
                ) from None
    for key, tiers in (("s3", config.cloud.s3.tiers), ("egress", config.cloud.egress.tiers)):
        starts = [tier[0] for tier in tiers or ()]
        if starts and (starts[0] != 0 or starts != sorted(set(starts))):
            raise HpccostError(f"cloud.{key}.tiers must start at 0 and rise.")
    if own := config.on_prem:
        metered = [value is not None for value in (own.power_kw, own.pue, own.price_per_kwh)]
        # new_cluster may borrow pue and price_per_kwh, so beside it only power_kw needs the other two.
        stated = metered[0] if config.new_cluster else any(metered)
        if stated and (not all(metered) or own.power_per_year is not None):
            raise HpccostError(
                "on_prem: give either power_per_year, or all of power_kw, pue and price_per_kwh."
            )
    _check_money(config)


def _check_money(config: Config) -> None:
    finance, cloud = config.finance, config.cloud
    if not re.fullmatch("[A-Za-z]{3}", finance.currency):
        raise HpccostError(
            f"finance.currency: write {finance.currency!r} as a code of three letters, such as EUR."
        )
    if finance.currency.upper() != "USD" and finance.per_dollar is None:
        raise HpccostError(
            f"finance.per_dollar is needed: how many {finance.currency.upper()} one US dollar buys."
        )
    if finance.currency.upper() == "USD" and finance.per_dollar not in (None, 1):
        raise HpccostError("finance.per_dollar is set, so name the currency in finance.currency.")
    if any((plan.kind == "instance") != bool(plan.family) for plan in config.savings_plans.owned):
        raise HpccostError(
            "savings_plans.owned: an instance plan needs a family, and a compute plan has none."
        )
    known = (*_FIXED_LINES, *cloud.other)
    for key in ("burst_lines", "only_months_in_use"):
        if unknown := [name for name in getattr(cloud, key) if name not in known]:
            raise HpccostError(f"cloud.{key}: {unknown[0]!r} is no fixed line. They are {', '.join(known)}.")
