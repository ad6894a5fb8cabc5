from pathlib import Path
from typing import Any

import click

from wordsight_cli.connection import connect
from wordsight_cli.options import FILE, json_option
from wordsight_cli.output import plain, print_json, print_table, wants_json

collection_option = click.option("--collection", metavar="NAME", default="default", show_default=True)


@click.group()
def command() -> None:
    """Show, add, change and remove single rows, by your own ids."""


def _print_row(row: dict[str, Any]) -> None:
    if wants_json():
        print_json(row)
    else:
        kept = row.pop("columns")
        cells = [*(("image" if name == "id" else name, value) for name, value in row.items() if value), *kept.items()]
        print_table(["field", "value"], [(name, plain(value)) for name, value in cells])


@command.command()
@click.argument("row_id", metavar="ID")
@collection_option
@json_option
def show(row_id: str, collection: str) -> None:
    """Show a row."""
    _print_row(connect().row(collection, row_id))


@command.command("set")
@click.argument("row_id", metavar="ID")
@click.argument("cells", metavar="[COLUMN=VALUE]...", nargs=-1)
@click.option("--image", type=FILE, help="The row's picture. A new row needs one.")
@collection_option
@json_option
def set_row(row_id: str, cells: tuple[str, ...], image: Path | None, collection: str) -> None:
    """Add a row or change it. COLUMN= empties a cell."""
    from wordsight.store.columns import parse_cells

    client = connect(brief=True)
    types: dict[str, Any] = next(
        (found["columns"] for found in client.collections() if found["name"] == collection), {}
    )
    _print_row(client.put_row(collection, row_id, parse_cells(cells, types), image=image))


@command.command()
@click.argument("row_ids", metavar="ID...", nargs=-1, required=True)
@collection_option
@json_option
def remove(row_ids: tuple[str, ...], collection: str) -> None:
    """Remove rows. Other rows that share their pictures keep them."""
    for row_id in row_ids:
        row = connect().remove_row(collection, row_id)
        if wants_json():
            print_json(row)
        else:
            click.echo(f"Removed {plain(row_id)}")
