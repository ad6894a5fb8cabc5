import hashlib
from pathlib import Path
from typing import Any

import click

from wordsight.errors import BadInput, NotFound
from wordsight_cli.connection import connect
from wordsight_cli.options import FILE, json_option
from wordsight_cli.output import note, plain, print_json, wants_json


@click.group()
def command() -> None:
    """Correct the words that were read in stored images."""


@command.command()
@click.argument("image_id")
@click.argument("was")
@click.argument("text")
@json_option
def add(image_id: str, was: str, text: str) -> None:
    """Replace the word WAS in an image with TEXT. Empty text removes it."""
    _print(image_id[:12], connect().correct(image_id, [{"was": was, "text": text}]))


@command.command("import")
@click.argument("file", type=FILE)
@click.option("--collection", metavar="NAME", help="Where to store photos that are not stored.  [default: uploads]")
@json_option
def import_corrections(file: Path, collection: str | None) -> None:
    """Take the output of `read --json`, edited. Its words become each photo's words."""

    from wordsight.formats.jsonl import read_jsonl
    from wordsight.formats.text import fault
    from wordsight.reading.stored.schemas import EditedResult

    failures = 0
    for line, result in list(read_jsonl(file, EditedResult)):
        try:
            if result.error:
                raise BadInput(f"it was not read: {result.error}")
            # `read` prints paths as they were typed, so they start where it ran: here, or perhaps beside the file.
            photo = Path(result.photo) if Path(result.photo).exists() else file.parent / result.photo
            _print(result.photo, _correct(photo, [dict(word) for word in result.words], collection))
        except (BadInput, OSError) as error:
            failures += 1
            note(str(fault(file, line, f"{result.photo}: {getattr(error, 'strerror', None) or error}")))
    if failures:
        raise click.exceptions.Exit(1)


@command.command()
@click.argument("collection")
@json_option
def lexicon(collection: str) -> None:
    """Print a collection's corrected words, one a line, as --lexicon takes them."""
    words = connect().lexicon(collection)
    if wants_json():
        print_json({"words": words})
    elif words:
        click.echo("\n".join(map(plain, words)))
    else:
        note("No word of this collection has been corrected.")


def _correct(photo: Path, words: list[dict[str, Any]], collection: str | None) -> dict[str, Any]:
    try:
        return connect().correct(hashlib.sha256(photo.read_bytes()).hexdigest(), words=words)
    except NotFound:
        return connect().correct(connect().add_image(photo, collection=collection), words=words)


def _print(name: str, result: dict[str, Any]) -> None:
    if wants_json():
        print_json(result)
    else:
        corrected = " ".join(word["text"] for word in result["words"] if word["corrected"])
        click.echo(plain(f"{name}: {result['recorded']} recorded. Corrected words: {corrected or 'none'}"))
