import re
from typing import Any

import click

from wordsight_cli.connection import connect
from wordsight_cli.options import collection_option, json_option, where_option
from wordsight_cli.output import print_rows


@click.command()
@click.argument("text", required=False)
@click.option("--word", help="Find images whose stored text holds this word, in place of a text.")
@click.option("--image", metavar="ID", help="Find images like this stored one, by its id or yours, in place of a text.")
@click.option("--id", metavar="ID", help="The same, by your id alone.")
@collection_option
@where_option
@click.option("--feature", metavar="NAME", help="The vectors to compare.  [default: siglip2]")
@click.option("--limit", type=click.IntRange(min=1), default=10, show_default=True)
@json_option
def command(text: str | None, **options: Any) -> None:
    """Find stored images by a text in any language, by a word that they show, or by a similar image."""
    nothing = "No image here has this feature. Extract it with `wordsight backfill --features siglip2`."
    if options["where"]:
        nothing = "No row that meets the conditions has this feature."
    if options["word"]:
        nothing = "No image here shows that. Images are read by `wordsight backfill --features text`."
    if options["image"] and not options["id"] and not re.fullmatch("[0-9a-f]{64}", options["image"]):
        options["id"] = options.pop("image")
    print_rows(connect(brief=True).search(text, **options), ("score", "name", "id"), nothing)
