import json
import tempfile
from pathlib import Path
from typing import Any

import click

from wordsight_cli.connection import connect, stage
from wordsight_cli.options import FILE, OUTPUT, detach_option, json_option
from wordsight_cli.output import note, plain, print_json, wants_json
from wordsight_cli.pairs import model_option
from wordsight_cli.waiting import Job, run_job

COLUMNS = ("score", "cluster", "line1", "line2", "sentence1", "sentence2")


@click.command()
@click.argument("texts", type=FILE)
@click.argument("other_texts", type=FILE, required=False)
@click.option(
    "--threshold", type=click.FloatRange(0, 1), help="Least score of a pair.  [default: 0.8; 0 between two files]"
)
@model_option
@click.option("--neighbours", type=click.IntRange(min=1), help="Nearest texts to consider for each.  [default: 10]")
@click.option("--output", type=OUTPUT, help="Save the pairs here as JSON Lines, in place of printing them.")
@click.option("--clusters", type=OUTPUT, help="Save the groups of linked texts here as JSON Lines.")
@detach_option
@json_option
def command(
    texts: Path, other_texts: Path | None, output: Path | None, clusters: Path | None, detach: bool, **params: Any
) -> None:
    """Find near-duplicates in a file of texts, or each text's translation in another file."""

    def show(job: Job) -> None:
        result = job["result"]
        if clusters:
            connect().download(result["clusters_file"], clusters)
        if not output:
            _print_pairs(result["file"])
        else:
            connect().download(result["file"], output)
            if wants_json():
                print_json(job)
        note(
            "{pairs:,} pairs of {threshold:g} or more, in {clusters:,} clusters, among {texts:,} texts.".format(
                **result
            )
        )

    files = {"texts": stage(texts), "other_texts": other_texts and stage(other_texts)}
    run_job("match", files | params, detach=detach, show=show)


def _print_pairs(file_id: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        connect().download(file_id, path := Path(folder, "pairs.jsonl"))
        if not wants_json():
            click.echo("\t".join(COLUMNS))
        with path.open("rb") as file:
            for pair in map(json.loads, file):
                if wants_json():
                    print_json(pair)
                else:
                    click.echo("\t".join([f"{pair['score']:.3f}", *(plain(pair[name]) for name in COLUMNS[1:])]))
