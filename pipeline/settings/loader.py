"""From files and overrides to a `Config`, and back to plain data."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import NoneType
from typing import Any, Union, get_args, get_origin

from pipeline.settings.model import Config
from pipeline.settings.schema import Node, schema
from pipeline.settings.section import REQUIRED, Section, declared, values
from pipeline.settings.validation import SIMULATOR_SECTIONS, check, validate
from pipeline.settings.yaml_text import MAX_DEPTH, parse_yaml, read_yaml
from pipeline.support.errors import HpccostError

# `["spot.max_minutes=0"]` as on the command line, or `{"spot.max_minutes": 0}`.
Overrides = Iterable[str] | Mapping[str, Any]


class _Whole(dict[str, Any]):
    """The values of a typed section. They replace the earlier ones, where a plain map would merge."""


def load_config(
    path: str | Path | None = None, overrides: Overrides = (), *, base: str | Path | None = None
) -> Config:
    """The defaults, then `base`, then the file (each over those it extends), then the overrides."""
    layers: list[Node] = []
    files: list[Path] = []
    for file in filter(None, (base, path)):
        chain: list[Path] = []
        layers += _file_layers(Path(file), chain)
        files += chain
    return _apply(Config(files=tuple(files)), [*layers, *_override_layers(overrides)], str(path or "config"))


def override(config: Config, overrides: Overrides) -> Config:
    """A checked copy of `config` with some settings changed. It shares the sections that are not named.

    A plain map merges key by key. A typed section, such as a `Commitments`, replaces the earlier one whole.
    """
    return _apply(config, _override_layers(overrides), "config")


def to_dict(config: Config) -> Node:
    """Plain data that loads back to an equal config."""
    return dict(_plain(config, dict))


def flatten(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by dotted key."""
    flat: dict[str, Any] = {}
    for key, value in data.items():
        nested = isinstance(value, Mapping) and value
        flat |= flatten(value, f"{prefix}{key}.") if nested else {prefix + key: value}
    return flat


def _file_layers(path: Path, files: list[Path]) -> list[Node]:
    if path.resolve() in files or len(files) >= MAX_DEPTH:
        raise HpccostError(
            f"{path}: `extends` goes round in a circle, or through more than {MAX_DEPTH} files."
        )
    files.append(path.resolve())
    data = read_yaml(path)
    if SIMULATOR_SECTIONS & {key.lower() for key in data}:
        raise HpccostError(
            f"{path} is hpc-cost-simulator's config. Convert it with `hpccost init --from {path}`, "
            "and give -c the file that it writes."
        )
    layer = _layer(data, str(path), path.parent)
    base = layer.pop("extends", None)
    return [layer] if base is None else [*_file_layers(path.parent / Path(base).expanduser(), files), layer]


def _override_layers(overrides: Overrides) -> Iterator[Node]:
    for key, value in overrides.items() if isinstance(overrides, Mapping) else map(_split, overrides):
        data = _plain(value, _Whole)
        for part in reversed(key.split(".", MAX_DEPTH)):
            data = {part: data}
        layer = _layer(data, "--set", Path())
        if "extends" in layer:
            raise HpccostError("--set: `extends` belongs in a config file. Name the base file with -c.")
        yield layer


def _split(assignment: str) -> tuple[str, Any]:
    key, equals, text = assignment.partition("=")
    if not equals:
        raise HpccostError(f"--set {assignment}: write it as key.path=value, such as spot.max_minutes=0.")
    return key.strip(), parse_yaml(text, f"--set {key}")


def _plain(value: Any, section_as: type[Node]) -> Any:
    """Only what JSON can hold. Anything else, such as a path, a date or NaN, becomes text."""
    if isinstance(value, Section):
        return section_as(_plain(values(value), section_as))
    if isinstance(value, Mapping):
        return {str(key): _plain(item, section_as) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, section_as) for item in value]
    if isinstance(value, float) and math.isfinite(value):
        return float(value)  # not NumPy's subclass
    return value if isinstance(value, int | None) else str(value)


def _layer(data: Node, source: str, folder: Path) -> Node:
    layer: Node = _tidy(data, schema())
    validate(layer, source)
    for section, key in (("prices", "catalog"), ("site", "cost_centers")):
        if (path := layer.get(section, {}).get(key)) and isinstance(path, str):
            layer[section][key] = str((folder / Path(path).expanduser()).absolute())
    return layer


def _tidy(value: Any, node: Node) -> Any:
    """Accept what people type where it has one meaning: other letter case, one item for a list of one."""
    if isinstance(value, str):
        choices = node.get("enum") or node.get("then", {}).get("enum", [])
        value = next((word for word in choices if str(word).lower() == value.lower()), value)
    node = node.get("else", node) if not isinstance(value, str) else node
    kind = node.get("type")
    if kind == "object" and value is None:
        return {}  # a section whose lines are all commented out
    if kind == "array" and not isinstance(value, dict):
        items = value if isinstance(value, list) else [] if value is None else [value]
        if node["items"].get("type") == "array" and items and not isinstance(items[0], list):
            items = [items]  # one pair
        return [_tidy(item, node["items"]) for item in items]
    if kind == "string" and type(value) is int:
        return str(value)  # a queue or project that is named by a number
    if kind in ("integer", ["integer", "null"]) and isinstance(value, float) and value.is_integer():
        return int(value)
    if not isinstance(value, dict):
        return value
    known, tidied = node.get("properties", {}), type(value)()
    for key, item in value.items():
        name = key.lower() if key.lower() in known and key.lower() not in value else key
        tidied[name] = _tidy(item, known.get(name) or node.get("additionalProperties") or {})
    return tidied


def _apply(config: Config, layers: Iterable[Node], source: str) -> Config:
    layers = list(layers)
    states_region = config.states_region or any("region" in layer for layer in layers)
    merged = _build(Config, functools.reduce(_merge, layers, values(config)), f"{source}: ")
    check(merged, config)
    return dataclasses.replace(config, **values(merged), states_region=states_region)


def _merge(base: Any, layer: Any) -> Any:
    """Opens only the sections that `layer` names. The others stay typed, and `_build` keeps them as they are."""
    if type(layer) is not dict or not isinstance(base, Section | dict):
        return layer
    known = values(base) if isinstance(base, Section) else base
    return known | {key: _merge(known.get(key), value) for key, value in layer.items()}


def _build(kind: Any, value: Any, where: str) -> Any:
    """Plain, valid data as the type that the model declares, with defaults for what it leaves out."""
    if not isinstance(value, dict | list):
        return value
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Union:
        return _build([part for part in parts if part is not NoneType][-1], value, where)
    if isinstance(value, list):
        return tuple(_build(parts[0], item, f"{where}{index}.") for index, item in enumerate(value))
    if origin is Mapping:
        return {key: _build(parts[1], item, f"{where}{key}.") for key, item in value.items()}
    fields = declared(kind)
    given = _merge({name: field.metadata["default"] for name, field in fields.items()}, dict(value))
    if missing := [name for name, item in given.items() if item is REQUIRED]:
        raise HpccostError(f"{where.removesuffix('.')} needs {' and '.join(missing)}.")
    return kind(**{name: _build(fields[name].type, item, f"{where}{name}.") for name, item in given.items()})
