"""Images: the gallery, search, and a page for each."""

from typing import Any

from flask import Response, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from wordsight.encoders.specs import stored
from wordsight.images import catalogue, deletion
from wordsight.images.schemas import FeaturesRequest, ImagesQuery, SearchRequest, UploadQuery
from wordsight.images.service import look_up, upload
from wordsight.reading.methods.corrections import in_force
from wordsight.reading.stored import labels
from wordsight.reading.stored.search import search
from wordsight.store import versions
from wordsight.words import browsing, groundings
from wordsight_web.admin import thumbnails
from wordsight_web.admin.site import backend, page, parse, shown_in_page, site
from wordsight_web.bodies import uploaded_image

PAGE_SIZE = 48
WORDS_SHOWN = 40


@site.get("/images")
def images() -> Response:
    """Newest first, or nearest to `text` or to `image`. `where` holds conditions with semicolons between them."""
    store = backend.store
    found: dict[str, Any] = {"images": [], "next": None}
    is_search = bool(request.args.get("text", "").strip() or request.args.get("image"))
    where = [condition for condition in request.args.get("where", "").split(";") if condition.strip()]
    with shown_in_page():
        if is_search:
            feature = _image_feature() if request.args.get("image") else "siglip2"
            by_word = {"word": request.args.get("text"), "text": None} if request.args.get("by") == "word" else {}
            query = parse(SearchRequest, request.args, feature=feature, where=where, limit=PAGE_SIZE, **by_word)
            found["images"] = search(store, backend.infer, query)["results"]
        else:
            found = catalogue.image_page(store, parse(ImagesQuery, request.args, where=where, limit=PAGE_SIZE))
    return page("images", is_search=is_search, collections=catalogue.collection_names(store), **found)


def _image_feature() -> str:
    """`siglip2`, unless the store has only other vectors."""
    served = [version for version in versions.every(backend.store) if version.served]
    names = [version.name for version in served if stored(version.spec).output == "vector"]
    return "siglip2" if "siglip2" in names or not names else names[0]


@site.post("/images/like")
def search_by_photo() -> ResponseReturnValue:
    name, data = uploaded_image(backend.store.settings)
    image_id = upload(backend.store, backend.infer, data, name, UploadQuery())
    return redirect(url_for(".images", image=image_id, collection=request.form.get("collection") or None), 303)


@site.get("/images/<image_id>")
def image(image_id: str) -> Response:
    store = backend.store
    described = catalogue.describe_image(store, image_id)
    features: dict[str, Any] = {}
    for version in versions.every(store):
        if version.served:
            wanted = FeaturesRequest(images=[image_id], features=[version.name])
            features |= look_up(store, wanted)["results"][0]["features"]
    extractor = groundings.extractor(store)
    grounded = browsing.grounded_in(store, extractor, image_id, WORDS_SHOWN) if extractor else []
    history = [entry for note in described["annotations"] if note["kind"] == labels.KIND for entry in note["value"]]
    return page("image", image=described, corrections=in_force(history), features=features, grounded=grounded)


@site.get("/images/<image_id>/<any(small, large):size>.jpg")
def picture(image_id: str, size: str) -> Response:
    data = thumbnails.thumbnail(backend.store, image_id, size)
    return Response(data, content_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


@site.post("/images/<image_id>/delete")
def delete_image(image_id: str) -> ResponseReturnValue:
    deletion.delete_image(backend.store, image_id)
    flash("Deleted the image and its features.")
    return redirect(url_for(".images"), 303)
