"""The list of commands."""

from typing import Annotated

import typer

import pipeline
from pipeline.cli import collect, costs, explain, init, parse, prices

app = typer.Typer(
    help="What an HPC cluster's workload would cost on AWS, from its accounting logs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"hpccost {pipeline.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


for command in (costs.estimate, parse.parse, costs.report, costs.demo, costs.compare, costs.optimize):
    app.command()(command)
app.command()(explain.explain)
app.command()(explain.quote)
app.add_typer(prices.app, name="prices")
app.command()(collect.collect)
app.command()(init.init)
