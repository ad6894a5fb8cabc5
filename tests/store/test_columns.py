from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from functools import reduce

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import JSON, Column, MetaData, String, Table, select

from wordsight.errors import BadInput
from wordsight.store import columns, filters

NOON = datetime(2026, 5, 1, 12, tzinfo=timezone(timedelta(hours=2)))
ROWS = {
    "a": {"price": 9.99, "colour": "red", "new": True, "day": date(2026, 1, 2), "at": NOON, 'size (")': 5, "a<b": "x"},
    "b": {"price": 100, "colour": "Cafe\u0301", "new": False, "day": date(2026, 11, 1), "code": 2**53 + 1},
    "c": {"price": None, "colour": "it's 100%; --", "tags": ["x"], "code": 2**53, "año": "a=b\0"},
}


def through_arrow(rows):
    encoded = [columns.encode(row) for row in rows]
    types = reduce(columns.widened, (types for _, types in encoded), {})
    cells = {name: [columns.decode(row.get(name), kind) for row, _ in encoded] for name, kind in types.items()}
    return pa.table(cells, pa.schema({name: columns.arrow_type(kind) for name, kind in types.items()}))


def test_values_come_back_with_their_types():
    row = ROWS["a"] | {"cost": Decimal("1.50"), "raw": b"\0", "box": {"w": 1, "tags": ["x"]}, "naive": datetime.min}
    (found,) = through_arrow([row]).to_pylist()
    assert found == row and str(found["cost"]) == "1.50" and found["at"].astimezone(UTC).hour == 10


def test_mixed_values_take_the_type_that_holds_both():
    table = through_arrow([{"n": 1, "size": 8, "tags": []}, {"n": 1.5, "size": "XL", "tags": ["x"]}])
    assert table.to_pydict() == {"n": [1.0, 1.5], "size": ["8", "XL"], "tags": [[], ["x"]]}


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.dates() | st.binary()
CELLS = st.recursive(SCALARS, lambda cell: st.lists(cell) | st.dictionaries(st.sampled_from("ab"), cell), max_leaves=5)


@given(st.lists(CELLS, min_size=1, max_size=4))
def test_any_cells_make_one_column(cells):
    assert len(through_arrow([{"x": cell} for cell in cells])) == len(cells)


def test_letter_case_matters_only_between_columns_that_differ_by_it():
    types = {"Price": "integer", "ab": "text", "AB": "text"}
    assert list(columns.fitted({"price": 1, "AB": "x", "Ab": "y"}, types)[0]) == ["Price", "AB", "Ab"]
    assert list(columns.fitted({"price": 1, "Price": 2}, types)[0]) == ["price", "Price"]
    with pytest.raises(BadInput, match="no column 'Ab'"):
        filters.parse("Ab=x", types)


def test_conditions(both_modes, store):
    table = Table("kept", MetaData(), Column("id", String), Column("cells", JSON))
    encoded = {key: columns.encode(row) for key, row in ROWS.items()}
    types = reduce(columns.widened, (types for _, types in encoded.values()), {})
    with store.db.write() as connection:
        table.create(connection)
        connection.execute(table.insert(), [{"id": key, "cells": cells} for key, (cells, _) in encoded.items()])

    def found(*conditions):
        test = filters.matching(store, table.c.cells, types, conditions, {"id": table.c.id})
        return "".join(sorted(row.id for row in store.db.all(select(table.c.id).where(test))))

    expected = {
        "price<20": "a",
        "price >= 9.99": "ab",
        "price=9.99": "a",
        "PRICE=9,99": "a",
        "price=100.0": "b",
        "price=": "c",
        "price!=100": "ac",
        "price!=": "ab",
        "colour=Café": "b",
        "colour=it's 100%; --": "c",
        "colour>a": "ac",
        "colour<2026-01": "",
        "colour=' OR 1=1 --": "",
        "new=True": "a",
        "new=no": "b",
        "day<2026-02-01": "a",
        "id=b": "b",
        "at=2026-05-01T10:00": "a",
        "at>2026-05-01T12:30+02:00": "",
        'size (")=5': "a",
        "a<b=x": "a",
        f"code={2**53 + 1}": "b",
        "año=a=b\0": "c",
        "price<1e30": "ab",
    }
    assert {condition: found(condition) for condition in expected} == expected
    assert (found(), found("price>1", "new=true")) == ("abc", "a")
    for condition, message in {
        "prize=1": "no column 'prize'. There are: price, colour",
        "price": "is no condition",
        "price<cheap": "has the type number",
        "price<nan": "has the type number",
        "colour<10": "holds text",
        "colour>31/01/2026": "holds text",
        "tags=x": "lists or objects",
    }.items():
        with pytest.raises(BadInput, match=message):
            found(condition)
