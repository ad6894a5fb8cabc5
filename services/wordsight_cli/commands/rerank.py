from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from wordsight_cli.connection import connect
from wordsight_cli.lists import (
    explain_option,
    lang_option,
    lexicon_option,
    model_option,
    print_candidates,
    read_lexicon,
    with_stored_images,
)
from wordsight_cli.options import FILE, json_option
from wordsight_cli.output import plain, print_json, wants_json

_SHOWN = 5


@click.command()
@click.argument("lists", type=FILE)
@model_option
@lang_option
@lexicon_option
@click.option("--image", type=FILE, help="The photo of the lists that name none, as in an hOCR file.")
@explain_option
@json_option
def command(lists: Path, lexicon: Path | None, image: Path | None, **options: Any) -> None:
    """Put a recogniser's readings in order, by the language and the scene.

    LISTS is JSON Lines with a word's readings on each line, or Tesseract's hOCR.
    """
    defaults = {"image": connect().add_image(image)} if image else {}
    items = (defaults | item for _, item in with_stored_images(lists, _read(lists)))
    results = connect().results("/v1/rerank", "items", items, options | {"lexicon": read_lexicon(lexicon)})
    for number, result in enumerate(results, 1):
        name, (best, *others) = number if result["id"] is None else result["id"], result["candidates"]
        if wants_json():
            print_json(result)
        elif options["explain"]:
            print_candidates(result["candidates"][:_SHOWN], str(name))
            if "note" in result:
                click.echo(result["note"])
            click.echo()
        else:
            if number == 1:
                click.echo("id\tbest\tscore\tothers")
            rest = ", ".join(
                f"{other['text']} {other['score']:.3f}" for other in others[:2] if other["score"] >= 0.0005
            )
            click.echo(f"{plain(name)}\t{plain(best['text'])}\t{best['score']:.3f}\t{plain(result.get('note', rest))}")


def _read(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    from wordsight.formats.jsonl import read_jsonl
    from wordsight.rerank.formats.hocr import is_hocr, read_hocr
    from wordsight.rerank.schemas import RerankItem

    for line, item in read_hocr(path) if is_hocr(path) else read_jsonl(path, RerankItem):
        yield line, item.model_dump(exclude={"truth"}, exclude_defaults=True)
