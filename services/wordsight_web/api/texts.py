"""Stored texts."""

from typing import Any

from pydantic import TypeAdapter, ValidationError

from wordsight.errors import BadInput
from wordsight.schemas.base import Name, describe
from wordsight.texts import catalogue, rows, service
from wordsight.texts.schemas import (
    DeleteTexts,
    PutTexts,
    StoredTexts,
    TextCollections,
    TextHits,
    TextsDeleted,
    TextSearch,
    TextsPut,
    TextsQuery,
)
from wordsight_web.backend import Backend
from wordsight_web.routing import route


@route("POST", "/v1/texts/search", scope="score", reply=TextHits)
def search_texts(backend: Backend, body: TextSearch) -> dict[str, Any]:
    """The stored texts that are most like a text in meaning, best first."""
    return service.search(backend.store, backend.infer, body)


@route("GET", "/v1/texts", scope="score", reply=TextCollections)
def list_text_collections(backend: Backend) -> dict[str, Any]:
    """List the collections of texts."""
    found = catalogue.every(backend.store)
    return {
        "collections": [
            {"name": each.name, "texts": each.size, "columns": list(each.types), "types": each.types} for each in found
        ]
    }


@route("GET", "/v1/texts/<collection>/rows", scope="score", reply=StoredTexts)
def list_texts(backend: Backend, collection: str, query: TextsQuery) -> dict[str, Any]:
    """List a collection's texts with their ids and columns. Those last added or changed come first."""
    return catalogue.page(backend.store, catalogue.find(backend.store, collection), query)


@route("POST", "/v1/texts/<collection>/rows", scope="jobs", reply=TextsPut)
def put_texts(backend: Backend, collection: str, body: PutTexts) -> dict[str, Any]:
    """Add rows, or update those whose ids are stored. The collection is made if it is new."""
    try:
        TypeAdapter(Name).validate_python(collection)
    except ValidationError as error:
        raise BadInput(describe(error, "collection")) from None
    changes, types = service.as_changes(body.rows, catalogue.types_of(backend.store, collection))
    return service.put(backend.store, backend.infer, collection, changes, types, only_update=body.only_update)


@route("POST", "/v1/texts/<collection>/delete", scope="admin", reply=TextsDeleted)
def delete_texts(backend: Backend, collection: str, body: DeleteTexts) -> dict[str, Any]:
    """Delete rows by your ids, with their vectors."""
    return {"texts": rows.delete(backend.store, catalogue.find(backend.store, collection), body.external_ids)}


@route("DELETE", "/v1/texts/<collection>", scope="admin", reply=TextsDeleted)
def delete_text_collection(backend: Backend, collection: str) -> dict[str, Any]:
    """Delete a collection of texts, with their vectors."""
    return {"texts": rows.delete_collection(backend.store, catalogue.find(backend.store, collection))}
