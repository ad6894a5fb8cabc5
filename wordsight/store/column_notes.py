"""Telling the user which cell of a table keeps a column of numbers as text."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from wordsight.formats.numbers import INTEGER, decimal_marks, shown_mark
from wordsight.store.columns import Types, column_named, is_numeric

_COLUMNS_NAMED = 20
_CAUSES = {
    "text": "is not a plain number",
    "mixed": "has another decimal mark than the cells before it",
    "unclear": "may have a decimal mark or a thousands mark",
    "quoted": "is given as text",
}
"""The likeliest first."""


class ColumnNotes:
    """Is shown a table's typed rows. It speaks of columns that were stored as numbers, or are mostly numbers."""

    def __init__(self, stored: Types) -> None:
        self._stored = stored
        self._lead: Counter[str] = Counter()
        """By how many cells a column's numbers outnumber its other texts."""
        self._marks: dict[str, str] = {}
        self._first: dict[str, dict[str, tuple[int, str]]] = {}
        """Of each column, the first line and cell for each cause."""

    def see(self, line: int, cells: Mapping[str, Any]) -> None:
        for name, cell in cells.items():
            if isinstance(cell, str):
                cause = self._cause(name, cell)
                self._lead[name] += -1 if cause == "text" else 1
                self._first.setdefault(name, {}).setdefault(cause, (line, cell))
            elif type(cell) in (int, float):
                self._lead[name] += 1

    def _cause(self, name: str, cell: str) -> str:
        if INTEGER.fullmatch(cell):
            return "quoted"
        if not decimal_marks(cell):
            return "text"
        if mark := shown_mark(cell):
            return "quoted" if self._marks.setdefault(name, mark) == mark else "mixed"
        return "unclear"

    def notes(self, id_column: str | None) -> list[str]:
        self._first.pop(column_named(id_column or "", self._first), None)
        notes = []
        for name, first in self._first.items():
            cause = next(cause for cause in _CAUSES if cause in first)
            if is_numeric(self._stored.get(name, "empty")) or (self._lead[name] >= 0 and cause != "quoted"):
                line, cell = first[cause]
                notes.append(
                    f"The column {name} holds text, not numbers, since {cell[:50]!r} on line {line} {_CAUSES[cause]}."
                )
        return notes[:_COLUMNS_NAMED]
