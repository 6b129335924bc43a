"""What the JSON Schema gives: defaults, and errors that name the key."""

import difflib
import functools
import json
import reprlib
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from importlib import resources
from typing import Any

import jsonschema

from pipeline.support.errors import HpccostError

Node = dict[str, Any]

_TYPE_WORDS = {
    "object": "a section of `key: value` settings",
    "array": "a list such as [a, b]",
    "string": "text",
    "number": "a number (with a decimal point, and no separator or unit)",
    "integer": "a whole number",
    "boolean": "true or false",
}
_BOUNDS = {"minimum": "at least", "maximum": "at most", "minItems": "at least", "maxItems": "at most"}


@functools.cache
def schema() -> Node:
    loaded: Node = json.loads(resources.files(__package__).joinpath("schema.json").read_bytes())
    return loaded


def settings(node: Node | None = None, prefix: str = "") -> Iterator[tuple[str, Node]]:
    """Every section and setting by its dotted key, in order."""
    for name, child in (node or schema()).get("properties", {}).items():
        yield prefix + name, child
        yield from settings(child, f"{prefix}{name}.")


def tidy(value: Any, node: Node) -> Any:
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
        return [tidy(item, node["items"]) for item in items]
    if kind == "string" and type(value) is int:
        return str(value)  # a queue or project that is named by a number
    if kind in ("integer", ["integer", "null"]) and isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, dict):
        return dict(_tidy_entry(key, item, node, value) for key, item in value.items())
    return value


def _tidy_entry(key: str, value: Any, node: Node, siblings: Node) -> tuple[str, Any]:
    known = node.get("properties", {})
    if key.lower() in known and key.lower() not in siblings:
        key = key.lower()
    return key, tidy(value, known.get(key) or node.get("additionalProperties") or {})


def with_defaults(value: Any, node: Node) -> Any:
    node = node.get("else", node)
    if isinstance(value, list):
        return [with_defaults(item, node.get("items", {})) for item in value]
    if not isinstance(value, dict):
        return value
    known = node.get("properties", {})
    defaults = {key: child["default"] for key, child in known.items() if "default" in child}
    merged = (node.get("default") or {}) | defaults | value
    other = node.get("additionalProperties") or {}
    return {key: with_defaults(item, known.get(key, other)) for key, item in merged.items()}


def validate(data: Node, source: str, *, complete: bool) -> None:
    """Raise for the first error. One layer of several need not be `complete`."""
    for error in jsonschema.Draft202012Validator(schema()).iter_errors(data):
        if complete or error.validator != "required":
            raise HpccostError(f"{source}: {_describe(error)}")


def _describe(error: Any) -> str:
    key = ".".join(str(part) for part in error.absolute_path)
    found = reprlib.repr(error.instance)
    wanted = error.validator_value
    match error.validator:
        case "additionalProperties":
            return _unknown_key(key, error.instance, error.schema["properties"])
        case "required":
            return f"{key} needs {' and '.join(name for name in wanted if name not in error.instance)}."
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
    if name in ("instance_mapping", "consumption_model_mapping"):
        hint = "This is hpc-cost-simulator's config: convert it with `hpccost init --from FILE`."
    elif nearby or elsewhere:
        hint = f"Did you mean {(elsewhere or nearby)[0]}?"
    else:
        hint = f"The keys here are {', '.join(known)}."
    return f"unknown key {prefix}{name}. {hint}"
