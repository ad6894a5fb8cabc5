"""What the commands that take pairs of sentences share."""

import json
import tempfile
from pathlib import Path

import click

from wordsight_cli.connection import stage
from wordsight_cli.options import comma_list


def _two_languages(context: click.Context, option: click.Parameter, value: str | None) -> list[str] | None:
    langs = comma_list(context, option, value)
    if langs is not None and len(langs) not in (1, 2):
        raise click.BadParameter("give the first and second sentences' languages, such as en,es")
    return langs and [langs[0], langs[-1]]


langs_option = click.option(
    "--langs",
    metavar="A,B",
    callback=_two_languages,
    help="Languages of the first and second sentences, for models that look words up.  [default: guessed]",
)
model_option = click.option(
    "--model", metavar="NAME", help="default, accurate, a trained model, or any in `wordsight models list`."
)


def output_format(path: Path) -> str:
    """By the name's ending. With any other, JSON Lines."""
    from wordsight.formats.table_writer import FORMATS

    if (ending := path.suffix.lower().removeprefix(".")) in ("xlsx", "xls", "ods"):
        raise click.UsageError(f"{path.name}: spreadsheets are read but not written. Name a .csv file instead.")
    return ending if ending in FORMATS else "jsonl"


def stage_scored(path: Path) -> str:
    """As `stage`. SemEval keeps its scores in a second file, so an upload joins the two."""
    from wordsight.formats.pairs import gold_file, read_pairs

    staged = stage(path)
    if staged == str(path.resolve()) or not gold_file(path):
        return staged
    with tempfile.TemporaryDirectory() as folder:
        joined = Path(folder, f"{path.stem}.jsonl")
        with joined.open("w", encoding="utf-8") as file:
            for first, second, score, _ in read_pairs(path, scored=True):
                print(json.dumps({"sentence1": first, "sentence2": second, "score": score}), file=file)
        return stage(joined)
