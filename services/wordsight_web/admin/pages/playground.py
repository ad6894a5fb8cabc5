"""The playground: read a photo's words, or compare two sentences, and see the reasons."""

from base64 import b64encode
from typing import Any

from flask import Response, request

from wordsight.errors import BadInput
from wordsight.formats.images import probe
from wordsight.reading.schemas import ReadOptions
from wordsight.reading.service import read as read_photo
from wordsight.rerank.methods.signals import SCENE_FEATURES
from wordsight.similarity.schemas import SimilarityRequest
from wordsight.similarity.service import similarity
from wordsight_web.admin import thumbnails
from wordsight_web.admin.fields import model_names
from wordsight_web.admin.site import backend, page, parse, shown_in_page, site
from wordsight_web.bodies import uploaded_image

EXAMPLE = {"first": "A man is playing a guitar on the street.", "second": "Un hombre toca el piano en la calle."}


@site.route("/playground", methods=["GET", "POST"])
def read() -> Response:
    """A photo that is sent is not stored. `image` names one that is."""
    store, found = backend.store, {}
    with shown_in_page():
        if request.files.get("file"):
            found = _read(uploaded_image(store.settings)[1])
        elif image_id := request.values.get("image"):
            found = _read(thumbnails.original(store, image_id))
        elif request.method == "POST":
            raise BadInput("Choose a photo.")
    return page("read", models=model_names(store, "rerank"), **found)


def _read(data: bytes) -> dict[str, Any]:
    store = backend.store
    lexicon = [word.strip() for word in request.values.get("lexicon", "").split(",") if word.strip()]
    options = parse(ReadOptions, request.values, lexicon=lexicon, explain=True)
    picture = thumbnails.shrink(data, store.settings, "large")
    return {
        "reading": read_photo(store, backend.infer, data, options),
        "size": probe(data, store.settings),
        "picture": f"data:image/jpeg;base64,{b64encode(picture).decode()}",
    }


@site.app_template_filter()
def turned_on_scene(word: dict[str, Any]) -> bool:
    """Whether the recogniser's reading would have stood, had the picture around the word not been seen."""
    signals = word["candidates"][0]["signals"]
    blind = sum(share for name, share in signals.items() if name not in SCENE_FEATURES.values())
    return bool(blind <= 0 < sum(signals.values()))


@site.route("/playground/sentences", methods=["GET", "POST"])
def compare() -> Response:
    typed, scored = request.form or EXAMPLE, None
    if request.method == "POST":
        with shown_in_page():
            pair = [typed.get("first", ""), typed.get("second", "")]
            if not all(sentence.strip() for sentence in pair):
                raise BadInput("Type both sentences.")
            asked = parse(SimilarityRequest, request.form, pairs=[pair], explain=True)
            scored = similarity(backend.store, backend.infer, asked, asked.pairs)
    return page("compare", models=model_names(backend.store, "similarity"), typed=typed, scored=scored)
