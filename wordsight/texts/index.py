"""A collection's vectors in this process's memory, for an exact search."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np
from sqlalchemy import select

from wordsight.encoders.arrays import Array, Floats
from wordsight.errors import Conflict
from wordsight.inference.operations import Infer
from wordsight.store import features
from wordsight.store.store import Store
from wordsight.store.tables import texts
from wordsight.store.versions import Version
from wordsight.texts import vectors
from wordsight.texts.catalogue import Collection

ENCODED_WHILE_WAITING = 500
"""A search encodes this many missing vectors itself. More are a job's work."""


class Index:
    """Rows are only appended. Deleted ones stay until they outnumber the others, so callers check what they find."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._clear()

    def _clear(self) -> None:
        self._ids: Array = np.empty(0, np.int64)
        self._vectors: Floats = np.empty((0, 0), np.float32)
        self._count = 0

    def current(self, store: Store, infer: Infer, collection: Collection, version: Version) -> tuple[Array, Floats]:
        """Row numbers in rising order, and their vectors, with every row that has been committed."""
        with self._lock:
            if self._count > 2 * collection.size + 1000:
                self._clear()
            last = int(self._ids[self._count - 1]) if self._count else 0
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
                    self._append([row.id for row in present], [found[row.entity] for row in present], collection.size)
            return self._ids[: self._count], self._vectors[: self._count]

    def _append(self, ids: list[int], new: list[Floats], expected: int) -> None:
        start, end = self._count, self._count + len(ids)
        if end > len(self._ids):
            # Searches under way keep the old arrays. Memory that is never written to costs nothing.
            room = 2 * max(end, expected)
            old_ids, old = self._ids[:start], self._vectors[:start]
            self._ids, self._vectors = np.empty(room, np.int64), np.empty((room, len(new[0])), np.float32)
            if start:
                self._ids[:start], self._vectors[:start] = old_ids, old
        self._ids[start:end], self._vectors[start:end] = ids, new
        self._count = end


def _encoded(store: Store, infer: Infer, ids: list[int]) -> dict[str, Any]:
    rows = store.db.all(select(texts.c.entity, texts.c.text).where(texts.c.id.in_(ids)))
    return dict(
        zip((row.entity for row in rows), vectors.stored(store, infer, [row.text for row in rows]), strict=True)
    )


@lru_cache(maxsize=32)
def index_of(store: Store, collection_id: int, version_id: int) -> Index:
    return Index()
