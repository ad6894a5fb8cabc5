from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from wordsight.errors import BadInput, TooLarge
from wordsight_cli.connection import connect
from wordsight_cli.lists import (
    explain_option,
    lang_option,
    lexicon_option,
    min_score_option,
    print_candidates,
    read_lexicon,
)
from wordsight_cli.options import FILE_OR_FOLDER, json_option
from wordsight_cli.output import note, plain, print_json, wants_json

_PICTURE_ENDINGS = (".png", ".jpg", ".jpeg", ".webp")
_ABOUT_OPTIONS = ("lang:", "model:", "WORDSIGHT_")
"""How refusals start that would be the same for every photo."""


@click.command()
@click.argument("photos", nargs=-1, required=True, type=FILE_OR_FOLDER, metavar="PHOTO...")
@lang_option
@lexicon_option
@click.option("--model", metavar="NAME", help="`accurate` looks harder. Or any re-ranking model.  [default: default]")
@min_score_option
@click.option(
    "--draw",
    type=click.Path(path_type=Path),
    help="Save each photo with its boxes and changed words: a folder, or for one photo a .png or .jpg file.",
)
@explain_option
@json_option
def command(photos: tuple[Path, ...], lexicon: Path | None, draw: Path | None, **options: Any) -> None:
    """Read the words in photos, TIFFs and PDFs, or in folders of them."""
    from wordsight.reading.pages import READABLE_SUFFIXES
    from wordsight_client.folders import image_files

    paths = [
        path
        for given in photos
        for path in (image_files(given, suffixes=READABLE_SUFFIXES) if given.is_dir() else [given])
    ]
    if not paths:
        raise BadInput(f"There is no image or PDF in {photos[0]}.")
    targets = _targets(paths, draw) if draw else {}
    options, failures = _checked(options | {"lexicon": read_lexicon(lexicon)}), 0
    for path in paths:
        try:
            result = connect(brief=len(paths) == 1).read(path, **options)
        except BadInput as error:
            if type(error) not in (BadInput, TooLarge) or str(error).startswith(_ABOUT_OPTIONS):
                raise
            if len(paths) == 1:
                raise type(error)(f"{path}: {error}") from None
            failures += 1
            note(f"{path}: {error}")
            result = {"error": str(error), "words": []}
        if wants_json():
            print_json({"photo": str(path), **result})
        elif "error" not in result:
            _print(path if len(paths) > 1 else None, result)
        if draw and "error" not in result:
            _draw(path, result, targets[path])
    if failures:
        raise click.exceptions.Exit(1)


def _checked(options: dict[str, Any]) -> dict[str, Any]:
    """A bad option is refused once here, so that what the route refuses is the photo."""
    from pydantic import ValidationError

    from wordsight.reading.schemas import ReadOptions
    from wordsight.schemas.base import describe

    try:
        return ReadOptions(**{name: value for name, value in options.items() if value is not None}).model_dump()
    except ValidationError as error:
        raise BadInput(describe(error)) from None


def _targets(paths: list[Path], draw: Path) -> dict[Path, Path]:
    if draw.suffix.lower() in _PICTURE_ENDINGS and not draw.is_dir():
        if len(paths) > 1 or draw.resolve() == paths[0].resolve():
            raise click.UsageError("--draw needs a folder for several photos, and never replaces the photo itself.")
        return {paths[0]: draw}
    seen: Counter[str] = Counter()
    targets = {}
    for path in paths:
        seen[path.stem] += 1
        targets[path] = draw / f"{path.stem}.words{seen[path.stem] if seen[path.stem] > 1 else ''}.jpg"
    return targets


def _draw(path: Path, result: dict[str, Any], target: Path) -> None:
    from wordsight.reading.drawing import draw_words
    from wordsight.reading.pages import render_page
    from wordsight.settings import load_settings

    target.parent.mkdir(parents=True, exist_ok=True)
    file, settings = path.read_bytes(), load_settings()
    for page in range(len(result["pages"])):
        words, unread = ([own for own in result[part] if own["page"] == page] for part in ("words", "unread"))
        saved = target.with_stem(f"{target.stem}.page{page + 1}") if page else target
        with render_page(file, page, settings) as picture:
            draw_words(picture, words, unread).save(saved, quality=92)
        note(f"Drew {saved}")


def _print(heading: Path | None, result: dict[str, Any]) -> None:
    words, unread = result["words"], result["unread"]
    if heading:
        click.secho(f"{plain(heading)}:", bold=True)
    for _, line in groupby(words, key=lambda word: word["line"]):
        click.echo(plain(" ".join(word["text"] for word in line)))
    if changes := [f"{word['recognised']} → {word['text']}" for word in words if word["text"] != word["recognised"]]:
        note(f"Changed: {', '.join(changes)}")
    if unread:
        places = "1 place" if len(unread) == 1 else f"{len(unread):,} places"
        note(f"Text in {places} was not read. Give --lang for another script, or --min-score 0 for doubtful words.")
    elif not words:
        note("No text was found.")
    for word in words:
        if len((candidates := word.get("candidates", [{}]))[0].get("signals", ())) > 1:
            click.echo()
            print_candidates(candidates)
