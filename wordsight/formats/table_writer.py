"""The one writer of tables: CSV, TSV, JSON Lines or Parquet, by the name's ending."""

import csv
from collections.abc import Iterable, Mapping
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, get_args

import orjson

from wordsight.errors import BadInput
from wordsight.formats.layouts import number
from wordsight.formats.tables import FORMULA
from wordsight.schemas.base import TableFormat

FORMATS = get_args(TableFormat)


def write_table(path: Path, schema: Any, rows: Iterable[Mapping[str, Any]]) -> None:
    """Stream rows to a file with the columns of an Arrow schema. No cell of a CSV or TSV file runs as a formula."""
    names, format = schema.names, path.suffix.lower().removeprefix(".")
    if format == "parquet":
        _write_parquet(path, schema, rows)
    elif format == "jsonl":
        write_json_lines(path, ({name: row.get(name) for name in names} for row in rows))
    elif format == "txt" and len(names) == 1:
        with path.open("w", encoding="utf-8") as file:
            file.writelines(" ".join((_text(row[names[0]]) or "").splitlines()) + "\n" for row in rows)
    elif format in FORMATS:
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter="," if format == "csv" else "\t")
            writer.writerow(map(_inert, names))
            writer.writerows([_inert(_text(row.get(name)) or "") for name in names] for row in rows)
    else:
        raise BadInput(f"{path.name}: the name must end in .csv, .tsv, .jsonl or .parquet")


def write_json_lines(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    with path.open("wb") as file:
        file.writelines(to_json(row) + b"\n" for row in rows)


def schema_of(columns: Iterable[Any]) -> Any:
    """An Arrow schema of Arrow fields, and of names paired with `int`, `float` or `str`."""
    import pyarrow as pa

    types = {int: pa.int64(), float: pa.float64(), str: pa.string()}
    return pa.schema([(each[0], types[each[1]]) if isinstance(each, tuple) else each for each in columns])


def beside(theirs: Iterable[Any], ours: Iterable[str]) -> list[Any]:
    """The user's Arrow fields, to go beside columns of ours. One whose name is taken becomes `input_NAME`."""
    fields, taken = list(theirs), set(ours)
    for at, field in enumerate(fields):
        name = field.name
        while name in taken:
            name = f"input_{name}"
        taken.add(name)
        fields[at] = field.with_name(name)
    return fields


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
