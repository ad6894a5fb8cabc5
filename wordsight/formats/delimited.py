"""Lines into cells, by the `csv` module.

Published TSV files use quotes as plain characters, spreadsheets use them to wrap cells, and a reader with the wrong
view swallows rows. So a row whose quotes do not pair up is cut at its separators instead.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, tee
from pathlib import Path
from typing import NamedTuple

from wordsight.formats.text import MAX_LINE_CHARS, Line, fault

SEPARATORS = ("\t", ";", ",", "|")
SPACES = " "
WHOLE_LINE = "\0"

Record = tuple[int, list[str]]
"""A row's first line number, and its trimmed cells."""

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARS))


class Dialect(NamedTuple):
    separator: str
    width: int
    wraps: bool
    """Whether quotes round a cell always wrap it. If not, they do only where the cell needs them."""

    def records(self, path: Path | None, lines: Iterable[Line]) -> Iterator[Record]:
        """Given the `path`, quotes that may or may not join rows are an error."""
        (rest,), unpaired_until = tee(lines, 1), 0
        for number, text in rest:
            cells = text.split(None if self.separator == SPACES else self.separator)
            if '"' in text and self.separator != SPACES:
                ahead = tee(rest)[1] if number >= unpaired_until else ()
                quoted, taken = self._parse(chain([text], (line.text for line in ahead)))
                if quoted is None:
                    unpaired_until = max(unpaired_until, number + len(taken) - 1)
                    quoted, taken = self._parse([re.sub(rf'" +(?={re.escape(self.separator)}|$)', '"', text)])
                if len(taken) > 1 and all(self._is_row(part) for part in taken if part.strip()):
                    if path and self.wraps and self.width > 1 and max(self.width, len(taken)) > 2:
                        cause = f"a quote opens here and closes on line {number + len(taken) - 1}, yet each is a row"
                        raise fault(path, number, f'{cause}; write a quote mark as "" inside a quoted cell')
                    quoted = quoted if self.wraps else None
                if quoted and (self.wraps or len(taken) > 1 or '""' in text or len(cells) > self.width == len(quoted)):
                    cells = quoted
                    for _ in taken[1:]:
                        next(rest)
            yield number, [cell.strip() for cell in cells]

    def _parse(self, texts: Iterable[str]) -> tuple[list[str] | None, list[str]]:
        """The first row's cells, or None if its quotes do not pair up, and the lines that were read."""
        taken: list[str] = []

        def lines() -> Iterator[str]:
            size = 0
            for text in texts:
                taken.append(text)
                yield f"{text}\n"
                if (size := size + len(text) + 100) > MAX_LINE_CHARS:  # A line costs more to hold than its text.
                    return

        try:
            return next(csv.reader(lines(), delimiter=self.separator, skipinitialspace=True, strict=True)), taken
        except csv.Error:
            return None, taken

    def _is_row(self, text: str) -> bool:
        if self.separator in (WHOLE_LINE, "\t"):
            return text.count(self.separator) + 1 >= self.width
        # A comma before a space belongs to the sentence.
        return text.count(self.separator) - text.count(f"{self.separator} ") + 1 == self.width


def dialect_of(path: Path, separator: str, head: list[Line]) -> tuple[Dialect, float]:
    """The dialect with this separator, and the share of the first rows that have its usual number of cells."""
    found = [(False, 0.0, 1)]
    for quoted in (True, False) if separator == "\t" else (True,):
        widths = Counter(len(cells) for _, cells in Dialect(separator, 0, quoted).records(None, head) if any(cells))
        found += [(width > 1, count / widths.total(), width) for width, count in widths.items()]
    _, share, width = max(found)
    wraps = separator not in ("\t", WHOLE_LINE) or (separator == WHOLE_LINE and ".csv" in path.name.lower())
    words = (cell.strip() for line in head[1:] or head for cell in line.text.split(separator))
    wraps = wraps or all(word[0] == '"' == word[-1] for word in words if any(map(str.isalpha, word)))
    return Dialect(separator, width, wraps), share


def likely_separator(path: Path, head: list[Line]) -> tuple[str, float]:
    """The separator that cuts most rows into the same number of cells, and their share. Tabs win ties."""
    texts = [line.text for line in head if line.text.strip()]
    found = [dialect_of(path, separator, head) for separator in SEPARATORS]
    dialect, share = max(found, key=lambda item: item[1] * (item[0].width > 1))
    if 2 * sum("\t" in text for text in texts) >= len(texts):
        return "\t", found[0][1]
    # `word word 3,5` is cut by spaces, though every line has one comma.
    spaced = all(re.fullmatch(r"[^\s,;|]+ +[^\s,;|]+ +[\d,]+ *", text) for text in texts[1:] or texts)
    if dialect.width > 1 and share >= 0.5 and not spaced:
        return dialect.separator, share
    return SPACES if 2 * sum(len(text.split()) in (2, 3) for text in texts) > len(texts) else WHOLE_LINE, 0
