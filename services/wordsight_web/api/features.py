"""Features, their versions, and search."""

from typing import Any

from wordsight.images import catalogue
from wordsight.images.schemas import (
    FeaturesRequest,
    FeaturesResponse,
    FeatureVersions,
    SearchRequest,
    SearchResponse,
    SearchScope,
    SwitchRequest,
)
from wordsight.images.search import Query
from wordsight.images.service import look_up, nearest_rows
from wordsight.reading.stored.search import search
from wordsight.store import versions
from wordsight.words.service import word_features
from wordsight_web.backend import Backend
from wordsight_web.bodies import uploaded_image
from wordsight_web.routing import route


@route("POST", "/v1/features", scope="score", reply=FeaturesResponse, direct=True, packs=True)
def get_features(backend: Backend, body: FeaturesRequest) -> dict[str, Any]:
    """Stored features of images or words.

    With `Accept: application/msgpack` the reply is MessagePack of the same shape, in which each vector is
    `{"shape": [...], "float32": little-endian bytes}`.
    """
    if body.words:
        return {"results": word_features(backend.store, body.words, body.features)}
    return look_up(backend.store, body)


@route("GET", "/v1/features", scope="score", reply=FeatureVersions)
def list_feature_versions(backend: Backend) -> dict[str, Any]:
    """List the stored versions of each image feature."""
    return {"versions": catalogue.describe_versions(backend.store)}


@route("POST", "/v1/features/<name>/switch", scope="admin", reply=FeatureVersions)
def switch_feature_version(backend: Backend, name: str, body: SwitchRequest) -> dict[str, Any]:
    """Serve another stored version of a feature."""
    catalogue.switch(backend.store, versions.lookup(backend.store, f"{name}@{body.version}"), force=body.force)
    return list_feature_versions(backend)


@route("POST", "/v1/search", scope="score", reply=SearchResponse)
def search_images(backend: Backend, body: SearchRequest) -> dict[str, Any]:
    """The stored images nearest to a text, a stored image or a vector, or those that show a word."""
    return search(backend.store, backend.infer, body)


@route("POST", "/v1/search/photo", scope="score", reply=SearchResponse, upload="image")
def search_by_photo(backend: Backend, query: SearchScope) -> dict[str, Any]:
    """The stored images nearest to a photo. The photo is not stored."""
    _, photo = uploaded_image(backend.store.settings)
    return nearest_rows(backend.store, backend.infer, query, Query(photo=photo))
