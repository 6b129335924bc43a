"""The list of commands."""

from typing import Annotated

import typer

import pipeline
from pipeline.cli import costs, init, job_table, prices
from pipeline.cli.command import for_typer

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


for command in (
    *(costs.estimate, job_table.parse, costs.report, costs.demo, costs.compare, costs.optimize),
    *(costs.decide, costs.explain, costs.quote, job_table.collect, init.init),
):
    app.command()(for_typer(command))

prices_app = typer.Typer(
    help="List, export or refresh EC2 prices.", no_args_is_help=True, rich_markup_mode=None
)
prices_app.command()(for_typer(prices.show))
prices_app.command()(for_typer(prices.update))
app.add_typer(prices_app, name="prices")
