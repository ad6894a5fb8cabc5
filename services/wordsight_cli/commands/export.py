import shlex
from pathlib import Path
from typing import Any

import click

from wordsight_cli.connection import connect
from wordsight_cli.options import (
    OUTPUT,
    collection_option,
    comma_list,
    detach_option,
    id_option,
    json_option,
    match_option,
    since_option,
    where_option,
)
from wordsight_cli.output import note, print_json, wants_json
from wordsight_cli.waiting import Job, follow


def _pinned_options(params: dict[str, Any], result: dict[str, Any]) -> str:
    options = {
        "--features": [",".join(result["features"])],
        **{f"--{name}": [params[name]] for name in ("collection", "match", "since")},
        "--where": params["where"],
        "--id": params["ids"],
        "--until": [result["until"]],
    }
    return " ".join(f"{name} {shlex.quote(value)}" for name, values in options.items() for value in values if value)


@click.command()
@click.argument("out", type=OUTPUT)
@click.option("--features", metavar="A,B", required=True, callback=comma_list, help="Columns: NAME or NAME@VERSION.")
@collection_option
@where_option
@id_option
@match_option
@since_option
@click.option("--until", metavar="TIME", help="The rows and values as they were at this time.")
@detach_option
@json_option
def command(out: Path, detach: bool, **params: Any) -> None:
    """Write rows, with their columns and features, to a Parquet file.

    With --detach, fetch the file later with `wordsight jobs wait ID --output OUT`.
    """
    if out.suffix.lower() in (".csv", ".tsv", ".jsonl", ".json", ".xlsx"):
        raise click.UsageError(f"An export is a Parquet file, which keeps vectors whole. Name it {out.stem}.parquet.")

    def save(job: Job) -> None:
        result = job["result"]
        file_id = result.pop("file")
        connect().download(file_id, out)
        connect().call("DELETE", f"/v1/files/{file_id}")
        if wants_json():
            print_json(job)
        else:
            click.echo(f"Wrote {result['rows']:,} rows to {out}")
            note(f"To make it again: {_pinned_options(params, result)}")
        for feature, count in result["missing"].items():
            if count:
                note(f"{count:,} rows have no {feature}. Import it, or run: wordsight backfill --features {feature}")

    # Never an unfinished twin: its cut-off would be the time of the earlier command.
    follow(connect().submit("export", params), detach=detach, show=save)
