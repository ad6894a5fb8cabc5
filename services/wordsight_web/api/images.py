"""Images and collections."""

from typing import Any

from wordsight.images import catalogue, deletion
from wordsight.images.ingesting.recognising import held_images
from wordsight.images.schemas import (
    Collections,
    Deleted,
    FileStamps,
    HeldImages,
    Image,
    Images,
    ImagesQuery,
    PruneQuery,
    UploadQuery,
)
from wordsight.images.service import upload
from wordsight.schemas.jobs import Stored
from wordsight_web.backend import Backend
from wordsight_web.bodies import uploaded_image
from wordsight_web.routing import route


@route("POST", "/v1/images", scope="score", reply=Stored, upload="image")
def upload_image(backend: Backend, query: UploadQuery) -> dict[str, Any]:
    """Store an image. Its id is the SHA-256 of its bytes."""
    name, data = uploaded_image(backend.store.settings)
    return {"id": upload(backend.store, backend.infer, data, name, query)}


@route("GET", "/v1/images", scope="score", reply=Images)
def list_images(backend: Backend, query: ImagesQuery) -> dict[str, Any]:
    """List rows with their images' ids, names, sources and columns, newest first."""
    return catalogue.image_page(backend.store, query)


@route("GET", "/v1/images/<image_id>", scope="score", reply=Image)
def show_image(backend: Backend, image_id: str) -> dict[str, Any]:
    """An image's size, the collections that hold it, and any labels that people gave it."""
    return catalogue.describe_image(backend.store, image_id)


@route("DELETE", "/v1/images/<image_id>", scope="admin", reply=Deleted)
def delete_image(backend: Backend, image_id: str) -> dict[str, Any]:
    """Delete an image with its features and cached results."""
    return {"images": deletion.delete_image(backend.store, image_id)}


@route("POST", "/v1/files/held", scope="jobs", reply=HeldImages)
def find_held_files(backend: Backend, body: FileStamps) -> dict[str, Any]:
    """Which of a folder's files a collection holds unchanged, so that the client need not read or send them."""
    return {"images": held_images(backend.store, body)}


@route("GET", "/v1/collections", scope="score", reply=Collections)
def list_collections(backend: Backend) -> dict[str, Any]:
    """List collections, with their columns and how many of their images have each feature."""
    return {"collections": catalogue.describe_collections(backend.store)}


@route("DELETE", "/v1/collections/<name>", scope="admin", reply=Deleted)
def delete_collection(backend: Backend, name: str) -> dict[str, Any]:
    """Delete a collection, and those of its images that no other collection holds."""
    return {"images": deletion.delete_collection(backend.store, name)}


@route("DELETE", "/v1/collections/<name>/history", scope="admin", reply=Deleted)
def prune_collection(backend: Backend, name: str, query: PruneQuery) -> dict[str, Any]:
    """Forget the rows that were changed or removed, and delete the images that only they held."""
    return {"images": deletion.prune_history(backend.store, name, query.until.timestamp() if query.until else None)}
