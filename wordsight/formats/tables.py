"""The one reader of tables: delimited text with or without a header, or JSON Lines."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from wordsight.errors import BadInput
from wordsight.formats.delimited import SPACES, WHOLE_LINE, Dialect, split
from wordsight.formats.jsonl import parse_objects
from wordsight.formats.text import Line, content_lines, fault

SEPARATORS = ("\t", ";", ",", "|")
_SAMPLE_LINES = 100
_TITLE_LINES = 30
_JSON_START = re.compile(r'\s*(\[\s*)?(\{\s*"[^"]*"\s*:|\{\s*$)|\s*\[\s*$')

Positions = dict[str, int]


@dataclass(frozen=True)
class Columns:
    """What a reader wants from a table."""

    required: Mapping[str, Sequence[str]]
    """Each field's header names, the preferred first, in lower case and without spaces, dashes or underscores."""
    optional: Mapping[str, Sequence[str]]
    guess: Callable[[list[list[str]]], tuple[Positions, bool] | None]
    """From the first rows of a table with no known header: the positions, and whether row one is a header after all."""
    whole_lines: Callable[[list[str]], bool] = lambda lines: False
    """Whether these first lines, with no known header, are one cell each."""
    comments: bool = True

    def positions(self, header: Sequence[str]) -> Positions | None:
        names = [re.sub(r"[\s_()#-]+", "", name.casefold()) for name in header]
        found = {
            field: names.index(name)
            for field, synonyms in {**self.required, **self.optional}.items()
            if (name := next((name for name in synonyms if name in names), None))
        }
        return found if found.keys() >= self.required.keys() else None

    def unknown(self, path: Path, line: int, names: Sequence[str]) -> BadInput:
        wanted = " and ".join(self.required)
        return fault(path, line, f"cannot tell which column is which in {str(list(names))[:200]}; name them {wanted}")


class Row(NamedTuple):
    line: int
    values: dict[str, str]
    """Trimmed text for each field that the table has a column for."""
    ragged: bool = False
    """Whether the row has more or fewer cells than the table."""


def number(text: str) -> float | None:
    """A finite number with a decimal point or comma, else None."""
    try:
        value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("_", " "))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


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


def _without_comments(lines: Iterator[Line]) -> Iterator[Line]:
    """Pass over a note above the data. `#tag` alone, or a `#` line with separators like the next, is data."""
    block = []
    for line in lines:
        block.append(line)
        if line.text.strip() and not line.text.startswith("#"):
            break
    first, data = block[0].text, block[-1].text
    is_note = first.startswith("#") and (first.strip() == "#" or " " in first.strip()) and not data.startswith("#")
    is_row = any(first.count(mark) >= data.count(mark) > 0 for mark in SEPARATORS)
    return chain(block[-1:] if is_note and not is_row else block, lines)


def _delimited_rows(path: Path, columns: Columns, lines: Iterator[Line]) -> Iterator[Row]:
    head = list(islice(lines, _SAMPLE_LINES))
    if re.fullmatch("sep=.", head[0].text):  # Excel's own hint.
        del head[0]
    if not any(line.text.strip() for line in head):
        return
    start, dialect, positions, header = _by_header(path, columns, head) or _by_shape(path, columns, head)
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


_Layout = tuple[int, Dialect, Positions, list[str] | None]
"""The index of the first line of data, how to split it, where the fields are, and the header's cells."""


def _by_header(path: Path, columns: Columns, head: list[Line]) -> _Layout | None:
    for index, line in enumerate(head[:_TITLE_LINES]):
        above = [earlier.text for earlier in head[:index]]
        body = [later.text for later in head[index + 1 :] if later.text.strip()]
        for separator in (*(mark for mark in SEPARATORS if mark in line.text), WHOLE_LINE, SPACES):
            header = split(line.text, separator)
            positions = columns.positions(header)
            if positions is None or any(number(name) is not None for name in header):
                continue
            names = sum(map(bool, header))
            separated = sum(separator in text for text in body)
            # A text that starts with `Sentence, ...` is no header over the lines of a plain list.
            if len(columns.required) == 1 and names > 1 and (separator == SPACES or 2 * separated < len(body)):
                continue
            if not _is_title(above, separator, names):
                if names == 1:
                    continue
                raise fault(path, line.number, "this is a header, but rows stand above it; remove them or move it up")
            if names > 1 and not separated and all(len(text.split()) == names for text in body):
                separator = SPACES
            return index + 1, _dialect(path, separator, len(header), body), positions, header
    return None


def _is_title(above: list[str], separator: str, names: int) -> bool:
    """Whether the lines above a header could not be rows of its table, or an empty row sets them apart."""
    widths = [sum(map(bool, split(text, separator))) for text in above]
    return all(width < names for width in widths) or (widths[-1] == 0 and (names > 1 or " " in above[0]))


def _by_shape(path: Path, columns: Columns, head: list[Line]) -> _Layout:
    filled = [line for line in head if line.text.strip("\t;,| ")] or head
    texts = [line.text for line in filled]
    separator = WHOLE_LINE if columns.whole_lines(texts) else _separator(texts)
    width = Counter(len(split(text, separator)) for text in texts).most_common(1)[0][0]
    dialect = _dialect(path, separator, width, texts)
    has_title = len(filled) > 1 and filled[1].number > filled[0].number + 1
    if width > 1 and has_title and sum(map(bool, dialect.cells(texts[0]))) == 1:
        del filled[0]
    rows = [dialect.cells(line.text) for line in filled]
    if (guess := columns.guess([row for row in rows if len(row) >= width] or rows)) is None:
        raise columns.unknown(path, filled[0].number, rows[0])
    positions, has_header = guess
    has_header = has_header and len(rows[0]) >= width
    return head.index(filled[0]) + has_header, dialect, positions, rows[0] if has_header else None


def _separator(texts: list[str]) -> str:
    """The separator that cuts most lines into the same number of cells. Tabs and semicolons win ties."""
    if 2 * sum("\t" in text for text in texts) >= len(texts):
        return "\t"

    def agreement(separator: str) -> int:
        widths = Counter(len(split(text, separator)) for text in texts if separator in text.strip())
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max(SEPARATORS, key=agreement)
    # `word word 3,5` is cut by spaces, though every line has one comma.
    spaced = all(re.fullmatch(r"[^\s,;|]+ +[^\s,;|]+ +[\d,]+ *", text) for text in texts)
    if 2 * agreement(best) >= len(texts) and not spaced:
        return best
    return SPACES if 2 * sum(len(text.split()) in (2, 3) for text in texts) > len(texts) else WHOLE_LINE


def _dialect(path: Path, separator: str, width: int, texts: list[str]) -> Dialect:
    if separator not in ("\t", WHOLE_LINE) or (separator == WHOLE_LINE and ".csv" in path.name.lower()):
        return Dialect(separator, width, wraps=True)
    cells = [cell for text in texts for cell in text.split(separator) if cell.strip() and number(cell) is None]
    return Dialect(separator, width, wraps=all(cell.strip()[0] == '"' == cell.strip()[-1] for cell in cells))
