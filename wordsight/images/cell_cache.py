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
from wordsight.store.columns import Types, is_numeric
from wordsight.store.store import Store
from wordsight.store.tables import members
from wordsight.turns import give_way, set_aside

COLUMNS_HELD = 8
_ROWS_AT_ONCE = 50_000
_EXACT_IN_FLOAT = 2**53
_FUNCTIONS = {"<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal"}
_FUNCTIONS |= dict.fromkeys(("=", "==", "!="), "equal")
"""By the names that NumPy and Arrow share."""


class CellCache:
    """Of one collection, for a list of its rows that only grows. A row's cells never change."""

    def __init__(self, collection: str) -> None:
        self._selection = Selection(collection=collection)
        self._columns: MutableMapping[tuple[str, str], Any] = LRUCache(COLUMNS_HELD)

    def may_meet(self, store: Store, row_ids: Array, conditions: Sequence[str]) -> Array:
        """True at least for each of the rows that meets all the conditions."""
        types = next(iter(catalogue.column_types(store, self._selection).values()), {})
        passing = np.ones(len(row_ids), bool)
        for text in conditions if len(row_ids) else ():
            try:
                condition = filters.parse(text, {**types, **catalogue.OWN_COLUMNS})
            except BadInput:  # It is on a column of another collection.
                return np.zeros(len(row_ids), bool)
            cells = self._cells(store, row_ids, types, condition.column)
            passing &= _may_meet(cells, types, condition)
        return passing

    def _cells(self, store: Store, row_ids: Array, types: Types, column: str) -> Any:
        import pyarrow as pa

        key = column, str(types.get(column))
        if (held := self._columns.get(key)) is None or len(held) < len(row_ids):
            with set_aside():
                new = self._read(store, row_ids[len(held or ()) :], types, column)
            held = self._columns[key] = new if held is None else pa.concat_arrays([held, new])
        return held

    def _read(self, store: Store, row_ids: Array, types: Types, column: str) -> Any:
        """An Arrow array: numbers with NaN for an empty cell, or else dictionary-encoded texts."""
        import pyarrow as pa

        numeric = is_numeric(types.get(column, "text"))
        cell = filters.cell_of(store, members.c["columns"], types, catalogue.OWN_COLUMNS, column)
        query = catalogue.selected(store, self._selection)
        query = query.with_only_columns(members.c.id, cast(cell, Double if numeric else String))
        query = query.where(members.c.id.between(int(row_ids.min()), int(row_ids.max())))
        arrow_type, empty = (pa.float64(), np.nan) if numeric else (pa.large_string(), "")
        ids, values = [np.empty(0, np.int64)], []
        for page in store.db.pages(query, members.c.id, _ROWS_AT_ONCE):
            ids.append(np.array([row[0] for row in page]))
            values.append(pa.array([row[1] for row in page], arrow_type))
            give_way()
        # A row that has gone meanwhile gets a neighbour's cell, or the null at the end.
        places = np.searchsorted(np.concatenate(ids), row_ids)
        cells = pa.concat_arrays([*values, pa.nulls(1, arrow_type)]).take(places).fill_null(empty)
        return cells if numeric else cells.dictionary_encode()


def _may_meet(cells: Any, types: Types, condition: filters.Condition) -> Any:
    import pyarrow.compute as pc

    values, function = filters.operands(types, condition), _FUNCTIONS[condition.operator]
    if not is_numeric(types.get(condition.column, "text")):
        tested = [pc.call_function(function, [cells.dictionary, value]) for value in values or [""]]
        met = np.any([each.to_numpy(zero_copy_only=False) for each in tested], axis=0).take(cells.indices.to_numpy())
    elif not values:
        met = np.isnan(cells.to_numpy())
    elif abs(values[0]) < _EXACT_IN_FLOAT:
        met = getattr(np, function)(cells.to_numpy(), values[0])
    else:
        return True
    return ~met if condition.operator == "!=" else met
