"""The playground: read a photo's words, or compare two sentences, and see the reasons."""

import io
from base64 import b64encode
from typing import Any

from flask import Response, request

from wordsight.errors import BadInput
from wordsight.reading.models import MODELS
from wordsight.reading.pages import render_page
from wordsight.reading.schemas import ReadOptions
from wordsight.reading.service import read as read_photo
from wordsight.reading.service import spec_of
from wordsight.rerank.methods.signals import SCENE_FEATURES
from wordsight.similarity.schemas import SimilarityRequest
from wordsight.similarity.service import similarity
from wordsight_web.admin import choices, thumbnails
from wordsight_web.admin.site import backend, page, parse, shown_in_page, site
from wordsight_web.bodies import uploaded_image

PAGES_SHOWN = 10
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
    return page("read", models=choices.of_models(store, "read"), min_score=MODELS["default"].min_score, **found)


def _read(data: bytes) -> dict[str, Any]:
    store = backend.store
    lexicon = [word.strip() for word in request.values.get("lexicon", "").split(",") if word.strip()]
    options = parse(ReadOptions, request.values, lexicon=lexicon, explain=True)
    reading = read_photo(store, backend.infer, data, options)
    return {
        "reading": reading,
        "spec": spec_of(store, options),
        "pictures": [_picture(data, page) for page in range(len(reading["pages"]))[:PAGES_SHOWN]],
    }


def _picture(data: bytes, number: int) -> str:
    """The page as the recogniser saw it."""
    with render_page(data, number, backend.store.settings) as picture:
        picture.thumbnail((thumbnails.SIDES["large"],) * 2)
        picture.info.clear()
        picture.save(encoded := io.BytesIO(), "JPEG", quality=85)
    return f"data:image/jpeg;base64,{b64encode(encoded.getvalue()).decode()}"


def _candidate_of(word: dict[str, Any]) -> dict[str, Any]:
    """The reading that the word came from, which after the vote need not be the re-ranker's first."""
    return next((own for own in word["candidates"] if word["text"] in own["text"].split()), {})


@site.app_template_filter()
def signals_of(word: dict[str, Any]) -> dict[str, float]:
    return dict(_candidate_of(word).get("signals") or {})


@site.app_template_filter()
def other_reason(word: dict[str, Any]) -> str | None:
    """Why a word changed, where its signals do not say."""
    if _candidate_of(word) is not word["candidates"][0]:
        return "The text was read at several sizes and crops, and this reading won their vote."
    if not any(signals_of(word).values()):
        return "The recogniser's likeliest whole word differs from its likeliest letters taken one by one."
    return None


@site.app_template_filter()
def turned_on_scene(word: dict[str, Any]) -> bool:
    """Whether the recogniser's reading would have stood, had the picture around the word not been seen."""
    signals = signals_of(word)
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
    return page("compare", models=choices.of_models(backend.store, "similarity"), typed=typed, scored=scored)
