"""The forms that correct words on an image's page."""

from typing import Any

from flask import flash, redirect, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from wordsight.reading.stored.correcting import correct
from wordsight.reading.stored.schemas import CorrectRequest
from wordsight_web.admin.site import backend, parse, site


@site.post("/images/<image_id>/corrections")
def correct_words(image_id: str) -> ResponseReturnValue:
    """Only the words that were typed over are sent, so a page left open undoes nobody's later work."""
    fields = zip(*map(request.form.getlist, ("place", "shown", "text")), strict=False)
    corrections = [_correction(place, text) for place, shown, text in fields if text.strip() != shown]
    corrections += [_correction(place, None) for place in request.form.getlist("undo")]
    result = correct(
        backend.store, backend.infer, image_id, parse(CorrectRequest, MultiDict(), corrections=corrections)
    )
    flash("Saved." if result["recorded"] else "No word was changed.")
    return redirect(url_for(".image", image_id=image_id), 303)


def _correction(place: str, text: str | None) -> dict[str, Any]:
    page, *box = place.split(",")
    return {"text": text, "page": page, "box": box}
