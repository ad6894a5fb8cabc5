from pathlib import Path

import click

from wordsight_cli.connection import stage
from wordsight_cli.options import FILE_OR_FOLDER, comma_list, detach_option, json_option
from wordsight_cli.waiting import run_job


@click.command()
@click.argument("source", type=FILE_OR_FOLDER)
@click.option("--collection", metavar="NAME", help="The collection to add to.  [default: default]")
@click.option(
    "--features",
    metavar="A,B",
    callback=comma_list,
    help="Features to extract, or 'none'.  [default: resnet50,siglip2,objects,places]",
)
@detach_option
@json_option
def command(source: Path, collection: str | None, features: list[str] | None, detach: bool) -> None:
    """Store images and extract their features."""
    features = [] if features == ["none"] else features
    run_job("ingest", {"source": stage(source), "collection": collection, "features": features}, detach=detach)
