"""A collection's vectors in this process's memory."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np
from sqlalchemy import select

from wordsight.encoders.arrays import Floats
from wordsight.errors import Conflict
from wordsight.inference.operations import Infer
from wordsight.store import features
from wordsight.store.store import Store
from wordsight.store.tables import texts
from wordsight.store.vector_index import VectorIndex
from wordsight.store.versions import Version
from wordsight.texts import vectors
from wordsight.texts.catalogue import Collection

ENCODED_WHILE_WAITING = 500
"""A search encodes this many missing vectors itself. More are a job's work."""


class Index:
    """Rows are only appended. Deleted ones stay until they outnumber the others, so callers check what they find."""

    def __init__(self, exact_up_to: int) -> None:
        self._lock, self._exact_up_to = threading.Lock(), exact_up_to
        self._vectors = VectorIndex(exact_up_to)

    def follow(self, store: Store, infer: Infer, collection: Collection, version: Version) -> None:
        """Take in every row that has been committed."""
        with self._lock:
            if len(self._vectors.ids) > 2 * collection.size + 1000:
                self._vectors = VectorIndex(self._exact_up_to)
            last = int(self._vectors.ids[-1]) if len(self._vectors.ids) else 0
            newer = select(texts.c.id, texts.c.entity).where(texts.c.collection_id == collection.id, texts.c.id > last)
            allowance = ENCODED_WHILE_WAITING
            for rows in store.db.pages(newer, texts.c.id):
                found = features.get(store, version, [row.entity for row in rows])
                if missing := [row.id for row in rows if row.entity not in found]:
                    if (allowance := allowance - len(missing)) < 0:
                        raise Conflict(
                            f"Many texts of {collection.name} have no vector of {version.reference}, as after a change "
                            f"of encoder. Run `wordsight texts encode --collection {collection.name}`."
                        )
                    found |= _encoded(store, infer, missing)
                if present := [row for row in rows if row.entity in found]:
                    added = np.stack([found[row.entity] for row in present])
                    self._vectors.add(np.array([row.id for row in present]), added)

    def nearest(self, query: Floats, count: int, among: list[int] | None = None) -> list[int]:
        """Row ids, best first."""
        with self._lock:
            allowed = None if among is None else np.isin(self._vectors.ids, among)
            return [*map(int, self._vectors.nearest(query, count, allowed)[0])]


def _encoded(store: Store, infer: Infer, ids: list[int]) -> dict[str, Any]:
    rows = store.db.all(select(texts.c.entity, texts.c.text).where(texts.c.id.in_(ids)))
    return dict(
        zip((row.entity for row in rows), vectors.stored(store, infer, [row.text for row in rows]), strict=True)
    )


@lru_cache(maxsize=32)
def index_of(store: Store, collection_id: int, version_id: int) -> Index:
    return Index(store.settings.exact_search_rows)
