"""Each collection's vectors of a feature version, in this process's memory and in step with the database.

An index holds row ids and only proposes rows: a removed one stays in it for a while, so callers ask the database.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import orjson
import structlog
from sqlalchemy import Select, func, select

from wordsight.encoders.arrays import Array, Floats, unit
from wordsight.errors import BadInput, NotFound, WordsightError
from wordsight.images import catalogue
from wordsight.images.cell_cache import CellCache
from wordsight.images.schemas import Selection
from wordsight.store import counts, features, ledger, saved_indexes, state, tables
from wordsight.store.sql import batched
from wordsight.store.store import Store
from wordsight.store.tables import collections, members, search_indexes, shards
from wordsight.store.vector_index import VectorIndex
from wordsight.store.versions import Version
from wordsight.turns import give_way, set_aside

SLACK = 0.1
"""An index is saved again once it has grown by this share, and rid of removed rows once they are this share of it."""
_SHARDS_AT_ONCE = 16

log = structlog.get_logger()


class CollectionState(NamedTuple):
    """While it stays the same, an index has nothing to take in."""

    id: int
    name: str
    rows: int
    vectors: int
    newest_row: int
    newest_shard: int


def collection_states(store: Store, version: Version, name: str | None = None) -> list[CollectionState]:
    """Of the collections that have any vector of this version."""
    totals = tables.collection_counts.c
    total = select(totals.total).where(totals.collection_id == collections.c.id)
    figures = (
        total.where(totals.counted == counts.ROWS),
        total.where(totals.counted == version.id),
        select(func.max(members.c.id)).where(members.c.collection_id == collections.c.id),
        select(func.max(shards.c.id)).where(shards.c.version_id == version.id),
    )
    query = select(collections.c.id, collections.c.name, *(figure.scalar_subquery() for figure in figures))
    found = (CollectionState(*row) for row in store.db.all(query.where(collections.c.name == name) if name else query))
    return [collection for collection in found if collection.vectors]


class Index:
    def __init__(self, version: Version, collection: CollectionState, exact_up_to: int) -> None:
        self._version, self._collection, self._exact_up_to = version, collection, exact_up_to
        self._lock = threading.Lock()
        self.vectors = VectorIndex(exact_up_to)
        self._cells = CellCache(collection.name)
        self._followed: CollectionState | None = None
        self._last_row = 0
        """A collection's row ids rise in the order of commits, so no earlier row is still to come."""
        self._shards: set[str] = set()
        """The keys of those whose vectors have been taken in. Their ids do not rise in the order of commits."""
        self._added = self._added_when_saved = 0

    def nearest(
        self, store: Store, now: CollectionState, query: Floats, count: int, where: Sequence[str], among: Array | None
    ) -> tuple[Array, Floats]:
        """The ids and cosines of rows that may meet the conditions; with `among`, only of those rows."""
        if not self._lock.acquire(blocking=False):
            with set_aside():
                self._lock.acquire()
        try:
            if now != self._followed:
                with set_aside():
                    self.follow(store, now, lambda _: give_way())
                    self._save_if_grown(store)
            if (length := self.vectors.dimensions) not in (None, len(query)):
                raise BadInput(f"vector: it has {len(query):,} numbers, and those of {self._version.name} {length:,}.")
            if among is not None:
                return self.vectors.nearest(query, count, np.isin(self.vectors.ids, among))
            allowed = self._cells.may_meet(store, self.vectors.ids, where) if where else None
            return self.vectors.nearest(query, count, allowed)
        finally:
            self._lock.release()

    def follow(self, store: Store, now: CollectionState, after_step: Callable[[int], None]) -> None:
        """Take in new rows, and the vectors that older rows have been given. `after_step` is told the size."""
        if not self._last_row:
            self.load(store)
        listed = {row.key: row.id for row in store.db.all(select(shards).filter_by(version_id=self._version.id))}
        stored = tables.features.c
        for batch in batched(sorted(listed.keys() - self._shards), _SHARDS_AT_ONCE) if self._last_row else ():
            in_shards = select(stored.entity).where(stored.shard_id.in_([listed[key] for key in batch]))
            found = store.db.all(self._rows(store, by_key=True).where(members.c.image_id.in_(in_shards)))
            is_held = np.isin([row.id for row in found], self.vectors.ids)
            lacking = (row for row, held in zip(found, is_held, strict=True) if not held and row.id <= self._last_row)
            for rows in batched(lacking):
                self._add(store, rows)
                after_step(len(self.vectors.ids))
        self._shards = set(listed)
        for page in catalogue.pages(store, self._rows(store).where(members.c.id > self._last_row)):
            self._add(store, page)
            self._last_row = page[-1].id
            after_step(len(self.vectors.ids))
        damaged = select(stored.shard_id).where(stored.error == features.DAMAGED, stored.version_id == self._version.id)
        if unread := {row.key for row in store.db.all(select(shards.c.key).where(shards.c.id.in_(damaged)))}:
            # They may come back, which raises the count of vectors from what finding them damaged has left.
            self._shards -= unread
            left = collection_states(store, self._version, now.name)
            now = now._replace(vectors=left[0].vectors if left else 0)
        if len(self.vectors.ids) > (1 + SLACK) * now.rows:
            self.drop_removed(store)
        self._followed = now

    def _rows(self, store: Store, *, by_key: bool = False) -> Select[*tuple[Any, ...]]:
        chosen = catalogue.selected(store, Selection(collection=self._collection.name), by_key=by_key)
        return chosen.with_only_columns(members.c.id, members.c.image_id)

    def _add(self, store: Store, rows: list[Any]) -> None:
        found = features.get(store, self._version, [row.image_id for row in rows])
        if rows := [row for row in rows if isinstance(found.get(row.image_id), np.ndarray)]:
            self.vectors.add(np.array([row.id for row in rows]), unit(np.stack([found[row.image_id] for row in rows])))
            self._added += len(rows)

    def drop_removed(self, store: Store) -> bool:
        """Returns whether there were any such rows."""
        current = np.isin(self.vectors.ids, row_ids(store, self._rows(store)))
        if not current.all():
            self.vectors.keep(current)
            self._cells = CellCache(self._collection.name)
        return not current.all()

    def load(self, store: Store) -> None:
        """Start from the saved index, if there is one that can be read."""
        while (saved := self._saved(store)) and saved.rows > self._exact_up_to:
            with suppress(NotFound):
                parts = saved_indexes.parts(store, saved)
                notes, self.vectors = orjson.loads(next(parts)), VectorIndex.from_parts(parts, self._exact_up_to)
                # In a copy of the store, the ids of the last rows may have been given out again, if they were deleted.
                older = select(members.c.id).filter_by(collection_id=self._collection.id)
                older = older.where(members.c.id <= notes["last_row"], members.c.created_at <= saved.created_at)
                self._last_row = last.id if (last := store.db.first(older.order_by(members.c.id.desc()))) else 0
                if self._last_row < notes["last_row"]:
                    self.vectors.keep(self.vectors.ids <= self._last_row)
                self._shards = set(notes["shards"])
                self._added = self._added_when_saved = saved.added
                return
            with store.db.write() as connection:
                saved_indexes.remove_rows(connection, search_indexes.c.key == saved.key)

    def _saved(self, store: Store) -> Any:
        return saved_indexes.find(store, self._collection.id, self._version.id)

    def save(self, store: Store) -> list[str]:
        """Returns the keys to purge."""
        self.drop_removed(store)
        self._added_when_saved = self._added
        notes = orjson.dumps({"last_row": self._last_row, "shards": sorted(self._shards)})
        columns = {"collection_id": self._collection.id, "version_id": self._version.id}
        columns |= {"rows": len(self.vectors.ids), "added": self._added}
        return saved_indexes.save(store, columns, chain([notes], self.vectors.to_parts()))

    def _save_if_grown(self, store: Store) -> None:
        least = SLACK * len(self.vectors.ids)
        if len(self.vectors.ids) <= self._exact_up_to or self._added - self._added_when_saved <= least:
            return
        if (saved := self._saved(store)) and abs(self._added - saved.added) <= least:  # Another replica was first.
            self._added_when_saved = saved.added
            return
        try:
            ledger.purge(store, self.save(store))
        except (OSError, WordsightError) as error:  # A full disk must not stop searches.
            log.warning("a search index was not saved", cause=str(error))


def row_ids(store: Store, chosen: Select[*tuple[Any, ...]]) -> Array:
    """Of a `catalogue.selected` query."""
    pages = store.db.pages(chosen.with_only_columns(members.c.id), members.c.id, 50_000)
    return np.fromiter((row[0] for page in pages for row in page), np.int64)


_held: dict[tuple[str, int, int], Index] = {}
_held_lock = threading.Lock()


def indexes_of(store: Store, version: Version, wanted: Sequence[CollectionState]) -> list[Index]:
    """This process's own. Those that were searched longest ago are let go while all take too much memory."""
    keys = [(state.cache_namespace(store), version.id, collection.id) for collection in wanted]
    with _held_lock:
        for key, collection in zip(keys, wanted, strict=True):
            _held[key] = (
                _held.pop(key) if key in _held else Index(version, collection, store.settings.exact_search_rows)
            )
        excess = sum(index.vectors.size_bytes for index in _held.values()) - (store.settings.search_memory_mb << 20)
        while excess > 0 and len(_held) > len(keys):
            excess -= _held.pop(next(iter(_held))).vectors.size_bytes
        return [_held[key] for key in keys]
