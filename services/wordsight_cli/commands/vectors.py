from pathlib import Path

import click

from wordsight_cli.connection import stage
from wordsight_cli.options import FILE, comma_list, detach_option, json_option
from wordsight_cli.waiting import print_report, run_job

lang_option = click.option("--lang", metavar="L", required=True, help="The words' language, such as en.")


@click.group()
def command() -> None:
    """Bring your own word vectors for the word-level models."""


@command.command("import")
@click.argument("file", type=FILE)
@lang_option
@click.option("--limit", type=click.IntRange(min=1), help="Read only the first so many words.")
@detach_option
@json_option
def import_file(file: Path, lang: str, limit: int | None, detach: bool) -> None:
    """Make a GloVe, word2vec or fastText file, compressed or not, a language's word vectors."""
    run_job("import-vectors", {"file": stage(file), "lang": lang, "limit": limit}, detach=detach, show=print_report)


@command.command()
@click.argument("dictionary", type=FILE)
@click.option("--langs", metavar="A,B", required=True, callback=comma_list, help="Languages of its two columns.")
@click.option("--into", metavar="L", help="The space that both then share.  [default: en, or else the second]")
@click.option("--test", type=FILE, help="A dictionary to measure on.  [default: a tenth of the words, held out]")
@click.option("--method", type=click.Choice(["orthogonal", "least-squares"]), default="orthogonal", show_default=True)
@detach_option
@json_option
def align(dictionary: Path, test: Path | None, detach: bool, **params: object) -> None:
    """Learn the translation matrix between two languages' vectors, and report P@1 and P@5."""
    files = {"dictionary": stage(dictionary), "test": test and stage(test)}
    run_job("align-vectors", files | params, detach=detach, show=print_report)


@command.command()
@lang_option
@json_option
def remove(lang: str) -> None:
    """Drop a language's vectors, so that the multilingual encoder embeds its words again."""
    run_job("import-vectors", {"lang": lang, "remove": True}, show=print_report)
