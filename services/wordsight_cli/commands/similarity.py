from itertools import tee
from pathlib import Path
from typing import Any

import click

from wordsight_cli.connection import connect, stage
from wordsight_cli.options import FILE, OUTPUT, detach_option, json_option
from wordsight_cli.output import note, plain, print_json, print_table, wants_json
from wordsight_cli.pairs import langs_option, model_option
from wordsight_cli.waiting import Job, print_job, run_job


@click.command()
@click.argument("sentences", nargs=-1, metavar="[A B]")
@click.option("--file", type=FILE, help="Score every pair in this file (TSV, CSV or JSON Lines), in order.")
@click.option("--output", type=OUTPUT, help="Score the file as a job, on all workers, and save JSON Lines here.")
@model_option
@langs_option
@click.option("--explain", is_flag=True, help="Also show the aligned words and each signal's share.")
@detach_option
@json_option
def command(sentences: tuple[str, ...], file: Path | None, output: Path | None, detach: bool, **options: Any) -> None:
    """Score how alike two sentences are in meaning, from 0 to 1, in any languages."""
    if len(sentences) != (0 if file else 2):
        raise click.UsageError("Give two sentences, each in quotes, or --file.")
    if not file:
        if output or detach:
            raise click.UsageError("--output and --detach go with --file.")
        _print_one(connect(brief=True).similarity([sentences], **options)[0])
    elif output or detach:

        def save(job: Job) -> None:
            assert output is not None
            connect().download(job["result"]["file"], output)
            print_job(job)

        run_job("score", {"file": stage(file), **options}, detach=detach, show=save)
    else:
        _print_file(file, options)


def _print_one(result: dict[str, Any]) -> None:
    if wants_json():
        print_json(result)
        return
    click.echo(f"{result['score']:.3f}")
    _print_explanation(result)
    if coverage := result.get("coverage"):
        note(
            f"{coverage['words']} words ({', '.join(coverage['langs'])}): {coverage['images']:.0%} have images, "
            f"{coverage['vectors']:.0%} have {coverage['space']} vectors."
        )


def _print_file(path: Path, options: dict[str, Any]) -> None:
    from wordsight.formats.pairs import read_pairs

    sent, shown = tee(pair[:2] for pair in read_pairs(path))
    results = connect().results("/v1/similarity", "pairs", sent, options)
    for at, (result, (first, second)) in enumerate(zip(results, shown, strict=True)):
        if wants_json():
            print_json(result)
            continue
        if at == 0:
            click.echo("score\tsentence1\tsentence2")
        click.echo(f"{result['score']:.3f}\t{plain(first)}\t{plain(second)}")
        _print_explanation(result)


def _print_explanation(result: dict[str, Any]) -> None:
    if not (explanation := result.get("explanation")):
        return
    first, second = explanation["unaligned"]
    rows = [(pair["first"], pair["second"], f"{pair['similarity']:.2f}") for pair in explanation["aligned"]]
    click.echo()
    print_table(["first", "second", "similarity"], rows + [(w, "", "") for w in first] + [("", w, "") for w in second])
    click.echo()
    columns = ["part", "share of the score"] if "coverage" in result else ["distance", "share of the points lost"]
    print_table(
        ["signal", *columns], [(s["name"], f"{s['value']:.3f}", f"{s['share']:.0%}") for s in explanation["signals"]]
    )
