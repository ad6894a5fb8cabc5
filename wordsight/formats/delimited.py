"""Lines into cells.

The `csv` module takes one view of quotes for a whole file. Published TSV files use them as plain characters,
spreadsheets use them to wrap cells, and a reader with the wrong view swallows rows. So quotes here wrap a cell only
where they pair up, and never where that would join lines that are whole rows on their own.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from wordsight.formats.text import MAX_LINE_CHARS, Line, fault

SPACES = " "
WHOLE_LINE = "\0"

_INSIDE = r'(?:[^"]++|"")*+'
_WRAPPED = re.compile(f'"{_INSIDE}"')
_STILL_OPEN = re.compile(_INSIDE)


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    mark = re.escape(separator)
    return re.compile(f' *+"({_INSIDE})" *+(?={mark}|\\Z)|([^{mark}]*)')


def split(text: str, separator: str) -> list[str]:
    """Trimmed cells by CSV's rules, except that a quote which wraps no cell stays in the text."""
    if separator == SPACES:
        return text.split()
    if '"' not in text:
        return [cell.strip() for cell in text.split(separator)]
    cells, position = [], 0
    while position <= len(text) and (match := _cell_pattern(separator).match(text, position)):
        wrapped, bare = match.groups()
        cells.append((bare if wrapped is None else wrapped.replace('""', '"')).strip())
        position = match.end() + 1
    return cells


@dataclass(frozen=True)
class Dialect:
    separator: str
    width: int
    wraps: bool
    """Whether quotes round a cell always wrap it. If not, they are a quotation unless there are doubled ones inside."""

    def cells(self, text: str) -> list[str]:
        if self.wraps or '"' not in text or self.separator == SPACES:
            return split(text, self.separator)
        plain = [cell.strip() for cell in text.split(self.separator)]
        if len(plain) != self.width and len(cells := split(text, self.separator)) == self.width:
            return cells
        return [
            cell[1:-1].replace('""', '"').strip() if '""' in cell[1:-1] and _WRAPPED.fullmatch(cell) else cell
            for cell in plain
        ]

    def records(self, path: Path, lines: Iterator[Line]) -> Iterator[tuple[int, list[str]]]:
        """Each row's first line number and its cells. A wrapped cell may run over several lines."""
        ahead: deque[Line] = deque()
        while line := ahead.popleft() if ahead else next(lines, None):
            if '"' in line.text and (rest := self._continuation(path, line, ahead, lines)):
                yield line.number, split("\n".join([line.text, *rest]), self.separator)
            else:
                yield line.number, self.cells(line.text)

    def _continuation(self, path: Path, first: Line, ahead: deque[Line], lines: Iterator[Line]) -> list[str]:
        """Take the lines that finish a cell which `first` opens. Lines only looked at stay in `ahead`."""
        if self.separator == SPACES or not self._ends_open(first.text):
            return []
        rest: list[str] = []
        size, opened = len(first.text), 1
        while size < MAX_LINE_CHARS and opened <= self.width:
            if len(rest) == len(ahead):
                if (line := next(lines, None)) is None:
                    return []
                ahead.append(line)
            rest.append(text := ahead[len(rest)].text)
            size += len(text) + 100  # A line costs more to hold than its characters.
            if _STILL_OPEN.fullmatch(text):
                continue
            closed = _cell_pattern(self.separator).match(f'"{text}')
            if closed is None or closed[1] is None:
                return []
            if not self._ends_open(text[closed.end() - 1 :]):
                break
            opened += 1
        else:
            return []
        if all(self._is_row(text) for text in (first.text, *rest) if text.strip()):
            if not self.wraps:
                return []
            if self.width > 1:
                cause = f"a quote opens here and closes on line {first.number + len(rest)}, yet each line is a row"
                raise fault(path, first.number, f'{cause}; write a quote mark as "" inside a quoted cell')
        for _ in rest:
            ahead.popleft()
        return rest

    def _ends_open(self, text: str) -> bool:
        position = 0
        while position < len(text) and (match := _cell_pattern(self.separator).match(text, position)):
            if match[2] and match[2].lstrip().startswith('"'):
                return _STILL_OPEN.fullmatch(text, text.index('"', position) + 1) is not None
            position = match.end() + 1
        return False

    def _is_row(self, text: str) -> bool:
        if self.separator in (WHOLE_LINE, "\t"):
            return text.count(self.separator) + 1 >= self.width
        # A comma before a space belongs to the sentence.
        return text.count(self.separator) - text.count(f"{self.separator} ") + 1 == self.width
