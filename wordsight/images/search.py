"""The images nearest by cosine to a text, to a stored image or to a vector."""

from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Select

from wordsight.encoders.arrays import Floats, unit
from wordsight.encoders.siglip import Siglip
from wordsight.errors import BadInput
from wordsight.images import catalogue, extraction
from wordsight.images.index import Hit, Index, current_index
from wordsight.images.schemas import Selection
from wordsight.inference.operations import operation
from wordsight.store import features, versions
from wordsight.store.sql import batched
from wordsight.store.store import Store
from wordsight.store.tables import members
from wordsight.store.versions import Version
from wordsight.turns import give_way

FEW_ROWS = 2000
"""Conditions that leave no more than this are met by comparing with each of those rows."""


class SearchOptions(NamedTuple):
    feature: str
    collection: str | None
    limit: int
    where: tuple[str, ...] = ()
    among: tuple[str, ...] = ()
    """Only these images."""

    @property
    def selection(self) -> Selection:
        return Selection(collection=self.collection, where=list(self.where))


class Query(NamedTuple):
    """One of the three."""

    text: str | None = None
    image: str | None = None
    vector: Floats | None = None


def _cost_s(_options: SearchOptions, query: Query) -> float:
    return 0.05 + 0.0005 * len(query.text or "")


@operation(_cost_s)
def nearest_images(store: Store, options: SearchOptions, queries: list[Query]) -> list[list[Hit]]:
    version = versions.lookup(store, options.feature)
    # First, since an unknown collection must not push a good index out of memory.
    held = catalogue.selected(store, options.selection, by_key=True).with_only_columns(members.c.image_id)
    vectors = unit(np.stack([_query_vector(store, version, query) for query in queries]))
    if options.among:
        return _nearest_among(store, version, list(options.among), vectors, options.limit)
    if options.where:
        matching = catalogue.selected(store, options.selection).with_only_columns(members.c.image_id)
        if len(few := store.db.all(matching.limit(FEW_ROWS + 1))) <= FEW_ROWS:
            return _nearest_among(store, version, [row.image_id for row in few], vectors, options.limit)
    with current_index(store, version, options.collection) as index:
        firsts = index.nearest(vectors, 2 * options.limit)
        return [
            _still_held(store, held, index, vector, hits, options.limit)
            for vector, hits in zip(vectors, firsts, strict=True)
        ]


def _nearest_among(store: Store, version: Version, ids: list[str], queries: Floats, limit: int) -> list[list[Hit]]:
    found = {key: value for key, value in features.get(store, version, ids).items() if isinstance(value, np.ndarray)}
    if not found:
        return [[] for _ in queries]
    keys, cosines = list(found), queries @ unit(np.stack(list(found.values()))).T
    return [
        [Hit(keys[at], round(min(float(row[at]), 1.0), 4)) for at in np.argsort(-row, kind="stable")[:limit]]
        for row in cosines
    ]


def _still_held(
    store: Store, held: Select[*tuple[Any, ...]], index: Index, query: Floats, hits: list[Hit], limit: int
) -> list[Hit]:
    """The index knows nothing of conditions or removed rows, so it is asked for more until enough are left."""
    asked = 2 * limit
    while True:
        kept: list[Hit] = []
        for batch in batched(hits):
            wanted = {
                row.image_id for row in store.db.all(held.where(members.c.image_id.in_([hit.id for hit in batch])))
            }
            if len(kept := kept + [hit for hit in batch if hit.id in wanted]) >= limit:
                return kept[:limit]
            give_way()
        if len(hits) < asked:
            return kept
        (hits,) = index.nearest(query[None], asked := 16 * asked)


def _query_vector(store: Store, version: Version, query: Query) -> Floats:
    if query.vector is not None:
        return query.vector
    spec = extraction.spec_of(store, version)
    if spec.output != "vector":
        raise BadInput(f"feature: {version.name} is not a vector, so it cannot be searched.")
    if query.image:
        if isinstance(stored := features.get(store, version, [query.image]).get(query.image), np.ndarray):
            return stored
        if error := extraction.fill(store, [version], [query.image]).get(query.image):
            raise error
        return np.asarray(features.get(store, version, [query.image])[query.image], np.float32)
    if spec.method != "siglip":
        raise BadInput(f"feature: text can be compared only with siglip2, not with {version.name}.")
    encoder = Siglip(spec.model, spec.revision, store.settings)
    (vector,) = store.cache.through(
        ["query vector", version.version], [query.text or ""], lambda texts: list(encoder.encode_texts(texts))
    )
    return np.array(vector, np.float32)
