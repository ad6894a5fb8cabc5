"""The one reader of tables: delimited text, JSON Lines, Parquet or a spreadsheet."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from wordsight.errors import BadInput
from wordsight.formats.binary_tables import binary_format, parquet_records, parquet_schema, sheet_records
from wordsight.formats.delimited import SEPARATORS, SPACES, WHOLE_LINE, Record, dialect_of, likely_separator
from wordsight.formats.jsonl import parse_objects
from wordsight.formats.layouts import Columns, Layout, Positions, by_header, by_shape, looks_like_header
from wordsight.formats.text import Line, content_lines, fault

FORMULA = re.compile(r"'*[=+\-@\t\r]")
"""Text that a spreadsheet would run. It is written with an apostrophe before it, and read without."""
_SAMPLE_LINES = 100
_SAMPLE_CHARS = 300_000
_JSON_START = re.compile(r'\s*(\[\s*)?(\{\s*"[^"]*"\s*:|\{\s*$)|\s*\[\s*$')


class Row(NamedTuple):
    line: int
    values: dict[str, str]
    """Trimmed text for each wanted field that the table has a column for."""
    cells: dict[str, Any]
    """Every column by its name: text, or Parquet's and JSON's own values."""
    ragged: bool = False
    """Whether the row has more or fewer cells than the table."""


@dataclass(frozen=True)
class Table:
    """Rows are streamed, and may be gone through any number of times."""

    path: Path
    format: Literal["text", "json", "parquet"]
    """A spreadsheet counts as text."""
    names: list[str]
    """All different. A column with no name has its field's, or one like `column3`."""
    positions: Positions
    records: Callable[[], Iterable[tuple[int, list[Any]]]]
    has_header: bool = True
    has_decimal_points: bool = False
    """Whether `1.250` can be taken for a fraction: in a spreadsheet, and where commas separate the cells."""

    @property
    def fields(self) -> dict[str, str]:
        """The name of the column that each wanted field was found in."""
        return {field: self.names[at] for field, at in self.positions.items()}

    def __iter__(self) -> Iterator[Row]:
        line, width = 0, len(self.names)
        for line, found in self.records():
            cells = found + [""] * (width - len(found))
            values = {field: self._text(line, field, cells[at]) for field, at in self.positions.items()}
            ragged = len(found) < width or any(found[width:])
            yield Row(line, values, dict(zip(self.names, cells, strict=False)), ragged)
        if not line:
            raise BadInput(f"{self.path.name}: the file has no rows of data")

    def _text(self, line: int, field: str, cell: Any) -> str:
        if isinstance(cell, list | dict):
            raise fault(self.path, line, f"{field} holds a list or an object, not one value")
        return cell_text(cell)


def cell_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():  # A data frame turns whole numbers beside a gap into floats.
        return f"{cell:.0f}"
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    return "" if cell is None or cell != cell else text.strip()


def read_table(path: Path, columns: Columns) -> Table:
    """Raises at once if a required column cannot be found."""
    if (binary := binary_format(path)) == "parquet":
        return _with_names(path, columns, "parquet", parquet_schema(path).names, lambda: parquet_records(path))
    if binary == "spreadsheet":
        records = sheet_records(path)
        head = records[:_SAMPLE_LINES]
        layout = by_header(path, columns, head) or by_shape(path, columns, head, len(head[0][1]))
        return _with_layout(path, layout, lambda: dropwhile(lambda record: record[0] < layout.line, records), True)
    if not {".jsonl", ".ndjson"} & set(path.suffixes) and not _JSON_START.match(next(content_lines(path)).text):
        return _delimited(path, columns)
    names = list({name: None for _, row in parse_objects(path, content_lines(path)) for name in row})

    def objects() -> Iterator[tuple[int, list[Any]]]:
        return ((line, [*map(row.get, names)]) for line, row in parse_objects(path, content_lines(path)))

    return _with_names(path, columns, "json", names, objects)


def _with_names(
    path: Path, columns: Columns, format: Any, names: list[str], records: Callable[[], Iterator[tuple[int, list[Any]]]]
) -> Table:
    if (positions := columns.positions(names)) is None:
        head = [["" if cell is None else str(cell) for cell in cells] for _, cells in islice(records(), _SAMPLE_LINES)]
        if (guess := columns.guess([names, *head])) is None:
            raise columns.unknown(path, 1, names)
        positions = guess[0]
    return Table(path, format, _distinct(names), positions, records)


