"""One collection's vectors of one feature version, held in memory in half precision and searched exactly."""

import os
import threading
import time
from collections.abc import Collection, Iterator, MutableMapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache
from sqlalchemy import Select, func, or_, select

from wordsight.encoders.arrays import Floats, unit
from wordsight.images import catalogue
from wordsight.images.schemas import Selection
from wordsight.store import features, state, tables
from wordsight.store.store import Store
from wordsight.store.tables import members, shards
from wordsight.store.versions import Version
from wordsight.turns import give_way, set_aside

RECHECK_S = 60
"""Rows can commit out of order, so a store that has changed is walked whole again, at most this often."""

_indexes: MutableMapping[tuple[str, int, str | None], "Index"] = LRUCache(maxsize=4)
_indexes_lock = threading.Lock()


class Hit(NamedTuple):
    id: str
    score: float


class Index:
    def __init__(self, version: Version, collection: str | None) -> None:
        self.lock = threading.Lock()
        self._version, self._collection = version, collection
        self._parts: list[Any] = []
        """Searched side by side, since Faiss gives a single query only one thread."""
        self._vectors: Any = None
        self._ids: list[str] = []
        """By row. The rows of removed images are not used again."""
        self._entries: dict[str, int] = {}
        self._newest = (0, 0)
        """The newest shard and member at the last look."""
        self._generations: dict[str, str] = {}
        self._walk_at: float | None = 0

    def nearest(self, queries: Floats, limit: int) -> list[list[Hit]]:
        if not self._entries:
            return [[] for _ in queries]
        cosines, rows = self._vectors.search(queries, min(limit, len(self._entries)))
        return [
            [Hit(self._ids[row], round(min(cosine, 1.0), 4)) for row, cosine in zip(*found, strict=True)]
            for found in zip(rows.tolist(), cosines.tolist(), strict=True)
        ]

    def refresh(self, store: Store) -> None:
        """Take in what has arrived and what has been deleted since the last search."""
        generations = state.group_generations(store)
        groups = {group for group, _ in generations.items() ^ self._generations.items()}
        highest = (select(func.coalesce(func.max(table.c.id), 0)).scalar_subquery() for table in (shards, members))
        newest = tuple(store.db.all(select(*highest))[0])
        is_due = self._walk_at is not None and time.monotonic() >= self._walk_at
        if not is_due and not groups and newest == self._newest:
            return
        chosen = catalogue.selected(store, Selection(collection=self._collection))
        chosen = chosen.with_only_columns(members.c.id, members.c.image_id)
        with set_aside():
            if groups:
                self._remove(groups)
            if is_due:
                self._add(store, chosen)
                self._walk_at = None
            else:
                for changed in self._changes(groups):
                    self._add(store, chosen.where(changed))
                self._walk_at = self._walk_at or time.monotonic() + RECHECK_S
        self._newest, self._generations = newest, generations

    def _changes(self, groups: Collection[str]) -> Iterator[Any]:
        """Conditions on `members` that between them find every image that the index may lack."""
        if groups:
            yield or_(*(members.c.image_id.between(group, f"{group}z") for group in groups))
        new_shards = select(shards.c.id).where(shards.c.id > self._newest[0], shards.c.version_id == self._version.id)
        yield members.c.image_id.in_(select(tables.features.c.entity).where(tables.features.c.shard_id.in_(new_shards)))
        yield members.c.id > self._newest[1]

    def _add(self, store: Store, chosen: Select[*tuple[Any, ...]]) -> None:
        for page in catalogue.pages(store, chosen):
            found = features.get(
                store, self._version, [row.image_id for row in page if row.image_id not in self._entries]
            )
            if fresh := {key: value for key, value in found.items() if isinstance(value, np.ndarray)}:
                matrix = unit(np.stack(list(fresh.values())))
                rows = range(len(self._ids), len(self._ids) + len(fresh))
                if self._vectors is None:
                    self._create(matrix.shape[1])
                self._vectors.add_with_ids(matrix, np.array(rows))
                self._ids += fresh
                self._entries |= zip(fresh, rows, strict=True)
            give_way()

    def _remove(self, groups: Collection[str]) -> None:
        doubtful = [image_id for image_id in self._entries if state.group_of(image_id) in groups]
        if rows := [self._entries.pop(image_id) for image_id in doubtful]:
            for part in self._parts:
                part.remove_ids(np.array(rows))
            self._vectors.syncWithSubIndexes()

    def _create(self, dimensions: int) -> None:
        import faiss

        self._vectors = faiss.IndexShards(dimensions, True)
        self._vectors.successive_ids, self._vectors.metric_type = False, faiss.METRIC_INNER_PRODUCT
        for _ in range(min(os.cpu_count() or 1, 8)):
            self._parts.append(faiss.index_factory(dimensions, "IDMap,SQfp16", faiss.METRIC_INNER_PRODUCT))
            self._vectors.add_shard(self._parts[-1])


@contextmanager
def current_index(store: Store, version: Version, collection: str | None) -> Iterator[Index]:
    """Up to date, and this thread's alone. Searches of other indexes go on while it is built."""
    key = state.cache_namespace(store), version.id, collection
    with _indexes_lock:
        index = _indexes.setdefault(key, Index(version, collection))
    if not index.lock.acquire(blocking=False):
        with set_aside():
            index.lock.acquire()
    try:
        index.refresh(store)
        yield index
    finally:
        index.lock.release()
