"""The one writer of tables: CSV, TSV, JSON Lines or Parquet, by the name's ending."""

import csv
from collections.abc import Iterable, Mapping
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from wordsight.errors import BadInput
from wordsight.formats.layouts import number
from wordsight.formats.tables import FORMULA

FORMATS = ("csv", "tsv", "jsonl", "parquet")


def table_format(name: str) -> str:
    """The format that a file of this name is written in."""
    if (ending := Path(name).suffix.lower().removeprefix(".")) not in FORMATS:
        raise BadInput(f"{Path(name).name}: the name must end in .csv, .tsv, .jsonl or .parquet")
    return ending


def write_table(path: Path, schema: Any, rows: Iterable[Mapping[str, Any]]) -> None:
    """Stream rows to a file with the columns of an Arrow schema. No cell of a CSV or TSV file runs as a formula."""
    names = schema.names
    if (format := table_format(path.name)) == "parquet":
        _write_parquet(path, schema, rows)
    elif format == "jsonl":
        with path.open("wb") as lines:
            lines.writelines(to_json({name: row.get(name) for name in names}) + b"\n" for row in rows)
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter="," if format == "csv" else "\t")
            writer.writerow(map(_inert, names))
            writer.writerows([_inert(_text(row.get(name)) or "") for name in names] for row in rows)


def to_json(value: Any) -> bytes:
    """Any cell of a table. Dates are in ISO form, bytes in hexadecimal, and NaN is null."""

    def plain(other: Any) -> Any:
        return other.hex() if isinstance(other, bytes) else float(other) if isinstance(other, Decimal) else str(other)

    return orjson.dumps(value, default=plain, option=orjson.OPT_SERIALIZE_NUMPY)


def _write_parquet(path: Path, schema: Any, rows: Iterable[Mapping[str, Any]]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    texts, rest = {field.name for field in schema if field.type == pa.string()}, iter(rows)
    with pq.ParquetWriter(path, schema) as writer:
        while batch := list(islice(rest, 8192)):
            columns = {name: [row.get(name) for row in batch] for name in schema.names}
            writer.write_table(pa.table(columns | {name: [*map(_text, columns[name])] for name in texts}, schema))


def _text(cell: Any) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    return str(cell) if isinstance(cell, Decimal) else to_json(cell).decode().strip('"')


def _inert(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) and not (text[0] == "-" and number(text) is not None) else text
