"""Writing a config file to start from."""

from dataclasses import dataclass
from pathlib import Path

from pipeline.settings import Config, Overrides, load_config, override
from pipeline.settings.convert import convert_config
from pipeline.settings.template import commented_yaml
from pipeline.support.outputs import Outputs


@dataclass(frozen=True)
class ConfigFile:
    path: Path
    config: Config  # what the file loads as
    notes: tuple[str, ...]  # what a conversion could not carry over


def init(
    output: str | Path = "hpccost.yaml",
    config: Config | None = None,
    *,
    convert: str | Path | None = None,
    overrides: Overrides = (),
    force: bool = False,
) -> ConfigFile:
    """Write a commented config: `config`, then hpc-cost-simulator's file `convert`, then `overrides`."""
    path, config = Path(output), config or load_config()
    notes: list[str] = []
    with Outputs([*config.files, *([Path(convert)] if convert else [])], "config", force=force) as outputs:
        outputs.check(path)
        if convert:
            config, notes = convert_config(Path(convert), config)
        text = commented_yaml(override(config, overrides), notes)
        outputs.stage(path).write_text(text, encoding="utf-8")
    return ConfigFile(path, load_config(path), tuple(notes))
