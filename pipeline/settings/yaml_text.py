"""YAML text to plain data, with limits and without YAML's surprises."""

import re
from pathlib import Path
from typing import Any

import yaml

from pipeline.support.errors import HpccostError

MAX_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_VALUES = 100_000  # counted with aliases expanded

_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    """Reads plain values as YAML 1.2 does: dates, `no` and `2:00` stay text, `010` is ten, `1e6` a number."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in seen:
                problem = f"the key {key.value} appears twice" if key.id == "scalar" else "a key must be text"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


for _name, _pattern in (
    ("null", r"~|null|Null|NULL|"),
    ("bool", r"true|True|TRUE|false|False|FALSE"),
    ("int", r"[-+]?\d[\d_]{0,30}"),
    ("float", r"[-+]?(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d{1,2})?"),
    ("merge", r"<<"),
):
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(f"(?:{_pattern})$"), None)
_Loader.add_constructor(_TAG + "int", lambda _, node: int(node.value.replace("_", "")))


def _check_size(text: bytes | str, source: str) -> None:
    """Walk the events first: building a deeply nested or much-aliased document is what takes the time."""
    open_nodes: list[tuple[str | None, int]] = []
    anchored: dict[str | None, int] = {}
    values = 0
    for item in yaml.parse(text, _Loader):
        if getattr(item, "tag", None):  # a tag could bring in NaN, dates or bytes
            raise yaml.MarkedYAMLError(problem="tags (!) are not read", problem_mark=item.start_mark)  # type: ignore[arg-type]
        if isinstance(item, yaml.CollectionStartEvent):
            open_nodes.append((item.anchor, values))
        elif isinstance(item, yaml.CollectionEndEvent):
            anchor, values_before = open_nodes.pop()
            anchored[anchor] = values - values_before
        elif isinstance(item, yaml.AliasEvent):
            inside_itself = any(anchor == item.anchor for anchor, _ in open_nodes)
            values += MAX_VALUES if inside_itself else anchored.get(item.anchor, 0)
        values += 1
        if len(open_nodes) > MAX_DEPTH or values > MAX_VALUES:
            raise HpccostError(
                f"{source} is too large for a config: the limits are {MAX_DEPTH} levels of nesting "
                f"and {MAX_VALUES:,} values."
            )


def parse_yaml(text: bytes | str, source: str) -> Any:
    try:
        _check_size(text, source)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise HpccostError(
            f"{source}{line}: not valid YAML: {error.problem}. "
            "Indent with spaces, start a title or comment with #, and quote text that starts with *, ! or [."
        ) from error
    except (yaml.YAMLError, ValueError) as error:
        problem = str(error).splitlines()[0]
        raise HpccostError(f"{source} is not YAML text ({problem}). Save it as UTF-8.") from error


def read_yaml(path: Path) -> dict[str, Any]:
    """The settings in a file; an empty file has none."""
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise HpccostError(f"Cannot read the config {path}: {error.strerror}.") from error
    if len(text) > MAX_BYTES:
        raise HpccostError(f"{path} is too large for a config: the limit is {MAX_BYTES >> 20} MiB.")
    data = parse_yaml(text, str(path))
    if data is not None and not isinstance(data, dict):
        raise HpccostError(f"{path} holds no `key: value` settings. `hpccost init` writes an example.")
    return data or {}
