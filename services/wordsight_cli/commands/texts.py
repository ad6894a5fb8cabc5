from itertools import islice
from pathlib import Path
from typing import Any

import click

from wordsight_cli.connection import connect, stage
from wordsight_cli.options import FILE, detach_option, json_option, where_option
from wordsight_cli.output import print_json, print_records, print_rows, wants_json
from wordsight_cli.pairs import model_option
from wordsight_cli.waiting import run_job

_collection = click.option("--collection", metavar="NAME", required=True, help="The collection of texts.")


@click.group()
def command() -> None:
    """Keep texts with your ids and columns, and search them by meaning."""


@command.command()
@click.argument("table", type=FILE)
@_collection
@click.option("--column", metavar="NAME", help="The column of texts, by name or by number from 1.")
@click.option(
    "--id-column", metavar="NAME", help="The column of your ids, or 'none'.  [default: id, or one like ticket_id]"
)
@detach_option
@json_option
def add(table: Path, detach: bool, **params: Any) -> None:
    """Store and encode a table's texts. A row whose id is stored already is updated."""
    run_job("add-texts", {"table": stage(table), **params}, detach=detach)


@command.command()
@click.argument("text")
@_collection
@click.option("--limit", type=click.IntRange(1, 100), default=10, show_default=True)
@where_option
@model_option
@json_option
def search(text: str, collection: str, **options: Any) -> None:
    """Find the stored texts that are most like this one, in any language."""
    _print_rows(connect(brief=True).search_texts(text, collection, **options))


@command.command("list")
@click.option("--collection", metavar="NAME", help="List this collection's rows, last changed first.")
@where_option
@click.option("--limit", type=click.IntRange(min=1), default=50, show_default=True)
@json_option
def list_texts(collection: str | None, where: tuple[str, ...], limit: int) -> None:
    """List the collections of texts, or the rows of one."""
    if collection:
        _print_rows(list(islice(connect().texts(collection, where), limit)))
    elif where:
        raise click.UsageError("--where goes with --collection.")
    else:
        empty = "No texts. Add some with `wordsight texts add TABLE --collection NAME`."
        print_records(connect().text_collections(), ("name", "texts", "columns"), empty)


@command.command()
@click.argument("external_id", metavar="ID")
@_collection
@click.option("--text", help="The row's new text.")
@click.option("--set", "cells", metavar="COLUMN=VALUE", multiple=True, help="A column's new value. May be repeated.")
@json_option
def update(external_id: str, collection: str, text: str | None, cells: tuple[str, ...]) -> None:
    """Change one row's text or columns."""
    from wordsight.store.columns import parse_cells

    if text is None and not cells:
        raise click.UsageError("Give --text, or --set COLUMN=VALUE.")
    client = connect(brief=True)
    types = {found["name"]: found["types"] for found in client.text_collections()}.get(collection, {})
    client.update_text(external_id, collection, text=text, columns=parse_cells(cells, types))
    _print_rows(list(connect().texts(collection, {"external_id": external_id})))


@command.command()
@click.argument("external_ids", metavar="[ID...]", nargs=-1)
@_collection
@click.option("--all", "whole", is_flag=True, help="Delete the whole collection.")
@click.option("--yes", is_flag=True, help="Do not ask before deleting a whole collection.")
@json_option
def delete(external_ids: tuple[str, ...], collection: str, whole: bool, yes: bool) -> None:
    """Delete rows by your ids, or a whole collection."""
    if whole == bool(external_ids):
        raise click.UsageError("Give either the ids of the rows, or --all.")
    if whole and not yes:
        click.confirm(f"Delete the collection {collection}, and all its texts?", abort=True, err=True)
    client = connect()
    count = client.delete_text_collection(collection) if whole else client.delete_texts(external_ids, collection)
    if wants_json():
        print_json({"texts": count})
    else:
        click.echo(f"Deleted {count:,} {'text' if count == 1 else 'texts'}.")


@command.command()
@_collection
@detach_option
@json_option
def encode(collection: str, detach: bool) -> None:
    """Compute the vectors that a collection lacks, as after a change of encoder."""
    run_job("encode-texts", {"collection": collection}, detach=detach)


def _print_rows(rows: list[dict[str, Any]]) -> None:
    if rows and "score" in rows[0] and not wants_json():
        rows = [row | {"score": f"{row['score']:.3f}"} for row in rows]
    print_rows(rows, ["score", "text"] if rows and "score" in rows[0] else ["text"], "No row matches.")
