import json
import re
import sys
from typing import Any

import click

from wordsight_cli.connection import connect
from wordsight_cli.options import FILE, collection_option, json_option, where_option
from wordsight_cli.output import print_rows, wants_json


def _vector(_context: click.Context, _option: click.Parameter, value: str | None) -> Any:
    try:
        return None if value is None else json.loads(sys.stdin.read() if value == "-" else value)
    except ValueError:
        raise click.BadParameter("give a list of numbers as JSON, such as '[0.1, -0.4]'") from None


@click.command()
@click.argument("text", required=False)
@click.option("--word", help="Find images whose stored text holds this word, in place of a text.")
@click.option("--image", metavar="ID", help="Find images like this stored one, by its id or yours, in place of a text.")
@click.option("--id", metavar="ID", help="The same, by your id alone.")
@click.option("--photo", type=FILE, help="Find images like this file, which is not stored.")
@click.option(
    "--vector", metavar="JSON", callback=_vector, help="Find images near a list of numbers; - reads it from a pipe."
)
@collection_option
@where_option
@click.option("--feature", metavar="NAME", help="The vectors to compare.  [default: siglip2]")
@click.option("--limit", type=click.IntRange(min=1), default=10, show_default=True)
@json_option
def command(text: str | None, **options: Any) -> None:
    """Find stored images by a text in any language, by a word that they show, or by an image or a vector."""
    nothing = f"No image here has this feature. Try `wordsight backfill --features {options['feature'] or 'siglip2'}`."
    if options["where"]:
        nothing = "No row that meets the conditions has this feature."
    if options["image"] and not options["id"] and not re.fullmatch("[0-9a-f]{64}", options["image"]):
        options["id"] = options.pop("image")
    client = connect(brief=True)
    rows = client.search(text, **options)
    if options["word"] and not rows and not wants_json():
        searched = (found for found in client.collections() if options["collection"] in (None, found["name"]))
        nothing = "No image here shows that."
        if any(found["features"].get("text", 0) < found["images"] for found in searched):
            nothing += " Some have not been read: run `wordsight backfill --features text`."
    print_rows(rows, ("score", "name", "id"), nothing)
