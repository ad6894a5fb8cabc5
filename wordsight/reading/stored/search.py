"""Answering `/v1/search` with the images' words: by a word alone, or beside the cosine."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

from wordsight.errors import BadInput
from wordsight.images import catalogue, service
from wordsight.images.schemas import SearchRequest, Selection
from wordsight.images.search import Query, SearchOptions, nearest_images
from wordsight.inference.operations import Infer
from wordsight.reading.methods.search_terms import query_terms
from wordsight.reading.stored import word_index
from wordsight.store import versions
from wordsight.store.store import Store
from wordsight.store.versions import Version

TEXT_BONUS = 0.12
"""Added to the cosine of an image that surely says the whole query. SigLIP 2 gives about this to a good picture."""
MAX_TERMS = 32
_TERMS_SEARCHED_ALONE = 4


def search(store: Store, infer: Infer, request: SearchRequest) -> dict[str, Any]:
    selection = Selection(collection=request.collection, where=request.where)
    text = next((version for version in versions.every(store) if version.name == "text" and version.served), None)
    if request.word:
        scores = _by_word(store, text or versions.lookup(store, "text"), request.word, selection, request.limit)
    elif text and request.feature.partition("@")[0] == "siglip2" and (terms := query_terms(request.text or "")):
        scores = _by_cosine_and_words(store, infer, text, terms[:MAX_TERMS], selection, request)
    else:
        return service.search(store, infer, request)
    best = sorted(scores, key=lambda image_id: -scores[image_id])[: request.limit]
    rows = catalogue.rows_of_images(store, selection, best, request.limit)
    return {"results": [row | {"score": round(scores[row["id"]], 4)} for row in rows]}


def _by_word(store: Store, text: Version, word: str, selection: Selection, limit: int) -> dict[str, float]:
    if not 0 < len(terms := query_terms(word)) <= MAX_TERMS:
        raise BadInput(f"word: give between 1 and {MAX_TERMS} words of letters or digits.")
    ids = word_index.images_with(store, text, terms, selection, limit)
    found = word_index.scores(store, text, terms, ids)
    return {image_id: prod(found[image_id].values()) for image_id in ids if image_id in found}


def _by_cosine_and_words(
    store: Store, infer: Infer, text: Version, terms: list[str], selection: Selection, request: SearchRequest
) -> dict[str, float]:
    """The candidates are the nearest images, those that hold all the terms, and those that hold a long one."""
    searches = {tuple(terms), *((term,) for term in sorted(terms, key=len)[-_TERMS_SEARCHED_ALONE:])}
    saying = {
        image_id
        for searched in searches
        for image_id in word_index.images_with(store, text, searched, selection, 2 * request.limit)
    }
    cosines = dict.fromkeys(sorted(saying), 0.0)
    if "@" in request.feature or versions.find(store, request.feature):
        feature = versions.lookup(store, request.feature).reference
        options = SearchOptions(feature, request.collection, request.limit, tuple(request.where))
        for asked in [options, *[options._replace(among=tuple(cosines), limit=len(cosines))] * bool(saying)]:
            cosines |= {hit.id: hit.score for hit in infer(nearest_images, asked, [Query(request.text)])[0]}
    found = word_index.scores(store, text, terms, list(cosines))
    return {key: cosine + TEXT_BONUS * _share_said(terms, found.get(key, {})) for key, cosine in cosines.items()}


def _share_said(terms: Sequence[str], scores: Mapping[str, float]) -> float:
    """By letters, and squared, so that holding only `the` or `of` counts for next to nothing."""
    letters = sum(map(len, terms))
    return sum(len(term) * score for term, score in scores.items()) * sum(map(len, scores)) / letters**2
