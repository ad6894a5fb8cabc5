"""People's corrections of the words in images."""

from typing import Any

from wordsight.reading.stored import labels
from wordsight.reading.stored.correcting import correct
from wordsight.reading.stored.schemas import CollectionLexicon, CorrectRequest, CorrectResponse
from wordsight_web.backend import Backend
from wordsight_web.routing import route


@route("POST", "/v1/images/<image_id>/corrections", scope="jobs", reply=CorrectResponse)
def correct_words(backend: Backend, image_id: str, body: CorrectRequest) -> dict[str, Any]:
    """Correct, add or remove words of an image's `text`. Corrections hold for every version of the feature."""
    return correct(backend.store, backend.infer, image_id, body)


@route("GET", "/v1/collections/<name>/lexicon", scope="score", reply=CollectionLexicon)
def show_lexicon(backend: Backend, name: str) -> dict[str, Any]:
    """The words that people have typed into a collection's images."""
    return {"words": labels.lexicon(backend.store, name)}
