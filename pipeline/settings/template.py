"""A `Config` as YAML: only its differences, or every setting with its description."""

import re
import sys
import textwrap
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import yaml

from pipeline.settings.loader import to_dict
from pipeline.settings.model import Config
from pipeline.settings.schema import Node, schema

_WIDTH = 100
_INTRODUCTION = (
    "hpccost configuration. Use it with -c. A setting behind # shows its default: to change it, delete the # "
    "and the space after it. `extends: other.yaml` makes this file state only its differences from that one."
)


class _Dumper(yaml.SafeDumper):
    """Writes what `yaml_text` reads back unchanged."""

    def represent_text(self, text: str) -> yaml.Node:
        style = None if re.fullmatch(r"[A-Za-z/][\w./-]*", text) else "'" if text.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def represent_number(self, number: float) -> yaml.Node:
        digits = format(Decimal(repr(number)), "f")
        return self.represent_scalar("tag:yaml.org,2002:float", digits if "." in digits else f"{digits}.0")


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(float, _Dumper.represent_number)


def config_yaml(config: Config) -> str:
    """Every setting, so that no later change of a default can alter it. It loads back from any folder."""
    return _dump(_portable(config), flow=False)


def commented_yaml(config: Config, notes: Sequence[str] = ()) -> str:
    """Every setting under its description; those at their default are commented out."""
    lines = [line for text in (_INTRODUCTION, *notes) for line in _comment(text, "")]
    given = _changed(_portable(config), schema()) | (
        {"region": config.region} if config.states_region else {}
    )
    return "\n".join([*lines, *_section(schema(), given, "")]) + "\n"


def _portable(config: Config) -> Node:
    data = to_dict(config)
    if config.prices.catalog:
        data["prices"]["catalog"] = str(Path(config.prices.catalog).expanduser().absolute())
    return data


def _changed(data: Node, node: Node) -> Node:
    changed = {}
    for key, value in data.items():
        child = node["properties"][key]
        if "properties" in child and value is not None:
            value = _changed(value, child)
        if "default" not in child or value != child["default"]:
            changed[key] = value
    return changed


def _section(node: Node, given: Node, indent: str) -> Iterator[str]:
    for key, child in node["properties"].items():
        if key == "extends":
            continue
        if not indent:
            yield ""
        needed = " Required in this section." if key in node.get("required", ()) else ""
        yield from _comment(child["description"] + needed, indent)
        if "properties" in child:
            yield f"{indent}{key}:"  # always live, so that one setting can be uncommented alone
            yield from _section(child, given.get(key, {}), indent + "  ")
        elif key in given:
            yield f"{indent}{key}: {_inline(given[key])}"
        else:
            yield f"{indent}# {key}: {_inline(child['default']) if 'default' in child else ''}".rstrip()


def _comment(text: str, indent: str) -> list[str]:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.wrap(printable, _WIDTH, initial_indent=f"{indent}## ", subsequent_indent=f"{indent}## ")


def _inline(value: Any) -> str:
    return _dump([value], flow=True).strip()[1:-1]


def _dump(data: Any, *, flow: bool) -> str:
    return yaml.dump(
        data, Dumper=_Dumper, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=sys.maxsize
    )
