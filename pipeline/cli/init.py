"""`hpccost init`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from pipeline.cli import options


def init(
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="Where to write it.")] = Path(
        "hpccost.yaml"
    ),
    convert: Annotated[
        Path | None, Option("--from", metavar="FILE", help="Convert hpc-cost-simulator's config.yml.")
    ] = None,
    force: options.Force = False,
    config: options.ConfigFile = None,
    sets: options.Sets = None,
    debug: options.Debug = False,
) -> None:
    """Write a commented config file."""
    import pipeline
    from pipeline.cli import console

    base = options.configure(config, sets)
    written = pipeline.init(output, base, convert=convert, overrides=sets or (), force=force)
    for note in written.notes:
        console.say(f"Note: {note}")
    console.out.print(
        f"Wrote {written.path}. Edit it, then add -c {written.path} to any command.", soft_wrap=True
    )
