"""The images nearest by cosine to a text, to a stored image or to a vector."""

from typing import NamedTuple

import numpy as np

from wordsight.encoders.arrays import Floats, unit
from wordsight.encoders.siglip import Siglip
from wordsight.errors import BadInput
from wordsight.images import extraction
from wordsight.images.index import Hit, current_index
from wordsight.inference.operations import operation
from wordsight.store import features, images, versions
from wordsight.store.store import Store
from wordsight.store.versions import Version


class SearchOptions(NamedTuple):
    feature: str
    collection: str | None
    limit: int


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
    if options.collection:
        images.collection_id(store, options.collection)  # An unknown name must not push a good index out of memory.
    vectors = np.stack([_query_vector(store, version, query) for query in queries])
    with current_index(store, version, options.collection) as index:
        return index.nearest(unit(vectors), options.limit)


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
