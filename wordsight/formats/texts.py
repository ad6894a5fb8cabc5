"""Texts: one a line, or a column of a table with ids and other columns beside it."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from wordsight.formats.layouts import Columns, Guess, number
from wordsight.formats.tables import Row, Table, read_table
from wordsight.formats.text import checked_text, tidy


def one_column(field: str, *synonyms: str, marks: str, comments: bool = True) -> Columns:
    """A list: an entry a line, or a table whose only column of text stands beside counts or ids."""

    def guess(rows: list[list[str]]) -> Guess:
        columns = list(zip(*(rows[1:] or rows), strict=False))
        texts = [at for at, cells in enumerate(columns) if any(cell and number(cell) is None for cell in cells)]
        if len(columns) == 1 or len(texts) != 1:
            return ({field: 0}, False) if len(columns) == 1 else None
        return {field: texts[0]}, sum(bool(cell) and number(cell) is None for cell in rows[0]) > 1

    def whole_lines(path: Path, lines: list[str]) -> bool:
        body = lines[1:] or lines
        tabbed = 2 * sum("\t" in line for line in lines) > len(lines)
        counted = bool(marks) and all(re.search(rf"^\d+[{marks}]|[{marks}][\d.]*$", line) for line in body)
        # In sentences a space follows a comma.
        cut = ".csv" in path.name.lower() and 2 * sum(bool(re.search(r"[,;]\S", line)) for line in lines) > len(lines)
        return not (tabbed or counted or cut)

    return Columns({field: (field, f"{field}s", *synonyms)}, {}, guess, whole_lines, comments)


ID_NAMES = ("id", "external_id", "uid", "uuid")
NO_IDS = "none"
"""As the column of ids, says that the table has none."""
TEXT_COLUMNS = replace(
    one_column("text", "sentence", "sentences", "content", "question", "body", marks="", comments=False),
    optional={"id": ID_NAMES},
    advice="say which holds the texts with --column",
)
_ROWS_NAMED = 10
_LIKE_ID = re.compile(r"[\W_](?i:id)$|[a-z]I[dD]$")
_CODES = re.compile(r"(.*[\W_])?(sku|ean|gtin|upc|isbn|asin)|(product|item|article)[\W_]?(code|number|no)", re.I)


def text_table(path: Path, column: str | None = None, id_column: str | None = None) -> Table:
    """A table with the field `text`, and `id` if it has ids."""
    table = read_table(path, TEXT_COLUMNS.chosen(column) if column else TEXT_COLUMNS)
    if id_column == NO_IDS and NO_IDS not in table.names:
        return replace(table, positions={"text": table.positions["text"]})
    if id_column:
        wanted = replace(TEXT_COLUMNS, required={"id": ()}, optional={}).chosen(id_column)
        numbers = [str(place) for place, _ in enumerate(table.names, 1)]
        if (found := wanted.positions(table.names) or wanted.positions(numbers)) is None:
            raise wanted.unknown(path, 1, table.names)
        return replace(table, positions=table.positions | found)
    return with_ids(table)


def with_ids(table: Table) -> Table:
    """With the field `id`: the column of that name, or else one named like `ticket_id` that is first or alone."""
    found = replace(TEXT_COLUMNS, required={}).positions(table.names) or {}
    like = [at for at, name in enumerate(table.names) if _LIKE_ID.search(name)]
    if not found and like and (like[0] == 0 or len(like) == 1):
        found = {"id": like[0]}
    return replace(table, positions=table.positions | found)


def id_hint(names: Iterable[str]) -> list[str]:
    """What to tell the user of a table that gave no ids, if one of its columns is named as ids often are."""
    likely = [name for name in names if _LIKE_ID.search(name) or _CODES.fullmatch(name)][:1]
    return [f"If the column {name} holds your ids, give --id-column {shlex.quote(name)}." for name in likely]


def text_of(table: Table, row: Row, field: str = "text") -> str:
    """The text as the scorers take it. Empty if the cell is blank."""
    return tidy(row.values[field]) and checked_text(table.path, row.line, table.fields[field], row.values[field])


def other_columns(table: Table) -> list[str]:
    """All but the texts."""
    texts = {name for field, name in table.fields.items() if field in ("text", "sentence1", "sentence2")}
    return [name for name in table.names if name not in texts]


def row_name(row: Row) -> str:
    return f"line {row.line}" + (f" ({row.values['id'][:100]})" if row.values.get("id") else "")


def blank_note(table: Table, names: list[str]) -> list[str]:
    """What to tell the user about the rows of these `row_name`s, if there are any."""
    listed = ", ".join(names[:_ROWS_NAMED]) + f" and {len(names) - _ROWS_NAMED:,} more" * (len(names) > _ROWS_NAMED)
    return [f"{table.path.name}: skipped for a blank text: {listed}."] if names else []
