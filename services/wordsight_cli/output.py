"""Printing: JSON for programs, tables for people."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

import click

from wordsight_cli.options import JSON

_COLUMNS_SHOWN = 4
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get(JSON))


def print_json(value: Any) -> None:
    """One line."""
    click.echo(json.dumps(value, ensure_ascii=False))


def plain(value: Any, *, keep_lines: bool = False) -> str:
    """Text that cannot send commands to a terminal."""
    text = "" if value is None else str(value)
    return _CONTROLS.sub(lambda found: "\n" if keep_lines and found[0] == "\n" else repr(found[0])[1:-1], text)


def note(message: str) -> None:
    """For the person, on standard error, so that it never mixes with results."""
    click.echo(plain(message), err=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None) -> None:
    """Columns of numbers are set right. Nothing is cut short, and in a pipe nothing is wrapped."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[f"{cell:,}" if type(cell) is int else plain(cell) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, header in enumerate(headers):
        numeric = all(re.fullmatch(r"[-+]?[\d,.]*%?", row[index]) for row in cells)
        table.add_column(Text(plain(header)), justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    console = Console()
    if not console.is_terminal:
        console.width = 1000
    if title:
        console.print(Text(plain(title), style="bold"))
    console.print(table)


def print_records(records: Sequence[dict[str, Any]], columns: Sequence[str], empty: str) -> None:
    """JSON Lines, or a table of the named fields."""
    if wants_json():
        for record in records:
            print_json(record)
    elif records:
        rows = (
            [", ".join(cell) if isinstance(cell := record[name], list) else cell for name in columns]
            for record in records
        )
        print_table([name.replace("_", " ") for name in columns], rows)
    else:
        note(empty)


def print_rows(rows: Sequence[dict[str, Any]], fields: Sequence[str], empty: str) -> None:
    """As `print_records`, for rows of a collection: a table also shows the user's ids and their first few columns."""
    if wants_json() or not rows:
        print_records(rows, fields, empty)
        return
    fields = [*fields, *["external_id"] * any(row["external_id"] for row in rows)]
    kept = list(dict.fromkeys(name for row in rows for name in row["columns"]))[:_COLUMNS_SHOWN]
    cells = ([*(row[name] for name in fields), *(plain(row["columns"].get(name)) for name in kept)] for row in rows)
    print_table([*(name.replace("_", " ") for name in fields), *kept], cells)
