"""Parquet files and spreadsheets as rows."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from wordsight.errors import BadInput, TooLarge
from wordsight.formats.delimited import Record

# A sheet is held whole in memory, empty cells included.
MAX_SHEET_CELLS = 30_000_000
MAX_WORKBOOK_BYTES = 1 << 30


def binary_format(path: Path) -> Literal["parquet", "spreadsheet"] | None:
    """By content, whatever the name says."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"PK\3\4" and zipfile.is_zipfile(path):
        with _reading(path, "zip"), zipfile.ZipFile(path) as archive:
            return "spreadsheet" if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()) else None
    return "parquet" if start == b"PAR1" else "spreadsheet" if start == b"\xd0\xcf\x11\xe0" else None


def parquet_schema(path: Path) -> Any:
    import pyarrow.parquet as pq

    with _reading(path, "Parquet file"):
        return pq.read_schema(path).remove_metadata()


def parquet_batches(path: Path, columns: list[str] | None = None) -> Iterator[Any]:
    import pyarrow.parquet as pq

    with _reading(path, "Parquet file"), pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as parquet:
        yield from parquet.iter_batches(1024, columns=columns)


def parquet_records(path: Path) -> Iterator[tuple[int, list[Any]]]:
    """Rows are numbered from 1."""
    with _reading(path, "Parquet file"):
        batches = ([column.to_pylist() for column in batch.columns] for batch in parquet_batches(path))
        yield from enumerate((list(row) for columns in batches for row in zip(*columns, strict=True)), 1)


def sheet_records(path: Path) -> list[Record]:
    """The first visible sheet that has any cells, as text, like the CSV that the spreadsheet would save."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with _reading(path, "spreadsheet"), path.open("rb") as file:
        _check_size(path)
        workbook = CalamineWorkbook.from_filelike(file)
        for about in workbook.sheets_metadata:
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
            if about.visible == SheetVisibleEnum.Visible and sheet.start:
                return list(enumerate(([*map(_shown, row)] for row in sheet.to_python()), sheet.start[0] + 1))
    raise BadInput(f"{path.name}: the file is empty")


def _shown(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() else f"{cell:.15g}"
    return str(cell).strip()


def _check_size(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        too_large = sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES
        for name in archive.namelist():
            with archive.open(name) as member:
                if corner := re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', member.read(4096)):
                    width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                    too_large |= width * int(corner[2]) > MAX_SHEET_CELLS
    if too_large:
        raise TooLarge(f"{path.name}: past {MAX_SHEET_CELLS:,} cells or 1 GB unpacked; save it as CSV")


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except Exception as error:  # Each library has its own family, and passes on those of the ones beneath it.
        raise BadInput(f"{path.name}: the {kind} is damaged or cut short, or is not a table ({error})") from None
