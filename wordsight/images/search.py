"""Nearest images by cosine: an exact search of half-precision vectors held in memory."""

import os
import threading
import time
from collections.abc import MutableMapping
from typing import Any

import numpy as np
from cachetools import LRUCache
from sqlalchemy import Select, func, select

from wordsight.encoders.arrays import Floats, unit
from wordsight.encoders.siglip import Siglip
from wordsight.errors import BadInput
from wordsight.images import catalogue, extraction
from wordsight.images.schemas import Selection
from wordsight.inference.operations import operation
from wordsight.store import features, state, tables, versions
from wordsight.store.store import Store
from wordsight.store.tables import members, shards
from wordsight.store.versions import Version

RECHECK_S = 60
"""Rows can commit out of order, so a store that has changed is walked whole again, at most this often."""

_indexes: MutableMapping[tuple[str, int, str | None], "_Index"] = LRUCache(maxsize=4)
_searching = threading.Lock()


def _empty_index(dimensions: int) -> Any:
    """In parts that are searched side by side, since Faiss gives a single query only one thread."""
    import faiss

    index = faiss.IndexShards(dimensions, True)
    index.successive_ids, index.metric_type = False, faiss.METRIC_INNER_PRODUCT
    for _ in range(min(os.cpu_count() or 1, 8)):
        index.add_shard(faiss.index_factory(dimensions, "IDMap,SQfp16", faiss.METRIC_INNER_PRODUCT))
    return index


class _Index:
    def __init__(self) -> None:
        self.vectors: Any = None
        self.ids: list[str] = []
        self.names: dict[str, str] = {}
        self._seen = (0, 0)
        """The newest shard and member at the last look."""
        self._walk_at: float | None = 0

    def refresh(self, store: Store, version: Version, collection: str | None) -> None:
        """Add the images that have arrived since the last search."""
        newest = (select(func.coalesce(func.max(table.c.id), 0)).scalar_subquery() for table in (shards, members))
        shard_id, member_id = store.db.all(select(*newest))[0]
        is_due = self._walk_at is not None and time.monotonic() >= self._walk_at
        if not is_due and (shard_id, member_id) == self._seen:
            return
        chosen = catalogue.selected(store, Selection(collection=collection))
        chosen = chosen.with_only_columns(members.c.id, members.c.image_id, members.c.name)
        if is_due:
            self._add(store, version, chosen)
            self._walk_at = None
        else:
            new_shards = select(shards.c.id).where(shards.c.id > self._seen[0], shards.c.version_id == version.id)
            extracted = select(tables.features.c.entity).where(tables.features.c.shard_id.in_(new_shards))
            self._add(store, version, chosen.where(members.c.image_id.in_(extracted)))
            self._add(store, version, chosen.where(members.c.id > self._seen[1]))
            self._walk_at = self._walk_at or time.monotonic() + RECHECK_S
        self._seen = shard_id, member_id

    def _add(self, store: Store, version: Version, chosen: Select[*tuple[Any, ...]]) -> None:
        for page in catalogue.pages(store, chosen):
            names = {row.image_id: row.name for row in reversed(page) if row.image_id not in self.names}
            found = features.get(store, version, list(names))
            if fresh := {key: value for key, value in found.items() if isinstance(value, np.ndarray)}:
                matrix = unit(np.stack(list(fresh.values())))
                if self.vectors is None:
                    self.vectors = _empty_index(matrix.shape[1])
                self.vectors.add_with_ids(matrix, np.arange(len(self.ids), len(self.ids) + len(matrix)))
                self.ids += fresh
                self.names |= {image_id: names[image_id] for image_id in fresh}

    def nearest(self, queries: Floats, limit: int) -> list[list[dict[str, Any]]]:
        if not self.ids:
            return [[] for _ in queries]
        cosines, rows = self.vectors.search(queries, min(limit, len(self.ids)))
        return [
            [
                {"id": self.ids[row], "name": self.names[self.ids[row]], "score": round(min(cosine, 1.0), 4)}
                for row, cosine in zip(*found, strict=True)
            ]
            for found in zip(rows.tolist(), cosines.tolist(), strict=True)
        ]


def _cost_s(_options: dict[str, Any], _query: dict[str, Any]) -> float:
    return 0.05


@operation(_cost_s)
def nearest_images(store: Store, options: dict[str, Any], queries: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """For each `{"text"}`, `{"image"}` or `{"vector"}`, the `limit` nearest in `collection` by `feature`."""
    version = versions.lookup(store, options["feature"])
    vectors = np.stack([_query_vector(store, version, query) for query in queries])
    with _searching:
        generation = state.generation(store)
        for outdated in [key for key in _indexes if key[0] != generation]:
            del _indexes[outdated]
        index = _indexes.setdefault((generation, version.id, options["collection"]), _Index())
        index.refresh(store, version, options["collection"])
        return list(index.nearest(unit(vectors), options["limit"]))


def _query_vector(store: Store, version: Version, query: dict[str, Any]) -> Floats:
    if "vector" in query:
        return np.array(query["vector"], np.float32)
    spec = extraction.spec_of(store, version)
    if spec.output != "vector":
        raise BadInput(f"feature: {version.name} is not a vector, so it cannot be searched.")
    if image_id := query.get("image"):
        if isinstance(stored := features.get(store, version, [image_id]).get(image_id), np.ndarray):
            return stored
        if error := extraction.fill(store, [version], [image_id]).get(image_id):
            raise error
        return np.asarray(features.get(store, version, [image_id])[image_id], np.float32)
    if spec.method != "siglip":
        raise BadInput(f"feature: text can be compared only with siglip2, not with {version.name}.")
    encoder = Siglip(spec.model, spec.revision, store.settings)
    (vector,) = store.cache.through(
        ["query vector", version.version], [query["text"]], lambda texts: list(encoder.encode_texts(texts))
    )
    return np.array(vector, np.float32)
