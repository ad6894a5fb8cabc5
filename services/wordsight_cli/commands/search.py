from typing import Any

import click

from wordsight_cli.connection import connect
from wordsight_cli.options import collection_option, json_option
from wordsight_cli.output import print_records


@click.command()
@click.argument("text", required=False)
@click.option("--image", metavar="ID", help="Find images like this stored one, in place of a text.")
@collection_option
@click.option("--feature", metavar="NAME", help="The vectors to compare.  [default: siglip2]")
@click.option("--limit", type=click.IntRange(min=1), default=10, show_default=True)
@json_option
def command(text: str | None, **options: Any) -> None:
    """Find stored images by a text in any language, or by a similar image."""
    nothing = "No image here has this feature. Extract it with `wordsight backfill --features siglip2`."
    print_records(connect(brief=True).search(text, **options), ("score", "name", "id"), nothing)
