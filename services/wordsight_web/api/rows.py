"""Single rows of a collection, by your own ids."""

from typing import Any

from wordsight.images import row_service
from wordsight.images.schemas import Member, RowChange, RowQuery, RowUpload
from wordsight_web.backend import Backend
from wordsight_web.bodies import uploaded_image
from wordsight_web.routing import route


@route("GET", "/v1/rows", scope="score", reply=Member)
def show_row(backend: Backend, query: RowQuery) -> dict[str, Any]:
    """A row, with its image's id and its columns."""
    return row_service.show(backend.store, query.collection, query.id)


@route("PATCH", "/v1/rows", scope="jobs", reply=Member)
def change_row(backend: Backend, query: RowQuery, body: RowChange) -> dict[str, Any]:
    """Change a row, or add one for a stored image. What is not given stays as it is."""
    return row_service.put(backend.store, backend.infer, query.collection, query.id, body)


@route("POST", "/v1/rows", scope="jobs", reply=Member, upload="image")
def upload_row(backend: Backend, query: RowUpload) -> dict[str, Any]:
    """Add a row with this picture, or give the row that has the id a new picture."""
    _, data = uploaded_image(backend.store.settings)
    return row_service.put(backend.store, backend.infer, query.collection, query.id, query.row or RowChange(), data)


@route("DELETE", "/v1/rows", scope="admin", reply=Member)
def remove_row(backend: Backend, query: RowQuery) -> dict[str, Any]:
    """Remove a row. Other rows that share its picture keep it."""
    return row_service.remove(backend.store, query.collection, query.id)
