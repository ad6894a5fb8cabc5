"""The types of a table's columns, for results and stores that keep them."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from wordsight.formats.binary_tables import parquet_schema
from wordsight.formats.numbers import INTEGER, decimal_marks, read_number, shown_mark
from wordsight.formats.tables import Row, Table

_READERS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "integer": ("int64", int),
    ".": ("double", partial(read_number, mark=".")),
    ",": ("double", partial(read_number, mark=",")),
    "boolean": ("bool", lambda text: text.lower() == "true"),
    "text": ("string", str),
}
"""The Arrow type of each spelling, and how a cell is read. A decimal mark stands for the numbers that use it."""


def typed(table: Table, format: str | None = None) -> tuple[Any, Iterator[Row]]:
    """The table's Arrow schema, and its rows with cells of those types. Finding the types takes a pass of its own.

    Parquet's and JSON's values stay as they are. A column of text becomes numbers or booleans if every cell that is
    not blank spells one, and its blank cells become None. If they are to be written in a `format` that has no
    types, they keep their spelling.
    """
    import pyarrow as pa

    if table.format == "parquet":
        return pa.schema(zip(table.names, parquet_schema(table.path).types, strict=True)), iter(table)
    if table.format == "json":
        return pa.schema(_json_types(table)), iter(table)
    spellings = {} if format in ("csv", "tsv", "txt") else _spellings(table)
    found = {name: _READERS[spellings.get(name, "text")] for name in table.names}
    rows = (
        row._replace(cells={name: found[name][1](cell) if cell else None for name, cell in row.cells.items()})
        for row in table
    )
    return pa.schema({name: reader[0] for name, reader in found.items()}), rows


def _spellings(table: Table) -> dict[str, str]:
    """Of the columns that are not text. `1.250` is a number only where a cell or the format shows the decimal mark."""
    possible: dict[str, set[str]] = {}
    shown: dict[str, str] = {}
    with_points: set[str] = set()
    for row in table:
        for name, cell in row.cells.items():
            if cell and (left := possible.setdefault(name, set(_READERS))):
                left &= _spellings_of(cell)
                if name not in shown and (mark := shown_mark(cell)):
                    shown[name] = mark
                if table.has_decimal_points and "." in cell:
                    with_points.add(name)
    shown = dict.fromkeys(with_points, ".") | shown
    return {
        name: spelling
        for name, left in possible.items()
        for spelling in (shown.get(name, ""), "boolean", "integer")
        if spelling in left
    }


def _spellings_of(cell: str) -> set[str]:
    if cell.lower() in ("true", "false"):
        return {"boolean"}
    return {*decimal_marks(cell), *["integer"] * bool(INTEGER.fullmatch(cell))}


def _json_types(table: Table) -> dict[str, Any]:
    """A column whose values no one type holds is given as text."""
    import pyarrow as pa

    types, rows = dict.fromkeys(table.names, pa.null()), iter(table)
    mixed: set[str] = set()
    while batch := list(islice(rows, 4096)):
        for name in types.keys() - mixed:
            try:
                both = [types[name], pa.array([row.cells[name] for row in batch]).type]
                schemas = [pa.schema({name: kind}) for kind in both]
                types[name] = pa.unify_schemas(schemas, promote_options="permissive").types[0]
            except (pa.ArrowException, OverflowError):
                mixed.add(name)
    return {name: pa.string() if name in mixed or "struct<>" in str(kind) else kind for name, kind in types.items()}
