"""Conditions such as `price<10` on kept columns, as SQL. Names and values are always bound parameters."""

import math
import operator
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Numeric, String, and_, case, cast, func, literal, select, true, type_coerce
from sqlalchemy.types import NullType

from wordsight.errors import BadInput
from wordsight.formats.numbers import INTEGER, read_number, shown_mark
from wordsight.store.columns import ColumnType, Types, column_named, encode, is_numeric
from wordsight.store.sql import storable
from wordsight.store.store import Store

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPERATOR = re.compile(r"<=|>=|!=|==|[=<>]")
_MISORDERED = re.compile(r"(?!\d{4}-\d\d(\D|$))\W*\d")
"""Numbers and dates, except those in ISO form, whose order as text is their true one."""
_BOOLEANS = {"true": "true", "yes": "true", "1": "true", "false": "false", "no": "false", "0": "false"}


class Condition(NamedTuple):
    column: str
    operator: str
    value: str


def parse(text: str, names: Collection[str]) -> Condition:
    """Cut at the first operator that follows a column's name, since names and values may hold operators too."""
    text = storable(text)
    cuts = [Condition(text[: at.start()].strip(), at[0], text[at.end() :].strip()) for at in _OPERATOR.finditer(text)]
    if not cuts:
        raise BadInput(f"where: {text!r} is no condition. Write COLUMN=VALUE, or use !=, <, <=, > or >=.")
    named = (cut._replace(column=column_named(cut.column, names)) for cut in cuts)
    if found := next((cut for cut in chain(cuts, named) if cut.column in names), None):
        return found
    raise BadInput(f"where: there is no column {cuts[0].column!r}. There are: {', '.join(list(names)[:50])}.")


def matching(
    store: Store,
    kept: ColumnElement[Any],
    types: Types,
    conditions: Sequence[str],
    fields: Mapping[str, ColumnElement[str]],
) -> ColumnElement[bool]:
    """True of a row that meets every condition.

    `kept` is the JSON column, and `types` its columns' types. `fields` are the table's own text columns that a
    condition may name too, such as the user's id. `COLUMN=` is true of an empty cell.
    """
    tests = []
    for condition in (parse(text, {**types, **fields}) for text in conditions):
        kind = types.get(condition.column, "text")
        cell = cell_of(store, kept, types, fields, condition.column)
        if not is_numeric(kind) and not store.db.is_embedded and condition.operator in _COMPARISONS:
            cell = cell.collate("C")
        tests.append(_test(cell, types, condition))
    return and_(true(), *tests)


def cell_of(
    store: Store, kept: ColumnElement[Any], types: Types, fields: Mapping[str, ColumnElement[str]], column: str
) -> ColumnElement[Any]:
    """A number if the column's type is numeric, and otherwise text."""
    if column not in types:
        return fields[column]
    return (_sqlite_cell if store.db.is_embedded else _postgresql_cell)(kept, column, types[column])


def operands(types: Types, condition: Condition) -> list[Any]:
    """The value that cells are compared with, or each spelling that they may equal. An empty cell is meant by none."""
    kind = types.get(condition.column, "text")
    if condition.operator in _COMPARISONS:
        return [_value(kind, condition)]
    if types.get(condition.column) == "text" and INTEGER.fullmatch(condition.value):
        return [condition.value + zeros for zeros in ("", ".0", ",0", ".00", ",00")]
    if condition.value and kind == "text":
        return list({condition.value, *(unicodedata.normalize(form, condition.value) for form in ("NFC", "NFD"))})
    return [_value(kind, condition)] if condition.value else []


def _test(cell: ColumnElement[Any], types: Types, condition: Condition) -> ColumnElement[bool]:
    kind = types.get(condition.column, "text")
    if compare := _COMPARISONS.get(condition.operator):
        if kind == "text" and _MISORDERED.match(condition.value):
            raise BadInput(
                f"where: {condition.column} holds text, so it cannot be compared with {condition.value}. "
                "A column holds numbers only if each of its cells is a number or empty. Write dates as 2026-01-31."
            )
        test: ColumnElement[bool] = compare(cell, literal(_value(kind, condition)))
        return test
    if values := operands(types, condition):
        equal: ColumnElement[bool] = cell.in_([literal(value) for value in values])
    else:
        equal = func.coalesce(cast(cell, String), "") == ""
    return equal.is_not(true()) if condition.operator == "!=" else equal


def _value(kind: ColumnType, condition: Condition) -> Any:
    """The condition's value as cells of this type are stored."""
    if not isinstance(kind, str):
        raise BadInput(f"where: {condition.column} holds lists or objects, which cannot be compared.")
    value: Any = condition.value
    try:
        if is_numeric(kind):
            value = _number(value)
        elif kind == "boolean":
            value = _BOOLEANS.get(value.lower())
        elif kind == "date":
            value = date.fromisoformat(value)
        elif kind.startswith("timestamp"):
            value = datetime.fromisoformat(value)
            value = value.replace(tzinfo=None if kind == "timestamp" else value.tzinfo or UTC)
        value = encode({"": value})[0][""]
    except (ValueError, OverflowError):
        value = None
    if value is None:
        raise BadInput(f"where: {condition.column} has the type {kind}, and {condition.value!r} does not.")
    return value


def _number(text: str) -> int | float | None:
    if mark := shown_mark(text):
        return read_number(text, mark)
    with suppress(ValueError):
        if re.fullmatch(r"[-+]?\d+", text) and abs(int(text)) < 2**63:
            return int(text)
        if math.isfinite(value := float(text)):
            return value
    return None


def _postgresql_cell(kept: ColumnElement[Any], name: str, kind: ColumnType) -> ColumnElement[Any]:
    text = func.json_extract_path_text(kept, name, type_=String)
    # Another owner's rows may hold text under the same name, and would fail the cast.
    is_number = func.json_typeof(func.json_extract_path(kept, name)) == "number"
    return type_coerce(case((is_number, cast(text, Numeric))), NullType) if is_numeric(kind) else text


def _sqlite_cell(kept: ColumnElement[Any], name: str, kind: ColumnType) -> ColumnElement[Any]:
    value: ColumnElement[Any]
    json_type: ColumnElement[Any]
    if re.search(r'["\\\x00-\x1f]', name):  # A JSON path cannot spell these.
        each = func.json_each(kept).table_valued("key", "value", "type")
        value, json_type = (
            select(part).where(each.c.key == name).scalar_subquery() for part in each.c["value", "type"]
        )
    else:
        value, json_type = func.json_extract(kept, f'$."{name}"'), func.json_type(kept, f'$."{name}"')
    return value if is_numeric(kind) else case((json_type.in_(("true", "false")), json_type), else_=cast(value, String))
