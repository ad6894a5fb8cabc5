"""What the re-ranking commands share: their options, and files whose photos must be stored first."""

import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from wordsight.errors import BadInput
from wordsight_cli.connection import connect, stage
from wordsight_cli.options import FILE
from wordsight_cli.output import print_table

model_option = click.option("--model", metavar="NAME", help="See `wordsight models list`.  [default: default]")
lang_option = click.option("--lang", metavar="CODE", help="The language of the words, such as es.  [default: en]")
lexicon_option = click.option("--lexicon", type=FILE, help="Words to expect, one a line: products, street names.")
min_score_option = click.option(
    "--min-score", type=float, metavar="P", help="Drop words less likely than this to be right. 0 keeps them all."
)
explain_option = click.option("--explain", is_flag=True, help="Also show each signal's share.")


def read_lexicon(path: Path | None) -> list[str] | None:
    from wordsight.formats.words import read_words

    return list(read_words(path)) if path else None


def with_stored_images(
    path: Path, entries: Iterator[tuple[int, dict[str, Any]]]
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Replace each `image` path, relative to the file, with the id of that photo in the store."""
    from wordsight.formats.text import fault

    ids: dict[str, str] = {}
    for line, entry in entries:
        if isinstance(image := entry.get("image"), str) and not re.fullmatch("[0-9a-f]{64}", image):
            try:
                if image not in ids:
                    ids[image] = connect().add_image(path.parent / image.replace("\\", "/"))
            except (OSError, ValueError, BadInput) as error:
                raise fault(path, line, f"image {image}: {getattr(error, 'strerror', None) or error}") from None
            entry["image"] = ids[image]
        yield line, entry


def stage_lists(source: str | Path) -> str:
    """What to give a job for a collection, or for a file of lists or scenes."""
    import orjson

    from wordsight.formats.jsonl import parse_objects
    from wordsight.formats.text import read_lines
    from wordsight.rerank.formats.cocotext_results import is_results

    if isinstance(source, str) and source.startswith("collection:"):
        return source
    path: Path = FILE.convert(source, None, click.get_current_context())
    if is_results(path) or not any("image" in entry for _, entry in parse_objects(path, read_lines(path))):
        return stage(path)
    with tempfile.TemporaryDirectory() as folder:
        with (copy := Path(folder, path.name)).open("wb") as file:
            written = 1
            for line, entry in with_stored_images(path, parse_objects(path, read_lines(path))):
                # Each entry stays on its line, so that the job's messages point into the user's file.
                file.write(b"\n" * (line - written) + orjson.dumps(entry))
                written = line
        return connect().upload(copy)


def print_candidates(candidates: list[dict[str, Any]], title: str | None = None) -> None:
    signals = list(candidates[0].get("signals") or ())
    rows = [[c["text"], f"{c['score']:.3f}", *(f"{c['signals'][s]:+.2f}" for s in signals)] for c in candidates]
    print_table(["reading", "score", *signals], rows, title)


def training_options(command: Callable[..., None]) -> Callable[..., None]:
    """The arguments that both kinds of training take."""
    options = (
        click.argument("files", nargs=-1, required=True, metavar="FILE..."),
        click.option("--name", required=True, metavar="NAME", help="Training under a name again adds a version."),
        click.option("--scenes", multiple=True, metavar="FILE", help="Scenes, or collection:NAME. May be repeated."),
        lang_option,
        click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True),
    )
    for option in reversed(options):
        command = option(command)
    return command


def staged_sources(params: dict[str, Any]) -> dict[str, Any]:
    return params | {field: [stage_lists(source) for source in params[field]] for field in ("files", "scenes")}
