from pathlib import Path
from typing import Any

import click

from wordsight_cli.connection import stage
from wordsight_cli.options import comma_list, detach_option, json_option
from wordsight_cli.waiting import run_job


@click.command()
@click.argument("words", nargs=-1, required=True)
@click.option(
    "--lang",
    "--langs",
    "langs",
    metavar="L",
    callback=comma_list,
    help="The words' language, or each side's for pairs: en,es.  [default: en; guessed for pairs]",
)
@click.option(
    "--source",
    default="commons",
    show_default=True,
    metavar="SOURCE",
    help="commons, openverse, collection:NAME, or a folder of WORD/ folders.",
)
@click.option("--images", "-n", type=click.IntRange(min=1), default=20, show_default=True, help="Images a word.")
@click.option("--largest-cluster", is_flag=True, help="Keep only the largest group of images that look alike.")
@click.option("--refresh", is_flag=True, help="Search the web again for words that are already grounded.")
@detach_option
@json_option
def command(words: tuple[str, ...], source: str, detach: bool, **params: Any) -> None:
    """Give words their pictures.

    WORDS is a file with a word a line, a file of pairs (its vocabulary is taken), or the words themselves.
    """
    from wordsight.words.schemas import is_folder

    if len(words) == 1 and Path(words[0]).is_file():
        params["file"] = stage(Path(words[0]))
    elif paths := [word for word in words if Path(word).suffix or "/" in word]:
        raise click.BadParameter(f"{paths[0]}: give one file that exists, or only words", param_hint="WORDS")
    else:
        params["words"] = [word for listed in words for word in listed.split(",") if word.strip()]
    if is_folder(source):
        if not Path(source).is_dir():
            raise click.BadParameter(
                f"{source} is not commons, openverse, collection:NAME or a folder", param_hint="--source"
            )
        source = stage(Path(source).resolve())
    run_job("ground", {"source": source, **params}, detach=detach)
