"""Imports flow one way."""

import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BASE = {"support", "tables", "settings"}
MAY_IMPORT = {
    "instance_types": set(),
    **dict.fromkeys(BASE, BASE),
    "jobs": BASE,
    "prices": BASE | {"instance_types"},
    "synthetic": BASE | {"jobs"},
    "logs": BASE | {"jobs"},
    "schedulers": BASE | {"jobs", "logs"},
    "aws": BASE | {"instance_types"},
    "costing": BASE | {"jobs", "aws", "instance_types"},
    "analyses": BASE | {"jobs", "aws", "costing", "instance_types"},
    "render": BASE | {"jobs", "aws", "costing", "analyses", "instance_types"},
    "api": BASE
    | {
        "jobs",
        "prices",
        "synthetic",
        "logs",
        "schedulers",
        "costing",
        "analyses",
        "render",
        "instance_types",
    },
    "cli": BASE | {"api", "render", "analyses", "instance_types"},
}


def layer(module):
    package, _, rest = module.partition(".")
    return {"pipeline": rest.partition(".")[0], "instance_types": package}.get(package)


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (layer(alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (layer(f"{node.module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize("package", ["pipeline", "instance_types"])
def test_each_layer_imports_only_those_below_it(package):
    wrong = {}
    for path in (ROOT / package).rglob("*.py"):
        own = layer(".".join(path.relative_to(ROOT).with_suffix("").parts))
        if not own.startswith("__"):
            found = set(imported_layers(path)) - {None, "", "__version__", own}
            wrong[str(path.relative_to(ROOT))] = found - MAY_IMPORT[own]
    assert {path: layers for path, layers in wrong.items() if layers} == {}


@pytest.mark.parametrize("package", ["pipeline", "instance_types"])
def test_no_folder_holds_over_15_modules(package):
    modules = Counter(path.parent for path in (ROOT / package).rglob("*.py"))
    assert modules
    assert {folder: count for folder, count in modules.items() if count > 15} == {}


def test_the_machinery_for_logs_names_no_scheduler():
    names = "slurm|sacct|sbatch|scrontab|lsf|bsub|pbs|torque|qstat|sge|grid.?engine|univa|qacct|swf|accelerator|condor"
    pattern = re.compile(rf"(?<![a-z])({names})", re.IGNORECASE)
    modules = list((ROOT / "pipeline/logs").rglob("*.py"))
    found = {path.name: pattern.findall(path.read_text(encoding="utf-8")) for path in modules}
    assert modules and {name: words for name, words in found.items() if words} == {}


def test_help_loads_nothing_heavy():
    code = "import sys, pipeline.cli.app; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "pandas", "pyarrow", "numba", "jsonschema", "boto3"} & set(loaded)
