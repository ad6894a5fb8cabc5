from typing import Any

import click

from wordsight_cli.lists import staged_sources, training_options
from wordsight_cli.options import detach_option, json_option
from wordsight_cli.waiting import print_report, run_job


@click.command()
@training_options
@click.option("--relatedness", metavar="MODEL", help="A model from `train relatedness`, to use as one signal.")
@detach_option
@json_option
def command(detach: bool, **params: Any) -> None:
    """Fit a re-ranker to your recogniser's lists, each with its `truth`.

    In place of a file, collection:NAME learns from the photos whose words were corrected.
    With --scenes it also learns which words appear in pictures, and beside which context.
    """
    run_job("train-reranker", staged_sources(params), detach=detach, show=print_report)
