"""Reading collections of texts and their rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, select

from wordsight.errors import NotFound
from wordsight.store import filters
from wordsight.store.columns import Types, decode
from wordsight.store.sql import cursor_after
from wordsight.store.store import Store
from wordsight.store.tables import text_collections, texts
from wordsight.texts.schemas import TextsQuery


class Collection(NamedTuple):
    id: int
    name: str
    size: int
    types: Types


_COLLECTIONS = select(*text_collections.c[Collection._fields]).order_by(text_collections.c.name)


def every(store: Store) -> list[Collection]:
    return [Collection(*row) for row in store.db.all(_COLLECTIONS)]


def find(store: Store, name: str) -> Collection:
    if row := store.db.first(_COLLECTIONS.where(text_collections.c.name == name)):
        return Collection(*row)
    others = ", ".join(collection.name for collection in every(store)[:20])
    advice = f"There are: {others}." if others else "Make one with `wordsight texts add`."
    raise NotFound(f"There is no collection of texts named {name!r}. {advice}")


def types_of(store: Store, name: str) -> Types:
    """None yet for a collection that is still to be made."""
    row = store.db.first(select(text_collections.c.types).where(text_collections.c.name == name))
    return row.types if row else {}


def matching(store: Store, collection: Collection, where: Sequence[str]) -> ColumnElement[bool]:
    """True of a row of this collection, if it meets the conditions."""
    fields = {"id": texts.c.external_id, "external_id": texts.c.external_id, "text": texts.c.text}
    return filters.matching(store, texts.c["columns"], collection.types, where, fields)


def described(collection: Collection, row: Any) -> dict[str, Any]:
    """With every column of the collection."""
    cells = {name: (row.columns.get(name), kind) for name, kind in collection.types.items()}
    columns = {name: decode(cell, kind) if kind == "text" else cell for name, (cell, kind) in cells.items()}
    return {"external_id": row.external_id, "text": row.text, "columns": columns}


def page(store: Store, collection: Collection, query: TextsQuery) -> dict[str, Any]:
    """Those last added or changed come first."""
    wanted = select(texts).where(texts.c.collection_id == collection.id, matching(store, collection, query.where))
    if query.cursor:
        wanted = wanted.where(texts.c.id < int(query.cursor))
    rows = store.db.all(wanted.order_by(texts.c.id.desc()).limit(query.limit + 1))
    return {
        "texts": [described(collection, row) for row in rows[: query.limit]],
        "next": cursor_after(rows, query.limit),
    }
