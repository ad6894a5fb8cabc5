from typing import Any

import click

from wordsight_cli.options import collection_option, detach_option, json_option
from wordsight_cli.waiting import print_report, run_job


@click.command()
@collection_option
@click.option("--feature", metavar="NAME", help="The vectors to index.  [default: siglip2]")
@detach_option
@json_option
def command(detach: bool, **params: Any) -> None:
    """Build the search index of a large collection now, so that its first search need not."""
    run_job("index", params, detach=detach, show=print_report)
