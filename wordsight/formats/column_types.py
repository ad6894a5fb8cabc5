"""The types of a table's columns, for results and stores that keep them."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from wordsight.formats.binary_tables import parquet_schema
from wordsight.formats.tables import Row, Table

# No leading zeros or plus signs, and no more digits than the type holds: `007` and a phone number are text.
_WHOLE = r"-?(0|[1-9][0-9]{0,14})"
_SPELLINGS: list[tuple[str, re.Pattern[str], Callable[[str], Any]]] = [
    ("int64", re.compile(r"0|-?[1-9][0-9]{0,17}"), int),
    ("double", re.compile(rf"{_WHOLE}(\.[0-9]+([eE][-+]?[0-9]{{1,2}})?)?"), float),
    # Three digits after a comma may be thousands.
    ("double", re.compile(rf"{_WHOLE}(,(?![0-9]{{3}}$)[0-9]+)?"), lambda text: float(text.replace(",", "."))),
    ("bool", re.compile("true|false", re.IGNORECASE), lambda text: text.lower() == "true"),
]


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
    possible: dict[str, list[Any]] = {}
    for row in () if format in ("csv", "tsv", "txt") else table:
        for name, cell in row.cells.items():
            if cell and (left := possible.get(name, _SPELLINGS)):
                possible[name] = [spelling for spelling in left if spelling[1].fullmatch(cell)]
    found = {name: (possible.get(name) or [("string", None, str)])[0] for name in table.names}
    rows = (
        row._replace(cells={name: found[name][2](cell) if cell else None for name, cell in row.cells.items()})
        for row in table
    )
    return pa.schema({name: spelling[0] for name, spelling in found.items()}), rows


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
