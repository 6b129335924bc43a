"""The JSON Schema of a config file, derived from the model."""

import functools
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import Field
from types import NoneType
from typing import Any, Literal, Union, get_args, get_origin

from pipeline.settings.model import Config
from pipeline.settings.section import REQUIRED, Range, Section, declared

Node = dict[str, Any]

_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", float: "number"}
_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_EXTENDS = "Another config file, relative to this one. This file then states only its differences."


@functools.cache
def schema() -> Node:
    root = _section(Config)
    root["properties"] = {"extends": {"description": _EXTENDS, "type": "string"}} | root["properties"]
    return {"$schema": _DIALECT, "title": "hpccost configuration"} | root


def settings(node: Node | None = None, prefix: str = "") -> Iterator[tuple[str, Node]]:
    """Every section and setting by its dotted key, in order."""
    for name, child in (node or schema()).get("properties", {}).items():
        yield prefix + name, child
        yield from settings(child, f"{prefix}{name}.")


def _section(kind: type[Section]) -> Node:
    properties = {name: _setting(field) for name, field in declared(kind).items()}
    node: Node = {"type": "object", "additionalProperties": False}
    if required := [name for name, child in properties.items() if "default" not in child]:
        node["required"] = required
    return node | {"properties": properties}


def _setting(field: Field[Any]) -> Node:
    facts = field.metadata
    node = {"description": facts["description"]}
    if (default := facts["default"]) is not REQUIRED:
        node["default"] = {} if isinstance(default, Section) else json.loads(json.dumps(default))
    return node | _type(field.type, facts["within"], facts["entries"])


def _type(kind: Any, within: Range, entries: Range | None = None) -> Node:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Literal:
        return {"enum": list(parts)}
    if origin is Union:  # text first, then one other type, then None
        *text, node = (_type(part, within, entries) for part in parts if part is not NoneType)
        if NoneType in parts:
            node |= {"enum": [None, *node["enum"]]} if "enum" in node else {"type": [node["type"], "null"]}
        return {"if": {"type": "string"}, "then": text[0], "else": node} if text else node
    if origin is tuple:
        length = entries if parts[-1] is ... else (len(parts), len(parts))
        return {"type": "array", **_limits("minItems", "maxItems", length), "items": _type(parts[0], within)}
    if origin is Mapping:
        names = {} if parts[0] is str else {"propertyNames": _type(parts[0], within)}
        return {"type": "object", **names, "additionalProperties": _type(parts[1], within)}
    if issubclass(kind, Section):
        return _section(kind)
    limits = _limits("minimum", "maximum", within) if kind in (int, float) else {}
    return {"type": _TYPE_NAMES[kind], **limits}


def _limits(low: str, high: str, ends: Range | None) -> Node:
    return {word: end for word, end in zip((low, high), ends or (), strict=False) if end != math.inf}
