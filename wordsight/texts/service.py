"""Answering requests: storing rows with their vectors, and searching them."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, select

from wordsight.encoders.arrays import Floats
from wordsight.inference.operations import Infer
from wordsight.similarity.schemas import Scorer
from wordsight.similarity.service import similarity
from wordsight.store.columns import Types, fitted, widened
from wordsight.store.sql import storable
from wordsight.store.store import Store
from wordsight.store.tables import texts
from wordsight.texts import catalogue, rows, vectors
from wordsight.texts.index import Index, index_of
from wordsight.texts.rows import Change
from wordsight.texts.schemas import TextChange, TextSearch

RESCORED = 10
"""At least this many of the nearest rows are scored by the model."""
_NEAREST_TRIED = (128, 2000)
"""So many of the nearest are checked against a filter, before all rows are."""


def as_changes(given: Sequence[TextChange], stored: Types) -> tuple[list[Change], Types]:
    """A value that does not fit its column's `stored` type is refused."""
    changes: list[Change] = []
    types: Types = {}
    for row in given:
        columns, own_types = fitted(row.columns, stored)
        changes.append(Change(row.external_id, row.text, columns))
        types = widened(types, own_types)
    return changes, types


def put(
    store: Store, infer: Infer, collection: str, changes: Sequence[Change], types: Types, *, only_update: bool = False
) -> dict[str, Any]:
    """Rows can be found as soon as this returns."""
    vectors.stored(store, infer, [storable(change.text) for change in changes if change.text])
    return rows.put(store, collection, changes, types, only_update)


def search(store: Store, infer: Infer, request: TextSearch) -> dict[str, Any]:
    """The nearest rows by cosine, in the order of the model's scores."""
    collection, version = catalogue.find(store, request.collection), vectors.current(store)
    wanted = catalogue.matching(store, collection, request.where)
    index = index_of(store, collection.id, version.id)
    index.follow(store, infer, collection, version)
    (query,) = vectors.encode(infer, [request.text])
    nearest = _nearest(store, collection.id, wanted, index, query, max(request.limit, RESCORED))
    scored = similarity(store, infer, Scorer(model=request.model), [(request.text, row.text) for row in nearest])
    hits = [
        catalogue.described(collection, row) | {"score": result["score"]}
        for row, result in zip(nearest, scored["results"], strict=True)
    ]
    hits.sort(key=lambda hit: -hit["score"])
    return {"model": scored["model"], "feature": version.reference, "results": hits[: request.limit]}


def _nearest(
    store: Store, collection_id: int, wanted: ColumnElement[bool], index: Index, query: Floats, count: int
) -> list[Any]:
    """The `count` nearest rows that are still stored and `wanted`."""

    def among(candidates: list[int], *columns: Any) -> list[Any]:
        found = {row.id: row for row in store.db.all(select(*columns).where(texts.c.id.in_(candidates), wanted))}
        return [found[each] for each in candidates if each in found][:count]

    for size in _NEAREST_TRIED:
        candidates = index.nearest(query, size)
        best = [row.id for row in among(candidates, texts.c.id)]
        if len(best) == count or len(candidates) < size:
            return among(best, texts)
        if not best:
            break
    passing = store.db.all(select(texts.c.id).where(texts.c.collection_id == collection_id, wanted))
    return among(index.nearest(query, count, [row.id for row in passing]), texts)
