"""The columns that searches set conditions on, in memory beside an index.

The database takes most of a second to go through a million rows' JSON. These only spare it the rows that cannot meet
a condition: it still checks each row that is returned.
"""

from collections.abc import MutableMapping, Sequence
from typing import Any

import numpy as np
from cachetools import LRUCache
from sqlalchemy import Double, String, cast

from wordsight.encoders.arrays import Array
from wordsight.errors import BadInput
from wordsight.images import catalogue
from wordsight.images.schemas import Selection
from wordsight.store import filters
from wordsight.store.columns import ColumnType, Types, is_numeric
from wordsight.store.store import Store
from wordsight.store.tables import members
from wordsight.turns import give_way, set_aside

COLUMNS_HELD = 8
_ROWS_AT_ONCE = 50_000
_EXACT_IN_FLOAT = 2**53
_ARROW_FUNCTIONS = {"<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal"}


class CellCache:
    """Of one collection, for a list of its rows that only grows. A row's cells never change."""

    def __init__(self, collection: str) -> None:
        self._selection = Selection(collection=collection)
        self._columns: MutableMapping[tuple[str, str], Any] = LRUCache(COLUMNS_HELD)

    def may_meet(self, store: Store, row_ids: Array, conditions: Sequence[str]) -> Array:
        """True at least for each of the rows that meets all the conditions."""
        types = next(iter(catalogue.column_types(store, self._selection).values()), {})
        passing = np.ones(len(row_ids), bool)
        for text in conditions:
            try:
                condition = filters.parse(text, {**types, **catalogue.OWN_COLUMNS})
            except BadInput:  # It is on a column of another collection.
                return np.zeros(len(row_ids), bool)
            cells = self._cells(store, row_ids, types, condition.column)
            passing &= _may_meet(cells, types.get(condition.column, "text"), condition)
        return passing

    def _cells(self, store: Store, row_ids: Array, types: Types, column: str) -> Any:
        import pyarrow as pa

        key = column, str(kind := types.get(column, "text"))
        held = self._columns.get(key, pa.array([], pa.float64() if is_numeric(kind) else pa.large_string()))
        if len(wanted := row_ids[len(held) :]):
            cell = filters.cell_of(store, members.c["columns"], types, catalogue.OWN_COLUMNS, column)
            query = catalogue.selected(store, self._selection).where(
                members.c.id.between(int(wanted.min()), int(wanted.max()))
            )
            query = query.with_only_columns(members.c.id, cast(cell, Double if is_numeric(kind) else String))
            ids, values = [np.empty(0, np.int64)], [held[:0]]
            with set_aside():
                for page in store.db.pages(query, members.c.id, _ROWS_AT_ONCE):
                    ids.append(np.array([row[0] for row in page]))
                    values.append(pa.array([row[1] for row in page], held.type))
                    give_way()
            # A row that has gone meanwhile gets a neighbour's cell, or the null at the end.
            places = np.searchsorted(np.concatenate(ids), wanted)
            found = pa.concat_arrays([*values, pa.nulls(1, held.type)]).take(places)
            held = self._columns[key] = pa.concat_arrays([held, found])
        return held


def _may_meet(cells: Any, kind: ColumnType, condition: filters.Condition) -> Any:
    import pyarrow.compute as pc

    def where(function: str, value: Any) -> Any:
        tested = pc.call_function(function, [cells, float(value) if is_numeric(kind) else value])
        return tested.fill_null(False).to_numpy(zero_copy_only=False)

    values = filters.operands(kind, condition)
    if is_numeric(kind) and values and abs(values[0]) >= _EXACT_IN_FLOAT:
        return True
    if function := _ARROW_FUNCTIONS.get(condition.operator):
        return where(function, values[0])
    if values:
        equal = np.any([where("equal", value) for value in values], axis=0)
    else:
        equal = cells.is_null().to_numpy(zero_copy_only=False) | (not is_numeric(kind) and where("equal", ""))
    return ~equal if condition.operator == "!=" else equal
