from pathlib import Path
from typing import Any

import click

from wordsight_cli.connection import connect, stage
from wordsight_cli.lists import lang_option, lexicon_option, stage_lists
from wordsight_cli.options import FILE, OUTPUT, detach_option, json_option
from wordsight_cli.waiting import Job, print_report, run_job


@click.command()
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option("--model", "models", multiple=True, metavar="NAME", help="Repeat it to compare.  [default: default]")
@lang_option
@lexicon_option
@click.option("--dictionary", type=FILE, help="Also count accuracy over the true words in this list (`dict`).")
@click.option("--annotations", type=FILE, help="The COCO-Text file with the truth of results files.")
@click.option("--collection", metavar="NAME", help="The ingested COCO-Text photos, as context for results files.")
@click.option("--results", type=OUTPUT, help="Save the first model's readings in the COCO-Text results format.")
@click.option("--seed", type=click.IntRange(min=0), help="For shuffling and intervals.  [default: 0]")
@detach_option
@json_option
def command(
    files: tuple[Path, ...], models: tuple[str, ...], results: Path | None, detach: bool, **params: Any
) -> None:
    """Count the words that models fix and break, in lists with their `truth` or in COCO-Text results."""

    def show(job: Job) -> None:
        if results:
            connect().download(job["result"]["file"], results)
        print_report(job)

    params = {name: stage(value) if isinstance(value, Path) else value for name, value in params.items()}
    params |= {"task": "rerank", "models": models or None, "write_results": bool(results)}
    run_job("evaluate", params | {"files": [stage_lists(file) for file in files]}, detach=detach, show=show)
