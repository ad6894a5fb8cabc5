"""Finding a table's separator, header and columns from its first lines."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wordsight.errors import BadInput
from wordsight.formats.delimited import SPACES, WHOLE_LINE, Dialect, split
from wordsight.formats.text import Line, fault

SEPARATORS = ("\t", ";", ",", "|")
_TITLE_LINES = 30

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


class Layout(NamedTuple):
    start: int
    """The index of the first line of data."""
    dialect: Dialect
    positions: Positions
    header: list[str] | None


def number(text: str) -> float | None:
    """A finite number with a decimal point or comma, else None."""
    try:
        value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("_", " "))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def find_layout(path: Path, columns: Columns, head: list[Line]) -> Layout:
    return _by_header(path, columns, head) or _by_shape(path, columns, head)


def _by_header(path: Path, columns: Columns, head: list[Line]) -> Layout | None:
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
            return Layout(index + 1, _dialect(path, separator, len(header), body), positions, header)
    return None


def _is_title(above: list[str], separator: str, names: int) -> bool:
    """Whether the lines above a header could not be rows of its table, or an empty row sets them apart."""
    widths = [sum(map(bool, split(text, separator))) for text in above]
    return all(width < names for width in widths) or (widths[-1] == 0 and (names > 1 or " " in above[0]))


def _by_shape(path: Path, columns: Columns, head: list[Line]) -> Layout:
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
    return Layout(head.index(filled[0]) + has_header, dialect, positions, rows[0] if has_header else None)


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
