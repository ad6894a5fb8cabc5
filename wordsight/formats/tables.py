"""The one reader of tables: delimited text with or without a header, or JSON Lines."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from wordsight.errors import BadInput
from wordsight.formats.delimited import WHOLE_LINE
from wordsight.formats.jsonl import parse_objects
from wordsight.formats.layouts import SEPARATORS, Columns, find_layout
from wordsight.formats.text import Line, content_lines, fault

_SAMPLE_LINES = 100
_SAMPLE_CHARS = 1_000_000
_JSON_START = re.compile(r'\s*(\[\s*)?(\{\s*"[^"]*"\s*:|\{\s*$)|\s*\[\s*$')


class Row(NamedTuple):
    line: int
    values: dict[str, str]
    """Trimmed text for each field that the table has a column for."""
    ragged: bool = False
    """Whether the row has more or fewer cells than the table."""


def read_table(path: Path, columns: Columns) -> Iterator[Row]:
    rest = content_lines(path)
    top = next(rest)
    lines: Iterator[Line] = chain([top], rest)
    if _JSON_START.match(top.text):
        rows = _json_rows(path, columns, lines)
    else:
        rows = _delimited_rows(path, columns, _without_comments(lines) if columns.comments else lines)
    if (first := next(rows, None)) is None:
        raise BadInput(f"{path.name}: the file has no rows of data")
    yield first
    yield from rows


def _json_rows(path: Path, columns: Columns, lines: Iterator[Line]) -> Iterator[Row]:
    for line, fields in parse_objects(path, lines):
        if (positions := columns.positions(list(fields))) is None:
            raise columns.unknown(path, line, list(fields))
        cells = list(fields.values())
        for field, position in positions.items():
            if isinstance(cells[position], list | dict):
                raise fault(path, line, f"{field} holds a list or an object, not one value")
        yield Row(line, {field: "" if cells[at] is None else str(cells[at]).strip() for field, at in positions.items()})


def _sample(lines: Iterator[Line]) -> list[Line]:
    head, size = [], 0
    for line in islice(lines, _SAMPLE_LINES):
        head.append(line)
        if (size := size + len(line.text)) > _SAMPLE_CHARS:
            break
    return head


def _without_comments(lines: Iterator[Line]) -> Iterator[Line]:
    """Pass over a note above the data. `#tag` alone, or a `#` line with separators like the next, is data."""
    head = _sample(lines)
    start = next((at for at, line in enumerate(head) if line.text.strip() and not line.text.startswith("#")), 0)
    first, data = head[0].text, head[start].text
    is_note = first.startswith("#") and (first.strip() == "#" or " " in first.strip())
    is_row = any(first.count(mark) >= data.count(mark) > 0 for mark in SEPARATORS)
    return chain(head[start:] if is_note and not is_row else head, lines)


def _delimited_rows(path: Path, columns: Columns, lines: Iterator[Line]) -> Iterator[Row]:
    head = _sample(lines)
    if re.fullmatch("sep=.", head[0].text):  # Excel's own hint.
        del head[0]
    if not any(line.text.strip() for line in head):
        return
    start, dialect, positions, header = find_layout(path, columns, head)
    for line, cells in dialect.records(path, chain(head[start:], lines)):
        if not any(cells) or (cells == header and dialect.width > 1):
            continue
        extra = any(cells[dialect.width :])
        # Sentences hold no tabs, so there a further cell is a further column. Elsewhere it may be half a sentence.
        if extra and dialect.separator not in ("\t", WHOLE_LINE):
            cause = f"{len(cells)} cells where the table has {dialect.width}"
            raise fault(path, line, f"{cause}; put quotes round a cell that holds {dialect.separator!r}")
        values = {field: cells[at] if at < len(cells) else "" for field, at in positions.items()}
        yield Row(line, values, extra or len(cells) < dialect.width)
