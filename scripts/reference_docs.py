"""Rewrite the reference pages and the schema file for editors. A test fails when they are stale."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer.main

from pipeline.cli.app import app
from pipeline.settings.schema import Node, schema, settings

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
SCHEMA_FILE = ROOT / "pipeline/settings/schema.json"
MARKER = "<!-- The rest is written by scripts/reference_docs.py. -->\n"


def _cell(text: str) -> str:
    return text.replace("|", "\\|").replace("*", "\\*")


def configuration() -> Iterator[str]:
    head = "| Key | Default | Meaning |\n|---|---|---|"
    yield f"\n## Top level\n\n{head}"
    # Keys that stand alone come first, under the heading above.
    for key, node in sorted(settings(), key=lambda each: "." in each[0] or "properties" in each[1]):
        if "properties" in node and "." not in key:
            yield f"\n## `{key}`\n\n{node['description']}\n\n{head}"
            continue
        if "properties" in node:
            default = "" if node["default"] == {} else "`null`"
        elif "default" in node:
            default = "`" + json.dumps(node["default"]).replace('"', "") + "`"
        else:
            default = "required" if "." in key else ""
        choices = " One of " + ", ".join(f"`{c}`" for c in node["enum"] if c) + "." if "enum" in node else ""
        yield f"| `{key}` | {default} | {_cell(node['description'])}{choices} |"


def commands(command: Any = None, name: str = "hpccost") -> Iterator[str]:
    command = command or typer.main.get_command(app)
    for child_name, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{name} {child_name}")
    if hasattr(command, "commands"):
        return
    arguments = [param for param in command.params if param.param_type_name == "argument"]
    yield f"\n## `{name}`\n\n{command.help}\n\n| Argument | Meaning |\n|---|---|"
    # The page's introduction gives the common options. The price commands' help refers to the config.
    common = ("sets", "debug") if " prices " in name else ("config", "sets", "debug")
    for param in command.params:
        if param.name in common:
            continue
        names = [] if param in arguments else [", ".join(param.opts)]
        default = f" Default: `{param.default}`." if param.default else ""
        yield f"| `{' '.join([*names, param.metavar or '']).strip()}` | {_cell(param.help or '')}{default} |"


def schema_json(node: Node, indent: str = "  ") -> str:
    """JSON with one setting a line."""
    if "properties" not in node:
        return json.dumps(node)
    head = json.dumps({key: value for key, value in node.items() if key != "properties"}).removesuffix("}")
    lines = [
        f'{indent}"{name}": {schema_json(child, indent + "  ")}' for name, child in node["properties"].items()
    ]
    return head + ', "properties": {\n' + ",\n".join(lines) + "}}"


def pages() -> dict[Path, str]:
    """Each generated file as it should read."""
    parts = {DOCS / "configuration.md": configuration(), DOCS / "commands.md": commands()}
    notice = {"$comment": "Written by scripts/reference_docs.py from pipeline/settings/model."}
    return {SCHEMA_FILE: schema_json(notice | schema()) + "\n"} | {
        path: path.read_text(encoding="utf-8").partition(MARKER)[0] + MARKER + "\n".join(lines) + "\n"
        for path, lines in parts.items()
    }


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