def _with_layout(
    path: Path, layout: Layout, records: Callable[[], Iterator[Record]], has_decimal_points: bool
) -> Table:
    fields = {at: field for field, at in layout.positions.items()}
    header = layout.header

    def rows() -> Iterator[Record]:
        for line, cells in islice(records(), header is not None, None):
            if any(cells) and (cells != header or layout.width == 1):
                yield line, [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in cells]

    names = header or [fields.get(at, "") for at in range(max([layout.width, *(at + 1 for at in fields)]))]
    return Table(path, "text", _distinct(names), layout.positions, rows, header is not None, has_decimal_points)


def _distinct(names: list[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for place, name in enumerate(names, 1):
        name = name or f"column{place}"
        while name in distinct:
            name += f"_{place}"
        distinct[name] = None
    return list(distinct)


def _delimited(path: Path, columns: Columns) -> Table:
    head = _head(path, columns)
    separator, layout = _find_layout(path, columns, head)
    dialect = dialect_of(path, separator, [line for line in head if line.number >= layout.line])[0]

    def records() -> Iterator[Record]:
        lines = dropwhile(lambda line: line.number < layout.line, content_lines(path))
        for line, cells in dialect._replace(width=layout.width).records(path, lines):
            # Sentences hold no tabs, so there a further cell is a further column. Elsewhere it may be half a sentence.
            if separator != "\t" and any(cells[layout.width :]):
                cause = f"{len(cells)} cells where the table has {layout.width}"
                raise fault(path, line, f"{cause}; put quotes round a cell that holds {separator!r}")
            yield line, cells

    return _with_layout(path, layout, records, separator == ",")


def _head(path: Path, columns: Columns) -> list[Line]:
    """The first lines, after Excel's hint or a note. `#tag` alone, or a `#` line cut like the next, is data."""
    head, size, quotes = [], 0, 0
    for line in content_lines(path):
        head += [] if re.fullmatch("sep=.", line.text) else [line]
        size, quotes = size + len(line.text) + 100, quotes + line.text.count('"')
        if size > _SAMPLE_CHARS or (len(head) >= _SAMPLE_LINES and quotes % 2 == 0):  # Not in the middle of a cell.
            break
    data = next((line for line in head if line.text.strip() and not line.text.startswith("#")), None)
    if not any(line.text.strip() for line in head):
        raise BadInput(f"{path.name}: the file has no rows of data")
    first = head[0].text
    is_note = columns.comments and re.match(r"#(\s*$|.* \S|\s)", first)
    if data and is_note and not any(first.count(mark) >= data.text.count(mark) > 0 for mark in SEPARATORS):
        return head[head.index(data) :]
    return head


def _find_layout(path: Path, columns: Columns, head: list[Line]) -> tuple[str, Layout]:
    likely, regular = likely_separator(path, head)
    texts = [line.text for line in head if line.text.strip()]
    for separator in dict.fromkeys(chain([likely] * (regular > 0), SEPARATORS, [WHOLE_LINE, SPACES])):
        records = list(dialect_of(path, separator, head)[0].records(None, head))
        is_cut = [len(cells) > 1 for _, cells in records if any(cells)]
        # In a plain list, a text that starts with `Sentence, ...` is no header.
        is_list = len(columns.required) == 1 and (separator == SPACES or 2 * sum(is_cut[1:]) < len(is_cut[1:]))
        layout = by_header(path, columns, records)
        if layout and (separator == WHOLE_LINE or (layout.width > 1 and not is_list)):
            if likely == SPACES and sum(is_cut) == 1 < len(is_cut):  # Only the header has this separator.
                return SPACES, layout._replace(line=layout.line + 1, header=None)
            return separator, layout
    names = next(dialect_of(path, likely, head)[0].records(None, head))[1]
    is_table = regular >= 0.8 and looks_like_header(names) and f"{likely} " not in texts[0]
    separator = WHOLE_LINE if not is_table and columns.whole_lines(path, texts) else likely
    dialect = dialect_of(path, separator, head)[0]
    return separator, by_shape(path, columns, list(dialect.records(None, head)), dialect.width)
