"""Nearest images by cosine: an exact search of half-precision vectors held in memory."""

import threading
import time
from collections.abc import MutableMapping
from typing import Any

import faiss
import numpy as np
from cachetools import LRUCache
from sqlalchemy import func, select

from wordsight.encoders.arrays import Floats, unit
from wordsight.encoders.siglip import siglip
from wordsight.errors import BadInput
from wordsight.schemas.features import Selection
from wordsight.store import catalogue, extraction, features, state, versions
from wordsight.store.store import Store
from wordsight.store.tables import members, shards
from wordsight.store.versions import Version

RECHECK_S = 60
"""Rows can commit out of order, which the stamp does not show; so look anyway this often."""

_indexes: MutableMapping[tuple[str, int, str | None], "_Index"] = LRUCache(maxsize=4)
_searching = threading.Lock()


class _Index:
    def __init__(self) -> None:
        self.vectors: Any = None
        self.ids: list[str] = []
        self.names: dict[str, str] = {}
        self.stamp: Any = None

    def refresh(self, store: Store, version: Version, collection: str | None) -> None:
        """Add the images that have arrived since the last search."""
        newest = select(*(select(func.max(table.c.id)).scalar_subquery() for table in (shards, members)))
        stamp = (tuple(store.db.all(newest)[0]), time.monotonic() // RECHECK_S)
        if stamp == self.stamp:
            return
        chosen = catalogue.selected(store, Selection(collection=collection))
        for page in catalogue.pages(store, chosen.with_only_columns(members.c.id, members.c.image_id, members.c.name)):
            names = {row.image_id: row.name for row in reversed(page) if row.image_id not in self.names}
            found = features.get(store, version, list(names))
            if fresh := {key: value for key, value in found.items() if isinstance(value, np.ndarray)}:
                matrix = unit(np.stack(list(fresh.values())))
                if self.vectors is None:
                    self.vectors = faiss.index_factory(matrix.shape[1], "SQfp16", faiss.METRIC_INNER_PRODUCT)
                self.vectors.add(matrix)
                self.ids += fresh
                self.names |= {image_id: names[image_id] for image_id in fresh}
        self.stamp = stamp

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


def run(store: Store, options: dict[str, Any], queries: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """For each `{"text"}`, `{"image"}` or `{"vector"}`, the `limit` nearest in `collection` by `feature`."""
    version = versions.lookup(store, options["feature"])
    vectors = np.stack([_query_vector(store, version, query) for query in queries])
    with _searching:
        index = _indexes.setdefault((state.generation(store), version.id, options["collection"]), _Index())
        index.refresh(store, version, options["collection"])
        return list(index.nearest(unit(vectors), options["limit"]))


def _query_vector(store: Store, version: Version, query: dict[str, Any]) -> Floats:
    if "vector" in query:
        return np.array(query["vector"], np.float32)
    spec = extraction.spec_of(store, version)
    if spec.output != "vector":
        raise BadInput(f"feature: {version.name} is not a vector, so it cannot be searched.")
    if image_id := query.get("image"):
        if error := extraction.fill(store, [version], [image_id]).get(image_id):
            raise error
        return np.asarray(features.get(store, version, [image_id])[image_id], np.float32)
    if spec.method != "siglip":
        raise BadInput(f"feature: text can be compared only with siglip2, not with {version.name}.")
    encoder = siglip(store.settings.model_copy(update={"siglip_model": spec.model}))
    (vector,) = store.cache.through(
        ["query", version.version], [query["text"]], lambda texts: list(encoder.encode_texts(texts))
    )
    return np.array(vector, np.float32)
