from pathlib import Path
from typing import Any

import click

from wordsight_cli.options import FILE, detach_option, json_option
from wordsight_cli.pairs import stage_scored
from wordsight_cli.waiting import print_report, run_job


@click.command()
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option("--name", required=True, metavar="NAME", help="Training under a name again adds a version.")
@click.option(
    "--base",
    type=click.Choice(["default", "accurate"]),
    default="default",
    show_default=True,
    help="The model whose encoders it starts from.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@detach_option
@json_option
def command(files: tuple[Path, ...], detach: bool, **params: Any) -> None:
    """Fit a similarity model to your scored pairs, and report on a tenth of them that it has not seen."""
    params["files"] = [stage_scored(file) for file in files]
    run_job("train-similarity", params, detach=detach, show=print_report)
