from pathlib import Path
from typing import Any

import click

from wordsight_cli.connection import connect, stage
from wordsight_cli.lists import lang_option, lexicon_option, min_score_option
from wordsight_cli.options import FILE_OR_FOLDER, detach_option, json_option
from wordsight_cli.waiting import print_report, run_job


@click.command()
@click.argument("photos", type=FILE_OR_FOLDER)
@click.option(
    "--truth",
    required=True,
    type=FILE_OR_FOLDER,
    help="A folder of ICDAR's files, a COCO-Text file, or the JSON Lines of `read --json`, corrected.",
)
@click.option("--model", "models", multiple=True, metavar="NAME", help="Repeat it to compare.  [default: default]")
@lang_option
@lexicon_option
@min_score_option
@detach_option
@json_option
def command(
    photos: Path, truth: Path, models: tuple[str, ...], lexicon: Path | None, detach: bool, **params: Any
) -> None:
    """Score the words read in photos: recall, precision and F, beside the recogniser alone."""
    from wordsight.reading.pages import READABLE_SUFFIXES

    files = {
        "photos": _staged(photos, READABLE_SUFFIXES),
        "truth": _staged(truth, (".txt",)),
        "lexicon": lexicon and stage(lexicon),
    }
    run_job("evaluate", params | files | {"task": "read", "models": models or None}, detach=detach, show=print_report)


def _staged(path: Path, suffixes: tuple[str, ...]) -> str:
    """As `stage`, which of a folder would send only the images."""
    return stage(path) if connect().reads_paths else connect().upload(path, suffixes=suffixes)
