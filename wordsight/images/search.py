"""The images nearest by cosine to a text, a stored image, a photo or a vector."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wordsight.encoders.arrays import Array, Floats, unit
from wordsight.encoders.siglip import Siglip
from wordsight.errors import BadInput
from wordsight.images import catalogue, extraction
from wordsight.images.index import collection_states, indexes_of, row_ids
from wordsight.images.schemas import Selection
from wordsight.inference.operations import operation
from wordsight.store import features, versions
from wordsight.store.sql import batched
from wordsight.store.store import Store
from wordsight.store.tables import members
from wordsight.store.versions import Version
from wordsight.turns import give_way

_MOST_CHECKED = 5000
"""If so many rows from the index are not enough, the database lists all the rows that qualify."""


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
    """One of the four."""

    text: str | None = None
    image: str | None = None
    vector: Floats | None = None
    photo: bytes | None = None


class Hit(NamedTuple):
    id: str
    score: float


def _cost_s(_options: SearchOptions, query: Query) -> float:
    return 0.25 if query.photo is not None else 0.05 + 0.0005 * len(query.text) if query.text else 0.02


@operation(_cost_s)
def nearest_images(store: Store, options: SearchOptions, queries: list[Query]) -> list[list[Hit]]:
    version = versions.lookup(store, options.feature)
    search = _Search(store, version, options)
    vectors = [unit(_query_vector(store, version, query)) for query in queries]
    if options.among:
        return _nearest_among(store, version, list(options.among), np.stack(vectors), options.limit)
    return [search.nearest(vector) for vector in vectors]


class _Search:
    """The indexes propose rows, and the database says which of them are still there and meet the conditions."""

    def __init__(self, store: Store, version: Version, options: SearchOptions) -> None:
        self._store, self._options = store, options
        self._held = catalogue.selected(store, options.selection, by_key=True)
        self._collections = collection_states(store, version, options.collection)
        self._indexes = indexes_of(store, version, self._collections)
        self._qualifying: Array | None = None

    def nearest(self, query: Floats) -> list[Hit]:
        limit = self._options.limit
        asked = 2 * limit + 8
        while True:
            found: dict[str, float] = {}
            proposed = self._proposed(query, asked)
            for image_id, cosine in self._confirmed(proposed):
                found.setdefault(image_id, _score(cosine))
                if len(found) == limit:
                    break
            if len(found) == limit or len(proposed) < asked:
                return [Hit(*hit) for hit in found.items()]
            if (asked := 16 * asked) > _MOST_CHECKED and self._qualifying is None:
                self._qualifying = row_ids(self._store, catalogue.selected(self._store, self._options.selection))
                asked //= 16

    def _proposed(self, query: Floats, count: int) -> list[tuple[int, float]]:
        """Row ids with their cosines, best first."""
        rows: list[tuple[int, float]] = []
        for index, now in zip(self._indexes, self._collections, strict=True):
            ids, cosines = index.nearest(self._store, now, query, count, self._options.where, self._qualifying)
            rows += zip(ids.tolist(), cosines.tolist(), strict=True)
            give_way()
        return sorted(rows, key=lambda row: (-row[1], row[0]))[:count]

    def _confirmed(self, proposed: list[tuple[int, float]]) -> Iterator[tuple[str, float]]:
        held = self._held.with_only_columns(members.c.id, members.c.image_id)
        for batch in batched(proposed):
            rows = self._store.db.all(held.where(members.c.id.in_([row_id for row_id, _ in batch])))
            image_of = {row.id: row.image_id for row in rows}
            yield from ((image_of[row_id], cosine) for row_id, cosine in batch if row_id in image_of)


def _score(cosine: float) -> float:
    return round(min(max(cosine, -1.0), 1.0), 4)


def _nearest_among(store: Store, version: Version, ids: list[str], queries: Floats, limit: int) -> list[list[Hit]]:
    found = {key: value for key, value in features.get(store, version, ids).items() if isinstance(value, np.ndarray)}
    if not found:
        return [[] for _ in queries]
    keys, cosines = list(found), queries @ unit(np.stack(list(found.values()))).T
    return [
        [Hit(keys[at], _score(float(row[at]))) for at in np.argsort(-row, kind="stable")[:limit]] for row in cosines
    ]


def _query_vector(store: Store, version: Version, query: Query) -> Floats:
    spec = extraction.spec_of(store, version)
    if spec.output != "vector":
        raise BadInput(f"feature: {version.name} is not a vector, so it cannot be searched.")
    if query.vector is not None:
        return query.vector
    if query.photo is not None:
        return np.asarray(extraction.value_of(store, spec, query.photo), np.float32)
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
