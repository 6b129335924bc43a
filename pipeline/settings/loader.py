"""From files and overrides to a `Config`, and back to plain data."""

import dataclasses
import json
import re
import types
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from pipeline.settings.model import Config
from pipeline.settings.schema import Node, schema, tidy, validate, with_defaults
from pipeline.settings.window import excluded_seconds, window_seconds
from pipeline.settings.yaml_text import MAX_DEPTH, parse_yaml, read_yaml
from pipeline.support.errors import HpccostError

# `["spot.max_minutes=0"]` as on the command line, or `{"spot.max_minutes": 0}`.
Overrides = Iterable[str] | Mapping[str, Any]


def load_config(
    path: str | Path | None = None, overrides: Overrides = (), *, base: str | Path | None = None
) -> Config:
    """The defaults, then `base`, then the file (each over those it extends), then the overrides."""
    data: Node = {}
    files: list[Path] = []
    for layer in filter(None, (base, path)):
        chain: list[Path] = []
        data = _merge(data, _read_layers(Path(layer), chain))
        files += chain
    return _resolve(data, overrides, str(path or "config"), files)


def override(config: Config, overrides: Overrides) -> Config:
    """A checked copy of `config` with some settings changed."""
    return _resolve(to_dict(config), overrides, "config", config.files)


def to_dict(config: Config) -> dict[str, Any]:
    """Plain data that loads back to an equal config."""
    plain = dataclasses.asdict(config)
    del plain["files"]
    return dict(json.loads(json.dumps(plain)))


def flatten(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by dotted key."""
    flat: dict[str, Any] = {}
    for key, value in data.items():
        nested = isinstance(value, Mapping) and value
        flat |= flatten(value, f"{prefix}{key}.") if nested else {prefix + key: value}
    return flat


def _read_layers(path: Path, files: list[Path]) -> Node:
    if path.resolve() in files or len(files) >= MAX_DEPTH:
        raise HpccostError(
            f"{path}: `extends` goes round in a circle, or through more than {MAX_DEPTH} files."
        )
    files.append(path.resolve())
    data: Node = tidy(read_yaml(path), schema())
    validate(data, str(path), complete=False)
    if catalog := data.get("prices", {}).get("catalog"):
        data["prices"]["catalog"] = str(path.parent / Path(catalog).expanduser())
    base = data.pop("extends", None)
    return data if base is None else _merge(_read_layers(path.parent / Path(base).expanduser(), files), data)


def _merge(base: Node, layer: Node) -> Node:
    both = {key for key in layer if isinstance(layer[key], dict) and isinstance(base.get(key), dict)}
    return base | {key: _merge(base[key], value) if key in both else value for key, value in layer.items()}


def _split(assignment: str) -> tuple[str, Any]:
    key, equals, text = assignment.partition("=")
    if not equals:
        raise HpccostError(f"--set {assignment}: write it as key.path=value, such as spot.max_minutes=0.")
    return key.strip(), parse_yaml(text, f"--set {key}")


def _resolve(data: Node, overrides: Overrides, source: str, files: Iterable[Path]) -> Config:
    pairs = overrides.items() if isinstance(overrides, Mapping) else map(_split, overrides)
    for key, value in pairs:
        layer = json.loads(json.dumps(value, default=str))
        for part in reversed(key.split(".", MAX_DEPTH)):
            layer = {part: layer}
        layer = tidy(layer, schema())
        validate(layer, "--set", complete=False)
        if "extends" in layer:
            raise HpccostError("--set: `extends` belongs in a config file. Name the base file with -c.")
        data = _merge(data, layer)
    validate(data, source, complete=True)
    if catalog := data.get("prices", {}).get("catalog"):
        data["prices"]["catalog"] = str(Path(catalog).expanduser().absolute())
    config: Config = _build(Config, with_defaults(data, schema()))
    _check(config)
    return dataclasses.replace(config, files=tuple(files))


def _build(kind: Any, value: Any) -> Any:
    """Plain, valid data as the type that the model declares."""
    if not isinstance(value, dict | list):
        return value
    arguments = typing.get_args(kind)
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        words = (typing.Literal, types.NoneType)
        return _build(next(a for a in arguments if (typing.get_origin(a) or a) not in words), value)
    if isinstance(value, list):
        return tuple(_build(arguments[0], item) for item in value)
    if arguments:
        return {key: _build(arguments[1], item) for key, item in value.items()}
    return kind(**{key: _build(kind.__annotations__[key], item) for key, item in value.items()})


def _check(config: Config) -> None:
    """What a schema cannot say."""
    try:
        ZoneInfo(config.site.timezone)
    except (KeyError, ValueError, OSError):
        raise HpccostError(
            f"site.timezone: unknown zone {config.site.timezone!r}. Use a name such as Europe/Brussels."
        ) from None
    window_seconds(config)
    excluded_seconds(config)
    for key, patterns in (
        ("workload.queues", config.workload.queues),
        ("workload.projects", config.workload.projects),
        ("spot.queues", config.spot.queues),
    ):
        for pattern in patterns:
            try:
                re.compile(pattern.removeprefix("-"))
            except re.error as error:
                raise HpccostError(
                    f"{key}: {pattern!r} is not a regular expression ({error}). Write .* for any text."
                ) from None
    for key, tiers in (("s3", config.cloud.s3.tiers), ("egress", config.cloud.egress.tiers)):
        starts = [tier[0] for tier in tiers]
        if starts[0] != 0 or starts != sorted(set(starts)):
            raise HpccostError(f"cloud.{key}.tiers must start at 0 and rise.")
    if own := config.on_prem:
        metered = [value is not None for value in (own.power_kw, own.pue, own.price_per_kwh)]
        if any(metered) and (not all(metered) or own.power_per_year is not None):
            raise HpccostError(
                "on_prem: give either power_per_year, or all of power_kw, pue and price_per_kwh."
            )
