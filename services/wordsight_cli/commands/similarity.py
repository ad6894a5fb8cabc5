from itertools import tee
from pathlib import Path
from typing import Any

import click

from wordsight.errors import BadInput
from wordsight_cli.connection import connect, stage
from wordsight_cli.options import FILE, OUTPUT, comma_list, detach_option, json_option
from wordsight_cli.output import note, plain, print_json, print_table, wants_json
from wordsight_cli.pairs import langs_option, model_option, output_format
from wordsight_cli.waiting import Job, print_job, run_job


@click.command()
@click.argument("sentences", nargs=-1, metavar="[A B]")
@click.option("--file", type=FILE, help="Score every pair in this table, in order.")
@click.option("--columns", metavar="A,B", callback=comma_list, help="Its two columns of texts, by name or number.")
@click.option(
    "--output", type=OUTPUT, help="Score it as a job, and save it here with a score column: .csv, .parquet or .jsonl."
)
@model_option
@langs_option
@click.option("--explain", is_flag=True, help="Also show the aligned words and each signal's share.")
@detach_option
@json_option
def command(
    sentences: tuple[str, ...],
    file: Path | None,
    columns: list[str] | None,
    output: Path | None,
    detach: bool,
    **options: Any,
) -> None:
    """Score how alike two sentences are in meaning, from 0 to 1, in any languages."""
    if len(sentences) != (0 if file else 2):
        raise click.UsageError("Give two sentences, each in quotes, or --file.")
    if columns is not None and len(columns) != 2:
        raise click.UsageError("--columns takes two names, such as title,translation.")
    if not file:
        if columns or output or detach:
            raise click.UsageError("--columns, --output and --detach go with --file.")
        _print_one(connect(brief=True).similarity([sentences], **options)[0])
    elif output or detach:

        def save(job: Job) -> None:
            assert output is not None
            connect().download(job["result"]["file"], output)
            print_job(job)

        table = {"columns": columns, "format": output and output_format(output), "file": stage(file)}
        run_job("score", table | options, detach=detach, show=save)
    else:
        _print_file(file, columns, options)


def _print_one(result: dict[str, Any]) -> None:
    if wants_json():
        print_json(result)
        return
    click.echo(f"{result['score']:.3f}")
    _print_explanation(result)
    if unread := result.get("unread"):
        note(f"The encoder could not read {unread:.0%} of a text. Those characters match only themselves.")
    if coverage := result.get("coverage"):
        note(
            f"{coverage['words']} words ({', '.join(coverage['langs'])}): {coverage['images']:.0%} have images, "
            f"{coverage['vectors']:.0%} have {coverage['space']} vectors."
        )


def _print_file(path: Path, columns: list[str] | None, options: dict[str, Any]) -> None:
    from wordsight.formats.column_types import typed
    from wordsight.formats.pairs import pair_table, texts_of_pair
    from wordsight.formats.table_writer import to_json
    from wordsight.formats.texts import blank_note, other_columns, row_name

    table = pair_table(path, columns)
    names = [name for name in other_columns(table) if name != table.fields.get("score")]
    rows = typed(table)[1] if names and wants_json() else table
    sent, shown = tee((row, texts_of_pair(table, row)) for row in rows)
    results = connect().results("/v1/similarity", "pairs", (pair for _, pair in sent if pair), options)
    blank, count = [], 0
    for count, (row, pair) in enumerate(shown, 1):
        result = next(results) if pair else {"score": None}
        blank += [] if pair else [row_name(row)]
        cells = {name: row.cells[name] for name in names}
        if wants_json():
            result |= {"external_id": row.values["id"]} if "id" in row.values else {}
            click.echo(to_json(result | {"columns": cells} if cells else result).decode())
            continue
        if count == 1:
            click.echo("\t".join(map(plain, ["score", "sentence1", "sentence2", *names])))
        texts = pair or (row.values["sentence1"], row.values["sentence2"])
        click.echo("\t".join([f"{result['score']:.3f}" if pair else "", *map(plain, [*texts, *cells.values()])]))
        _print_explanation(result)
    if len(blank) == count:
        raise BadInput(f"{path.name}: every row has a blank text")
    for line in blank_note(table, blank):
        note(line)


def _print_explanation(result: dict[str, Any]) -> None:
    if not (explanation := result.get("explanation")):
        return
    first, second = explanation["unaligned"]
    rows = [(pair["first"], pair["second"], f"{pair['similarity']:.2f}") for pair in explanation["aligned"]]
    click.echo()
    print_table(["first", "second", "similarity"], rows + [(w, "", "") for w in first] + [("", w, "") for w in second])
    click.echo()
    columns = ["part", "share of the score"] if "coverage" in result else ["distance", "share of the points lost"]
    signals = [(s["name"], f"{s['value']:.3f}", f"{s['share']:.0%}", s["description"]) for s in explanation["signals"]]
    print_table(["signal", *columns, "meaning"], signals)
